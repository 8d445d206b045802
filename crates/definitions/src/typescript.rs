//! A JSON Schema as a TypeScript type, for a model that writes a script. What lies too deep for the type's size is `any`.

use protocol::json::quote;
use serde_json::Value;

const DEEPEST: usize = 6;
/// How many references and alternatives may follow each other with no object between.
const MAX_STEPS: usize = 8;
const MAX_COMMENT_BYTES: usize = 1000;
/// Even its outermost members are left out of a type that is larger than this.
const LARGEST_BYTES: usize = 64 * 1024;

/// A shorter object is cheaper to repeat than to name.
const SHORTEST_NAMED_BYTES: usize = 80;

/// The types of one declaration.
#[derive(Default)]
pub struct Types {
    /// Those that may be worth a name.
    objects: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comments {
    OnMembers,
    None,
}

struct Writer<'a> {
    root: &'a Value,
    comments: Comments,
    /// What may still be written, so that a graph of references can't multiply.
    room: usize,
    objects: Vec<String>,
}

impl Types {
    /// As deep as fits in about `max_bytes`.
    pub fn of(&mut self, schema: &Value, comments: Comments, max_bytes: usize) -> String {
        let mut within = |depth, room| {
            let mut writer = Writer { root: schema, comments, room, objects: Vec::new() };
            writer.write(schema, depth, MAX_STEPS).inspect(|_| self.objects.append(&mut writer.objects))
        };
        let fitting = (2..=DEEPEST).rev().find_map(|depth| within(depth, max_bytes));
        fitting.or_else(|| within(1, LARGEST_BYTES)).unwrap_or_else(|| "any".into())
    }

    /// The text in which these types were used, with a name for each object that it repeats.
    pub fn without_repeats(mut self, mut text: String) -> String {
        self.objects.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.objects.dedup();
        let mut named = 0;
        for object in self.objects {
            if text.matches(&object).nth(1).is_some() {
                named += 1;
                text = format!("type T{named} = {object};\n{}", text.replace(&object, &format!("T{named}")));
            }
        }
        text
    }
}

/// A documentation comment, which no text can end early.
pub fn comment(text: &str) -> String {
    format!("/** {} */", text.trim().replace("*/", "*\\/"))
}

/// A member's name, in quotes if it needs them.
pub fn key(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter));
    if is_plain { name.into() } else { quote(name) }
}

impl<'a> Writer<'a> {
    /// `None` once there is no room.
    fn write(&mut self, schema: &'a Value, depth: usize, steps: usize) -> Option<String> {
        self.spend("any;")?;
        let Some(steps) = steps.checked_sub(1) else { return Some("any".into()) };
        let mut parts = Vec::new();
        let target =
            schema["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        for part in target.into_iter().chain(schema["allOf"].as_array().into_iter().flatten()) {
            parts.push(self.write(part, depth, steps)?);
        }
        for options in ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()) {
            parts.push(union(
                options.iter().map(|option| self.write(option, depth, steps)).collect::<Option<_>>()?,
            ));
        }
        if parts.is_empty() || schema.get("properties").is_some() {
            parts.push(self.own_type(schema, depth, steps)?);
        }
        parts.retain(|part| part != "any");
        parts.dedup();
        let whole = match parts.as_slice() {
            [] => "any".into(),
            [only] => only.clone(),
            _ => Vec::from_iter(parts.iter().map(|part| grouped(part))).join(" & "),
        };
        Some(if schema["nullable"] == true { union(vec![whole, "null".into()]) } else { whole })
    }

    fn own_type(&mut self, schema: &'a Value, depth: usize, steps: usize) -> Option<String> {
        let literals =
            schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice));
        if let Some(literals) = literals {
            let written = union(literals.iter().map(Value::to_string).collect());
            return self.spend(&written).map(|()| written);
        }
        let kinds = match &schema["type"] {
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            Value::String(kind) => vec![kind.as_str()],
            _ if schema.get("properties").is_some() => vec!["object"],
            _ if schema.get("items").is_some() => vec!["array"],
            _ => Vec::new(),
        };
        let written = kinds.into_iter().map(|kind| match kind {
            "string" | "boolean" | "null" => Some(kind.into()),
            "number" | "integer" => Some("number".into()),
            "array" => Some(grouped(&self.write(&schema["items"], depth, steps)?) + "[]"),
            "object" if depth > 0 => self.object(schema, depth - 1),
            _ => Some("any".into()),
        });
        written.collect::<Option<_>>().map(union)
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> Option<String> {
        let Some(properties) = schema["properties"].as_object() else {
            return Some(format!(
                "Record<string, {}>",
                self.write(&schema["additionalProperties"], depth, MAX_STEPS)?
            ));
        };
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let (required, mut members) = (std::collections::HashSet::<_>::from_iter(required), Vec::new());
        for (name, property) in properties {
            let mark = if required.contains(name.as_str()) { "" } else { "?" };
            let head = format!("{}{}{mark}: ", self.comment_on(property), key(name));
            self.spend(&head)?;
            members.push(head + &self.write(property, depth, MAX_STEPS)?);
        }
        let object = format!("{{{}}}", members.join("; "));
        self.objects.extend((object.len() >= SHORTEST_NAMED_BYTES).then(|| object.clone()));
        Some(object)
    }

    fn comment_on(&self, property: &Value) -> String {
        let about = property["description"].as_str().map(|text| model::one_line(text, MAX_COMMENT_BYTES));
        let facts = ["format", "default", "minimum", "maximum"].into_iter().filter_map(|keyword| {
            let value = property.get(keyword).filter(|value| !value.is_null())?;
            // A number's format is only its width.
            (keyword != "format" || property["type"] == "string").then_some(())?;
            Some(format!("@{keyword} {}", model::clip(&value.to_string(), 100)))
        });
        match Vec::from_iter(about.into_iter().chain(facts)).join(" ") {
            text if text.is_empty() || self.comments == Comments::None => String::new(),
            text => format!("\n    {} ", comment(&text)),
        }
    }

    fn spend(&mut self, text: &str) -> Option<()> {
        self.room = self.room.checked_sub(text.len())?;
        Some(())
    }
}

