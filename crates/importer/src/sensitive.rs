//! Which values are secrets. This suspects more than the gateway's scan of calls does: a setting that is taken for a
//! secret only moves out of the file, but a secret that is missed gets printed.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::MARK;

const SECRET_WORDS: [&str; 27] = [
    "apikey",
    "auth",
    "authorization",
    "basic",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "creds",
    "dsn",
    "jwt",
    "key",
    "keys",
    "license",
    "mnemonic",
    "pass",
    "passcode",
    "password",
    "pat",
    "pin",
    "pw",
    "pwd",
    "secret",
    "sig",
    "signature",
    "token",
    "webhook",
];
/// These make a secret from anywhere in a name, as in `PASSWORD_PROD`, unless the name ends in one of `ATTRIBUTES`.
const STRONG_WORDS: &str = "apikey credential credentials creds passphrase passwd password secret token totp";
const ATTRIBUTES: &str = "algorithm arn audience backend cache cmd command encoding expiration expiry field format \
    header issuer lifetime limit location manager method policy prefix provider scheme scope scopes source storage \
    store strategy timeout ttl type var";
/// These make a secret of a value that looks like one.
const WEAK_WORDS: [&str; 4] = ["hash", "salt", "seed", "session"];
/// Before `key`, these make it no secret.
const PLAIN_KEYS: [&str; 7] = ["cache", "partition", "primary", "project", "public", "sort", "space"];
/// A name that ends in one of these is that of a setting.
const SETTING_WORDS: [&str; 37] = [
    "browser",
    "config",
    "database",
    "db",
    "debug",
    "dir",
    "directory",
    "domain",
    "email",
    "endpoint",
    "env",
    "file",
    "folder",
    "home",
    "host",
    "hostname",
    "id",
    "level",
    "mode",
    "model",
    "name",
    "org",
    "organization",
    "path",
    "port",
    "profile",
    "project",
    "ref",
    "region",
    "root",
    "tenant",
    "tz",
    "uri",
    "url",
    "user",
    "username",
    "version",
];
const DATABASES: [&str; 9] =
    ["connection", "database", "db", "mongo", "mongodb", "mysql", "postgres", "postgresql", "redis"];
const SWITCHES: [&str; 12] =
    ["", "0", "1", "true", "false", "none", "null", "yes", "no", "basic", "bearer", "oauth"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the literal is a pattern")
}

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z]+|[A-Z]+"));
/// The name in `name=value`, `"name": "value"`, `Name: value` and `--name value`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"([A-Za-z][A-Za-z0-9_.-]*)\\?["']?\s*[=:]\s*\\?["']?|(?:^|\s)--([A-Za-z][A-Za-z0-9_-]*)\s+["']?"#,
    )
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"://[^\s/:@]*:([^\s/]*|\d*[^\d\s/\x00]\S*)@|https?://([^\s/:@]+)@|^[^\s:/]+:(\S+)@tcp\(|:thin:[^\s/]+/(\S+)@",
    )
});
/// What a shell will fill in.
static FOR_SHELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$(?:[A-Z_]+$|\{[A-Z0-9_]+\}$|\([a-z])"));
static RUN: LazyLock<Regex> =
    LazyLock::new(|| pattern("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[A-Za-z0-9]{16,}"));

/// A key in base64 may have no long run of letters and digits.
static BROKEN_RUN: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9_+-]{20,}"));

fn words(name: &str) -> Vec<String> {
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word)
}

/// Of a variable, a header, a flag or a parameter.
pub(crate) fn is_secret_name(name: &str) -> bool {
    match words(name).as_slice() {
        [.., kind, key] if key == "key" && is_among(kind, &PLAIN_KEYS) => false,
        // A flag such as `--no-auth` takes no value.
        [first, _, ..] if is_among(first, &["no", "skip", "disable", "use"]) && !name.contains('_') => false,
        [.., kind, url] if kind == "webhook" && url == "url" => true,
        [.., kind, id] if (kind == "session" || kind == "secret") && id == "id" => true,
        [.., last] => is_among(last, &SECRET_WORDS) || secrets::is_secret_name(name),
        [] => false,
    }
}

