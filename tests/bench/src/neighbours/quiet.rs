//! Those whose waits are measured: a caller at a steady pace, and an admin who sets locks.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::Method;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::abuses::Callers;
use super::connection::{Connection, Prepared};
use crate::stub;

const CALL_INTERVAL: Duration = Duration::from_millis(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_INTERVAL: Duration = Duration::from_millis(500);
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Timings {
    /// Of all requests, the failed ones too, in order.
    waits: Vec<Duration>,
    pub errors: Vec<String>,
    /// How far the benchmark itself fell behind its pace.
    pub latest_start: Duration,
}

impl Timings {
    pub fn count(&self) -> usize {
        self.waits.len()
    }

    pub fn percentile_ms(&self, rank: usize) -> f64 {
        self.waits[(self.count() * rank).div_ceil(100) - 1].as_secs_f64() * 1e3
    }
}

/// A call goes out on time however many still wait, on a new connection if need be, so a stall shows in every call that meets it.
pub async fn call(request: &Prepared, length: Duration) -> Timings {
    let (start, mut calls, mut timings) = (Instant::now(), JoinSet::new(), Timings::default());
    let (request, idle) = (Arc::new(request.clone()), Arc::new(Mutex::new(Vec::new())));
    for due in (0..).map(|number| start + CALL_INTERVAL * number).take_while(|due| *due < start + length) {
        sleep_until(due).await;
        let (request, idle, sent) = (request.clone(), idle.clone(), Instant::now());
        timings.latest_start = timings.latest_start.max(sent - due);
        calls.spawn(async move {
            let mut connection = stub::lock(&idle).pop().unwrap_or_else(Connection::new);
            let reply = timeout(CALL_TIMEOUT, connection.succeed(&request)).await;
            let error = reply.unwrap_or_else(|_| Err(anyhow!("no reply in {CALL_TIMEOUT:?}"))).err();
            stub::lock(&idle).extend(error.is_none().then_some(connection));
            (sent.elapsed(), error)
        });
    }
    for (wait, error) in calls.join_all().await {
        timings.waits.push(wait);
        timings.errors.extend(error.map(|error| format!("{error:#}")));
    }
    timings.waits.sort();
    timings
}

/// Sets and lifts a lock on a caller who makes no calls, again and again.
pub async fn lock(callers: &Callers, length: Duration) -> anyhow::Result<Timings> {
    let (end, mut connection, mut timings) = (Instant::now() + length, Connection::new(), Timings::default());
    let lock =
        callers.admin(Method::POST, "locks", &json!({"kind": "principal", "target": "service:absent"}));
    loop {
        sleep(LOCK_INTERVAL).await;
        let sent = Instant::now();
        let locked =
            timeout(LOCK_TIMEOUT, connection.succeed(&lock)).await.context("a lock got no reply")??;
        timings.waits.push(sent.elapsed());
        if Instant::now() + LOCK_INTERVAL >= end {
            timings.waits.sort();
            return Ok(timings);
        }
        let locked: Value = serde_json::from_str(&locked)?;
        let path = format!("locks/{}", locked["id"].as_str().context("the lock has no id")?);
        let lift = callers.admin(Method::DELETE, &path, &Value::Null);
        timeout(LOCK_TIMEOUT, connection.succeed(&lift)).await.context("a lock was not lifted")??;
    }
}
