use inspection::{Document, Match, Scanner};
use model::{Direction, Effect, GuardAction, GuardPattern, Mistake};

use crate::Rule;

/// A guard, compiled.
pub struct Guard {
    pub definition: model::Guard,
    /// What a record cites, and an approval waits for: `guard:NAME ACTION`.
    pub rule: Rule,
    scanner: Scanner,
}

impl Guard {
    pub(crate) fn compile(definition: &model::Guard) -> Result<Self, Mistake> {
        let patterns = Vec::from_iter(definition.patterns.iter().map(|one| (one.name(), one.regex())));
        let scanner = Scanner::new(&definition.detect, &patterns).map_err(|error| {
            match &definition.patterns[error.index] {
                GuardPattern::Bare(_) => {
                    Mistake::at(format!("/patterns/{}", error.index), format!("the pattern {}", error.flaw))
                }
                GuardPattern::Named(_) => Mistake::at(format!("/patterns/{}/regex", error.index), error),
            }
        })?;
        let effect = if definition.by.is_some() { Effect::RequireApproval } else { Effect::Deny };
        let rule = Rule {
            by: definition.by.clone(),
            message: definition.message.clone(),
            ..Rule::labelled(format!("guard:{} {}", definition.name, definition.action), effect)
        };
        Ok(Self { definition: definition.clone(), rule, scanner })
    }

    pub fn name(&self) -> &str {
        self.definition.name.as_str()
    }

    pub fn inspects(&self, direction: Direction) -> bool {
        self.definition.directions().contains(&direction)
    }

    /// What a finding leads to, which in shadow mode is only a record.
    pub fn action(&self) -> GuardAction {
        if self.definition.mode.is_enforced() { self.definition.action } else { GuardAction::Record }
    }

    /// Whether it has detectors or patterns, and so something to [`Self::scan`] for.
    pub fn scans(&self) -> bool {
        !self.definition.detect.is_empty() || !self.definition.patterns.is_empty()
    }

    pub fn scan(&self, document: &Document<'_>) -> Vec<Match> {
        self.scanner.scan(document)
    }
}
