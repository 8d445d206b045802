//! Where traces and metrics go: to a collector, and to Prometheus.

mod otlp;
mod variables;

use std::time::Duration;

use anyhow::Context;
use axum::Router;
use egress::Egress;
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use model::EgressSettings;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use tokio::sync::oneshot;

pub use self::variables::prometheus_address;
use self::variables::variable;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Exporters {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
    registry: Registry,
    /// One for each exporter that trusts an authority of its own.
    pub own_egress: Vec<Egress>,
}

impl Exporters {
    pub fn from_environment(
        egress: &Egress,
        settings: &EgressSettings,
        is_scraped: bool,
    ) -> anyhow::Result<Self> {
        let (resource, registry, failed) = (resource(), Registry::new(), "cannot set up the OTLP exporter");
        let mut own_egress = Vec::new();
        let traces = otlp::spans(egress, settings, &mut own_egress).context(failed)?;
        let traces = traces.map(|exporter| {
            SdkTracerProvider::builder().with_resource(resource.clone()).with_batch_exporter(exporter).build()
        });
        let (mut metrics, mut is_measured) =
            (SdkMeterProvider::builder().with_resource(resource), is_scraped);
        if let Some(exporter) = otlp::metrics(egress, settings, &mut own_egress).context(failed)? {
            (metrics, is_measured) = (metrics.with_periodic_exporter(exporter), true);
        }
        if is_scraped {
            let exporter = opentelemetry_prometheus::exporter()
                .with_registry(registry.clone())
                .scope_info_enabled(false);
            metrics = metrics.with_reader(exporter.build()?);
        }
        Ok(Self { traces, metrics: is_measured.then(|| metrics.build()), registry, own_egress })
    }

    pub fn tracer(&self) -> Option<SdkTracer> {
        self.traces.as_ref().map(|provider| provider.tracer("toolgate"))
    }

    pub fn meter(&self) -> Option<Meter> {
        self.metrics.as_ref().map(|provider| provider.meter("toolgate"))
    }

    pub fn prometheus(&self) -> Router {
        let registry = self.registry.clone();
        Router::new().fallback(async move |uri: Uri| {
            if uri.path() != "/metrics" {
                return Err((StatusCode::NOT_FOUND, "This port has only /metrics.\n".into()));
            }
            let text = TextEncoder::new().encode_to_string(&registry.gather());
            text.map(|text| ([(CONTENT_TYPE, TEXT_FORMAT)], text))
                .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
        })
    }

    /// Sends what is left. On threads of their own, which a collector that does not answer can't make the process wait for.
    pub async fn stop(self) {
        let [(traced, traces), (measured, metrics)] = [(); 2].map(|()| oneshot::channel());
        std::thread::spawn(move || traced.send(self.traces.map(|provider| provider.shutdown())));
        std::thread::spawn(move || measured.send(self.metrics.map(|provider| provider.shutdown())));
        _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, async { tokio::join!(traces, metrics) }).await;
    }
}

fn resource() -> Resource {
    let given = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let mut resource =
        Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    if !given.contains("service.name=") && variable("OTEL_SERVICE_NAME").is_none() {
        resource = resource.with_service_name("toolgate");
    }
    // Without it, a collector would take several replicas' counts for one's.
    if !given.contains("service.instance.id=") {
        resource =
            resource.with_attribute(KeyValue::new("service.instance.id", uuid::Uuid::now_v7().to_string()));
    }
    resource.build()
}
