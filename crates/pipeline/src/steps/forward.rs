//! Handing an admitted call to its backend, and cutting it off if a lock or a shutdown comes first.

use std::pin::pin;
use std::sync::Arc;

use admission::Claim;
use audit::Receipt;
use backend::{Call, Reply, RunScript};
use catalog::Snapshots;
use model::{CallError, ErrorKind};
use protocol::json::RawObject;
use sessions::ReplicaBus;
use telemetry::{RequestSpan, Tracing};
use tokio_util::sync::CancellationToken;

use crate::refusal::locked;
use crate::steps::admitted::Admitted;
use crate::steps::script::Job;

pub struct Forwarder {
    pub snapshots: Snapshots,
    pub bus: Arc<ReplicaBus>,
    pub tracing: Arc<Tracing>,
    /// Cancelled at the end of a shutdown, for the calls that outlive their connection.
    pub cut_off: CancellationToken,
}

impl Forwarder {
    /// The memory that the call holds at its backend. One that is down or full refuses, which needs no record of an intent.
    pub(crate) async fn admit(&self, admitted: &Admitted<'_>) -> Result<Claim, CallError> {
        let Admitted { request, backend, permit, .. } = admitted;
        let params = request.mcp.iter().flat_map(|mcp| mcp.params.iter()).map(|(_, json)| json.len());
        let bytes = permit.arguments().text().len().max(params.sum());
        let claim = backend.admit(&request.caller.principal, request.method, &request.client, bytes).await;
        claim.inspect_err(|refusal| self.span(admitted).conclude(Some(refusal.kind.as_str())))
    }

    pub(crate) async fn forward(
        &self,
        admitted: &Admitted<'_>,
        receipt: &Receipt,
        script: Option<&Arc<Job>>,
    ) -> Result<Reply, CallError> {
        let (Admitted { request, subject, permit, .. }, mut span) = (admitted, self.span(admitted));
        // A caller that is no MCP client can't ask for progress, and gets it whenever it takes messages.
        let wants_progress =
            request.mcp.is_none() && request.parent.is_none() && request.client.outbox.is_some();
        let own_meta = wants_progress.then(|| RawObject::parse(r#"{"progressToken":1}"#).ok()).flatten();
        let (nothing, own_meta) = (RawObject::default(), own_meta.unwrap_or_default());
        let trace = span.context();
        let run_script =
            script.map(|job| move |timeout| job.clone().run(receipt.id(), trace.clone(), timeout));
        let call = Call {
            script: run_script.as_ref().map(|run| run as &RunScript<'_>),
            method: request.method,
            caller: &request.caller.principal,
            client: &request.client,
            bus: &self.bus,
            params: request.mcp.map_or(&nothing, |mcp| mcp.params),
            meta: request.mcp.map_or(&own_meta, |mcp| mcp.meta),
            task_id: subject.task_id.as_deref(),
            continuation: admitted.continuation.as_ref(),
            trace: span.context().headers(),
            is_sent: &admitted.spending.is_sent,
            about: &subject.catalog.items.about,
            listed_for: admitted.listed_for,
            binding: subject.tool.and_then(|tool| tool.binding.as_deref()),
            mirrored: subject.tool.and_then(|tool| tool.schema().ok()).map_or(&[], |schema| &schema.mirrored),
        };
        let reply = tokio::select! {
            biased;
            error = self.interruption(admitted) => Err(script.iter().fold(error, |error, job| job.cut_off(error))),
            reply = pin!(admitted.backend.call(permit, receipt, call)) => reply,
        };
        span.conclude(match &reply {
            Ok(Reply::Tool(result)) if result.is_error() => Some("tool_error"),
            Ok(Reply::ToolError(..)) => Some("tool_error"),
            Ok(_) => None,
            Err(error) => Some(error.kind.as_str()),
        });
        reply
    }

    /// Resolves, with what to tell the caller, once a lock or a shutdown stops the call.
    async fn interruption(&self, admitted: &Admitted<'_>) -> CallError {
        let new_lock = self.snapshots.until(|now| {
            let locks =
                Some(&now.configuration.inputs.locks).filter(|_| now.generation != admitted.generation)?;
            let lock = locks
                .on_caller(&admitted.request.caller.principal)
                .or_else(|| locks.on(admitted.permit.target()))?;
            Some((ErrorKind::Denied, locked(lock), lock.to_string()))
        });
        let stopped =
            || (ErrorKind::Unavailable, "The gateway was stopped".into(), "the gateway was stopped".into());
        let (kind, why, reason) = self.cut_off.run_until_cancelled(new_lock).await.unwrap_or_else(stopped);
        match admitted.spending.may_have_run() {
            true => CallError::in_doubt(kind, &format!("{why}, so the call was cut off"), reason),
            false => CallError::new(kind, format!("{why}. The tool did not run."), reason).not_sent(),
        }
    }

    fn span(&self, Admitted { request, subject, backend, .. }: &Admitted<'_>) -> RequestSpan {
        let (catalog, binding) = (subject.catalog, subject.tool.and_then(|tool| tool.binding.as_deref()));
        let mut span = self.tracing.backend_span(&request.trace, request.method, catalog.name(), || {
            backend.span(request.method, subject.item().name, binding)
        });
        span.describe(|| backend.span_attributes(&catalog.items.about));
        span
    }
}
