//! A page that needs no session: the end of a flow, or a refusal.

use askama::Template;
use model::RedirectUri;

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

pub(crate) fn destination(uri: &RedirectUri) -> String {
    match uri.destination() {
        _ if uri.is_loopback() => "a program on this computer".into(),
        scheme if uri.is_native() => format!("the program on this computer that opens {scheme} links"),
        host => host,
    }
}
