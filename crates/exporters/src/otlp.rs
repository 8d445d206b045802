//! The OTLP exporters, as the standard `OTEL_*` variables describe them.

use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use egress::{Egress, Trust};
use model::EgressSettings;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    MetricExporter, Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::Temporality;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::trace::SpanData;
use tokio::runtime::Handle;

use crate::variables::Signal;

const DEFAULT_EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a timeout of 0, which means none.
const LONGEST_EXPORT_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_REPLY_BYTES: usize = 1024 * 1024;

enum Transport {
    Grpc(tonic::transport::Channel),
    Http(Protocol, String, EgressClient),
}

macro_rules! exporter {
    ($name:ident, $exporter:ident, $signal:literal) => {
        pub(crate) fn $name(
            egress: &Egress,
            settings: &EgressSettings,
            own_egress: &mut Vec<Egress>,
        ) -> anyhow::Result<Option<OnRuntime<$exporter>>> {
            let exporter = match transport(Signal($signal), egress, settings, own_egress)? {
                None => return Ok(None),
                Some(Transport::Grpc(channel)) => {
                    $exporter::builder().with_tonic().with_channel(channel).build()
                }
                Some(Transport::Http(protocol, url, client)) => {
                    let builder = $exporter::builder().with_http().with_protocol(protocol);
                    builder.with_endpoint(url).with_http_client(client).build()
                }
            };
            Ok(Some(OnRuntime(exporter?, Handle::current())))
        }
    };
}
exporter!(spans, SpanExporter, "TRACES");
exporter!(metrics, MetricExporter, "METRICS");

fn transport(
    signal: Signal,
    egress: &Egress,
    settings: &EgressSettings,
    own_egress: &mut Vec<Egress>,
) -> anyhow::Result<Option<Transport>> {
    if !signal.goes_to_collector() {
        return Ok(None);
    }
    let trusting = signal.setting("CERTIFICATE").map(|path| {
        let settings = EgressSettings { ca_bundle: Some(path.into()), ..settings.clone() };
        Egress::new(&settings, &[]).map_err(|why| anyhow!("OTEL_EXPORTER_OTLP_CERTIFICATE: {why}"))
    });
    let trusting = trusting.transpose()?;
    own_egress.extend(trusting.clone());
    let egress = trusting.as_ref().unwrap_or(egress);
    let timeout = match signal.setting("TIMEOUT").and_then(|millis| millis.parse().ok()) {
        None => DEFAULT_EXPORT_TIMEOUT,
        Some(0) => LONGEST_EXPORT_TIMEOUT,
        Some(millis) => Duration::from_millis(millis),
    };
    let protocol = match signal.setting("PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
        Some("grpc") => {
            let endpoint = tonic::transport::Endpoint::from_shared(signal.endpoint(true)?)?.timeout(timeout);
            return Ok(Some(Transport::Grpc(endpoint.connect_with_connector_lazy(egress.grpc_connector()))));
        }
        Some("http/json") => Protocol::HttpJson,
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some(other) => {
            tracing::warn!(
                "OTEL_EXPORTER_OTLP_PROTOCOL: `{other}` is none of http/protobuf, http/json and grpc, so the first is used"
            );
            Protocol::HttpBinary
        }
    };
    let client = EgressClient { client: egress.client(Trust::Operator).clone(), timeout };
    Ok(Some(Transport::Http(protocol, signal.endpoint(false)?, client)))
}

/// The SDK exports from a thread of its own, where sockets and timers need the gateway's runtime.
#[derive(Debug)]
pub(crate) struct OnRuntime<E>(E, Handle);

impl opentelemetry_sdk::trace::SpanExporter for OnRuntime<SpanExporter> {
    fn export(&self, batch: Vec<SpanData>) -> impl Future<Output = OTelSdkResult> + Send {
        std::future::ready(self.1.block_on(async { self.0.export(batch).await }))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

impl PushMetricExporter for OnRuntime<MetricExporter> {
    fn export(&self, metrics: &ResourceMetrics) -> impl Future<Output = OTelSdkResult> + Send {
        std::future::ready(self.1.block_on(async { self.0.export(metrics).await }))
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self) -> Temporality {
        self.0.temporality()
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
