//! Passwords that a command takes in a form of its own: Samba's `USER%PASSWORD`, Oracle's `USER/PASSWORD@SERVICE`,
//! and the new password of `mysqladmin`.

use crate::assignment::{MAX_NAME_BYTES, Style, is_blank, past_quote, value_end};
use crate::flags::next_argument;
use crate::programs::{Command, Operand};
use crate::value::MAX_PHRASE_BYTES;
use crate::words::{LONG, is_any_of, is_file_name, is_url_safe, is_words, run, run_before};
use crate::{Findings, Kind, Secret};

/// In Samba's many programs. The `%` tells their logins from other programs' users.
pub(crate) const USER_FLAGS: [&str; 3] = ["-U", "--user", "--username"];
/// Commands that take Oracle's login, but are ordinary words too.
const BEFORE_ORACLE_LOGIN: [&str; 5] = ["conn", "connect", "exp", "imp", "sql"];
const JDBC_DRIVERS: [&str; 2] = ["oracle:thin:", "oracle:oci:"];

/// `at` is at the `-` that starts a flag.
pub(crate) fn after_user_flag(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let flag = USER_FLAGS.iter().rfind(|flag| text[at..].starts_with(flag.as_bytes()))?;
    let end = at + flag.len();
    let value = if text.get(end) == Some(&b'=') { end + 1 } else { next_argument(text, end) };
    if value == end && *flag != "-U" {
        return None;
    }
    samba(findings, value)
}

/// `at` is at the user, or at a quote before it.
fn samba(findings: &mut Findings<'_>, at: usize) -> Option<usize> {
    let text = findings.text;
    let (user, opening) = past_quote(text, at);
    let is_in_user = |byte| is_url_safe(byte) || b".@/\\${}".contains(&byte) || byte > 127;
    let length = run(text, user, 2 * MAX_NAME_BYTES, is_in_user).len();
    let (mark, closing) = past_quote(text, user + length);
    if length == 0 || text.get(mark) != Some(&b'%') {
        return None;
    }
    let (start, quote) = past_quote(text, mark + 1);
    let quote = quote.or(opening.filter(|_| closing.is_none()));
    let end = value_end(findings, start..text.len(), quote, Style::Tight)?;
    let is_part_of_user = match &text[start..end] {
        // A format, a variable of cmd.exe, or an escaped email address.
        b"s" | b"d" => true,
        [name @ .., b'%'] => is_words(name),
        [b'4', b'0', domain @ ..] => domain.contains(&b'.') && is_words(domain),
        _ => false,
    };
    (!is_part_of_user).then(|| findings.add(start..end, Kind::UrlPassword))
}

/// `slash` is at a `/`.
pub(crate) fn oracle(findings: &mut Findings<'_>, slash: usize) -> Option<usize> {
    let text = findings.text;
    let user = oracle_user(text, slash)?;
    if text[user - 1] == b':' {
        let is_url = JDBC_DRIVERS.iter().any(|driver| text[..user].ends_with(driver.as_bytes()));
        return is_url.then(|| oracle_password(findings, slash, Doubt::NeedsService))?;
    }
    if !(text[user - 1].is_ascii_whitespace() || b"\"'=".contains(&text[user - 1])) {
        return None;
    }
    let doubt = match findings.command_line.before(text, user) {
        Some(command) if command.operand() == Some(Operand::OracleLogin) => Doubt::of(command),
        _ => {
            let gap = run_before(text, user, LONG, is_blank).len();
            let word = run_before(text, user - gap, LONG, is_url_safe);
            is_any_of(word, &BEFORE_ORACLE_LOGIN).then_some(Doubt::NeedsService)?
        }
    };
    oracle_password(findings, slash, doubt)
}

/// Where the user before `slash` starts, if something comes before that.
fn oracle_user(text: &[u8], slash: usize) -> Option<usize> {
    let user = run_before(text, slash, MAX_NAME_BYTES, is_in_oracle_user);
    Some(slash - user.len()).filter(|start| !user.is_empty() && *start > 0)
}

