use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Response};
use web::{AdminPort, Ingress};

use crate::navigation::is_in_console;

/// Browsers drop a cookie of over 4 KB, and proxies refuse headers of about that size.
const MAX_NEXT_BYTES: usize = 1500;

/// It ends with the browser's own session. All but `NEXT` hold 256 random bits.
pub(crate) struct Cookie(&'static str);

/// How cookies are named and protected at the origin that a request came to.
#[derive(Clone, Copy)]
pub(crate) struct CookiePolicy {
    is_https: bool,
}

impl Cookie {
    /// Tells one browser from another during a sign-in.
    pub const BROWSER: Self = Self("toolgate-browser");
    pub const SESSION: Self = Self("toolgate-session");
    /// The page that a sign-in to the console is for, in case the sign-in itself expires.
    const NEXT: Self = Self("toolgate-next");
}

impl CookiePolicy {
    pub fn of(ingress: &Ingress, request: &Parts) -> Self {
        let admin_url =
            ingress.admin_url.as_ref().filter(|_| request.extensions.get::<AdminPort>().is_some());
        Self { is_https: admin_url.unwrap_or(&ingress.public_url).starts_with("https:") }
    }

    pub fn read(self, cookie: Cookie, headers: &HeaderMap) -> Option<String> {
        self.find(cookie, headers, |value| {
            value.len() == 64 && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }

    pub fn next(self, headers: &HeaderMap) -> Option<String> {
        let encoded = self.find(Cookie::NEXT, headers, |_| true)?;
        let (next, _) = url::form_urlencoded::parse(encoded.as_bytes()).next()?;
        is_in_console(&next).then(|| next.into_owned())
    }

    pub fn set_next(self, next: Option<&str>, response: Response) -> Response {
        let encoded =
            next.map(|next| String::from_iter(url::form_urlencoded::byte_serialize(next.as_bytes())));
        self.set(Cookie::NEXT, encoded.as_deref().filter(|encoded| encoded.len() <= MAX_NEXT_BYTES), response)
    }

    fn find(self, cookie: Cookie, headers: &HeaderMap, is_ours: fn(&str) -> bool) -> Option<String> {
        let name = format!("{}{}", self.protection().0, cookie.0);
        // Another site's cookie on the same host may hold any bytes.
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut all = lines.flat_map(cookie::Cookie::split_parse).flatten();
        all.find(|sent| sent.name() == name && is_ours(sent.value())).map(|sent| sent.value().to_owned())
    }

    /// `None` removes it.
    pub fn set(self, cookie: Cookie, value: Option<&str>, response: Response) -> Response {
        let ((prefix, attribute), value) = (self.protection(), value.unwrap_or("; Max-Age=0"));
        // `Lax`, since it must come along when an issuer sends the browser back, or a link in a chat is followed.
        let cookie = format!("{prefix}{}={value}; Path=/; HttpOnly; SameSite=Lax{attribute}", cookie.0);
        (AppendHeaders([(SET_COOKIE, cookie)]), response).into_response()
    }

    /// `__Host-` keeps a sibling domain from planting one, and needs HTTPS.
    fn protection(self) -> (&'static str, &'static str) {
        if self.is_https { ("__Host-", "; Secure") } else { ("", "") }
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn only_a_well_formed_cookie_with_the_origins_name_is_read() {
        let secret = "ab".repeat(32);
        for (is_https, sent, is_read) in [
            (false, "toolgate-session=SECRET", true),
            (true, "theme=dark; __Host-toolgate-session=SECRET", true),
            (true, "toolgate-session=SECRET", false),
            (false, "toolgate-session=short; toolgate-session=SECRET", true),
            (false, "nameless; toolgate-session=SECRET", true),
            (false, "toolgate-session=SECRET0", false),
            (false, "toolgate-browser=SECRET", false),
        ] {
            let line = [b"latin=caf\xe9; ", sent.replace("SECRET", &secret).as_bytes()].concat();
            let headers = HeaderMap::from_iter([(COOKIE, HeaderValue::from_bytes(&line).unwrap())]);
            let read = CookiePolicy { is_https }.read(Cookie::SESSION, &headers);
            assert_eq!(read.as_ref(), is_read.then_some(&secret), "{sent}");
        }
    }
}
