//! How far a secret with no form of its own reaches.

use crate::tokens::MAX_TOKEN_BYTES;
use crate::words::{LONG, contains, is_any_of, is_file_name, is_path, is_url_safe, is_words, run};

pub(crate) const MAX_PHRASE_BYTES: usize = 256;
/// A phrase that starts with one of these is taken for a statement or a command.
const VERBS: [&str; 40] = [
    "alter", "bash", "call", "cat", "chmod", "chown", "copy", "cp", "create", "curl", "dd", "delete",
    "docker", "drop", "echo", "eval", "exec", "execute", "git", "grant", "insert", "kill", "kubectl",
    "merge", "mv", "nc", "python", "python3", "reboot", "revoke", "rm", "scp", "select", "sh", "shutdown",
    "ssh", "sudo", "truncate", "update", "wget",
];
/// What stands for a space where none may be written.
const HIDDEN_SPACES: [&str; 3] = ["$IFS", "${IFS", "/**/"];
const SYNTAX: [&str; 14] = [";", "|", "&&", "`", "$(", "${", "<", ">", "\n", " -", " /", " ~", "://", "/*"];

/// Whether the whole of a value could be a password, a token or a list of cookies, and is no command or document.
/// Ask this where the only sign of a secret is a name that the value's own author chose.
pub fn could_be_secret(value: &str) -> bool {
    let value = value.trim();
    if value.len() > MAX_TOKEN_BYTES || HIDDEN_SPACES.iter().any(|space| value.contains(space)) {
        return false;
    }
    let is_pair_or_line = |word: &str| {
        let word = word.trim_end_matches([';', ',']);
        (word.contains('=') || word.len() >= 2 * LONG) && !SYNTAX.iter().any(|mark| word.contains(mark))
    };
    !value.contains(char::is_whitespace) || value.split_whitespace().all(is_pair_or_line) || is_phrase(value)
}

/// Whether it is one word of letters, digits and signs, and no path, URL, date or account on a blockchain.
pub fn looks_like_password(value: &str) -> bool {
    let bytes = value.as_bytes();
    (8..=MAX_TOKEN_BYTES).contains(&bytes.len())
        && bytes.iter().any(u8::is_ascii_digit)
        && bytes.iter().filter(|byte| byte.is_ascii_alphabetic()).count() > 2
        && !value.contains(char::is_whitespace)
        && !value.starts_with("0x")
        && !is_path(bytes)
        && !is_reference(bytes, None)
        && !names_program(bytes)
}

/// Whether the whole of a value is a variable, a template, a URL or a path, and so only says where a secret is.
pub fn only_refers_to_secret(value: &str) -> bool {
    is_reference(value.as_bytes(), Some(b'\'')) || is_path(value.as_bytes())
}

/// Such as `$TOKEN`, `{{ token }}` or a URL, which only say where the secret is. `quote` is the one before `text`.
pub(crate) fn is_reference(text: &[u8], quote: Option<u8>) -> bool {
    let has_digit = |word: &[u8]| word.iter().any(u8::is_ascii_digit);
    match text {
        [b'$', b'{' | b'(', ..] => true,
        [b'<', ..] if quote.is_none() => true,
        [b'{' | b'[' | b'<' | b'(', ..] => {
            let word = run(text, 0, MAX_PHRASE_BYTES, |byte| byte > b' ' && !b"\"'\\".contains(&byte));
            let inside = run(word, 1, usize::MAX, is_url_safe);
            let is_random = inside.len() >= 8 && has_digit(inside) && !is_file_name(inside);
            let is_never_closed = quote.is_some()
                && text.get(word.len()).is_none_or(|next| Some(*next) == quote)
                && word.len() > 4
                && !word.iter().any(|byte| b"}]>)".contains(byte));
            !is_random && !is_never_closed
        }
        [b'$', b'A'..=b'Z' | b'_', ..] => {
            let name = run(text, 1, 4 * LONG, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let is_upper = !name.iter().any(u8::is_ascii_lowercase);
            let goes_on = text.get(1 + name.len()).is_some_and(|next| b"!#%*+=?^~".contains(next));
            // No shell expands what is in single quotes, so there only a usual name is taken for a variable's.
            match quote {
                Some(b'\'') => !goes_on && (is_upper || is_words(name)),
                _ => is_upper || !has_digit(name) || is_file_name(name),
            }
        }
        [b'$' | b':' | b'%' | b'@', name @ ..] => {
            let name = run(name, 0, 2 * LONG, |byte| byte > b' ' && !b"\"'\\,;)".contains(&byte));
            is_words(name) || (name.len() <= 2 && name.iter().all(u8::is_ascii_digit))
        }
        _ => text[run(text, 0, LONG, |byte| byte.is_ascii_lowercase()).len()..].starts_with(b"://"),
    }
}

/// Whether a shell that is given the word, even within quotes as `eval` is, would run a known program or a file.
pub(crate) fn names_program(word: &[u8]) -> bool {
    let substitutes =
        HIDDEN_SPACES.iter().chain(&["`", "$(", "${"]).any(|mark| contains(word, mark.as_bytes()));
    let mut commands = word.split(|byte| is_operator(*byte)).skip(1);
    substitutes
        || commands.any(|command| {
            let mut parts = command.split(|byte| is_punctuation(*byte) || b"\"'\\".contains(byte));
            parts.any(|part| is_any_of(part, &VERBS) || (part.contains(&b'/') && is_file_name(part)))
        })
}

/// Whether a program could have this name, or a shell could make such a name of it.
fn could_be_program(word: &[u8]) -> bool {
    is_any_of(word, &VERBS) || word.split(|byte| b"+*?$:".contains(byte)).all(is_file_name)
}

/// A few words that no shell and no database would run.
pub(crate) fn is_phrase(text: &str) -> bool {
    text.len() <= MAX_PHRASE_BYTES
        && !SYNTAX.iter().any(|mark| text.contains(mark))
        && !text.split_whitespace().next().is_some_and(|first| is_any_of(first.as_bytes(), &VERBS))
}

/// Whether the byte at `at` means nothing to a shell or a database.
pub(crate) fn is_inert(text: &[u8], at: usize) -> bool {
    match text[at..] {
        [b'$', b'(' | b'{', ..] | [b'$', b'I', b'F', b'S', ..] | [b'/', b'*', ..] => false,
        [b'/', b'.', b'.', b'/', ..] | [] => false,
        [b'"' | b'\'' | b'`' | b'\\' | 0..=b' ', ..] => false,
        [byte, ..] => !is_punctuation(byte),
    }
}

fn inert_end(text: &[u8], start: usize) -> usize {
    let mut end = start + (start..start + MAX_TOKEN_BYTES).take_while(|at| is_inert(text, *at)).count();
    while text.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
        end += 1;
    }
    end
}

