//! Deciding whether this caller may use this item with these arguments. Nothing here spends or stores anything, so
//! explaining a decision takes the same code.

use std::pin::Pin;
use std::sync::Arc;

use catalog::{Barrier, Configuration, Edition, Gate, ReviewStatus, Snapshot};
use metering::{Budget, Exhausted};
use model::{CallError, ErrorKind};
use policy::{Access, Allowance, Permit, Reachable};
use protocol::Arguments;

use crate::refusal::Stop;
use crate::request::{Request, Via};
use crate::steps::complete::Callee;
use crate::steps::find::Subject;
use crate::steps::record::Draft;
use crate::steps::{complete, validate};

/// So much work may hold up the other requests of a runtime worker.
const STEPS_ON_A_WORKER: usize = 600_000;
/// For all conditions of one call, and the defaults that they read.
///
/// Bound (Arguments and rules): Steps for all conditions of one call, with the defaults that they read. A call that needs more is
/// `denied`.
const STEPS_FOR_RULES: usize = 400_000_000;

/// Whatever is learned on the way goes into `draft`, also for a refusal.
pub(crate) async fn request<'a>(
    snapshot: &'a Snapshot,
    gate: &Gate<'a>,
    subject: Option<&'a Subject<'a>>,
    request: &'a Request<'a>,
    draft: &mut Draft<'_>,
) -> Result<(&'a Subject<'a>, Permit<'a>), Stop<'a>> {
    within_budget(&request.caller.principal.id, || decide(snapshot, gate, subject, request, draft)).await
}

/// Work that turns out to be costly is done again from the start, off the workers.
pub(crate) async fn within_budget<T: Send>(holder: &str, mut work: impl FnMut() -> T + Send) -> T {
    if let Ok(done) = Budget::new(STEPS_ON_A_WORKER).run(&mut work) {
        return done;
    }
    // Boxed and erased, so that an ordinary call's future is no larger and its type no deeper.
    let in_turn: Pin<Box<dyn Future<Output = _> + Send + '_>> = Box::pin(admission::cpu::run(holder, work));
    in_turn.await
}

fn decide<'a>(
    snapshot: &'a Snapshot,
    gate: &Gate<'a>,
    subject: Option<&'a Subject<'a>>,
    request: &'a Request<'a>,
    draft: &mut Draft<'_>,
) -> Result<(&'a Subject<'a>, Permit<'a>), Stop<'a>> {
    let reached = within_reach(snapshot, gate, subject, request, draft);
    let (subject, reachable) = reached.inspect_err(|_| draft.unchecked_arguments())?;
    metering::spend_on_json(request.arguments.as_deref().unwrap_or_default());
    let arguments = Arguments::parse(request.arguments.as_deref()).map_err(|why| {
        draft.arguments(None);
        CallError::invalid_arguments(why)
    })?;
    validate::headers(subject.tool, request, &arguments)
        .inspect_err(|_| draft.arguments(Some(&arguments)))?;
    let callee = subject.tool.map(|tool| Callee::new(subject.catalog, tool));
    let permit = permit(&gate.access, reachable, callee, arguments, request.method.may_ask(), |complete| {
        draft.arguments(Some(complete))
    })?;
    draft.event.rule(Some(&*permit.rule().label));
    Ok((subject, permit))
}

/// The checks that need no arguments.
pub(crate) fn within_reach<'a>(
    snapshot: &'a Snapshot,
    gate: &Gate<'a>,
    subject: Option<&'a Subject<'a>>,
    request: &'a Request<'a>,
    draft: &mut Draft<'_>,
) -> Result<(&'a Subject<'a>, Reachable<'a>), Stop<'a>> {
    match subject {
        Some(subject) => reach(gate, subject, request).map(|reachable| (subject, reachable)),
        None => Err(missing(snapshot, gate, request, draft).into()),
    }
}

/// Completes the arguments, so that rules decide on what will run, and shows them to `on_complete`. A rule's refusal
/// comes before the schema's.
pub fn permit<'a>(
    access: &Access<'a>,
    reachable: Reachable<'a>,
    callee: Option<Callee<'_>>,
    mut arguments: Arguments<'a>,
    is_use: bool,
    on_complete: impl FnOnce(&Arguments<'_>),
) -> Result<Permit<'a>, Stop<'a>> {
    let mut budget = Budget::new(STEPS_FOR_RULES);
    let completing = callee.filter(|_| is_use).map(|callee @ Callee { tool, .. }| {
        complete::add_presets(tool, &mut arguments)?;
        // Before the declared defaults go in: those are the backend's own word, and often don't fit their schema.
        let validity = validate::arguments(tool.schema()?, &arguments);
        let readings = budget.run(|| complete::add_defaults(access, &reachable, callee, &mut arguments));
        Ok::<_, CallError>((validity, readings.map_err(too_costly)??))
    });
    on_complete(&arguments);
    let (validity, other_readings) = completing.transpose()?.unwrap_or((Ok(()), Vec::new()));

    let deciding = || {
        let others = other_readings.iter().map(|other| access.decide(reachable.target(), Some(other)));
        let others = others.collect::<Result<Vec<_>, _>>()?;
        access.permit(reachable, arguments, is_use).map(|permit| others.into_iter().fold(permit, Permit::and))
    };
    let permit = budget.run(deciding).map_err(too_costly)?;
    let permit = permit.map_err(|refusal| Stop::by_policy(&refusal, access.caller()))?;
    validity.map_err(|error| Stop::by_rule(Some(permit.rule()), error))?;
    Ok(permit)
}

fn too_costly(_: Exhausted) -> CallError {
    let reason = "checking the rules' conditions on these arguments takes more work than one call is allowed";
    let message = format!("The tool did not run, since {reason}. Send fewer or shorter values.");
    CallError::new(ErrorKind::Denied, message, reason)
}

/// `unknown` makes the answer for a skill that does not exist, from the true reason.
pub fn allow_skill<'a>(
    configuration: &'a Configuration,
    gate: &Gate<'a>,
    name: &'a str,
    unknown: impl Fn(&str) -> CallError,
) -> Result<(&'a Arc<Edition>, Allowance<'a>), Stop<'a>> {
    let skill = configuration.skills.get(name).ok_or_else(|| unknown("no such skill"))?;
    let edition = skill.served.as_ref().ok_or_else(|| unknown("no admin has accepted it"))?;
    let reachable = gate.reach_skill(name).map_err(|barrier| Stop::at(barrier, unknown))?;
    let allowance = gate.access.decide(reachable.target(), None);
    Ok((edition, allowance.map_err(|refusal| Stop::by_policy(&refusal, gate.access.caller()))?))
}

