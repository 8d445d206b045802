//! Calls with an idempotency key: the tool runs at most once, and a repeat gets the first call's answer.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use catalog::Snapshots;
use chrono::{TimeDelta, Utc};
use model::digest::of_parts;
use model::{CallError, ErrorKind, Outcome, Remedy};
use protocol::json::{RawObject, canonical};
use protocol::{Era, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use store::{KeyedCall, Store};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
use vault::{Handle, Vault};

use crate::pipeline::Pipeline;
use crate::refusal::Stop;
use crate::request::Request;
use crate::steps::answer::Answer;
use crate::steps::history::{LabelsGiven, Source};
use crate::steps::own_list::Basis;
use crate::steps::script::CodePrivacy;
use crate::steps::{find, own_list};

const KEY_LIFETIME: TimeDelta = TimeDelta::days(1);
const MAX_KEPT_BYTES: usize = 4 * 1024 * 1024;
/// An answer of up to this size is always kept. Larger ones count against `results.quota`.
const FREE_BYTES: usize = 16 * 1024;
/// Beyond a call's own deadline, for its commits.
const GRACE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const NO_ANSWER: &str = "the first call with this idempotency key has no answer to repeat";

pub struct KeyedAnswer {
    pub outcome: Result<ToolResult, CallError>,
    pub is_repeat: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kept {
    Result(Box<RawValue>),
    /// With the id of its record.
    Error(ErrorKind, String, #[serde(default)] Option<Uuid>),
    TooLarge,
    /// With what it added to its caller's history.
    Labelled(Box<Kept>, BTreeSet<Source>),
}

impl Kept {
    fn open(self) -> (Result<ToolResult, CallError>, BTreeSet<Source>) {
        let outcome = match self {
            Self::Labelled(kept, labels) => return (kept.open().0, labels),
            Self::Result(json) => Ok(ToolResult::new(&RawObject::parse(json.get()).unwrap_or_default())),
            Self::Error(kind, message, record) => Err(CallError {
                record,
                ..CallError::new(kind, message, "the first call's error was repeated")
            }),
            Self::TooLarge => {
                let message = format!(
                    "The first call with this key ran, but its answer was not kept; the limit is {MAX_KEPT_BYTES} bytes, within `results.quota`. \
                     Use a new key only if the tool may run again."
                );
                Err(CallError::new(ErrorKind::BackendError, message, NO_ANSWER))
            }
        };
        (outcome, BTreeSet::new())
    }
}

pub struct Idempotency {
    pub pipeline: Arc<Pipeline>,
    pub snapshots: Snapshots,
    pub store: Store,
    pub vault: Arc<Vault>,

    /// `results.quota`.
    pub quota: u32,
}

impl Idempotency {
    /// [`Pipeline::call`] for a tool. A repeat that comes while the first call runs waits for it, until its caller has gone.
    pub async fn call(&self, request: &Request<'_>, key: &str, gone: &CancellationToken) -> KeyedAnswer {
        let id = of_parts(&[&request.caller.principal.id, key]);
        // Rules decide on what would be sent.
        let masked = &*self.pipeline.as_masked(request).await;
        if let Err(refusal) = self.screen(masked, &id).await {
            return KeyedAnswer { outcome: Err(refusal), is_repeat: false };
        }
        request.prepare_to_parse().await;
        let (store, mut ours) = (&self.store, self.keyed(request, &id));
        let longest = ours.running_until - Utc::now();
        let unavailable = |why: String| CallError::unavailable("The idempotency key can't be checked", why);
        let refusal = loop {
            match store.keyed_call(&ours.id).await {
                Err(error) => break unavailable(error.to_string()),
                Ok(None) => {
                    ours.running_until = Utc::now() + longest;
                    match store.begin_keyed_call(&ours, request.trace.id().to_bytes()).await {
                        Ok(true) => {
                            return KeyedAnswer {
                                outcome: self.call_first(request, &ours).await,
                                is_repeat: false,
                            };
                        }
                        Ok(false) => {}
                        Err(error) => break unavailable(error.to_string()),
                    }
                }
                Ok(Some(earlier)) if earlier.fingerprint != ours.fingerprint => {
                    let reason = "this idempotency key was used for another tool or other arguments";
                    let message = format!("The tool did not run, since {reason}. Use a new key.");
                    break CallError::new(ErrorKind::InvalidArguments, message, reason)
                        .with_remedy(Remedy::NewKey);
                }
                Ok(Some(earlier)) if earlier.encrypted.is_some() || earlier.running_until < Utc::now() => {
                    let (outcome, labels) = self.recall(request, &earlier);
                    return self.repeat(masked, outcome, Some(labels)).await;
                }
                Ok(Some(_)) if gone.is_cancelled() => {
                    let left =
                        unavailable("its caller left while the first call with its key still ran".into());
                    return self.repeat(masked, Err(left), Some(BTreeSet::new())).await;
                }
                Ok(Some(_)) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        };
        self.repeat(masked, Err(refusal), None).await
    }

    /// Refuses a call as it would be refused without its key, before the key costs a canonical form or a row.
    async fn screen(&self, request: &Request<'_>, id: &[u8]) -> Result<(), CallError> {
        let (Basis { snapshot, refusal }, pipeline) =
            (own_list::basis(&self.snapshots, request).await, &self.pipeline);
        if let Some(refusal) = refusal {
            // A repeat must not be told that the tool did not run.
            if matches!(self.store.keyed_call(id).await, Ok(None)) {
                return Err(Box::pin(pipeline.refuse_undecided(&snapshot, request, refusal)).await);
            }
        }
        let subject = find::subject(&snapshot, &self.vault, request);
        let caller = &request.caller.principal.id;
        let of_script =
            subject.as_ref().and_then(|subject| CodePrivacy::of_published(&snapshot, caller, subject));
        let (mut draft, allowed) = pipeline
            .check(request.method.as_str(), &snapshot, subject.as_ref(), request, of_script.as_deref())
            .await;
        let stop = match allowed.map(|(gate, target)| pipeline.limiter.reached(&gate.access, target)) {
            Ok(None) => None,
            // The first call may be what reached the limit, and its repeat must not be told that the tool did not run.
            Ok(Some(_)) if !matches!(self.store.keyed_call(id).await, Ok(None)) => None,
            Ok(Some(limit)) => Some(Stop::by_limit(limit)),
            Err(stop) => Some(stop),
        };
        let Some(stop) = stop else {
            draft.discard();
            return Ok(());
        };
        let Err(refusal) = draft.decided::<Infallible>(Err(stop));
        pipeline.recorder.count(request, subject.as_ref()).outcome = refusal.kind.outcome();
        Err(draft.refuse(refusal).await)
    }

    fn keyed(&self, request: &Request<'_>, id: &[u8]) -> KeyedCall {
        let snapshot = self.snapshots.load();
        let catalog = snapshot
            .tool(&request.caller.principal.id, &request.scope, &request.name)
            .map(|(catalog, _)| catalog);
        let longest = catalog
            .and_then(|catalog| catalog.server.backend().ok())
            .map(|backend| backend.longest_call(&request.client));
        let arguments = canonical(request.arguments.as_deref().unwrap_or("{}"));
        KeyedCall {
            id: id.to_vec(),
            fingerprint: of_parts(&[&request.scope.audience().path(), &request.name, &arguments]).to_vec(),
            running_until: Utc::now() + longest.unwrap_or_default() + GRACE,
            expires_at: Utc::now() + KEY_LIFETIME,
            encrypted: None,
        }
    }

    async fn call_first(&self, request: &Request<'_>, call: &KeyedCall) -> Result<ToolResult, CallError> {
        let given = LabelsGiven::within(None);
        let answer =
            self.pipeline.call(&Request { labels_given: Some(given.clone()), ..request.borrowed() }).await;
        let did_not_run = answer
            .as_ref()
            .map_or_else(|error| error.was_not_sent, |answer| matches!(answer, Answer::NotRun(_)));
        let mut outcome = answer.and_then(Answer::into_tool_result);
        if let Err(held @ CallError { kind: ErrorKind::ApprovalRequired, was_not_sent: false, .. }) =
            &mut outcome
        {
            held.message.insert_str(0, "This idempotency key is spent, so fetch the result with a new one. ");
        }
        let (store, holder) = (&self.store, &request.caller.principal);
        let size = outcome.as_ref().map_or(0, ToolResult::size);
        let has_room = async || {
            let kept = store.kept_answer_bytes(&holder.id).await;
            size <= MAX_KEPT_BYTES && kept.is_ok_and(|kept| kept + size as i64 <= self.quota.into())
        };
        let kept = match &outcome {
            _ if did_not_run => None,
            Ok(_) if size > FREE_BYTES && !has_room().await => Some(Kept::TooLarge),
            Ok(result) => Some(
                RawValue::from_string(result.clone().into_json(Era::Stateless))
                    .map_or(Kept::TooLarge, Kept::Result),
            ),
            Err(error) => Some(Kept::Error(error.kind, error.message.clone(), error.record)),
        };
        let kept = match given.sources() {
            labels if labels.is_empty() => kept,
            labels => kept.map(|kept| Kept::Labelled(kept.into(), labels)),
        };
        let encrypted =
            kept.map(|kept| self.vault.encrypt_held(Handle::Result, holder, &hex::encode(&call.id), &kept));
        let charged_to =
            encrypted.as_ref().filter(|encrypted| encrypted.len() > FREE_BYTES).map(|_| holder.id.as_str());
        if let Err(error) = store.end_keyed_call(&call.id, encrypted.as_deref(), charged_to).await {
            tracing::warn!(%error, trace_id = %request.trace.id(), "cannot keep an answer, so a repeat of its call will be told that it is in doubt");
        }
        outcome
    }

    fn recall(
        &self,
        request: &Request<'_>,
        earlier: &KeyedCall,
    ) -> (Result<ToolResult, CallError>, BTreeSet<Source>) {
        let Some(encrypted) = &earlier.encrypted else {
            let error = CallError::in_doubt(
                ErrorKind::Timeout,
                "The first call with this key never ended",
                NO_ANSWER,
            );
            return (Err(error), BTreeSet::new());
        };
        let (holder, context) = (&request.caller.principal, hex::encode(&earlier.id));
        self.vault.decrypt_held(Handle::Result, holder, &context, encrypted).unwrap_or(Kept::TooLarge).open()
    }

    /// Nothing runs, but the caller must still be allowed the call, and there is a record.
    async fn repeat(
        &self,
        request: &Request<'_>,
        outcome: Result<ToolResult, CallError>,
        repeated: Option<BTreeSet<Source>>,
    ) -> KeyedAnswer {
        let is_repeat = repeated.is_some();
        let ending = match &outcome {
            Ok(result) if result.is_error() => (Outcome::ToolError, "the first call's answer was repeated"),
            Ok(_) => (Outcome::Ok, "the first call's answer was repeated"),
            Err(error) => (error.kind.outcome(), error.reason.as_str()),
        };
        match (self.pipeline.check_again(request, repeated, ending).await, outcome) {
            (Err(refusal), _) => KeyedAnswer { outcome: Err(refusal), is_repeat: false },
            (Ok(recorded), Err(error)) => {
                let record = error.record.or(recorded.map_or_else(|failure| failure.record, Some));
                KeyedAnswer { outcome: Err(CallError { record, ..error }), is_repeat }
            }
            (Ok(Err(cause)), Ok(_)) => {
                let error = CallError::unavailable(
                    &format!("No answer is repeated while {cause}"),
                    cause.to_string(),
                );
                KeyedAnswer { outcome: Err(error), is_repeat: false }
            }
            (Ok(Ok(_)), outcome) => KeyedAnswer { outcome, is_repeat },
        }
    }
}
