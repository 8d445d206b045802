//! A call's arguments, as the argument vector of its program.

use model::{CommandTool, Piece};
use protocol::json::{RawObject, items, plain};

#[derive(Debug, thiserror::Error)]
pub(super) enum ArgumentError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("`{0}` can take only one list")]
    TwoLists(String),
    #[error("`{0}` can't start with `-`, since the program would take it for a flag")]
    LooksLikeFlag(String),
    #[error("`{absent}` is needed, since the program would take `{later}` in its place")]
    Shifts { absent: String, later: String },
}

/// An element is left out if an argument in it is absent, and repeated for each item of an array.
pub(super) fn argument_vector(
    tool: &CommandTool,
    arguments: &str,
    user_dir: &str,
) -> Result<Vec<String>, ArgumentError> {
    let arguments = RawObject::parse(arguments)?;
    let starts_with_value =
        |element: &String| matches!(Piece::all_in(element).first(), Some(Piece::Argument(_)));
    let (mut vector, mut takes_flags) = (Vec::new(), true);
    // The first argument whose absence leaves a place free, and whether an option then lacks its value.
    let (mut gap, mut is_option_open) = (None, false);
    for (index, element) in tool.run.iter().enumerate().skip(1) {
        let pieces = Piece::all_in(element);
        let (mut spellings, mut absent) = (vec![String::new()], None);
        for piece in &pieces {
            let values = match piece {
                Piece::Text(text) => vec![text.to_string()],
                Piece::Argument(name) if tool.is_user_dir(name) => vec![user_dir.to_owned()],
                Piece::Argument(name) => arguments.get(name).map(words).unwrap_or_default(),
            };
            if let (Piece::Argument(name), []) = (piece, &values[..]) {
                absent = Some(*name);
            }
            if spellings.len() > 1 && values.len() > 1 {
                return Err(ArgumentError::TwoLists(element.clone()));
            }
            spellings = spellings
                .iter()
                .flat_map(|start| values.iter().map(move |value| format!("{start}{value}")))
                .collect();
        }
        if let Some(Piece::Argument(name)) = pieces.first()
            && takes_flags
            && spellings.iter().any(|spelling| spelling.starts_with('-'))
        {
            return Err(ArgumentError::LooksLikeFlag(name.to_string()));
        }
        let previous = &tool.run[index - 1];
        let follows_option = previous.starts_with('-') && !previous.contains(['=', '{']);
        if absent.is_some() {
            is_option_open |= follows_option && previous != "--" && !element.starts_with('-');
            gap = gap.or(absent.filter(|_| is_option_open || is_positional(element)));
        } else if let Some(absent) = gap {
            // In `-o json`, the operator's own word belongs to its option.
            let is_options_own = follows_option && pieces.iter().all(|piece| matches!(piece, Piece::Text(_)));
            if is_option_open || (is_positional(element) && !is_options_own) {
                return Err(ArgumentError::Shifts { absent: absent.into(), later: element.clone() });
            }
        }
        // A `--` protects nothing if more of a command follows it, as in `env -- sort {path}`.
        takes_flags &= element != "--" || !tool.run[index + 1..].iter().all(starts_with_value);
        vector.extend(spellings);
    }
    Ok(vector)
}

/// Whether a program knows it only by its place, unlike `--depth={depth}` or `DEPTH={depth}`.
fn is_positional(element: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    !element.starts_with('-') && !element.split_once('=').is_some_and(|(name, _)| is_name(name))
}

fn words(json: &str) -> Vec<String> {
    items(json).unwrap_or_else(|| vec![json]).into_iter().filter(|item| *item != "null").map(plain).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_become_elements_and_never_flags() {
        for (run, arguments, expected) in [
            ("ls {a} --b={b}", json!({"a": "x y"}), Some(vec!["x y"])),
            ("ls --a={a}", json!({"a": [1, "-2"]}), Some(vec!["--a=1", "--a=-2"])),
            ("ls {a}{b}", json!({"a": [1, 2], "b": [3, 4]}), None),
            ("ls {a}", json!({"a": "-l"}), None),
            ("ls {user_dir}/{a}", json!({"a": "x", "user_dir": "/etc"}), Some(vec!["/own/x"])),
            ("ls -- {a}", json!({"a": "-l"}), Some(vec!["--", "-l"])),
            ("env -- sort {a}", json!({"a": "-o"}), None),
            ("grep -e {b} -- {a}", json!({"a": "-r"}), None),
            ("deploy {a} {env} {note}", json!({"a": "a", "note": "prod"}), None),
            ("deploy {env} -v {note}", json!({"env": [], "note": "prod"}), None),
            ("deploy to/{env} -- {note}", json!({"env": null, "note": "prod"}), None),
            ("deploy {env} prod", json!({}), None),
            ("deploy --note {note} --env={env}", json!({"env": "dev"}), None),
            ("run -e A={a} --rm", json!({}), None),
            ("deploy {a} {env} {note}", json!({"a": "a"}), Some(vec!["a"])),
            ("get {name} -o json --n={n}", json!({"n": 1}), Some(vec!["-o", "json", "--n=1"])),
            ("make A={a} --b={b} {target}", json!({"target": "t"}), Some(vec!["t"])),
        ] {
            let tool =
                serde_json::from_value(json!({"name": "t", "run": Vec::from_iter(run.split(' '))})).unwrap();
            assert_eq!(
                json!(argument_vector(&tool, &arguments.to_string(), "/own").ok()),
                json!(expected),
                "{run}"
            );
        }
    }
}
