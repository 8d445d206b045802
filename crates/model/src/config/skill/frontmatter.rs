//! The YAML at the top of a SKILL.md, as the Agent Skills format has it.

use serde_json::{Map, Value};
use serde_saphyr::UserMessageFormatter;

use crate::{ParseError, SKILL_MD, SkillFile, SkillName};

/// Bound (Skills): The frontmatter of a SKILL.md. It may not use YAML aliases.
const MAX_BYTES: usize = 16 * 1024;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;
const MAX_COMPATIBILITY_CHARACTERS: usize = 500;

#[derive(Debug)]
pub struct Frontmatter {
    pub name: SkillName,
    pub description: String,
    /// All of them, since clients have fields of their own.
    pub fields: Map<String, Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum FrontmatterError {
    #[error("a skill needs a {SKILL_MD}, spelled so, at the top of its folder")]
    NoFile,
    #[error("{SKILL_MD} must be UTF-8 `text`")]
    Binary,
    #[error("{SKILL_MD}: its first line must be `---`")]
    NotOpened,
    #[error("{SKILL_MD}: its frontmatter must end with a line `---` within {MAX_BYTES} bytes")]
    NotClosed,
    #[error("{SKILL_MD}: its frontmatter is not usable YAML: {0}. If that value is text, put it in quotes")]
    Yaml(String),
    #[error("{SKILL_MD}: its frontmatter needs a `{0}`")]
    Missing(&'static str),
    #[error("{SKILL_MD}: `{key}` is longer than {most} characters")]
    TooLong { key: &'static str, most: usize },
    #[error("{SKILL_MD}: `{0}` must be text; put it in quotes")]
    NotText(&'static str),
    #[error("{SKILL_MD}: `metadata` must be keys with values")]
    Metadata,
    #[error("{SKILL_MD}: {0}")]
    Name(ParseError),
}

impl Frontmatter {
    pub fn of(files: &[SkillFile]) -> Result<Self, FrontmatterError> {
        let file = files.iter().find(|file| file.path.as_str() == SKILL_MD);
        let text = file.ok_or(FrontmatterError::NoFile)?.text.as_deref();
        Self::parse(text.ok_or(FrontmatterError::Binary)?)
    }

    /// What its author put in `keywords` or `tags`, at the top or under `metadata`.
    pub fn keywords(&self) -> String {
        let places = [Some(&self.fields), self.fields.get("metadata").and_then(Value::as_object)];
        let given =
            places.into_iter().flatten().flat_map(|fields| ["keywords", "tags"].map(|key| fields.get(key)));
        let words = given
            .flatten()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        words.filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
    }

    fn parse(text: &str) -> Result<Self, FrontmatterError> {
        let fields = read_yaml(between_fences(text)?)?;
        let text_of = |key: &'static str, most: usize| match fields.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if text.chars().count() <= most => {
                Ok(Some(text).filter(|text| !text.trim().is_empty()))
            }
            Some(Value::String(_)) => Err(FrontmatterError::TooLong { key, most }),
            Some(_) => Err(FrontmatterError::NotText(key)),
        };
        let required = |key, most| text_of(key, most)?.ok_or(FrontmatterError::Missing(key));
        let name = required("name", MAX_BYTES)?.parse().map_err(FrontmatterError::Name)?;
        let description = required("description", MAX_DESCRIPTION_CHARACTERS)?.clone();
        text_of("compatibility", MAX_COMPATIBILITY_CHARACTERS)?;
        text_of("license", MAX_BYTES)?;
        if fields.get("metadata").is_some_and(|metadata| !metadata.is_object() && !metadata.is_null()) {
            return Err(FrontmatterError::Metadata);
        }
        Ok(Self { name, description, fields })
    }
}

/// With the first fence, which YAML takes too, so that an error's line is the file's.
fn between_fences(text: &str) -> Result<&str, FrontmatterError> {
    let (text, is_fence) = (text.trim_start_matches('\u{feff}'), |line: &str| line.trim_end() == "---");
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|line| is_fence(line)).ok_or(FrontmatterError::NotOpened)?.len();
    for line in lines {
        match end {
            _ if is_fence(line) => return Ok(&text[..end]),
            ..MAX_BYTES => end += line.len(),
            _ => break,
        }
    }
    Err(FrontmatterError::NotClosed)
}

fn read_yaml(yaml: &str) -> Result<Map<String, Value>, FrontmatterError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_aliases: 0, max_depth: 16 },
    };
    serde_saphyr::from_str_with_options::<Option<_>>(yaml, options)
        .map(Option::unwrap_or_default)
        .map_err(|error| FrontmatterError::Yaml(error.render_with_formatter(&UserMessageFormatter)))
}
