//! Everything that runs during the benchmark, and one measurement of it.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::client::Client;
use crate::database::Database;
use crate::machine::Machine;
use crate::process::Process;
use crate::proxy::Proxy;
use crate::scenario::{Hop, Scenario};
use crate::stall::Stall;
use crate::stub::Stub;
use crate::wrk::{Job, Wrk};
use crate::{gateway_file, job, report};

pub struct Rig<'a> {
    pub stub: Stub,
    machine: &'a Machine,
    binary: &'a Path,
    database: &'a Database,
    nginx: Proxy,
    stall: Stall,
    wrk: Wrk<'a>,
    tokens: Vec<String>,
    /// Last, so that it outlives the processes that write to it.
    folder: TempDir,
}

/// The figures of one run. CPU is per request.
#[derive(Clone)]
pub struct Sample {
    pub cpu_us: f64,
    pub postgres_cpu_us: f64,
    pub per_second: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    pub peak_resident_bytes: f64,
}

impl<'a> Rig<'a> {
    pub async fn start(
        machine: &'a Machine,
        binary: &'a Path,
        database: &'a Database,
        stub: Stub,
    ) -> anyhow::Result<Self> {
        let (stall, folder) = (Stall::new()?, TempDir::with_prefix("toolgate-bench-")?);
        let (nginx, wrk) =
            (Proxy::nginx(machine, folder.path(), &stub).await?, Wrk::new(machine, folder.path())?);
        let tokens = vec![stub.issuer.token(0)?];
        Ok(Self { stub, machine, binary, database, nginx, stall, wrk, tokens, folder })
    }

    pub async fn run(&mut self, scenario: &Scenario, seconds: u64) -> anyhow::Result<Sample> {
        for user in self.tokens.len()..scenario.principals {
            self.tokens.push(self.stub.issuer.token(user)?);
        }
        let sample = match scenario.hop {
            // nginx is idle, as a hop that costs nothing would be.
            Hop::Nothing => {
                self.warm_up_and_measure(scenario, self.stub.port, self.nginx.process, seconds).await
            }
            Hop::Nginx => {
                self.warm_up_and_measure(scenario, self.nginx.port, self.nginx.process, seconds).await
            }
            Hop::Gateway => self.run_gateway(scenario, seconds).await,
        };
        sample.context(scenario.name)
    }

    pub fn calls_to_stalled_server(&self) -> Vec<i64> {
        self.stall.serials()
    }

    pub fn token(&self) -> &str {
        &self.tokens[0]
    }

    pub async fn start_gateway(&self, scenario: &Scenario) -> anyhow::Result<Proxy> {
        let config = gateway_file::of(scenario, &self.stub, &self.database.url);
        self.start_gateway_with(&config, gateway_file::variables(scenario, &self.stub)).await
    }

    pub async fn start_gateway_with(
        &self,
        config: &Value,
        variables: Vec<(&str, String)>,
    ) -> anyhow::Result<Proxy> {
        Proxy::gateway(self.machine, self.binary, self.folder.path(), config, variables).await
    }

    /// Each run has a process of its own, so that none pays for another's memory or background work.
    async fn run_gateway(&mut self, scenario: &Scenario, seconds: u64) -> anyhow::Result<Sample> {
        let mut gateway = self.start_gateway(scenario).await?;
        gateway.wait_for_tools(self.token(), scenario.tools).await?;
        let client = Client::connect(gateway.port, scenario.era, self.token()).await?;
        if scenario.beside_stall {
            self.stall.fill(&client, &self.stub).await?;
        }
        let sample = self.warm_up_and_measure(scenario, gateway.port, gateway.process, seconds).await;
        if scenario.beside_stall {
            self.stall.release(&client, &self.stub).await?;
        }
        report::complaints(&gateway.stop().await?);
        ensure!(
            (self.stub.take_span_exports() > 0) == scenario.is_guarded,
            "spans were not exported as they should be"
        );
        sample
    }

    async fn warm_up_and_measure(
        &mut self,
        scenario: &Scenario,
        port: u16,
        process: Process,
        seconds: u64,
    ) -> anyhow::Result<Sample> {
        let job = job::of(scenario, port, &self.tokens[..scenario.principals]).await?;
        self.wrk.run(&job, scenario.connections, scenario.warm_up_seconds()).await?;
        process.forget_peak()?;
        self.measure(&job, scenario.connections, process, seconds).await
    }

    pub async fn measure(
        &mut self,
        job: &Job,
        connections: u32,
        process: Process,
        seconds: u64,
    ) -> anyhow::Result<Sample> {
        let postgres = self.database.postmaster;
        let (hop_before, postgres_before) = (process.cpu()?, postgres.cpu()?);
        let load = self.wrk.run(job, connections, seconds).await?;
        let (hop_after, postgres_after) = (process.cpu()?, postgres.cpu()?);
        let requests = load.successes as f64;
        Ok(Sample {
            cpu_us: hop_after.saturating_sub(hop_before).as_micros() as f64 / requests,
            postgres_cpu_us: postgres_after.saturating_sub(postgres_before).as_micros() as f64 / requests,
            per_second: requests / (load.duration_us / 1e6),
            p50_us: load.p50_us,
            p99_us: load.p99_us,
            peak_resident_bytes: process.peak_resident_bytes()?,
        })
    }
}
