use std::fmt::Display;
use std::sync::Arc;

use model::{Effect, Identity, Name, ToolPattern};

use crate::condition::{Condition, Facts, Verdict};

/// One pattern of a rule.
pub struct Rule {
    /// As audit records cite it: `ROLE#NUMBER EFFECT PATTERN`.
    pub label: Arc<str>,
    pub effect: Effect,
    pub by: Option<Name>,
    pub scopes: Vec<String>,
    pub message: Option<String>,
    pub(crate) condition: Option<Arc<Condition>>,
}

impl Rule {
    pub(crate) fn new(place: impl Display, effect: Effect, pattern: &ToolPattern) -> Self {
        Self::labelled(format!("{place} {effect} {pattern}"), effect)
    }

    pub(crate) fn labelled(label: String, effect: Effect) -> Self {
        Self { label: label.into(), effect, by: None, scopes: Vec::new(), message: None, condition: None }
    }

    /// A client's unverified id may be true or not. So the rule is tried with that id and with none, and the
    /// stricter verdict counts.
    pub(crate) fn test(&self, facts: &Facts<'_>) -> Verdict {
        let Some(condition) = &self.condition else { return Verdict::True };
        let Some(claimed) = facts.caller.and_then(Identity::unverified_client) else {
            return condition.evaluate(facts);
        };
        let [first, second] = ["", claimed].map(|client| condition.evaluate(&Facts { client, ..*facts }));
        let strictness = |verdict: &Verdict| match verdict {
            Verdict::True if self.effect == Effect::Allow => 0,
            Verdict::False if self.effect != Effect::Allow => 0,
            Verdict::Open => 1,
            Verdict::Failed(_) => 2,
            Verdict::True | Verdict::False => 3,
        };
        std::cmp::max_by_key(first, second, strictness)
    }

    pub(crate) fn restricts(&self) -> bool {
        self.effect != Effect::Allow
    }

    pub fn reads_value_of(&self, path: &[String]) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.reads_value_of(path))
    }

    pub fn reads_history(&self) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.reads_history())
    }

    /// Its condition, as it was written.
    pub fn when(&self) -> Option<&str> {
        self.condition.as_ref().map(|condition| condition.text.as_str())
    }
}
