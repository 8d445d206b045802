use audit::Event;
use backend::{Backend, Call};
use model::{AuditKind, CallError, Outcome};
use policy::Permit;
use protocol::json::RawObject;
use protocol::{Arguments, ToolResult};

use crate::catalog::Tool;
use crate::snapshot::{Offer, Snapshot};
use crate::{Caller, Gateway, RequestSpan, Scope};

pub struct CallRequest<'a> {
    pub caller: &'a Caller,
    pub scope: Scope<'a>,
    /// The tool's name within `scope`.
    pub name: &'a str,
    /// JSON text.
    pub arguments: Option<&'a str>,
    /// The rest of an MCP request, whose unknown members travel on.
    pub params: &'a RawObject<'a>,
    pub meta: &'a RawObject<'a>,
    pub span: &'a RequestSpan,
}

/// A call that has passed every check.
struct Admitted<'a> {
    offer: &'a Offer,
    tool: &'a Tool,
    backend: &'a Backend,
    permit: Permit<'a>,
    arguments: Arguments<'a>,
}

impl Gateway {
    /// The one call path: admit, record the intent, call the backend, record the outcome.
    pub async fn call(&self, request: CallRequest<'_>) -> Result<ToolResult, CallError> {
        let snapshot = self.snapshot.load_full();
        let audit = &self.parts.audit;
        let mut event = Event::new(AuditKind::Call, "tools/call", request.caller.actor());
        event.trace_id(request.span.trace_id());

        let admitted = match admit(&snapshot, &request, &mut event) {
            Ok(admitted) => admitted,
            Err(refusal) => {
                audit.record(event, refusal.kind.outcome(), &refusal.reason).await;
                return Err(refusal);
            }
        };
        let backend = admitted.backend;
        let receipt = audit.record_intent(event, backend.timeout()).await.map_err(|cause| {
            CallError::unavailable(&format!("The gateway forwards no call while {cause}"), cause.to_string())
        })?;

        let mut span = self.backend_span(request.span, admitted.offer, admitted.tool);
        let result = backend.call(&admitted.permit, &receipt, admitted.call(&request, &span)).await;
        span.conclude(&result);

        match &result {
            Ok(result) if result.is_error() => receipt.finish(Outcome::ToolError, None, Some(result.size())),
            Ok(result) => receipt.finish(Outcome::Ok, None, Some(result.size())),
            Err(error) => receipt.finish(error.kind.outcome(), Some(&error.reason), None),
        }
        result
    }
}

/// Find, authorize, validate. Whatever is learned on the way goes into `event`, also for a refusal.
fn admit<'a>(
    snapshot: &'a Snapshot,
    request: &CallRequest<'a>,
    event: &mut Event,
) -> Result<Admitted<'a>, CallError> {
    let arguments = Arguments::parse(request.arguments);
    match &arguments {
        Ok(arguments) => event.arguments(arguments.text(), true),
        Err(_) => event.arguments(request.arguments.unwrap_or_default(), false),
    };

    let Some((offer, tool)) = snapshot.find(request.scope, request.name) else {
        if let Scope::Server(server) = request.scope {
            event.server(server);
        }
        event.tool(request.name, None);
        return Err(CallError::unknown_tool(request.name, "no such tool"));
    };
    event.server(offer.name()).tool(tool.name(), Some(tool.hash));

    let access = snapshot.configuration.policy.access(&request.caller.principal);
    let permit = access.decide(offer.name(), tool.name()).map_err(|refusal| {
        event.rule(refusal.rule());
        CallError::unknown_tool(request.name, refusal.reason())
    })?;
    event.rule(Some(permit.rule()));

    let arguments = arguments.map_err(CallError::invalid_arguments)?;
    tool.schema()?.check(arguments.value()).map_err(CallError::invalid_arguments)?;
    Ok(Admitted { offer, tool, backend: offer.server.backend()?, permit, arguments })
}

impl Admitted<'_> {
    fn call<'a>(&'a self, request: &CallRequest<'a>, span: &RequestSpan) -> Call<'a> {
        Call {
            caller: &request.caller.principal,
            arguments: &self.arguments,
            params: request.params,
            meta: request.meta,
            trace: span.headers(),
            about: &self.offer.catalog.about,
            operation: self.tool.operation.as_ref(),
            mirrored: self.tool.schema().map_or(&[], |schema| &schema.mirrored),
        }
    }
}
