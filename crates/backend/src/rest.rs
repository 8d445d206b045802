//! A REST API, described by an OpenAPI document.

mod reply;

use std::sync::Arc;

use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderValue, Request};
use model::{Server, WebUrl};
use openapi::{Document, MAX_DOCUMENT_BYTES, Options, Place};
use protocol::ToolResult;

use crate::credential::Credential;
use crate::failure::Failure;
use crate::{About, Call, ListedTool, Listing, MAX_REPLY_BYTES, Skipped};

pub(crate) struct RestBackend {
    server: Arc<Server>,
    credential: Arc<Credential>,
    client: egress::Client,
}

impl RestBackend {
    pub fn new(server: &Server, credential: Arc<Credential>, client: &egress::Client) -> Self {
        Self { server: Arc::new(server.clone()), credential, client: client.clone() }
    }

    pub async fn discover(&self) -> Result<Listing, Failure> {
        let server = self.server.clone();
        let fetched = match server.rest.as_ref().and_then(model::RestBackend::document_url) {
            Some(url) => Some(self.fetch_document(&url).await?),
            None => None,
        };
        let importing = tokio::task::spawn_blocking(move || match fetched {
            Some(bytes) => import(&server, &String::from_utf8_lossy(&bytes)),
            None => import_inline_document(&server).unwrap_or(Ok(Listing::default())),
        });
        importing.await.unwrap_or_else(|panic| Err(panic.to_string())).map_err(Failure::Unusable)
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<ToolResult, Failure> {
        let (Some(operation), Some(base_url)) = (call.operation, &call.about.base_url) else {
            return Err(Failure::Unusable("its catalog has no operation for this tool".into()));
        };
        let mut planned = operation.request(call.arguments.text()).map_err(Failure::BadArguments)?;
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
        planned.headers.extend(call.trace.clone());
        self.credential.add_header(&mut planned.headers);

        let mut request = Request::builder()
            .method(planned.method)
            .uri(self.credential.add_query(url))
            .body(planned.body.map(Bytes::from).unwrap_or_default())
            .map_err(|error| Failure::BadArguments(format!("they make no usable URL: {error}")))?;
        *request.headers_mut() = planned.headers;
        let reply = self.client.fetch(request, MAX_REPLY_BYTES).await?;
        let is_overloaded = matches!(reply.status().as_u16(), 502..=504);
        let result = reply::to_result(reply.map(|body| self.credential.hide_in(body)));
        if is_overloaded { Err(Failure::Overloaded(Box::new(result))) } else { Ok(result) }
    }

    /// Where its calls go, if that is known without the document, and else where the document is.
    pub fn address(&self, about: &About) -> Option<(&egress::Client, WebUrl)> {
        let rest = self.server.rest.as_ref()?;
        Some((&self.client, rest.base_url.clone().or(about.base_url.clone()).or(rest.document_url())?))
    }

    async fn fetch_document(&self, url: &WebUrl) -> Result<Bytes, Failure> {
        // The credential is for the API, so it goes to the document's host only if that is the API's.
        let base_url = self.server.rest.as_ref().and_then(|rest| rest.base_url.as_ref());
        let anonymous = Credential::default();
        let credential =
            if base_url.is_none_or(|base| base.same_origin(url)) { &*self.credential } else { &anonymous };
        let request = Request::get(credential.add_query(url.url().into())).body(Bytes::new());
        let mut request = request.map_err(|error| Failure::Unusable(error.to_string()))?;
        credential.add_header(request.headers_mut());

        let (head, body) = self.client.fetch(request, MAX_DOCUMENT_BYTES).await?.into_parts();
        if !head.status.is_success() {
            return Err(Failure::Status {
                status: head.status,
                detail: "for its OpenAPI document".into(),
                error: None,
            });
        }
        Ok(self.credential.hide_in(body))
    }
}

/// The tools of a server whose definition holds its document, which takes no I/O. `None` for any other.
pub fn import_inline_document(server: &Server) -> Option<Result<Listing, String>> {
    Some(import(server, server.rest.as_ref()?.document.as_ref()?))
}

fn import(server: &Server, text: &str) -> Result<Listing, String> {
    let document =
        Document::parse(text).map_err(|flaw| format!("the OpenAPI document is unusable: {flaw}"))?;
    let reserved = match &server.credential {
        Some(model::Credential::Header { name, .. }) => Some((Place::Header, name.clone())),
        Some(model::Credential::Query { name, .. }) => Some((Place::Query, name.clone())),
        _ => None,
    };
    let base_url = Some(base_url(server, &document)?);
    let import = document.import(&Options { reserved });
    let about = About { base_url, routes: import.routes, ..About::default() };
    let tools = import
        .tools
        .into_iter()
        .map(|tool| ListedTool { definition: tool.definition, operation: Some(tool.operation) });
    let skipped = import.skipped.into_iter().map(|(name, flaw)| Skipped { name, reason: flaw.to_string() });
    Ok(Listing { about, tools: tools.collect(), skipped: skipped.collect(), ..Listing::default() })
}

fn base_url(server: &Server, document: &Document) -> Result<WebUrl, String> {
    let rest = server.rest.as_ref();
    let stated = document.server_url();
    let base: Option<WebUrl> =
        match (rest.and_then(|rest| rest.base_url.as_ref()), rest.and_then(|rest| rest.document_url())) {
            (Some(base), _) => Some(base.clone()),
            // A fetched document can change at any time, so it may not send calls and the credential elsewhere.
            (None, Some(source)) => {
                let joined = source.url().join(&stated).ok().and_then(|url| url.as_str().parse().ok());
                joined.filter(|base| source.same_origin(base))
            }
            (None, None) => stated.parse().ok(),
        };
    let normalized = base.map(|base| base.url()).filter(|url| url.query().is_none());
    normalized.and_then(|url| url.as_str().parse().ok()).ok_or_else(|| {
        format!(
            "set `rest.base_url`: the document's server, `{}`, is relative or on another host",
            model::clip(&stated, 200)
        )
    })
}
