//! A call's way to the connector: the breaker, the queue, retries, and a credential for each attempt.

use std::sync::Arc;
use std::time::Duration;

use admission::{Claim, LARGE_BYTES, cpu};
use audit::Receipt;
use authn::Principal;
use credentials::{DiscoveredAs, TokenError};
use http::StatusCode;
use model::{CallError, ItemKind};
use policy::Permit;
use protocol::json::working_bytes;
use protocol::{Capabilities, Era, Method, ToolResult};
use sessions::Client;

use super::Backend;
use crate::call::{Call, Reply};
use crate::connector::Connector;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::probe::has_shared_credential;
use crate::resilience::{ANSWER_WAIT, Deadline, Retries};

/// How long a call waits for a user who has gone to connect. Clients give up after a minute.
const CONNECTION_WAIT: Duration = Duration::from_secs(50);

impl Backend {
    /// The longest that a call from this client can take, waiting for its answers included.
    pub fn longest_call(&self, client: &Client) -> Duration {
        let waits =
            client.revision.era() == Era::Session && client.capabilities.has_any(Capabilities::QUESTIONS);
        let connects = self.users().map_or(Duration::ZERO, |_| CONNECTION_WAIT);
        self.timeout + connects + if waits { ANSWER_WAIT } else { Duration::ZERO }
    }

    /// The memory that a call of `bytes` holds until it is answered, or what it is told if the backend is down or full.
    pub async fn admit(
        &self,
        caller: &Principal,
        method: Method,
        client: &Client,
        bytes: usize,
    ) -> Result<Claim, CallError> {
        let admitted = match self.breaker.refusal(&caller.id) {
            Some(failure) => Err(failure),
            None => self.load.admit(&caller.id, bytes, self.timeout).await,
        };
        admitted.map_err(|failure| failure.into_call_error(&self.server.name, method, client.revision.era()))
    }

    /// The only way to use a backend. The permit names the item and holds the arguments that were authorized, and the
    /// receipt proves that the call is recorded.
    pub async fn call(&self, permit: &Permit<'_>, _: &Receipt, call: Call<'_>) -> Result<Reply, CallError> {
        debug_assert_eq!(permit.server(), self.server.name.as_str());
        if let Some((users, asked_at)) = self.users().zip(call.gone_to_connect()) {
            _ = tokio::time::timeout(
                CONNECTION_WAIT,
                Box::pin(users.connected_after(Some(&call.caller.id), asked_at)),
            )
            .await;
        }
        let outcome = self.call_within_limits(permit, &call).await;
        // A connector that forgot to say so must not get a spent approval given back.
        if !outcome.as_ref().is_err_and(Failure::did_not_run) {
            call.note_sent();
        }
        match outcome {
            Ok(reply) => Ok(reply),
            Err(Failure::Reported(report, result)) => Ok(Reply::ToolError(report, *result)),
            Err(failure) => {
                Err(failure.into_call_error(&self.server.name, call.method, call.client.revision.era()))
            }
        }
    }

    async fn call_within_limits(&self, permit: &Permit<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
        let item = permit.item();
        let mut deadline = Deadline::after(self.timeout);
        self.breaker.admit(&call.caller.id)?;
        let _slot = self.load.acquire(&call.caller.id, &deadline).await?;
        let is_repeatable = call.continuation.is_none()
            && call.method == Method::CallTool
            && item.kind == ItemKind::Tool
            && self.idempotent.iter().any(|pattern| pattern.matches(item.name));

        let mut retries = Retries::new(&self.load, is_repeatable);
        let outcome = loop {
            let outcome = self.attempt(permit, call, &mut deadline).await;
            let Err(failure) = outcome else { break outcome };
            match retries.pause_after(failure, &deadline) {
                Ok(pause) => tokio::time::sleep(pause).await,
                Err(last) => break Err(last),
            }
        };
        match outcome.as_ref().err() {
            // With no token for anyone, the server serves nobody, although no call reaches it.
            Some(failure)
                if matches!(failure.cause(), Failure::Token(_)) && has_shared_credential(&self.server) =>
            {
                self.breaker.observe_unsent(failure);
            }
            failure => self.breaker.observe(&call.caller.id, failure),
        }
        outcome
    }

    /// A token can end before its time. The backend has then not acted, so it is asked again with a new one.
    async fn attempt(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let mut rejected: Option<Arc<Credential>> = None;
        let mut has_looked_again = false;
        loop {
            let fetching = deadline
                .bound(async { Ok(self.credentials.for_caller(call.caller, rejected.as_deref()).await) });
            let credential = fetching.await.unwrap_or_else(|_| Err(Failure::no_token_in_time()))?;
            if call.about.listed_by == DiscoveredAs::Nobody {
                let text = "The account is connected. List the tools again to see this server's.";
                return Ok(Reply::Tool(ToolResult::success(&ToolResult::text_block(text), None)));
            }
            // The user may have connected, or replaced their token, since the call was decided.
            if call.about.listed_by == DiscoveredAs::User
                && call.method == Method::CallTool
                && let Some(users) = self.users()
                && credential.token.as_ref().and_then(|token| token.connection()) != call.listed_for
            {
                if std::mem::replace(&mut has_looked_again, true) {
                    let reason = "the call was not decided on the tools of the user's present connection";
                    return Err(TokenError::Unavailable(reason.into()).into());
                }
                users.forget_token(&call.caller.id);
                continue;
            }
            if permit.arguments().text().len() > LARGE_BYTES {
                cpu::heavy(working_bytes(permit.arguments().text().as_bytes())).await;
            }
            let outcome = self.connector.call(permit, call, &credential, deadline).await;
            if let (Err(failure), Some(users)) = (&outcome, self.users())
                && let Failure::NeedsScopes { scopes, .. } = failure.cause()
            {
                return Err(
                    match Box::pin(users.needs_scopes(call.caller, scopes, failure.to_string())).await {
                        TokenError::NotConnected { link, .. } => {
                            Failure::NeedsConsent { scopes: scopes.clone(), link }
                        }
                        other => other.into(),
                    },
                );
            }
            let is_rejected = |failure: &Failure| failure.status() == Some(StatusCode::UNAUTHORIZED);
            if credential.token.is_none() || !outcome.as_ref().is_err_and(is_rejected) {
                return outcome;
            }
            match (rejected.replace(credential), self.users()) {
                (None, _) => {}
                (Some(_), None) => return outcome,
                (Some(_), Some(users)) => {
                    return Err(users
                        .not_connected(call.caller, "the server turns down the user's token")
                        .into());
                }
            }
        }
    }
}
