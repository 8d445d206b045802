//! The guards and the labels of one call. A call with neither has no [`Watch`], and takes none of these steps.

mod fit;
mod reply;
mod request;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use audit::Receipt;
use authn::Principal;
use catalog::Snapshot;
use egress::Trust;
use guards::{About, Checkers, Objection, Part, Screen};
use model::{
    CallError, Direction, ErrorKind, GuardAction, ItemKind, Name, Observations, Recorded, ResourceKind,
};
use parking_lot::Mutex;
use policy::Guard;
use protocol::RpcError;
use sessions::{Filter, Passing};
use uuid::Uuid;

pub(crate) use self::reply::{GUARD_META, Inspected};
pub(crate) use self::request::Masked;
use crate::refusal::remark;
use crate::request::Request;
use crate::steps::find::Subject;
use crate::steps::history::{Histories, LabelsGiven, Source};

/// Bound (Guards): The values whose placeholders a script's calls share. Past this, a value may get a second one.
const MAX_SHARED_BYTES: usize = 8 * 1024 * 1024;

pub struct Inspector {
    pub checkers: Arc<Checkers>,
    pub histories: Arc<Histories>,
}

pub(crate) struct Watch {
    pub screen: Screen,
    /// Those of the server and the tool.
    labels: Vec<Name>,
    histories: Arc<Histories>,
    caller: Principal,
    /// Set once the call has one.
    pub record: OnceLock<Uuid>,
    /// The labels that are in the history already.
    stored: Mutex<BTreeSet<Source>>,
    labels_given: Option<Arc<LabelsGiven>>,
    /// How many notices, questions and answers did not pass.
    withheld: AtomicUsize,
}

pub(crate) fn guards_on<'a>(snapshot: &'a Snapshot, subject: &Subject<'_>) -> Vec<&'a Arc<Guard>> {
    // A task's subject has only its tool's name.
    let tool = subject
        .tool
        .or_else(|| subject.task_id.as_ref().and(subject.catalog.items.tool(subject.item().name)));
    snapshot.configuration.policy.guards_on(
        subject.catalog.name(),
        subject.item(),
        tool.map_or(&[], |tool| &tool.aliases),
    )
}

impl Inspector {
    pub(crate) fn watch(
        &self,
        snapshot: &Snapshot,
        request: &Request<'_>,
        subject: &Subject<'_>,
    ) -> Option<Arc<Watch>> {
        let (item, caller) = (subject.item(), &request.caller.principal);
        let (guards, labels) = (guards_on(snapshot, subject), subject.catalog.labels_of(item));
        if guards.is_empty() && labels.is_empty() {
            return None;
        }
        let with_trust = |guard: &Arc<Guard>| {
            let defined = guard
                .definition
                .asks_outside()
                .then(|| snapshot.configuration.defined(ResourceKind::Guard, guard.name()));
            (guard.clone(), defined.flatten().map_or(Trust::Api, |defined| defined.trust()))
        };
        let about = About {
            principal: caller.id.clone(),
            client: caller.client.clone(),
            method: request.method.as_str(),
            server: subject.catalog.name().into(),
            tool: if item.kind == ItemKind::Resource { item.kind.named("*") } else { item }.to_string(),
        };
        let placeholders =
            request.parent.as_ref().map(|parent| parent.placeholders.clone()).unwrap_or_default();
        placeholders.lock().forget_past(MAX_SHARED_BYTES);
        let guards = guards.into_iter().map(with_trust).collect();
        let screen = Screen::new(self.checkers.clone(), guards, about, placeholders);
        screen.notes().hides_keys =
            subject.catalog.audit.as_ref().is_some_and(|audit| audit.arguments == Recorded::Digest);
        Some(Arc::new(Watch {
            screen,
            labels_given: request.labels_given.clone(),
            labels: labels.into_iter().cloned().collect(),
            histories: self.histories.clone(),
            caller: caller.clone(),
            record: OnceLock::new(),
            stored: Mutex::default(),
            withheld: AtomicUsize::new(0),
        }))
    }
}

impl Watch {
    pub fn observations(&self) -> Observations {
        let notes = self.screen.notes();
        Observations { findings: notes.findings.clone(), shadow: notes.shadow.clone() }
    }

    /// A guard in shadow mode may have held one while it was enforced.
    pub fn may_hold_result(&self) -> bool {
        self.screen
            .guards(Direction::Results)
            .any(|guard| guard.definition.action == GuardAction::RequireApproval)
    }

    pub fn complete_record(&self, receipt: &mut Receipt) {
        let Observations { findings, shadow } = self.observations();
        receipt.found(findings, shadow, self.screen.notes().values.iter().cloned());
    }

    /// The labels of the findings so far, and with `is_given` those of the server and the tool.
    fn sources(&self, is_given: bool) -> BTreeSet<Source> {
        let (About { server, tool, .. }, notes) = (self.screen.about(), self.screen.notes());
        let labels = notes.labels.iter().chain(self.labels.iter().filter(|_| is_given));
        labels.map(|label| (label.to_string(), server.clone(), tool.clone())).collect()
    }

    /// What the call has added to the history.
    pub fn stored(&self) -> BTreeSet<Source> {
        self.stored.lock().clone()
    }

    async fn remember(&self, is_given: bool) -> Result<(), store::Error> {
        self.store(self.sources(is_given)).await
    }

    async fn store(&self, sources: BTreeSet<Source>) -> Result<(), store::Error> {
        if sources.is_subset(&self.stored.lock()) {
            return Ok(());
        }
        self.histories.add(&self.caller, sources.clone(), self.record.get().copied()).await?;
        self.labels_given.iter().for_each(|given| given.add(&sources));
        self.stored.lock().extend(sources);
        Ok(())
    }

    pub fn filter(self: &Arc<Self>) -> Arc<Filter> {
        let watch = self.clone();
        Arc::new(move |passing, json| Box::pin(watch.clone().pass(passing, json)))
    }

    async fn pass(self: Arc<Self>, passing: Passing, json: String) -> Result<String, RpcError> {
        let part = match passing {
            Passing::Notice => Part::Notice,
            Passing::Question => Part::Question,
            Passing::Answer => Part::Answer,
        };
        let verdict = self.screen.inspect(part, &json).await;
        let why = match (verdict.stop(), self.remember(verdict.stop().is_none()).await) {
            (None, Ok(())) => return Ok(verdict.masked.unwrap_or(json)),
            (Some(objection), _) => objection.said.as_str(),
            (None, Err(_)) => "the caller's history can't be written now",
        };
        self.withheld.fetch_add(1, Ordering::Relaxed);
        Err(RpcError::new(
            RpcError::INTERNAL,
            format_args!("the gateway withheld the {}, since {why}", part.as_str()),
        ))
    }
}

/// `what` names the content, and `outcome` is a sentence on whether the tool ran.
fn blocked(objection: &Objection, what: &str, outcome: &str) -> CallError {
    let advice = if objection.is_passing {
        "The checker may be back later."
    } else {
        "The same content will be blocked again."
    };
    let message = format!(
        "Blocked {what}, since {}{}. {outcome} {advice}",
        objection.said,
        remark(Some(&objection.guard.rule))
    );
    CallError::new(
        ErrorKind::Denied,
        message,
        format!("blocked {what}, since {}. {outcome}", objection.cause),
    )
}

fn in_words(objections: &[Objection]) -> String {
    Vec::from_iter(objections.iter().map(|objection| objection.said.as_str())).join(", and ")
}
