//! The page on which a user who has signed in pastes their own API token.

use audit::Actor;
use credentials::SecretPrompt;
use model::{Door, Identity};
use serde::{Deserialize, Serialize};
use vault::Handle;

use super::{FORM_LIFETIME, SignIn};
use crate::{Form, OauthError, SecretQuestion, Step, Visit};

/// What the page carries, for the one browser in which its user signed in.
#[derive(Serialize, Deserialize)]
pub(super) struct Pasting {
    user: Identity,
    server: String,
    /// Of the destination that the page showed.
    fingerprint: String,
}

impl SignIn {
    pub(super) fn ask_for_secret(
        &self,
        prompt: &SecretPrompt,
        user: Identity,
        problem: Option<String>,
        visit: &Visit<'_>,
    ) -> Step {
        let (label, server, fingerprint) = (user.label(), prompt.server.clone(), prompt.fingerprint.clone());
        let pasting = Pasting { user, server, fingerprint };
        let ticket = self.vault.encrypt_ticket(Handle::Consent, &holder(visit), FORM_LIFETIME, &pasting);
        Step::AskSecret(Box::new(SecretQuestion { prompt: prompt.clone(), user: label, ticket, problem }))
    }

    /// Set if the form is from that page.
    pub(super) fn pasting_in(&self, form: &Form, visit: &Visit<'_>) -> Option<Pasting> {
        self.vault.decrypt_ticket(Handle::Consent, &holder(visit), form.get("ticket")?.as_bytes())
    }

    pub(super) async fn take_secret(
        &self,
        Pasting { user, server, fingerprint }: Pasting,
        form: &Form,
        visit: &Visit<'_>,
    ) -> Result<Step, OauthError> {
        if form.get("refuse").is_some() {
            return Ok(Step::Refused);
        }
        let tokens = (visit.servers)(&server);
        let prompt = tokens.as_ref().and_then(|tokens| tokens.prompt());
        let Some((tokens, prompt)) = tokens.as_ref().zip(prompt.filter(|now| now.fingerprint == fingerprint))
        else {
            return Err(OauthError::request(format_args!(
                "server `{server}` has changed or is gone, so the token was not stored; call the tool again"
            )));
        };
        let pasted = form.get("secret").unwrap_or_default();
        // A password manager offers the key that was typed on the page before.
        let problem = match prompt.read(pasted, form.get("username")) {
            _ if matches!(self.api_keys.authenticate(pasted.trim()), Some(Ok(_))) => {
                format!("that is an API key of this gateway, and not a token of `{server}`")
            }
            Err(problem) => problem.to_string(),
            Ok(secret) => {
                let actor = Actor { identity: Some(&user), source: visit.source, door: Door::Oauth };
                tokens.store_pasted(&user, &secret, actor).await?;
                return Ok(Step::SecretStored { server, user: user.label() });
            }
        };
        Ok(self.ask_for_secret(prompt, user, Some(problem), visit))
    }
}

/// Not the consent page's, so that neither page's ticket can stand for the other's.
fn holder(visit: &Visit<'_>) -> String {
    serde_json::json!(["pasting", visit.browser]).to_string()
}
