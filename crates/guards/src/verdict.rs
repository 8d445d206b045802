//! From what each guard found in one part of a call, to what becomes of that part.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use inspection::{Document, KnownValue, Match, Placeholders, Unreadable};
use model::{Finding, GuardAction, Passage};
use policy::Guard;

use crate::{Notes, Part};

/// Of the kinds in one message.
const MAX_NAMED: usize = 8;

/// What one guard's detectors, or one of its checkers, made of a document.
pub(crate) struct Report<'g> {
    pub guard: &'g Arc<Guard>,
    pub matches: Vec<Match>,
    /// The kinds that a checker found, but did not say where.
    pub unplaced: Vec<Arc<str>>,
    /// Why a checker gave no answer. It may name a host.
    pub failure: Option<String>,
    /// No scan would find its matches again.
    pub is_from_checker: bool,
    /// Only a webhook is given images and binary data.
    pub has_seen_all: bool,
}

#[derive(Default)]
pub struct Verdict {
    /// The JSON to pass on, if it differs.
    pub masked: Option<String>,
    pub masks: Vec<Objection>,
    pub holds: Vec<Objection>,
    pub block: Option<Objection>,
}

/// Why a guard acts. Neither text holds a value that was found.
#[derive(Clone)]
pub struct Objection {
    pub guard: Arc<Guard>,
    /// For the caller, such as "the guard `cards` found `credit_card`".
    pub said: String,
    /// For the record.
    pub cause: String,
    /// A checker failed, so the same content may pass later.
    pub is_passing: bool,
}

impl<'g> Report<'g> {
    pub fn of(guard: &'g Arc<Guard>, matches: Vec<Match>) -> Self {
        Self {
            guard,
            matches,
            unplaced: Vec::new(),
            failure: None,
            is_from_checker: false,
            has_seen_all: false,
        }
    }

    pub fn failed(guard: &'g Arc<Guard>, why: String) -> Self {
        Self { failure: Some(why), has_seen_all: true, ..Self::of(guard, Vec::new()) }
    }
}

impl Objection {
    fn new(guard: &Arc<Guard>, deed: &str) -> Self {
        let said = format!("the guard `{}` {deed}", guard.name());
        Self { guard: guard.clone(), cause: said.clone(), said, is_passing: false }
    }
}

impl Verdict {
    /// For content that nobody can be asked about: a hold blocks it too.
    pub fn stop(&self) -> Option<&Objection> {
        self.block.as_ref().or(self.holds.first())
    }

    /// `later` is on what this one has masked.
    pub(crate) fn then(mut self, later: Self) -> Self {
        self.masks.extend(later.masks);
        self.holds.extend(later.holds);
        Self { masked: later.masked.or(self.masked), block: self.block.or(later.block), ..self }
    }
}

pub(crate) struct Judge<'a> {
    pub part: Part,
    pub notes: &'a mut Notes,
    pub placeholders: &'a mut Placeholders,
    pub verdict: Verdict,
}

