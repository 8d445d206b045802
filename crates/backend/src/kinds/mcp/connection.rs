//! One connection to a server, and the sorting of what arrives on it outside any request's own reply.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, Response};
use parking_lot::Mutex;
use protocol::json::RawObject;
use protocol::{Revision, RpcError, headers};
use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::http::{Endpoint, Unread, discard};
use super::incoming::Incoming;
use super::messages::Messages;
use crate::failure::Failure;

/// How far a request's reader may fall behind before notices for it are dropped.
const ROUTE_CAPACITY: usize = 1024;
/// Bound (Backends): Subscriptions to one server. Callers share them fairly.
pub(super) const MAX_SUBSCRIPTIONS: usize = 2000;
/// Bound (Backends): A backend's notification. A larger notification is dropped.
const MAX_NOTICE_BYTES: usize = 1024 * 1024;
const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(5);

/// What all connections to one server have in common.
#[derive(Default)]
pub(super) struct Shared {
    pub server: String,
    /// The server has announced that a list changed.
    pub changed: Notify,
    pub closed: CancellationToken,
    /// It answers a POST with 202, and sends the response on the session's standing stream.
    pub answers_on_stream: AtomicBool,
    /// Session deletions and child processes, which shutdown waits for.
    pub tasks: TaskTracker,
    pub subscriptions: SubscriptionSlots,
}

/// Each subscription to a server holds one, since on a stateless server each is a connection.
pub(super) struct SubscriptionSlots(pub admission::Pool);

impl Default for SubscriptionSlots {
    fn default() -> Self {
        Self(admission::Pool::new(MAX_SUBSCRIPTIONS))
    }
}

pub(super) enum Wire {
    /// Each request has a reply of its own.
    Streamable(Arc<Endpoint>),
    /// Messages are posted here, and every reply comes on one stream.
    Sse(Endpoint),
    /// Lines for a child's standard input.
    Process(mpsc::Sender<String>),
}

pub(super) struct Connection {
    pub wire: Wire,
    pub shared: Arc<Shared>,
    pub closed: CancellationToken,
    /// Why it closed, if the server's side ended it.
    close_reason: OnceLock<CloseReason>,
    /// Fires once the server takes messages, which a process does only when it has started.
    pub reading: CancellationToken,
    session_id: Mutex<Option<HeaderValue>>,
    pub revision: OnceLock<Revision>,
    /// The URI of each resource that the server says has changed.
    pub updates: broadcast::Sender<String>,
    /// Whether all of its calls are one principal's, so that a message which names none may go to any.
    is_private: bool,
    next_id: AtomicU64,
    routes: Mutex<BTreeMap<u64, Route>>,
}

pub(super) enum CloseReason {
    Broken(String),
    ProcessEnded { status: String, stderr: String },
    OverBound(sandbox::Exceeded),
}

struct Route {
    messages: mpsc::Sender<Incoming>,
    requester: Requester,
    is_parked: bool,
}

/// Whose request it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Requester {
    Gateway,
    /// With its session, if it has one.
    Client(Option<Uuid>),
}

impl Connection {
    pub fn new(wire: Wire, shared: &Arc<Shared>, is_private: bool) -> Arc<Self> {
        let reading = CancellationToken::new();
        if !matches!(wire, Wire::Process(_)) {
            reading.cancel();
        }
        Arc::new(Self {
            wire,
            reading,
            shared: shared.clone(),
            closed: shared.closed.child_token(),
            close_reason: OnceLock::new(),
            session_id: Mutex::default(),
            revision: OnceLock::new(),
            updates: broadcast::Sender::new(64),
            is_private,
            next_id: AtomicU64::new(1),
            routes: Mutex::default(),
        })
    }

    pub fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Whether a response with this id could be some call's. The first request is the handshake.
    pub fn may_be_a_calls(&self, id: u64) -> bool {
        (2..self.next_id.load(Ordering::Relaxed)).contains(&id)
    }

    /// Whether any client waits for an answer that comes by a route.
    pub fn has_calls(&self) -> bool {
        self.routes.lock().values().any(|route| route.requester != Requester::Gateway)
    }

    pub fn has_session_id(&self) -> bool {
        self.session_id.lock().is_some()
    }

    /// In a session, a server may name the session in any reply, and give it a new name.
    pub async fn post(
        &self,
        endpoint: &Endpoint,
        message: String,
        mut sent: HeaderMap,
        has_session: bool,
    ) -> Result<Response<Unread>, Failure> {
        self.identify(&mut sent);
        let reply = endpoint.send(Method::POST, message, sent).await?;
        if let Some(id) = reply.headers().get(headers::SESSION_ID).filter(|id| has_session && !id.is_empty())
        {
            // A copy, since the value itself keeps the connection's whole buffer alive.
            *self.session_id.lock() = HeaderValue::from_bytes(id.as_bytes()).ok();
        }
        Ok(reply)
    }

