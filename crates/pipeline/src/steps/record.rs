//! A call's audit record: its intent is committed before the backend is contacted, and its outcome follows.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use audit::{Audit, Event, NotCommitted, Privacy, Receipt};
use backend::Reply;
use catalog::{Scope, Snapshot, Tool};
use guards::{Hiding, Part};
use model::{AuditKind, CallError, ErrorKind, ItemKind, Outcome};
use policy::RulesOn;
use protocol::{Arguments, Method};
use telemetry::{Activity, Counting, Tracing};
use uuid::Uuid;

use crate::refusal::Stop;
use crate::request::Request;
use crate::steps::admitted::Admitted;
use crate::steps::answer::Answer;
use crate::steps::find::{MAX_URI_BYTES, Subject};
use crate::steps::inspect::guards_on;

pub struct Recorder {
    pub audit: Audit,
    pub activity: Arc<Activity>,
    pub tracing: Arc<Tracing>,
}

/// A record that the steps are still filling in.
pub(crate) struct Draft<'a> {
    pub event: Event,
    pub hiding: Hiding<'a>,
    recorder: &'a Recorder,
    request: &'a Request<'a>,
    subject: Option<&'a Subject<'a>>,
    privacy: Privacy<'a>,
    arguments: Option<Noted<'a>>,
    unrecorded: Unrecorded<'a>,
}

/// Counts a call that is dropped while it waits for memory, a turn or a limit, and so has no record yet.
struct Unrecorded<'a> {
    audit: &'a Audit,
    request: &'a Request<'a>,
    subject: Option<&'a Subject<'a>>,
}

impl Unrecorded<'_> {
    fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for Unrecorded<'_> {
    fn drop(&mut self) {
        let mut event =
            Event::new(AuditKind::Call, self.request.method.as_str(), self.request.caller.actor());
        if let Some(subject) = self.subject {
            event
                .server(subject.catalog.name())
                .tool(subject.item(), subject.tool.map(|tool| tool.hash))
                .known(true, false);
        }
        self.audit.count_abandoned(event);
    }
}

/// Arguments for the record. They are not searched for secrets until it is known that the call gets a record of its own.
struct Noted<'a> {
    text: Option<Cow<'a, str>>,
    /// Whether they are a JSON object, if they have been parsed.
    is_sound: Option<bool>,
}

impl Recorder {
    /// For the overview, which counts the call when this is dropped.
    pub(crate) fn count<'a>(
        &'a self,
        request: &'a Request<'a>,
        subject: Option<&'a Subject<'a>>,
    ) -> Counting<'a> {
        let tool = subject.and_then(|subject| Some((subject.catalog.name(), subject.tool?.name())));
        self.activity.begin(&request.caller.principal.id, tool)
    }

    pub(crate) fn draft<'a>(
        &'a self,
        action: &str,
        snapshot: &'a Snapshot,
        request: &'a Request<'a>,
        subject: Option<&'a Subject<'a>>,
    ) -> Draft<'a> {
        let mut event = Event::new(AuditKind::Call, action, request.caller.actor());
        event
            .trace_id(request.trace.id().to_bytes())
            .parent(request.parent.as_ref().map(|parent| parent.record));
        match (subject, &request.scope) {
            (Some(subject), _) => {
                event.server(subject.catalog.name()).tool(subject.item(), subject.tool.map(|tool| tool.hash));
                // Any URI has a subject, whether or not there is such a resource.
                event.known(true, subject.item().kind != ItemKind::Resource);
            }
            (None, Scope::Server(server)) => {
                event.server(server.as_str()).known(snapshot.catalogs.contains_key(server.as_str()), false);
            }
            (None, _) => {}
        }
        let privacy = privacy(snapshot, request, subject);
        let unrecorded = Unrecorded { audit: &self.audit, request, subject };
        let is_script = |subject: &Subject<'_>| {
            subject.catalog.server.definition().is_some_and(|server| server.script.is_some())
        };
        let mut hiding = subject.map(|subject| Hiding::by(guards_on(snapshot, subject))).unwrap_or_default();
        // A mistyped tool may have been meant for any guard's, and a script may pass its arguments to any.
        if subject.is_none_or(is_script) {
            hiding = hiding.and_others(snapshot.configuration.policy.guards());
        }
        Draft { event, hiding, recorder: self, request, subject, privacy, arguments: None, unrecorded }
    }
}

