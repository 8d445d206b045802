//! A backend's reply as its caller gets it: with the URIs of the caller's endpoint, and with every piece of
//! state that it must bring back encrypted for that caller.

use std::borrow::Cow;
use std::time::Duration;

use backend::{Continuation, InputRequired, Reply, Updates};
use catalog::{ServerCatalog, uri};
use chrono::Utc;
use model::digest::sha256;
use model::{CallError, ErrorKind, Outcome, RECORD_META, Remedy};
use protocol::json::{EACH, ObjectWriter, RawObject, rewrite, rewrite_string};
use protocol::{Capabilities, Era, Method, RpcError, ToolResult, complete_result, fit_content_block};
use serde_json::json;
use uuid::Uuid;
use vault::{Handle, Vault};

use crate::request::Request;
use crate::steps::admitted::Admitted;
use crate::steps::find::TaskHandle;
use crate::steps::resume;

const TASK_LIFETIME: Duration = Duration::from_secs(30 * 86_400);

pub enum Answer {
    Tool(ToolResult),
    /// An API's own refusal of the request, as of its credential or its method. The caller gets it as a tool's error, but nothing ran.
    NotRun(ToolResult),
    /// The JSON text of any other result, in the client's era.
    Json(String),
    Subscribed(Updates),
}

impl Answer {
    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::Tool(result) | Self::NotRun(result) if result.is_error() => Outcome::ToolError,
            _ => Outcome::Ok,
        }
    }

    /// A tool's error names its record, for whoever is asked to look into it.
    pub(crate) fn recorded_as(mut self, record: Uuid) -> Self {
        if let Self::Tool(result) | Self::NotRun(result) = &mut self
            && result.is_error()
        {
            result.set_meta(RECORD_META, &record.to_string());
        }
        self
    }

    /// For a client that can answer no question and follow no task, and so is given neither.
    pub fn into_tool_result(self) -> Result<ToolResult, CallError> {
        let (Self::Tool(result) | Self::NotRun(result)) = self else {
            return Err(CallError::in_doubt(
                ErrorKind::BackendError,
                "The tool gave no result",
                "it needs an MCP client",
            ));
        };
        Ok(result)
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Tool(result) | Self::NotRun(result) => Some(result.text()),
            Self::Json(json) => Some(json.into()),
            Self::Subscribed(_) => None,
        }
    }
}

pub(crate) fn for_caller(vault: &Vault, admitted: &Admitted<'_>, reply: Reply) -> Answer {
    let (Admitted { request, subject, .. }, principal) = (admitted, &admitted.request.caller.principal);
    let fit = |block: &str| fit_block(block, subject.catalog, request);
    match reply {
        Reply::Tool(mut result) => {
            result.rewrite_resources(&fit);
            Answer::Tool(result)
        }
        Reply::ToolError(report, result) if report.did_not_run() => Answer::NotRun(result),
        Reply::ToolError(_, result) => Answer::Tool(result),
        Reply::Complete(json) => {
            let changed = match request.method {
                Method::GetPrompt => rewrite(&json, &["messages", EACH, "content"], &fit),
                Method::ReadResource if request.scope.is_merged() => {
                    rewrite_string(&json, &["contents", EACH, "uri"], &|own| {
                        Some(uri::merged(subject.catalog.name(), own))
                    })
                }
                method if method.is_about_task() => {
                    let fitted = rewrite(&json, &["result", "content", EACH], &fit);
                    rewrite_string(fitted.as_ref().unwrap_or(&json), &["taskId"], &|_| {
                        Some(request.name.to_string())
                    })
                    .or(fitted)
                }
                _ => None,
            };
            let result = RawObject::parse(changed.as_ref().unwrap_or(&json)).unwrap_or_default();
            Answer::Json(complete_result(&result, request.method, request.client.revision.era()))
        }
        Reply::InputRequired(InputRequired { result, continuation }) => {
            let spending = &admitted.spending;
            let ticket =
                spending.approval.as_ref().and_then(|approval| approval.next_ticket(spending.may_have_run()));
            let state = resume::next_round(
                vault,
                request,
                subject,
                admitted.permit.arguments(),
                &(continuation, ticket),
            );
            let members = RawObject::parse(&result).unwrap_or_default();
            Answer::Json(ObjectWriter::new().copy(&members, &[]).string("requestState", &state).finish())
        }
        Reply::Task(json) => {
            let encrypt = |id: &str| {
                let task = TaskHandle {
                    server: subject.catalog.name().into(),
                    tool: subject.item().name.into(),
                    id: id.into(),
                };
                Some(vault.encrypt_handle(Handle::Task, principal, TASK_LIFETIME, &task))
            };
            Answer::Json(rewrite_string(&json, &["taskId"], &encrypt).unwrap_or(json))
        }
        Reply::Subscribed(updates) => Answer::Subscribed(updates),
    }
}

/// A client that can open a link for its user is asked to, once. Any other gets the error, which has the link.
pub(crate) fn offer_link(
    vault: &Vault,
    admitted: &Admitted<'_>,
    error: CallError,
) -> Result<Answer, CallError> {
    let Request { client, method, .. } = admitted.request;
    let opens_links = client.capabilities.has_any(Capabilities::LINKS) && method.may_ask();
    let Some(Remedy::Connect(link)) =
        error.remedy.as_deref().filter(|_| opens_links && admitted.continuation.is_none())
    else {
        return Err(error);
    };
    let message = format!("Connect your account at `{}` to go on.", admitted.subject.catalog.name());
    let mut question = json!({"mode": "url", "message": message, "url": link});
    if client.revision.era() == Era::Session {
        question["elicitationId"] = hex::encode(&sha256(link)[..16]).into();
        let mut data = error.meta();
        data["elicitations"] = json!([question]);
        return Err(error.with_code(RpcError::URL_ELICITATION_REQUIRED, Some(data)));
    }
    let result = json!({"resultType": "input_required", "inputRequests": {"connect": {"method": "elicitation/create", "params": question}}});
    let asking = InputRequired {
        result: result.to_string(),
        continuation: Some(Continuation::Connecting(Utc::now())),
    };
    Ok(for_caller(vault, admitted, Reply::InputRequired(asking)))
}

/// A content block with a URI that the caller can read here, in a form that its revision has.
fn fit_block(block: &str, catalog: &ServerCatalog, request: &Request<'_>) -> Option<String> {
    let merge = |own: &str| {
        // A link to the web is for the client to fetch, unless the server offers it as a resource.
        let is_web = own.starts_with("http")
            && !catalog.items.resources.iter().any(|listed| listed.entry.key() == own);
        (request.scope.is_merged() && catalog.items.about.has_resources && !is_web)
            .then(|| uri::merged(catalog.name(), own))
    };
    let merged = rewrite_string(block, &["uri"], &merge)
        .or_else(|| rewrite_string(block, &["resource", "uri"], &merge));
    fit_content_block(merged.as_deref().unwrap_or(block), request.client.revision).or(merged)
}
