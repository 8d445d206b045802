//! What a person types, to values of a schema's types. They are put together as text, so that no number is rounded.

mod shape;

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::shape::Shape;
use crate::json::{ObjectWriter, quote};

pub enum Node {
    Json(String),
    List(Vec<String>),
    Object(Vec<(String, Node)>),
}

/// It reads on from "the field takes".
#[derive(Debug, thiserror::Error)]
pub enum WrongType {
    #[error("{}, not `{given}`", takes.join(" or "))]
    Other { takes: Vec<String>, given: String },
    #[error("this as JSON, but it {0}")]
    Json(BrokenJson),
}

/// It reads on from "the JSON".
#[derive(Debug, thiserror::Error)]
pub enum BrokenJson {
    #[error("ends before each quote and bracket is closed")]
    Unclosed,
    #[error("has a mistake at line {line}, column {column}")]
    At { line: usize, column: usize },
}

pub fn check_json(text: &str) -> Result<(), BrokenJson> {
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(()),
        Err(error) if error.is_eof() => Err(BrokenJson::Unclosed),
        Err(error) => Err(BrokenJson::At { line: error.line(), column: error.column() }),
    }
}

/// Whether it is a list in JSON or an attempt at one, as `["a","b"` and `[a, b]` are and `[bug] title` is not.
pub fn is_written_as_list(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix('[') else { return false };
    let is_tag = rest.split_once(']').is_some_and(|(tag, _)| !tag.contains(['"', '\'', ',', '[', '{']));
    !is_tag || check_json(text.trim()).is_ok()
}

/// Where any text would do too, only a start that prose does not have counts.
fn is_written_as_json(types: &[&str], text: &str) -> bool {
    let takes = |kind| types.is_empty() || types.contains(&kind);
    let opens = |bracket: char, next: &[char]| {
        text.trim_start().strip_prefix(bracket).is_some_and(|rest| rest.trim_start().starts_with(next))
    };
    let is_list = if takes("string") { opens('[', &['"', '{']) } else { is_written_as_list(text) };
    (takes("array") && is_list) || (takes("object") && opens('{', &['"']))
}

/// Where the schema takes a string, text is that string: `007` and `true` too.
pub fn typed(shape: &Shape<'_>, text: &str) -> Result<Node, WrongType> {
    let (types, bare) = (shape.types(), text.trim());
    let is_chosen = |choice: &&Value| {
        choice.as_str().map_or_else(|| choice.to_string().as_str() == bare, |word| word == text)
    };
    if let Some(choice) = shape.choices().find(is_chosen) {
        return Ok(Node::Json(choice.to_string()));
    }
    let json = match check_json(bare) {
        Err(fault) if is_written_as_json(&types, text) => return Err(WrongType::Json(fault)),
        checked => checked.ok().map(|()| bare),
    };
    let takes = |kind| types.contains(&kind);
    let is_number = takes("integer") || takes("number");
    Ok(match json.and_then(|json| json.chars().next()) {
        Some('[') if takes("array") => {
            let items: Vec<&RawValue> = serde_json::from_str(bare).unwrap_or_default();
            Node::List(items.into_iter().map(RawValue::to_string).collect())
        }
        Some('{') if takes("object") => Node::Json(bare.into()),
        Some(_) if types.is_empty() => Node::Json(bare.into()),
        _ if takes("string") || types.is_empty() => Node::Json(quote(text)),
        Some('t' | 'f') if takes("boolean") => Node::Json(bare.into()),
        Some('-' | '0'..='9') if is_number => Node::Json(bare.into()),
        _ if is_number && let Ok(number) = bare.parse::<i128>() => Node::Json(number.to_string()),
        _ if takes("array") && !shape.item().types().contains(&"array") => {
            Node::List(vec![typed(&shape.item(), text)?.json()])
        }
        Some('n') => Node::Json(bare.into()),
        _ => {
            let in_words = types.iter().map(|kind| match *kind {
                "boolean" => "true or false".into(),
                "object" | "array" => format!("an {kind} in JSON"),
                "integer" => "an integer".into(),
                kind => format!("a {kind}"),
            });
            return Err(WrongType::Other { takes: in_words.collect(), given: model::one_line(text, 60) });
        }
    })
}

/// `None` if the place is taken.
pub fn insert(members: &mut Vec<(String, Node)>, path: &[String], node: Node) -> Option<()> {
    let (key, rest) = path.split_first()?;
    let Some((_, present)) = members.iter_mut().find(|(name, _)| name == key) else {
        let nested = rest.iter().rev().fold(node, |inner, key| Node::Object(vec![(key.clone(), inner)]));
        members.push((key.clone(), nested));
        return Some(());
    };
    match (present, node) {
        (Node::Object(inner), node) => insert(inner, rest, node),
        (Node::List(items), Node::List(more)) if rest.is_empty() => {
            items.extend(more);
            Some(())
        }
        _ => None,
    }
}

impl Node {
    pub fn json(self) -> String {
        match self {
            Self::Json(json) => json,
            Self::List(items) => format!("[{}]", items.join(",")),
            Self::Object(members) => {
                let mut object = ObjectWriter::new();
                members.into_iter().for_each(|(key, node)| _ = object.raw(&key, &node.json()));
                object.finish()
            }
        }
    }
}
