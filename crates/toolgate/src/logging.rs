pub mod throttle;

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use self::throttle::Throttle;

/// Logs go to standard error: as text on a terminal, and as JSON lines anywhere else.
pub fn start(default_level: &str) -> anyhow::Result<()> {
    let default = format!("{default_level},sqlx=warn,rmcp=warn,opentelemetry=warn");
    let filter =
        EnvFilter::try_new(std::env::var("TOOLGATE_LOG").unwrap_or(default)).context("TOOLGATE_LOG")?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if stderr().is_terminal() {
        logs.with_target(false).finish().with(Throttle).init();
    } else {
        logs.json().flatten_event(true).with_span_list(false).finish().with(Throttle).init();
    }
    Ok(())
}
