//! Every label here is from the configuration, so there are few series.

use model::Finding;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Meter};

/// Empty if nobody collects them.
pub struct GuardMetrics(Option<Counters>);

struct Counters {
    findings: Counter<u64>,
    failures: Counter<u64>,
    shadowed: Counter<u64>,
}

impl GuardMetrics {
    pub fn new(meter: Option<&Meter>) -> Self {
        Self(meter.map(|meter| {
            let counter = |name, about| meter.u64_counter(name).with_description(about).build();
            Counters {
                findings: counter(
                    "toolgate.guard.findings",
                    "What guards have found, by what was done about it.",
                ),
                failures: counter(
                    "toolgate.guard.checker_failures",
                    "Requests that an outside checker did not answer.",
                ),
                shadowed: counter(
                    "toolgate.shadow.calls",
                    "Calls on which a rule or a guard in shadow mode would have acted.",
                ),
            }
        }))
    }

    pub(crate) fn count_findings(&self, findings: &[Finding]) {
        let Some(counters) = &self.0 else { return };
        for Finding { guard, count, action, .. } in findings {
            let labels = [
                KeyValue::new("toolgate.guard", guard.clone()),
                KeyValue::new("toolgate.action", action.as_str()),
            ];
            counters.findings.add(*count, &labels);
        }
    }

    pub(crate) fn count_failure(&self, guard: &str) {
        self.0.iter().for_each(|counters| {
            counters.failures.add(1, &[KeyValue::new("toolgate.guard", guard.to_owned())])
        });
    }

    pub fn count_shadow(&self, labels: &[String]) {
        let Some(counters) = &self.0 else { return };
        let mut sources = Vec::from_iter(labels.iter().filter_map(|label| label.split(' ').next()));
        sources.sort_unstable();
        sources.dedup();
        sources.into_iter().for_each(|source| {
            counters.shadowed.add(1, &[KeyValue::new("toolgate.rule", source.to_owned())])
        });
    }
}
