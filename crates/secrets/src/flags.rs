//! Secrets that follow a program's flag, in a line of text or in a list of arguments.

use crate::assignment::{MAX_NAME_BYTES, Style, after_user, is_blank, is_no_value, past_quote, value_end};
use crate::programs::{Command, Operand, Place, is_port_mapping};
use crate::value::{could_be_secret, is_inert, is_reference, looks_like_password, names_program};
use crate::words::{LONG, is_path, is_url_safe, is_word_start, past_space, run};
use crate::{Findings, Kind, Secret, logins, names};

/// How far after the word `curl` its flags may come. A request's body may stand between them.
const CURL_REACH: usize = 16 * 1024;
/// Those of curl's short flags that take no value, and so may be joined to `-u`.
const CURL_SWITCHES: &[u8] = b"fGgIiJkLNnOqSsv46";

/// These name a secret only as the end of a flag.
const FLAG_ENDINGS: [&str; 6] = ["--pass", "-passin", "-passout", "keypass", "requirepass", "storepass"];

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Secret,
    /// curl's `USER:PASSWORD`. Other programs use the same flags for a user and a group.
    Login,
}

/// What the flag at the start of `text` takes, and its length.
fn flag(text: &[u8], is_of_curl: bool) -> Option<(Takes, usize)> {
    let word = run(text, 0, MAX_NAME_BYTES, is_url_safe);
    let name = word.strip_prefix(b"--").or(word.strip_prefix(b"-"))?;
    if is_of_curl {
        let switches = run(word, 1, LONG, |byte| CURL_SWITCHES.contains(&byte)).len();
        if matches!(word, b"--user" | b"--proxy-user") {
            return Some((Takes::Login, word.len() + usize::from(text.get(word.len()) == Some(&b'='))));
        } else if matches!(word.get(1 + switches), Some(b'u' | b'U')) {
            return Some((Takes::Login, 2 + switches));
        }
    }
    let is_switch =
        ["-", "no-", "ask-", "with-", "show-"].iter().any(|start| name.starts_with(start.as_bytes()));
    let is_secret =
        names::is_secret(name) || FLAG_ENDINGS.iter().any(|ending| word.ends_with(ending.as_bytes()));
    (!is_switch && is_secret).then_some((Takes::Secret, word.len()))
}

/// `at` is at a `-`.
pub(crate) fn read(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    if text[..at].ends_with(b"-") || !is_word_start(text, at) {
        return None;
    }
    // First, or `-psecret` would be taken for a flag with a secret's name.
    after_short_flag(findings, at)
        .or_else(|| after_named_flag(findings, at))
        .or_else(|| logins::after_user_flag(findings, at))
}

fn after_named_flag(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let is_of_curl = findings.last_curl.is_some_and(|curl| at - curl < CURL_REACH);
    let (takes, length) = flag(&text[at..], is_of_curl)?;
    let value = next_argument(text, at + length);
    let (start, quote) = past_quote(text, value);
    let (start, kind) = match takes {
        Takes::Secret if value == at + length || text.get(value) == Some(&b'-') => return None,
        Takes::Secret => (start, Kind::Named),
        Takes::Login => (password_of_login(text, start)?, Kind::UrlPassword),
    };
    let end = value_end(findings, start..text.len(), quote, Style::Tight)?;
    Some(findings.add(start..end, kind))
}

fn after_short_flag(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let place = findings.command_line.password_place(text, at).filter(|_| !is_inert(text, at - 1))?;
    let value = next_argument(text, at + 2);
    if value > at + 2 && (place == Place::Joined || text.get(value) == Some(&b'-')) {
        return None;
    }
    let (start, quote) = past_quote(text, value);
    let end = value_end(findings, start..text.len(), quote, Style::Tight)?;
    (!is_port_mapping(&text[start..end])).then(|| findings.add(start..end, Kind::Named))
}

