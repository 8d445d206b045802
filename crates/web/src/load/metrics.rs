use admission::{Pool, memory};
use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Counter, Meter};

#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    Unauthenticated,
    Overloaded,
}

/// Sets up the gauges, and returns the counter of refusals.
pub(super) fn observe(meter: &Meter, requests: &Pool, streams: &Pool) -> Counter<u64> {
    for (name, about, pool) in [
        ("toolgate.requests.active", "Agents' requests that are being served.", requests.clone()),
        ("toolgate.streams.open", "Standing streams.", streams.clone()),
    ] {
        let gauge = meter.u64_observable_gauge(name).with_description(about);
        gauge.with_callback(move |gauge| gauge.observe(pool.used() as u64, &[])).build();
    }
    let of_memory = |name, unit, about, read: fn(&Pool) -> usize| {
        let observe = move |gauge: &dyn AsyncInstrument<u64>| {
            for (part, pool) in memory().parts() {
                gauge.observe(read(pool) as u64, &[KeyValue::new("toolgate.part", part)]);
            }
        };
        meter
            .u64_observable_gauge(name)
            .with_unit(unit)
            .with_description(about)
            .with_callback(observe)
            .build();
    };
    of_memory("toolgate.memory.used", "By", "The memory that is set aside for calls.", Pool::used);
    of_memory("toolgate.memory.limit", "By", "Each part's share of `memory_limit_bytes`.", Pool::capacity);
    of_memory("toolgate.memory.waiting", "", "The calls that wait for memory.", Pool::waiting);
    let refusals = meter
        .u64_counter("toolgate.requests.refused")
        .with_description("Requests turned away at the door.")
        .build();
    // A series that begins at one shows no increase.
    [Refusal::Unauthenticated, Refusal::Overloaded]
        .iter()
        .for_each(|refusal| refusals.add(0, &refusal.label()));
    refusals
}

impl Refusal {
    pub(super) fn label(self) -> [KeyValue; 1] {
        let reason = match self {
            Self::Unauthenticated => "unauthenticated",
            Self::Overloaded => "overloaded",
        };
        [KeyValue::new("toolgate.reason", reason)]
    }
}