impl<'a> Draft<'a> {
    /// `parsed` is absent if they are not a JSON object.
    pub fn arguments(&mut self, parsed: Option<&Arguments<'_>>) {
        let given = self.request.arguments.as_deref();
        let text = match parsed.map(Arguments::text) {
            Some(text) if !given.is_some_and(|given| std::ptr::eq(given, text)) => {
                Some(text.to_owned().into())
            }
            _ => given.map(Cow::Borrowed),
        };
        self.note(Noted { text, is_sound: Some(parsed.is_some()) });
    }

    /// For a script, in place of what its own server and schema ask.
    pub fn as_private_as(&mut self, Privacy { server, marked_keys, .. }: Privacy<'a>) {
        self.privacy = Privacy { server, marked_keys, ..self.privacy };
    }

    /// The arguments of `run_script`.
    pub fn code(&mut self, json: String) {
        self.note(Noted { text: Some(json.into()), is_sound: None });
    }

    /// For a call that was refused before they were read.
    pub fn unchecked_arguments(&mut self) {
        self.note(Noted { text: self.request.arguments.as_deref().map(Cow::Borrowed), is_sound: None });
    }

    /// Counts the decision, and notes the rule behind a refusal.
    pub fn decided<T>(&mut self, admission: Result<T, Stop<'_>>) -> Result<T, CallError> {
        let admission = admission.map_err(|stop| stop.cited_in(&mut self.event));
        self.recorder
            .tracing
            .count_decision(self.subject.map(|subject| subject.catalog.name()), admission.as_ref().err());
        admission
    }

    /// For one that only tried the checks, of a call that gets its record later.
    pub fn discard(self) {
        self.unrecorded.dismiss();
    }

    pub async fn refuse(mut self, refusal: CallError) -> CallError {
        if refusal.kind == ErrorKind::UnknownTool {
            self.event.answered_as_missing();
        }
        let record = self.record(refusal.kind.outcome(), &refusal.reason).await;
        record.into_iter().fold(refusal.not_sent(), CallError::recorded_as)
    }

    pub async fn malformed(mut self, problem: &str) -> Option<Uuid> {
        match self.subject {
            Some(_) if self.request.arguments.is_some() => self.unchecked_arguments(),
            // Without its tool, nothing tells which of the arguments are secret.
            None if !self.request.name.is_empty() => _ = self.event.tool(self.request.item(), None),
            _ => {}
        }
        self.record(Outcome::Invalid, problem).await
    }

    /// For a call that did not run. Gives the id of the record that accounts for it, which may be a count.
    pub async fn try_record(mut self, outcome: Outcome, reason: &str) -> Result<Uuid, NotCommitted> {
        self.hide_in_uri();
        let Self { event, hiding, recorder: Recorder { audit, .. }, privacy, arguments, unrecorded, .. } =
            self;
        unrecorded.dismiss();
        let bytes = arguments.as_ref().and_then(|noted| noted.text.as_deref()).map_or(0, str::len);
        let describe = |event: &mut Event| {
            arguments.iter().for_each(|noted| noted.describe(audit, event, privacy, &hiding))
        };
        audit.try_record_call(event, bytes, describe, outcome, reason).await
    }

    /// `longest` is how long the call can take. If it has no outcome by then, it is sealed as unknown.
    pub async fn commit(mut self, longest: Duration) -> Result<Receipt, CallError> {
        let audit = &self.recorder.audit;
        self.hide_in_uri();
        self.arguments
            .take()
            .inspect(|noted| noted.describe(audit, &mut self.event, self.privacy, &self.hiding));
        let unrecorded = self.unrecorded;
        audit.record_intent_then(self.event, longest, || unrecorded.dismiss()).await.map_err(
            |NotCommitted { cause, record }| {
                let message = format!("The gateway forwards no call while {cause}");
                CallError { record, ..CallError::unavailable(&message, cause.to_string()) }
            },
        )
    }

    async fn record(self, outcome: Outcome, reason: &str) -> Option<Uuid> {
        self.try_record(outcome, reason).await.map_or_else(|failure| failure.record, Some)
    }

    /// A resource's record names it by its URI, which is content too.
    fn hide_in_uri(&mut self) {
        if self.request.kind != ItemKind::Resource {
            return;
        }
        let uri = self.subject.map_or(&*self.request.name, |subject| subject.item().name);
        if let Some(hidden) = self.hiding.in_uri(model::clip(uri, MAX_URI_BYTES)) {
            self.event.tool(ItemKind::Resource.named(&hidden), None);
        }
    }