fn is_in_oracle_user(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$#{}[]".contains(&byte)
}

/// What else the words could be.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    None,
    /// A sentence that names the program, such as "use sqlplus and/or rman".
    Prose,
    /// Anything, unless `@SERVICE` or `AS SYSDBA` follows.
    NeedsService,
}

impl Doubt {
    fn of(command: &Command) -> Self {
        if command.may_be_prose() { Self::Prose } else { Self::None }
    }
}

fn oracle_password(findings: &mut Findings<'_>, slash: usize, doubt: Doubt) -> Option<usize> {
    let text = findings.text;
    let (start, quote) = past_quote(text, slash + 1);
    let word = run(text, start, MAX_PHRASE_BYTES, |byte| byte > b' ' && !b"\"';|,/".contains(&byte));
    let service = word.iter().rposition(|byte| *byte == b'@').filter(|_| quote.is_none());
    let end = value_end(findings, start..service.map_or(text.len(), |at| start + at), quote, Style::Tight)?;
    let after = if quote.is_some() { past_quote(text, end).0 } else { end };
    let role = text.get(after..after + 7).is_some_and(|words| words.eq_ignore_ascii_case(b" as sys"));
    let is_path = text[start..end].contains(&b'/') && is_file_name(&text[start..end]);
    let is_login = match doubt {
        _ if role || (text.get(after) == Some(&b'@') && !is_path) => true,
        Doubt::None => !is_path,
        Doubt::Prose => !is_path && !is_prose(text, start, end),
        Doubt::NeedsService => false,
    };
    is_login.then(|| findings.add(start..end, Kind::UrlPassword))
}

/// `end` is just after the word `password`.
pub(crate) fn new_password(findings: &mut Findings<'_>, end: usize) -> Option<usize> {
    let text = findings.text;
    let value =
        Some(next_argument(text, end)).filter(|value| *value > end && text.get(*value) != Some(&b'-'))?;
    let command = findings.command_line.before(text, end)?;
    let doubt = (command.operand() == Some(Operand::NewPassword)).then(|| Doubt::of(command))?;
    let (start, quote) = past_quote(text, value);
    let end = value_end(findings, start..text.len(), quote, Style::Tight)?;
    (doubt == Doubt::None || !is_prose(text, start, end)).then(|| findings.add(start..end, Kind::Named))
}

/// Whether a plain word ends a sentence or a clause, or has another after it.
fn is_prose(text: &[u8], start: usize, end: usize) -> bool {
    let gap = run(text, end, LONG, is_blank).len();
    let next = run(text, end + gap, MAX_NAME_BYTES, |byte| byte > b' ' && byte != b',');
    let goes_on = gap > 0 && next.first().is_some_and(u8::is_ascii_alphabetic) && is_words(next);
    is_words(&text[start..end]) && (goes_on || text[end - 1] == b'.' || text.get(end) == Some(&b','))
}

/// The password in one argument of a list, which follows one of [`USER_FLAGS`].
pub(crate) fn samba_in_argument(argument: &[u8]) -> Option<Secret> {
    let mut findings = Findings::in_text(argument);
    samba(&mut findings, 0)?;
    findings.secrets.pop()
}

/// The password in one argument of a list. `command` has taken the arguments before it.
pub(crate) fn oracle_in_argument(argument: &[u8], mut command: Command) -> Option<Secret> {
    let slash = run(argument, 0, 2 * MAX_NAME_BYTES, |byte| byte != b'/').len();
    let user = run_before(argument, slash, MAX_NAME_BYTES, is_in_oracle_user);
    if slash > user.len() {
        command.take(&argument[..slash - user.len()]);
    }
    if user.is_empty()
        || argument.get(slash) != Some(&b'/')
        || command.operand() != Some(Operand::OracleLogin)
    {
        return None;
    }
    let mut findings = Findings::in_text(argument);
    oracle_password(&mut findings, slash, Doubt::None)?;
    findings.secrets.pop()
}
