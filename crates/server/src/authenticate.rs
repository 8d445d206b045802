//! From a request's bearer token to a caller. No operation of the gateway can be reached without one.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use gateway::{Admin, Auditor, Caller};
use identity::{Audience, AuthError};
use model::Door;

use crate::problem::Problem;
use crate::{App, metadata};

pub(crate) async fn caller(
    app: &App,
    request: &Parts,
    audience: Audience<'_>,
    door: Door,
) -> Result<Caller, Problem> {
    let verified = app.gateway.authenticate(bearer_token(request), audience, source(request), door).await;
    verified.map_err(|error| challenge(app, audience, &error))
}

pub(crate) fn source(request: &Parts) -> IpAddr {
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
    peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical())
}

pub(crate) fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(crate) fn challenge(app: &App, audience: Audience<'_>, error: &AuthError) -> Problem {
    let metadata = format!("resource_metadata=\"{}{}{}\"", app.public_url, metadata::PATH, audience.path());
    let (challenge, detail) = match error {
        // A 401 would make the client throw away a token that may be good.
        AuthError::Unavailable(_) => {
            return Problem::unavailable(format_args!("The token can't be checked: {error}."));
        }
        AuthError::Missing => {
            (format!("Bearer {metadata}"), "Send a token as `Authorization: Bearer`.".to_owned())
        }
        AuthError::Invalid(why) => {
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

/// A caller of `/v1`, which takes an agent's token.
pub(crate) struct Agent(pub Caller);

impl FromRequestParts<App> for Agent {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Problem> {
        caller(app, request, Audience::AllTools, Door::Rest).await.map(Self)
    }
}

/// A caller of the admin API who holds the grant that `T` stands for.
pub(crate) struct Granted<T>(pub T);

async fn admin_caller(app: &App, request: &Parts) -> Result<(Caller, String), Problem> {
    let caller = caller(app, request, Audience::Admin, Door::Admin).await?;
    Ok((caller, format!("{} {}", request.method, request.uri.path())))
}

impl FromRequestParts<App> for Granted<Admin> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Problem> {
        let (caller, attempted) = admin_caller(app, request).await?;
        Ok(Self(app.gateway.admin(caller, &attempted).await?))
    }
}

impl FromRequestParts<App> for Granted<Auditor> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Problem> {
        let (caller, attempted) = admin_caller(app, request).await?;
        Ok(Self(app.gateway.auditor(caller, &attempted).await?))
    }
}
