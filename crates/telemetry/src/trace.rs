//! Spans and their durations, following OpenTelemetry's conventions for MCP.

use std::collections::HashMap;

use http::{HeaderMap, HeaderValue};
use model::{CallError, ErrorKind, clip};
use opentelemetry::metrics::Meter;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{
    Link, Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceId, TraceState, Tracer,
};
use opentelemetry::{Context, KeyValue};
use opentelemetry_http::HeaderInjector;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator, SdkTracer, Span};
use protocol::{Method, Revision, meta};

use crate::metrics::{Metrics, OTHER, Timing};

const MAX_NAME_BYTES: usize = 128;

/// Starts spans and records metrics. It does neither if nobody collects them.
pub struct Tracing {
    tracer: Option<SdkTracer>,
    metrics: Metrics,
}

/// Where a request stands in its trace. With tracing off there is still a trace id, for the audit record, and a
/// caller's context still reaches the backend.
#[derive(Clone)]
pub struct TraceContext {
    span: Option<SpanContext>,
    id: TraceId,
}

/// A caller's W3C trace context.
pub struct TraceParent(SpanContext);

impl TraceParent {
    /// `field` looks up `traceparent` and `tracestate`. A malformed context is no context.
    pub fn read<T: Into<String>>(field: impl Fn(&'static str) -> Option<T>) -> Option<Self> {
        let mut fields = HashMap::from([(meta::TRACEPARENT.to_owned(), field(meta::TRACEPARENT)?.into())]);
        let state = field(meta::TRACESTATE).map(Into::into).filter(|state| state.len() <= 512);
        fields.extend(state.map(|state| (meta::TRACESTATE.to_owned(), state)));
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &fields);
        Some(context.span().span_context().clone()).filter(SpanContext::is_valid).map(Self)
    }
}

/// A span that ends when it is dropped.
pub struct RequestSpan {
    span: Option<Box<Span>>,
    context: TraceContext,
    timing: Option<Timing>,
}

impl Tracing {
    pub fn new(tracer: Option<SdkTracer>, meter: Option<&Meter>) -> Self {
        Self { tracer, metrics: Metrics::new(meter) }
    }

    /// `server` is one that exists.
    pub fn count_decision(&self, server: Option<&str>, refusal: Option<&CallError>) {
        self.metrics.count_decision(server, refusal);
    }
    /// The span of a request from a client. Its parent is in `_meta`, or else in the HTTP headers.
    pub fn server_span(
        &self,
        method: &str,
        subject: Option<&str>,
        in_meta: Option<TraceParent>,
        in_headers: Option<TraceParent>,
    ) -> RequestSpan {
        let mut contexts = [in_meta, in_headers].into_iter().flatten().map(|parent| parent.0);
        self.span(contexts.next(), self.metrics.serving(method), || {
            let builder = mcp_span(SpanKind::Server, clip(method, MAX_NAME_BYTES), subject);
            builder.with_links(contexts.map(Link::with_context).collect())
        })
    }

    /// The span of a backend's part in a call. It counts as cancelled until [`RequestSpan::conclude`].
    pub fn backend_span(
        &self,
        parent: &TraceContext,
        method: Method,
        server: &str,
        builder: impl FnOnce() -> SpanBuilder,
    ) -> RequestSpan {
        self.span(parent.span.clone(), self.metrics.forwarding(method, server), builder)
    }

    fn span(
        &self,
        parent: Option<SpanContext>,
        timing: Option<Timing>,
        builder: impl FnOnce() -> SpanBuilder,
    ) -> RequestSpan {
        let span = self.tracer.as_ref().map(|tracer| {
            let within = parent
                .clone()
                .map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent));
            Box::new(tracer.build_with_context(builder(), &within))
        });
        let context = span.as_ref().map(|span| span.span_context().clone()).or(parent);
        let trace_id = context
            .as_ref()
            .map_or_else(|| RandomIdGenerator::default().new_trace_id(), SpanContext::trace_id);
        RequestSpan { span, context: TraceContext { span: context, id: trace_id }, timing }
    }
}

