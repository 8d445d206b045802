//! A strict MCP server on any HTTP transport, which remembers what it was sent. `mock_script` says what it answers.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{MockProvider, mock_script};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaks {
    Stateless,
    Sessions,
    /// Sessions, with every reply as an event stream.
    SessionsOverSse,
    /// The HTTP+SSE of 2024-11-05.
    OldSse,
}

impl Speaks {
    pub const ALL: [Self; 4] = [Self::Stateless, Self::Sessions, Self::SessionsOverSse, Self::OldSse];
}

#[derive(Clone)]
pub struct MockMcp {
    pub url: String,
    state: Arc<Mutex<MockState>>,
    /// A call with `wait` needs one permit, and so does each step of one with `progress`.
    pub release: Arc<Semaphore>,
}

pub struct MockState {
    /// JSON text that every call answers with.
    pub fixed_result: Option<String>,
    pub speaks: Speaks,
    /// JSON text. They are listed one to a page.
    pub tools: Vec<String>,
    pub repeats_cursor: bool,
    pub is_stalled: bool,
    /// Whose tokens it demands.
    pub guard: Option<MockProvider>,
    /// How many of the next calls get a 503.
    pub failures: usize,
    pub sessions: HashSet<String>,
    pub received: Vec<Received>,
    /// The stream of each session, and of each `subscriptions/listen` under its id.
    pub streams: HashMap<String, mpsc::Sender<String>>,
    /// Each running call holds a clone.
    pub running: Arc<()>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub peer: SocketAddr,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

impl Received {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn session(&self) -> &str {
        self.uri.path().strip_prefix("/messages/").unwrap_or(self.header("mcp-session-id"))
    }
}

impl MockMcp {
    /// With tools of these names, which take any arguments.
    pub async fn start(speaks: Speaks, names: &[&str]) -> Self {
        let tools =
            names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}}).to_string());
        Self::with_tools(speaks, tools.collect()).await
    }

    pub async fn with_tools(speaks: Speaks, tools: Vec<String>) -> Self {
        let (sessions, received, streams, running, failures) = Default::default();
        let state = MockState {
            speaks,
            tools,
            repeats_cursor: false,
            fixed_result: None,
            is_stalled: false,
            guard: None,
            failures,
            sessions,
            received,
            streams,
            running,
        };
        let mut mock = Self {
            url: String::new(),
            state: Arc::new(Mutex::new(state)),
            release: Arc::new(Semaphore::new(0)),
        };
        mock.url = super::serve(Router::new().fallback(handle).with_state(mock.clone())).await + "/mcp";
        mock
    }

    /// With the one tool `whoami`, for holders of `guard`'s tokens alone.
    pub async fn guarded(speaks: Speaks, guard: &MockProvider) -> Self {
        let mock = Self::start(speaks, &["whoami"]).await;
        mock.state().guard = Some(guard.clone());
        mock
    }

    /// Whose token the latest call carried.
    pub fn last_caller(&self) -> String {
        let guard = self.state().guard.clone().unwrap();
        guard.bearer_in(&self.calls().pop().unwrap().headers).unwrap()
    }

    /// The start of a configuration in which it is the server `name`.
    pub fn config(&self, name: &str) -> String {
        self.config_with(name, "")
    }

    pub fn config_with(&self, name: &str, more: &str) -> String {
        format!("servers: [{{name: {name}, mcp: {{url: '{}'}}, {more}}}]\n", self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock().unwrap()
    }

    pub fn received(&self, method: &str) -> Vec<Received> {
        self.state().received.iter().filter(|request| request.json["method"] == method).cloned().collect()
    }

    pub fn calls(&self) -> Vec<Received> {
        self.received("tools/call")
    }

    pub fn running_calls(&self) -> usize {
        Arc::strong_count(&self.state().running) - 1
    }

    /// Sends a notification on every standing stream.
    pub fn announce(&self, method: &str, params: Value) {
        for stream in self.state().streams.values() {
            _ = stream.try_send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
        }
    }

    /// Forgets every session and ends every stream.
    pub fn restart(&self) {
        let mut state = self.state();
        state.sessions.clear();
        state.streams.clear();
    }
}