fn is_operator(byte: u8) -> bool {
    matches!(byte, b';' | b'|' | b'&' | b'<' | b'>')
}

/// Of a URL's password. Its last piece runs into the `@`, so a bare name there is no command.
pub(crate) fn holds_command(password: &[u8]) -> bool {
    let Some(first) = password.iter().position(|byte| is_operator(*byte)) else { return false };
    let mut pieces = password[first + 1..].split(|byte| is_operator(*byte));
    let expands = |piece: &[u8]| piece.contains(&b'/') || piece.contains(&b'{') || piece.ends_with(b"$");
    let is_program = |word: &[u8]| is_file_name(word) && !word.iter().any(u8::is_ascii_uppercase);
    let is_command = |piece: &[u8]| {
        let first = piece.split(|byte| is_punctuation(*byte) || *byte == b'$').find(|word| !word.is_empty());
        expands(piece) || first.is_some_and(|word| word.len() > 1 && (is_words(word) || is_program(word)))
    };
    pieces.next_back().is_some_and(expands) || pieces.any(is_command)
}

pub(crate) fn is_punctuation(byte: u8) -> bool {
    matches!(byte, b';' | b'|' | b'&' | b'<' | b'>' | b'(' | b')' | b'{' | b'}' | b'[' | b']' | b',')
}

/// The end of a password. It goes on past punctuation only if what follows is no word, path or parameter, and it
/// passes at most one mark that could start a command, so that it can't hold one with both its ends.
pub(crate) fn password_end(text: &[u8], start: usize, is_enclosed: bool) -> usize {
    let (mut end, mut has_passed_operator) = (inert_end(text, start), false);
    while let Some(&mark) = text.get(end).filter(|mark| is_punctuation(**mark) && end - start < 128) {
        let is_operator = is_operator(mark);
        let next_end = inert_end(&text[..text.len().min(end + 256)], end + 1);
        let next = run(&text[..next_end], end + 1, usize::MAX, |byte| !matches!(byte, b'/' | b'='));
        let is_whole = end + 1 + next.len() == next_end || next.contains(&b'@');
        let may_pass = match next.len() {
            _ if is_operator && (has_passed_operator || (!is_enclosed && mark != b'&')) => false,
            0 => is_enclosed && is_whole && text.get(next_end).is_some_and(|byte| b"@\"'".contains(byte)),
            length => {
                let takes_arguments = text.get(next_end).is_some_and(|byte| b" \t$".contains(byte));
                // A name with `(` after it is a mistake to a shell, unless it starts a function.
                let is_no_syntax =
                    matches!(text[next_end..], [b'(', after, ..] if after.is_ascii_alphanumeric());
                let is_run = is_operator && !is_enclosed && !is_no_syntax && could_be_program(next);
                length < 128
                    && is_whole
                    && !is_run
                    && (length == 1 || !is_words(next))
                    && (!takes_arguments || next.contains(&b'@'))
            }
        };
        if !may_pass || text.get(next_end).is_some_and(|byte| byte & 0xc0 == 0x80) {
            break;
        }
        (end, has_passed_operator) = (next_end, has_passed_operator || is_operator);
    }
    end
}
