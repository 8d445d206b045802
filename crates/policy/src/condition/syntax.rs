//! Why a condition does not parse, in its writer's words. The parser speaks of its grammar.

use model::clip;

use super::error::ConditionError;

const OPERATORS: &str = "=!<>&|+-*/%";

pub(super) fn explain(text: &str, error: &cel::ParseError) -> ConditionError {
    if error.msg.contains("Recursion limit") {
        return ConditionError::TooDeep(super::MAX_NESTING.into());
    }
    let [line, column] = [error.pos.0, error.pos.1].map(|number| number.max(1).unsigned_abs());
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let within = text[start..].char_indices().nth(column - 1);
    let at = within.map_or(text.len(), |(offset, _)| start + offset);
    // The parser may stop in the middle of an operator that it does not have, such as `<>`.
    let is_operator = |character| OPERATORS.contains(character);
    let at =
        if text[at..].starts_with(is_operator) { text[..at].trim_end_matches(is_operator).len() } else { at };
    let (before, rest) = text.split_at(at);
    ConditionError::Syntax {
        line,
        column,
        problem: problem(before.trim_end(), rest.trim_start(), &error.msg),
    }
}

fn problem(before: &str, rest: &str, complaint: &str) -> String {
    let (last, next) = (last_token(before), first_token(rest));
    if let Some(advice) = [next, last].into_iter().find_map(other_spelling) {
        return advice;
    }
    let is_unreadable = complaint.contains("token recognition");
    match next.chars().next() {
        None => match unclosed_bracket(before) {
            Some(bracket) if !last.ends_with(|end| OPERATORS.contains(end) || ".,".contains(end)) => {
                format!("a `{bracket}` is never closed")
            }
            _ if last.is_empty() => "it has nothing but a comment".into(),
            _ => format!("it ends too soon; something must follow `{}`", clip(last, 80)),
        },
        Some('\'' | '"') if is_unreadable && complaint.contains('\\') && rest[1..].contains(next) => {
            r"in quotes, a backslash is written twice, as in '\\d', and text stays on one line".into()
        }
        Some('\'' | '"') if is_unreadable => "the text that starts here has no closing quote".into(),
        Some('‘' | '’' | '“' | '”') => "use straight quotes, as in 'main'".into(),
        Some(')' | ']' | '}') if unclosed_bracket(before).is_none() => {
            format!("this `{next}` closes nothing")
        }
        _ if complaint.contains("invalid") && complaint.contains("literal") => {
            "this number is too large, or this text has an escape that means nothing".into()
        }
        _ if complaint.contains("reserved") => format!("`{}` is a reserved word", clip(next, 80)),
        _ if complaint.contains("has()") => "`has` takes one field, as in `has(args.force)`".into(),
        _ if complaint.contains("simple name") => {
            "a loop starts with a name for each item, as in `args.to.all(one, one != '')`".into()
        }
        _ if last.is_empty() => format!("it can't start with `{}`", clip(next, 80)),
        _ => format!("`{}` can't follow `{}`", clip(next, 80), clip(last, 80)),
    }
}

/// For what other languages write in another way.
fn other_spelling(token: &str) -> Option<String> {
    let right = match token.to_lowercase().as_str() {
        "=" | "===" | "is" => "==",
        "<>" | "!==" => "!=",
        "=<" => "<=",
        "=>" => ">=",
        "&" | "and" => "&&",
        "|" | "or" => "||",
        "not" => "!",
        _ => return None,
    };
    Some(format!("write `{right}` in place of `{token}`"))
}

/// Whether both characters are of one word, or of one operator.
fn run_together(one: char, other: char) -> bool {
    let is_letter = |character: char| character.is_alphanumeric() || character == '_';
    (is_letter(one) && is_letter(other)) || (OPERATORS.contains(one) && OPERATORS.contains(other))
}

fn first_token(text: &str) -> &str {
    let Some(first) = text.chars().next() else { return "" };
    let end = text.char_indices().skip(1).find(|(_, character)| !run_together(first, *character));
    &text[..end.map_or(text.len(), |(offset, _)| offset)]
}

fn last_token(text: &str) -> &str {
    let Some(last) = text.chars().next_back() else { return "" };
    let start = text.char_indices().rev().skip(1).find(|(_, character)| !run_together(last, *character));
    &text[start.map_or(0, |(offset, character)| offset + character.len_utf8())..]
}

/// The innermost one, outside quotes.
fn unclosed_bracket(text: &str) -> Option<char> {
    let (mut open, mut quote, mut characters) = (Vec::new(), None, text.chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(end), _) if end == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[' | '{') => open.push(character),
            (None, ')' | ']' | '}') => _ = open.pop(),
            _ => {}
        }
    }
    open.pop()
}
