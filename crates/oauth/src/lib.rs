//! The gateway as the authorization server that clients see.
//!
//! A browser passes through [`SignIn`]: the consent page, and then its issuer. The client then comes to the
//! [`TokenEndpoint`], which has [`Grants`] make a grant and later refresh it. A session in the console is a grant too.

mod access;
mod client;
mod clients;
mod code_flow;
mod device_flow;
mod error;
mod grant_type;
mod grants;
mod metadata;
mod relying_party;
mod request;
mod server;
mod sign_in;
mod step;
mod token_endpoint;

pub use self::client::Origin;
pub use self::clients::Clients;
pub use self::device_flow::{DeviceAuthorization, DeviceFlow};
pub use self::error::OauthError;
pub use self::grants::{Flow, Grants, IssuedTokens, OauthGrant};
pub use self::metadata::ServerMetadata;
pub use self::request::{ClientRequest, Form};
pub use self::server::{AuthorizationServer, Parts};
pub use self::sign_in::SignIn;
pub use self::step::{Asking, Question, SecretQuestion, Step, Visit};
pub use self::token_endpoint::TokenEndpoint;
