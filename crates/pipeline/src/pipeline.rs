//! The order of the steps.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use audit::NotCommitted;
use catalog::{Gate, Snapshot, Snapshots};
use futures_util::future::BoxFuture;
use model::{CallError, Direction, ErrorKind, GuardAction, Outcome};
use policy::Target;
use uuid::Uuid;
use vault::Vault;

use crate::refusal::Stop;
use crate::request::Request;
use crate::steps::admitted::Admitted;
use crate::steps::admitted::Spending;
use crate::steps::answer::Answer;
use crate::steps::approval::{Approvals, HeldCall};
use crate::steps::budget::Results;
use crate::steps::complete::Callee;
use crate::steps::find::Subject;
use crate::steps::forward::Forwarder;
use crate::steps::history::Source;
use crate::steps::inspect::{Inspector, Masked, guards_on};
use crate::steps::limit::Limiter;
use crate::steps::own_list::Basis;
use crate::steps::record::{Draft, Recorder};
use crate::steps::script::{CallPath, CodePrivacy, Job};
use crate::steps::{answer, authorize, find, own_list, record, resume, shadow};

pub struct Pipeline {
    pub snapshots: Snapshots,
    pub vault: Arc<Vault>,
    pub recorder: Recorder,
    pub limiter: Arc<Limiter>,
    pub inspector: Inspector,
    pub approvals: Approvals,
    pub forwarder: Forwarder,
    pub results: Arc<Results>,
    /// Absent if scripts are off.
    pub engines: Option<Arc<scripting::Engines>>,
}

impl Pipeline {
    /// It holds no lock while it waits, so calls may run within one another.
    pub async fn call(self: &Arc<Self>, request: &Request<'_>) -> Result<Answer, CallError> {
        let (mut basis, mut is_first) = (own_list::basis(&self.snapshots, request).await, true);
        loop {
            let Basis { snapshot, refusal } = basis;
            if let Some(refusal) = refusal {
                return Err(Box::pin(self.refuse_undecided(&snapshot, request, refusal)).await);
            }
            let error = match self.decide_and_run(&snapshot, request).await {
                Err(error) if is_first && error.kind == ErrorKind::Unavailable && error.was_not_sent => error,
                outcome => return outcome,
            };
            // A user who has connected while the call was on its way gets it decided again, on their own list.
            basis = Box::pin(own_list::newer_than(&snapshot, &self.snapshots, request)).await.ok_or(error)?;
            is_first = false;
        }
    }

    async fn decide_and_run(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        request: &Request<'_>,
    ) -> Result<Answer, CallError> {
        request.prepare_to_parse().await;
        let subject = find::subject(snapshot, &self.vault, request);
        match subject
            .as_ref()
            .and_then(|subject| Some((subject, self.inspector.watch(snapshot, request, subject)?)))
        {
            Some((subject, watch)) => Box::pin(self.inspect_and_run(snapshot, subject, request, watch)).await,
            None => self.admit_and_run(snapshot, subject.as_ref(), request, None).await,
        }
    }

    pub(crate) async fn admit_and_run(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        subject: Option<&Subject<'_>>,
        request: &Request<'_>,
        masked: Option<&Masked>,
    ) -> Result<Answer, CallError> {
        let mut tally = self.recorder.count(request, subject);
        let caller = &request.caller.principal.id;
        let of_script = subject.and_then(|subject| CodePrivacy::of_published(snapshot, caller, subject));
        let mut draft = self.recorder.draft(request.method.as_str(), snapshot, request, subject);
        of_script.iter().for_each(|privacy| draft.as_private_as(privacy.of_record()));
        let mut observations = masked.map(|masked| masked.watch.observations()).unwrap_or_default();
        masked.inspect(|masked| masked.narrow(&mut draft.hiding));
        let admission =
            self.admit(snapshot, subject, request, masked, &mut draft, &mut observations.shadow).await;
        self.inspector.checkers.metrics.count_shadow(&observations.shadow);
        draft.event.observed(observations);
        let outcome = match draft.decided(admission) {
            Ok(admitted) => self.run(&admitted, draft).await,
            Err(refusal) => Err(draft.refuse(masked.into_iter().fold(refusal, Masked::explain)).await),
        };
        tally.outcome = outcome.as_ref().map_or_else(|error| error.kind.outcome(), Answer::outcome);
        outcome
    }

