//! A script's code holds the arguments of its calls, and with them the fields that must not be recorded.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::read::folded;

/// `code` without the literals that it gives to these fields, as in `{ssn: "078-05-1120"}` or `const ssn = 78051120`.
pub fn without_fields<'a, 'f>(code: &'a str, fields: impl Iterator<Item = &'f str>) -> Cow<'a, str> {
    let keys: HashSet<String> =
        fields.map(|field| folded(field.rsplit('.').next().unwrap_or(field)).collect()).collect();
    let (mut hidden, mut at) = (Vec::new(), 0);
    while let Some(offset) = code[at..].find([':', '=']).filter(|_| !keys.is_empty()) {
        let before = code[at..at + offset].trim_end().trim_end_matches(['"', '\'', ']']);
        let name = before.rsplit(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)).next();
        at += offset + 1;
        if keys.contains(&folded(name.unwrap_or_default()).collect::<String>()) {
            at = note_literals(code, at, &mut hidden);
        }
    }
    secrets::redact_ranges(code, hidden, [])
}

/// Notes the strings and numbers of the expression at `start`, and gives its end. The rest of it stays readable.
fn note_literals(code: &str, start: usize, literals: &mut Vec<Range<usize>>) -> usize {
    let (bytes, mut depth) = (code.as_bytes(), 0_usize);
    let mut at = code.len() - code[start..].trim_start().len();
    while let Some(&byte) = bytes.get(at) {
        let from = at;
        at += 1;
        match byte {
            b'"' | b'\'' | b'`' => {
                while bytes.get(at).is_some_and(|next| *next != byte) {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                literals.push(from + 1..at.min(bytes.len()));
                at = bytes.len().min(at + 1);
            }
            _ if byte.is_ascii_alphanumeric() => {
                at += bytes[at..]
                    .iter()
                    .take_while(|next| next.is_ascii_alphanumeric() || **next == b'_')
                    .count();
                literals.extend(byte.is_ascii_digit().then_some(from..at));
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' | b',' | b';' | b'\n' if depth == 0 => return from,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    bytes.len()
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
            (r#"f({lessn: "a", ssn})"#, r#"f({lessn: "a", ssn})"#),
            (r#"ssn: "é\"#, r#"ssn: "[redacted]"#),
        ] {
            assert_eq!(without_fields(code, ["patient.ssn", "card_no"].into_iter()), kept);
        }
    }
}
