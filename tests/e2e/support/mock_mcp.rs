use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaks {
    Stateless,
    Sessions,
    /// Sessions, with every reply as an event stream.
    SessionsOverSse,
}

impl Speaks {
    pub const ALL: [Self; 3] = [Self::Stateless, Self::Sessions, Self::SessionsOverSse];
}

/// A strict MCP server that remembers what it was sent. A call returns its arguments as text, unless they
/// hold `result` or `error` (JSON text to answer with), `status`, `wait`, or `show_request`.
#[derive(Clone)]
pub struct MockMcp {
    pub url: String,
    state: Arc<Mutex<MockState>>,
    /// A call with `wait` needs one permit.
    pub release: Arc<Semaphore>,
}

pub struct MockState {
    pub speaks: Speaks,
    /// JSON text. They are listed one to a page.
    pub tools: Vec<String>,
    pub repeats_cursor: bool,
    pub is_stalled: bool,
    pub sessions: HashSet<String>,
    pub received: Vec<Received>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub peer: SocketAddr,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

impl MockMcp {
    /// With tools of these names, which take any arguments.
    pub async fn start(speaks: Speaks, names: &[&str]) -> Self {
        let tools =
            names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}}).to_string());
        Self::with_tools(speaks, tools.collect()).await
    }

    pub async fn with_tools(speaks: Speaks, tools: Vec<String>) -> Self {
        let (sessions, received) = Default::default();
        let state = MockState { speaks, tools, repeats_cursor: false, is_stalled: false, sessions, received };
        let mut mock = Self {
            url: String::new(),
            state: Arc::new(Mutex::new(state)),
            release: Arc::new(Semaphore::new(0)),
        };
        mock.url = super::serve(Router::new().fallback(handle).with_state(mock.clone())).await + "/mcp";
        mock
    }

    /// The start of a configuration in which it is the server `name`.
    pub fn config(&self, name: &str) -> String {
        format!("servers: [{{name: {name}, mcp: {{url: '{}'}}}}]\n", self.url)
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
    if let Err(status) = admit(&mock, speaks, &method, &request) {
        return (status, "refused").into_response();
    }
    mock.state().received.push(request.clone());
    let Some(id) = request.json.get("id") else { return StatusCode::ACCEPTED.into_response() };

    let mut session = None;
    let outcome = match request.json["method"].as_str().unwrap_or_default() {
        "server/discover" => r#""result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"instructions":"Be kind."}"#.into(),
        "initialize" => {
            let id = uuid::Uuid::now_v7().to_string();
            mock.state().sessions.insert(id.clone());
            session = Some([("mcp-session-id", id)]);
            r#""result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"instructions":"Be kind."}"#.into()
        }
        "tools/list" => list(&mock.state(), &request.json["params"]["cursor"]),
        "tools/call" => match call(&mock, &request).await {
            Ok(outcome) => outcome,
            Err(status) => return (status, "the mock was asked to fail").into_response(),
        },
        _ => r#""error":{"code":-32601,"message":"no such method"}"#.into(),
    };
    let message = format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#);
    if speaks == Speaks::SessionsOverSse {
        let noise =
            r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"hi"}}"#;
        let stream =
            format!("id: 0\r\ndata:\r\n\r\ndata: {noise}\r\n\r\nevent: message\r\ndata: {message}\r\n\r\n");
        return (session, [("content-type", "text/event-stream")], stream).into_response();
    }
    (session, [("content-type", "application/json")], message).into_response()
}

fn admit(mock: &MockMcp, speaks: Speaks, method: &Method, request: &Received) -> Result<(), StatusCode> {
    let header = |name: &str| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let version = &request.json["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
    let is_modern = version == "2026-07-28"
        && header("mcp-protocol-version") == version
        && request.json["method"] == header("mcp-method");
    match speaks {
        _ if method == Method::GET => Err(StatusCode::METHOD_NOT_ALLOWED),
        Speaks::Stateless if is_modern => Ok(()),
        Speaks::Stateless => Err(StatusCode::BAD_REQUEST),
        _ if request.json["method"] == "initialize" => Ok(()),
        _ if header("mcp-protocol-version") != "2025-06-18" => Err(StatusCode::BAD_REQUEST),
        _ if mock.state().sessions.contains(header("mcp-session-id")) => Ok(()),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

fn list(state: &MockState, cursor: &Value) -> String {
    let index: usize = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let next = match index + 1 {
        next if next < state.tools.len() => json!(next.to_string()),
        _ if state.repeats_cursor => json!(index.to_string()),
        _ => Value::Null,
    };
    format!(
        r#""result":{{"tools":[{}],"nextCursor":{next}}}"#,
        state.tools.get(index).map_or("", String::as_str)
    )
}

async fn call(mock: &MockMcp, request: &Received) -> Result<String, StatusCode> {
    let asked = &request.json["params"]["arguments"];
    if asked["wait"] == true {
        mock.release.acquire().await.unwrap().forget();
    }
    if let Some(status) = asked["status"].as_u64() {
        return Err(StatusCode::from_u16(status as u16).unwrap());
    }
    if let Some(outcome) =
        ["result", "error"].iter().find_map(|key| Some(format!(r#""{key}":{}"#, asked[key].as_str()?)))
    {
        return Ok(outcome);
    }
    let member = |json: &str, key: &str| {
        serde_json::from_str::<HashMap<String, Box<RawValue>>>(json).unwrap()[key].to_string()
    };
    let text = match asked["show_request"] == true {
        true => format!("{} {:?}", request.uri, request.headers),
        false => member(&member(&request.text, "params"), "arguments"),
    };
    Ok(format!(r#""result":{}"#, json!({"content": [{"type": "text", "text": text}]})))
}
