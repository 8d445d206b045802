//! Putting the path of `public_url` in front of a page's links and a redirect's target, which start at `/console` or
//! `/oauth` wherever they are written.

use axum::body::{Body, to_bytes};
use axum::http::HeaderValue;
use axum::http::header::{CONTENT_LENGTH, LOCATION};
use axum::response::Response;

/// Every attribute in which the templates write an address.
const ATTRIBUTES: [&str; 6] = ["href", "src", "action", "formaction", "data-fragment", "data-tail"];

/// Marks a response that the templates made. A tool's result or a skill's file may be HTML too, and must not change.
#[derive(Clone)]
pub(crate) struct Rendered;

pub async fn prefix_links(prefix: &str, mut response: Response) -> Response {
    if let Some(target) = response.headers_mut().get_mut(LOCATION)
        && target.as_bytes().starts_with(b"/")
        && let Ok(prefixed) = HeaderValue::from_bytes(&[prefix.as_bytes(), target.as_bytes()].concat())
    {
        *target = prefixed;
    }
    if response.extensions().get::<Rendered>().is_none() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let html = to_bytes(body, usize::MAX).await.unwrap_or_default();
    // The answer to a HEAD request has a length and no body.
    if !html.is_empty() {
        head.headers.remove(CONTENT_LENGTH);
    }
    Response::from_parts(head, Body::from(in_page(prefix, &String::from_utf8_lossy(&html))))
}

/// Templates escape the quotation marks in users' text, so only a template can have written `="/`.
fn in_page(prefix: &str, html: &str) -> String {
    let (mut page, mut copied) = (String::with_capacity(html.len()), 0);
    for (equals, _) in html.match_indices("=\"/") {
        let name = html[..equals].rsplit(char::is_whitespace).next().unwrap_or_default();
        let value = equals + "=\"".len();
        // In `<a title=" href="/>`, the quotation mark ends a user's text.
        if ATTRIBUTES.contains(&name) && !html[value..].starts_with("/>") {
            page.extend([&html[copied..value], prefix]);
            copied = value;
        }
    }
    page + &html[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_gain_the_prefix_and_text_does_not() {
        for page in [
            r#"<a href="@/console">é</a><form action="@/oauth/consent"><button formaction="@/console/x#y">"#,
            r##"<a href="?page=2"><a href="#main"><a href="https://other.test/console">"##,
            r#"<input value="/console" data-pointer="/rules/0"><pre> href=&#34;/console&#34;</pre>"#,
            r#"<rect aria-label=" href="/>"#,
        ] {
            assert_eq!(in_page("/tools", &page.replace('@', "")), page.replace('@', "/tools"));
        }
    }
}
