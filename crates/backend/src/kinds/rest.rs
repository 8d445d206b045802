//! A REST API, described by an OpenAPI document.

mod headers;
mod import;
mod reply;

use std::sync::Arc;
use std::time::Duration;

use admission::Holder;
use bytes::Bytes;
use credentials::DiscoveredAs;
use http::header::{ACCEPT, CONTENT_LENGTH};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use model::{RestBackend, Server, WebUrl};
use openapi::MAX_DOCUMENT_BYTES;
use opentelemetry::KeyValue;
use opentelemetry::trace::{SpanBuilder, SpanKind};
use policy::Permit;
use protocol::ToolResult;

pub(super) use self::import::import;
use super::Setup;
use crate::call::{Call, Reply};
use crate::connector::{Connector, mcp_span};
use crate::credential::Credential;
use crate::curation::CuratedListing;
use crate::failure::{Failure, Report};
use crate::fixed_headers::secrets_of;
use crate::listing::{About, Binding};
use crate::probe::{Probe, Step, has_shared_credential, refusal};
use crate::receiving;
use crate::resilience::{Deadline, within};

const PROBE_FETCH_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct RestConnector {
    /// Its inline document can be megabytes, so the rest of its settings are read from here and not copied.
    server: Arc<Server>,
    base_url: Option<WebUrl>,
    document_url: Option<WebUrl>,
    client: egress::Client,
}

impl Connector for RestConnector {
    /// The credential is for the API, so it goes to the document's host only if that is the API's.
    fn lists_with_credential(&self) -> bool {
        let is_beside_api = |url: &WebUrl| self.base_url.as_ref().is_none_or(|base| base.same_origin(url));
        self.document_url.as_ref().is_some_and(is_beside_api)
    }

    async fn list(&self, _: DiscoveredAs, credential: &Arc<Credential>) -> Result<CuratedListing, Failure> {
        let (server, fetched) = (self.server.clone(), self.fetch_document(credential).await?);
        let importing = tokio::task::spawn_blocking(move || {
            let settings = server.rest.as_ref().ok_or_else(|| Failure::unusable("it is not a REST API"))?;
            import(&server, settings, fetched.as_deref()).map_err(Failure::unusable)
        });
        importing.await.map_err(Failure::unusable)?
    }

    async fn call(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        credential: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        call.note_sent();
        deadline.bound(self.send(permit.arguments().text(), call, credential)).await.map(Reply::Tool)
    }

    /// Tries where its calls go if that is known, and else where its document is.
    async fn probe(&self, probe: &mut Probe<'_>) -> Result<(), Step> {
        let about = probe.about;
        if let Some(url) = self.base_url.as_ref().or(about.base_url.as_ref()).or(self.document_url.as_ref()) {
            probe.reach(&self.client, url).await?;
        }
        let credential = probe.credential().await?;
        let is_proven = has_shared_credential(&self.server)
            && self.lists_with_credential()
            && self.is_document_opened_by(&credential).await?;
        probe.judge_credential(&self.server, is_proven.then_some("the request for its document"));
        Ok(())
    }

    fn sends_as_text(
        &self,
        _: &str,
        binding: Option<&Binding>,
        argument: &str,
        value: &serde_json::Value,
    ) -> bool {
        binding.and_then(Binding::operation).is_some_and(|operation| operation.sends_as_text(argument, value))
    }

    fn peer<'a>(&'a self, about: &'a About) -> Option<&'a WebUrl> {
        about.base_url.as_ref()
    }

    fn span(&self, method: protocol::Method, name: &str, binding: Option<&Binding>) -> SpanBuilder {
        let Some(Binding::Operation(operation)) = binding else { return mcp_span(method, name) };
        SpanBuilder::from_name(format!("{} {}", operation.method, operation.path))
            .with_kind(SpanKind::Client)
            .with_attributes([
                KeyValue::new("http.request.method", operation.method.clone()),
                KeyValue::new("url.template", operation.path.clone()),
                KeyValue::new("gen_ai.tool.name", name.to_owned()),
            ])
    }
}

impl RestConnector {
    pub fn new(settings: &RestBackend, setup: &Setup<'_>) -> Self {
        Self {
            server: setup.server.clone(),
            base_url: settings.base_url.clone(),
            document_url: settings.document_url(),
            client: setup.client.clone(),
        }
    }

