//! What surrounds every page of a signed-in person.

use askama::Template;
use chrono::{DateTime, Utc};
use discovery::Introduction;
use model::Grant;

use crate::kept_pages::{KeptPage, Reader};
use crate::show;

#[derive(Clone)]
pub struct Frame {
    pub me: Introduction,
    pub path: String,
    /// Every form sends it back, which no other site's can.
    pub proof: String,
    /// What the last action did.
    pub said: Option<String>,
    /// Why it did nothing.
    pub problem: Option<String>,
    /// The name of the field that the problem is in, or a JSON Pointer to it.
    pub mistaken_field: Option<String>,
    /// Why this page is not what the person may expect.
    pub aside: Option<&'static str>,
    /// Whether the page answers a form.
    pub is_answer: bool,
}

/// A form's answer, shown again in the frame of the present session.
#[derive(Template)]
#[template(path = "kept.html")]
pub struct Kept<'a> {
    /// Both are markup that these templates made.
    title: &'a str,
    main: &'a str,
    time: DateTime<Utc>,
}

impl<'a> Kept<'a> {
    /// Users' text is escaped, so only the frame can have written these tags.
    pub fn of(page: &'a KeptPage) -> Option<Self> {
        let between = |start: &str, end: &str| Some(page.html.split_once(start)?.1.split_once(end)?.0);
        let (title, main) =
            (between("<title>", " · Toolgate</title>")?, between("<main id=\"main\">", "</main>")?);
        Some(Self { title, main, time: page.time })
    }
}

/// In place of a page that can't be shown.
#[derive(Template)]
#[template(path = "failure.html")]
pub struct Failure<'a> {
    pub status: u16,
    pub detail: &'a str,
    /// The page of the form that failed.
    pub form: Option<&'a str>,
}

type Link = (&'static str, &'static str);

impl Frame {
    pub fn render(&self, page: &impl Template) -> askama::Result<String> {
        page.render_with_values(&("frame", self as &dyn std::any::Any))
    }

    /// Whoever gains or loses a role is not shown again what they saw before.
    pub(crate) fn reader(&self) -> Reader {
        let Introduction { principal, roles, grants, .. } = &self.me;
        let key = serde_json::json!([principal, roles, grants]).to_string();
        Reader { owner: principal.clone(), key, proof: self.proof.clone() }
    }

    /// The entry of the menu that this page is under.
    pub(crate) fn section(&self) -> Option<Link> {
        self.menu().into_iter().flat_map(|(_, links)| links).copied().find(|(_, link)| self.is_under(link))
    }

    pub fn is_admin(&self) -> bool {
        self.me.grants.contains(&Grant::Admin)
    }

    pub fn publishes(&self) -> bool {
        self.is_admin() || self.me.grants.contains(&Grant::Publish)
    }

    pub(crate) fn audits(&self) -> bool {
        self.me.grants.contains(&Grant::Audit)
    }

    /// Only for showing the way: each page makes its own check.
    pub(crate) fn menu(&self) -> Vec<(&'static str, &'static [Link])> {
        let sections: [(bool, &str, &[Link]); 5] = [
            (
                true,
                "Use",
                &[
                    ("Catalog", "/console/catalog"),
                    ("Connect a client", "/console/connect"),
                    ("My access", "/console/me"),
                ],
            ),
            (self.is_admin() || self.me.is_approver, "Approve", &[("Approvals", "/console/approvals")]),
            (self.publishes(), "Publish", &[("Servers", "/console/servers")]),
            (
                self.is_admin(),
                "Administer",
                &[
                    ("Overview", "/console/overview"),
                    ("Reviews", "/console/reviews"),
                    ("Roles", "/console/roles"),
                    ("Guards", "/console/guards"),
                    ("Shadow mode", "/console/shadow"),
                    ("Explain", "/console/explain"),
                    ("Keys", "/console/keys"),
                    ("Locks", "/console/locks"),
                ],
            ),
            (
                self.audits(),
                "Audit",
                &[("Records", "/console/audit"), ("Verification", "/console/verification")],
            ),
        ];
        sections
            .into_iter()
            .filter(|(is_shown, ..)| *is_shown)
            .map(|(_, title, links)| (title, links))
            .collect()
    }

    pub(crate) fn is_under(&self, link: &str) -> bool {
        let section = match self.path.as_str() {
            "/console/new-server" => "/console/servers",
            "/console/new-role" => "/console/roles",
            "/console/new-guard" => "/console/guards",
            path if path.starts_with("/console/skills/") => "/console/catalog",
            path => path,
        };
        section.starts_with(link)
    }
}