async fn handle(
    State(mock): State<MockMcp>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    text: String,
) -> Response {
    let request =
        Received { peer, uri, headers, json: serde_json::from_str(&text).unwrap_or_default(), text };
    let (speaks, is_stalled) = {
        let state = mock.state();
        (state.speaks, state.is_stalled)
    };
    if is_stalled {
        return std::future::pending().await;
    }
    if let Some(refusal) = challenge(&mock, &request) {
        return refusal;
    }
    if let Err(status) = admit(&mock, speaks, &method, &request) {
        return (status, "refused").into_response();
    }
    mock.state().received.push(request.clone());
    let (sender, mut receiver) = mpsc::channel(64);
    match (method, request.json["method"].as_str(), request.json.get("id")) {
        (Method::GET, ..) => return open_stream(&mock, speaks, &request),
        (Method::DELETE, ..) => _ = mock.state().sessions.remove(request.session()),
        (_, Some(_), Some(_)) if speaks == Speaks::OldSse => {
            let stream = mock.state().streams[request.session()].clone();
            tokio::spawn(mock_script::answer(mock, request, stream));
        }
        (_, Some(called), Some(_)) => {
            if let Some(status) = mock_script::failure(&mock, &request) {
                return (status, "the mock was asked to fail").into_response();
            }
            let session = (called == "initialize").then(|| [("mcp-session-id", new_session(&mock))]);
            let work =
                AbortOnDropHandle::new(tokio::spawn(mock_script::answer(mock, request.clone(), sender)));
            let first = receiver.recv().await.unwrap();
            if speaks != Speaks::SessionsOverSse && !first.starts_with(r#"{"jsonrpc":"2.0","method""#) {
                return (session, [("content-type", "application/json")], first).into_response();
            }
            return (session, events(format!("id: 0\r\ndata:\r\n\r\n{}", event(&first)), receiver, work))
                .into_response();
        }
        _ => {}
    }
    StatusCode::ACCEPTED.into_response()
}

fn challenge(mock: &MockMcp, request: &Received) -> Option<Response> {
    let (guard, origin) = (mock.state().guard.clone()?, format!("http://{}", request.header("host")));
    if request.uri.path() == "/about-auth" {
        return Some(
            axum::Json(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [guard.url]}))
                .into_response(),
        );
    }
    let challenge =
        [("www-authenticate", format!(r#"Bearer scope="notes", resource_metadata="{origin}/about-auth""#))];
    guard.bearer_in(&request.headers).is_none().then(|| (StatusCode::UNAUTHORIZED, challenge).into_response())
}

fn admit(mock: &MockMcp, speaks: Speaks, method: &Method, request: &Received) -> Result<(), StatusCode> {
    let version = &request.json["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
    let is_modern = version == "2026-07-28"
        && request.header("mcp-protocol-version") == version
        && request.json["method"] == request.header("mcp-method");
    match speaks {
        Speaks::Stateless if is_modern => Ok(()),
        Speaks::Stateless => Err(StatusCode::BAD_REQUEST),
        Speaks::OldSse if method == Method::GET => Ok(()),
        Speaks::OldSse if request.uri.path() == "/mcp" => Err(StatusCode::METHOD_NOT_ALLOWED),
        _ if request.json["method"] == "initialize" => Ok(()),
        Speaks::Sessions | Speaks::SessionsOverSse
            if request.header("mcp-protocol-version") != "2025-06-18" =>
        {
            Err(StatusCode::BAD_REQUEST)
        }
        _ if mock.state().sessions.contains(request.session()) => Ok(()),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

fn new_session(mock: &MockMcp) -> String {
    let id = uuid::Uuid::now_v7().to_string();
    mock.state().sessions.insert(id.clone());
    id
}

fn open_stream(mock: &MockMcp, speaks: Speaks, request: &Received) -> Response {
    let (sender, receiver) = mpsc::channel(64);
    let session = if speaks == Speaks::OldSse { new_session(mock) } else { request.session().to_owned() };
    let first = if speaks == Speaks::OldSse {
        format!("event: endpoint\ndata: /messages/{session}\n\n")
    } else {
        ":\n\n".into()
    };
    mock.state().streams.insert(session, sender);
    events(first, receiver, ())
}

fn event(json: &str) -> String {
    format!("event: message\r\ndata: {}\r\n\r\n", json.replace('\n', "\r\ndata: "))
}

/// `held` is dropped when the gateway hangs up.
fn events(first: String, receiver: mpsc::Receiver<String>, held: impl Send + 'static) -> Response {
    let later = stream::unfold((receiver, held), async |(mut receiver, held)| {
        Some((event(&receiver.recv().await?), (receiver, held)))
    });
    let body = Body::from_stream(stream::iter([first]).chain(later).map(Ok::<_, Infallible>));
    ([("content-type", "text/event-stream")], body).into_response()
}
