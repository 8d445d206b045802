//! A request in the words of the server's era.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue};
use model::{Item, ItemKind};
use policy::Permit;
use protocol::json::ObjectWriter;
use protocol::{Capabilities, Era, Method, Revision, headers, meta};

use super::connection::{Connection, Requester};
use super::exchange::{Exchange, Request};
use crate::call::Call;

/// The members of a client's `params` that the gateway writes itself, or leaves out.
const OWN_PARAMS: [&str; 9] =
    ["name", "arguments", "uri", "ref", "taskId", "_meta", "task", "inputResponses", "requestState"];

/// A stateless server's questions answered: the JSON text of `inputResponses`, and its `requestState`.
#[derive(Default)]
pub(super) struct Round {
    pub responses: Option<String>,
    pub state: Option<String>,
}

/// A request that the gateway makes for itself.
pub(super) fn own_request(
    connection: &Arc<Connection>,
    era: Era,
    method: &'static str,
    mut params: ObjectWriter,
    capabilities: Capabilities,
) -> Exchange {
    let mut sent = HeaderMap::new();
    if era == Era::Stateless {
        let mut hop = ObjectWriter::new();
        introduce(&mut hop, &mut sent, method, capabilities);
        params.raw("_meta", &hop.finish());
    }
    Exchange::start(
        connection,
        Request {
            id: connection.next_id(),
            method,
            params: &params.finish(),
            headers: sent,
            requester: Requester::Gateway,
        },
    )
}

/// A client's request, about the item that was authorized and no other.
pub(super) fn forward(
    connection: &Arc<Connection>,
    era: Era,
    permit: &Permit<'_>,
    call: &Call<'_>,
    capabilities: Capabilities,
    round: &Round,
) -> Exchange {
    let (id, method) = (connection.next_id(), call.method.as_str());
    let (item, arguments) = (permit.item(), permit.arguments());
    let subject = call.task_id.unwrap_or(item.name);
    let (mut params, mut hop, mut sent) = (ObjectWriter::new(), ObjectWriter::new(), call.trace.clone());
    match call.method {
        Method::Complete => params.raw("ref", &reference(item)),
        Method::CallTool | Method::GetPrompt => {
            params.string("name", subject).raw("arguments", arguments.text())
        }
        other => params.string(other.subject_key(), subject),
    };
    params.copy(call.params, &OWN_PARAMS);

    hop.copy(call.meta, &meta::PER_HOP);
    for (name, value) in &call.trace {
        hop.string(name.as_str(), value.to_str().unwrap_or_default());
    }
    // Our own id, since two clients on one session could choose the same token.
    if call.meta.get(meta::PROGRESS_TOKEN).is_some() {
        hop.raw(meta::PROGRESS_TOKEN, &id.to_string());
    }
    if era == Era::Stateless {
        introduce(&mut hop, &mut sent, method, capabilities);
        if let Some(level) = call.client.log_level {
            hop.raw(meta::LOG_LEVEL, &level.to_json());
        }
        if let Some(responses) = &round.responses {
            params.raw("inputResponses", responses);
        }
        if let Some(state) = &round.state {
            params.string("requestState", state);
        }
        if call.method.is_named_in_header() {
            sent.insert(headers::NAME, headers::encode(subject));
        }
        if !call.mirrored.is_empty() {
            let (mirrored, arguments) = (call.mirrored.iter(), arguments.value_for_now());
            sent.extend(mirrored.filter_map(|one| Some((one.header.clone(), one.value(&arguments)?))));
        }
    }
    if !hop.is_empty() {
        params.raw("_meta", &hop.finish());
    }
    Exchange::start(
        connection,
        Request {
            id,
            method,
            params: &params.finish(),
            headers: sent,
            requester: Requester::Client(call.client.session),
        },
    )
}

/// What every stateless request says of itself.
fn introduce(hop: &mut ObjectWriter, sent: &mut HeaderMap, method: &'static str, capabilities: Capabilities) {
    let revision = Revision::NEWEST_STATELESS.as_str();
    hop.string(meta::PROTOCOL_VERSION, revision).raw(meta::CLIENT_INFO, meta::IMPLEMENTATION);
    hop.raw(meta::CLIENT_CAPABILITIES, &capabilities.to_json());
    sent.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision));
    sent.insert(headers::METHOD, HeaderValue::from_static(method));
}

fn reference(item: Item<'_>) -> String {
    let (kind, key) =
        if item.kind == ItemKind::Prompt { ("ref/prompt", "name") } else { ("ref/resource", "uri") };
    ObjectWriter::new().string("type", kind).string(key, item.name).finish()
}