/// Past blanks and continued lines, or past what parts two items of a list in a program or in YAML.
pub(crate) fn next_argument(text: &[u8], end: usize) -> usize {
    let (after_quote, quote) = past_quote(text, end);
    if quote.is_some() && text.get(after_quote) == Some(&b',') {
        let item = past_space(text, after_quote + 1);
        return if past_quote(text, item).1.is_some() { item } else { end };
    }
    if matches!(text.get(after_quote), Some(b'\r' | b'\n'))
        && text[past_space(text, after_quote)..].starts_with(b"- ")
    {
        return past_space(text, after_quote) + 2;
    }
    let mut at = end;
    while at - end < 256 {
        at += match text[at..] {
            [byte, ..] if is_blank(byte) => 1,
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            _ => break,
        };
    }
    at
}

/// Where it starts. Two numbers are the ids of a user and a group.
fn password_of_login(text: &[u8], user: usize) -> Option<usize> {
    let start = after_user(text, user)?;
    let is_number = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
    (!is_number(&text[user..start - 1]) || !is_number(run(text, start, LONG, is_url_safe))).then_some(start)
}

/// Follows a list such as `["psql", "--password", "…"]`, in which one argument says that the next is a secret.
#[derive(Default)]
pub struct ArgumentList {
    is_of_curl: bool,
    next: Option<Takes>,
    follows_user_flag: bool,
    command: Command,
    /// Whether it starts with a flag, so that its program is named elsewhere.
    lacks_program: Option<bool>,
}

impl ArgumentList {
    /// Takes each argument in turn, and gives the secret in it that only the earlier ones tell of.
    pub fn secret_in(&mut self, argument: &str) -> Option<Secret> {
        let (text, earlier) = (argument.as_bytes(), self.command);
        let is_user = std::mem::replace(&mut self.follows_user_flag, logins::USER_FLAGS.contains(&argument));
        let found = self.after_flag(argument);
        if self.command.operand() == Some(Operand::NewPassword) && found.is_none() {
            self.next = Some(Takes::Secret);
        }
        found
            .or_else(|| is_user.then(|| logins::samba_in_argument(text))?)
            .or_else(|| logins::oracle_in_argument(text, earlier))
    }

    fn after_flag(&mut self, argument: &str) -> Option<Secret> {
        let text = argument.as_bytes();
        let lacks_program = *self.lacks_program.get_or_insert(argument.starts_with('-'));
        let is_likely =
            |value: &str| lacks_program && looks_like_password(value) && !value.contains([':', '=']);
        let place = self.command.password_place(text);
        let place =
            place.or_else(|| argument.strip_prefix("-p").is_some_and(is_likely).then_some(Place::Joined));
        self.command.take(text);
        let (takes, value) = match (self.next.take(), flag(text, self.is_of_curl)) {
            (None, _) if place.is_some() && text.len() > 2 => (Takes::Secret, 2),
            (None, None) if place.is_some_and(|place| place != Place::Joined) => {
                self.next = Some(Takes::Secret);
                return None;
            }
            (_, Some((takes, length))) if length == text.len() => {
                self.next = Some(takes);
                return None;
            }
            (_, Some((Takes::Login, length))) => (Takes::Login, length),
            (Some(takes), _)
                if !argument.starts_with("--") && (argument.len() > 2 || !argument.starts_with('-')) =>
            {
                (takes, 0)
            }
            _ => {
                self.is_of_curl |= argument.ends_with("curl") || argument.ends_with("curl.exe");
                return None;
            }
        };
        let (start, kind) = match takes {
            Takes::Secret => (value, Kind::Named),
            Takes::Login => (password_of_login(text, value)?, Kind::UrlPassword),
        };
        // The whole argument is the value, unless it would run something if the list were joined for a shell.
        let value = &text[start..];
        let end = match could_be_secret(&argument[start..]) && !names_program(value) {
            true if is_no_value(value) || is_path(value) || is_reference(value, Some(b'\'')) => return None,
            true if is_port_mapping(value) => return None,
            true => text.len(),
            false => value_end(&Findings::in_text(text), start..text.len(), None, Style::Spaced)?,
        };
        (end > start).then_some(Secret { range: start..end, kind })
    }
}
