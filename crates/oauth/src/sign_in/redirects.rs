//! Sending a browser to another authorization server and back: to its issuer, or to a backend's.

use std::time::Duration;

use authn::Provider;
use credentials::Registration;
use model::digest::sha256;
use model::{Door, Identity, Outcome, issuer_covers};
use oauth_client::{AuthorizationRequest, RemoteError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use vault::RecordKind;

use super::{Purpose, SignIn};
use crate::grants::{SignedIn, event};
use crate::relying_party::{LoginError, RelyingParty, refusal_by};
use crate::{Form, OauthError, Step, Visit};

const PENDING: RecordKind = RecordKind { name: "sign_in", lifetime: SIGN_IN_LIFETIME, limit: MAX_PENDING };
/// Bound (Sign-in and tokens): The time to finish a sign-in at a provider.
const SIGN_IN_LIFETIME: Duration = Duration::from_secs(900);
/// Bound (Sign-in and tokens): Sign-ins in progress. The oldest from the address that has the most make way.
const MAX_PENDING: i64 = 20_000;

/// Stored under its `state`, its browser and the address that it must come back to.
#[derive(Serialize, Deserialize)]
struct PendingSignIn<T> {
    verifier: String,
    /// Whom the response must name as `iss`, and whether it may name nobody.
    responder: Option<(String, bool)>,
    #[serde(rename = "errand")]
    context: T,
}

#[derive(Serialize, Deserialize)]
struct AtIssuer {
    issuer: String,
    purpose: Purpose,
    /// Whether this is the second attempt, which does not ask for `offline_access`.
    #[serde(default)]
    is_online_only: bool,
}

#[derive(Serialize, Deserialize)]
struct AtBackend {
    identity: Identity,
    registration: Registration,
}

impl SignIn {
    pub(crate) async fn send_to_issuer(
        &self,
        provider: &Provider,
        purpose: Purpose,
        is_online_only: bool,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        match RelyingParty::at(provider).authorization_request(is_online_only).await {
            Ok((authorization, responder)) => {
                let context = AtIssuer { issuer: provider.name().into(), purpose, is_online_only };
                self.redirect(authorization, Some(responder), None, context, visit).await
            }
            Err(cause) => self.give_up(&purpose, refusal_by(provider.name(), cause.into())),
        }
    }

    /// Whether the browser that an issuer sends back with this query began its sign-in on the admin port.
    pub async fn began_on_admin_port(&self, form: &Form) -> bool {
        let key = admin_port_key(form.get("state").unwrap_or_default());
        self.records.get::<()>(&PENDING, &key).await.is_ok_and(|record| record.is_some())
    }

    pub async fn return_from_issuer(&self, form: &Form, visit: &Visit<'_>) -> Result<Step, OauthError> {
        let pending: PendingSignIn<AtIssuer> = self.take_pending(form, None, visit).await?;
        let AtIssuer { issuer, purpose, is_online_only } = pending.context;
        let Some(provider) = &self.providers.get(&issuer) else {
            let cause = LoginError::Refused("it is no longer one of `issuers`".into());
            return self.give_up(&purpose, refusal_by(&issuer, cause));
        };
        let code = code_in(form, pending.responder);
        let redeemed =
            async { RelyingParty::at(provider).redeem(code.clone()?, &pending.verifier).await }.await;
        let signed_in = match redeemed {
            Ok(tokens) => RelyingParty::at(provider).sign_in(tokens, &pending.verifier, is_online_only).await,
            Err(cause)
                if cause.may_be_about_offline_access()
                    && !is_online_only
                    && RelyingParty::at(provider).asks_for_offline_access().await =>
            {
                tracing::info!(issuer, %cause, "signing in again without `offline_access`");
                return self.send_to_issuer(provider, purpose, true, visit).await;
            }
            Err(cause) if code.is_err() => Err(LoginError::Refused(cause.to_string())),
            Err(cause) => Err(cause.into()),
        };
        match signed_in {
            Ok((identity, upstream)) => {
                self.fulfil(purpose, SignedIn { identity, key: None, upstream: Some(upstream) }, visit).await
            }
            Err(cause) => {
                self.audit.count_refusal(
                    audit::Actor::stranger(visit.source, Door::Oauth),
                    &format!("the sign-in at issuer `{issuer}` failed"),
                );
                self.give_up(&purpose, refusal_by(&issuer, cause))
            }
        }
    }

    /// Does what the user agreed to, now that it is known who they are.
    pub(crate) async fn fulfil(
        &self,
        purpose: Purpose,
        signed_in: SignedIn,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        match purpose {
            Purpose::Authorize(request) => self.codes.give_code(request, signed_in).await,
            Purpose::Device { letters, .. } => {
                let user = signed_in.identity.label();
                self.devices.answer(&letters, Some(signed_in)).await.map(|()| Step::DeviceAllowed { user })
            }
            Purpose::Console { next } => self.grants.begin_session(next, signed_in, visit.source).await,
            Purpose::Connect { server, principal } => {
                self.send_to_backend(&server, &principal, signed_in.identity, visit).await
            }
        }
    }

    async fn send_to_backend(
        &self,
        server: &str,
        caller: &str,
        identity: Identity,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        // Otherwise whoever sent this person the link would get the use of their account.
        if identity.id != caller {
            let mut event = event("connection.create", Some(&identity), visit.source);
            event.server(server).detail(&json!({"link_for": caller}));
            self.audit.record(event, Outcome::Denied, "the link was made for someone else").await;
            let user = identity.label();
            return Err(OauthError::denied(format_args!(
                "this link was made for someone else, and you are {user}. Nothing was connected. For a link of your own, have your agent call the tool"
            )));
        }
        let tokens = (visit.servers)(server).ok_or_else(|| no_such_server(server))?;
        if let Some(prompt) = tokens.prompt() {
            return Ok(self.ask_for_secret(prompt, identity, None, visit));
        }
        let (authorization, responder, registration) = tokens
            .authorization_request_for(caller)
            .await
            .map_err(|cause| backend_failure(server, &cause))?;
        self.redirect(authorization, responder, Some(server), AtBackend { identity, registration }, visit)
            .await
    }

    /// Each server has an address of its own to come back to, so that one can't be handed another's code.
    pub async fn return_from_backend(
        &self,
        server: &str,
        form: &Form,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        let pending: PendingSignIn<AtBackend> = self.take_pending(form, Some(server), visit).await?;
        let AtBackend { identity, mut registration } = pending.context;
        let tokens = (visit.servers)(server)
            .filter(|tokens| tokens.made(&registration))
            .ok_or_else(|| no_such_server(server))?;
        let redeeming = async {
            tokens.redeem(&registration, code_in(form, pending.responder.clone())?, &pending.verifier).await
        };
        let redeemed = match redeeming.await {
            Ok(redeemed) => redeemed,
            Err(cause) => {
                let again = cause
                    .may_be_about_offline_access()
                    .then(|| tokens.online_only_request(&mut registration));
                let authorization = again.flatten().ok_or_else(|| backend_failure(server, &cause))?;
                let context = AtBackend { identity, registration };
                return self.redirect(authorization, pending.responder, Some(server), context, visit).await;
            }
        };
        tokens.connect(&identity, registration, &redeemed, visit.source).await?;
        Ok(Step::Connected { server: server.to_owned(), user: identity.label() })
    }

    async fn redirect(
        &self,
        AuthorizationRequest { url, state, verifier }: AuthorizationRequest,
        responder: Option<(String, bool)>,
        server: Option<&str>,
        context: impl Serialize,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        let network = crate::request::network_of(visit.source);
        if visit.is_on_admin_port {
            self.records.add(&PENDING, &network, &admin_port_key(&state), &()).await?;
        }
        self.records
            .add(
                &PENDING,
                &network,
                &pending_key(&state, server, visit),
                &PendingSignIn { verifier, responder, context },
            )
            .await?;
        Ok(Step::Redirect(url.into()))
    }

    async fn take_pending<T: DeserializeOwned>(
        &self,
        form: &Form,
        server: Option<&str>,
        visit: &Visit<'_>,
    ) -> Result<PendingSignIn<T>, OauthError> {
        match self
            .records
            .get(&PENDING, &pending_key(form.get("state").unwrap_or_default(), server, visit))
            .await?
        {
            Some(pending) if self.records.remove(&pending).await? => Ok(pending.value),
            _ => {
                // Some providers leave out `state` when they report an error, which is what the user needs to see.
                let said = code_in(form, None).err().filter(|_| form.get("error").is_some());
                let said =
                    said.map(|error| format!(". The address also reports: {error}")).unwrap_or_default();
                Err(OauthError::request(format_args!(
                    "this sign-in has expired, is over, or began in another browser; start again in the application{said}"
                )))
            }
        }
    }

    fn give_up(&self, purpose: &Purpose, error: OauthError) -> Result<Step, OauthError> {
        let (start, value) = match purpose {
            Purpose::Authorize(request) => return Ok(self.codes.fail(&request.back, error)),
            Purpose::Connect { .. } => return Err(error),
            Purpose::Console { next } => ("/console/sign-in?next=", next),
            Purpose::Device { letters, .. } => ("/oauth/device?user_code=", letters),
        };
        let value = String::from_iter(url::form_urlencoded::byte_serialize(value.as_bytes()));
        Ok(Step::Interrupted { error, again: format!("{start}{value}") })
    }
}

fn admin_port_key(state: &str) -> String {
    json!([state, "admin port"]).to_string()
}

fn pending_key(state: &str, server: Option<&str>, visit: &Visit<'_>) -> String {
    json!([state, server, sha256(visit.browser)]).to_string()
}

fn code_in(form: &Form, responder: Option<(String, bool)>) -> Result<&str, RemoteError> {
    let is_from_another = |(expected, may_be_absent): (String, bool)| {
        form.get("iss").map_or(!may_be_absent, |named| !issuer_covers(&expected, named))
    };
    match (form.get("error"), form.get("code")) {
        (Some(code), _) => Err(RemoteError::refused(code, form.get("error_description").unwrap_or_default())),
        _ if responder.is_some_and(is_from_another) => {
            Err(RemoteError::refused("the response's `iss` is missing, or is another server's", ""))
        }
        (None, code) => code.ok_or_else(|| RemoteError::refused("the response has no code", "")),
    }
}

fn backend_failure(server: &str, cause: &RemoteError) -> OauthError {
    tracing::warn!(server, %cause, "a connection failed");
    match cause {
        RemoteError::Refused { .. } => {
            OauthError::denied(format_args!("the sign-in for server `{server}` was refused: {cause}"))
        }
        RemoteError::Down(_) => {
            OauthError::unavailable(format_args!("the sign-in for server `{server}` is not working: {cause}"))
        }
    }
}

fn no_such_server(server: &str) -> OauthError {
    OauthError::request(format_args!("server `{server}` has changed or is gone; call the tool again"))
}
