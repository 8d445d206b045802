use serde_json::Value;

use crate::json::parse_strict;

/// A call's arguments: the text that is forwarded, and the one reading of it that every check shares.
#[derive(Debug)]
pub struct Arguments<'a> {
    text: &'a str,
    value: Value,
}

impl<'a> Arguments<'a> {
    /// Absent or `null` arguments are an empty object.
    pub fn parse(text: Option<&'a str>) -> Result<Self, String> {
        let text = text.filter(|text| *text != "null").unwrap_or("{}");
        match parse_strict(text) {
            Ok(value) if value.is_object() => Ok(Self { text, value }),
            Ok(_) => Err("they must be a JSON object".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn value(&self) -> &Value {
        &self.value
    }
}
