use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::GuardAction;

/// What one guard found of one kind in one place. It never holds the value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub guard: String,
    /// The name of a detector or a pattern, or an outside checker's word. What the guard could not look into is `media`,
    /// `unreadable` or `checker_failed`.
    pub kind: String,
    /// The part of the call and a JSON Pointer within it, such as `arguments/to` or `result/content/*/text`.
    pub place: String,
    pub count: u64,
    /// What was done about it, which in shadow mode is `record`.
    pub action: GuardAction,
}

/// What guards and shadow rules noted of one call.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub findings: Vec<Finding>,
    /// The label of each rule and guard in shadow mode that would have acted.
    pub shadow: Vec<String>,
}

impl Observations {
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.shadow.is_empty()
    }
}
