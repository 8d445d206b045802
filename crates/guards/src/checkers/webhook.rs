//! The operator's own checker. `docs/reference/guards.md` describes the exchange.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::Utc;
use http::Request;
use inspection::{Document, KnownValue, find_values};
use model::digest::sha256;
use model::{Direction, GuardWebhook};
use policy::Guard;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::{About, Checkers, Failure, MAX_BYTES, as_kind, post};
use crate::Part;
use crate::screen::prepare_for;
use crate::verdict::Report;

/// Not that of an access token or an assertion, so neither the gateway nor a backend takes it for one.
const TYPE: &str = "toolgate-guard+jwt";
const LIFETIME_SECONDS: i64 = 120;

#[derive(Serialize)]
pub(super) struct Question<'a> {
    guard: &'a str,
    direction: Direction,
    part: &'static str,
    #[serde(flatten)]
    about: &'a About,
    #[serde(skip)]
    json: &'a str,
}

#[derive(Deserialize)]
struct Reply {
    findings: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    kind: String,
    value: Option<String>,
}

impl<'a> Question<'a> {
    pub fn new(guard: &'a Guard, about: &'a About, part: Part, json: &'a str) -> Self {
        Self { guard: guard.name(), direction: part.direction(), part: part.as_str(), about, json }
    }

    fn body(&self, text: &str) -> Result<String, Failure> {
        #[derive(Serialize)]
        struct Body<'b> {
            #[serde(flatten)]
            question: &'b Question<'b>,
            content: &'b RawValue,
            text: &'b str,
        }
        let content = serde_json::from_str(self.json).ok().filter(|_| self.json.len() <= MAX_BYTES);
        let body = Body { question: self, content: content.ok_or(Failure::TooLarge)?, text };
        Ok(serde_json::to_string(&body).expect("it has only string keys"))
    }
}

pub(super) async fn ask<'g>(
    checkers: &Checkers,
    client: &egress::Client,
    webhook: &GuardWebhook,
    guard: &'g Arc<Guard>,
    question: Question<'_>,
    document: &Document<'_>,
) -> Result<Report<'g>, Failure> {
    let (body, now) = (question.body(document.text())?, Utc::now().timestamp());
    let claims = json!({
        "iss": checkers.public_url,
        "aud": webhook.url,
        "iat": now,
        "exp": now + LIFETIME_SECONDS,
        "body_sha256": hex::encode(sha256(&body)),
    });
    let request = Request::post(webhook.url.url().as_str())
        .header("toolgate-signature", checkers.signing_keys.sign(TYPE, &claims));
    let Reply { findings } =
        post(client, request, body, webhook.timeout(), r#"{"findings": [{"kind": …}, …]}"#).await?;
    let known = |Found { kind, value }| KnownValue { kind: as_kind(&kind), text: value.unwrap_or_default() };
    let values = Vec::from_iter(BTreeSet::from_iter(findings.into_iter().map(known)));
    prepare_for(document.text()).await;
    let (indices, matches): (Vec<_>, _) = find_values(document.text(), &values).into_iter().unzip();
    let mut is_placed = vec![false; values.len()];
    indices.into_iter().for_each(|index| is_placed[index] = true);
    // One that repeats another, or is a part of it, has no match of its own.
    let placed = values.iter().zip(&is_placed).filter(|(_, is_placed)| **is_placed);
    let placed = Vec::from_iter(placed.map(|(value, _)| value.text.as_str())).join("\0");
    let unplaced = values
        .iter()
        .zip(is_placed)
        .filter(|(value, is_placed)| !is_placed && (value.text.is_empty() || !placed.contains(&value.text)));
    let unplaced = unplaced.map(|(value, _)| value.kind.clone()).collect();
    Ok(Report { unplaced, has_seen_all: true, ..Report::of(guard, matches) })
}
