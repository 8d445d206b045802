use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::{LARGE_BYTES, cpu};
use egress::Trust;
use futures_util::future::join_all;
use inspection::{Document, Placeholders};
use model::{Direction, Guard as Definition, GuardAction, GuardWebhook, Presidio};
use parking_lot::{Mutex, MutexGuard};
use policy::Guard;

use crate::verdict::{Judge, Report};
use crate::{About, Checkers, Hiding, Notes, Part, Verdict};

/// A document's text, its tree and its masked copy.
const WORKING_COPIES: usize = 8;
/// Bound (Guards): The time that outside checkers take for all of one call's notices. Further notices count as their failure.
const MAX_WAIT_FOR_NOTICES: Duration = Duration::from_secs(10);

/// The guards of one call.
pub struct Screen {
    checkers: Arc<Checkers>,
    /// Each with how far its checkers' addresses are trusted.
    guards: Vec<(Arc<Guard>, Trust)>,
    about: About,
    /// The calls of one script share them.
    placeholders: Arc<Mutex<Placeholders>>,
    notes: Mutex<Notes>,
    waited_for_notices: Mutex<Duration>,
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
        Self {
            checkers,
            guards,
            about,
            placeholders,
            notes: Mutex::default(),
            waited_for_notices: Mutex::default(),
        }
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
    pub fn hidden_in(&self, reason: &str) -> Option<String> {
        let hiding = Hiding::of_reply(self.guards.iter().map(|(guard, _)| guard), &self.notes());
        hiding.in_text(reason)
    }

    /// What the checkers can add to a call's time.
    pub fn longest_wait(&self) -> Duration {
        let timeouts = self.guards(Direction::Results).flat_map(|guard| {
            let Definition { webhook, presidio, .. } = &guard.definition;
            [webhook.as_ref().map(GuardWebhook::timeout), presidio.as_ref().map(Presidio::timeout)]
        });
        // The last notice may be asked about just before their time is up, and then comes the result.
        timeouts.flatten().max().map_or(Duration::ZERO, |longest| MAX_WAIT_FOR_NOTICES + 2 * longest)
    }

    pub async fn inspect(&self, part: Part, json: &str) -> Verdict {
        self.inspect_by(|_| true, part, json).await
    }

    /// An approval answers the holds, but a guard that masks or blocks may be newer than the result.
    pub async fn inspect_released(&self, json: &str) -> Verdict {
        let still_acts = |guard: &Guard| matches!(guard.action(), GuardAction::Mask | GuardAction::Block);
        self.inspect_by(still_acts, Part::Result, json).await
    }

    /// Checkers come second, so that they are sent nothing that is masked or blocked here.
    async fn inspect_by(&self, takes_part: fn(&Guard) -> bool, part: Part, json: &str) -> Verdict {
        let looks = |(guard, _): &&(Arc<Guard>, Trust)| guard.inspects(part.direction()) && takes_part(guard);
        let mut guards = Vec::from_iter(self.guards.iter().filter(looks));
        if guards.is_empty() {
            return Verdict::default();
        }
        prepare_for(json).await;
        let own =
            scan(guards.iter().map(|(guard, _)| guard), part, json, &mut self.notes(), &self.placeholders);
        guards.retain(|(guard, _)| guard.definition.asks_outside());
        if own.block.is_some() || guards.is_empty() {
            return own;
        }
        let outside = Box::pin(self.ask_checkers(&guards, part, own.masked.as_deref().unwrap_or(json))).await;
        own.then(outside)
    }

    async fn reports_of<'g>(
        &self,
        asking: &[&'g (Arc<Guard>, Trust)],
        part: Part,
        json: &str,
        document: &Document<'_>,
    ) -> Vec<Report<'g>> {
        if part == Part::Notice && *self.waited_for_notices.lock() >= MAX_WAIT_FOR_NOTICES {
            let why = || format!("it has taken {MAX_WAIT_FOR_NOTICES:?} for this call's notices");
            return asking.iter().map(|(guard, _)| Report::failed(guard, why())).collect();
        }
        let (started, mut asked) = (Instant::now(), Vec::new());
        for (guard, trust) in asking.iter().copied() {
            asked.push(self.checkers.ask(guard, *trust, &self.about, part, json, document));
        }
        // The wait is the gateway's, and is not held against the backend's deadline.
        let reports = admission::held_back(join_all(asked)).await;
        if part == Part::Notice {
            *self.waited_for_notices.lock() += started.elapsed();
        }
        reports.into_iter().flatten().collect()
    }

    async fn ask_checkers(&self, asking: &[&(Arc<Guard>, Trust)], part: Part, json: &str) -> Verdict {
        let document = Document::read(json, part.shape());
        let mut reports = Vec::new();
        if let Ok(document) = &document {
            reports = self.reports_of(asking, part, json, document).await;
            prepare_for(json).await;
        }
        let (mut notes, mut placeholders) = (self.notes(), self.placeholders.lock());
        if matches!(part, Part::Arguments | Part::Resource) {
            notes.is_checked = document.is_ok() && reports.iter().all(|report| report.failure.is_none());
        }
        let judge =
            Judge { part, notes: &mut notes, placeholders: &mut placeholders, verdict: Verdict::default() };
        let verdict = match &document {
            Ok(document) => judge.weigh(document, reports),
            Err(why) => {
                judge.unreadable(asking.iter().map(|(guard, _)| guard).filter(|guard| !guard.scans()), why)
            }
        };
        notes.hide_named_in_places();
        verdict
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
