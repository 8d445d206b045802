//! The steps that a person takes in a browser.

use std::net::IpAddr;
use std::ops::ControlFlow;

use axum::extract::{FromRequest, RawQuery, Request};
use axum::http::{Method, StatusCode};
use axum::response::Response;
use model::{RedirectUri, ServerName};
use oauth::{Form, OauthError, SignIn, Step, Visit};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::AdminPort;
use web::extract::{PathParameter, small_body};

use super::{App, Consent, DeviceEntry, PasteToken};
use crate::cookie::{Cookie, CookiePolicy};
use crate::kept_pages::{Reader, SHOWN};
use crate::navigation::{UNSENT, console_origin, is_in_console, sign_in_link, wants_page};
use crate::notice::{Notice, Tone};
use crate::respond::{self, page, redirect};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(authorize))
        .routes(routes!(answer_to_consent, consent))
        .routes(routes!(callback))
        .routes(routes!(sign_in))
        .routes(routes!(device))
        .routes(routes!(connect))
        .routes(routes!(connect_callback))
}

/// A request from a browser, which is told apart from others by a cookie.
struct Browser {
    app: App,
    cookies: CookiePolicy,
    id: String,
    source: IpAddr,
    is_on_admin_port: bool,
    /// The secret of the session that it has already.
    session: Option<String>,
    /// The address of the console's first page.
    console: String,
    /// The page of the console that it last set out to sign in for.
    next: Option<String>,
    /// Whether a page that it is sent would go into its history as the answer to a form.
    has_sent_form: bool,
    /// The query, or a POST's body.
    form: Form,
}

impl FromRequest<App> for Browser {
    type Rejection = Response;

    async fn from_request(request: Request, app: &App) -> Result<Self, Response> {
        let (head, body) = request.into_parts();
        let form = match head.method {
            Method::POST => small_body(body).await.and_then(|body| Form::parse(&body)),
            _ => Form::parse(head.uri.query().unwrap_or_default().as_bytes()),
        };
        let cookies = CookiePolicy::of(&app.ingress, &head);
        let id = cookies.read(Cookie::BROWSER, &head.headers);
        let console = format!("{}/console", console_origin(&app.ingress, &head.extensions));
        Ok(Self {
            app: app.clone(),
            cookies: cookies.clone(),
            id: id.unwrap_or_else(Visit::new_browser),
            source: app.ingress.anonymous.source(&head),
            is_on_admin_port: head.extensions.get::<AdminPort>().is_some(),
            session: cookies.read(Cookie::SESSION, &head.headers),
            next: cookies.next(&head.headers),
            has_sent_form: head.method == Method::POST && wants_page(&head.headers),
            form: form.map_err(|error| failure(&error, None, ("Go to the console", &console)))?,
            console,
        })
    }
}

impl Browser {
    async fn take<T: Shown>(
        self,
        step: impl AsyncFnOnce(&SignIn, &Form, &Visit<'_>) -> Result<T, OauthError>,
    ) -> Response {
        let app = &self.app;
        let visit = Visit {
            browser: &self.id,
            source: self.source,
            is_on_admin_port: self.is_on_admin_port,
            servers: &|name| app.snapshots.load().user_tokens(name),
        };
        let response = match step(&app.flow, &self.form, &visit).await {
            Ok(next) => {
                // Otherwise it would live on with no cookie to sign out of it with.
                if let Some(replaced) = self.session.as_ref().filter(|_| next.begins_session()) {
                    app.grants
                        .end_session(replaced, "a later sign-in in the same browser replaced it", self.source)
                        .await;
                }
                next.show(&self)
            }
            Err(error) if self.has_sent_form => self.failure(&error),
            Err(error) => return self.failure(&error),
        };
        let response = match self.has_sent_form {
            true => app.kept_pages.keep(&self.reader(), "/oauth/consent", response).await,
            false => response,
        };
        self.cookies.set(Cookie::BROWSER, Some(&self.id), response)
    }

    fn reader(&self) -> Reader {
        Reader { owner: self.source.to_string(), key: self.id.clone(), proof: String::new() }
    }

    /// For an error that does not tell what the sign-in was for.
    fn failure(&self, error: &OauthError) -> Response {
        match &self.next {
            Some(next) => {
                let origin = self.console.strip_suffix("/console").unwrap_or_default();
                failure(
                    error,
                    None,
                    ("Sign in to the console again", &format!("{origin}{}", sign_in_link(next))),
                )
            }
            None => failure(error, None, ("Go to the console", &self.console)),
        }
    }
}

trait Shown {
    fn show(self, browser: &Browser) -> Response;