    /// The steps that can refuse a call. The cheap ones come first, and only the last two spend anything.
    async fn admit<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        subject: Option<&'a Subject<'a>>,
        request: &'a Request<'a>,
        masked: Option<&'a Masked>,
        draft: &mut Draft<'_>,
        shadow: &mut Vec<String>,
    ) -> Result<Admitted<'a>, Stop<'a>> {
        let mut gate = snapshot.configuration.gate(&request.caller.principal, &request.scope);
        if let Some(subject) = subject.filter(|_| snapshot.configuration.policy.reads_history()) {
            let told = Box::pin(self.inspector.histories.tell(&mut gate, subject, request)).await;
            told.inspect_err(|_| draft.unchecked_arguments())?;
            request.prepare_to_parse().await;
        }
        let (subject, mut permit) = authorize::request(snapshot, &gate, subject, request, draft).await?;
        permit.forget_parsed_arguments();
        if !gate.access.shadow_rules_on(permit.target()).is_empty() {
            let (callee, arguments) =
                (subject.tool.map(|tool| Callee::new(subject.catalog, tool)), request.arguments.as_deref());
            let trying = || {
                shadow::shadowing(&gate.access, permit.target(), callee, arguments, request.method.may_ask())
            };
            let rules = Box::pin(authorize::within_budget(&request.caller.principal.id, trying)).await;
            shadow.extend(rules.into_iter().map(|rule| rule.label.to_string()));
        }
        let holds = masked.map_or(&[][..], |masked| &masked.holds);
        holds.iter().for_each(|objection| permit.add_approval(&objection.guard.rule));
        let (continuation, ticket) =
            resume::previous_round(&self.vault, request, subject, permit.arguments())?;
        let backend = subject.catalog.server.backend()?;
        let charge = self.limiter.charge(&gate.access, permit.target(), request.method.may_ask()).await;
        let mut spending = Spending::new(&self.limiter, charge.map_err(Stop::by_limit)?);
        let call = HeldCall { request, subject, permit: &permit, masked };
        let released = match self.approvals.redeem(call, ticket, &mut draft.event).await {
            Ok((approval, released)) => {
                spending.approval = approval;
                released
            }
            Err(held) => {
                spending.give_back().await;
                return Err(held.into());
            }
        };
        Ok(Admitted {
            request,
            subject,
            backend,
            permit,
            continuation,
            spending,
            masked,
            released,
            listed_for: snapshot.listed_for(subject.catalog.name(), &request.caller.principal.id),
            generation: snapshot.generation,
        })
    }

    /// The backend's part, between the two halves of the record.
    async fn run(self: &Arc<Self>, admitted: &Admitted<'_>, draft: Draft<'_>) -> Result<Answer, CallError> {
        let script = Job::of_published(admitted, || self.for_scripts());
        let forwarding = async {
            let _memory = match self.forwarder.admit(admitted).await {
                Ok(claim) => claim,
                Err(refusal) => {
                    record::log_failure(admitted, &refusal);
                    return Err(draft.refuse(refusal).await);
                }
            };
            let inspecting =
                admitted.masked.map(|masked| masked.watch.screen.longest_wait()).unwrap_or_default();
            let mut receipt =
                draft.commit(admitted.backend.longest_call(&admitted.request.client) + inspecting).await?;
            let (reply, note) = match admitted.masked {
                Some(masked) => {
                    Box::pin(self.forward_and_inspect(admitted, masked, &mut receipt, script.as_ref())).await
                }
                None => {
                    let reply = self.forwarder.forward(admitted, &receipt, script.as_ref()).await;
                    let note = reply.as_ref().ok().and_then(record::note_on);
                    (reply, note)
                }
            };
            let answer = reply.map(|reply| answer::for_caller(&self.vault, admitted, reply));
            record::outcome(receipt, admitted, answer, note)
        };
        match forwarding.await {
            Ok(Answer::Tool(result)) => {
                let mut origin = script.map(|job| job.origin()).unwrap_or_default();
                origin.labels.extend(admitted.masked.iter().flat_map(|masked| masked.watch.stored()));
                Ok(Answer::Tool(
                    self.results.within_budget(result, admitted.subject, origin, admitted.request).await,
                ))
            }
            Ok(refusal @ Answer::NotRun(_)) => {
                admitted.spending.give_back().await;
                Ok(refusal)
            }
            Err(error) if error.was_not_sent => {
                admitted.spending.give_back().await;
                answer::offer_link(&self.vault, admitted, error)
            }
            other => other,
        }
    }

    pub(crate) fn for_scripts(self: &Arc<Self>) -> CallPath {
        fn boxed<'a>(
            pipeline: Arc<Pipeline>,
            request: &'a Request<'a>,
        ) -> BoxFuture<'a, Result<Answer, CallError>> {
            Box::pin(async move { pipeline.call(request).await })
        }
        let (pipeline, snapshots, engines) = (self.clone(), self.snapshots.clone(), self.engines.clone());
        let histories = self.inspector.histories.clone();
        CallPath {
            call: Box::new(move |request| boxed(pipeline.clone(), request)),
            snapshots,
            engines,
            histories,
        }
    }

    /// Authorizes a call without running it, and begins its record.
    pub(crate) async fn check<'a>(
        &'a self,
        action: &str,
        snapshot: &'a Snapshot,
        subject: Option<&'a Subject<'a>>,
        request: &'a Request<'a>,
        of_script: Option<&'a CodePrivacy>,
    ) -> (Draft<'a>, Result<(Gate<'a>, Target<'a>), Stop<'a>>) {
        request.prepare_to_parse().await;
        let mut draft = self.recorder.draft(action, snapshot, request, subject);
        of_script.iter().for_each(|privacy| draft.as_private_as(privacy.of_record()));
        let gate = snapshot.configuration.gate(&request.caller.principal, &request.scope);
        // Rules decide on what is sent, which is not known until such a checker has been asked.
        let awaits_checker =
            subject.into_iter().flat_map(|subject| guards_on(snapshot, subject)).any(|guard| {
                guard.inspects(Direction::Arguments)
                    && guard.action() == GuardAction::Mask
                    && guard.definition.asks_outside()
            });
        let checked = if awaits_checker {
            draft.unchecked_arguments();
            let reached = authorize::within_reach(snapshot, &gate, subject, request, &mut draft);
            reached.map(|(_, reachable)| reachable.target())
        } else {
            let permitted = authorize::request(snapshot, &gate, subject, request, &mut draft).await;
            permitted.map(|(_, permit)| permit.target())
        };
        (draft, checked.map(|target| (gate, target)))
    }

    /// For a call that its idempotency key answers: nothing runs, but the caller must still be allowed the call.
    /// Records the refusal, or else `ending`. A repeat, which comes with its answer's labels, is on record, but does not
    /// count as a call.
    pub(crate) async fn check_again(
        &self,
        request: &Request<'_>,
        repeated: Option<BTreeSet<Source>>,
        ending: (Outcome, &str),
    ) -> Result<Result<Uuid, NotCommitted>, CallError> {
        let is_repeat = repeated.is_some();
        let action = if is_repeat { "tools/repeat" } else { request.method.as_str() };
        let snapshot = self.snapshots.load_full();
        let subject = find::subject(&snapshot, &self.vault, request);
        let caller = &request.caller.principal;
        let of_script =
            subject.as_ref().and_then(|subject| CodePrivacy::of_published(&snapshot, &caller.id, subject));
        let (mut draft, checked) =
            self.check(action, &snapshot, subject.as_ref(), request, of_script.as_deref()).await;
        let mut checked = checked.map(drop).map_err(|stop| stop.cited_in(&mut draft.event));
        if let Some((subject, labels)) = subject.as_ref().zip(repeated).filter(|_| checked.is_ok()) {
            let tools = [(subject.catalog.name(), subject.item().name)];
            checked = self.inspector.histories.add_again(&snapshot, caller, &tools, labels).await;
        }
        if !is_repeat {
            self.recorder.count(request, subject.as_ref()).outcome =
                checked.as_ref().map_or_else(|refusal| refusal.kind.outcome(), |()| ending.0);
        }
        match checked {
            Ok(()) => Ok(draft.try_record(ending.0, ending.1).await),
            Err(refusal) => Err(draft.refuse(refusal).await),
        }
    }

    /// Refuses and records a call whose caller could not put its arguments together, having found no schema for them.
    /// The refusal is the one that any arguments would get, if there is one. The record has no arguments.
    pub async fn refuse_without_arguments(&self, request: &Request<'_>) -> CallError {
        let omitted = CallError::invalid_arguments("they were omitted");
        self.refuse_undecided(&self.snapshots.load_full(), request, omitted).await
    }

    /// Records `refusal` without the call's arguments, unless the caller can't reach the tool at all.
    pub(crate) async fn refuse_undecided(
        &self,
        snapshot: &Snapshot,
        request: &Request<'_>,
        refusal: CallError,
    ) -> CallError {
        let subject = find::subject(snapshot, &self.vault, request);
        let mut draft = self.recorder.draft(request.method.as_str(), snapshot, request, subject.as_ref());
        let gate = snapshot.configuration.gate(&request.caller.principal, &request.scope);
        let stop = authorize::within_reach(snapshot, &gate, subject.as_ref(), request, &mut draft).err();
        let stop = stop.unwrap_or_else(|| refusal.into());
        let Err(refusal) = draft.decided::<Infallible>(Err(stop));
        self.recorder.count(request, subject.as_ref()).outcome = refusal.kind.outcome();
        draft.refuse(refusal).await
    }

    /// Records a call that is refused for its form, and gives the record's id. `request` is as much as could be read
    /// of it, and `action` its method or else "unreadable".
    pub async fn record_malformed(&self, action: &str, request: &Request<'_>, problem: &str) -> Option<Uuid> {
        let snapshot = self.snapshots.load_full();
        let subject = find::subject(&snapshot, &self.vault, request);
        self.recorder.count(request, subject.as_ref()).outcome = Outcome::Invalid;
        self.recorder.draft(action, &snapshot, request, subject.as_ref()).malformed(problem).await
    }
}