/// `subject` is the tool, prompt or resource that the request names.
pub fn mcp_span(kind: SpanKind, method: &str, subject: Option<&str>) -> SpanBuilder {
    let mut attributes = vec![KeyValue::new("mcp.method.name", method.to_owned())];
    let mut name = method.to_owned();
    match (Method::parse(method), subject.map(|subject| clip(subject, MAX_NAME_BYTES).to_owned())) {
        (Some(Method::CallTool), Some(tool)) => {
            name = format!("{method} {tool}");
            attributes.extend([
                KeyValue::new("gen_ai.tool.name", tool),
                KeyValue::new("gen_ai.operation.name", "execute_tool"),
            ]);
        }
        (Some(Method::GetPrompt), Some(prompt)) => {
            name = format!("{method} {prompt}");
            attributes.push(KeyValue::new("gen_ai.prompt.name", prompt));
        }
        (Some(Method::ReadResource | Method::Subscribe), Some(uri)) => {
            attributes.push(KeyValue::new("mcp.resource.uri", uri))
        }
        _ => {}
    }
    SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes)
}

impl RequestSpan {
    /// `attributes` runs only if the span is sampled.
    pub fn describe<I: IntoIterator<Item = KeyValue>>(&mut self, attributes: impl FnOnce() -> I) {
        if let Some(span) = self.span.as_mut().filter(|span| span.is_recording()) {
            span.set_attributes(attributes());
        }
    }

    pub fn speaks(&mut self, revision: Revision) {
        self.describe(|| [KeyValue::new("mcp.protocol.version", revision.as_str())]);
        if let Some(timing) = &mut self.timing {
            timing.label("mcp.protocol.version", revision.as_str());
        }
    }

    /// For a failure that the client gets as a tool's error or a JSON-RPC code. Metrics count it by its kind.
    pub fn fail_as(&mut self, kind: ErrorKind) {
        self.describe(|| [KeyValue::new("toolgate.error.kind", kind.as_str())]);
        self.count_as(kind.as_str());
    }

    pub fn fail_with_code(&mut self, code: i64) {
        // A backend can make up any number of codes.
        if !matches!(code, -32700 | -32603..=-32600 | -32042..=-32000) {
            self.count_as(OTHER);
        }
        self.describe(|| [KeyValue::new("rpc.response.status_code", code.to_string())]);
        self.fail(&code.to_string());
    }

    fn count_as(&mut self, error_type: &str) {
        if let Some(timing) = &mut self.timing {
            timing.error.get_or_insert_with(|| error_type.to_owned().into());
        }
    }

    pub fn fail(&mut self, error_type: &str) {
        self.count_as(error_type);
        if let Some(span) = &mut self.span {
            span.set_attribute(KeyValue::new("error.type", error_type.to_owned()));
            span.set_status(Status::error(""));
        }
    }

    /// `error_type` is absent if the backend gave a good answer.
    pub fn conclude(&mut self, error_type: Option<&str>) {
        if let Some(timing) = &mut self.timing {
            timing.error = None;
        }
        error_type.inspect(|error_type| self.fail(error_type));
    }

    pub fn context(&self) -> &TraceContext {
        &self.context
    }
}

impl TraceContext {
    pub fn id(&self) -> TraceId {
        self.id
    }

    /// The caller's `tracestate`.
    pub fn state(&self) -> Option<String> {
        Some(self.span.as_ref()?.trace_state().header()).filter(|state| !state.is_empty())
    }

    #[must_use]
    pub fn without_state(&self) -> Self {
        let bare = |span: &SpanContext| {
            SpanContext::new(
                span.trace_id(),
                span.span_id(),
                span.trace_flags(),
                span.is_remote(),
                TraceState::NONE,
            )
        };
        Self { span: self.span.as_ref().map(bare), id: self.id }
    }

    /// `traceparent` and `tracestate` for the next hop.
    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(span) = &self.span {
            let context = Context::new().with_remote_span_context(span.clone());
            TraceContextPropagator::new().inject_context(&context, &mut HeaderInjector(&mut headers));
            if headers.get(meta::TRACESTATE).is_some_and(HeaderValue::is_empty) {
                headers.remove(meta::TRACESTATE);
            }
        }
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_tracing_a_callers_context_passes_through() {
        let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        let read = TraceParent::read(|field| (field == meta::TRACEPARENT).then_some(parent));
        let headers = Tracing::new(None, None).server_span("ping", None, read, None).context().headers();
        assert_eq!((headers.len(), headers[meta::TRACEPARENT].to_str().unwrap()), (1, parent));
    }
}
