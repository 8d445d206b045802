//! One field of the form: how it looks, and what its text means.

use model::{one_line, without_markup};
use protocol::inputs::{Node, Shape, WrongType, is_written_as_list, typed};
use serde_json::{Value, json};

use super::limits;
use crate::Fields;

/// An object with more members, or further down, is one input that takes JSON.
const MAX_SPELLED_OUT: usize = 40;
const MAX_ABOUT_BYTES: usize = 400;
/// Text with a name that ends so often has several lines, so Enter must not send it half written.
const LONG_TEXTS: [&str; 13] = [
    "body",
    "comment",
    "content",
    "contents",
    "description",
    "html",
    "markdown",
    "message",
    "notes",
    "prompt",
    "script",
    "sql",
    "text",
];

pub(crate) struct Input<'a> {
    pub(super) path: Vec<String>,
    shape: Shape<'a>,
    pub is_required: bool,
    /// The object that it is a member of is sent even if it is empty.
    pub(super) is_in_required: bool,
}

/// The required ones come first.
pub(crate) fn inputs(schema: &Value) -> Vec<Input<'_>> {
    let spelled_out = |input| Input::members(&input).unwrap_or_else(|| vec![input]);
    Input::within(&Shape::of(schema), &[], true).into_iter().flat_map(spelled_out).collect()
}

impl<'a> Input<'a> {
    fn within(object: &Shape<'a>, path: &[String], is_required: bool) -> Vec<Self> {
        let required = Vec::from_iter(object.required());
        let input = |name: &str| Self {
            path: [path, &[name.to_owned()]].concat(),
            shape: object.property(name),
            is_required: is_required && required.contains(&name),
            is_in_required: is_required,
        };
        let mut inputs = Vec::from_iter(object.names().into_iter().map(input));
        inputs.sort_by_key(|input| !input.is_required);
        inputs
    }

    fn members(&self) -> Option<Vec<Self>> {
        let is_small_object =
            self.shape.types() == ["object"] && (1..=MAX_SPELLED_OUT).contains(&self.shape.names().len());
        is_small_object.then(|| Self::within(&self.shape, &self.path, self.is_required))
    }

    /// In JSON, so that no property can take the name of another, or of one of the form's own fields.
    pub fn name(&self) -> String {
        json!(self.path).to_string()
    }

    /// Of the field that says what to send if this one is empty.
    pub fn name_if_empty(&self) -> String {
        format!("if empty {}", self.name())
    }

    pub fn label(&self) -> String {
        self.path.join(".")
    }

    /// Whether a JSON Pointer into the arguments leads to this input's value, or into it.
    pub(super) fn covers(&self, pointer: &str) -> bool {
        let mut steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        self.path.iter().all(|key| steps.next().as_ref() == Some(key))
    }

    /// Empty if other values will do too.
    pub fn choices(&self) -> Vec<String> {
        limits::written(&self.only_values())
    }

    /// The values that no typing gives, each in JSON and in words.
    pub fn empty_values(&self) -> Vec<(&'static str, &'static str)> {
        let values = [
            (self.takes_text(), "\"\"", "Send empty text"),
            (self.is_list(), "[]", "Send an empty list"),
            (self.shape.takes_null(), "null", "Send null"),
        ];
        values.into_iter().filter_map(|(is_taken, json, words)| is_taken.then_some((json, words))).collect()
    }

    /// The browser keeps no draft of it.
    pub fn is_secret(&self) -> bool {
        self.shape.each("format").any(|format| format == "password")
            || ["writeOnly", "x-sensitive", "x-secret"]
                .into_iter()
                .any(|mark| self.shape.each(mark).any(|value| value == true))
    }

    pub fn takes_text(&self) -> bool {
        let types = self.shape.types();
        types.is_empty() || types.contains(&"string")
    }

    /// Whether it is a box in which Enter starts a line.
    pub fn has_lines(&self, form: &Fields) -> bool {
        let (types, name) = (self.shape.types(), self.label().to_lowercase());
        let is_long_text = types.contains(&"string")
            && LONG_TEXTS.iter().any(|ending| name.ends_with(ending))
            && self.shape.each("format").next().is_none();
        is_long_text
            || types.iter().any(|kind| matches!(*kind, "object" | "array"))
            || form.get(&self.name()).contains(['\n', '\r'])
    }

    pub fn kind(&self) -> String {
        let named = |kind| match kind {
            "string" => "text",
            "integer" => "whole number",
            "boolean" => "true or false",
            "object" => "object in JSON",
            "array" => "list in JSON",
            other => other,
        };
        match self.shape.types() {
            _ if self.is_list() => "list, one item on each line".into(),
            _ if !self.only_values().is_empty() => String::new(),
            types if types.is_empty() => "JSON, or else text".into(),
            types => Vec::from_iter(types.into_iter().map(named)).join(" or "),
        }
    }

    pub fn about(&self) -> String {
        let described = self.shape.each("description").find_map(Value::as_str).map(without_markup);
        one_line(&described.unwrap_or_default(), MAX_ABOUT_BYTES)
    }

    /// What the schema asks of the value, in a sentence or a few.
    pub fn limits(&self) -> Vec<String> {
        limits::of(&self.shape, self.only_values().is_empty())
    }

    /// `None` if it is to be left out.
    pub(super) fn read(&self, form: &Fields) -> Result<Option<Node>, WrongType> {
        let text = form.get(&self.name());
        if text.is_empty() || (text.trim().is_empty() && !self.takes_text()) {
            let chosen = form.get(&self.name_if_empty());
            let value = self.empty_values().into_iter().find(|(json, _)| *json == chosen);
            return Ok(value.map(|(json, _)| Node::Json(json.into())));
        }
        if let Some(place) = self.choices().iter().position(|choice| choice == text) {
            return Ok(Some(Node::Json(self.only_values()[place].to_string())));
        }
        if self.is_list() && !is_written_as_list(text) {
            let (item, lines) = (self.shape.item(), text.split('\n').filter(|line| !line.trim().is_empty()));
            let items = lines.map(|line| typed(&item, line).map(Node::json));
            return items.collect::<Result<_, _>>().map(|items| Some(Node::List(items)));
        }
        typed(&self.shape, text).map(Some)
    }

    fn only_values(&self) -> Vec<Value> {
        let mut values = match self.shape.types()[..] {
            ["boolean"] => vec![true.into(), false.into()],
            [] => Vec::new(),
            _ => return Vec::new(),
        };
        values.extend(self.shape.choices().cloned());
        if self.shape.takes_null() && !values.is_empty() && !values.contains(&Value::Null) {
            values.push(Value::Null);
        }
        values
    }

    fn is_list(&self) -> bool {
        self.shape.types() == ["array"]
            && !self.shape.item().types().iter().any(|kind| matches!(*kind, "object" | "array"))
    }
}
