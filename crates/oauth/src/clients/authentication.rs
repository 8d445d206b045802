//! Who is at the token endpoint.

use std::sync::Arc;
use std::time::Duration;

use authn::key_set::{KeySet, issuer_named_by};
use authn::{Principal, key_set};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use egress::Trust;
use model::digest::sha256;
use model::{Algorithm, WebUrl};
use oauth_client::{JWT_ASSERTION_TYPE, texts, unix_time};
use percent_encoding::percent_decode_str;
use vault::RecordKind;

use super::Clients;
use crate::client::{Client, ClientProof};
use crate::{ClientRequest, OauthError, Origin};

pub(crate) const ASSERTION_ALGORITHMS: [Algorithm; 4] =
    [Algorithm::Rs256, Algorithm::Ps256, Algorithm::Es256, Algorithm::EdDsa];
const LONGEST_ASSERTION: Duration = Duration::from_secs(3600);
const USED_ASSERTIONS: RecordKind =
    RecordKind { name: "assertion", lifetime: LONGEST_ASSERTION.saturating_mul(2), limit: 100_000 };
const KEYS_LIFETIME: Duration = Duration::from_secs(300);
const KEYS_COOLDOWN: Duration = Duration::from_secs(5);

/// A client that has shown whatever proof it is registered with.
pub(crate) struct Authenticated {
    pub client: Arc<Client>,
    /// The service whose API key was the secret.
    pub key_holder: Option<Principal>,
}

impl Clients {
    pub(crate) async fn authenticate(&self, request: &ClientRequest) -> Result<Authenticated, OauthError> {
        let (form, basic) = (&request.form, request.authorization.as_deref().and_then(basic_credentials));
        let assertion = form
            .get("client_assertion")
            .filter(|_| form.get("client_assertion_type") == Some(JWT_ASSERTION_TYPE));
        // RFC 6749 has both encoded in the header, but many clients send them as they are.
        let spellings = |raw: Option<&String>, in_form: Option<&str>| match raw {
            Some(raw) => {
                vec![percent_decode_str(&raw.replace('+', " ")).decode_utf8_lossy().into_owned(), raw.clone()]
            }
            None => in_form.into_iter().map(str::to_owned).collect(),
        };
        let secrets = spellings(basic.as_ref().map(|(_, secret)| secret), form.get("client_secret"));
        let id = spellings(basic.as_ref().map(|(id, _)| id), form.get("client_id")).into_iter().next();
        let id = id
            .or_else(|| issuer_named_by(assertion?))
            .ok_or_else(|| OauthError::client("`client_id` is missing"))?;
        if form.get("client_id").is_some_and(|in_form| in_form != id) {
            return Err(OauthError::client("the request names two clients"));
        }
        if let Some(holder) = secrets.iter().find_map(|secret| self.api_keys.authenticate(secret)) {
            return service_client(
                id,
                holder.map_err(|error| OauthError::client(&error).of(error.holder()))?,
            );
        }
        let network = crate::request::network_of(request.source);
        let client = self.find(&id, &network).await?;
        match (&client.proof, assertion) {
            (ClientProof::None, _) => {}
            (ClientProof::SecretHash(hash), _) if secrets.iter().any(|secret| sha256(secret) == *hash) => {}
            (ClientProof::SecretHash(_), _) => {
                return Err(OauthError::client("the client's secret is missing or wrong"));
            }
            (ClientProof::KeysAt(url), Some(assertion)) => {
                self.check_assertion(&client, url, assertion, &network).await?
            }
            (ClientProof::KeysAt(_), None) => {
                return Err(OauthError::client("this client must send a `client_assertion`"));
            }
        }
        Ok(Authenticated { client, key_holder: None })
    }

    /// RFC 7523.
    async fn check_assertion(
        &self,
        client: &Client,
        keys_url: &WebUrl,
        assertion: &str,
        network: &str,
    ) -> Result<(), OauthError> {
        let refused = |why: &dyn std::fmt::Display| {
            OauthError::client(format_args!("the client's assertion was refused: {why}"))
        };
        let header = key_set::header(assertion, &ASSERTION_ALGORITHMS).map_err(|error| refused(&error))?;
        let keys = self.keys_of(client, keys_url, header.kid.as_deref(), network).await?;
        let claims = keys.decode(assertion, &header, |_| None).map_err(|error| refused(&error))?;
        let is_ours = |audience: &str| {
            matches!(audience.strip_prefix(&self.public_url), Some("" | "/" | "/oauth/token"))
        };
        let is_brief = claims["exp"].as_f64().is_some_and(|time| {
            time as u64 <= unix_time() + LONGEST_ASSERTION.as_secs() + key_set::LEEWAY_SECONDS
        });
        let problem = match claims["jti"].as_str() {
            _ if claims["sub"] != *client.id => "its `sub` is not the client's id",
            _ if !texts(&claims, "/aud").any(is_ours) => "its `aud` is not this gateway",
            _ if !is_brief => "it must expire within an hour",
            None => "it has no `jti`",
            Some(id)
                if self
                    .records
                    .add(&USED_ASSERTIONS, network, &format!("{} {id}", client.id), &())
                    .await? =>
            {
                return Ok(());
            }
            Some(_) => "it was used before",
        };
        Err(refused(&problem))
    }

    async fn keys_of(
        &self,
        client: &Client,
        url: &WebUrl,
        wanted: Option<&str>,
        network: &str,
    ) -> Result<Arc<KeySet>, OauthError> {
        let http = if client.origin == Origin::Operator {
            self.egress.client(Trust::Operator)
        } else {
            self.egress_for(url)?
        };
        let fetching = async {
            // Strangers must not be able to crowd out the operator's own clients.
            let _permit =
                (client.origin != Origin::Operator).then(|| self.cache.fetch_permit(network)).transpose()?;
            KeySet::fetch(http, url.as_str(), client.id.clone()).await.map(Arc::new).map_err(|cause| {
                tracing::warn!(client = client.id, %cause, "cannot fetch a client's keys");
                OauthError::unavailable("the client's keys can't be fetched; the gateway's log has the cause")
            })
        };
        let lifetime = |keys: &KeySet| if keys.holds(wanted) { KEYS_LIFETIME } else { KEYS_COOLDOWN };
        self.cache.client_keys.get(&client.id, network, lifetime, fetching).await
    }
}

/// A service needs no registration: its name is its client id, and an API key its secret.
fn service_client(id: String, holder: Principal) -> Result<Authenticated, OauthError> {
    let names = [
        holder.id.strip_prefix("service:"),
        holder.client.as_deref().and_then(|key| key.strip_prefix("key:")),
    ];
    if !names.contains(&Some(&id)) {
        return Err(OauthError::client(
            "with an API key as the secret, `client_id` is the name of the key's service",
        ));
    }
    // As `service:NAME`, it can't pass for a registered client of the same name.
    let client = Client {
        id: holder.id.clone(),
        name: None,
        origin: Origin::Operator,
        redirect_uris: Vec::new(),
        proof: ClientProof::None,
        has_device_flow: false,
    };
    Ok(Authenticated { client: Arc::new(client), key_holder: Some(holder) })
}

fn basic_credentials(authorization: &str) -> Option<(String, String)> {
    let (_, encoded) =
        authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(STANDARD.decode(encoded.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(id, secret)| (id.to_owned(), secret.to_owned()))
}
