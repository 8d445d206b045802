//! Running a script, each of whose calls takes the whole call path as the script's caller.

mod calling;
mod ledger;
mod privacy;
mod report;

use std::sync::Arc;
use std::time::Duration;

use backend::ScriptEnding;
use catalog::{Scope, Snapshots};
use futures_util::future::BoxFuture;
use model::{CallError, ErrorKind};
use protocol::{Capabilities, Era, Method, Revision};
use scripting::{Engine, Engines, Log, Script, StartError};
use sessions::Client;
use telemetry::TraceContext;
use tokio::time::Instant;
use uuid::Uuid;

use self::calling::Progress;
use self::ledger::Ledger;
pub(crate) use self::privacy::CodePrivacy;
use self::report::Ending;
use crate::request::{Parent, Request, Via};
use crate::steps::admitted::Admitted;
use crate::steps::answer::Answer;
use crate::steps::budget::Origin;
use crate::steps::history::{Histories, LabelsGiven};

type Call = dyn for<'a> Fn(&'a Request<'a>) -> BoxFuture<'a, Result<Answer, CallError>> + Send + Sync;

/// What a script needs of the gateway.
pub(crate) struct CallPath {
    pub call: Box<Call>,
    pub snapshots: Snapshots,
    pub histories: Arc<Histories>,
    /// Absent if scripts are off.
    pub engines: Option<Arc<Engines>>,
}

/// One script, from its caller's request to its result.
pub(crate) struct Job {
    path: CallPath,
    /// What each of its calls starts from.
    template: Request<'static>,
    progress: Option<Progress>,
    /// It outlives a run that is cut off.
    ledger: Ledger,
    code: String,
    arguments: String,
    /// The script that called this one.
    outer: Option<Parent>,
    is_published: bool,
    /// The JSON of the tool's `outputSchema`.
    output_schema: Option<String>,
}

pub(crate) fn turned_off() -> CallError {
    let message = "Scripts are off at this gateway, so this one did not run. Retrying will not help.";
    CallError::new(ErrorKind::Denied, message.into(), "scripts are off").not_sent()
}

impl Job {
    pub fn new(path: CallPath, request: &Request<'_>, code: String, arguments: String) -> Self {
        let (outer, caller) = (&request.client, &request.caller);
        // For a client of this era the gateway plays a server's rounds itself. Its capabilities choose its session
        // with a server, which the script therefore shares.
        let client = Client {
            revision: Revision::NEWEST_WITH_SESSIONS,
            capabilities: outer.capabilities.without(Capabilities::TASKS),
            outbox: outer.outbox.clone().filter(|_| outer.revision.era() == Era::Session),
            // Each of its calls has its own guards.
            filter: None,
            ..outer.clone()
        };
        // A server's own endpoint has no other tools, so a script there reaches as far as its caller's token does.
        let scope = match &request.scope {
            Scope::Server(_) if caller.principal.is_for_all_tools() => Scope::All,
            scope => scope.clone(),
        };
        let via = if request.via == Via::CallReadTool { Via::CallReadTool } else { Via::CallTool };
        Self {
            path,
            template: Request {
                client,
                via,
                labels_given: Some(LabelsGiven::within(request.labels_given.clone())),
                ..Request::new(caller, scope, Method::CallTool, "", &request.trace)
            },
            progress: Progress::asked_in(request),
            ledger: Ledger::default(),
            code,
            arguments,
            outer: request.parent.clone(),
            is_published: false,
            output_schema: None,
        }
    }

    /// `None` unless the admitted tool is a script.
    pub fn of_published(admitted: &Admitted<'_>, path: impl FnOnce() -> CallPath) -> Option<Arc<Self>> {
        let tool = admitted.subject.tool?;
        let code = tool.binding.as_ref()?.code()?;
        let mut job = Self::new(path(), admitted.request, code, admitted.permit.arguments().text().into());
        job.is_published = true;
        job.output_schema = tool.as_given().members().get("outputSchema").map(Into::into);
        // Rules and clients go by the hint, so it is made true.
        if tool.hints.read_only {
            job.template.via = Via::CallReadTool;
        }
        Some(job.into())
    }

    /// Boxed, since its calls may be of scripts again.
    pub fn run(
        self: Arc<Self>,
        record: Uuid,
        trace: TraceContext,
        timeout: Duration,
    ) -> BoxFuture<'static, Result<ScriptEnding, CallError>> {
        Box::pin(async move {
            let engines = self.path.engines.as_ref().ok_or_else(turned_off)?;
            let (settings, started) = (engines.settings(), Instant::now());
            let (parent, timeout) =
                (self.as_parent(record, settings.depth).await?, timeout.min(settings.timeout()));
            let caller = &self.template.caller.principal.id;
            let engine = Engine::start(engines, caller, self.outer.is_some()).await.map_err(not_started)?;
            let log = Log::default();
            let (code, arguments) = (self.code.as_str(), self.arguments.as_str());
            let script =
                Script { code, arguments, deadline: started + timeout, spent: &parent.spent, log: &log };
            let call =
                |call, ticket| calling::call(self.clone(), parent.clone(), trace.clone(), call, ticket);
            let outcome = engine.run(script, call).await;
            let ending = Ending {
                record,
                // A published script's code is not its caller's to read.
                code: Some(code).filter(|_| !self.is_published),
                output_schema: self.output_schema.as_deref(),
                settings,
                timeout,
                ledger: &self.ledger,
                log: log.take(),
            };
            Ok(ending.reply(outcome))
        })
    }

    /// What has answered it.
    pub fn origin(&self) -> Origin {
        let labels = self.template.labels_given.as_ref().map(|given| given.sources());
        Origin { tools: self.ledger.sources(), labels: labels.unwrap_or_default() }
    }

    /// Adds what the script had done to the error that stopped it.
    pub fn cut_off(&self, mut error: CallError) -> CallError {
        if !error.was_not_sent {
            error.message = format!("{}\n{}", error.message, self.ledger.account());
        }
        error
    }

    async fn as_parent(&self, record: Uuid, most: u8) -> Result<Parent, CallError> {
        match &self.outer {
            None => {
                let mut labels_before = None;
                if self.path.snapshots.load().configuration.policy.reads_history() {
                    // Without them its calls go by the whole history, which has at least as many.
                    labels_before = self
                        .path
                        .histories
                        .labels(&self.template.caller.principal)
                        .await
                        .ok()
                        .map(Into::into);
                }
                Ok(Parent {
                    record,
                    depth: 1,
                    spent: Arc::default(),
                    placeholders: Arc::default(),
                    labels_before,
                })
            }
            Some(outer) if outer.depth < most => {
                Ok(Parent { record, depth: outer.depth + 1, ..outer.clone() })
            }
            Some(_) => {
                let message = format!(
                    "At most {most} scripts may run within one another (`scripts.depth`), so this one did not run."
                );
                Err(CallError::new(ErrorKind::Denied, message, "it is nested deeper than `scripts.depth`")
                    .not_sent())
            }
        }
    }
}

fn not_started(error: StartError) -> CallError {
    let what = match error {
        StartError::Busy => "The gateway has no memory for another script of yours now",
        StartError::Spawn(_) => "The gateway can't start a script now",
    };
    CallError::unavailable(what, error.to_string())
}
