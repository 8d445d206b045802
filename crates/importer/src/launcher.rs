//! The programs that stand between a client and its server: `cmd /c`, shells, containers and `mcp-remote`.

use std::path::Path;

use serde_json::{Map, Value};

use crate::text::is_identifier;

const RUNNERS: [&str; 9] = ["npx", "bunx", "pnpx", "pnpm", "yarn", "npm", "bun", "deno", "node"];
/// Flags of `mcp-remote` that only concern its own way of connecting, each with whether it takes a value.
const NEEDLESS: [(&str, bool); 7] = [
    ("--transport", true),
    ("--host", true),
    ("--callback-path", true),
    ("--auth-timeout", true),
    ("--allow-http", false),
    ("--debug", false),
    ("--silent", false),
];

/// Without its folder and Windows's endings.
fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

fn split(line: &str) -> Vec<String> {
    // Here a backslash is part of a Windows path, and `#` starts no comment.
    let words = shlex::split(&line.replace('\\', "\\\\")).filter(|_| !line.contains(" #"));
    words.unwrap_or_else(|| line.split_whitespace().map(Into::into).collect())
}

/// The program and its arguments, as this machine would run them.
pub(crate) fn words(mut command: Vec<String>, args: Vec<String>, project: &Path) -> Vec<String> {
    command.iter_mut().take(1).for_each(|program| *program = program.trim().into());
    // Cursor lets `command` be a whole line.
    if let [line] = command.as_slice()
        && let Some((first, _)) = line.split_once(' ')
        && !project.join(line).exists()
        && (!first.contains(['/', '\\']) || project.join(first).is_file() || line.contains(" -"))
    {
        command = split(line);
    }
    command.extend(args);
    if command.first().is_some_and(|program| program_name(program) == "cmd")
        && let Some(flag) =
            command.iter().position(|word| ["/c", "/k"].contains(&word.to_lowercase().as_str()))
    {
        let inner = match &command[flag + 1..] {
            [line] => split(line),
            words => words.to_vec(),
        };
        let needs_shell = inner.is_empty() || inner.iter().any(|word| word.starts_with(['&', '|', '>']));
        if !needs_shell && (!cfg!(windows) || McpRemote::in_command(&inner).is_some()) {
            command = inner;
        }
    }
    if let Some(program) = command.first_mut().filter(|program| !cfg!(windows) && program.ends_with(".cmd"))
        && RUNNERS.contains(&program_name(program).as_str())
    {
        *program = program_name(program);
    }
    command
}

pub(crate) fn is_gateway(words: &[String]) -> bool {
    matches!(words, [program, verb, ..] if program_name(program) == "toolgate" && verb == "stdio")
}

/// Whether the server runs on another machine or in a container, which has its own home folder.
pub(crate) fn runs_elsewhere(words: &[String]) -> bool {
    let programs = ["ssh", "wsl", "kubectl", "docker", "podman", "nerdctl"];
    words.first().is_some_and(|program| programs.contains(&program_name(program).as_str()))
}

/// The place of the word that a shell will read.
pub(crate) fn script_in(words: &[String]) -> Option<usize> {
    let is_shell = ["sh", "bash", "zsh", "dash"].contains(&program_name(words.first()?).as_str());
    let flag =
        words.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'));
    flag.filter(|_| is_shell).map(|flag| flag + 1)
}

/// The variables in `docker run -e NAME`, which have no value there.
pub(crate) fn passed_to_container(words: &[String]) -> Vec<String> {
    if !words
        .first()
        .is_some_and(|program| ["docker", "podman", "nerdctl"].contains(&program_name(program).as_str()))
    {
        return Vec::new();
    }
    let names = words.windows(2).filter_map(|pair| match pair[0].as_str() {
        "-e" | "--env" => Some(pair[1].as_str()),
        flag => flag.strip_prefix("--env="),
    });
    names
        .filter(|name| is_identifier(name) && crate::sensitive::find("", name).is_empty())
        .map(Into::into)
        .collect()
}

