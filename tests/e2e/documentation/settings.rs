//! `toolgate.schema.json`, and `settings.md` from it. A description's last sentence, "The default is X.", fills the
//! column of defaults.

use std::collections::{BTreeMap, BTreeSet};

use super::markdown::{anchor, assert_page_current, one_line, table};
use crate::support::*;

const INTRODUCTION: &str = "# Settings

This page lists every key of the configuration file. [Configuration](configuration.md) explains how the file is read, checked and reloaded.
The admin API and `toolgate apply` take servers, roles, profiles, skills and guards with the same keys.

In a key's path, `[]` stands for each entry of a list, and `*` for a name that you choose. A key's environment variable wins over the file.
";

struct Reference<'a> {
    schema: &'a Value,
    /// The path at which each named object is described.
    described: BTreeMap<&'a str, String>,
    /// The description of each named kind of value.
    types: BTreeMap<&'a str, &'a str>,
    /// The paths of the keys that have an environment variable.
    variables: BTreeSet<String>,
}

/// An object within a section, which gets a section of its own.
type Inner<'a> = (String, &'a Value);

/// Looks through the `oneOf` that only adds `null`.
fn without_null(node: &Value) -> &Value {
    match node["oneOf"].as_array().map(Vec::as_slice) {
        Some([only, null]) if null["type"] == "null" => only,
        _ => node,
    }
}

fn type_of(node: &Value) -> Option<&str> {
    node["type"].as_str().or(node["type"][0].as_str())
}

/// The objects that hold a node's keys: itself, or each of its variants.
fn key_holders(node: &Value) -> Vec<&Value> {
    let holders = node["oneOf"].as_array().map_or(vec![node], |variants| variants.iter().collect());
    if holders.iter().all(|holder| holder["properties"].is_object()) { holders } else { Vec::new() }
}

impl<'a> Reference<'a> {
    fn resolve(&self, node: &'a Value) -> (Option<&'a str>, &'a Value) {
        let node = without_null(node);
        let name = node["$ref"].as_str().and_then(|pointer| pointer.strip_prefix("#/$defs/"));
        (name, name.map_or(node, |name| &self.schema["$defs"][name]))
    }

    /// The words for a node's type. An object that has no section yet is added to `inner`.
    fn type_name(&mut self, path: &str, node: &'a Value, inner: &mut Vec<Inner<'a>>) -> String {
        let (name, node) = self.resolve(node);
        if !key_holders(node).is_empty() {
            let first = name
                .map_or(path.to_owned(), |name| self.described.entry(name).or_insert(path.into()).clone());
            if first != path {
                return format!("keys as in [`{first}`](#{})", anchor(&first));
            }
            inner.push((first, node));
            return format!("[keys](#{})", anchor(path));
        }
        if let Some(words) = node["enum"].as_array() {
            let words = Vec::from_iter(words.iter().map(|word| format!("`{}`", word.as_str().unwrap())));
            return match words.split_last() {
                Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
                _ => words.concat(),
            };
        }
        if let Some(forms) = node["oneOf"].as_array().filter(|forms| forms[0]["$ref"].is_string()) {
            return Vec::from_iter(forms.iter().map(|form| self.type_name(path, form, inner))).join(" or ");
        }
        match (type_of(node), name) {
            (Some("array"), _) => {
                format!("list of {}", self.type_name(&format!("{path}[]"), &node["items"], inner))
            }
            (Some("object"), _) if node["additionalProperties"].is_object() => {
                format!(
                    "map to {}",
                    self.type_name(&format!("{path}.*"), &node["additionalProperties"], inner)
                )
            }
            (_, Some(name)) => {
                self.types.insert(
                    name,
                    node["description"].as_str().unwrap_or_else(|| panic!("`{name}` needs a doc comment")),
                );
                format!("[{name}](#types)")
            }
            (plain, None) => plain.unwrap_or("any value").into(),
        }
    }

