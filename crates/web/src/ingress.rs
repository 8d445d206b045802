//! What a request passes before its handler: the limits, and the check of its bearer token.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use admission::Ticket;
use authn::{Audience, AuthError, Caller};
use axum::body::Body;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::future::poll_immediate;
use model::{AddressRange, Door, Rate, WebUrl};
use opentelemetry::metrics::Meter;
use pipeline::{AuthRejection, Authenticator, Proof};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::anonymous::AnonymousLimiter;
use crate::load::{Load, Refusal};
use crate::problem::Problem;

/// Where a client learns who issues tokens for the gateway (RFC 9728).
pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub struct Settings {
    pub public_url: WebUrl,
    /// Set if the admin API and the console have a port of their own.
    pub admin_url: Option<WebUrl>,
    pub listen: Vec<IpAddr>,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<WebUrl>,
    pub trusted_proxies: Vec<AddressRange>,
    pub anonymous_rate: Rate,
    pub max_request_bytes: usize,
    pub max_concurrent_requests: usize,
    /// Turns readiness off, some time before the rest of a shutdown.
    pub is_leaving: Arc<AtomicBool>,
    /// Ends the streams that would otherwise hold up a shutdown.
    pub stopping: CancellationToken,
    /// Calls that go on after their caller has hung up, which a shutdown waits for too.
    pub detached: TaskTracker,
}

pub struct Ingress {
    pub authenticator: Arc<Authenticator>,
    pub anonymous: AnonymousLimiter,
    pub load: Load,
    /// With no trailing slash.
    pub public_url: String,
    pub admin_url: Option<String>,
}

/// In the extensions of a request that came to the port of the admin API and the console.
#[derive(Clone)]
pub struct AdminPort;

impl Ingress {
    pub fn new(authenticator: Arc<Authenticator>, meter: Option<&Meter>, settings: &Settings) -> Self {
        Self {
            anonymous: AnonymousLimiter::new(settings.anonymous_rate.clone(), &settings.trusted_proxies),
            load: Load::new(
                authenticator.audit.clone(),
                authenticator.snapshots.clone(),
                meter,
                settings.max_concurrent_requests,
                settings.max_request_bytes,
            ),
            authenticator,
            public_url: settings.public_url.without_trailing_slash().to_owned(),
            admin_url: settings.admin_url.as_ref().map(|url| url.without_trailing_slash().to_owned()),
        }
    }

    /// Counts one request without a good token against the limit of its address.
    pub fn admit_anonymous(&self, source: IpAddr, door: Door) -> Result<(), Problem> {
        self.anonymous.admit(source).inspect_err(|_| {
            self.authenticator.count_anonymous(source, door, "the address is over `anonymous_rate`");
        })
    }

    pub async fn caller(
        &self,
        request: &Parts,
        audience: Audience<'_>,
        door: Door,
    ) -> Result<Caller, Problem> {
        let source = self.anonymous.source(request);
        let proof = Proof::Bearer(bearer_token(request), audience);
        let mut checking = pin!(self.authenticator.authenticate(proof, source, door));
        let checked = match poll_immediate(&mut checking).await {
            Some(checked) => checked,
            // An admin is never turned away for overload.
            None if door == Door::Admin => checking.await,
            None => {
                let _place = self.load.admit_slow_check(source)?;
                checking.await
            }
        };
        match checked {
            Ok(caller) => Ok(caller),
            Err(AuthRejection::Locked(locked)) => Err(locked.into()),
            Err(AuthRejection::Unverified(error @ AuthError::Unavailable(_))) => {
                Err(self.challenge(audience, &error))
            }
            Err(AuthRejection::Unverified(error)) => {
                self.load.count(Refusal::Unauthenticated);
                self.admit_anonymous(source, door).and(Err(self.challenge(audience, &error)))
            }
        }
    }

    /// Reads it within the caller's share of memory. A lock or a revocation, which is the outer error, ends the reading
    /// and so frees that share.
    pub async fn read_body(
        &self,
        ticket: &Ticket,
        caller: &Caller,
        audience: Audience<'_>,
        body: Body,
    ) -> Result<Result<Bytes, Problem>, Problem> {
        let mut reading = pin!(self.load.read_body(ticket, caller, body, self.load.max_request_bytes));
        if let Some(read) = poll_immediate(&mut reading).await {
            return Ok(read);
        }
        tokio::select! {
            biased;
            refusal = Box::pin(self.revocation(caller, audience)) => Err(refusal),
            read = reading => Ok(read),
        }
    }

    /// Ends a request, however long it would run, once its grant or key is revoked or its caller is locked.
    pub async fn revocation(&self, caller: &Caller, audience: Audience<'_>) -> Problem {
        match self.authenticator.revocation(caller).await {
            AuthRejection::Unverified(reason) => self.challenge(audience, &reason),
            AuthRejection::Locked(locked) => locked.into(),
        }
    }

    fn challenge(&self, audience: Audience<'_>, error: &AuthError) -> Problem {
        let metadata = self.metadata_parameter(audience);
        let (challenge, detail) = match error {
            // A 401 would make the client throw away a token that may be good.
            AuthError::Unavailable(_) => {
                return Problem::unavailable(format_args!("The token can't be checked: {error}."));
            }
            AuthError::Missing => {
                (format!("Bearer {metadata}"), "Send a token as `Authorization: Bearer`.".to_owned())
            }
            AuthError::Invalid(why) | AuthError::Refused { why, .. } => {
                let quotable =
                    why.replace(|character: char| !character.is_ascii() || "\"\\".contains(character), "?");
                let challenge =
                    format!("Bearer error=\"invalid_token\", error_description=\"{quotable}\", {metadata}");
                (challenge, format!("The token was refused: {why}."))
            }
        };
        let challenge = HeaderValue::try_from(challenge).unwrap_or(HeaderValue::from_static("Bearer"));
        Problem::new(StatusCode::UNAUTHORIZED, detail).with_header(WWW_AUTHENTICATE, challenge)
    }

    /// Asks the client to sign in again for these scopes, which are all ASCII words.
    pub fn step_up(&self, audience: Audience<'_>, scopes: &[String]) -> Option<HeaderValue> {
        let (scopes, metadata) =
            (scopes.join(" ").replace(['"', '\\'], ""), self.metadata_parameter(audience));
        format!("Bearer error=\"insufficient_scope\", scope=\"{scopes}\", {metadata}").try_into().ok()
    }

    fn metadata_parameter(&self, audience: Audience<'_>) -> String {
        format!("resource_metadata=\"{}{}{}\"", self.public_url, RESOURCE_METADATA, audience.path())
    }
}

pub fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) =
        std::str::from_utf8(request.headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii())
}
