use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Meter};

/// Counts what happens to users' connections.
#[derive(Clone)]
pub struct ConnectionMetrics(Option<Counter<u64>>);

impl ConnectionMetrics {
    pub fn new(meter: Option<&Meter>) -> Self {
        let about = "Users' connections that were created, replaced, removed, or refused by their backend.";
        Self(
            meter.map(|meter| {
                meter.u64_counter("toolgate.connection.changes").with_description(about).build()
            }),
        )
    }

    pub(crate) fn count(&self, server: &str, change: &'static str) {
        if let Some(counter) = &self.0 {
            let server = KeyValue::new("toolgate.server", server.to_owned());
            counter.add(1, &[server, KeyValue::new("toolgate.change", change)]);
        }
    }
}
