//! Telling a person's browser from a program, and never leaving it at a problem document or with no way on.

use std::sync::Arc;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, REFERER};
use axum::http::request::Parts;
use axum::http::{Extensions, HeaderMap, Method, StatusCode, Uri};
use axum::response::Response;
use model::BaseUrl;
use serde_json::Value;
use web::{AdminPort, Ingress};

use crate::notice::Notice;
use crate::{Fields, respond};

/// The query parameter that has a page say that its form was not taken.
pub(crate) const UNSENT: &str = "unsent";
const MAX_PROBLEM_BYTES: usize = 1024 * 1024;

/// A request for something that a person will look at.
pub struct Navigation {
    uri: Uri,
    is_get: bool,
    /// What comes before `/console` in a link from here.
    console_origin: String,
    /// The same, for when the request's own host is refused.
    public_origin: String,
}

pub fn wants_page(headers: &HeaderMap) -> bool {
    let accept = headers.get(ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
    let has_token = || {
        let scheme = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().get(..6));
        scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer"))
    };
    // Java's HTTP client asks for "text/html, image/gif, …" unless it is told otherwise.
    accept.starts_with("text/html")
        && !accept.contains("json")
        && !accept.contains(", image/gif")
        && !has_token()
}

/// Empty, unless the console is on another port than the one that this request came to.
pub(crate) fn console_origin<'a>(ingress: &'a Ingress, request: &Extensions) -> &'a str {
    ingress.admin_url.as_deref().filter(|_| request.get::<AdminPort>().is_none()).unwrap_or_default()
}

/// Whether an address that anyone may have written leads nowhere but into the console.
pub(crate) fn is_in_console(address: &str) -> bool {
    // A browser takes `%2e%2e` for `..` too.
    let path = address.split('?').next().unwrap_or_default().to_ascii_lowercase();
    address.starts_with("/console/")
        && address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        && !path.contains("/.")
        && !path.contains("/%2e")
}

pub(crate) fn address_of(uri: &Uri) -> &str {
    uri.path_and_query().map_or("/", |whole| whole.as_str())
}

pub(crate) fn sign_in_link(next: &str) -> String {
    format!("/console/sign-in?{}", Fields::default().with("next", next).query())
}

/// The address of the page that a form was sent from.
pub(crate) fn page_of_form(request: &Parts) -> String {
    let referrer = request.headers.get(REFERER).and_then(|referrer| Uri::try_from(referrer.as_bytes()).ok());
    let base = request.extensions.get::<Arc<BaseUrl>>();
    let referrer = referrer
        .as_ref()
        .map(address_of)
        .and_then(|address| base.map_or(Some(address), |base| base.strip(address)));
    let page = referrer.filter(|address| is_in_console(address)).unwrap_or(address_of(&request.uri));
    let (path, query) = page.split_once('?').unwrap_or((page, ""));
    let query = Fields::parse(query.as_bytes()).without(&["said", UNSENT]).query();
    format!("{path}?{query}").trim_end_matches('?').into()
}

/// That page leads through the sign-in if need be, says that nothing was done, and puts back what was typed.
pub(crate) fn back_unsent(page: &str) -> Response {
    respond::redirect(&format!("{page}{}{UNSENT}=1", if page.contains('?') { '&' } else { '?' }))
}

/// For the public port, when the console has one of its own.
pub fn at_another_port(admin_url: &str, uri: &Uri) -> Response {
    let address = Some(address_of(uri)).filter(|address| is_in_console(address)).unwrap_or("/console");
    let text = format!("The console is at {admin_url}, which may be open only to your company's network.");
    let notice = Notice::bad("The console is elsewhere", &text).or_console(&format!("{admin_url}{address}"));
    respond::page(StatusCode::NOT_FOUND, &notice)
}

