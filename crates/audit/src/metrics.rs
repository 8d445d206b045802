use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Histogram, Meter};
use std::sync::Arc;

use crate::recording::queue::Queue;
use crate::recording::refusals::Refusals;
use crate::status::{AuditStatus, Progress};

const COMMIT_BOUNDARIES: [f64; 12] =
    [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 3.0, 10.0];

/// Sets up the queue's gauges, and returns the histogram of commits.
pub(crate) fn observe(meter: &Meter, queue: &Arc<Queue>) -> Histogram<f64> {
    let gauge = |name, unit, about, read: fn(&Queue) -> usize| {
        let (queue, gauge) =
            (queue.clone(), meter.u64_observable_gauge(name).with_unit(unit).with_description(about));
        gauge.with_callback(move |gauge| gauge.observe(read(&queue) as u64, &[])).build();
    };
    gauge(
        "toolgate.audit.queue.size",
        "By",
        "The records of running calls, and those not yet written.",
        Queue::used_bytes,
    );
    gauge("toolgate.audit.queue.limit", "By", "The size at which calls are refused.", Queue::capacity_bytes);
    gauge("toolgate.audit.writable", "", "0 while records can't be committed.", |queue| {
        queue.is_writable().into()
    });
    let commits = meter.f64_histogram("toolgate.audit.commit.duration").with_unit("s");
    commits
        .with_description("Committing one batch of records, retries included.")
        .with_boundaries(COMMIT_BOUNDARIES.into())
        .build()
}

pub(crate) fn observe_counts(meter: &Meter, refusals: &Arc<Refusals>) {
    let refusals = refusals.clone();
    meter
        .u64_observable_counter("toolgate.audit.counted")
        .with_description("Refusals and repeats that were counted, and have no record of their own.")
        .with_callback(move |counter| counter.observe(refusals.total(), &[]))
        .build();
}

/// Collecting must not wait for the database, so the gauges show the status that a task last read.
pub(crate) fn observe_status(meter: &Meter, progress: &Arc<Progress>) {
    let gauge = |name, unit, about, read: fn(&AuditStatus) -> Option<f64>| {
        let progress = progress.clone();
        let observe = move |gauge: &dyn AsyncInstrument<f64>| {
            progress.latest().as_deref().and_then(read).inspect(|value| gauge.observe(*value, &[]));
        };
        meter
            .f64_observable_gauge(name)
            .with_unit(unit)
            .with_description(about)
            .with_callback(observe)
            .build();
    };
    gauge("toolgate.audit.checkpoint.timestamp", "s", "When the latest checkpoint was signed.", |status| {
        Some(status.signed_at?.timestamp() as f64)
    });
    gauge("toolgate.audit.sink.lag_records", "", "Sealed records that the sink has not taken.", |status| {
        Some(status.sink.as_ref()?.lag_records as f64)
    });
    gauge("toolgate.audit.sink.lag", "s", "How long the first of them has waited.", |status| {
        Some(status.sink.as_ref()?.lag_seconds)
    });
    gauge("toolgate.audit.sealing.lag", "s", "How long the oldest unsealed record has waited.", |status| {
        Some(status.sealing.lag_seconds)
    });
    let progress = progress.clone();
    let observe = move |gauge: &dyn AsyncInstrument<u64>| {
        let stuck = progress.stuck();
        for (stage, is_stuck) in [("sealing", stuck.sealing), ("sink", stuck.sink)] {
            gauge.observe(is_stuck.into(), &[KeyValue::new("toolgate.stage", stage)]);
        }
    };
    let stuck = meter.u64_observable_gauge("toolgate.audit.stuck");
    stuck.with_description("1 while a stage fails or makes no progress.").with_callback(observe).build();
}