    fn row(
        &mut self,
        path: &str,
        node: &'a Value,
        holder: &'a Value,
        is_required: bool,
        inner: &mut Vec<Inner<'a>>,
    ) -> Vec<String> {
        let target = self.resolve(node).1;
        let variant = if holder["properties"].as_object().unwrap().len() == 1 { holder } else { node };
        let text =
            [node, without_null(node), target, variant].iter().find_map(|node| node["description"].as_str());
        let text = one_line(text.unwrap_or_else(|| panic!("`{path}` needs a doc comment")));
        let (meaning, stated) = match text.split_once(" The default is ") {
            Some((meaning, default)) => (meaning, Some(default.trim_end_matches('.'))),
            None => (text.as_str(), None),
        };
        if let default @ (Value::Bool(_) | Value::Number(_) | Value::String(_)) = &node["default"] {
            let actual = format!("`{}`", default.to_string().trim_matches('"'));
            assert_eq!(
                stated,
                Some(actual.as_str()),
                "the doc comment of `{path}` must end with its default"
            );
        }
        let has_keys = !key_holders(target).is_empty();
        let default = stated.unwrap_or(if is_required {
            "required"
        } else if has_keys {
            ""
        } else {
            "none"
        });
        let mut variable = String::new();
        if !path.contains(['[', '*']) && !matches!(type_of(target), Some("array" | "object")) {
            variable = format!("`TOOLGATE_{}`", path.replace('.', "_").to_uppercase());
            self.variables.insert(path.into());
        }
        vec![format!("`{path}`"), self.type_name(path, node, inner), default.into(), meaning.into(), variable]
    }

    /// The section of one object, and then those of the objects within it. `said` is its row in the parent's table.
    fn section(&mut self, path: &str, node: &'a Value, said: &str) -> String {
        let (mut rows, mut inner) = (Vec::new(), Vec::new());
        for holder in key_holders(node) {
            for (key, property) in holder["properties"].as_object().unwrap() {
                let is_required = node["required"].as_array().is_some_and(|keys| keys.contains(&json!(key)));
                rows.push(self.row(
                    format!("{path}.{key}").trim_start_matches('.'),
                    property,
                    holder,
                    is_required,
                    &mut inner,
                ));
            }
        }
        let columns = if rows.iter().all(|row| row[4].is_empty()) { 4 } else { 5 };
        let headings = &["Key", "Type", "Default", "Meaning", "Environment variable"][..columns];
        let keys = table(headings, rows.iter().map(|row| row[..columns].to_vec()));
        let mut section = match path {
            "" => "\n## The top level\n\n".to_owned(),
            _ => format!("\n{} `{path}`\n\n", if path.contains('.') { "###" } else { "##" }),
        };
        if let Some(about) = node["description"].as_str().filter(|about| !said.contains(&one_line(about))) {
            section += &format!("{about}\n\n");
        }
        section += &keys;
        for (path, node) in inner {
            section += &self.section(&path, node, &keys);
        }
        section
    }
}

#[tokio::test]
async fn the_schema_and_the_page_of_settings_are_current() {
    let text = Setup::new("").await.run(&["check", "--schema"]).await.success();
    assert_current("toolgate.schema.json", &text);

    let schema: Value = serde_json::from_str(&text).unwrap();
    let mut reference = Reference {
        schema: &schema,
        described: BTreeMap::new(),
        types: BTreeMap::new(),
        variables: BTreeSet::new(),
    };
    let sections = reference.section("", &schema, "");
    let types = table(
        &["Type", "What you write"],
        reference.types.iter().map(|(name, about)| vec![(*name).into(), (*about).into()]),
    );

    let overlay = std::fs::read_to_string(repository().join("crates/config/src/environment.rs")).unwrap();
    let read = overlay.split("set(\"/").skip(1).map(|rest| rest.split('"').next().unwrap().replace('/', "."));
    assert_eq!(
        BTreeSet::from_iter(read),
        reference.variables,
        "each setting with one plain value has a variable"
    );

    let page = format!("{INTRODUCTION}{sections}\n## Types\n\n{types}");
    assert_page_current("settings.md", "the doc comments of the configuration's types", &page);
}
