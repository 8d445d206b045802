//! Legal names, made from the names that people chose.

const MAX_SERVER_NAME: usize = 32;

fn words(text: &str) -> Vec<&str> {
    text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

pub(crate) fn variable_name(text: &str) -> String {
    let name = model::clip(&words(text).join("_"), 100).to_uppercase();
    if name.starts_with(char::is_alphabetic) { name } else { format!("MCP_{name}") }
}

/// A different name for each. A name that is legal already stays as it is.
pub(crate) fn for_servers(written: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for name in written {
        // Some installers name a server by its repository's whole path.
        let last = name.rsplit('/').find(|part| !part.is_empty()).filter(|_| name.len() > MAX_SERVER_NAME);
        let stem = match words(last.unwrap_or(name)).join("-").to_lowercase() {
            _ if name.parse::<model::ServerName>().is_ok() => (*name).to_owned(),
            stem if stem.is_empty() => "server".into(),
            stem => stem,
        };
        let numbered = |number: usize| {
            let ending = if number == 1 { String::new() } else { format!("-{number}") };
            format!("{}{ending}", &stem[..stem.len().min(MAX_SERVER_NAME - ending.len())])
        };
        let is_free =
            |legal: &String| !names.contains(legal) && (legal == name || !written.contains(&legal.as_str()));
        let free = (1..).map(numbered).find(is_free);
        names.extend(free);
    }
    names
}

/// A name or a key from a client's file, for a note.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", model::clip(&secrets::redact(text), 80))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_legal_and_different() {
        let long = "a".repeat(40);
        let written = [
            "My_Server",
            "my-server",
            "my-server",
            "日本",
            "github.com/someone/servers/tree/main/git",
            &long,
            &long,
        ];
        let cut = [long[..32].to_owned(), format!("{}-2", &long[..30])];
        assert_eq!(
            super::for_servers(&written),
            ["my-server-2", "my-server", "my-server-3", "server", "git", &cut[0], &cut[1]]
        );
    }
}