/// Whether a variable of this name surely holds no secret as a whole.
pub(crate) fn is_setting_name(name: &str) -> bool {
    match words(name).as_slice() {
        [before @ .., last] if last == "url" || last == "uri" => {
            !before.iter().any(|word| is_among(word, &DATABASES))
        }
        [.., last] => is_among(last, &SETTING_WORDS),
        [] => false,
    }
}

/// Whether `value` is a secret because of its name, whatever its form.
pub(crate) fn is_named_secret(name: &str, value: &str) -> bool {
    let words = words(name);
    let has_word = |list: &[&str]| words.iter().any(|word| is_among(word, list));
    let is_strong = || {
        let is_in = |list: &str, word: &String| list.split(' ').any(|listed| listed == word);
        words.split_last().is_some_and(|(last, before)| {
            before.iter().any(|word| is_in(STRONG_WORDS, word)) && !is_in(ATTRIBUTES, last)
        }) && value.contains(char::is_alphabetic)
    };
    let is_weak =
        || (has_word(&SECRET_WORDS) || has_word(&WEAK_WORDS)) && secrets::looks_like_password(value);
    let is_qualified = || !is_setting_name(name) && (is_strong() || is_weak());
    !is_among(&value.trim().to_lowercase(), &SWITCHES)
        && !is_path(value)
        && (is_secret_name(name) || is_qualified())
}

/// Whether `value` is a password after a flag that does not say so, as in `-u me -p word` and `--user me:word`.
pub(crate) fn is_login_argument(flag: &str, value: &str, names_user: bool) -> bool {
    let has_letter = |text: &str| text.contains(char::is_alphabetic);
    // Not a package, an image, a path or a container's ports.
    let is_word = || !value.contains(['@', '/', ':', '.']) && secrets::looks_like_password(value);
    match flag {
        // Not a container's `1000:1000` or `node:node`.
        _ if is_user_flag(flag) => value.split_once(':').is_some_and(|(user, password)| {
            user != password && has_letter(password) && !password.starts_with("//")
        }),
        "-p" if names_user => has_letter(value) && !value.ends_with("/tcp") && !value.ends_with("/udp"),
        "-p" | "-k" | "-t" => is_word(),
        _ => false,
    }
}

pub(crate) fn is_user_flag(flag: &str) -> bool {
    is_among(flag, &["-u", "--user", "--username", "--login"])
}

/// A key in base64 may start with a slash too.
fn is_path(value: &str) -> bool {
    let is_rooted = value.starts_with(['/', MARK])
        || value.starts_with("~/")
        || value.starts_with("./")
        || value.starts_with("../");
    let has_ending = Path::new(value).extension().is_some_and(|ending| ending.len() <= 6);
    let is_on_drive = value.get(1..3).is_some_and(|drive| drive == ":\\" || drive == ":/");
    !value.contains(['=', '?', '@'])
        && (is_on_drive || (is_rooted && value.contains('/') && (has_ending || Path::new(value).exists())))
}

/// The secrets within `text`, which is the value of something called `name`.
pub(crate) fn find(name: &str, text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(secrets::find(text).into_iter().map(|secret| secret.range));
    found.extend(
        LOGIN.captures_iter(text).filter_map(|login| Some(login.iter().skip(1).flatten().next()?.range())),
    );
    for label in LABEL.captures_iter(text) {
        let (Some(whole), Some(name)) = (label.get(0), label.get(1).or(label.get(2))) else { continue };
        let rest = model::clip(&text[whole.end()..], 4096);
        let scheme = ["Bearer ", "Basic ", "token "].iter().find(|scheme| rest.starts_with(**scheme));
        let start = scheme.map_or(0, |scheme| scheme.len());
        let value = rest[start..].split([' ', '&', ';', ',', '"', '\'', '\\']).next().unwrap_or_default();
        let before = &text[..name.start()];
        // Azure Functions takes its key as `code`.
        let is_code = name.as_str() == "code" && before.ends_with(['?', '&']);
        // Not the host in `http://auth:8080`, nor the image in `mcp/auth:latest`.
        let is_label = !before.ends_with(['/', '@']) && !value.starts_with("//");
        if is_label && !FOR_SHELL.is_match(value) && (is_code || is_named_secret(name.as_str(), value)) {
            found.push(whole.end() + start..whole.end() + start + value.len());
        }
    }
    let is_identifier =
        words(name).last().is_some_and(|last| is_among(last, &["id", "ids", "ref", "tenant"]));
    if !is_identifier && !is_path(text) {
        found.extend(RUN.find_iter(text).filter(|run| is_random(text, run.range())).map(|run| run.range()));
        found.extend(BROKEN_RUN.find_iter(text).filter(|run| is_mixed(run.as_str())).map(|run| run.range()));
    }
    found
}

