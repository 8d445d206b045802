//! What a person sees on the way to the console, to letting a client in, or to connecting an account.

mod steps;

use std::sync::Arc;

use askama::Template;
use catalog::Snapshots;
use oauth::{Asking, Origin, Question};
use web::Ingress;

pub use self::steps::routes;
use crate::KeptPages;
use crate::notice::destination;

pub struct SignIn {
    pub ingress: Arc<Ingress>,
    pub flow: Arc<oauth::SignIn>,
    pub grants: Arc<oauth::Grants>,
    pub kept_pages: Arc<KeptPages>,
    pub snapshots: Snapshots,
}

type App = Arc<SignIn>;

#[derive(Template)]
#[template(path = "consent.html")]
pub struct Consent<'a> {
    pub question: &'a Question,
    pub is_key_refused: bool,
}

#[derive(Template)]
#[template(path = "device.html")]
pub struct DeviceEntry<'a> {
    /// A code that no device is waiting with.
    pub mistyped: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "paste_token.html")]
pub struct PasteToken<'a> {
    pub question: &'a oauth::SecretQuestion,
}

/// Of a client's id that is a URL.
fn host(id: &str) -> &str {
    id.split('/').nth(2).unwrap_or(id)
}