/// The arguments of `mcp-remote`, which lets a client that only runs processes reach a URL.
#[derive(Default)]
pub(crate) struct McpRemote<'a> {
    pub url: &'a str,
    pub headers: Vec<&'a str>,
    pub ignored_tools: Vec<&'a str>,
    /// Set if a flag shows that the server has its users sign in.
    pub oauth: Option<Value>,
    pub unknown_flags: Vec<&'a str>,
}

impl<'a> McpRemote<'a> {
    pub fn in_command(words: &'a [String]) -> Option<Self> {
        let is_bridge = |word: &String| {
            let name = program_name(word.trim_start_matches("npm:"));
            let is_own = name.split('@').next() == Some("mcp-remote") && !word.starts_with('@');
            is_own || word.replace('\\', "/").ends_with("/mcp-remote/dist/proxy.js")
        };
        let at = words.iter().rposition(|word| is_bridge(word) && !word.contains("://"))?;
        let is_of_runner = |word: &String| {
            word.starts_with('-')
                || word.contains("://")
                || ["dlx", "exec", "x", "run"].contains(&word.as_str())
                || is_bridge(word)
        };
        if at > 0
            && !(RUNNERS.contains(&program_name(&words[0]).as_str()) && words[1..at].iter().all(is_of_runner))
        {
            return None;
        }
        let (mut bridge, mut rest) = (Self::default(), words[at + 1..].iter().map(String::as_str));
        while let Some(word) = rest.next() {
            let (flag, joined) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || joined.or_else(|| rest.next());
            match flag {
                "--header" | "-H" => bridge.headers.extend(value()),
                "--ignore-tool" => bridge.ignored_tools.extend(value()),
                "--static-oauth-client-info" | "--static-oauth-client-metadata" => {
                    let given =
                        value().and_then(|json| serde_json::from_str::<Map<String, Value>>(json).ok());
                    bridge.unknown_flags.extend(given.is_none().then_some(flag));
                    let settings = bridge.oauth.get_or_insert_default();
                    given.into_iter().flatten().for_each(|(key, value)| settings[key] = value);
                }
                "--resource" => {
                    _ = value();
                    bridge.unknown_flags.push(flag);
                }
                "--" | "-y" | "--yes" => {}
                _ if let Some((_, takes_value)) = NEEDLESS.iter().find(|(known, _)| *known == flag) => {
                    _ = takes_value.then(value);
                }
                _ if flag.starts_with('-') => bridge.unknown_flags.push(flag),
                _ if bridge.url.is_empty() && (word.contains("://") || word.starts_with('$')) => {
                    bridge.url = word
                }
                // The port for its OAuth callback.
                _ => {}
            }
        }
        Some(bridge).filter(|bridge| !bridge.url.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mcp_remote_is_seen_behind_each_runner() {
        for (line, is_bridge) in [
            ("npx -y mcp-remote@0.1.29 URL 9696 --transport sse-only", true),
            ("npx -p mcp-remote@latest mcp-remote --allow-http URL", true),
            ("cmd.exe /d /c \"npx.cmd mcp-remote URL\"", true),
            ("pnpm dlx mcp-remote --transport=http-only URL", true),
            ("bunx --bun mcp-remote URL", true),
            ("npm exec -- mcp-remote URL", true),
            ("mcp-remote URL", true),
            ("npx -y other-server mcp-remote URL", false),
            ("npx -y @someone/mcp-remote URL", false),
            ("docker run mcp-remote URL", false),
        ] {
            let words = words(vec![line.replace("URL", "https://a.example/?b=c")], Vec::new(), "/".as_ref());
            let url = McpRemote::in_command(&words).map(|bridge| bridge.url);
            assert_eq!(url, is_bridge.then_some("https://a.example/?b=c"), "{line}");
        }
    }
}
