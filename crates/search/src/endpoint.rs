//! Embeddings from an OpenAI-compatible API.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use bytes::Bytes;
use egress::Client;
use http::{Request, StatusCode, header};
use model::{Secret, WebUrl, clip};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::Purpose;
use crate::bearer::{BadToken, bearer};
use crate::vectors::MAX_DIMENSIONS;

/// No model refuses a text this short for its length.
const SHORTEST_CUT_BYTES: usize = 128;

/// Room for a number written in full, on an indented line of its own.
const MAX_REPLY_BYTES_PER_TEXT: usize = MAX_DIMENSIONS * 40;

pub(crate) struct Endpoint {
    pub id: String,
    url: Url,
    model: String,
    pub key: Mutex<Option<Secret>>,
    client: Client,
    /// The most texts in a request. Services differ and do not say, so it is learned from their refusals.
    batch_size: AtomicUsize,
    /// Some models must be told whether a text is a query. Other services refuse that field.
    needs_input_type: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("`search.api_key` has no value")]
    NoKey,
    #[error(transparent)]
    Key(#[from] BadToken),
    #[error(transparent)]
    Request(#[from] http::Error),
    #[error(transparent)]
    Egress(#[from] egress::Error),
    /// It may take fewer texts, or shorter ones.
    #[error("{0}")]
    TooMuch(String),
    #[error("{0}")]
    Refused(String),
    #[error("its reply is not a list of embeddings")]
    Unreadable,
    #[error("it gave {vectors} vectors for {texts} texts")]
    Count { vectors: usize, texts: usize },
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
    pub fn new(
        base: &WebUrl,
        model: &str,
        key: Option<&Secret>,
        client: &Client,
    ) -> Result<Self, EndpointError> {
        if let Some(key) = key {
            bearer(key.value().ok_or(EndpointError::NoKey)?, "`search.api_key`")?;
        }
        let mut url = base.url();
        url.set_path(&format!(
            "{}/embeddings",
            url.path().trim_end_matches('/').trim_end_matches("/embeddings")
        ));
        // The query is left out, since it may hold a credential.
        let id = format!("{model}@{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self {
            id,
            url,
            model: model.into(),
            key: key.cloned().into(),
            client: client.clone(),
            batch_size: usize::MAX.into(),
            needs_input_type: false.into(),
        })
    }

    pub async fn embed(
        &self,
        mut texts: Vec<String>,
        purpose: Purpose,
    ) -> Result<Vec<Vec<f32>>, EndpointError> {
        let (mut size, mut is_typed) = (self.batch_size.load(Relaxed), self.needs_input_type.load(Relaxed));
        let (mut vectors, mut was_cut) = (Vec::new(), false);
        while vectors.len() < texts.len() {
            let rest = &mut texts[vectors.len()..];
            let count = size.min(rest.len());
            match self.ask(&rest[..count], is_typed.then_some(purpose)).await {
                Ok(more) => vectors.extend(more),
                Err(EndpointError::TooMuch(why)) if !is_typed && why.contains("input_type") => {
                    is_typed = true
                }
                Err(EndpointError::TooMuch(_)) if count > 1 => size = count / 2,
                Err(EndpointError::TooMuch(_)) if rest[0].len() > SHORTEST_CUT_BYTES => {
                    rest[0] = clip(&rest[0], rest[0].len() / 2).into();
                    was_cut = true;
                }
                Err(error) => return Err(error),
            }
        }
        // Only what has worked is kept, and one long text says nothing of how many it takes.
        self.needs_input_type.store(is_typed, Relaxed);
        if !was_cut {
            self.batch_size.fetch_min(size, Relaxed);
        }
        Ok(vectors)
    }

    async fn ask(
        &self,
        texts: &[String],
        input_type: Option<Purpose>,
    ) -> Result<Vec<Vec<f32>>, EndpointError> {
        let mut request = Request::post(self.url.as_str()).header(header::CONTENT_TYPE, "application/json");
        let key = self.key.lock().clone();
        let key = key.as_ref().and_then(Secret::value).map(str::trim);
        if let Some(key) = key {
            request = request.header(header::AUTHORIZATION, bearer(key, "`search.api_key`")?);
        }
        let mut body = json!({"model": self.model, "input": texts});
        match input_type {
            Some(Purpose::Query) => body["input_type"] = "query".into(),
            Some(Purpose::Documents) => body["input_type"] = "passage".into(),
            None => {}
        }
        let request = request.body(Bytes::from(body.to_string()))?;
        let reply = self.client.fetch(request, texts.len() * MAX_REPLY_BYTES_PER_TEXT).await?;
        if !reply.status().is_success() {
            let why = Self::refusal(reply.status(), reply.body(), key);
            // llama.cpp answers 500 to an input that is too large.
            let is_too_much = matches!(reply.status().as_u16(), 400 | 413 | 422) || why.contains("too large");
            return Err(if is_too_much { EndpointError::TooMuch(why) } else { EndpointError::Refused(why) });
        }
        // serde's own message would quote the reply.
        let Reply { mut data } =
            serde_json::from_slice(reply.body()).map_err(|_| EndpointError::Unreadable)?;
        if data.len() != texts.len() {
            return Err(EndpointError::Count { vectors: data.len(), texts: texts.len() });
        }
        data.sort_by_key(|row| row.index);
        Ok(data.into_iter().map(|row| row.embedding).collect())
    }

    fn refusal(status: StatusCode, body: &[u8], key: Option<&str>) -> String {
        // These replies often repeat a part of the key, which no replacement would find.
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return format!("it answered {status}: check `search.api_key`");
        }
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let places = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
        match places.into_iter().find_map(Value::as_str) {
            Some(message) => {
                let message = secrets::redact_known(message, key);
                format!("it answered {status}: {}", clip(&message, 200).replace(char::is_control, " "))
            }
            None => format!("it answered {status}"),
        }
    }
}