    fn begins_session(&self) -> bool;
}

/// A step that asks a question, or else a page that is ready.
impl Shown for ControlFlow<Response, Step> {
    fn show(self, browser: &Browser) -> Response {
        match self {
            Self::Continue(step) => step.show(browser),
            Self::Break(page) => page,
        }
    }

    fn begins_session(&self) -> bool {
        false
    }
}

impl Shown for Step {
    fn begins_session(&self) -> bool {
        matches!(self, Self::SignedIn { .. })
    }

    fn show(self, browser: &Browser) -> Response {
        let (cookies, console) = (&browser.cookies, browser.console.as_str());
        let done = |title: &str, text: &str| {
            page(StatusCode::OK, &Notice { tone: Tone::Good, ..Notice::bad(title, text).or_console(console) })
        };
        match self {
            Self::Ask(question) if question.problem.is_some() => page(
                StatusCode::BAD_REQUEST,
                &Consent { question: &question, is_key_refused: browser.form.get("key").is_some() },
            ),
            Self::Ask(question) => {
                page(StatusCode::OK, &Consent { question: &question, is_key_refused: false })
            }
            Self::AskSecret(question) => {
                let status =
                    if question.problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
                page(status, &PasteToken { question: &question })
            }
            Self::SecretStored { server, user } => done(
                &format!("Connected to {server}"),
                &format!(
                    "Calls by {user} now use this token. You can close this page and go back to your agent."
                ),
            ),
            Self::Redirect(url) => redirect(&url),
            Self::SignedIn { secret, next } => {
                cookies.set_next(None, cookies.set(Cookie::SESSION, Some(&secret), redirect(&next)))
            }
            Self::Failed { error, way_back, uri } => {
                failure(&error, Some((&way_back, &uri)), ("Go to the console", console))
            }
            Self::Interrupted { error, again } => failure(&error, None, ("Sign in again", &again)),
            Self::Refused => done("Refused", "Nothing was allowed. You can close this page."),
            Self::DeviceAllowed { user } => {
                done("The device is signed in", &format!("It acts as {user}. You can close this page."))
            }
            Self::Connected { server, user } => done(
                &format!("Connected to {server}"),
                &format!(
                    "Calls by {user} now use the account that you signed in with there. You can close this page and go back to your agent."
                ),
            ),
        }
    }
}

fn failure(
    error: &OauthError,
    way_back: Option<(&str, &RedirectUri)>,
    (label, link): (&'static str, &str),
) -> Response {
    let status = match error.code {
        "access_denied" => StatusCode::FORBIDDEN,
        // A 401 would make the browser ask for a password.
        "invalid_client" => StatusCode::BAD_REQUEST,
        _ => error.status(),
    };
    let (first, rest) = error.description.split_at(error.description.ceil_char_boundary(1));
    let text = format!("{}{}. ({})", first.to_uppercase(), rest.trim_end_matches('.'), error.code);
    page(status, &Notice { way_back, ..Notice::bad("That did not work", &text).leading(label, link) })
}

/// Declares a page. Whatever it is given, it answers with a page or sends the browser on.
macro_rules! step {
    ($summary:literal, $method:ident, $path:literal, [$($parameters:tt)*], $handler:item) => {
        #[utoipa::path($method, path = $path, tag = "pages", summary = $summary, security(()), params($($parameters)*),
            responses(
                (status = OK, description = "The next page", body = String, content_type = "text/html"),
                (status = SEE_OTHER, description = "On to an issuer, or back to the client"),
                (status = "4XX", description = "What went wrong", body = String, content_type = "text/html"),
                (status = SERVICE_UNAVAILABLE, description = "What is down", body = String, content_type = "text/html"),
            ))]
        $handler
    };
}

