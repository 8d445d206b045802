//! Asking the user, which comes before any visit to an issuer: there the gateway is one client, whoever is behind it.

mod pasting;
mod redirects;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use audit::Audit;
use authn::{ApiKeys, Audience, AuthError, Providers};
use model::{Door, Identity};
use serde::{Deserialize, Serialize};
use vault::{Handle, Records, Vault};

use crate::access::Access;
use crate::code_flow::{Authorization, CodeFlow};
use crate::device_flow::user_code_as_shown;
use crate::grants::SignedIn;
use crate::request::network_of;
use crate::{Asking, DeviceFlow, Form, Grants, OauthError, Question, Step, Visit};

const FORM_LIFETIME: Duration = Duration::from_secs(1800);

/// What a sign-in is for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Authorize(Authorization),
    Device { access: Access, letters: String },
    Connect { server: String, principal: String },
    Console { next: String },
}

/// Takes a browser from the consent page to its issuer, and on to what it came for.
pub struct SignIn {
    pub(crate) public_url: String,
    pub(crate) vault: Arc<Vault>,
    pub(crate) records: Records,
    pub(crate) audit: Audit,
    pub(crate) providers: Providers,
    pub(crate) api_keys: Arc<ApiKeys>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) codes: Arc<CodeFlow>,
    pub(crate) devices: Arc<DeviceFlow>,
}

impl SignIn {
    /// Begins at the authorization endpoint.
    pub async fn authorize(&self, form: &Form, visit: &Visit<'_>) -> Result<Step, OauthError> {
        Ok(match self.codes.check(form, &network_of(visit.source)).await? {
            ControlFlow::Continue(request) => self.ask(Purpose::Authorize(request), visit),
            ControlFlow::Break(step) => step,
        })
    }

    /// `None` if no device is waiting with this code, in whatever case and spacing it was typed.
    pub async fn enter_user_code(&self, typed: &str, visit: &Visit<'_>) -> Result<Option<Step>, OauthError> {
        let letters = typed.to_ascii_uppercase().replace(|character: char| !character.is_alphanumeric(), "");
        let waiting = self.devices.waiting(&letters).await?;
        Ok(waiting.map(|access| self.ask(Purpose::Device { access, letters }, visit)))
    }

    /// Begins at the console. `next` is the page to go on to.
    pub fn ask_to_sign_in(&self, next: &str, visit: &Visit<'_>) -> Step {
        self.ask(Purpose::Console { next: next.to_owned() }, visit)
    }

    /// Begins at the link that a `connection_required` error gave.
    pub fn open_link(&self, server: &str, form: &Form, visit: &Visit<'_>) -> Result<Step, OauthError> {
        let principal = self.vault.decrypt_ticket(Handle::Link, server, form.require("for")?.as_bytes());
        let principal = principal.ok_or_else(|| {
            OauthError::request("this link has expired or is not whole; call the tool again for a new one")
        })?;
        Ok(self.ask(Purpose::Connect { server: server.to_owned(), principal }, visit))
    }

    /// Takes the form of the consent page, or of the page that asks for a token.
    pub async fn consent(&self, form: &Form, visit: &Visit<'_>) -> Result<Step, OauthError> {
        if let Some(pasting) = self.pasting_in(form, visit) {
            return self.take_secret(pasting, form, visit).await;
        }
        let purpose =
            self.vault.decrypt_ticket(Handle::Consent, visit.browser, form.require("ticket")?.as_bytes());
        let purpose: Purpose = purpose.ok_or_else(|| {
            OauthError::request(
                "this page has expired, or is from another browser; start again in the application",
            )
        })?;
        if form.get("refuse").is_some() {
            return self.refuse(purpose).await;
        }
        let issuers = self.issuers_for(&purpose);
        if let Some(provider) = form
            .get("issuer")
            .filter(|name| issuers.iter().any(|issuer| issuer == name))
            .and_then(|name| self.providers.get(name))
        {
            return self.send_to_issuer(&provider, purpose, false, visit).await;
        }
        let error = match form
            .get("key")
            .filter(|_| self.takes_key(&purpose))
            .map(|key| self.api_keys.authenticate(key.trim()))
        {
            Some(Some(Ok(holder))) => {
                let signed_in =
                    SignedIn { identity: Identity::clone(&holder), key: holder.key_hash(), upstream: None };
                return self.fulfil(purpose, signed_in, visit).await;
            }
            Some(Some(Err(error))) => error,
            Some(None) => AuthError::invalid("that is not an API key of this gateway"),
            None => AuthError::invalid("sign in to go on"),
        };
        let (actor, problem) = (
            audit::Actor { identity: error.holder(), source: visit.source, door: Door::Oauth },
            error.to_string(),
        );
        self.audit.count_refusal(actor, &problem);
        Ok(Step::Ask(Box::new(Question { problem: Some(problem), ..self.question(&purpose, visit) })))
    }