fn union(mut options: Vec<String>) -> String {
    let mut seen = std::collections::HashSet::new();
    options.retain(|option| seen.insert(option.clone()));
    if options.is_empty() || seen.contains("any") { "any".into() } else { options.join(" | ") }
}

fn grouped(written: &str) -> String {
    if written.contains(" | ") || written.contains(" & ") { format!("({written})") } else { written.into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn type_of(schema: &Value, comments: Comments, max_bytes: usize) -> String {
        Types::default().of(schema, comments, max_bytes)
    }

    #[test]
    fn a_large_object_that_repeats_gets_a_name() {
        let user = serde_json::Map::from_iter((0..10).map(|index| (format!("m{index}"), json!({}))));
        let schema =
            json!({"properties": {"by": {"properties": user}, "to": {"items": {"properties": user}}}});
        let mut types = Types::default();
        let written = types.of(&schema, Comments::None, 1000);
        let text = types.without_repeats(written);
        assert!(
            text.starts_with("type T1 = {m0?: any;") && text.ends_with("};\n{by?: T1; to?: T1[]}"),
            "{text}"
        );
    }

    #[test]
    fn schemas_become_types() {
        for (schema, written) in [
            (json!({}), "any"),
            (json!({"type": ["integer", "number", "null"]}), "number | null"),
            (json!({"type": "array", "items": {"enum": ["a", 1]}}), r#"("a" | 1)[]"#),
            (
                json!({"type": "object", "additionalProperties": {"type": "boolean"}}),
                "Record<string, boolean>",
            ),
            (
                json!({"properties": {"id": {"type": "string", "nullable": true}, "a-b": {"$ref": "#/$defs/B"}},
                       "required": ["id"], "$defs": {"B": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}),
                r#"{id: string | null; "a-b"?: string | null}"#,
            ),
            (
                json!({"type": "object", "allOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {}}}]}),
                "{a?: 1} & {b?: any}",
            ),
            (json!({"$ref": "#"}), "any"),
        ] {
            assert_eq!(type_of(&schema, Comments::None, 1000), written);
        }
    }

    #[test]
    fn a_description_stays_a_comment() {
        let schema =
            json!({"properties": {"n": {"type": "integer", "description": "a */\nb", "default": 2}}});
        assert_eq!(
            type_of(&schema, Comments::OnMembers, 1000),
            "{\n    /** a *\\/ b @default 2 */ n?: number}"
        );
    }

    #[test]
    fn a_recursive_schema_is_cut_to_size() {
        let members =
            serde_json::Map::from_iter((0..30).map(|index| (format!("m{index}"), json!({"$ref": "#"}))));
        let written = type_of(&json!({"properties": members}), Comments::None, 1000);
        assert!(written.starts_with("{m0?: any; m1?: any;") && written.len() < 1000, "{written}");
    }
}