step!(
    "Ask the user to let a client in (the authorization endpoint)",
    get,
    "/oauth/authorize",
    [],
    async fn authorize(browser: Browser) -> Response {
        browser.take(async |flow, form, visit| flow.authorize(form, visit).await).await
    }
);

step!(
    "Take the user's answer",
    post,
    "/oauth/consent",
    [],
    async fn consent(browser: Browser) -> Response {
        browser.take(async |flow, form, visit| flow.consent(form, visit).await).await
    }
);

step!(
    "Show again what came of the user's answer",
    get,
    "/oauth/consent",
    [],
    async fn answer_to_consent(browser: Browser) -> Response {
        match browser
            .app
            .kept_pages
            .find(&browser.reader(), browser.form.get(SHOWN).unwrap_or_default())
            .await
        {
            Ok(Some(kept)) => {
                respond::html(kept.status(), respond::SIGN_IN_POLICY, Ok::<_, askama::Error>(kept.html))
            }
            Ok(None) => {
                browser.failure(&OauthError::request("this page has expired; start again in the application"))
            }
            Err(error) => browser.failure(&error.into()),
        }
    }
);

step!(
    "Where an issuer sends the user back",
    get,
    "/oauth/callback",
    [],
    async fn callback(RawQuery(query): RawQuery, browser: Browser) -> Response {
        // Issuers know one address to come back to, and the browser's cookie is at the other.
        if let Some(admin_url) = browser.app.ingress.admin_url.as_ref().filter(|_| !browser.is_on_admin_port)
            && browser.app.flow.began_on_admin_port(&browser.form).await
        {
            return redirect(&format!("{admin_url}/oauth/callback?{}", query.unwrap_or_default()));
        }
        browser.take(async |flow, form, visit| flow.return_from_issuer(form, visit).await).await
    }
);

step!(
    "Ask for a device's code",
    get,
    "/oauth/device",
    [],
    async fn device(browser: Browser) -> Response {
        let entering = async |flow: &SignIn, form: &Form, visit: &Visit<'_>| {
            let Some(typed) = form.get("user_code") else {
                return Ok(ControlFlow::Break(page(StatusCode::OK, &DeviceEntry { mistyped: None })));
            };
            let mistyped =
                || ControlFlow::Break(page(StatusCode::BAD_REQUEST, &DeviceEntry { mistyped: Some(typed) }));
            Ok(flow.enter_user_code(typed, visit).await?.map_or_else(mistyped, ControlFlow::Continue))
        };
        browser.take(entering).await
    }
);

step!(
    "Ask the user to connect their account at a server",
    get,
    "/oauth/connect/{server}",
    [("server" = ServerName, Path)],
    async fn connect(PathParameter(server): PathParameter, browser: Browser) -> Response {
        browser.take(async move |flow, form, visit| flow.open_link(&server, form, visit)).await
    }
);

step!(
    "Where a server's authorization server sends the user back",
    get,
    "/oauth/connect/{server}/callback",
    [("server" = ServerName, Path)],
    async fn connect_callback(PathParameter(server): PathParameter, browser: Browser) -> Response {
        browser
            .take(async move |flow, form, visit| flow.return_from_backend(&server, form, visit).await)
            .await
    }
);

step!(
    "Ask the user to sign in to the console",
    get,
    "/console/sign-in",
    [],
    async fn sign_in(browser: Browser) -> Response {
        let next =
            browser.form.get("next").filter(|next| is_in_console(next)).unwrap_or("/console").to_owned();
        let (cookies, page_for) = (browser.cookies.clone(), next.clone());
        let asking = async move |flow: &SignIn, _: &Form, visit: &Visit<'_>| {
            Ok(match flow.ask_to_sign_in(&next, visit) {
                Step::Ask(mut question) if next.ends_with(&format!("{UNSENT}=1")) => {
                    question.problem = Some(
                        "your session has ended, so nothing was done. Sign in to go back to your form".into(),
                    );
                    ControlFlow::Break(page(
                        StatusCode::OK,
                        &Consent { question: &question, is_key_refused: false },
                    ))
                }
                step => ControlFlow::Continue(step),
            })
        };
        cookies.set_next(Some(&page_for), browser.take(asking).await)
    }
);
