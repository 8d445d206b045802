//! How commands reach a running gateway.

mod address;
mod arguments;
mod credential;
mod failure;
mod http_client;
mod logins;

use anyhow::Context;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use hyper::body::Incoming;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::address::Address;
pub use self::arguments::{ClientArgs, References};
pub use self::credential::Credential;
pub use self::failure::{Failure, cite_record};
pub use self::http_client::{HttpClient, SERVER_METADATA};
pub use self::logins::{Login, Logins, Purpose, Tokens};

pub struct Client {
    pub http: HttpClient,
    admin_http: Option<HttpClient>,
    pub credential: Credential,
    headers: HeaderMap,
}

impl Client {
    pub fn new(http: HttpClient, credential: Credential) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        Self { http, admin_http: None, credential, headers }
    }

    pub fn with_admin_port(
        self,
        url: Option<model::WebUrl>,
        ca_bundle: Option<&std::path::Path>,
    ) -> anyhow::Result<Self> {
        Ok(Self { admin_http: url.map(|url| HttpClient::new(url, ca_bundle)).transpose()?, ..self })
    }

    pub fn citing(mut self, References { commit, ticket }: References) -> anyhow::Result<Self> {
        for (name, text) in [(server::COMMIT_HEADER, commit), (server::TICKET_HEADER, ticket)] {
            if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
                self.headers.insert(
                    name,
                    HeaderValue::from_bytes(text.trim().as_bytes())
                        .context("a commit or a ticket is one line")?,
                );
            }
        }
        Ok(self)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.http.json(self.request(Method::GET, path, HeaderMap::new(), Bytes::new()).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> anyhow::Result<T> {
        self.http
            .json(self.request(Method::POST, path, HeaderMap::new(), serde_json::to_vec(body)?.into()).await?)
            .await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.http.json(self.request(Method::DELETE, path, HeaderMap::new(), Bytes::new()).await?).await
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        let separator = if path.contains('?') { '&' } else { '?' };
        loop {
            let page: server::Page<T> =
                self.get(&format!("{path}{separator}limit=1000&cursor={cursor}")).await?;
            items.extend(page.items);
            let Some(next) = page.next_cursor else { return Ok(items) };
            cursor = next;
        }
    }

    /// A body of any length, a piece at a time.
    pub async fn download(
        &self,
        path: &str,
        take: impl FnMut(&[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.http.pieces(self.request(Method::GET, path, HeaderMap::new(), Bytes::new()).await?, take).await
    }

    /// The reply, if it is a success.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        match self.exchange(method, path, headers, body).await? {
            reply if reply.status().is_success() => Ok(reply),
            reply => Err(self.refusal(path, reply).await.into()),
        }
    }

    /// The reply, whatever its status.
    pub async fn exchange(
        &self,
        method: Method,
        path: &str,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> anyhow::Result<Response<Incoming>> {
        let token = self.credential.token(&self.http, Purpose::of(path)).await?;
        let bearer =
            HeaderValue::try_from(format!("Bearer {token}")).context("the token is not one line of text")?;
        headers.extend(self.headers.clone());
        headers.insert(AUTHORIZATION, bearer);
        self.admin_http
            .as_ref()
            .filter(|_| Purpose::of(path) == Purpose::Admin)
            .unwrap_or(&self.http)
            .send(method, path, headers, body)
            .await
    }

    pub async fn refusal(&self, path: &str, reply: Response<Incoming>) -> Failure {
        let status = reply.status();
        match self.http.read(reply).await.map(|body| Failure::of_problem(status, &body)) {
            Ok(refused) if status == StatusCode::UNAUTHORIZED => {
                Failure::SignedOut(format!("{refused}; {}", self.credential.advice(Purpose::of(path))))
            }
            Ok(failure) | Err(failure) => failure,
        }
    }
}

/// For a path segment or a query's value.
pub fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
