//! The backend: an MCP server and a REST API that do next to nothing. It is also the issuer and the collector.

mod large_reply;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::large_reply::LargeReply;
use crate::issuer::{self, Issuer};
use crate::scenario::Era;
use crate::tool;

/// Each of these four is followed by the number of tools to list.
pub const PLAIN_PATH: &str = "/mcp/plain";
/// The gateway has a path of its own, since only its calls must have records.
pub const AUDITED_PATH: &str = "/mcp/audited";
/// Lists as usual, but answers no call.
pub const STALLED_PATH: &str = "/mcp/stalled";
/// Lists only [`tool::loose_definition`].
pub const LOOSE_PATH: &str = "/mcp/loose";
pub const REST_PATH: &str = "/rest";
/// A longer `body` comes back in the result.
const ECHOED_FROM_BYTES: usize = 200;

pub struct Stub {
    pub port: u16,
    pub issuer: Issuer,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    from_gateway: Mutex<Vec<i64>>,
    /// Each stalled call holds a clone until the gateway hangs up.
    held: Arc<()>,
    /// The JSON of each length of list that was asked for.
    lists: Mutex<HashMap<usize, String>>,
    span_exports: AtomicUsize,
    is_down: AtomicBool,
}

/// What a path does with a call.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Answer,
    NoteAndAnswer,
    NoteAndHold,
    Loose,
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(borrow, default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: Option<Arguments<'a>>,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    serial: i64,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    #[serde(default)]
    large_reply: bool,
}

impl Stub {
    pub async fn start() -> anyhow::Result<Self> {
        Self::start_at(0).await
    }

    pub async fn start_at(port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        let (issuer, shared) = (Issuer::new(format!("http://{address}"))?, Arc::<Shared>::default());
        let mcp = |treatment| post(answer).with_state((shared.clone(), treatment));
        let count_export = async |State(shared): State<Arc<Shared>>, _: Bytes| {
            shared.span_exports.fetch_add(1, Ordering::Relaxed);
        };
        #[expect(clippy::disallowed_methods, reason = "these are a backend's routes, not the gateway's")]
        let routes = Router::new()
            .route(&format!("{PLAIN_PATH}/{{tools}}"), mcp(Treatment::Answer))
            .route(&format!("{AUDITED_PATH}/{{tools}}"), mcp(Treatment::NoteAndAnswer))
            .route(&format!("{STALLED_PATH}/{{tools}}"), mcp(Treatment::NoteAndHold))
            .route(&format!("{LOOSE_PATH}/{{tools}}"), mcp(Treatment::Loose))
            .route(&format!("{REST_PATH}/{}", tool::NAME), post(answer_rest))
            .route("/v1/traces", post(count_export))
            .route("/v1/metrics", post(async |_: Bytes| {}))
            .route("/.well-known/openid-configuration", get(Json(issuer.discovery())))
            .route(issuer::KEYS_PATH, get(Json(issuer.keys())))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { port: address.port(), issuer, shared })
    }

    /// The serial of every call that the gateway has forwarded, to any server.
    pub fn calls_from_gateway(&self) -> Vec<i64> {
        lock(&self.shared.from_gateway).clone()
    }

    pub fn held_calls(&self) -> usize {
        Arc::strong_count(&self.shared.held) - 1
    }

    /// Since it was last asked.
    pub fn take_span_exports(&self) -> usize {
        self.shared.span_exports.swap(0, Ordering::Relaxed)
    }

    /// From now on no MCP request is answered.
    pub fn go_down(&self) {
        self.shared.is_down.store(true, Ordering::Relaxed);
    }
}

/// The same server as a process.
pub fn serve_stdio() -> anyhow::Result<()> {
    for line in std::io::stdin().lines() {
        let line = line?;
        let reply = serde_json::from_str(&line).ok().and_then(|request| Shared::default().reply(&request, 1));
        reply.inspect(|reply| println!("{reply}"));
    }
    Ok(())
}

async fn answer(
    State((shared, treatment)): State<(Arc<Shared>, Treatment)>,
    Path(tools): Path<usize>,
    body: Bytes,
) -> Response {
    let Ok(request) = serde_json::from_slice::<Request>(&body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    if let (Treatment::Loose, Some(id)) = (treatment, request.id) {
        if request.method == "tools/list" {
            let list = cacheable(json!({"tools": [tool::loose_definition()]}));
            return json_response(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{list}}}"#));
        } else if request.params.arguments.as_ref().is_some_and(|arguments| arguments.large_reply) {
            return json_response(Body::new(LargeReply::to(id)));
        }
    }
    let call = request.params.arguments.as_ref().filter(|_| treatment != Treatment::Answer);
    lock(&shared.from_gateway).extend(call.map(|arguments| arguments.serial));
    if (call.is_some() && treatment == Treatment::NoteAndHold) || shared.is_down.load(Ordering::Relaxed) {
        let _held = shared.held.clone();
        return std::future::pending().await;
    }
    shared.reply(&request, tools).map_or_else(|| StatusCode::ACCEPTED.into_response(), json_response)
}

async fn answer_rest(State(shared): State<Arc<Shared>>, body: Bytes) -> Response {
    let Ok(Arguments { serial, .. }) = serde_json::from_slice(&body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    lock(&shared.from_gateway).push(serial);
    json_response(format!(r#"{{"number":4711,"message":"{}"}}"#, tool::ANSWER))
}

fn json_response(json: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response()
}

impl Shared {
    /// A notification has none.
    fn reply(&self, Request { id, method, params }: &Request, tools: usize) -> Option<String> {
        let id = (*id)?;
        let success = |result: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        let capabilities = || json!({"tools": {}});
        Some(match (*method, &params.arguments) {
            ("tools/call", Some(Arguments { body, .. })) => {
                let echoed = body.filter(|body| body.get().len() > ECHOED_FROM_BYTES);
                let echo =
                    echoed.map(|body| format!(r#"{{"type":"text","text":{body}}},"#)).unwrap_or_default();
                let text = tool::ANSWER;
                success(&format!(
                    r#"{{"resultType":"complete","content":[{echo}{{"type":"text","text":"{text}"}}]}}"#
                ))
            }
            ("tools/list", _) => success(lock(&self.lists).entry(tools).or_insert_with(|| {
                cacheable(json!({"tools": (0..tools).map(tool::definition).collect::<Value>()}))
            })),
            ("server/discover", _) => success(&cacheable(
                json!({"supportedVersions": [Era::Stateless.revision()], "capabilities": capabilities()}),
            )),
            // For other gateways.
            ("initialize", _) => {
                let (revision, about) = (Era::Session.revision(), json!({"name": "stub", "version": "1"}));
                success(&json!({"protocolVersion": revision, "capabilities": capabilities(), "serverInfo": about}).to_string())
            }
            ("ping", _) => success("{}"),
            _ => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
                    .to_string()
            }
        })
    }
}

fn cacheable(mut result: Value) -> String {
    result["resultType"] = "complete".into();
    result["ttlMs"] = 60_000.into();
    result["cacheScope"] = "public".into();
    result.to_string()
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
