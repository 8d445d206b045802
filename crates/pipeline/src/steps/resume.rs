//! A call of several rounds, in which the server asks questions. The state between two rounds travels through the
//! client, encrypted, and is good only for this caller and this very request.

use std::time::Duration;

use backend::{Continuation, DiscoveredAs};
use model::CallError;
use model::digest::of_parts;
use protocol::json::{RawObject, canonical};
use protocol::{Arguments, Era, RpcError};
use vault::{Handle, Vault};

use crate::request::{McpParts, Request};
use crate::steps::approval::Ticket;
use crate::steps::find::Subject;

const LIFETIME: Duration = Duration::from_secs(3600);

pub(crate) type RoundState = (Option<Continuation>, Option<Ticket>);

/// The `requestState` that the client must bring back.
pub(crate) fn next_round(
    vault: &Vault,
    request: &Request<'_>,
    subject: &Subject<'_>,
    arguments: &Arguments<'_>,
    state: &RoundState,
) -> String {
    let bound = (digest(request, subject, arguments), state);
    vault.encrypt_handle(Handle::Continuation, &request.caller.principal, LIFETIME, &bound)
}

pub(crate) fn previous_round(
    vault: &Vault,
    request: &Request<'_>,
    subject: &Subject<'_>,
    arguments: &Arguments<'_>,
) -> Result<RoundState, CallError> {
    let has_rounds = request.client.revision.era() == Era::Stateless && request.method.may_ask();
    let Some(McpParts { params, .. }) = request.mcp.filter(|_| has_rounds) else { return Ok((None, None)) };
    let refuse = |problem| CallError::invalid_arguments(problem).with_code(RpcError::INVALID_PARAMS, None);
    let holds_objects =
        |json| RawObject::parse(json).is_ok_and(|all| all.iter().all(|(_, one)| one.starts_with('{')));
    if !params.get("inputResponses").is_none_or(holds_objects) {
        return Err(refuse("`inputResponses` must be an object of results"));
    }
    if params.get("requestState").is_none_or(|json| json == "null") {
        return Ok((None, None));
    }
    let handle = params.string("requestState").unwrap_or_default();
    let decrypted: Option<(String, RoundState)> =
        vault.decrypt_handle(Handle::Continuation, &request.caller.principal, handle.as_bytes());
    // A user who went to connect comes back to their own list, whose defaults may complete the arguments otherwise.
    let ours = decrypted.filter(|(bound_to, state)| {
        *bound_to == digest(request, subject, arguments)
            || (subject.catalog.items.about.listed_by == DiscoveredAs::User
                && matches!(state, (Some(Continuation::Connecting(_)), None)))
    });
    ours.map(|(_, state)| state)
        .ok_or_else(|| refuse("`requestState` has expired, or is not from this request"))
}

/// A client may write the same arguments in another order when it comes back.
fn digest(request: &Request<'_>, subject: &Subject<'_>, arguments: &Arguments<'_>) -> String {
    let (server, name) = (subject.catalog.name(), subject.item().name);
    hex::encode(&of_parts(&[request.method.as_str(), server, name, &canonical(arguments.text())])[..16])
}
