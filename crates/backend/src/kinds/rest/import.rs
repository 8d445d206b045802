//! An OpenAPI document and hand-written `endpoints`, as tools.

use model::{Server, WebUrl};
use openapi::{Candidate, Document, Import, Options, Place};

use crate::curation::{CuratedListing, Curation};
use crate::fixed_headers::cookie_names;
use crate::listing::{About, Binding, ListedTool, Listing, Skipped};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("the OpenAPI document is unusable: {0}")]
    Document(openapi::Flaw),
    #[error(
        "set `rest.base_url` (or --base-url): the document's server, `{}`, is missing, relative or on another host",
        model::clip(.0, 200)
    )]
    NoBaseUrl(String),
}

/// `fetched` is the document at the server's `openapi` URL.
pub(crate) fn import(
    server: &Server,
    rest: &model::RestBackend,
    fetched: Option<&[u8]>,
) -> Result<CuratedListing, ImportError> {
    let curation = Curation::new(server);
    let text =
        fetched.map(|bytes| encoding_rs::UTF_8.decode(bytes).0).or(rest.document.as_ref().map(Into::into));
    let document = text.map(|text| Document::parse(&text)).transpose().map_err(ImportError::Document)?;
    let base_url = Some(base_url(rest, document.as_ref().map(Document::server_url).unwrap_or_default())?);
    let reserved = match &server.credential {
        Some(model::Credential::Query { name, .. }) => Some((Place::Query, name.clone())),
        credential => credential
            .as_ref()
            .and_then(model::Credential::header_name)
            .map(|name| (Place::Header, name.into())),
    };
    let reserved = reserved.into_iter().chain(fixed_parameters(server)).collect();
    let is_wanted = |operation: &Candidate<'_>| curation.is_wanted(&operation.name, Some(operation));
    let (mut import, options) = (
        Import::default(),
        Options { reserved, has_base_url: rest.base_url.is_some(), is_wanted: &is_wanted },
    );
    for document in rest.endpoints.iter().map(Document::of_endpoint).chain(document) {
        import.add(&document, &options);
    }
    Ok(curation.finish(Listing {
        about: About {
            base_url,
            is_base_url_from_document: rest.base_url.is_none(),
            routes: import.routes,
            shared_defaults: import.shared_defaults,
            shared_results: import.shared_results,
            ..About::default()
        },
        tools: import
            .tools
            .into_iter()
            .map(|tool| ListedTool {
                shared_name: tool.shared_id,
                ..ListedTool::new(tool.definition, Some(Binding::Operation(tool.operation.into())))
            })
            .collect(),
        skipped: import
            .skipped
            .into_iter()
            .map(|(name, flaw)| Skipped { name, reason: flaw.to_string() })
            .collect(),
        ..Listing::default()
    }))
}

/// Many servers read `X_Tenant` as `X-Tenant`.
fn fixed_parameters(server: &Server) -> impl Iterator<Item = (Place, String)> {
    let spellings = |name: String| [name.replace('-', "_"), name.replace('_', "-"), name];
    let headers = server.headers.names().into_iter().flat_map(spellings).map(|name| (Place::Header, name));
    headers.chain(cookie_names(server).map(|name| (Place::Cookie, name.to_owned())))
}

fn base_url(rest: &model::RestBackend, stated: String) -> Result<WebUrl, ImportError> {
    let base: Option<WebUrl> = match (&rest.base_url, rest.document_url()) {
        (Some(base), _) => Some(base.clone()),
        // A fetched document can change at any time, so it may not send calls and the credential elsewhere.
        (None, Some(source)) => {
            let joined = source.url().join(&stated).ok().and_then(|url| url.as_str().parse().ok());
            joined.filter(|base| source.same_origin(base))
        }
        (None, None) => stated.parse().ok(),
    };
    let normalized = base.map(|base| base.url()).filter(|url| url.query().is_none());
    normalized.and_then(|url| url.as_str().parse().ok()).ok_or(ImportError::NoBaseUrl(stated))
}
