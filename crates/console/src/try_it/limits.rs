//! What a schema asks of a value, in words.

use std::collections::HashSet;

use model::abridge;
use protocol::inputs::Shape;
use serde_json::Value;

use crate::show;

const MAX_VALUE_BYTES: usize = 300;
const MAX_NAMED: usize = 100;

/// Each keyword, with the words before its value and the noun that it counts.
const KEYWORDS: [(&str, &str, &str); 13] = [
    ("minimum", "minimum", ""),
    ("exclusiveMinimum", "more than", ""),
    ("maximum", "maximum", ""),
    ("exclusiveMaximum", "less than", ""),
    ("multipleOf", "a multiple of", ""),
    ("minLength", "at least", "character"),
    ("maxLength", "at most", "character"),
    ("minItems", "at least", "item"),
    ("maxItems", "at most", "item"),
    ("minProperties", "at least", "member"),
    ("maxProperties", "at most", "member"),
    ("format", "format", ""),
    ("pattern", "pattern", ""),
];

/// Lines for beneath a field. One that offers the choices itself does not name them again.
pub(super) fn of(shape: &Shape<'_>, names_choices: bool) -> Vec<String> {
    let item = shape.item();
    let mut of_item = clauses(&item, true);
    if let [kind @ ("integer" | "number" | "boolean")] = item.types()[..] {
        let kind = if kind == "boolean" {
            "true or false"
        } else if kind == "integer" {
            "a whole number"
        } else {
            "a number"
        };
        of_item.insert(0, kind.into());
    }
    let default = shape.each("default").find(|value| !value.is_null()).map(|value| short(&value.to_string()));
    [("Takes", clauses(shape, names_choices)), ("Each item", of_item), ("Default", Vec::from_iter(default))]
        .into_iter()
        .filter(|(_, clauses)| !clauses.is_empty())
        .map(|(subject, clauses)| format!("{subject}: {}", clauses.join(" · ")))
        .collect()
}

/// Text is bare, unless it would then be empty, be changed by a browser, or read as another of them does.
pub(super) fn written(values: &[Value]) -> Vec<String> {
    let in_json: HashSet<String> = values.iter().map(Value::to_string).collect();
    let is_plain =
        |text: &&str| !text.trim().is_empty() && !text.contains(char::is_control) && !in_json.contains(*text);
    values
        .iter()
        .map(|value| value.as_str().filter(is_plain).map_or_else(|| value.to_string(), Into::into))
        .collect()
}

fn clauses(shape: &Shape<'_>, names_choices: bool) -> Vec<String> {
    let (mut all, mut alternatives) = (Vec::new(), Vec::new());
    let choices = written(&Vec::from_iter(shape.choices().filter(|_| names_choices).cloned()));
    if !choices.is_empty() {
        all.push(format!(
            "{} {}",
            if shape.types().is_empty() { "one of" } else { "such as" },
            listed(&choices)
        ));
    }
    let required = Vec::from_iter(shape.required());
    let member = |name: &str| format!("{name}{}", if required.contains(&name) { " (required)" } else { "" });
    let members = Vec::from_iter(shape.names().into_iter().map(member));
    if !members.is_empty() {
        all.push(format!("the members {}", listed(&members)));
    }
    for (part, always_applies) in shape.parts() {
        match of_part(part) {
            own if *always_applies => all.extend(own),
            own if !own.is_empty() => alternatives.push(own),
            _ => {}
        }
    }
    match &alternatives[..] {
        [] | [_] => all.extend(alternatives.concat()),
        several => all.push(format!(
            "either {}",
            Vec::from_iter(several.iter().map(|own| own.join(" and "))).join(", or ")
        )),
    }
    let mut seen = HashSet::new();
    all.retain(|clause| seen.insert(clause.clone()));
    all
}

fn of_part(schema: &Value) -> Vec<String> {
    let clause = |(keyword, words, noun): (&str, &str, &str)| {
        Some(match schema.get(keyword)? {
            Value::String(text) => format!("{words} {}{}", short(text), example(keyword, text)),
            Value::Number(number) if !noun.is_empty() => {
                format!("{words} {}", show::counted(number.as_f64()?, noun))
            }
            value => format!("{words} {value}"),
        })
    };
    let unique = (schema["uniqueItems"] == true).then(|| "no item twice".to_owned());
    KEYWORDS.into_iter().filter_map(clause).chain(unique).collect()
}

fn example(keyword: &str, format: &str) -> &'static str {
    match (keyword, format) {
        ("format", "date") => ", as in 2027-01-31",
        ("format", "date-time") => ", as in 2027-01-31T09:00:00Z",
        ("format", "time") => ", as in 09:00:00Z",
        ("format", "duration") => ", as in PT90M",
        _ => "",
    }
}

fn listed(words: &[String]) -> String {
    let named = Vec::from_iter(words.iter().take(MAX_NAMED).map(|word| short(word))).join(", ");
    match words.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named}, and {more} more in the input schema"),
    }
}

fn short(text: &str) -> String {
    show::visible(abridge(text, MAX_VALUE_BYTES, "… (the input schema has the rest)"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn limits_are_found_through_references_and_alternatives() {
        for (property, expected) in [
            (
                json!({"type": "integer", "minimum": 1, "exclusiveMaximum": 10, "default": 3}),
                "Takes: minimum 1 · less than 10 | Default: 3",
            ),
            (
                json!({"anyOf": [{"$ref": "#/$defs/code"}, {"type": "null"}], "default": null}),
                "Takes: at least 1 character · pattern ^[A-Z]+$",
            ),
            (
                json!({"allOf": [{"type": "string", "format": "date"}]}),
                "Takes: format date, as in 2027-01-31",
            ),
            (
                json!({"anyOf": [{"type": "array", "maxItems": 2, "uniqueItems": true, "items": {"$ref": "#/$defs/unit"}}, {"type": "null"}]}),
                r#"Takes: at most 2 items · no item twice | Each item: one of kg, "", "1", 1"#,
            ),
            (
                json!({"oneOf": [{"maximum": 0}, {"minimum": 5, "multipleOf": 5}]}),
                "Takes: either maximum 0, or minimum 5 and a multiple of 5",
            ),
            (
                json!({"items": {"required": ["a"], "properties": {"a": {}, "b": {}}}}),
                "Each item: the members a (required), b",
            ),
            (json!({"type": "string"}), ""),
        ] {
            let schema = json!({"properties": {"p": property}, "$defs": {
                "code": {"type": "string", "minLength": 1, "pattern": "^[A-Z]+$"},
                "unit": {"enum": ["kg", "", "1", 1]},
            }});
            assert_eq!(of(&Shape::of(&schema).property("p"), true).join(" | "), expected);
        }
    }
}
