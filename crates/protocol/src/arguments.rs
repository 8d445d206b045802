use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;

use crate::json::{parse_strict, quote, rewrite};

/// A call's arguments: the text that is forwarded, and the one reading of it that every check shares.
#[derive(Debug)]
pub struct Arguments<'a> {
    text: Cow<'a, str>,
    /// Empty once it has been forgotten.
    value: OnceLock<Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum ArgumentsError {
    #[error("they must be a JSON object")]
    NotAnObject,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl<'a> Arguments<'a> {
    /// Absent or `null` arguments are an empty object.
    pub fn parse(text: Option<&'a str>) -> Result<Self, ArgumentsError> {
        let text = text.filter(|text| *text != "null").unwrap_or("{}");
        match parse_strict(text)? {
            value if value.is_object() => Ok(Self { text: text.into(), value: value.into() }),
            _ => Err(ArgumentsError::NotAnObject),
        }
    }

    pub fn into_owned(self) -> Arguments<'static> {
        Arguments { text: self.text.into_owned().into(), value: self.value }
    }

    /// As [`Self::or_insert`], where `null` counts as left out.
    pub fn or_replace_null(&mut self, name: &str, value: &Value) {
        self.value();
        match self.value.get_mut().and_then(|all| all.get_mut(name)).filter(|given| given.is_null()) {
            Some(null) => {
                if let Some(text) = rewrite(&self.text, &[name], &|_| Some(value.to_string())) {
                    (self.text, *null) = (text.into(), value.clone());
                }
            }
            None => self.or_insert(name, value),
        }
    }

    /// Adds an argument unless it is there already. The others stay as they were written.
    pub fn or_insert(&mut self, name: &str, value: &Value) {
        self.value();
        let members = self.value.get_mut().and_then(Value::as_object_mut);
        if let Some(members) = members.filter(|members| !members.contains_key(name)) {
            let open = self.text.trim_end().strip_suffix('}').unwrap_or("{");
            self.text =
                format!("{open}{}{}:{value}}}", if members.is_empty() { "" } else { "," }, quote(name))
                    .into();
            members.insert(name.to_owned(), value.clone());
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| self.parse_again())
    }

    /// The tree can take fifty times the memory of the text, so a call does not keep it while it waits.
    pub fn forget_value(&mut self) {
        self.value.take();
    }

    /// As [`Self::value`], but one that was forgotten is not kept again.
    pub fn value_for_now(&self) -> Cow<'_, Value> {
        self.value.get().map_or_else(|| Cow::Owned(self.parse_again()), Cow::Borrowed)
    }

    /// The text has passed the strict reading, but added defaults may have taken it past that one's limits.
    fn parse_again(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}
