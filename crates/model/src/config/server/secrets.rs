//! The secrets in a server's definition, and where they may go.

use serde_json::{Value, json};

use super::headers;
use crate::{Credential, Mistake, Secret, Server, ServerKind};

impl Server {
    /// Each with the key that it is under. The order is part of the stored format.
    pub fn secrets(&self) -> impl Iterator<Item = (String, &Secret)> {
        // A process's `env` is only ever in the operator's file, so it is not stored.
        let of_kind = match self.kind().ok() {
            Some(
                ServerKind::Mcp(_)
                | ServerKind::Stdio(_)
                | ServerKind::Rest(_)
                | ServerKind::Command(_)
                | ServerKind::Script(_),
            )
            | None => None,
        };
        let credentials =
            [("credential", &self.credential), ("catalog_credential", &self.catalog_credential)];
        let of_tls = self.client_certificate.iter().flat_map(|pair| [&pair.cert, &pair.key]);
        let of_credentials =
            credentials.into_iter().filter_map(|(key, one)| Some((key, one.as_ref()?.secret()?)));
        let of_headers = self.headers.0.iter().map(|(name, secret)| (format!("headers/{name}"), secret));
        let others = of_credentials.chain(of_tls.map(|secret| ("client_certificate", secret))).chain(of_kind);
        others.map(|(key, secret)| (key.to_owned(), secret)).chain(of_headers)
    }

    /// In the same order.
    pub fn secrets_mut(&mut self) -> impl Iterator<Item = (String, &mut Secret)> {
        let of_kind = match self.kind().ok() {
            Some(
                ServerKind::Mcp(_)
                | ServerKind::Stdio(_)
                | ServerKind::Rest(_)
                | ServerKind::Command(_)
                | ServerKind::Script(_),
            )
            | None => None,
        };
        let credentials =
            [("credential", &mut self.credential), ("catalog_credential", &mut self.catalog_credential)];
        let of_tls = self.client_certificate.iter_mut().flat_map(|pair| [&mut pair.cert, &mut pair.key]);
        let of_credentials =
            credentials.into_iter().filter_map(|(key, one)| Some((key, one.as_mut()?.secret_mut()?)));
        let of_headers = self.headers.0.iter_mut().map(|(name, secret)| (format!("headers/{name}"), secret));
        let others = of_credentials.chain(of_tls.map(|secret| ("client_certificate", secret))).chain(of_kind);
        others.map(|(key, secret)| (key.to_owned(), secret)).chain(of_headers)
    }

    /// Fills in each redacted secret that `stored` sends to the same place in the same way.
    pub fn keep_secrets_of(&mut self, stored: &Self) {
        let same_address =
            matches!((self.kind(), stored.kind()), (Ok(ours), Ok(theirs)) if ours.has_address_of(theirs));
        let [ours, theirs] = [&*self, stored].map(|server| {
            json!({
                "credential": server.credential,
                "catalog_credential": server.catalog_credential,
                "client_certificate": server.client_certificate,
            })
        });
        if same_address {
            headers::keep_values(self, stored);
        }
        let is_unmoved = |key: &str| same_address && ours.get(key).is_some_and(|ours| *ours == theirs[key]);
        let kept = stored.secrets().filter(|(key, _)| is_unmoved(key));
        for ((_, secret), (_, stored)) in self.secrets_mut().filter(|(key, _)| is_unmoved(key)).zip(kept) {
            if *secret == Secret::Redacted {
                secret.clone_from(stored);
            }
        }
    }

    /// Where it is and how it is signed in to, without the secrets: what an admin accepts of a publisher's server.
    pub fn destination(&self) -> Value {
        let mut server = self.clone();
        server.secrets_mut().for_each(|(_, secret)| *secret = Secret::Redacted);
        if let Some(Credential::UserSecret(settings)) = &mut server.credential {
            **settings = settings.without_help();
        }
        let credentials =
            [json!(server.credential), json!(server.catalog_credential), json!(server.client_certificate)];
        self.kind().into_iter().flat_map(ServerKind::destination).chain(credentials).collect()
    }

    /// Set if each caller gives an API token of their own.
    pub fn user_secret(&self) -> Option<&crate::UserSecret> {
        if let Some(Credential::UserSecret(settings)) = &self.credential { Some(settings) } else { None }
    }

    pub(crate) fn check_credentials(&self) -> Result<(), Mistake> {
        let kind = self.kind()?;
        if self.script.is_some() {
            let key = self.credential.as_ref().map(|_| "credential".into());
            if let Some(key) = key.or_else(|| self.secrets().next().map(|(key, _)| key)) {
                let message = "a script has no credential or header of its own; those of the servers that it calls apply";
                return Err(Mistake::at(format!("/{key}"), message));
            }
        }
        headers::check(self)?;
        if let Some(settings) = self.user_secret() {
            settings.check(kind, self.catalog_credential.as_ref())?;
        }
        let has_shared_secret = match self.user_secret() {
            Some(_) => self.client_certificate.is_some(),
            None => self.credential.is_some() || self.secrets().next().is_some(),
        };
        if self.runs_processes() && has_shared_secret {
            return Err(Mistake::at("/credential", "a process takes its secrets through `env`"));
        }
        if let Some((key, _)) = self.secrets().find(|(_, secret)| secret.reads_host()) {
            let message = "`env` and `file` are honoured only in a file; send the value itself";
            return Err(Mistake::at(format!("/{key}"), message));
        }
        for (pointer, credential) in
            [("/credential", &self.credential), ("/catalog_credential", &self.catalog_credential)]
        {
            let checked =
                credential.iter().try_for_each(|credential| credential.check(kind.is_mcp_over_http()));
            checked.map_err(|message| Mistake::at(pointer, message))?;
        }
        let is_personal = self.credential.as_ref().is_some_and(Credential::is_personal);
        if self.catalog_credential.as_ref().is_some_and(|credential| !credential.is_fixed() || !is_personal) {
            let message =
                "it is a `bearer`, `basic` or `header`, beside a `credential` that is each caller's own";
            return Err(Mistake::at("/catalog_credential", message));
        }
        let hides_url = self.mcp.as_ref().is_some_and(|mcp| !mcp.url.hidden_parts().is_empty());
        if hides_url && matches!(self.credential, Some(Credential::Assertion(_))) {
            let message = "an `assertion` names this URL as its audience, so it can't hold a secret; add `visible: true` to its variable";
            return Err(Mistake::at("/mcp/url", message));
        }
        if matches!(self.catalog_credential, Some(Credential::Query { .. })) {
            return Err(Mistake::at("/catalog_credential", "it goes in a header, not in the query"));
        }
        if is_personal && self.shareable {
            return Err(Mistake::at(
                "/shareable",
                "callers who each have their own credential can't share a session",
            ));
        }
        let has_tokens = self.credential.as_ref().is_some_and(|credential| !credential.is_fixed());
        if has_tokens && self.url().is_none() && !self.runs_processes() {
            return Err(Mistake::at("/rest", "set `base_url`, to say where the tokens may go"));
        }
        if self.client_certificate.is_some() && self.url().is_some_and(|url| url.url().scheme() != "https") {
            return Err(Mistake::at("/client_certificate", "a client certificate needs an https URL"));
        }
        Ok(())
    }
}
