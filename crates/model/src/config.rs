//! What an operator configures: the settings of the file, and resources such as servers and roles.

pub(crate) mod approval;
pub(crate) mod audit;
pub(crate) mod credential;
pub(crate) mod egress;
pub(crate) mod guard;
pub(crate) mod history;
pub(crate) mod issuer;
pub(crate) mod limit;
pub(crate) mod login;
pub(crate) mod named_secret;
pub(crate) mod oauth;
pub(crate) mod oauth_request;
pub(crate) mod profile;
pub(crate) mod registry;
pub(crate) mod resource;
pub(crate) mod results;
pub(crate) mod role;
pub(crate) mod scripts;
pub(crate) mod search;
pub(crate) mod server;
pub(crate) mod skill;
pub(crate) mod user_secret;
