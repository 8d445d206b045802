//! The `toolgate` binary: the server and its command line.

mod demo;
mod logging;
mod serve;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use cli::{ClientCommand, HostCommand, examples};
use tokio::runtime::Builder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What a thread has freed goes back to the system only when the thread ends.
const IDLE_THREAD_LIFETIME: Duration = Duration::from_secs(1);

/// A company's tools behind one door: one token, one policy, one audit trail.
#[derive(Parser)]
#[command(name = "toolgate", version, after_help = examples!(
    "toolgate login https://tools.example.com",
    "toolgate search open a pull request",
    "toolgate call git create_issue --help",
    "toolgate demo",
))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Client(ClientCommand),
    /// Run the gateway
    #[command(after_help = examples!("toolgate serve --config toolgate.yaml"))]
    Serve(config::ConfigArg),
    /// Run a gateway with two small backends, and show it at work
    #[command(after_help = examples!("toolgate demo --listen 127.0.0.1:9000"))]
    Demo(demo::Demo),
    #[command(flatten)]
    Host(HostCommand),
    /// Print a shell's completion script
    #[command(after_help = examples!("toolgate completion bash > ~/.local/share/bash-completion/completions/toolgate"))]
    Completion {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
}

impl Cli {
    async fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Client(command) => command.run().await,
            Command::Serve(config) => serve::run(config).await,
            Command::Demo(demo) => demo.run().await,
            Command::Host(command) => command.run().await,
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "toolgate", &mut script);
                cli::print(String::from_utf8(script)?.trim_end())
            }
        }
    }
}

fn main() -> ExitCode {
    if let Some(code) = sandbox::run_if_launcher().or_else(scripting::run_if_engine) {
        return code;
    }
    let cli = Cli::parse();
    let runtime = Builder::new_multi_thread().thread_keep_alive(IDLE_THREAD_LIFETIME).enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(cli.run()));
    outcome.map_or_else(|error| cli::report(&error), |()| ExitCode::SUCCESS)
}
