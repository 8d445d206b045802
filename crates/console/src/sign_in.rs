//! What a person sees on the way to the console, to letting a client in, or to connecting an account.

mod steps;

use std::sync::Arc;

use askama::Template;
use catalog::Snapshots;
use model::RedirectUri;
use oauth::{Asking, Origin, Question};
use web::Ingress;

pub use self::steps::routes;
use crate::KeptPages;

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

/// The end of a flow.
#[derive(Template)]
#[template(path = "notice.html")]
pub struct Notice<'a> {
    pub tone: Tone,
    pub title: &'a str,
    pub text: &'a str,
    /// A link that tells the client, with where it leads.
    pub way_back: Option<(&'a str, &'a RedirectUri)>,
    /// Links, each with its label first.
    pub onward: Vec<(&'static str, String)>,
    pub offers_sign_out: bool,
}

impl<'a> Notice<'a> {
    pub fn bad(title: &'a str, text: &'a str) -> Self {
        Self { tone: Tone::Bad, title, text, way_back: None, onward: Vec::new(), offers_sign_out: false }
    }

    pub fn leading(mut self, label: &'static str, link: &str) -> Self {
        self.onward.push((label, link.into()));
        self
    }

    pub fn or_console(self, link: &str) -> Self {
        self.leading("Go to the console", link)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
}

fn destination(uri: &RedirectUri) -> String {
    match uri.destination() {
        _ if uri.is_loopback() => "a program on this computer".into(),
        scheme if uri.is_native() => format!("the program on this computer that opens {scheme} links"),
        host => host,
    }
}

/// Of a client's id that is a URL.
fn host(id: &str) -> &str {
    id.split('/').nth(2).unwrap_or(id)
}