    fn note(&mut self, arguments: Noted<'a>) {
        let keeps_results = self.privacy.server.is_some_and(|server| server.results);
        if self.request.arguments.is_some() || self.request.method == Method::CallTool || keeps_results {
            self.arguments = Some(arguments);
        }
    }
}

impl Noted<'_> {
    fn describe(&self, audit: &Audit, event: &mut Event, privacy: Privacy<'_>, hiding: &Hiding<'_>) {
        let hidden = self.text.as_deref().and_then(|text| hiding.in_json(Part::Arguments, text));
        let given = hidden.as_deref().or(self.text.as_deref());
        // A stranger's megabytes are not worth parsing.
        let needs_parsing =
            self.is_sound.is_none() && given.is_none_or(|text| text.len() <= audit::MAX_CONTENT_BYTES);
        let parsed = needs_parsing.then(|| Arguments::parse(given).ok()).flatten();
        let text = parsed.as_ref().map_or(given.unwrap_or_default(), Arguments::text);
        audit.describe_arguments(event, text, self.is_sound.unwrap_or(parsed.is_some()), privacy);
        event.conceal(hiding.values().cloned());
    }
}

/// The reason in the record of a request that was answered, but not with a plain result.
pub(crate) fn note_on(reply: &Reply) -> Option<String> {
    match reply {
        Reply::ToolError(report, _) => Some(report.to_string()),
        Reply::Tool(result) if result.is_error() => Some("the tool reported an error".into()),
        Reply::InputRequired(_) => Some("the server asked for input".into()),
        Reply::Task(_) => Some("the server started a task".into()),
        _ => None,
    }
}

/// Passes the answer on, with the record's id in it if it is a failure.
pub(crate) fn outcome(
    receipt: Receipt,
    admitted: &Admitted<'_>,
    answer: Result<Answer, CallError>,
    note: Option<String>,
) -> Result<Answer, CallError> {
    finish(receipt, answer.inspect_err(|error| log_failure(admitted, error)), note)
}

/// The same for a call that has no backend.
pub(crate) fn finish(
    receipt: Receipt,
    answer: Result<Answer, CallError>,
    note: Option<String>,
) -> Result<Answer, CallError> {
    let answer = answer
        .map(|answer| answer.recorded_as(receipt.id()))
        .map_err(|error| error.recorded_as(receipt.id()));
    match &answer {
        Ok(answer) => receipt.finish(answer.outcome(), note.as_deref(), answer.text().as_deref()),
        Err(error) => receipt.fail(error),
    }
    answer
}

/// The reason may quote the arguments, so it is in the record alone.
pub(crate) fn log_failure(admitted: &Admitted<'_>, error: &CallError) {
    if error.kind.outcome() == Outcome::Failed {
        let (server, trace_id) = (admitted.permit.server(), admitted.request.trace.id());
        tracing::warn!(server, kind = error.kind.as_str(), %trace_id, "a call failed");
    }
}

/// A mistyped tool's arguments are as private as those of the server that it was meant for.
fn privacy<'a>(
    snapshot: &'a Snapshot,
    request: &Request<'_>,
    subject: Option<&'a Subject<'a>>,
) -> Privacy<'a> {
    let catalog = match (subject, &request.scope) {
        (Some(subject), _) => Some(subject.catalog),
        (None, Scope::Server(server)) => snapshot.catalogs.get(server.as_str()).map(Arc::as_ref),
        (None, _) => {
            let server =
                request.name.split_once(['_', '/', '.']).map(|(server, _)| server.to_ascii_lowercase());
            server.and_then(|server| snapshot.catalogs.get(&server)).map(Arc::as_ref)
        }
    };
    let keys = subject.and_then(|subject| match subject.item().kind {
        ItemKind::Prompt => subject.catalog.items.prompt_keys(subject.item().name),
        _ => subject.tool.map(Tool::schema_keys),
    });
    let policy = &snapshot.configuration.policy;
    Privacy {
        server: catalog.and_then(|catalog| catalog.audit.as_ref()),
        marked_keys: keys.map_or(&[], |keys| &keys.marked),
        declared: keys.map(|keys| &keys.declared),
        rules: subject.map(|subject| RulesOn {
            policy,
            server: subject.catalog.name(),
            item: subject.item(),
            aliases: subject.tool.map_or(&[], |tool| &tool.aliases),
        }),
    }
}
