//! What a client calls itself. Errors here are in OAuth's form, which clients act on, not problem documents.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use model::ServerName;
use oauth::{ClientRequest, DeviceAuthorization, Form, IssuedTokens, OauthError};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{PathParameter, small_body};

use super::App;

const NO_STORE: [(axum::http::HeaderName, &str); 1] = [(CACHE_CONTROL, "no-store")];

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(authorization_server_metadata))
        .routes(routes!(openid_metadata))
        .routes(routes!(jwks))
        .routes(routes!(register))
        .routes(routes!(token))
        .routes(routes!(revoke))
        .routes(routes!(device_authorization))
        .routes(routes!(client_document))
}

/// An error, as RFC 6749 describes it.
#[derive(Serialize, ToSchema)]
struct OauthRefusal {
    error: &'static str,
    error_description: String,
    #[serde(skip)]
    status: StatusCode,
}

impl From<OauthError> for OauthRefusal {
    fn from(error: OauthError) -> Self {
        Self { status: error.status(), error: error.code, error_description: error.description }
    }
}

impl IntoResponse for OauthRefusal {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Basic realm=\"Toolgate\"")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "5")]),
            _ => None,
        };
        (self.status, NO_STORE, header, Json(self)).into_response()
    }
}

struct Posted(ClientRequest);

impl FromRequest<App> for Posted {
    type Rejection = OauthRefusal;

    async fn from_request(request: Request, app: &App) -> Result<Self, OauthRefusal> {
        let (head, body) = request.into_parts();
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        if header(CONTENT_TYPE).is_some_and(|declared| declared.contains("json")) {
            return Err(
                OauthError::request("send a form (application/x-www-form-urlencoded), not JSON").into()
            );
        }
        let (authorization, source) =
            (header(AUTHORIZATION).map(Into::into), app.ingress.anonymous.source(&head));
        let form = Form::parse(&small_body(body).await?)?;
        // Taken after the body, so that a request can't be begun early and finished with a token stolen later.
        Ok(Self(ClientRequest { form, authorization, source, arrived_at: chrono::Utc::now() }))
    }
}

/// The gateway as an authorization server (RFC 8414)
#[utoipa::path(get, path = "/.well-known/oauth-authorization-server", tag = "oauth", security(()),
    responses((status = OK, description = "The metadata", body = Object)))]
async fn authorization_server_metadata(State(app): State<App>) -> Json<Value> {
    Json(app.oauth.metadata.document())
}

/// The authorization server's metadata, for clients that use OpenID discovery
///
/// If `public_url` has a path, this is the only place under that path in which MCP clients look.
#[utoipa::path(get, path = "/.well-known/openid-configuration", tag = "oauth", security(()),
    responses((status = OK, description = "The metadata", body = Object)))]
async fn openid_metadata(State(app): State<App>) -> Json<Value> {
    Json(app.oauth.metadata.openid_document())
}

/// The keys that verify the gateway's access tokens, and its assertions to backends
#[utoipa::path(get, path = "/oauth/jwks", tag = "oauth", security(()),
    responses((status = OK, description = "A JWK set", body = Object)))]
async fn jwks(State(app): State<App>) -> impl IntoResponse {
    ([(CACHE_CONTROL, "max-age=300")], Json(app.signing_keys.jwks()))
}

/// Register a client (RFC 7591)
#[utoipa::path(post, path = "/oauth/register", tag = "oauth", security(()), request_body = Object,
    responses((status = CREATED, description = "The client", body = Object),
        (status = "4XX", description = "Refused", body = OauthRefusal),
        (status = SERVICE_UNAVAILABLE, description = "Try again", body = OauthRefusal)))]
async fn register(State(app): State<App>, request: Request) -> Result<impl IntoResponse, OauthRefusal> {
    let (head, body) = request.into_parts();
    let source = app.ingress.anonymous.source(&head);
    let metadata = serde_json::from_slice(&small_body(body).await?).ok().filter(Value::is_object);
    let metadata = metadata
        .ok_or_else(|| OauthError::new("invalid_client_metadata", "the body must be a JSON object"))?;
    Ok((StatusCode::CREATED, NO_STORE, Json(app.oauth.clients.register(&metadata, source).await?)))
}

/// Get an access token
#[utoipa::path(post, path = "/oauth/token", tag = "oauth", security(()),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses((status = OK, description = "The tokens", body = IssuedTokens),
        (status = "4XX", description = "Refused", body = OauthRefusal),
        (status = SERVICE_UNAVAILABLE, description = "Try again with the same request", body = OauthRefusal)))]
async fn token(State(app): State<App>, Posted(request): Posted) -> Result<impl IntoResponse, OauthRefusal> {
    Ok((NO_STORE, Json(app.oauth.token_endpoint.token(&request).await?)))
}

/// Give up a token, and with it its grant (RFC 7009)
#[utoipa::path(post, path = "/oauth/revoke", tag = "oauth", security(()),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses((status = OK, description = "It no longer works"),
        (status = "4XX", description = "Refused", body = OauthRefusal),
        (status = SERVICE_UNAVAILABLE, description = "Try again", body = OauthRefusal)))]
async fn revoke(State(app): State<App>, Posted(request): Posted) -> Result<(), OauthRefusal> {
    Ok(app.oauth.token_endpoint.revoke(&request).await?)
}

/// Begin the device flow (RFC 8628)
#[utoipa::path(post, path = "/oauth/device_authorization", tag = "oauth", security(()),
    request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    responses((status = OK, description = "The codes", body = DeviceAuthorization),
        (status = "4XX", description = "Refused", body = OauthRefusal),
        (status = SERVICE_UNAVAILABLE, description = "Try again", body = OauthRefusal)))]
async fn device_authorization(
    State(app): State<App>,
    Posted(request): Posted,
) -> Result<impl IntoResponse, OauthRefusal> {
    Ok((NO_STORE, Json(app.oauth.devices.authorize(&request).await?)))
}

/// The gateway as a client of one server's authorization server
///
/// It does not tell whether the server exists.
#[utoipa::path(get, path = "/oauth/connect/{server}/client.json", tag = "oauth", security(()),
    params(("server" = ServerName, Path)),
    responses((status = OK, description = "A client ID metadata document", body = Object)))]
async fn client_document(
    State(app): State<App>,
    PathParameter(server): PathParameter,
) -> Result<Json<Value>, Problem> {
    let server = ServerName::try_from(server).map_err(Problem::bad_request)?;
    Ok(Json(app.connections.client_document(server.as_str())))
}
