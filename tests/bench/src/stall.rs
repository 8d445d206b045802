//! Calls that fill the stalled server's places and its queue, and keep them full.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use tokio::task::JoinSet;

use crate::client::{Client, Request};
use crate::stub::Stub;
use crate::{process, tool};

/// The gateway's defaults, which its file leaves alone. [`Stall::fill`] fails if they change.
pub const RUNNING: usize = 256;
pub const QUEUED: usize = 1024;

/// A connection for each call, one more for each that runs, and some for everything else.
const OPEN_FILES: usize = 2 * RUNNING + QUEUED + 512;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Stall {
    open: JoinSet<anyhow::Result<http::Response<String>>>,
    /// Serials count from 1, far below wrk's.
    last_serial: i64,
}

impl Stall {
    pub fn new() -> anyhow::Result<Self> {
        let limit = process::open_file_limit()?;
        ensure!(limit >= OPEN_FILES, "`ulimit -n` is {limit}; the benchmark needs {OPEN_FILES}");
        Ok(Self::default())
    }

    /// Sends one call too many, since only a refusal shows that the queue is full.
    pub async fn fill(&mut self, client: &Client, stub: &Stub) -> anyhow::Result<()> {
        for _ in 0..=RUNNING + QUEUED {
            let call = self.next_call(client)?;
            self.open.spawn(call.exchange());
        }
        let first = tokio::time::timeout(TIMEOUT, self.open.join_next()).await.ok().flatten();
        expect_refusal(&first.context("the stalled server's queue did not fill")???)?;
        wait_until_held(stub, RUNNING).await
    }

    /// Checks that it stayed full, and hangs up on every call.
    pub async fn release(&mut self, client: &Client, stub: &Stub) -> anyhow::Result<()> {
        if let Some(ended) = self.open.try_join_next() {
            bail!("a stalled call ended during the run: {}", ended??.body());
        }
        expect_refusal(&self.next_call(client)?.send().await?)?;
        ensure!(stub.held_calls() == RUNNING, "the stub holds {} calls, not {RUNNING}", stub.held_calls());
        self.open.shutdown().await;
        wait_until_held(stub, 0).await
    }

    /// Of every call sent, whether it ran, waited or was refused.
    pub fn serials(&self) -> Vec<i64> {
        (1..=self.last_serial).collect()
    }

    fn next_call(&mut self, client: &Client) -> anyhow::Result<Request> {
        self.last_serial += 1;
        let mut params = tool::call_params(tool::STALLED_SERVER)?;
        params["arguments"]["serial"] = self.last_serial.into();
        Ok(client.request("tools/call", params))
    }
}

fn expect_refusal(reply: &http::Response<String>) -> anyhow::Result<()> {
    let body = reply.body();
    let is_full = body.contains(&format!("at its limit of {RUNNING} concurrent calls"));
    ensure!(is_full, "the stalled server should be full, but the reply was {body}");
    Ok(())
}

async fn wait_until_held(stub: &Stub, count: usize) -> anyhow::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while stub.held_calls() != count {
        ensure!(Instant::now() < deadline, "the stub holds {} calls, not {count}", stub.held_calls());
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}