    async fn send(
        &self,
        arguments: &str,
        call: &Call<'_>,
        credential: &Credential,
    ) -> Result<ToolResult, Failure> {
        let (Some(Binding::Operation(operation)), Some(base_url)) = (call.binding, &call.about.base_url)
        else {
            return Err(Failure::Unusable("its catalog has no operation for this tool".into()));
        };
        let mut planned = operation.request(arguments).map_err(Failure::bad_arguments)?;
        if call.about.routes.rival(operation, &planned.path).is_some() {
            return Err(Failure::BadArguments(
                "the path arguments spell the path of another operation".into(),
            ));
        }
        let mut url = format!("{}{}", base_url.without_trailing_slash(), planned.path);
        if !planned.query.is_empty() {
            url = format!("{url}?{}", planned.query.join("&"));
        }
        planned.headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"));
        // Some servers insist on a length even for an empty body.
        if matches!(planned.method, Method::POST | Method::PUT | Method::PATCH) {
            planned.headers.insert(CONTENT_LENGTH, planned.body.len().into());
        }
        planned.headers.extend(call.trace.clone());
        credential.add_header(&mut planned.headers);

        let mut request = Request::builder()
            .method(planned.method)
            .uri(credential.add_query(url))
            .body(Bytes::from(planned.body))
            .map_err(|error| Failure::BadArguments(format!("they make no usable URL: {error}")))?;
        *request.headers_mut() = planned.headers;
        let (head, body) = egress::Body::of(self.client.send(request).await?).into_parts();
        let server = Holder::new(self.server.name.as_str());
        let mut room = receiving::room(server);
        let reply = Response::from_parts(head, receiving::whole_body(body, &mut room).await?);
        let result = room
            .read(reply.body().len(), || self.to_result(reply, &operation.reply_headers, credential))
            .await?;
        admission::hold_result(server, result.size()).await?;
        Ok(result)
    }

    fn to_result(
        &self,
        reply: Response<Bytes>,
        declared_headers: &[String],
        credential: &Credential,
    ) -> Result<ToolResult, Failure> {
        if reply.status() == StatusCode::UNAUTHORIZED && credential.token.is_some() {
            return Err(Failure::Status { status: reply.status(), detail: String::new(), error: None });
        }
        if reply.status().is_client_error() {
            let said = credential.hide_in_text(reply.body());
            if let Some(refusal) = crate::refusal::read(reply.status(), reply.headers(), &said, credential) {
                return Err(refusal);
            }
        }
        let shown = headers::shown(reply.headers(), declared_headers, credential);
        let (status, result) = (reply.status(), reply::to_result(reply, &shown, credential));
        let report = match status {
            _ if status.is_success() => return Ok(result),
            StatusCode::UNAUTHORIZED
                if self.server.credential.is_some() || !secrets_of(&self.server).is_empty() =>
            {
                Report::CredentialRefused
            }
            _ => Report::Status(status),
        };
        Err(Failure::Reported(report, Box::new(result)))
    }

    /// Whether the document is served with the credential, and refused without it.
    async fn is_document_opened_by(&self, credential: &Credential) -> Result<bool, Step> {
        match within(PROBE_FETCH_TIMEOUT, self.fetch_document(credential)).await {
            Ok(_) => {
                let anonymous =
                    within(PROBE_FETCH_TIMEOUT, self.fetch_document(&credential.left_out())).await;
                Ok(anonymous.err().as_ref().and_then(refusal).is_some())
            }
            // A token may have ended early. Listing then gets another.
            Err(failure) => refusal(&failure).filter(|_| credential.token.is_none()).map_or(Ok(false), Err),
        }
    }

    /// `None` if its definition names no URL.
    async fn fetch_document(&self, credential: &Credential) -> Result<Option<Bytes>, Failure> {
        let Some(url) = &self.document_url else { return Ok(None) };
        let request = Request::get(credential.add_query(url.url().into())).body(Bytes::new());
        let mut request = request.map_err(Failure::unusable)?;
        credential.add_header(request.headers_mut());
        // A fixed one names the type of the API's replies, which is not the document's.
        request.headers_mut().remove(ACCEPT);

        let (head, body) = self.client.fetch(request, MAX_DOCUMENT_BYTES).await?.into_parts();
        if !head.status.is_success() {
            return Err(Failure::Status {
                status: head.status,
                detail: "for its OpenAPI document".into(),
                error: None,
            });
        }
        Ok(Some(credential.hide_in_document(body)))
    }
}
