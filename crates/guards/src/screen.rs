use std::sync::Arc;
use std::time::Duration;

use admission::{LARGE_BYTES, cpu};
use egress::Trust;
use futures_util::future::join_all;
use inspection::{Document, Placeholders};
use model::{Direction, Guard as Definition, GuardWebhook, Presidio};
use parking_lot::{Mutex, MutexGuard};
use policy::Guard;

use crate::verdict::{Judge, Report};
use crate::{About, Checkers, Notes, Part, Verdict};

/// A document's text, its tree and its masked copy.
const WORKING_COPIES: usize = 8;

/// The guards of one call.
pub struct Screen {
    checkers: Arc<Checkers>,
    /// Each with how far its checkers' addresses are trusted.
    guards: Vec<(Arc<Guard>, Trust)>,
    about: About,
    /// The calls of one script share them.
    placeholders: Arc<Mutex<Placeholders>>,
    notes: Mutex<Notes>,
}

/// The verdict of the guards' own detectors and patterns. No checker is asked.
pub fn scan<'g>(
    guards: impl Iterator<Item = &'g Arc<Guard>>,
    part: Part,
    json: &str,
    notes: &mut Notes,
    placeholders: &Mutex<Placeholders>,
) -> Verdict {
    let guards = Vec::from_iter(guards.filter(|guard| guard.inspects(part.direction()) && guard.scans()));
    if guards.is_empty() {
        return Verdict::default();
    }
    let document = Document::read(json, part.shape());
    let reports = document
        .iter()
        .flat_map(|document| guards.iter().map(|guard| Report::of(guard, guard.scan(document))));
    let reports = Vec::from_iter(reports);
    let judge = Judge { part, notes, placeholders: &mut placeholders.lock(), verdict: Verdict::default() };
    match &document {
        Ok(document) => judge.weigh(document, reports),
        Err(why) => judge.unreadable(guards.into_iter(), why),
    }
}

impl Screen {
    pub fn new(
        checkers: Arc<Checkers>,
        guards: Vec<(Arc<Guard>, Trust)>,
        about: About,
        placeholders: Arc<Mutex<Placeholders>>,
    ) -> Self {
        Self { checkers, guards, about, placeholders, notes: Mutex::default() }
    }

    pub fn about(&self) -> &About {
        &self.about
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }

    pub fn guards(&self, direction: Direction) -> impl Iterator<Item = &Arc<Guard>> {
        self.guards.iter().map(|(guard, _)| guard).filter(move |guard| guard.inspects(direction))
    }

    /// For a failure's cause, which only the record gets, and which may quote the backend.
    pub fn note_values_in(&self, reason: &str) {
        let (json, mut found) = (serde_json::json!({"message": reason}).to_string(), Notes::default());
        scan(self.guards(Direction::Results), Part::Error, &json, &mut found, &Mutex::default());
        self.notes().values.extend(found.values);
    }

    /// What the checkers can add to a call's time.
    pub fn longest_wait(&self) -> Duration {
        let timeouts = self.guards(Direction::Results).flat_map(|guard| {
            let Definition { webhook, presidio, .. } = &guard.definition;
            [webhook.as_ref().map(GuardWebhook::timeout), presidio.as_ref().map(Presidio::timeout)]
        });
        timeouts.flatten().max().unwrap_or_default()
    }

    /// Checkers come second, so that they are sent nothing that is masked or blocked here.
    pub async fn inspect(&self, part: Part, json: &str) -> Verdict {
        if self.guards(part.direction()).next().is_none() {
            return Verdict::default();
        }
        prepare_for(json).await;
        let own = scan(self.guards(part.direction()), part, json, &mut self.notes(), &self.placeholders);
        if own.block.is_some() || !self.guards(part.direction()).any(|guard| guard.definition.asks_outside())
        {
            return own;
        }
        let outside = Box::pin(self.ask_checkers(part, own.masked.as_deref().unwrap_or(json))).await;
        own.then(outside)
    }

    async fn ask_checkers(&self, part: Part, json: &str) -> Verdict {
        let asking = self
            .guards
            .iter()
            .filter(|(guard, _)| guard.inspects(part.direction()) && guard.definition.asks_outside());
        let document = Document::read(json, part.shape());
        let mut reports = Vec::new();
        if let Ok(document) = &document {
            let asked = asking
                .clone()
                .map(|(guard, trust)| self.checkers.ask(guard, *trust, &self.about, part, json, document));
            reports.extend(join_all(Vec::from_iter(asked)).await.into_iter().flatten());
            prepare_for(json).await;
        }
        let (mut notes, mut placeholders) = (self.notes(), self.placeholders.lock());
        let judge =
            Judge { part, notes: &mut notes, placeholders: &mut placeholders, verdict: Verdict::default() };
        match &document {
            Ok(document) => judge.weigh(document, reports),
            Err(why) => judge.unreadable(asking.map(|(guard, _)| guard).filter(|guard| !guard.scans()), why),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.checkers.metrics.count_findings(&self.notes.get_mut().findings);
    }
}

pub(crate) async fn prepare_for(json: &str) {
    if json.len() > LARGE_BYTES {
        cpu::heavy(json.len() * WORKING_COPIES).await;
    }
}
