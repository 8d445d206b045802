//! A request from a browser, and what it is shown next.

use std::net::IpAddr;
use std::sync::Arc;

use credentials::{SecretPrompt, UserTokens};
use model::RedirectUri;

use crate::{OauthError, Origin};

/// One request from a browser.
pub struct Visit<'a> {
    /// The random value in its cookie. Every step is bound to it, so no other page or person can take one for it.
    pub browser: &'a str,
    pub source: IpAddr,
    pub is_on_admin_port: bool,
    /// Finds a server whose users each connect their own account.
    pub servers: &'a (dyn Fn(&str) -> Option<Arc<UserTokens>> + Sync),
}

impl Visit<'_> {
    /// A value for the cookie of a browser that has none.
    pub fn new_browser() -> String {
        vault::random_secret()
    }
}

/// What the browser is shown next.
pub enum Step {
    Ask(Box<Question>),
    AskSecret(Box<SecretQuestion>),
    Redirect(String),
    /// `way_back` is a link that tells the client, at its address `uri`.
    Failed {
        error: OauthError,
        way_back: String,
        uri: RedirectUri,
    },
    /// `again` is the path at which the same sign-in starts anew.
    Interrupted {
        error: OauthError,
        again: String,
    },
    Refused,
    DeviceAllowed {
        user: String,
    },
    Connected {
        server: String,
        user: String,
    },
    SecretStored {
        server: String,
        user: String,
    },
    /// To the console. `secret` goes in a cookie, and the browser on to `next`.
    SignedIn {
        secret: String,
        next: String,
    },
}

pub struct Question {
    pub asking: Asking,
    /// Comes back with the answer.
    pub ticket: String,
    /// The names of the issuers to choose from.
    pub issuers: Vec<String>,
    /// Whether an API key may sign in.
    pub takes_key: bool,
    /// Why the last answer was not taken.
    pub problem: Option<String>,
}

/// Asks a user who has signed in for their own API token.
pub struct SecretQuestion {
    pub prompt: SecretPrompt,
    pub user: String,
    /// Comes back with the answer.
    pub ticket: String,
    /// Why the last answer was not taken.
    pub problem: Option<String>,
}

pub enum Asking {
    Client {
        id: String,
        name: Option<String>,
        origin: Origin,
        resource: String,
        is_admin: bool,
        /// The one server that it is limited to.
        server: Option<String>,
        /// The profile that it is limited to. A built-in one has every tool, and so is no limit.
        profile: Option<String>,
        scopes: Vec<String>,
        redirect_uri: Option<RedirectUri>,
        user_code: Option<String>,
    },
    Connection {
        server: String,
        /// The user will paste a token, and not sign in there.
        takes_token: bool,
    },
    Console,
}
