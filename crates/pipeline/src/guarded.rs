//! The order of the steps that only a call with guards or labels takes.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use audit::Receipt;
use backend::Reply;
use catalog::Snapshot;
use guards::{Notes, Part};
use model::CallError;

use crate::pipeline::Pipeline;
use crate::refusal::Stop;
use crate::request::Request;
use crate::steps::admitted::Admitted;
use crate::steps::answer::Answer;
use crate::steps::find::Subject;
use crate::steps::inspect::{Inspected, Masked, Watch, guards_on};
use crate::steps::script::Job;
use crate::steps::{authorize, find, record};

impl Pipeline {
    /// The request is masked first, and then takes the usual steps as if it had been sent so.
    pub(crate) async fn inspect_and_run(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        subject: &Subject<'_>,
        request: &Request<'_>,
        watch: Arc<Watch>,
    ) -> Result<Answer, CallError> {
        // No checker is asked about a call that would be refused whatever it holds.
        let gate = snapshot.configuration.gate(&request.caller.principal, &request.scope);
        let over_limit =
            |target| self.limiter.reached(&gate.access, target).filter(|_| request.method.may_ask());
        let reached =
            authorize::reach(&gate, subject, request).map(|reachable| over_limit(reachable.target()));
        if let Some(stop) = reached.map_or_else(Some, |limit| limit.map(Stop::by_limit)) {
            return Err(self.refuse_inspected(snapshot, subject, request, None, stop).await);
        }
        let masked = Masked::of(watch, request, subject).await;
        request.prepare_to_parse().await;
        if let Some(stop) = masked.refusal(request) {
            return Err(self.refuse_inspected(snapshot, subject, request, Some(&masked), stop).await);
        }
        let params = masked.params();
        let meta = params.as_ref().map(|params| params.object("_meta").unwrap_or_default());
        let request = masked.applied_to(request, params.as_ref().zip(meta.as_ref()));
        let subject = find::subject(snapshot, &self.vault, &request);
        self.admit_and_run(snapshot, subject.as_ref(), &request, Some(&masked)).await
    }

    async fn refuse_inspected(
        &self,
        snapshot: &Snapshot,
        subject: &Subject<'_>,
        request: &Request<'_>,
        masked: Option<&Masked>,
        stop: Stop<'_>,
    ) -> CallError {
        let privacy =
            crate::steps::script::CodePrivacy::of_published(snapshot, &request.caller.principal.id, subject);
        let mut draft = self.recorder.draft(request.method.as_str(), snapshot, request, Some(subject));
        privacy.iter().for_each(|privacy| draft.as_private_as(privacy.of_record()));
        draft.unchecked_arguments();
        if let Some(masked) = masked {
            draft.hiding.refused(&masked.watch.screen.notes());
            let observations = masked.watch.observations();
            self.inspector.checkers.metrics.count_shadow(&observations.shadow);
            draft.event.observed(observations);
        }
        let Err(refusal) = draft.decided::<Infallible>(Err(stop));
        self.recorder.count(request, Some(subject)).outcome = refusal.kind.outcome();
        draft.refuse(refusal).await
    }

    /// Gives the reply as it may be passed on, and the reason for its record.
    pub(crate) async fn forward_and_inspect(
        &self,
        admitted: &Admitted<'_>,
        masked: &Masked,
        receipt: &mut Receipt,
        script: Option<&Arc<Job>>,
    ) -> (Result<Reply, CallError>, Option<String>) {
        let (watch, shadowed) = (&masked.watch, masked.watch.observations().shadow.len());
        _ = watch.record.set(receipt.id());
        let inspected = match &admitted.released {
            Some(held) => masked.release(admitted, held).await,
            None => {
                masked.inspect_reply(admitted, self.forwarder.forward(admitted, receipt, script).await).await
            }
        };
        watch.complete_record(receipt);
        self.inspector.checkers.metrics.count_shadow(&watch.observations().shadow[shadowed..]);
        match inspected {
            Inspected::Passed(reply, _) if admitted.released.is_some() => {
                admitted.spending.is_sent.store(reply.is_ok(), std::sync::atomic::Ordering::Relaxed);
                (reply, Some("an approver released the result of an earlier call, and nothing ran".into()))
            }
            Inspected::Passed(reply, note) => {
                let note = note.map(Into::into).or_else(|| reply.as_ref().ok().and_then(record::note_on));
                (reply, note)
            }
            Inspected::Held(mut result, holds) => {
                result.labels.extend(script.iter().flat_map(|job| job.origin().labels));
                (Err(self.approvals.hold_result(admitted, receipt.id(), &holds, &result).await), None)
            }
        }
    }

    /// For a check of a call that does not run now. It has what the guards' own scans would mask, and asks no checker.
    pub(crate) async fn as_masked<'a>(&self, request: &'a Request<'a>) -> Cow<'a, Request<'a>> {
        let snapshot = self.snapshots.load_full();
        let masking = async {
            let subject = find::subject(&snapshot, &self.vault, request)?;
            let guards = Some(guards_on(&snapshot, &subject)).filter(|guards| !guards.is_empty())?;
            let gate = snapshot.configuration.gate(&request.caller.principal, &request.scope);
            authorize::reach(&gate, &subject, request).ok()?;
            request.prepare_to_parse().await;
            let json = request.arguments.as_deref()?;
            guards::scan(
                guards.into_iter(),
                Part::Arguments,
                json,
                &mut Notes::default(),
                &Default::default(),
            )
            .masked
        };
        masking.await.map_or(Cow::Borrowed(request), |json| {
            Cow::Owned(Request { arguments: Some(json.into()), ..request.clone() })
        })
    }
}
