//! The processes that scripts run in.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;

use admission::Pool;
use model::ScriptSettings;
use opentelemetry::metrics::Meter;
use parking_lot::Mutex;
use tokio::process::Child;

use crate::metrics::Metrics;
use crate::shares::Shares;
use crate::system;
use crate::wire::{ENGINE_FLAG, Limits};

/// Once a script has run, so many unused engines are kept ready.
const SPARES: usize = 2;

/// Bound (Scripts): What one script logs. The rest is left out, and the cut is marked.
const MAX_LOG_BYTES: usize = 16 * 1024;

pub struct Engines {
    pub(crate) settings: ScriptSettings,
    pub(crate) limits: Limits,
    /// For scripts that compute for long.
    pub(crate) cores: Pool,
    pub(crate) shares: Shares,
    pub(crate) metrics: Option<Metrics>,
    spares: Mutex<Vec<Child>>,
}

/// With no environment, since the gateway's holds secrets.
pub(crate) fn engine_command(limits: &Limits) -> io::Result<Command> {
    let mut command = system::own_program()?;
    command.arg(ENGINE_FLAG).arg(serde_json::to_string(limits)?).env_clear().env("TZ", "UTC0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Ok(command)
}

impl Engines {
    /// `None` if scripts are off. `arguments_bytes` is the most that one of their calls may send.
    pub fn new(
        settings: &ScriptSettings,
        arguments_bytes: usize,
        meter: Option<&Meter>,
    ) -> Option<Arc<Self>> {
        let is_confined = settings.sandbox.is_none();
        if settings.enabled && is_confined && !system::can_confine() {
            tracing::info!(
                "scripts are off, since this system can't confine them; `scripts: {{sandbox: off}}` runs them unconfined"
            );
            return None;
        }
        let limits = Limits {
            is_confined,
            cpu_seconds: settings.cpu().as_secs() + 2,
            memory_bytes: settings.memory_bytes(),
            calls: settings.calls,
            parallel: settings.parallel.into(),
            arguments_bytes,
            output_bytes: settings.output_bytes as usize,
            log_bytes: MAX_LOG_BYTES,
        };
        settings.enabled.then(|| {
            let (cores, metrics) = (Pool::new(admission::cpu::cores()), meter.map(Metrics::new));
            Arc::new(Self {
                settings: settings.clone(),
                limits,
                cores,
                shares: Shares::default(),
                metrics,
                spares: Mutex::default(),
            })
        })
    }

    pub fn settings(&self) -> &ScriptSettings {
        &self.settings
    }

    /// One that has run no script.
    pub(crate) async fn take(self: &Arc<Self>) -> io::Result<Child> {
        let engines = self.clone();
        match self.take_spare() {
            Some(spare) => Ok(spare),
            None => tokio::task::spawn_blocking(move || engines.spawn()).await?,
        }
    }

    /// Call it once the script has its job, so that the two don't compete.
    pub(crate) fn refill(self: &Arc<Self>) {
        let engines = self.clone();
        tokio::task::spawn_blocking(move || {
            while engines.spares.lock().len() < SPARES
                && let Ok(spare) = engines.spawn()
            {
                let mut spares = engines.spares.lock();
                spares.insert(0, spare);
                spares.truncate(SPARES);
            }
        });
    }

    fn take_spare(&self) -> Option<Child> {
        let mut spares = self.spares.lock();
        spares.retain_mut(|spare| matches!(spare.try_wait(), Ok(None)));
        spares.pop()
    }

    fn spawn(&self) -> io::Result<Child> {
        tokio::process::Command::from(engine_command(&self.limits)?).kill_on_drop(true).spawn()
    }
}
