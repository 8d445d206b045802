//! The benchmark: what a `tools/call` costs through the gateway, beside a bare nginx hop.

mod certificate;
mod client;
mod command_line;
mod console;
mod database;
mod gateway_file;
mod issuer;
mod job;
mod machine;
mod neighbours;
mod other_gateway;
mod process;
mod proxy;
mod report;
mod rig;
mod scenario;
mod soak;
mod stall;
mod streams;
mod stub;
mod tables;
mod tool;
mod trail;
mod wrk;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::{Parser, value_parser};
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use crate::database::Database;
use crate::machine::Machine;
use crate::rig::Rig;
use crate::stub::Stub;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures the gateway beside a bare nginx hop. Fails on a bad reply or a missing audit record, never
/// on a figure.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    tables: tables::Flags,
    /// The gateway's binary [default: `toolgate` beside this program]
    #[arg(long, value_name = "PATH")]
    gateway: Option<PathBuf>,
    /// A throw-away PostgreSQL on 127.0.0.1; tests/bench/run starts one
    #[arg(long, value_name = "URL", env = "TOOLGATE_TEST_POSTGRES", hide_env_values = true)]
    postgres: Url,
    #[command(subcommand)]
    instead: Option<Instead>,
}

#[derive(Clone, Copy, clap::Args)]
struct Length {
    /// The length of one run
    #[arg(long, global = true, default_value_t = 3, value_parser = value_parser!(u64).range(1..=300))]
    seconds: u64,
    /// How many times each scenario runs
    #[arg(long, global = true, default_value_t = 5, value_parser = value_parser!(u64).range(1..=100))]
    rounds: u64,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Measure the calls through any other gateway instead
    Other(other_gateway::Flags),
    /// Measure queries, export and verification on a long audit trail instead
    Trail(trail::Flags),
    /// Measure `toolgate call` as a whole process instead
    Cli,
    /// Measure the console's pages, with 10,000 tools and a million records, instead
    Console,
    /// Measure the memory of 10,000 idle streams instead
    Streams,
    /// Watch memory, descriptors and child processes while clients come and go instead
    Soak(soak::Flags),
    #[command(hide = true)]
    StdioStub,
}

// One thread, which serves the stub while the driver waits for wrk.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Flags::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(flags: Flags) -> anyhow::Result<()> {
    let binary = match &flags.gateway {
        Some(path) => path.clone(),
        None => std::env::current_exe()?.with_file_name("toolgate"),
    };
    let binary = binary.canonicalize().with_context(|| format!("no gateway at {}", binary.display()))?;
    let other = match &flags.instead {
        Some(Instead::Trail(trail)) => return trail::measure(trail, &flags.postgres, &binary).await,
        Some(Instead::Cli) => return command_line::measure(&flags.postgres, &binary).await,
        Some(Instead::Console) => return console::measure(&flags.postgres, &binary).await,
        Some(Instead::Streams) => return streams::measure(&flags.postgres, &binary).await,
        Some(Instead::Soak(soak)) => return soak::measure(soak, &flags.postgres, &binary).await,
        Some(Instead::StdioStub) => return stub::serve_stdio(),
        Some(Instead::Other(other)) => Some(other),
        None => None,
    };
    let machine = Machine::inspect()?;
    machine.pin_self().await?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let database = Database::create(&flags.postgres).await?;
    let measuring = async {
        let stub = Stub::start_at(other.map_or(0, |other| other.stub_port)).await?;
        let mut rig = Rig::start(&machine, &binary, &database, stub).await?;
        report::setting(&machine, &database, flags.length.rounds, flags.length.seconds);
        match other {
            Some(other) => other_gateway::measure(other, flags.length, &mut rig).await,
            None => tables::measure(&flags.tables, flags.length, &mut rig, &database).await,
        }
    };
    // Dropping the measurement ends the processes that it started.
    let outcome = tokio::select! {
        outcome = measuring => outcome,
        _ = interrupt.recv() => Err(anyhow!("interrupted")),
        _ = terminate.recv() => Err(anyhow!("terminated")),
    };
    outcome.and(database.remove().await)
}
