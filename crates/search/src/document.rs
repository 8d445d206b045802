//! What is searched of a tool.

use model::{clip, without_markup};
use serde_json::Value;

use crate::words::{letters, spell_out};

/// Bound (Search and lists): The part of a tool's text that is embedded.
pub(crate) const MAX_EMBEDDING_BYTES: usize = 1024;
/// Bound (Search and lists): The part of each field of a tool that is indexed.
const MAX_FIELD_BYTES: usize = 8192;
const MAX_SCHEMA_DEPTH: usize = 4;
/// A longer text is not a heading, and has words enough for keywords to find it.
const MAX_HEADING_BYTES: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) server: String,
    pub(crate) server_description: String,
    pub(crate) name: String,
    /// Begins with the tool's title, if it has one.
    pub(crate) description: String,
    /// With the values of enumerations.
    pub(crate) parameter_names: String,
    pub(crate) parameter_descriptions: String,
    /// No two have the same letters.
    pub(crate) headings: Vec<Heading>,
    pub(crate) exposed_name: Option<String>,
}

/// A short text that stands for the whole tool.
#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub kind: HeadingKind,
    pub text: String,
}

/// If a query is a heading of several tools, the later kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HeadingKind {
    /// The first line or sentence of a longer summary.
    Opening,
    Name,
    /// A title, or a description's first paragraph, which is where an OpenAPI operation's summary is.
    Summary,
}

impl Document {
    /// `definition` is the JSON of an MCP tool, under its backend's name. What cannot be read is left out.
    pub fn new(server: &str, server_description: Option<&str>, definition: &str) -> Self {
        let tool: Value = serde_json::from_str(definition).unwrap_or_default();
        let name = tool["name"].as_str().unwrap_or_default();
        let mut document =
            Self { server: server.into(), name: clip(name, MAX_FIELD_BYTES).into(), ..Self::default() };
        append(&mut document.server_description, server_description);
        let description = tool["description"].as_str();
        let title = tool["title"].as_str().or(tool["annotations"]["title"].as_str());
        let is_repeated = |title: &str| {
            description.is_some_and(|description| description.starts_with(title))
                || spell_out(title).eq_ignore_ascii_case(&spell_out(name))
        };
        append(&mut document.description, title.filter(|title| !is_repeated(title)));
        append(&mut document.description, description);
        document.read_schema(&tool["inputSchema"], 0);
        document.read_headings(title.unwrap_or_default(), description.unwrap_or_default());
        document
    }

    /// Skills are ranked as the tools of one server with no name.
    pub fn of_skill(name: &str, description: &str, keywords: &str) -> Self {
        let mut document = Self { name: name.into(), ..Self::default() };
        // First, since only the start is embedded.
        append(&mut document.description, Some(keywords));
        append(&mut document.description, Some(description));
        document.read_headings("", description);
        document
    }

    /// The tool's name on `/mcp`, which is not `server__name` if it had to be shortened or altered.
    pub fn exposed_as(self, name: &str) -> Self {
        Self { exposed_name: Some(name.into()), ..self }
    }

    /// Parameters are left to the keywords: here they would cost time and gain nothing.
    pub fn embedding_text(&self) -> String {
        let text = format!("{} {}: {}", spell_out(&self.server), spell_out(&self.name), self.description);
        clip(&text, MAX_EMBEDDING_BYTES).trim_end().into()
    }

    fn read_headings(&mut self, title: &str, description: &str) {
        let description = without_markup(clip(description, 2 * MAX_HEADING_BYTES));
        // The import of an OpenAPI document puts this before the summary.
        let description = description.strip_prefix("Deprecated. ").unwrap_or(&description);
        let lines: Vec<_> =
            description.trim().lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
        let (paragraph, name) = (lines.join(" "), spell_out(&self.name));
        for (kind, text) in [
            (HeadingKind::Summary, title),
            (HeadingKind::Summary, &paragraph),
            (HeadingKind::Name, &name),
            (HeadingKind::Opening, lines.first().copied().unwrap_or_default()),
            (HeadingKind::Opening, first_sentence(&paragraph)),
        ] {
            if text.len() > MAX_HEADING_BYTES {
                continue;
            }
            let own = letters(text);
            if !own.is_empty() && self.headings.iter().all(|heading| letters(&heading.text) != own) {
                self.headings.push(Heading { kind, text: text.into() });
            }
        }
    }

    fn read_schema(&mut self, schema: &Value, depth: usize) {
        if depth > MAX_SCHEMA_DEPTH || !schema.is_object() {
            return;
        }
        let members = |keyword| schema[keyword].as_object().into_iter().flatten();
        let items = |keyword| schema[keyword].as_array().into_iter().flatten();
        if depth > 0 {
            append(&mut self.parameter_descriptions, schema["description"].as_str());
        }
        members("properties").for_each(|(name, _)| append(&mut self.parameter_names, Some(name)));
        items("enum").for_each(|value| append(&mut self.parameter_names, value.as_str()));

        let named =
            ["properties", "$defs", "definitions"].into_iter().flat_map(members).map(|(_, inner)| inner);
        let listed = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(items);
        named.chain(listed).chain([&schema["items"]]).for_each(|inner| self.read_schema(inner, depth + 1));
    }
}

fn first_sentence(text: &str) -> &str {
    let ends = [". ", "! ", "? ", "。"].into_iter().filter_map(|end| text.find(end));
    &text[..ends.min().unwrap_or(text.len())]
}

fn append(field: &mut String, text: Option<&str>) {
    let room = MAX_FIELD_BYTES.saturating_sub(field.len());
    for word in clip(text.unwrap_or_default(), room).split_whitespace() {
        field.push_str(word);
        field.push(' ');
    }
}