pub(crate) fn reach<'a>(
    gate: &Gate<'a>,
    subject: &'a Subject<'a>,
    request: &Request<'_>,
) -> Result<Reachable<'a>, Stop<'a>> {
    let reachable = gate.reach(subject.catalog, subject.item());
    let reachable = reachable.map_err(|barrier| Stop::at(barrier, |reason| request.unknown(reason)))?;
    if request.via != Via::Name && subject.tool.is_some_and(|tool| tool.is_app_only) {
        return Err(request.unknown("it is for an app's page, not for a model").into());
    }
    if request.via == Via::CallReadTool && !reachable.target().hints.read_only {
        let message = format!("{} is not marked read-only, so it did not run. Use call_tool.", request.name);
        return Err(
            CallError::new(ErrorKind::Denied, message, "call_read_tool runs only read-only tools").into()
        );
    }
    Ok(reachable)
}

/// An item may be missing only because its server has not been reached yet, which a caller who could use it is told.
fn missing(snapshot: &Snapshot, gate: &Gate<'_>, request: &Request<'_>, draft: &mut Draft<'_>) -> CallError {
    if request.method.is_about_task() {
        return request.unknown("no such task");
    }
    let meant = snapshot.server_meant(&request.scope, request.kind, &request.name);
    if let Some((catalog, own_name)) = &meant
        && gate.awaits(catalog, request.kind.named(own_name))
    {
        draft.event.server(catalog.name()).tool(request.kind.named(own_name), None);
        return catalog.server.not_listed_yet();
    }
    draft.event.tool(request.item(), None);
    if meant.is_some_and(|(catalog, _)| catalog.review_status == ReviewStatus::Pending) {
        return Stop::at(Barrier::Pending, |reason| request.unknown(reason)).error;
    }
    request.unknown(&format!("no such {}", request.kind.as_str()))
}

#[cfg(test)]
mod tests;
