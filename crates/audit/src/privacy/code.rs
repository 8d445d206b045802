//! A script's code holds the arguments of its calls, and with them the fields that must not be recorded.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::read::folded;

/// How many variables are followed, each of which is given to the one before.
const MAX_STEPS: usize = 3;

/// What is to be hidden in one piece of code.
struct Search<'a> {
    code: &'a str,
    /// Folded.
    names: HashSet<String>,
    literals: Vec<Range<usize>>,
}

/// `code` without the literals that it gives to these fields or to a secret's name, as in `{ssn: "078-05-1120"}`. If it
/// gives them a variable, the literals that it gives to that variable are hidden too.
pub fn without_fields<'a, 'f>(code: &'a str, fields: impl Iterator<Item = &'f str>) -> Cow<'a, str> {
    let names = fields.map(|field| folded(field.rsplit('.').next().unwrap_or(field)).collect()).collect();
    let mut search = Search { code, names, literals: Vec::new() };
    for _ in 0..=MAX_STEPS {
        let known = search.names.len();
        search.pass();
        if search.names.len() == known {
            break;
        }
    }
    secrets::redact_ranges(code, search.literals, [])
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_$".contains(letter)
}

impl Search<'_> {
    fn pass(&mut self) {
        let (code, mut at) = (self.code, 0);
        while let Some(offset) = code[at..].find(is_in_word) {
            let rest = &code[at + offset..];
            let name =
                &rest[..rest.find(|letter| !is_in_word(letter) && letter != '-').unwrap_or(rest.len())];
            at += offset + name.len();
            let after = code[at..].trim_start_matches(['"', '\'', ']']).trim_start();
            if let Some(value) = [":", "=", "of "].into_iter().find_map(|sign| after.strip_prefix(sign))
                && !value.starts_with(['=', '>'])
                && (secrets::is_secret_name(name) || self.names.contains(&folded(name).collect::<String>()))
            {
                at = self.read_value(code.len() - value.len());
            }
        }
    }

    /// Notes the strings, numbers and variables of the expression at `start`, and gives its end.
    fn read_value(&mut self, start: usize) -> usize {
        let (code, bytes) = (self.code, self.code.as_bytes());
        let (mut at, mut depth, mut has_begun) = (start, 0_usize, false);
        while let Some(&byte) = bytes.get(at) {
            let from = at;
            at += 1;
            match byte {
                b'/' if bytes.get(at) == Some(&b'/') => {
                    at += code[at..].find('\n').unwrap_or(code.len() - at);
                    continue;
                }
                b'"' | b'\'' | b'`' => {
                    while bytes.get(at).is_some_and(|next| *next != byte) {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    self.literals.extend((at > from + 1).then_some(from + 1..at.min(bytes.len())));
                    at = bytes.len().min(at + 1);
                }
                _ if byte.is_ascii_alphanumeric() => {
                    at += code[at..].find(|letter| !is_in_word(letter)).unwrap_or(code.len() - at);
                    let is_variable =
                        !code[..from].ends_with('.') && !code[at..].starts_with(['.', '(', ':']);
                    match byte.is_ascii_digit() {
                        true => self.literals.push(from..at),
                        false => self.names.extend(is_variable.then(|| folded(&code[from..at]).collect())),
                    }
                }
                b'(' | b'[' | b'{' => depth += 1,
                b'\n' if !has_begun => {}
                b')' | b']' | b'}' | b',' | b';' | b'\n' if depth == 0 => return from,
                b')' | b']' | b'}' => depth -= 1,
                _ => {}
            }
            has_begun |= !byte.is_ascii_whitespace();
        }
        bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_literals_of_marked_fields_are_hidden() {
        for (code, kept) in [
            (r#"f({ssn: "078-05", n: 1})"#, r#"f({ssn: "[redacted]", n: 1})"#),
            (r#"f({"SSN" : 'a\'é', name: "x"})"#, r#"f({"SSN" : '[redacted]', name: "x"})"#),
            ("const cardNo =\n  4111; g(2)", "const cardNo =\n  [redacted]; g(2)"),
            (r#"x["card-no"] = [1, `b`, v2]"#, r#"x["card-no"] = [[redacted], `[redacted]`, v2]"#),
            ("const pw = 'x1'; f({password: pw})", "const pw = '[redacted]'; f({password: pw})"),
            ("f({api_key: `a!b`, n: ssn == 1})", "f({api_key: `[redacted]`, n: ssn == 1})"),
            (
                "for (const ssn of ['1']) f({ssn: // it\n'2'})",
                "for (const ssn of ['[redacted]']) f({ssn: // it\n'[redacted]'})",
            ),
            (r#"f({lessn: "a", ssn})"#, r#"f({lessn: "a", ssn})"#),
            (r#"ssn: "é\"#, r#"ssn: "[redacted]"#),
        ] {
            assert_eq!(without_fields(code, ["patient.ssn", "card_no"].into_iter()), kept);
        }
    }
}
