//! What each caller has read, as labels that conditions can ask about.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use catalog::{Gate, Snapshot};
use chrono::{SubsecRound, Utc};
use model::{CallError, Identity, ItemKind, Reading};
use parking_lot::Mutex;
use policy::{History, Rule};
use store::Store;
use uuid::Uuid;

use crate::request::Request;
use crate::steps::find::Subject;

/// Bound (Guards): Calls that an approver is shown as the cause of a hold, for each label. The latest are shown.
const MAX_CAUSES: usize = 20;

pub struct Histories {
    pub store: Store,
    pub window: Duration,
}

/// A label, with the server and the tool that it came from.
pub(crate) type Source = (String, String, String);

/// What one call, or all the calls of one script, have added to the history.
#[derive(Default)]
pub struct LabelsGiven {
    sources: Mutex<BTreeSet<Source>>,
    /// That of the script or the keyed call around it.
    outer: Option<Arc<Self>>,
}

impl LabelsGiven {
    pub(crate) fn within(outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { sources: Mutex::default(), outer })
    }

    pub(crate) fn add(&self, sources: &BTreeSet<Source>) {
        for given in std::iter::successors(Some(self), |given| given.outer.as_deref()) {
            given.sources.lock().extend(sources.iter().cloned());
        }
    }

    pub(crate) fn sources(&self) -> BTreeSet<Source> {
        self.sources.lock().clone()
    }
}

impl Histories {
    /// Gives the gate the caller's history, if a rule on this call reads it.
    pub(crate) async fn tell<'a>(
        &self,
        gate: &mut Gate<'a>,
        subject: &'a Subject<'a>,
        request: &Request<'_>,
    ) -> Result<(), CallError> {
        let Ok(reachable) = gate.reach(subject.catalog, subject.item()) else { return Ok(()) };
        let reads =
            |rules: &[&Rule]| request.method.may_ask() && rules.iter().any(|rule| rule.reads_history());
        let is_needed = reads(reachable.rules());
        if !is_needed && !reads(&gate.access.shadow_rules_on(reachable.target())) {
            return Ok(());
        }
        match self.labels(&request.caller.principal).await {
            Ok(labels) => {
                let before = request.parent.as_ref().and_then(|parent| parent.labels_before.as_deref());
                gate.access
                    .set_history(History { before_script: before.unwrap_or(&labels).to_vec(), labels });
            }
            Err(error) if is_needed => {
                let what = "A rule on this call depends on what you have read, which can't be looked up now";
                return Err(CallError::unavailable(what, error.to_string()));
            }
            Err(_) => {}
        }
        Ok(())
    }

    pub(crate) async fn labels(&self, caller: &Identity) -> Result<Vec<String>, store::Error> {
        self.store.history_labels(&caller.id, caller.client.as_deref()).await
    }

    /// The order of a set keeps two replicas from locking rows against each other.
    pub(crate) async fn add(
        &self,
        caller: &Identity,
        sources: BTreeSet<Source>,
        record: Option<Uuid>,
    ) -> Result<(), store::Error> {
        let time = Utc::now().trunc_subsecs(3);
        let reading = |(label, server, tool)| Reading {
            label,
            client: caller.client.clone(),
            server,
            tool,
            record,
            time,
            expires_at: time + self.window,
        };
        match sources.is_empty() {
            true => Ok(()),
            false => {
                self.store.add_readings(&caller.id, &Vec::from_iter(sources.into_iter().map(reading))).await
            }
        }
    }

    /// For a stored result of these servers' tools that is given out, perhaps much later or to another client. It has the
    /// labels that it had then, which are `sources`, and those that the tools have now.
    pub(crate) async fn add_again(
        &self,
        snapshot: &Snapshot,
        caller: &Identity,
        tools: &[(&str, &str)],
        mut sources: BTreeSet<Source>,
    ) -> Result<(), CallError> {
        for (server, tool) in tools {
            let catalog = snapshot.catalogs.get(*server).map(|catalog| catalog.seen_by(&caller.id));
            let labels =
                catalog.into_iter().flat_map(|catalog| catalog.labels_of(ItemKind::Tool.named(tool)));
            sources.extend(labels.map(|label| (label.to_string(), (*server).to_owned(), (*tool).to_owned())));
        }
        self.add(caller, sources, None).await.map_err(|error| {
            CallError::unavailable("The stored result can't be added to your history now", error.to_string())
        })
    }

    /// Through all of the principal's clients, newest first.
    pub async fn current(&self, principal: &str) -> Result<Vec<Reading>, store::Error> {
        let mut readings = self.store.readings(principal).await?;
        readings.retain(|reading| reading.expires_at > Utc::now());
        Ok(readings)
    }

    /// The calls that gave the labels which these rules ask about.
    pub(crate) async fn causes(
        &self,
        caller: &Identity,
        rules: &[&Rule],
    ) -> Result<Vec<Reading>, store::Error> {
        let conditions =
            Vec::from_iter(rules.iter().filter(|rule| rule.reads_history()).filter_map(|rule| rule.when()));
        if conditions.is_empty() {
            return Ok(Vec::new());
        }
        let mut readings = self.current(&caller.id).await?;
        readings.retain(|reading| is_of(reading, caller));
        let is_named = |reading: &Reading| {
            let quoted = [format!("'{}'", reading.label), format!("\"{}\"", reading.label)];
            conditions.iter().any(|condition| quoted.iter().any(|label| condition.contains(label)))
        };
        if readings.iter().any(is_named) {
            readings.retain(is_named);
        }
        let mut shown = Vec::<Reading>::new();
        for reading in readings {
            if shown.iter().filter(|other| other.label == reading.label).count() < MAX_CAUSES {
                shown.push(reading);
            }
        }
        Ok(shown)
    }
}

/// The store keeps only the start of a very long id.
fn is_of(reading: &Reading, caller: &Identity) -> bool {
    let [stored, own] = [&reading.client, &caller.client].map(|client| client.as_deref().unwrap_or_default());
    model::clip(stored, 512) == model::clip(own, 512)
}
