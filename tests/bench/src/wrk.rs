//! The load: one run of wrk, in which every reply must be a success.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;

use crate::client::Request;
use crate::machine::Machine;
use crate::tool;

/// As wide as [`tool::SERIAL`].
const FIRST_SERIAL: u64 = 100_000_000_000;
const SERIALS_PER_RUN: u64 = 100_000_000;

pub struct Wrk<'a> {
    machine: &'a Machine,
    script: PathBuf,
    requests: PathBuf,
    next_serial: u64,
}

/// Requests that are sent in turn, and what each reply must have.
pub struct Job {
    pub requests: Vec<Request>,
    pub answer: String,
    pub least_bytes: usize,
}

#[derive(Deserialize)]
pub struct Load {
    pub successes: u64,
    pub duration_us: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    replies: u64,
    socket_errors: u64,
}

impl<'a> Wrk<'a> {
    pub fn new(machine: &'a Machine, folder: &Path) -> anyhow::Result<Self> {
        let script = folder.join("wrk.lua");
        std::fs::write(&script, include_str!("wrk.lua"))?;
        Ok(Self { machine, script, requests: folder.join("requests"), next_serial: FIRST_SERIAL })
    }

    pub async fn run(&mut self, job: &Job, connections: u32, seconds: u64) -> anyhow::Result<Load> {
        std::fs::write(&self.requests, Vec::from_iter(job.requests.iter().map(on_the_wire)).join("\0"))?;
        let mut wrk = self.machine.pinned(self.machine.load_core, &self.machine.wrk);
        wrk.args(["--threads=1", "--timeout=10s", "--script"]).arg(&self.script);
        wrk.args([format!("--connections={connections}"), format!("--duration={seconds}s")]);
        wrk.arg(format!("http://127.0.0.1:{}", job.requests[0].endpoint.port)).arg("--").arg(&self.requests);
        wrk.args([
            tool::SERIAL.to_string(),
            self.next_serial.to_string(),
            job.answer.clone(),
            job.least_bytes.to_string(),
        ]);
        self.next_serial += SERIALS_PER_RUN;

        let output = wrk.output().await?;
        let [printed, complaint] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        let load: Load = serde_json::from_str(printed.lines().last().unwrap_or_default())
            .ok()
            .with_context(|| format!("wrk ended with {} and no figures: {complaint}", output.status))?;
        let Load { successes, replies, socket_errors, .. } = load;
        let failures = replies - successes;
        ensure!(failures == 0, "{failures} of {replies} replies were no success; the first: {complaint}");
        ensure!(socket_errors == 0, "wrk met {socket_errors} socket errors or timeouts");
        ensure!(successes > 0, "no call was answered");
        Ok(load)
    }
}

fn on_the_wire(Request { endpoint, headers, body }: &Request) -> String {
    head(endpoint.port, &endpoint.path, headers, body.len()) + body
}

/// All of a POST but its body.
pub fn head(port: u16, path: &str, headers: &[(&str, String)], length: usize) -> String {
    let headers: String = headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
    format!("POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{headers}Content-Length: {length}\r\n\r\n")
}
