use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Meter, UpDownCounter};

#[derive(Clone)]
pub(crate) struct Metrics {
    ended: Counter<u64>,
    running: UpDownCounter<i64>,
    cpu: Counter<f64>,
}

/// One script, from its start until it is dropped.
pub(crate) struct Running {
    metrics: Metrics,
    pub outcome: &'static str,
}

impl Metrics {
    pub fn new(meter: &Meter) -> Self {
        Self {
            ended: meter
                .u64_counter("toolgate.scripts")
                .with_description("Scripts that have ended, by how they ended.")
                .build(),
            running: meter
                .i64_up_down_counter("toolgate.scripts.running")
                .with_description("Scripts that are running.")
                .build(),
            cpu: meter
                .f64_counter("toolgate.scripts.cpu")
                .with_unit("s")
                .with_description("The processor time that scripts have used.")
                .build(),
        }
    }

    pub fn begin(&self) -> Running {
        self.running.add(1, &[]);
        Running { metrics: self.clone(), outcome: "cancelled" }
    }

    pub fn add_cpu(&self, time: Duration) {
        self.cpu.add(time.as_secs_f64(), &[]);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.metrics.running.add(-1, &[]);
        self.metrics.ended.add(1, &[KeyValue::new("toolgate.outcome", self.outcome)]);
    }
}
