//! YAML with comments, in the manner of the manual's examples. No text from a client's file can end a line in it.

use serde_json::Value;

/// These get a line for each of their keys.
const SECTIONS: [&str; 3] = ["stdio", "env", "headers"];
/// What some reader of YAML would not take for a string.
const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

#[derive(Default)]
pub(crate) struct Writer(Vec<String>);

impl Writer {
    pub fn line(&mut self, text: &str) {
        self.0.push(text.into());
    }

    pub fn comment(&mut self, indent: usize, text: &str) {
        self.0.push(format!("{:indent$}# {}", "", on_one_line(text)));
    }

    /// One entry of a list at the top.
    pub fn item(&mut self, object: &Value) {
        let first = self.0.len();
        self.section(4, object);
        self.0[first].replace_range(2..3, "-");
    }

    fn section(&mut self, indent: usize, object: &Value) {
        for (key, value) in object.as_object().into_iter().flatten() {
            if SECTIONS.contains(&key.as_str()) && value.is_object() {
                self.0.push(format!("{:indent$}{key}:", ""));
                self.section(indent + 2, value);
            } else {
                self.0.push(format!("{:indent$}{}: {}", "", string(key), flow(value)));
            }
        }
    }

    pub fn finish(self) -> String {
        self.0.join("\n")
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| format!("{}: {}", string(key), flow(value)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

fn string(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte))
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    if is_plain {
        text.into()
    } else {
        format!("\"{}\"", on_one_line(&text.replace('\\', "\\\\").replace('"', "\\\"")))
    }
}

/// With YAML's escape for each character that can't be seen.
fn on_one_line(text: &str) -> String {
    let shown = text.chars().map(|character| {
        let alone = character.to_string();
        let is_hidden = character.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(character);
        match u32::from(character) {
            _ if !is_hidden && (character.is_ascii() || model::show_invisible(&alone) == alone) => alone,
            code @ ..=0xffff => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        }
    });
    shown.collect()
}
