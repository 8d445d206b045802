//! Embeddings from an OpenAI-compatible API.

use bytes::Bytes;
use egress::Client;
use http::{Request, StatusCode, header};
use model::{Secret, WebUrl, clip};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::bearer::bearer;
use crate::vectors::MAX_DIMENSIONS;

/// Room for a number written in full, on an indented line of its own.
const MAX_REPLY_BYTES_PER_TEXT: usize = MAX_DIMENSIONS * 40;

pub(crate) struct Endpoint {
    pub id: String,
    url: Url,
    model: String,
    key: Option<Secret>,
    client: Client,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub fn new(base: &WebUrl, model: &str, key: Option<&Secret>, client: &Client) -> Result<Self, String> {
        if let Some(key) = key {
            bearer(key.value().ok_or("`search.api_key` has no value")?, "`search.api_key`")?;
        }
        let mut url = base.url();
        url.set_path(&format!("{}/embeddings", url.path().trim_end_matches('/')));
        // The query is left out, since it may hold a credential.
        let id = format!("{model}@{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self { id, url, model: model.into(), key: key.cloned(), client: client.clone() })
    }

    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        self.ask(texts).await.map_err(|problem| format!("the embeddings endpoint failed: {problem}"))
    }

    async fn ask(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let mut request = Request::post(self.url.as_str()).header(header::CONTENT_TYPE, "application/json");
        if let Some(key) = self.key() {
            request = request.header(header::AUTHORIZATION, bearer(key, "`search.api_key`")?);
        }
        let body = Bytes::from(json!({"model": self.model, "input": texts}).to_string());
        let request = request.body(body).map_err(|error| error.to_string())?;
        let reply = self.client.fetch(request, texts.len() * MAX_REPLY_BYTES_PER_TEXT).await;
        let reply = reply.map_err(|error| error.to_string())?;
        if !reply.status().is_success() {
            return Err(self.refusal(reply.status(), reply.body()));
        }
        // serde's own message would quote the reply.
        let Reply { mut data } =
            serde_json::from_slice(reply.body()).map_err(|_| "its reply is not a list of embeddings")?;
        if data.len() != texts.len() {
            return Err(format!("it gave {} vectors for {} texts", data.len(), texts.len()));
        }
        data.sort_by_key(|row| row.index);
        Ok(data.into_iter().map(|row| row.embedding).collect())
    }

    fn key(&self) -> Option<&str> {
        self.key.as_ref().and_then(Secret::value).map(str::trim)
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> String {
        // These replies often repeat a part of the key, which no replacement would find.
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return format!("it answered {status}: check `search.api_key`");
        }
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        match body["error"]["message"].as_str().or(body["error"].as_str()) {
            Some(message) => {
                let message =
                    self.key().map_or_else(|| message.into(), |key| message.replace(key, "[redacted]"));
                format!("it answered {status}: {}", clip(&message, 200).replace(char::is_control, " "))
            }
            None => format!("it answered {status}"),
        }
    }
}
