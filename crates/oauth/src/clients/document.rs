//! Clients whose id is the URL of a document that describes them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Request;
use http::header::ACCEPT;
use model::WebUrl;
use oauth_client::texts;
use serde_json::Value;
use vault::RecordKind;

use super::Clients;
use crate::client::{Client, ClientProof, name_in, redirect_uris_in};
use crate::grant_type::DEVICE_CODE;
use crate::{OauthError, Origin};

const MAX_ID_BYTES: usize = 512;
/// Bound (Sign-in and tokens): A client's metadata document.
const MAX_DOCUMENT_BYTES: usize = 16 * 1024;
/// A web filter's page may be larger than any document, and must still be recognized.
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const DOCUMENT_LIFETIME: Duration = Duration::from_secs(300);
/// A firewall that drops packets makes each attempt cost its whole timeout.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// The clients that prove themselves with a key. Nobody may pass for one while its document can't be read.
const CONFIDENTIAL: RecordKind =
    RecordKind { name: "confidential_client", lifetime: Duration::from_secs(90 * 86_400), limit: 10_000 };

impl Clients {
    pub(crate) async fn client_by_document(
        &self,
        id: &str,
        network: &str,
    ) -> Result<Arc<Client>, OauthError> {
        if !self.settings.metadata_documents {
            return Err(OauthError::client("this gateway takes no client ID metadata documents"));
        }
        let is_plain =
            |url: &WebUrl| id.len() <= MAX_ID_BYTES && url.url().as_str() == id && url.url().path() != "/";
        let url = id.parse().ok().filter(is_plain);
        let url = url.ok_or_else(|| {
            OauthError::client("a client id that is a URL must be in its normal form, with a path")
        })?;
        let is_paused =
            self.cache.unread_documents.get(id).is_some_and(|time| time.elapsed() < PAUSE_AFTER_FAILURE);
        // Only this lets a client go unread. The gateway's own load or outage, which a stranger can cause, does not.
        let mut is_out_of_reach = false;
        let fetching = async {
            let fetched = if is_paused { None } else { self.fetch_document(&url, network).await? };
            is_out_of_reach = fetched.is_none();
            fetched.map(Arc::new).ok_or_else(cannot_be_fetched)
        };
        let found = self.cache.documents.get(id, network, |_| DOCUMENT_LIFETIME, fetching).await;
        if found.is_ok() || !is_out_of_reach || !self.may_go_unread(&url).await? {
            return found;
        }
        if !is_paused {
            self.cache.unread_documents.insert(id.to_owned(), Instant::now());
        }
        Ok(Arc::new(Client {
            id: id.to_owned(),
            name: None,
            origin: Origin::UnreadDocument,
            redirect_uris: Vec::new(),
            proof: ClientProof::None,
            has_device_flow: false,
        }))
    }

    /// Clients choose a document whenever the gateway takes those, and do not register if it then can't fetch theirs.
    /// So such a client gets what it could have had by registering. The cause of the failure plays no part, since it
    /// would tell a stranger which names resolve inside the network.
    async fn may_go_unread(&self, url: &WebUrl) -> Result<bool, store::Error> {
        let is_plausible = url.url().domain().is_some() || self.settings.metadata_hosts.is_some();
        Ok(self.settings.dynamic_registration
            && is_plausible
            && self.records.get::<()>(&CONFIDENTIAL, url.as_str()).await?.is_none())
    }

    /// Once someone has signed in with it, strangers' documents can't push it out.
    pub(crate) async fn keep_confidential(&self, id: &str) -> Result<(), store::Error> {
        self.records.keep(&CONFIDENTIAL, id, self.settings.grant_lifetime() + CONFIDENTIAL.lifetime).await
    }

    /// `None` if it is out of reach.
    async fn fetch_document(&self, url: &WebUrl, network: &str) -> Result<Option<Client>, OauthError> {
        let http = self.egress_for(url)?;
        let _permit = self.cache.fetch_permit(network)?;
        let unread = |cause: &dyn std::fmt::Display| {
            tracing::warn!(client = url.as_str(), %cause, "cannot fetch a client's metadata document");
            Ok(None)
        };
        let unusable = |problem: &dyn std::fmt::Display| {
            OauthError::client(format_args!("the client's metadata document {problem}"))
        };
        let too_large = || unusable(&format_args!("is larger than the limit of {MAX_DOCUMENT_BYTES} bytes"));
        let request = Request::get(url.as_str()).header(ACCEPT, "application/json").body(Default::default());
        let request = request.map_err(|_| unusable(&"is at no usable URL"))?;
        let reply = match tokio::time::timeout(FETCH_TIMEOUT, http.fetch(request, MAX_REPLY_BYTES)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(egress::Error::TooLarge(_))) => return Err(too_large()),
            Ok(Err(cause)) => return unread(&cause),
            Err(_) => return unread(&format_args!("no answer came within {FETCH_TIMEOUT:?}")),
        };
        let body = reply.body().strip_prefix("\u{feff}".as_bytes()).unwrap_or(reply.body());
        // Only a JSON object, a 404 or a 410 is surely from the client's own host. Anything else may be from a web
        // filter, or a check for bots.
        match reply.status().as_u16() {
            200 if !body.trim_ascii_start().starts_with(b"{") => return unread(&"it is not JSON"),
            200 if body.len() > MAX_DOCUMENT_BYTES => return Err(too_large()),
            200 => {}
            404 | 410 => return Err(unusable(&format_args!("gives HTTP {}", reply.status()))),
            _ => return unread(&format_args!("HTTP {}", reply.status())),
        }
        let document: Value = serde_json::from_slice(body).map_err(|_| unusable(&"is not valid JSON"))?;
        if document["client_id"] != url.as_str() {
            return Err(unusable(&"has another `client_id` than its own URL"));
        }
        let proof = match document["token_endpoint_auth_method"].as_str() {
            None | Some("none") => ClientProof::None,
            Some("private_key_jwt") => {
                self.records.add(&CONFIDENTIAL, network, url.as_str(), &()).await?;
                ClientProof::keys_in(&document).map_err(|problem| unusable(&problem))?
            }
            Some(_) => {
                return Err(unusable(
                    &"must have `none` or `private_key_jwt` as its `token_endpoint_auth_method`",
                ));
            }
        };
        let has_device_flow = texts(&document, "/grant_types").any(|kind| kind == DEVICE_CODE);
        Ok(Some(Client {
            id: url.to_string(),
            name: name_in(&document),
            origin: Origin::Document,
            redirect_uris: redirect_uris_in(&document).filter_map(Result::ok).collect(),
            proof,
            has_device_flow,
        }))
    }
}

/// The cause would tell a stranger which names resolve inside the network, and to what.
fn cannot_be_fetched() -> OauthError {
    OauthError::unavailable(
        "the client's metadata document can't be fetched; the gateway's log has the cause",
    )
}
