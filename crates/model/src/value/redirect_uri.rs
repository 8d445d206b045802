use url::{Host, Url};

use crate::checked::checked_string;
use crate::{ParseError, clip};

/// Bound (Sign-in and tokens): A redirect URI.
const MAX_BYTES: usize = 2048;
/// A browser acts on these itself, in place of handing them to an application.
const BROWSER_SCHEMES: [&str; 11] =
    ["about", "blob", "chrome", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"];

checked_string!(
    /// Where a client takes its code: an `https` URL, `http` on loopback, or an application's own scheme.
    #[schema(value_type = String)]
    RedirectUri,
    check
);

impl RedirectUri {
    pub fn url(&self) -> Url {
        Url::parse(&self.0).expect("a redirect URI is checked when it is made")
    }

    /// Exactly, except that a program on loopback takes whichever port is free.
    pub fn admits(&self, requested: &Self) -> bool {
        let without_port = |uri: &Self| {
            let mut url = Some(uri.url()).filter(is_loopback)?;
            url.set_port(None).ok().map(|()| url)
        };
        self == requested || without_port(self).is_some_and(|ours| Some(ours) == without_port(requested))
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url())
    }

    /// Whether it leads to a program on the user's own device, and not to a site.
    pub fn is_native(&self) -> bool {
        self.is_loopback() || self.url().scheme() != "https"
    }

    /// As `oauth.allowed_redirects` names it: a host, `localhost` for all of loopback, or a scheme with its colon.
    pub fn destination(&self) -> String {
        let url = self.url();
        match url.scheme() {
            _ if is_loopback(&url) => "localhost".into(),
            "https" => url.host_str().unwrap_or_default().into(),
            scheme => format!("{scheme}:"),
        }
    }
}

fn is_loopback(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

fn check(text: &str) -> Result<(), ParseError> {
    let problem = match Url::parse(text) {
        _ if text.len() > MAX_BYTES => format!("it is longer than {MAX_BYTES} bytes"),
        _ if !text.bytes().all(|byte| byte.is_ascii_graphic()) => {
            "it holds a character that must be percent-encoded".into()
        }
        Err(error) => error.to_string(),
        Ok(url) if url.fragment().is_some() => "it may not have a #fragment".into(),
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "it may not hold a user name".into()
        }
        Ok(url) if url.scheme() == "http" && !is_loopback(&url) => {
            "only loopback may do without https".into()
        }
        Ok(url) if BROWSER_SCHEMES.contains(&url.scheme()) => "its scheme is no application's own".into(),
        Ok(_) => return Ok(()),
    };
    Err(ParseError::malformed(clip(text, 120), "a usable redirect URI", problem))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checked::check_parse;

    #[test]
    fn a_code_goes_only_over_https_or_to_the_users_own_device() {
        for (text, destination) in [
            ("https://app.example/cb", "app.example"),
            ("http://[::1]:9/cb", "localhost"),
            ("editor://auth", "editor:"),
        ] {
            assert_eq!(text.parse::<RedirectUri>().unwrap().destination(), destination);
        }
        for (text, problem) in [
            ("http://localhost.example/cb", "only loopback"),
            ("https://app.example/#a", "#fragment"),
            ("https://me@app.example/", "user name"),
            ("https://app.example/a b", "percent-encoded"),
            ("javascript:a", "no application's own"),
        ] {
            check_parse::<RedirectUri>(text, Some(problem));
        }
    }

    #[test]
    fn only_the_port_may_differ_and_only_on_loopback() {
        for (registered, requested, expected) in [
            ("https://app.example/cb", "https://app.example/cb", true),
            ("https://app.example/cb", "https://app.example:8443/cb", false),
            ("http://127.0.0.1/cb", "http://127.0.0.1:5000/cb", true),
            ("http://127.0.0.1/cb", "http://127.0.0.1:5000/other", false),
            ("http://127.0.0.1/cb", "http://localhost/cb", false),
        ] {
            let admitted = registered.parse::<RedirectUri>().unwrap().admits(&requested.parse().unwrap());
            assert_eq!(admitted, expected, "{requested}");
        }
    }
}
