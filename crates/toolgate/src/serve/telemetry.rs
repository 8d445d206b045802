//! Exporting traces over OTLP, as the standard `OTEL_*` variables ask.

use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use egress::{Egress, Trust};
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData};
use tokio::runtime::Handle;

const DEFAULT_EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REPLY_BYTES: usize = 1024 * 1024;

pub(super) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Tracing is on if an OTLP endpoint is set, or the OTLP exporter is asked for by name.
    pub fn from_environment(egress: &Egress) -> anyhow::Result<Self> {
        let is_wanted = match variable("OTEL_TRACES_EXPORTER").as_deref() {
            _ if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) => {
                false
            }
            None => otlp_setting("ENDPOINT").is_some(),
            Some("otlp") => true,
            Some("none") => false,
            Some(other) => bail!("OTEL_TRACES_EXPORTER: `{other}` is not supported; use otlp or none"),
        };
        if !is_wanted {
            return Ok(Self(None));
        }
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let is_named = variable("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.contains("service.name="));
        if !is_named && variable("OTEL_SERVICE_NAME").is_none() {
            resource = resource.with_service_name("toolgate");
        }
        let exporter =
            OnRuntime(exporter(egress).context("cannot set up the OTLP exporter")?, Handle::current());
        Ok(Self(Some(
            SdkTracerProvider::builder()
                .with_resource(resource.build())
                .with_batch_exporter(exporter)
                .build(),
        )))
    }

    pub fn tracer(&self) -> Option<SdkTracer> {
        self.0.as_ref().map(|provider| provider.tracer("toolgate"))
    }

    pub async fn stop(self) {
        if let Some(provider) = self.0 {
            _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(SHUTDOWN_TIMEOUT)).await;
        }
    }
}

fn exporter(egress: &Egress) -> anyhow::Result<SpanExporter> {
    let timeout = otlp_setting("TIMEOUT").and_then(|millis| millis.parse().ok());
    let timeout = timeout.map_or(DEFAULT_EXPORT_TIMEOUT, Duration::from_millis);
    let protocol = match otlp_setting("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some("grpc") => {
            let endpoint = otlp_setting("ENDPOINT").unwrap_or_else(|| "http://localhost:4317".into());
            let endpoint = tonic::transport::Endpoint::from_shared(endpoint)?.timeout(timeout);
            let channel = endpoint.connect_with_connector_lazy(egress.grpc_connector());
            return Ok(SpanExporter::builder().with_tonic().with_channel(channel).build()?);
        }
        Some(other) => bail!("the protocol `{other}` is not one of http/protobuf, http/json and grpc"),
    };
    let client = EgressClient { client: egress.client(Trust::Operator).clone(), timeout };
    Ok(SpanExporter::builder().with_http().with_protocol(protocol).with_http_client(client).build()?)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn otlp_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// The SDK exports from a thread of its own, where sockets and timers need the gateway's runtime.
#[derive(Debug)]
struct OnRuntime(SpanExporter, Handle);

impl opentelemetry_sdk::trace::SpanExporter for OnRuntime {
    fn export(&self, batch: Vec<SpanData>) -> impl Future<Output = OTelSdkResult> + Send {
        std::future::ready(self.1.block_on(async { self.0.export(batch).await }))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

#[derive(Debug)]
struct EgressClient {
    client: egress::Client,
    timeout: Duration,
}

#[async_trait::async_trait]
impl HttpClient for EgressClient {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        Ok(tokio::time::timeout(self.timeout, self.client.fetch(request, MAX_REPLY_BYTES)).await??)
    }
}
