//! A proxy that sends only one path of its host to the gateway.

use std::sync::{Arc, Mutex};

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Keeps,
    Strips,
    Down,
}

impl Mode {
    pub const BOTH: [Self; 2] = [Self::Keeps, Self::Strips];
}

pub struct Proxy {
    pub origin: String,
    pub prefix: String,
    pub url: String,
    /// It follows no redirect.
    pub http: reqwest::Client,
    routing: Arc<Mutex<Routing>>,
}

struct Routing {
    prefix: String,
    gateway: String,
    mode: Mode,
    http: reqwest::Client,
    strays: Vec<String>,
}

impl Proxy {
    pub async fn start(prefix: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let routing = Arc::new(Mutex::new(Routing {
            prefix: prefix.into(),
            gateway: String::new(),
            mode: Mode::Keeps,
            http: http.clone(),
            strays: Vec::new(),
        }));
        let origin = serve(axum::Router::new().fallback(relay).with_state(routing.clone())).await;
        Self { url: format!("{origin}{prefix}"), origin, prefix: prefix.into(), http, routing }
    }

    pub fn lead_to(&self, gateway: &Gateway) {
        self.routing.lock().unwrap().gateway.clone_from(&gateway.url);
    }

    pub fn switch_to(&self, mode: Mode) {
        self.routing.lock().unwrap().mode = mode;
    }

    /// The requests that would have reached another application.
    pub fn strays(&self) -> Vec<String> {
        self.routing.lock().unwrap().strays.clone()
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    pub fn browser(&self) -> Browser {
        Browser::of_port(&self.origin, &self.origin)
    }

    /// Sends the consent page's form to where the page says.
    pub async fn answer(&self, browser: &Browser, page: &Page, (name, value): (&str, &str)) -> Reply {
        let form = format!("ticket={}&{name}={value}", page.value("ticket"));
        browser.send(&browser.url(page.between("action=\"", "\"")), Some(form)).await
    }
}

async fn relay(State(routing): State<Arc<Mutex<Routing>>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let address = head.uri.to_string();
    let onward = {
        let mut routing = routing.lock().unwrap();
        let rest = address
            .strip_prefix(&routing.prefix)
            .filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
        let path = match (rest, routing.mode) {
            (None, _) => {
                routing.strays.push(address);
                return StatusCode::NOT_FOUND.into_response();
            }
            (_, Mode::Down) => return StatusCode::BAD_GATEWAY.into_response(),
            (_, Mode::Keeps) => &address,
            (Some(rest), Mode::Strips) => rest,
        };
        routing.http.request(head.method, format!("{}{path}", routing.gateway)).headers(head.headers)
    };
    let reply = onward.body(to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
    (reply.status(), reply.headers().clone(), reply.bytes().await.unwrap()).into_response()
}
