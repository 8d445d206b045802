//! Waiting for a connected user's own list of a server's tools. The outline that others see has no defaults and no
//! constraints, and stands for another user's definition, so no call that runs may be decided on it.

use std::sync::Arc;
use std::time::Duration;

use backend::{Backend, DiscoveredAs};
use catalog::{Scope, Snapshot, Snapshots};
use model::CallError;
use protocol::Method;

use crate::request::Request;

/// Bound (Backends): The time that a call waits for its user's own list of tools. The call is then `unavailable`.
const LIST_WAIT: Duration = Duration::from_secs(10);

/// What a call is decided on.
pub(crate) struct Basis {
    pub snapshot: Arc<Snapshot>,
    /// Set if the caller is connected, but the snapshot lacks their list.
    pub refusal: Option<CallError>,
}

pub(crate) async fn basis(snapshots: &Snapshots, request: &Request<'_>) -> Basis {
    let snapshot = snapshots.load_full();
    let needs_look = listing_server(&snapshot, request).is_some_and(|(server, backend)| {
        let listed = snapshot.listed_for(server, &request.caller.principal.id);
        listed.zip(backend.users()).is_none_or(|(connection, users)| users.has_ended(connection))
    });
    if needs_look && let Some(newer) = Box::pin(newer_than(&snapshot, snapshots, request)).await {
        return newer;
    }
    Basis { snapshot, refusal: None }
}

/// `None` unless the caller has a connection whose list is not in `snapshot`.
pub(crate) async fn newer_than(
    snapshot: &Arc<Snapshot>,
    snapshots: &Snapshots,
    request: &Request<'_>,
) -> Option<Basis> {
    let ((server, backend), caller) = (listing_server(snapshot, request)?, &request.caller.principal);
    // If this can't be read, the backend still sends no token with a call that was decided on another list.
    let connection = backend.users()?.connections(Some(&caller.id)).await.ok()?.pop()?.id;
    let has_list = |now: &Snapshot| now.listed_for(server, &caller.id) == Some(connection.as_str());
    if has_list(snapshot) {
        return None;
    }
    let arrival =
        snapshots.until(|now| (has_list(now) || listing_server(now, request).is_none()).then_some(()));
    let refusal = tokio::select! {
        biased;
        () = arrival => None,
        refusal = backend.failure_to_list(caller, &connection, request.client.revision.era()) => Some(refusal),
        () = tokio::time::sleep(LIST_WAIT) => Some(backend.unlisted("the listing has not finished")),
    };
    // The tool for connecting sends nothing, and is gone once there is a list.
    let is_invitation = snapshot
        .tool(&caller.id, &request.scope, &request.name)
        .is_some_and(|(catalog, _)| catalog.items.about.listed_by == DiscoveredAs::Nobody);
    Some(Basis { snapshot: if is_invitation { snapshot.clone() } else { snapshots.load_full() }, refusal })
}

/// The server that a tool call is for, if it lists only to its users and may be asked on behalf of this one.
fn listing_server<'a>(snapshot: &'a Snapshot, request: &Request<'_>) -> Option<(&'a str, &'a Backend)> {
    let server = match &request.scope {
        Scope::Server(server) => server.as_str(),
        Scope::All | Scope::Profile(_) => request.name.split_once("__")?.0,
    };
    let (catalog, locks) = (snapshot.catalogs.get(server)?, &snapshot.configuration.inputs.locks);
    let is_asked = request.method == Method::CallTool
        && catalog.items.about.listed_by != DiscoveredAs::Gateway
        && !locks.on_server(server)
        && locks.on_caller(&request.caller.principal).is_none();
    Some((catalog.name(), is_asked.then(|| catalog.server.backend().ok())??))
}
