mod beside;
mod redaction;
mod rotated;
mod short;
pub(crate) mod user_secret;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use credentials::Token;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use memchr::memmem::Finder;
use openapi::HttpRequest;
use protocol::json::quote;

pub(crate) use self::beside::Beside;
use self::short::{Scope, ShortSecrets};

/// A shorter secret can be a part of ordinary text by chance.
const LONG_SECRET_BYTES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("this credential is not a fixed one")]
    NotFixed,
    #[error("its secret can't be sent in a header")]
    HeaderValue,
    #[error("`{0}` is not a header name")]
    HeaderName(String),
}

/// A backend's credential: put on each request, and taken out of each reply that repeats it.
#[derive(Default)]
pub(crate) struct Credential {
    header: Option<(HeaderName, HeaderValue)>,
    query_pair: Option<String>,
    hidden: Hidden,
    beside: Option<Arc<Beside>>,
    /// What it was made of, unless it is fixed.
    pub token: Option<Arc<Token>>,
}

/// The spellings of its secrets.
#[derive(Default)]
struct Hidden {
    long: Vec<Finder<'static>>,
    short: ShortSecrets,
}

impl Credential {
    /// A process has its secrets already, so this only hides them.
    pub fn of_process(server: &model::Server) -> Self {
        let of_stdio = server.stdio.iter().flat_map(|stdio| &stdio.hidden);
        let names = of_stdio.chain(server.command.iter().flat_map(|command| &command.hidden));
        let passwords = crate::kinds::child::inherited::passwords(server);
        let secrets = server.hidden_values().chain(passwords.iter().map(String::as_str));
        let secrets = secrets.chain(server.catalog_credential.iter().filter_map(|own| own.secret()?.value()));
        let hidden = Hidden::new(secrets.flat_map(spellings).collect(), names.map(String::as_str));
        Self { hidden, ..Self::default() }
    }

    /// As a bearer token, or else bare in the header of this name.
    pub fn of_token(token: Arc<Token>, header: Option<&str>) -> Result<Self, CredentialError> {
        let header = match header {
            Some(name) => sensitive_header(name, token.expose().to_owned())?,
            None => sensitive_header(AUTHORIZATION.as_str(), format!("Bearer {}", token.expose()))?,
        };
        Ok(Self {
            hidden: Hidden::new(spellings(token.expose()), [header.0.as_str()]),
            header: Some(header),
            query_pair: None,
            beside: None,
            token: Some(token),
        })
    }

    pub fn fixed(declared: &model::Credential) -> Result<Self, CredentialError> {
        let secret = declared.secret().and_then(model::Secret::value).unwrap_or_default();
        let mut spellings = spellings(secret);
        let (mut query_pair, mut names) = (None, Vec::new());
        let header = match declared {
            model::Credential::Bearer(_) => Some((AUTHORIZATION.as_str(), format!("Bearer {secret}"))),
            model::Credential::Basic { username, .. } => {
                let encoded = STANDARD.encode(format!("{username}:{secret}"));
                spellings.extend(self::spellings(&encoded));
                names.push(username.as_str());
                Some((AUTHORIZATION.as_str(), format!("Basic {encoded}")))
            }
            model::Credential::Header { name, .. } => {
                // In `token abc123`, the part after the scheme is the secret.
                spellings
                    .extend(secret.split_once(' ').into_iter().flat_map(|(_, token)| self::spellings(token)));
                names.push(name.as_str());
                Some((name.as_str(), secret.to_owned()))
            }
            model::Credential::Query { name, .. } => {
                query_pair = Some(HttpRequest::query_pair(name, secret));
                names.push(name.as_str());
                None
            }
            _ => return Err(CredentialError::NotFixed),
        };
        Ok(Self {
            header: header.map(|(name, value)| sensitive_header(name, value)).transpose()?,
            query_pair,
            hidden: Hidden::new(spellings, names),
            beside: None,
            token: None,
        })
    }