/// Whether capitals, small letters and digits take turns more often than in any name.
fn is_mixed(run: &str) -> bool {
    let characters = run.bytes().filter(u8::is_ascii_alphanumeric);
    let kinds = Vec::from_iter(characters.map(|byte| (byte.is_ascii_digit(), byte.is_ascii_lowercase())));
    let changes = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    [(true, false), (false, true), (false, false)].iter().all(|kind| kinds.contains(kind))
        && changes * 2 > kinds.len()
}

/// Whether a run of letters and digits looks drawn by lot, and is no host, digest, commit or id.
fn is_random(text: &str, range: Range<usize>) -> bool {
    let (before, run) = (model::clip(text, range.start), text[range].as_bytes());
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let changes = run.windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    let least = if run.iter().any(u8::is_ascii_digit) { run.len() / 5 } else { run.len() * 2 / 5 };
    let is_host = before.rsplit_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', ' ']));
    let is_pin = before.ends_with("sha256:") || (run.len() == 40 && before.ends_with(['@', '#']));
    let is_id = ["id=", "Id=", "ID=", "ref="].iter().any(|label| before.ends_with(label));
    changes > least && !is_host && !is_pin && !is_id
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_secret(name: &str, value: &str) -> bool {
        is_named_secret(name, value) || !find(name, value).is_empty()
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_form() {
        for (name, value) in [
            ("DB_PASS", "admin"),
            ("x-functions-key", "plain"),
            ("AWS_SECRET_ACCESS_KEY", "/abcDEF/ghi+JKL"),
            ("TOKEN_PROD", "abcd1234x"),
            ("NO_CODE_DB_TOKEN", "word"),
            ("TOTP_SEED", "JBSWYDPE"),
            ("BASIC", "bob:word"),
            ("SLACK_WEBHOOK_URL", "https://hooks.example.com/a/b"),
            ("", "postgres://me:p/w@db/app"),
            ("", "redis://:12345@cache"),
            ("", "me:pw@tcp(db:3306)/app"),
            ("", "Server=db;User Id=me;Pwd=word;"),
            ("", r#"{"githubPat":"word"}"#),
            ("", "serve --api-key word"),
            ("", "https://mcp.example.com/s/Zk3x9QmT7vB2nLp4/mcp"),
            ("", "https://mcp.example.com/0b1f6c52-9a3e-4d7b-8c21-5e6f7a8b9c0d/sse"),
            ("", "https://a.example/mcp?x=1&code=word"),
        ] {
            assert!(is_secret(name, value), "{name} {value}");
        }
    }

    #[test]
    fn a_setting_is_no_secret() {
        for (name, value) in [
            ("MAX_NEW_TOKENS", "512"),
            ("JIRA_PROJECT_KEY", "ENG"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/key.json"),
            ("TOKEN_URL", "http://auth:8080/oauth2/token"),
            ("AZURE_TENANT_ID", "0b1f6c52-9a3e-4d7b-8c21-5e6f7a8b9c0d"),
            ("--auth", "none"),
            ("", "@modelcontextprotocol/server-github@2025.4.8"),
            ("", "mcp/git@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"),
            ("", "https://registry.example:4873/@scope/name"),
            ("", "git+https://example.com/team/SequentialThinkingServer"),
            ("", "postgres://localhost:5432/app"),
            ("", r#"API_KEY="$(cat key.txt)" exec serve --token "$TOKEN""#),
        ] {
            assert!(!is_secret(name, value), "{name} {value}");
        }
    }
}
