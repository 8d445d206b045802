//! Leaves out warnings that come too fast, so that no caller can fill a disk with a line for each request.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use tracing::callsite::Identifier;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

/// How often [`report_left_out`] must run.
pub const INTERVAL: Duration = Duration::from_secs(10);
/// For each statement that logs: how many lines it may write at once, and how many more after each interval.
const BURST: u64 = 1000;
const REFILL: u64 = 20;
const REPORTS: &str = module_path!();

static STATEMENTS: LazyLock<Mutex<HashMap<Identifier, Statement>>> = LazyLock::new(Mutex::default);

pub(super) struct Throttle;

#[derive(Default)]
struct Statement {
    written: u64,
    left_out: u64,
    /// That of the first line that was left out.
    message: String,
}

impl<S: Subscriber> Layer<S> for Throttle {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let about = event.metadata();
        if *about.level() > Level::WARN || about.target() == REPORTS {
            return true;
        }
        let mut statements = STATEMENTS.lock();
        let statement = statements.entry(about.callsite()).or_default();
        if statement.written < BURST {
            statement.written += 1;
            return true;
        }
        if statement.left_out == 0 {
            event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
                if field.name() == "message" {
                    statement.message = format!("{value:?}");
                }
            });
        }
        statement.left_out += 1;
        false
    }
}

/// Logs how many lines were left out since it last ran, and lets some more through.
pub fn report_left_out() {
    let mut reports = Vec::new();
    for statement in STATEMENTS.lock().values_mut() {
        statement.written = statement.written.saturating_sub(REFILL);
        if statement.left_out > 0 {
            reports.push((std::mem::take(&mut statement.left_out), std::mem::take(&mut statement.message)));
        }
    }
    for (count, like) in reports {
        tracing::warn!(count, like, "lines were left out of the log, since they came too fast");
    }
}
