//! A form made from a tool's schema, and what came of sending it.

mod answer;
mod input;
mod limits;
mod sending;

use chrono::{DateTime, Utc};
use model::{ErrorFacts, ErrorKind};
use serde::{Deserialize, Serialize};

pub(crate) use self::answer::{Answer, file_of};
pub(crate) use self::input::{Input, inputs};
pub(crate) use self::sending::{FieldError, JSON_BOX, Sending};

/// One call from the form. It is stored, so that any replica can show it again without running the tool.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The server and the tool.
    pub target: [String; 2],
    pub form: Vec<(String, String)>,
    /// JSON.
    pub arguments: String,
    pub time: DateTime<Utc>,
    pub duration_ms: f64,
    /// The very same form had been sent before, and this is the answer that it got then.
    pub is_repeat: bool,
    /// The JSON of the tool's result.
    pub outcome: Result<String, Refusal>,
    pub errors: Vec<FieldError>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub message: String,
    pub facts: Option<ErrorFacts>,
}

impl Trial {
    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let typed: usize = self.form.iter().map(|(_, text)| text.len()).sum();
        typed + self.arguments.len() + self.outcome.as_ref().map_or(0, String::len)
    }
}

impl Refusal {
    pub fn link_of(&self, kind: ErrorKind) -> Option<&str> {
        self.facts.as_ref().filter(|facts| facts.kind == kind)?.link.as_deref()
    }
}
