//! HTTP to one gateway, with no token yet.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use model::{CLI_CLIENT, WebUrl};
use protocol::sse::{Decoder, Event};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Address, Failure};

/// Of silence. The gateway keeps a slow call's stream alive.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 256 * 1024 * 1024;
pub const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";

#[derive(Clone)]
pub struct HttpClient {
    /// For messages and saved logins. Requests go to [`HttpClient::gateway`].
    pub url: WebUrl,
    address: Address,
    gateway: Arc<OnceCell<WebUrl>>,
    inner: egress::Client,
}

/// An OAuth endpoint's answer that is about the request, and not about the gateway's health.
#[derive(Debug, thiserror::Error)]
#[error("{description}")]
pub struct OauthRefusal {
    pub code: String,
    description: String,
}

impl HttpClient {
    pub fn new(address: impl Into<Address>, ca_bundle: Option<&Path>) -> anyhow::Result<Self> {
        let address: Address = address.into();
        let url = address.likeliest().clone();
        let inner = egress::Client::for_command(&url, ca_bundle).map_err(|why| anyhow!(why))?;
        Ok(Self { url, address, gateway: Arc::default(), inner })
    }

    /// The gateway's own address. Where there are several readings the host is asked, with no token, since a wrong one
    /// would send the token to another of its applications.
    pub async fn gateway(&self) -> anyhow::Result<&WebUrl> {
        self.gateway.get_or_try_init(|| Box::pin(self.find_gateway())).await
    }

    async fn find_gateway(&self) -> anyhow::Result<WebUrl> {
        for url in self.address.longer() {
            let reply =
                self.send_to(url, Method::GET, SERVER_METADATA, HeaderMap::new(), Bytes::new()).await?;
            let (status, body) = (reply.status(), self.read(reply).await?);
            if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
                return Err(Failure::of_problem(status, &body).into());
            }
            let metadata: Value = serde_json::from_slice(&body).unwrap_or_default();
            if let Some(issuer) = metadata["issuer"].as_str().and_then(|issuer| issuer.parse::<WebUrl>().ok())
            {
                // Behind a proxy that strips `/mcp`, the gateway answers under `/mcp/mcp` as well.
                let is_named = |reading: &&WebUrl| reading.url().path() == issuer.url().path();
                return Ok(self.address.readings().find(is_named).unwrap_or(url).clone());
            }
        }
        Ok(self.url.clone())
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        self.send_to(self.gateway().await?, method, path, headers, body).await
    }

    async fn send_to(
        &self,
        url: &WebUrl,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        let request =
            Request::builder().method(method).uri(format!("{}{path}", url.without_trailing_slash()));
        let mut request = request.body(body).context("an argument can't be sent")?;
        *request.headers_mut() = headers;
        let sending = tokio::time::timeout(TIMEOUT, self.inner.send(request)).await;
        let reply =
            sending.map_err(|_| Failure::Unreachable(format!("{url} did not answer within {TIMEOUT:?}")))?;
        Ok(reply.map_err(|error| {
            Failure::Unreachable(format!("cannot reach a gateway at {url}: {error} ({})", advice(&error)))
        })?)
    }

    /// Posts a form to `/oauth/{endpoint}` as the command line's client.
    pub async fn oauth<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        fields: &[(&str, &str)],
    ) -> anyhow::Result<Result<T, OauthRefusal>> {
        let form = serde_urlencoded::to_string([fields, &[("client_id", CLI_CLIENT)]].concat())?;
        let headers = HeaderMap::from_iter([(
            CONTENT_TYPE,
            HeaderValue::from_static("application/x-www-form-urlencoded"),
        )]);
        let reply = self.send(Method::POST, &format!("/oauth/{endpoint}"), headers, form.into()).await?;
        if reply.status().is_success() {
            return self.json(reply).await.map(Ok);
        }
        let (status, body) = (reply.status(), self.read(reply).await?);
        let error: Value = serde_json::from_slice(&body).unwrap_or_default();
        match (error["error"].as_str(), error["error_description"].as_str()) {
            (Some(code), Some(description)) if matches!(status.as_u16(), 400..=403) => {
                Ok(Err(OauthRefusal { code: code.into(), description: description.into() }))
            }
            _ => Err(Failure::of_problem(status, &body).into()),
        }
    }

    pub async fn read(&self, reply: Response<Incoming>) -> Result<Bytes, Failure> {
        let reading =
            tokio::time::timeout(TIMEOUT, egress::read_body(reply.into_body(), MAX_REPLY_BYTES)).await;
        reading.map_err(|elapsed| self.broke_off(&elapsed))?.map_err(|error| self.broke_off(&error))
    }

    pub async fn json<T: DeserializeOwned>(&self, reply: Response<Incoming>) -> anyhow::Result<T> {
        let body = self.read(reply).await?;
        let parsed = serde_json::from_slice(if body.is_empty() { b"null" } else { &body });
        parsed.map_err(|_| {
            Failure::Unreachable(format!(
                "{} does not answer like a Toolgate gateway; check the address",
                self.url
            ))
            .into()
        })
    }

    /// It is an error if the gateway breaks the body off.
    pub async fn pieces(
        &self,
        reply: Response<Incoming>,
        mut take: impl FnMut(&[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut body = reply.into_body();
        while let Some(frame) =
            tokio::time::timeout(TIMEOUT, body.frame()).await.map_err(|elapsed| self.broke_off(&elapsed))?
        {
            frame.map_err(|error| self.broke_off(&error))?.data_ref().map_or(Ok(()), |piece| take(piece))?;
        }
        Ok(())
    }

    /// Each event of a stream. Any other body is one event with this name.
    pub async fn events(
        &self,
        reply: Response<Incoming>,
        name: &str,
        mut take: impl FnMut(Event) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        if reply.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
            return take(Event { name: name.into(), data: self.read(reply).await?.into() });
        }
        let mut decoder = Decoder::new(MAX_REPLY_BYTES);
        self.pieces(reply, |mut piece| {
            while let Some(event) = decoder.next(&mut piece)? {
                take(event)?;
            }
            Ok(())
        })
        .await
    }

    pub fn broke_off(&self, why: &dyn Display) -> Failure {
        Failure::Unreachable(format!(
            "the answer of {} broke off ({why}), so it is not whole; the request may have acted",
            self.url
        ))
    }
}

fn advice(error: &egress::Error) -> &'static str {
    match error {
        egress::Error::Connect(egress::Layer::Tls, why) if why.contains("CaUsedAsEndEntity") => {
            "its certificate is an authority's; make one with `basicConstraints=CA:FALSE`"
        }
        egress::Error::Connect(egress::Layer::Tls, _) => "for a private authority, set TOOLGATE_CA_BUNDLE",
        egress::Error::Connect(..) => {
            "is it running? For another, run `toolgate login URL` or set TOOLGATE_URL"
        }
        _ => "the request may have acted; if the gateway serves HTTPS, its address must start with https://",
    }
}
