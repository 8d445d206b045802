use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

/// A REST API that remembers what it was sent, and answers what it was last told to.
#[derive(Clone)]
pub struct MockRest {
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    document: String,
    reply: (StatusCode, HeaderMap, Vec<u8>),
    received: Vec<Received>,
}

#[derive(Clone, Debug)]
pub struct Received {
    /// Such as `GET /v1/items?limit=2`.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl MockRest {
    /// Its document has these `paths` and `components`, and is at `/openapi.json`.
    pub async fn start(paths: Value, components: Value) -> Self {
        let document = json!({"openapi": "3.0.3", "servers": [{"url": "/v1"}], "paths": paths, "components": components});
        let state = State { document: document.to_string(), reply: Default::default(), received: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let handle = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| -> Response {
            let mut state = shared.lock().unwrap();
            if uri.path() == "/openapi.json" {
                return state.document.clone().into_response();
            }
            let body = String::from_utf8_lossy(&body).into_owned();
            state.received.push(Received { line: format!("{method} {uri}"), headers, body });
            state.reply.clone().into_response()
        };
        Self { url: super::serve(Router::new().fallback(handle)).await, state }
    }

    /// The start of a configuration in which it is the server `api`, with `more` keys.
    pub fn config(&self, more: &str) -> String {
        format!("servers: [{{name: api, rest: {{openapi: '{}/openapi.json'}}, {more}}}]\n", self.url)
    }

    pub fn document(&self) -> String {
        self.state.lock().unwrap().document.clone()
    }

    pub fn set_document(&self, document: Value) {
        self.state.lock().unwrap().document = document.to_string();
    }

    pub fn answer(&self, status: u16, headers: &[(&'static str, &str)], body: impl Into<Vec<u8>>) {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        self.state.lock().unwrap().reply = (status.try_into().unwrap(), headers, body.into());
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    pub fn last(&self) -> Received {
        self.received().pop().unwrap()
    }
}
