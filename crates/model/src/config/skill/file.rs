use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::checked_string;
use crate::{Mistake, ParseError, clip, show_invisible};

/// Bound (Skills): A path in a skill.
const MAX_PATH_BYTES: usize = 200;

checked_string!(
    /// A path within a skill's folder, with `/` between its parts. It means the same file on every system.
    #[schema(value_type = String, examples("SKILL.md", "scripts/check.sh"))]
    SkillPath,
    check_path
);

/// A file of a skill has exactly one of `text` and `base64`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillFile {
    /// The file has this path within the skill's folder.
    pub path: SkillPath,
    /// This is the content of a text file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// This is the content of a binary file, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// If this is true, the file is installed as executable. The default is `false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

impl SkillFile {
    pub fn new(path: SkillPath, bytes: Vec<u8>, executable: bool) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self { path, text: Some(text), base64: None, executable },
            Err(binary) => {
                Self { path, text: None, base64: Some(STANDARD.encode(binary.as_bytes())), executable }
            }
        }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.base64 {
            Some(encoded) => STANDARD.decode(encoded).unwrap_or_default().into(),
            None => self.text.as_deref().unwrap_or_default().as_bytes().into(),
        }
    }

    pub fn size(&self) -> usize {
        let decoded = self.base64.as_ref().map_or(0, |encoded| encoded.trim_end_matches('=').len() * 3 / 4);
        decoded + self.text.as_ref().map_or(0, String::len)
    }

    pub(crate) fn check(&self) -> Result<(), Mistake> {
        match (&self.text, &self.base64) {
            (Some(_), None) => Ok(()),
            (None, Some(encoded)) => STANDARD
                .decode(encoded)
                .map(drop)
                .map_err(|why| Mistake::at("", format_args!("`base64`: {why}"))),
            _ => Err(Mistake::at("", "a file has exactly one of `text` and `base64`")),
        }
    }
}

fn check_path(text: &str) -> Result<(), ParseError> {
    let mut parts = text.split('/');
    let is_device = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default().to_ascii_uppercase();
        let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
        matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL")
            || port.is_some_and(|number| number.parse::<u8>().is_ok())
    };
    let problem = if text.len() > MAX_PATH_BYTES {
        "it is longer than 200 bytes"
    } else if parts.clone().any(|part| part.is_empty() || part.starts_with('.')) {
        "it must be relative, and no part may be empty or start with a dot"
    } else if text.contains(['\\', '<', '>', ':', '"', '|', '?', '*', '\n']) || show_invisible(text) != text {
        "it holds one of \\ < > : \" | ? * or an invisible character"
    } else if parts.any(|part| part.ends_with(['.', ' ']) || is_device(part)) {
        "Windows can't have a file of that name"
    } else {
        return Ok(());
    };
    Err(ParseError::SkillPath { text: clip(text, 120).into(), problem })
}