    pub fn add_header(&self, headers: &mut HeaderMap) {
        self.beside.iter().for_each(|beside| beside.headers.add_to(headers));
        if let Some((name, value)) = &self.header {
            headers.insert(name, value.clone());
        }
    }

    pub fn is_sent_in(&self, header: &HeaderName) -> bool {
        self.header.as_ref().is_some_and(|(name, _)| name == header)
    }

    /// `url` with the credential's query parameter, if that is its form.
    pub fn add_query(&self, mut url: String) -> String {
        if let Some(pair) = &self.query_pair {
            url.push(if url.contains('?') { '&' } else { '?' });
            url.push_str(pair);
        }
        url
    }

    /// For a URL that the backend named, which may have kept the request's query.
    pub fn add_query_once(&self, url: &url::Url) -> String {
        let own =
            self.query_pair.as_ref().and_then(|pair| url::form_urlencoded::parse(pair.as_bytes()).next());
        if url.query_pairs().any(|pair| Some(pair) == own) {
            url.to_string()
        } else {
            self.add_query(url.to_string())
        }
    }

    pub fn hide_in_text(&self, text: &[u8]) -> String {
        String::from_utf8_lossy(&self.hide_in(Bytes::copy_from_slice(text))).into_owned()
    }

    pub fn hide_in(&self, reply: Bytes) -> Bytes {
        self.hide(reply, Scope::Data)
    }

    /// For JSON-RPC, whose own words and ids must stay even if a short secret is one of them.
    pub fn hide_in_message(&self, message: Bytes) -> Bytes {
        self.hide(message, Scope::Message)
    }

    /// The same for an OpenAPI document.
    pub fn hide_in_document(&self, document: Bytes) -> Bytes {
        self.hide(document, Scope::Structure)
    }
}

impl Hidden {
    /// `names` are those that the secrets are sent under.
    fn new<'a>(mut spellings: Vec<String>, names: impl IntoIterator<Item = &'a str>) -> Self {
        spellings.sort();
        spellings.dedup();
        let (long, short): (Vec<_>, Vec<_>) =
            spellings.into_iter().partition(|spelling| spelling.len() >= LONG_SECRET_BYTES);
        let long = long.iter().map(|spelling| Finder::new(spelling).into_owned()).collect();
        Self { long, short: ShortSecrets::new(&short, names) }
    }

    fn remove(&self, reply: Bytes, scope: Scope) -> Bytes {
        let reply = redaction::redact(&reply, &self.long).map_or(reply, Bytes::from);
        self.short.redact(&reply, scope).map_or(reply, Bytes::from)
    }
}

/// A secret as a reply might spell it: plain, in a URL, in JSON, and in JSON within JSON.
fn spellings(secret: &str) -> Vec<String> {
    if secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
        return vec![secret.to_owned()];
    }
    let escape = |text: &str| {
        let quoted = quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_json = escape(secret);
    let in_url = HttpRequest::query_pair("", secret).split_off(1);
    // Go escapes the first three of these as \uXXXX in lower case, and .NET all of them in upper case.
    let with_escapes = |set: &str, escaped: fn(u32) -> String| {
        in_json
            .chars()
            .map(
                |character| {
                    if set.contains(character) { escaped(character.into()) } else { character.into() }
                },
            )
            .collect::<String>()
    };
    let (by_go, by_dotnet) = (
        with_escapes("&<>", |code| format!("\\u{code:04x}")),
        with_escapes("&<>+'`", |code| format!("\\u{code:04X}")),
    );
    let once = [in_json.replace('/', "\\/"), by_go, by_dotnet, in_json];
    let twice = once.clone().map(|spelling| escape(&spelling));
    [secret.to_owned(), in_url].into_iter().chain(once).chain(twice).collect()
}

fn sensitive_header(name: &str, value: String) -> Result<(HeaderName, HeaderValue), CredentialError> {
    let mut value = HeaderValue::try_from(value).map_err(|_| CredentialError::HeaderValue)?;
    value.set_sensitive(true);
    Ok((name.parse().map_err(|_| CredentialError::HeaderName(name.into()))?, value))
}
