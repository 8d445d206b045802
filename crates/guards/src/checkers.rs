//! Asking a service outside the gateway what it finds.

mod presidio;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use authn::SigningKeys;
use bytes::Bytes;
use egress::{Egress, Trust};
use futures_util::future::{OptionFuture, join};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http::request::Builder;
use inspection::Document;
use policy::Guard;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::verdict::Report;
use crate::{GuardMetrics, Part};

/// Bound (Guards): The content that is sent to an outside checker at once, and its reply. More counts as the checker's failure.
const MAX_BYTES: usize = 4 * 1024 * 1024;
const MAX_KIND_BYTES: usize = 64;

pub struct Checkers {
    pub egress: Egress,
    pub signing_keys: Arc<SigningKeys>,
    /// The issuer of a webhook's signature.
    pub public_url: String,
    pub metrics: GuardMetrics,
}

/// What a webhook is told of the call.
#[derive(Serialize)]
pub struct About {
    pub principal: String,
    pub client: Option<String>,
    pub method: &'static str,
    pub server: String,
    /// Every resource is `resource:*`, since its URI is content.
    pub tool: String,
}

/// No message quotes the checker's reply, which may repeat the content.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the content is over the limit of {MAX_BYTES} bytes")]
    TooLarge,
    #[error("it did not answer within {0:?}")]
    TimedOut(Duration),
    #[error(transparent)]
    Request(#[from] http::Error),
    #[error(transparent)]
    Network(#[from] egress::Error),
    #[error("it answered HTTP {0}")]
    Status(StatusCode),
    #[error("its reply is not {0}")]
    Unusable(&'static str),
}

impl Checkers {
    /// A report for each checker of the guard.
    pub(crate) async fn ask<'g>(
        &self,
        guard: &'g Arc<Guard>,
        trust: Trust,
        about: &About,
        part: Part,
        json: &str,
        document: &Document<'_>,
    ) -> Vec<Report<'g>> {
        let (settings, client) = (&guard.definition, self.egress.client(trust));
        let question = webhook::Question::new(guard, about, part, json);
        let of_webhook =
            settings.webhook.as_ref().map(|hook| webhook::ask(self, client, hook, guard, question, document));
        let of_presidio =
            settings.presidio.as_ref().map(|presidio| presidio::ask(client, presidio, guard, document));
        let (of_webhook, of_presidio) =
            join(OptionFuture::from(of_webhook), OptionFuture::from(of_presidio)).await;
        let failed = |failure: Failure| {
            tracing::warn!(guard = guard.name(), %failure, "a guard's checker failed");
            self.metrics.count_failure(guard.name());
            Report::failed(guard, failure.to_string())
        };
        let reports = of_webhook.into_iter().chain(of_presidio).map(|outcome| outcome.unwrap_or_else(failed));
        reports.map(|report| Report { is_from_checker: true, ..report }).collect()
    }
}

/// `form` says what the reply should have been.
async fn post<T: DeserializeOwned>(
    client: &egress::Client,
    request: Builder,
    body: String,
    timeout: Duration,
    form: &'static str,
) -> Result<T, Failure> {
    let request = request.header(CONTENT_TYPE, "application/json").body(Bytes::from(body))?;
    let reply = tokio::time::timeout(timeout, client.fetch(request, MAX_BYTES)).await;
    let reply = reply.map_err(|_| Failure::TimedOut(timeout))??;
    if !reply.status().is_success() {
        return Err(Failure::Status(reply.status()));
    }
    serde_json::from_slice(reply.body()).map_err(|_| Failure::Unusable(form))
}

/// A kind reaches callers and records, so a checker can't put a sentence or a value's punctuation there.
fn as_kind(word: &str) -> Arc<str> {
    let is_word = word.len() <= MAX_KIND_BYTES
        && word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-. ".contains(&byte));
    if is_word { word.to_ascii_lowercase().replace(' ', "_").into() } else { "other".into() }
}
