use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Response};
use model::{BaseUrl, Hex, digest};
use web::{AdminPort, Ingress};

use crate::navigation::is_in_console;

/// Browsers drop a cookie of over 4 KB, and proxies refuse headers of about that size.
const MAX_NEXT_BYTES: usize = 1500;

/// It ends with the browser's own session. All but `NEXT` hold 256 random bits.
pub(crate) struct Cookie(&'static str);

/// How cookies are named and protected at the address that a request came to.
#[derive(Clone)]
pub(crate) struct CookiePolicy {
    is_https: bool,
    /// Set if that address has a path, outside which the host's other applications must not be sent a cookie.
    base: Option<Arc<BaseUrl>>,
}

impl Cookie {
    /// Tells one browser from another during a sign-in.
    pub const BROWSER: Self = Self("toolgate-browser");
    pub const SESSION: Self = Self("toolgate-session");
    /// The page that a sign-in to the console is for, in case the sign-in itself expires.
    const NEXT: Self = Self("toolgate-next");

    fn digest(&self, value: &str) -> String {
        Hex(digest::of_parts(&[self.0, value])).to_string()
    }
}

impl CookiePolicy {
    pub fn of(ingress: &Ingress, request: &Parts) -> Self {
        let admin_url =
            ingress.admin_url.as_ref().filter(|_| request.extensions.get::<AdminPort>().is_some());
        let is_https = admin_url.unwrap_or(&ingress.public_url).starts_with("https:");
        Self { is_https, base: request.extensions.get().cloned() }
    }

    pub fn read(&self, cookie: Cookie, headers: &HeaderMap) -> Option<String> {
        self.find(cookie, headers, |value| {
            value.len() == 64 && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }

    pub fn next(&self, headers: &HeaderMap) -> Option<String> {
        let encoded = self.find(Cookie::NEXT, headers, |_| true)?;
        let (next, _) = url::form_urlencoded::parse(encoded.as_bytes()).next()?;
        is_in_console(&next).then(|| next.into_owned())
    }

    pub fn set_next(&self, next: Option<&str>, response: Response) -> Response {
        let encoded =
            next.map(|next| String::from_iter(url::form_urlencoded::byte_serialize(next.as_bytes())));
        self.set(Cookie::NEXT, encoded.as_deref().filter(|encoded| encoded.len() <= MAX_NEXT_BYTES), response)
    }

    fn find(&self, cookie: Cookie, headers: &HeaderMap, is_ours: fn(&str) -> bool) -> Option<String> {
        // Another site's cookie on the same host may hold any bytes.
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let all = Vec::from_iter(lines.flat_map(cookie::Cookie::split_parse).flatten());
        let named =
            |name: String| all.iter().filter(move |sent| sent.name() == name).map(|sent| sent.value());
        let (name, witness) = self.names(&cookie);
        let witnessed = witness.map(|witness| named(witness).next());
        let is_witnessed = |value: &str| witnessed.is_none_or(|digest| digest == Some(&cookie.digest(value)));
        named(name).find(|value| is_ours(value) && is_witnessed(value)).map(str::to_owned)
    }

    /// `None` removes it.
    pub fn set(&self, cookie: Cookie, value: Option<&str>, response: Response) -> Response {
        let secure = if self.is_https { "; Secure" } else { "" };
        // `Lax`, since it must come along when an issuer sends the browser back, or a link in a chat is followed.
        let line = |name: String, value: Option<&str>, path: &str| {
            let value = value.unwrap_or("; Max-Age=0");
            (SET_COOKIE, format!("{name}={value}; Path={path}; HttpOnly; SameSite=Lax{secure}"))
        };
        let (name, witness) = self.names(&cookie);
        let own = line(name, value, self.base.as_ref().map_or("/", |base| base.path()));
        let witness = witness.map(|name| line(name, value.map(|value| cookie.digest(value)).as_deref(), "/"));
        (AppendHeaders(std::iter::once(own).chain(witness)), response).into_response()
    }

    /// The cookie's name, and that of its witness if it needs one.
    ///
    /// `__Host-` keeps a sibling domain from planting a cookie, but needs HTTPS and `Path=/`. So a cookie for a path counts
    /// only beside a witness: a `__Host-` cookie with its digest, which is of no use to the host's other applications.
    fn names(&self, cookie: &Cookie) -> (String, Option<String>) {
        let Some(base) = &self.base else {
            return (format!("{}{}", if self.is_https { "__Host-" } else { "" }, cookie.0), None);
        };
        // Each gateway on the host has names of its own.
        let name = format!("{}-{}", cookie.0, &Hex(digest::sha256(base.path())).to_string()[..8]);
        match self.is_https {
            true => (format!("__Secure-{name}"), Some(format!("__Host-{name}"))),
            false => (name, None),
        }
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
            let read = CookiePolicy { is_https, base: None }.read(Cookie::SESSION, &headers);
            assert_eq!(read.as_ref(), is_read.then_some(&secret), "{sent}");
        }
    }
}