impl Judge<'_> {
    pub fn unreadable<'g>(
        mut self,
        guards: impl Iterator<Item = &'g Arc<Guard>>,
        why: &Unreadable,
    ) -> Verdict {
        for guard in guards {
            self.unchecked(
                guard,
                "unreadable",
                "",
                Objection::new(guard, &format!("can't read it, as {why}")),
            );
        }
        self.verdict
    }

    pub fn weigh(mut self, document: &Document<'_>, reports: Vec<Report<'_>>) -> Verdict {
        let all = Vec::from_iter(reports.iter().flat_map(|report| report.matches.iter().cloned()));
        let (places, opaque, mut to_mask) = (document.places(&all), document.opaque(), Vec::new());
        for Report { guard, matches, unplaced, failure, is_from_checker, has_seen_all } in reports {
            if let Some(failure) = failure {
                let objection = Objection::new(guard, "got no usable answer from its checker");
                let cause = format!("{}: {failure}", objection.said);
                self.unchecked(
                    guard,
                    "checker_failed",
                    "",
                    Objection { cause, is_passing: true, ..objection },
                );
            }
            if !has_seen_all {
                opaque.iter().for_each(|pointer| self.opaque(guard, pointer));
            }
            let mut counts = BTreeMap::<_, u64>::new();
            let placed = matches.iter().map(|found| (&found.kind, places.of(&found.range)));
            for place in placed.chain(unplaced.iter().map(|kind| (kind, String::new()))) {
                *counts.entry(place).or_default() += 1;
            }
            if counts.is_empty() {
                continue;
            }
            let kinds = BTreeSet::from_iter(counts.keys().map(|(kind, _)| format!("`{kind}`")));
            let found = format!("found {}", Vec::from_iter(kinds.into_iter().take(MAX_NAMED)).join(", "));
            // What has no place can't be masked.
            let meant = match guard.definition.action {
                GuardAction::Mask if !unplaced.is_empty() => GuardAction::Block,
                action => action,
            };
            let action = self.act(guard, meant, Objection::new(guard, &found));
            counts
                .into_iter()
                .for_each(|((kind, pointer), count)| self.note(guard, kind, &pointer, count, action));
            self.label(guard);
            if action != GuardAction::Record {
                let text = |found: &Match| Some(document.text().get(found.range.clone())?.to_owned());
                let value = |found: &Match| Some(KnownValue { kind: found.kind.clone(), text: text(found)? });
                self.notes.values.extend(matches.iter().filter_map(text));
                self.notes.named.extend(matches.iter().filter(|_| is_from_checker).filter_map(value));
            }
            if action == GuardAction::Mask {
                to_mask.extend(matches);
            }
        }
        if !to_mask.is_empty() && self.verdict.block.is_none() {
            self.verdict.masked = Some(document.masked(&to_mask, self.placeholders));
        }
        self.verdict
    }

    fn opaque(&mut self, guard: &Arc<Guard>, pointer: &str) {
        let steps = pointer.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step });
        let place = Vec::from_iter(steps).join("/");
        if pointer.ends_with("/blob") {
            return self.unchecked(
                guard,
                "unreadable",
                &place,
                Objection::new(guard, "can't read the binary data"),
            );
        }
        let action = match guard.definition.on_media {
            Some(Passage::Block) => {
                self.act(guard, GuardAction::Block, Objection::new(guard, "found an image or audio"))
            }
            Some(Passage::Allow) | None => GuardAction::Record,
        };
        self.note(guard, "media", &place, 1, action);
    }

    /// What passes unchecked may hold anything, so it gets the guard's labels.
    fn unchecked(&mut self, guard: &Arc<Guard>, kind: &str, pointer: &str, objection: Objection) {
        let action = match guard.definition.blocks_on_failure() {
            true => self.act(guard, GuardAction::Block, objection),
            false => GuardAction::Record,
        };
        if action == GuardAction::Record {
            self.label(guard);
        }
        self.note(guard, kind, pointer, 1, action);
    }

    /// Gives what is really done.
    fn act(&mut self, guard: &Arc<Guard>, action: GuardAction, objection: Objection) -> GuardAction {
        if !guard.definition.mode.is_enforced() {
            let label = format!("guard:{} {action}", guard.name());
            if !self.notes.shadow.contains(&label) {
                self.notes.shadow.push(label);
            }
            return GuardAction::Record;
        }
        match action {
            GuardAction::Mask => self.verdict.masks.push(objection),
            GuardAction::RequireApproval => self.verdict.holds.push(objection),
            GuardAction::Block => _ = self.verdict.block.get_or_insert(objection),
            GuardAction::Record => {}
        }
        action
    }

    fn label(&mut self, guard: &Guard) {
        if guard.definition.mode.is_enforced() {
            self.notes.labels.extend(guard.definition.labels.iter().cloned());
        }
    }

    fn note(&mut self, guard: &Guard, kind: &str, pointer: &str, count: u64, action: GuardAction) {
        let place = format!("{}{pointer}", self.part.as_str());
        self.notes.add(Finding { guard: guard.name().into(), kind: kind.into(), place, count, action });
    }
}