    pub fn identify(&self, sent: &mut HeaderMap) {
        if let Some(revision) = self.revision.get() {
            sent.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        sent.extend(self.session_id.lock().clone().map(|id| (headers::SESSION_ID, id)));
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.wire {
            Wire::Streamable(endpoint) => Some(endpoint),
            Wire::Sse(endpoint) => Some(endpoint),
            Wire::Process(_) => None,
        }
    }

    /// Sends a message without reading any answer to it.
    pub async fn send_one_way(&self, message: String, sent: HeaderMap) -> Result<(), Failure> {
        match &self.wire {
            Wire::Streamable(endpoint) => {
                let has_session =
                    self.revision.get().is_some_and(|revision| revision.era() == protocol::Era::Session);
                self.post(endpoint, message, sent, has_session).await.map(discard)
            }
            Wire::Sse(endpoint) => endpoint.send_one_way(Method::POST, message, sent).await,
            Wire::Process(input) if input.send(message).await.is_ok() => Ok(()),
            // The process is ending, and how it ended is known in a moment.
            Wire::Process(_) => {
                self.closed.cancelled().await;
                Err(self.why_closed())
            }
        }
    }

    /// For a message whose fate changes nothing here.
    pub async fn send_best_effort(&self, message: String) {
        _ = tokio::time::timeout(BEST_EFFORT_TIMEOUT, self.send_one_way(message, HeaderMap::new())).await;
    }

    pub fn send_in_background(self: &Arc<Self>, message: String) {
        if let (false, Ok(runtime)) = (self.closed.is_cancelled(), tokio::runtime::Handle::try_current()) {
            let connection = self.clone();
            self.shared.tasks.spawn_on(async move { connection.send_best_effort(message).await }, &runtime);
        }
    }

    pub fn close(&self, why: impl ToString) {
        self.end(CloseReason::Broken(why.to_string()));
    }

    pub fn end(&self, close_reason: CloseReason) {
        _ = self.close_reason.set(close_reason);
        self.closed.cancel();
    }

    pub fn why_closed(&self) -> Failure {
        match self.close_reason.get() {
            Some(CloseReason::ProcessEnded { status, stderr }) => {
                Failure::ProcessEnded { status: status.clone(), stderr: stderr.clone() }
            }
            Some(CloseReason::OverBound(bound)) => Failure::unusable(bound),
            Some(CloseReason::Broken(why)) => Failure::broken(why),
            None => Failure::broken("the session was closed"),
        }
    }

    /// Lets request `id` receive what arrives for it, if anything can.
    pub fn add_route(&self, id: u64, requester: Requester) -> Option<mpsc::Receiver<Incoming>> {
        let may_be_asked = self.is_private && requester != Requester::Gateway;
        let has_own_reply = matches!(self.wire, Wire::Streamable(_))
            && !self.shared.answers_on_stream.load(Ordering::Relaxed);
        if has_own_reply && !may_be_asked {
            return None;
        }
        let (messages, receiver) = mpsc::channel(ROUTE_CAPACITY);
        self.routes.lock().insert(id, Route { messages, requester, is_parked: false });
        Some(receiver)
    }

    pub fn set_parked(&self, id: u64, is_parked: bool) {
        self.routes.lock().entry(id).and_modify(|route| route.is_parked = is_parked);
    }

    pub fn remove_route(&self, id: u64) {
        self.routes.lock().remove(&id);
    }

    /// Deals with the messages that concern the whole connection, and returns any other.
    pub fn take_general(self: &Arc<Self>, message: Incoming) -> Option<Incoming> {
        match &message {
            Incoming::Notice { params, .. } if params.len() > MAX_NOTICE_BYTES => {}
            Incoming::Notice { method, .. } if method.ends_with("/list_changed") => {
                self.shared.changed.notify_one()
            }
            Incoming::Question(question) if question.method == "ping" => {
                self.send_in_background(question.answer(Ok("{}".into())))
            }
            Incoming::Notice { method, params } if method == "notifications/resources/updated" => {
                if let Some(uri) = RawObject::parse(params).ok().and_then(|params| params.string("uri")) {
                    _ = self.updates.send(uri.into_owned());
                }
                return Some(message);
            }
            _ => return Some(message),
        }
        None
    }

    /// Hands a message to the request that it names, or else to the one client that it can be for.
    pub async fn route(self: &Arc<Self>, message: Incoming) {
        let Some(message) = self.take_general(message) else { return };
        let route = {
            let routes = self.routes.lock();
            let route = match (message.addressee(), &message) {
                (Some(id), _) => routes.get(&id),
                (None, Incoming::Garbled { .. }) if routes.len() == 1 => routes.values().next(),
                (None, Incoming::Response { .. } | Incoming::Garbled { .. }) => None,
                (None, _) => only_client(&routes).filter(|_| self.is_private),
            };
            route.map(|route| route.messages.clone())
        };
        // The last place is kept for the response.
        let has_room = |route: &mpsc::Sender<Incoming>| route.capacity() > 1 || message.is_final();
        match (route.filter(has_room), message) {
            (Some(route), message) => _ = route.try_send(message),
            (None, Incoming::Question(question)) => {
                let nobody = RpcError::new(
                    RpcError::INTERNAL,
                    "the gateway can't tell which client to ask: none is calling, several are, or the server is `shareable`",
                );
                self.send_best_effort(question.answer(Err(nobody))).await;
            }
            (None, _) => {}
        }
    }

    /// Routes a stream's messages until it ends.
    pub async fn follow(self: &Arc<Self>, messages: &mut Messages) -> Result<(), Failure> {
        while let Some(message) = messages.next().await? {
            self.route(message).await;
        }
        Ok(())
    }
}

/// The newest running call, unless calls of different clients are running. One that is held open counts
/// only if there is no other, since its client may never come back.
fn only_client(routes: &BTreeMap<u64, Route>) -> Option<&Route> {
    let calls = || routes.values().filter(|route| route.requester != Requester::Gateway);
    let Some(newest) = calls().rfind(|route| !route.is_parked) else { return calls().next_back() };
    let is_same_client = |other: &Route| {
        std::ptr::eq(other, newest)
            || (other.requester == newest.requester && newest.requester != Requester::Client(None))
    };
    calls().filter(|route| !route.is_parked).all(is_same_client).then_some(newest)
}
