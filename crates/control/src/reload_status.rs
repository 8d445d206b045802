//! Where this replica runs on something other than its files say, for `status` and the metrics.

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Counter, Meter};
use parking_lot::Mutex;

use crate::Occasion;

#[derive(Clone, Default)]
pub struct ReloadProblems {
    /// Why the last reload was refused.
    pub refusal: Option<String>,
    /// A sentence on each secret or certificate whose new content is not in force.
    pub unusable_files: Vec<String>,
    /// The keys of the settings that have changed, and wait for a restart.
    pub needs_restart: Vec<String>,
}

#[derive(Clone)]
pub struct ReloadStatus {
    problems: Arc<Mutex<ReloadProblems>>,
    reloads: Option<Counter<u64>>,
}

impl ReloadStatus {
    pub fn new(meter: Option<&Meter>) -> Self {
        let problems = Arc::<Mutex<ReloadProblems>>::default();
        let Some(meter) = meter else { return Self { problems, reloads: None } };
        let observed = problems.clone();
        let observe = move |gauge: &dyn AsyncInstrument<u64>| {
            let now = observed.lock();
            for (problem, count) in [
                ("refused", now.refusal.iter().len()),
                ("unusable_file", now.unusable_files.len()),
                ("needs_restart", now.needs_restart.len()),
            ] {
                gauge.observe(count as u64, &[KeyValue::new("toolgate.problem", problem)]);
            }
        };
        let about = "Changes to the configuration, secrets and certificates that are not in force.";
        meter
            .u64_observable_gauge("toolgate.config.problems")
            .with_description(about)
            .with_callback(observe)
            .build();
        let about = "Reloads of the configuration, and rotations of secrets and certificates.";
        Self {
            problems,
            reloads: Some(meter.u64_counter("toolgate.config.reloads").with_description(about).build()),
        }
    }

    pub fn set(&self, problems: ReloadProblems) {
        *self.problems.lock() = problems;
    }

    pub fn count(&self, occasion: Occasion, is_in_force: bool) {
        let labels = [
            KeyValue::new(
                "toolgate.trigger",
                if occasion == Occasion::Rotation { "rotation" } else { "signal" },
            ),
            KeyValue::new("toolgate.outcome", if is_in_force { "ok" } else { "refused" }),
        ];
        self.reloads.iter().for_each(|reloads| reloads.add(1, &labels));
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let ReloadProblems { refusal, unusable_files, needs_restart } = self.problems.lock().clone();
        let refusal =
            refusal.map(|why| format!("the last reload was refused, so the earlier file is in force: {why}"));
        let restart = needs_restart
            .iter()
            .map(|key| format!("`{key}` has changed, and takes effect only at a restart"));
        refusal.into_iter().chain(unusable_files).chain(restart).collect()
    }
}
