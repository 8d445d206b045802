//! What a server's definition says of the user's home folder. Behind the gateway, `~` is another folder for each caller.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::Text;

/// As a whole value, or as that of a flag.
static TILDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(?:-{1,2}[A-Za-z][A-Za-z0-9_.-]*=)?(~)(?:/|$)").expect("the literal is a pattern")
});
static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s=:;&|("'])~(?:[/\s;]|$)|\$\{?HOME\b"#).expect("the literal is a pattern")
});

/// Many servers take `~/notes` for a path in the home folder, even if their client passes it on as it is.
pub(crate) fn spelled_out(text: Text, home: Option<&str>) -> Text {
    let tilde = TILDE.captures(text.marked()).and_then(|found| Some(found.get(1)?.range()));
    let Some((tilde, home)) = tilde.zip(home) else { return text };
    let mut whole = text.slice(0..tilde.start);
    whole.push(Text::literal(home));
    whole.push(text.after(tilde.end));
    whole
}

pub(crate) fn is_named_in_script(script: &str) -> bool {
    IN_SCRIPT.is_match(script)
}
