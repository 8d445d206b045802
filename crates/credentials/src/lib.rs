//! The tokens that backends are shown: the gateway's own, or one for each caller. Each server has a [`TokenSource`].

mod assertion;
mod backend_oauth;
mod broker;
mod client_document;
mod connection;
mod connections;
mod error;
mod exchange;
mod metrics;
mod secret_prompt;
mod service;
mod source;
mod user_tokens;

pub use oauth_client::Token;

pub use self::backend_oauth::Registration;
pub use self::broker::Broker;
pub use self::connection::Connection;
pub use self::connections::Connections;
pub use self::error::{InvalidExchange, TokenError};
pub use self::exchange::check_issuer;
pub use self::metrics::ConnectionMetrics;
pub use self::secret_prompt::{PastedSecret, SecretPrompt, UnusableSecret};
pub use self::source::{DiscoveredAs, DiscoveryToken, TokenSource};
pub use self::user_tokens::UserTokens;

/// For each server.
const REMEMBERED_CALLERS: usize = 10_000;
