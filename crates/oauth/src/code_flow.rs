//! The authorization code flow, with PKCE.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use authn::SECRET_PREFIX;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use model::RedirectUri;
use model::digest::sha256;
use serde::{Deserialize, Serialize};
use vault::{RecordKind, Records, random_secret};

use crate::access::Access;
use crate::client::Client;
use crate::grants::{SignedIn, grant_id};
use crate::{ClientRequest, Clients, Flow, Form, Grants, IssuedTokens, OauthError, Origin, Step};

const CODES: RecordKind = RecordKind { name: "code", lifetime: Duration::from_secs(120), limit: 50_000 };
/// Bound (Sign-in and tokens): The `state` of an OAuth request.
const MAX_STATE_BYTES: usize = 4096;

/// A request that has passed every check, and awaits the user.
#[derive(Serialize, Deserialize)]
pub(crate) struct Authorization {
    pub access: Access,
    pub back: ClientRedirect,
    challenge: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientRedirect {
    pub uri: RedirectUri,
    state: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Code {
    request: Authorization,
    /// The secret that the grant's id and its refresh tokens come from.
    family: String,
    /// Gone once the code is used.
    signed_in: Option<SignedIn>,
}

/// Checks authorization requests, gives out codes and redeems them.
pub struct CodeFlow {
    pub(crate) public_url: String,
    pub(crate) records: Records,
    pub(crate) clients: Arc<Clients>,
    pub(crate) grants: Arc<Grants>,
}

impl CodeFlow {
    /// Breaks with the step that tells the client what is wrong. An error is for the user: there is no address that
    /// it could safely go to.
    pub(crate) async fn check(
        &self,
        form: &Form,
        network: &str,
    ) -> Result<ControlFlow<Step, Authorization>, OauthError> {
        let client = self.clients.find(form.require("client_id")?, network).await?;
        let back = ClientRedirect {
            uri: self.redirect_uri(&client, form)?,
            state: form.get("state").map(Into::into),
        };
        if back.state.as_ref().is_some_and(|state| state.len() > MAX_STATE_BYTES) {
            return Err(OauthError::request(format_args!(
                "`state` is longer than the limit of {MAX_STATE_BYTES} bytes"
            )));
        }
        Ok(match self.check_authorization(&client, &back, form) {
            Ok((access, challenge)) => ControlFlow::Continue(Authorization { access, back, challenge }),
            // Anyone can register a site, so sending browsers there unasked would make this an open redirector.
            Err(error) if client.origin != Origin::Operator && !back.uri.is_native() => {
                ControlFlow::Break(self.fail(&back, error))
            }
            Err(error) => ControlFlow::Break(Step::Redirect(self.error_url(&back, &error))),
        })
    }

    fn redirect_uri(&self, client: &Client, form: &Form) -> Result<RedirectUri, OauthError> {
        let uri: RedirectUri = match (form.get("redirect_uri"), client.redirect_uris.as_slice()) {
            (None, [only]) => only.clone(),
            _ => form.require("redirect_uri")?.parse().map_err(OauthError::request)?,
        };
        if !client.may_redirect_to(&uri) {
            return Err(OauthError::request("`redirect_uri` is not one that the client registered"));
        }
        if client.origin != Origin::Operator && !self.clients.allows_redirect(&uri.destination()) {
            return Err(OauthError::denied(format_args!(
                "`{}` is not in the gateway's `oauth.allowed_redirects`",
                uri.destination()
            )));
        }
        Ok(uri)
    }

    fn check_authorization(
        &self,
        client: &Client,
        back: &ClientRedirect,
        form: &Form,
    ) -> Result<(Access, String), OauthError> {
        if form.require("response_type")? != "code" {
            return Err(OauthError::new("unsupported_response_type", "`response_type` must be `code`"));
        }
        let is_digest =
            |challenge: &&str| URL_SAFE_NO_PAD.decode(challenge).is_ok_and(|bytes| bytes.len() == 32);
        let challenge = form
            .get("code_challenge")
            .filter(is_digest)
            .filter(|_| form.get("code_challenge_method") == Some("S256"));
        let challenge = challenge.ok_or_else(|| {
            OauthError::request("PKCE is required: send `code_challenge` with `code_challenge_method=S256`")
        })?;
        let may_administer =
            self.clients.known(&client.id).map_or(back.uri.is_loopback(), |known| known.admin);
        Ok((
            Access::requested(
                &self.public_url,
                client,
                form.get("resource"),
                form.get("scope"),
                may_administer,
            )?,
            challenge.to_owned(),
        ))
    }

    pub(crate) async fn give_code(
        &self,
        request: Authorization,
        signed_in: SignedIn,
    ) -> Result<Step, OauthError> {
        let code = format!("{SECRET_PREFIX}code_{}", random_secret());
        let url = self.return_url(&request.back, &[("code", &code)]);
        let owner = signed_in.identity.id.clone();
        self.records
            .add(
                &CODES,
                &owner,
                &code,
                &Code { request, family: random_secret(), signed_in: Some(signed_in) },
            )
            .await?;
        Ok(Step::Redirect(url))
    }

    pub(crate) async fn redeem_code(
        &self,
        client: &Client,
        request: &ClientRequest,
    ) -> Result<IssuedTokens, OauthError> {
        let form = &request.form;
        let found = self.records.get::<Code>(&CODES, form.require("code")?).await?;
        let found = found.filter(|code| code.value.request.access.client_id == client.id);
        let mut code = found
            .ok_or_else(|| OauthError::grant("the code is unknown, has expired, or is another client's"))?;
        let asked = &code.value.request;
        if form.get("redirect_uri").is_some_and(|uri| uri != asked.back.uri.as_str()) {
            return Err(OauthError::grant("`redirect_uri` is not the one that the code was sent to"));
        }
        if form
            .get("code_verifier")
            .is_none_or(|verifier| URL_SAFE_NO_PAD.encode(sha256(verifier)) != asked.challenge)
        {
            return Err(OauthError::grant("`code_verifier` is missing, or does not match the challenge"));
        }
        let for_token = asked.access.narrow(&self.public_url, form.get("resource"), None)?;
        match code.value.signed_in.take() {
            Some(signed_in) if self.records.save(&code).await? => {
                let Code { request: asked, family, .. } = code.value;
                self.grants
                    .create(
                        Flow::AuthorizationCode,
                        &family,
                        asked.access,
                        &for_token,
                        signed_in,
                        request.source,
                    )
                    .await
            }
            // One of the two who had it is a thief.
            _ => {
                self.grants
                    .end(&grant_id(&code.value.family), "its code was used twice", request.source)
                    .await?;
                Err(OauthError::grant("the code was used before, so what it gave is revoked"))
            }
        }
    }

    pub(crate) fn fail(&self, back: &ClientRedirect, error: OauthError) -> Step {
        Step::Failed { way_back: self.error_url(back, &error), uri: back.uri.clone(), error }
    }

    pub(crate) fn error_url(&self, back: &ClientRedirect, error: &OauthError) -> String {
        self.return_url(back, &[("error", error.code), ("error_description", &error.description)])
    }

    fn return_url(&self, back: &ClientRedirect, answer: &[(&str, &str)]) -> String {
        let mut url = back.uri.url();
        let state = back.state.as_deref().map(|state| ("state", state));
        url.query_pairs_mut().extend_pairs(answer).extend_pairs(state).append_pair("iss", &self.public_url);
        url.into()
    }
}