    fn ask(&self, purpose: Purpose, visit: &Visit<'_>) -> Step {
        Step::Ask(Box::new(self.question(&purpose, visit)))
    }

    fn question(&self, purpose: &Purpose, visit: &Visit<'_>) -> Question {
        let of_client = |access: &Access, redirect_uri, user_code| Asking::Client {
            id: access.client_id.clone(),
            name: access.client_name.clone(),
            origin: access.origin,
            resource: format!("{}{}", self.public_url, access.path),
            is_admin: Audience::at(&access.path) == Some(Audience::Admin),
            server: match Audience::at(&access.path) {
                Some(Audience::Server(name)) => Some(name.into()),
                _ => None,
            },
            profile: match Audience::at(&access.path) {
                Some(Audience::Profile(name))
                    if model::Profile::BUILT_IN.iter().all(|own| own.as_str() != name) =>
                {
                    Some(name.into())
                }
                _ => None,
            },
            scopes: access.scopes.clone(),
            redirect_uri,
            user_code,
        };
        Question {
            asking: match purpose {
                Purpose::Authorize(request) => {
                    of_client(&request.access, Some(request.back.uri.clone()), None)
                }
                Purpose::Device { access, letters } => {
                    of_client(access, None, Some(user_code_as_shown(letters)))
                }
                Purpose::Connect { server, .. } => Asking::Connection {
                    server: server.clone(),
                    takes_token: (visit.servers)(server).is_some_and(|tokens| tokens.prompt().is_some()),
                },
                Purpose::Console { .. } => Asking::Console,
            },
            ticket: self.vault.encrypt_ticket(Handle::Consent, visit.browser, FORM_LIFETIME, purpose),
            issuers: self.issuers_for(purpose),
            takes_key: self.takes_key(purpose),
            problem: None,
        }
    }

    /// The console always takes one, since the first admin has nothing else.
    fn takes_key(&self, purpose: &Purpose) -> bool {
        matches!(purpose, Purpose::Console { .. }) || self.issuers_for(purpose).is_empty()
    }

    /// A link is for one principal, who has one way to sign in.
    fn issuers_for(&self, purpose: &Purpose) -> Vec<String> {
        let providers = self.providers.all();
        let names = providers
            .iter()
            .filter(|provider| provider.settings.login.is_some())
            .map(|provider| provider.name());
        let suits = |name: &&str| match purpose {
            Purpose::Connect { principal, .. } => principal.starts_with(&format!("user:{name}/")),
            _ => true,
        };
        names.filter(suits).map(Into::into).collect()
    }

    async fn refuse(&self, purpose: Purpose) -> Result<Step, OauthError> {
        match purpose {
            Purpose::Authorize(request) => Ok(Step::Redirect(
                self.codes.error_url(&request.back, &OauthError::denied("the user refused")),
            )),
            Purpose::Device { letters, .. } => {
                self.devices.answer(&letters, None).await.map(|()| Step::Refused)
            }
            Purpose::Connect { .. } | Purpose::Console { .. } => Ok(Step::Refused),
        }
    }
}
