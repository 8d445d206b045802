//! An MCP client of either era. It words the request that wrk repeats, and sends what must come before.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::Method;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::scenario::Era;
use crate::tool;

const TIMEOUT: Duration = Duration::from_secs(10);

/// An MCP endpoint on 127.0.0.1.
#[derive(Clone)]
pub struct Endpoint {
    pub port: u16,
    pub tls: Option<TlsConnector>,
    pub path: String,
}

pub struct Client {
    endpoint: Endpoint,
    era: Era,
    headers: Vec<(&'static str, String)>,
}

/// By default a POST to the endpoint.
pub struct Request {
    pub endpoint: Endpoint,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl From<u16> for Endpoint {
    fn from(port: u16) -> Self {
        Self::at(port, "/mcp")
    }
}

impl Endpoint {
    pub fn at(port: u16, path: &str) -> Self {
        Self { port, tls: None, path: path.into() }
    }
}

impl Client {
    pub async fn connect(endpoint: impl Into<Endpoint>, era: Era, token: &str) -> anyhow::Result<Self> {
        let headers = vec![
            ("Authorization", format!("Bearer {token}")),
            ("Content-Type", "application/json".into()),
            ("Accept", "application/json, text/event-stream".into()),
            ("MCP-Protocol-Version", era.revision().into()),
        ];
        let mut client = Self { endpoint: endpoint.into(), era, headers };
        if era == Era::Session {
            let params =
                json!({"protocolVersion": era.revision(), "capabilities": {}, "clientInfo": about()});
            let reply = client.request("initialize", params).send().await?;
            if let Some(session) = reply.headers().get("mcp-session-id") {
                client.headers.push(("Mcp-Session-Id", session.to_str()?.into()));
            }
            let body = json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string();
            client.with_body(body).send().await?;
        }
        Ok(client)
    }

    pub fn request(&self, method: &str, mut params: Value) -> Request {
        let mut headers = self.headers.clone();
        if self.era == Era::Stateless {
            headers.push(("Mcp-Method", method.into()));
            headers.extend(params["name"].as_str().map(|name| ("Mcp-Name", name.into())));
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.era.revision(),
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": about(),
            });
        }
        let body = json!({"jsonrpc": "2.0", "id": tool::SERIAL, "method": method, "params": params});
        Request { endpoint: self.endpoint.clone(), headers, body: body.to_string() }
    }

    /// The standing stream on which it hears of changes. Dropping it hangs up.
    pub async fn listen(&self) -> anyhow::Result<Incoming> {
        let filter = json!({"notifications": {"toolsListChanged": true}});
        let reply = match self.era {
            Era::Stateless => {
                self.request("subscriptions/listen", filter).open(Method::POST, &self.endpoint.path).await?
            }
            Era::Session => self.with_body(String::new()).open(Method::GET, &self.endpoint.path).await?,
        };
        let is_stream = reply.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
        ensure!(is_stream, "the reply was {} and no stream", reply.status());
        Ok(reply.into_body())
    }

    fn with_body(&self, body: String) -> Request {
        Request { endpoint: self.endpoint.clone(), headers: self.headers.clone(), body }
    }
}

impl Request {
    pub async fn send(self) -> anyhow::Result<http::Response<String>> {
        tokio::time::timeout(TIMEOUT, self.exchange()).await.context("no reply in time")?
    }

    /// Waits for as long as it takes. Dropping it hangs up.
    pub async fn exchange(self) -> anyhow::Result<http::Response<String>> {
        let path = self.endpoint.path.clone();
        self.exchange_at(Method::POST, &path).await
    }

    pub async fn exchange_at(self, method: Method, path: &str) -> anyhow::Result<http::Response<String>> {
        let (head, body) = self.open(method, path).await?.into_parts();
        let body = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
        ensure!(head.status.as_u16() < 400, "the reply was {}: {body}", head.status);
        Ok(http::Response::from_parts(head, body))
    }

    async fn open(self, method: Method, path: &str) -> anyhow::Result<http::Response<Incoming>> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.endpoint.port)).await?;
        stream.set_nodelay(true)?;
        let mut request =
            http::Request::builder().method(method).uri(path).header("Host", stream.peer_addr()?.to_string());
        for (name, value) in self.headers {
            request = request.header(name, value);
        }
        let mut sender = match self.endpoint.tls {
            Some(tls) => speak_http(tls.connect(Ipv4Addr::LOCALHOST.into(), stream).await?).await?,
            None => speak_http(stream).await?,
        };
        Ok(sender.send_request(request.body(Full::new(Bytes::from(self.body)))?).await?)
    }
}

pub async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> hyper::Result<SendRequest<Full<Bytes>>> {
    let (sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

fn about() -> Value {
    json!({"name": "bench", "version": "1"})
}