impl Navigation {
    pub fn of(ingress: &Ingress, request: &Request) -> Option<Box<Self>> {
        wants_page(request.headers()).then(|| {
            Box::new(Self {
                uri: request.uri().clone(),
                is_get: matches!(*request.method(), Method::GET | Method::HEAD),
                console_origin: console_origin(ingress, request.extensions()).into(),
                public_origin: ingress.admin_url.as_ref().unwrap_or(&ingress.public_url).clone(),
            })
        })
    }

    /// Turns a problem document into a page, and leaves any other response as it is.
    pub async fn answer(self: Box<Self>, response: Response) -> Response {
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/problem+json") {
            return response;
        }
        let (mut head, body) = response.into_parts();
        if let Some(meant) = self.meant().filter(|_| head.status == StatusCode::NOT_FOUND) {
            return respond::redirect(&meant);
        }
        let problem = to_bytes(body, MAX_PROBLEM_BYTES).await.unwrap_or_default();
        let problem: Value = serde_json::from_slice(&problem).unwrap_or_default();
        let notice = match head.status {
            StatusCode::NOT_FOUND => {
                Notice::bad("Not found", "There is no page at this address. Check that the link is whole.")
            }
            StatusCode::UNAUTHORIZED | StatusCode::METHOD_NOT_ALLOWED => Notice::bad(
                "This address is for programs",
                "It has no page. The console shows how to connect a client, and the tools that you may use.",
            ),
            _ => Notice::bad("That did not work", problem["detail"].as_str().unwrap_or_default()),
        };
        let may_pass = head.status.is_server_error() || head.status == StatusCode::TOO_MANY_REQUESTS;
        let notice = match self.is_get && may_pass && !self.uri.path().starts_with("//") {
            true => notice.leading("Try again", address_of(&self.uri)),
            false => notice,
        };
        let origin =
            if head.status == StatusCode::FORBIDDEN { &self.public_origin } else { &self.console_origin };
        let (page, body) =
            respond::page(head.status, &notice.or_console(&format!("{origin}/console"))).into_parts();
        head.headers.remove(CONTENT_LENGTH);
        head.headers.extend(page.headers);
        head.extensions.extend(page.extensions);
        Response::from_parts(head, body)
    }

    /// The page that an address with no route stands for.
    fn meant(&self) -> Option<String> {
        let (path, query) = (self.uri.path(), self.uri.query().map(|query| format!("?{query}")));
        let has_pages = path.starts_with("/console/") || path.starts_with("/oauth/");
        match path.trim_end_matches('/') {
            _ if !self.is_get => None,
            "" => Some("/console".into()),
            trimmed => {
                (has_pages && trimmed != path).then(|| format!("{trimmed}{}", query.unwrap_or_default()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn only_a_browser_wants_a_page() {
        let browser = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8";
        for (accept, authorization, is_wanted) in [
            (browser, "", true),
            (browser, "Basic YTpi", true),
            (browser, "Bearer tg_a", false),
            ("text/html", "", true),
            ("*/*", "", false),
            ("text/html, application/json", "", false),
            ("application/json, text/event-stream", "", false),
            ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "", false),
        ] {
            let headers = [(ACCEPT, accept), (AUTHORIZATION, authorization)];
            let headers =
                HeaderMap::from_iter(headers.map(|(name, text)| (name, HeaderValue::from_static(text))));
            assert_eq!(wants_page(&headers), is_wanted, "{accept} {authorization}");
        }
    }

    #[test]
    fn a_form_that_was_not_taken_leads_back_into_the_console() {
        for (referrer, expected) in [
            ("https://gw.test/console/keys?page=2&said=x&unsent=1", "/console/keys?page=2"),
            ("https://other.test//other.test/", "/console/locks"),
            ("https://gw.test/console/../oauth/device", "/console/locks"),
            ("https://gw.test/console/%2E%2e/%2e./other", "/console/locks"),
            ("", "/console/locks"),
        ] {
            let request =
                axum::http::Request::post("/console/locks").header(REFERER, referrer).body(()).unwrap();
            assert_eq!(page_of_form(&request.into_parts().0), expected);
        }
    }
}
