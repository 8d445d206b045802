//! What each noisy neighbour sends. To measure another, add a variant.

use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;
use http::Method;
use serde_json::{Value, json};

use super::connection::{Connection, Prepared};
use super::noise::Abuse;
use crate::client::{Client, Endpoint, Request};
use crate::scenario::{Era, ORDINARY};
use crate::tool;

pub const ADMIN_KEY: &str = "the-admin-key-of-a-throw-away-benchmark";
pub const BUSY_SERVER: &str = "busy";
pub const LOOSE_SERVER: &str = "loose";
/// Together they have places for [`HELD_REQUESTS`].
pub const STALLED_SERVERS: usize = 8;
/// A little over the default of `max_concurrent_requests`.
pub const HELD_REQUESTS: usize = 10_100;
/// Before a request that was meant to hang is sent again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const PLACEHOLDER: &str = "@VALUE@";

/// Each comment is a row's title.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Neighbour {
    /// Nobody
    Nobody,
    /// An ordinary full load, the baseline
    Ordinary,
    /// 16 unfinished bodies of 16 MiB, with no role
    Bodies,
    /// 10,100 requests held open
    Requests,
    /// 1,200 calls of 60 KB that hang on another server
    Hanging,
    /// 15 calls of 2 MB of small numbers
    Numbers,
    /// 3 calls of 4.7 MB of nested objects
    Objects,
    /// 32 replies of 30 MB
    Replies,
    /// 4 calls of 8 MB nested 98 deep, with an idempotency key and no role
    Deep,
    /// 4 calls with 200 KB against a pattern that looks ahead
    Lookahead,
    /// 4 calls with 3,000 strings against a pattern that backtracks
    Backtracking,
    /// 32 calls of 64 KB, with no role
    Refused,
    /// A dry run of 30,000 operations
    DryRun,
    /// Writing one role among 10,000
    Roles,
}

/// The tokens of a user who has the role, and of one who has none.
pub struct Callers {
    pub port: u16,
    pub member: String,
    pub outsider: String,
}

pub fn stalled(number: usize) -> String {
    format!("{}-{number}", tool::STALLED_SERVER)
}

impl Neighbour {
    pub fn title(self) -> String {
        self.to_possible_value().and_then(|value| Some(value.get_help()?.to_string())).unwrap_or_default()
    }

    /// Builds every body, so that none is built during the measurement.
    pub(super) async fn prepare(self, callers: &Callers) -> anyhow::Result<Option<Abuse>> {
        let Callers { member, outsider, .. } = callers;
        let loose = async |key, json: &str| callers.call(member, LOOSE_SERVER, key, json).await;
        let hanging =
            async |number, bytes| callers.call(member, &stalled(number), "body", &words(bytes)).await;
        let (connections, pause, requests) = match self {
            Self::Nobody => return Ok(None),
            Self::Ordinary => {
                let client = Client::connect(callers.port, Era::Stateless, member).await?;
                let call = client.request("tools/call", tool::call_params(BUSY_SERVER)?);
                (ORDINARY.connections as usize, Duration::ZERO, vec![call.into()])
            }
            Self::Bodies => {
                let mut call = callers.call(outsider, BUSY_SERVER, "body", &words((16 << 20) - 4096)).await?;
                call.is_unfinished = true;
                (16, RETRY_PAUSE, vec![call])
            }
            Self::Requests => {
                let mut calls = Vec::new();
                for number in 0..STALLED_SERVERS {
                    calls.push(hanging(number, 60).await?);
                }
                (HELD_REQUESTS, RETRY_PAUSE, calls)
            }
            Self::Hanging => (1200, RETRY_PAUSE, vec![hanging(0, 60_000).await?]),
            Self::Numbers => (15, Duration::ZERO, vec![loose("data", &list("1", 990_000)).await?]),
            Self::Objects => (3, Duration::ZERO, vec![loose("data", &list(&nested(20, "1"), 38_500)).await?]),
            Self::Replies => (32, Duration::ZERO, vec![loose("large_reply", "true").await?]),
            Self::Deep => {
                let path = format!("/v1/tools/{LOOSE_SERVER}/{}", tool::NAME);
                let mut call = callers.plain(outsider, &path, nested(97, &list(&words(20), 350_000)));
                call.headers.push(("Idempotency-Key", "deep".into()));
                (4, Duration::ZERO, vec![call.into()])
            }
            Self::Lookahead => (4, Duration::ZERO, vec![loose("code", &letters(200_000)).await?]),
            Self::Backtracking => (4, Duration::ZERO, vec![loose("names", &list(&letters(30), 3000)).await?]),
            Self::Refused => {
                (32, Duration::ZERO, vec![callers.call(outsider, BUSY_SERVER, "body", &words(64_000)).await?])
            }
            Self::DryRun => {
                let document = tool::document((0..30_000).map(tool::numbered));
                let base_url = format!("http://127.0.0.1:{}", callers.port);
                let server = json!({"name": "large", "rest": {"document": document, "base_url": base_url}});
                let apply =
                    callers.admin(Method::POST, "apply", &json!({"dry_run": true, "servers": [server]}));
                (1, Duration::ZERO, vec![apply])
            }
            Self::Roles => {
                let roles = Value::from_iter((0..10_000).map(|number| role(number, number)));
                let apply = callers.admin(Method::POST, "apply", &json!({"roles": roles}));
                Connection::new().succeed(&apply).await.context("the roles were not stored")?;
                // They take turns, so that each write changes something.
                let writes = [1, 2].map(|team| callers.admin(Method::PUT, "roles/team-0", &role(0, team)));
                (1, Duration::from_millis(100), writes.into())
            }
        };
        Ok(Some(Abuse { requests, connections, pause }))
    }
}

impl Callers {
    pub(super) fn admin(&self, method: Method, path: &str, body: &Value) -> Prepared {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Prepared { method, answer: "", ..self.plain(ADMIN_KEY, &format!("/admin/v1/{path}"), body).into() }
    }

    fn plain(&self, token: &str, path: &str, body: String) -> Request {
        let headers =
            vec![("Authorization", format!("Bearer {token}")), ("Content-Type", "application/json".into())];
        Request { endpoint: Endpoint::at(self.port, path), headers, body }
    }

    /// The usual call with one more argument. It goes to the server's own endpoint, which passes on whole results.
    async fn call(&self, token: &str, server: &str, key: &str, json: &str) -> anyhow::Result<Prepared> {
        let endpoint = Endpoint::at(self.port, &format!("/mcp/servers/{server}"));
        let mut params = tool::call_params(server)?;
        (params["name"], params["arguments"][key]) = (tool::NAME.into(), PLACEHOLDER.into());
        let mut request =
            Client::connect(endpoint, Era::Stateless, token).await?.request("tools/call", params);
        request.body = request.body.replace(&format!("\"{PLACEHOLDER}\""), json);
        Ok(request.into())
    }
}

fn role(number: usize, team: usize) -> Value {
    json!({
        "name": format!("team-{number}"),
        "members": [format!("group:corp/team-{team}")],
        "rules": [{"allow": [format!("{BUSY_SERVER}/*")]}],
    })
}

/// A JSON string of random words, which the database can't compress away.
fn words(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String =
        (1..=bytes).map(|place| if place % 8 == 0 { ' ' } else { random.lowercase() }).collect();
    format!("\"{text}\"")
}

fn letters(count: usize) -> String {
    format!("\"{}\"", "a".repeat(count))
}

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

fn nested(depth: usize, innermost: &str) -> String {
    format!("{}{innermost}{}", r#"{"a":"#.repeat(depth), "}".repeat(depth))
}
