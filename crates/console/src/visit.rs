use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use admission::Ticket;
use askama::Template;
use authn::Caller;
use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use control::{Admin, Approver, Attempt, Auditor, Editor};

use serde::Serialize;
use serde::de::DeserializeOwned;
use vault::Handle;
use web::extract::{MAX_ADMIN_BODY_BYTES, PathParameter};
use web::{Load, Problem};

use crate::frame::Kept;
use crate::kept_pages::{SHOWN, ShownTool};
use crate::navigation::UNSENT;
use crate::{App, Fields, Frame, respond};

const FORM_LIFETIME: Duration = Duration::from_secs(86_400);
const MESSAGE_LIFETIME: Duration = Duration::from_secs(60);

const NOT_TAKEN: &str = "Nothing was done, because your session had ended, had changed or could not be checked. \
                         Look over this page, and press the button again.";
const NO_LONGER_KEPT: &str = "The answer that this page showed is no longer kept. Nothing was sent again.";

pub(crate) type Reply = Result<Response, Problem>;

/// One request of a signed-in person.
pub(crate) struct Visit {
    pub app: App,
    pub caller: Caller,
    /// Holds the memory of a large form.
    ticket: Ticket,
    pub frame: Frame,
    /// The query, or what a form sent.
    pub form: Fields,
    parameters: HashMap<String, String>,
    /// The id of the kept page that the address asks for.
    shown: Option<String>,
    request: String,
    status: StatusCode,
}

/// Who may send a form.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sender {
    Anyone,
    Approver,
    Editor,
    Admin,
    Auditor,
}

macro_rules! holders {
    ($($method:ident -> $holder:ident),+) => {
        $(pub async fn $method(&self) -> Result<$holder, Problem> {
            let attempt = Attempt { caller: self.caller.clone(), request: self.request.clone(), commit: None, ticket: None };
            Ok(self.app.control.admin_gate.$method(attempt).await?)
        })+
    };
}

impl Visit {
    holders!(admin -> Admin, editor -> Editor, approver -> Approver, auditor -> Auditor);

    pub fn new(app: App, caller: Caller, head: &Parts) -> Self {
        let (query, path) = (Fields::parse(head.uri.query().unwrap_or_default().as_bytes()), head.uri.path());
        let mut visit = Self {
            frame: Frame {
                me: app.directory.introduce(&caller),
                path: path.into(),
                proof: String::new(),
                said: None,
                problem: None,
                mistaken_field: None,
                aside: query.given(UNSENT).map(|_| NOT_TAKEN),
                is_answer: head.method == Method::POST,
            },
            form: query.without(&["said", SHOWN, UNSENT]),
            shown: query.given(SHOWN).map(Into::into),
            parameters: HashMap::new(),
            request: format!("{} {path}", head.method),
            status: StatusCode::OK,
            ticket: Load::unlimited(&caller),
            app,
            caller,
        };
        visit.frame.proof = visit.encrypt("proof", FORM_LIFETIME, &visit.caller.principal.grant());
        visit.frame.said = visit.decrypt("said", query.get("said"));
        visit
    }

    pub async fn read_path(&mut self, head: &mut Parts) -> Result<(), Problem> {
        PathParameter(self.parameters) = PathParameter::from_request_parts(head, &self.app).await?;
        Ok(())
    }

    /// The answer to an earlier form, if the address names one and it is still kept for this person.
    pub async fn kept_page(&mut self) -> Result<Option<Response>, Problem> {
        let Some(id) = &self.shown else { return Ok(None) };
        let page = self.app.kept_pages.find(&self.frame.reader(), id).await?;
        let Some((page, kept)) = page.as_ref().and_then(|page| Some((page, Kept::of(page)?))) else {
            self.frame.aside.get_or_insert(NO_LONGER_KEPT);
            return Ok(None);
        };
        if let Some(ShownTool([server, tool])) = &page.tool {
            self.app.directory.describe(&self.caller, server, tool)?;
        }
        self.frame.is_answer = true;
        self.show_as(page.status(), &kept).map(Some)
    }

    /// Reads none from a caller who is no `sender`. False, with nothing taken, if the form is not from a page of this
    /// very session.
    pub async fn read_form(&mut self, sender: Sender, head: &Parts, body: Body) -> Result<bool, Problem> {
        match sender {
            Sender::Anyone => {}
            Sender::Approver => _ = self.approver().await?,
            Sender::Editor => _ = self.editor().await?,
            Sender::Admin => _ = self.admin().await?,
            Sender::Auditor => _ = self.auditor().await?,
        }

        // Only those who publish have a use for a file, and may send that much.
        let boundary = crate::form::boundary(&head.headers).filter(|_| self.frame.publishes());
        let load = &self.app.ingress.load;
        let limit = if boundary.is_some() { MAX_ADMIN_BODY_BYTES } else { load.max_request_bytes };
        let body = load.read_body(&self.ticket, &self.caller, body, limit).await?;
        let form = crate::form::read(&self.caller.principal.id, body, boundary).await?;
        let session = self.decrypt::<String>("proof", form.get("proof"));
        let is_proven = session.is_some() && session.as_deref() == self.caller.principal.grant();
        if is_proven {
            self.form = form.without(&["proof"]);
        }
        Ok(is_proven)
    }

    /// Of the principals and clients whose ids the page shows anyway.
    pub fn names(
        &self,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> futures_util::future::BoxFuture<'_, control::Names> {
        self.app.control.names.of(ids)
    }

    /// Of the path. Empty if the route has none of that name.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    /// For a page to hold. It opens only for this person and the same `purpose`, but also in their next session.
    pub fn encrypt(&self, purpose: &str, lifetime: Duration, value: &impl Serialize) -> String {
        let principal = &self.caller.principal;
        self.app.vault.encrypt_handle(Handle::Form, principal, lifetime, &(purpose, value))
    }

    pub fn decrypt<T: DeserializeOwned>(&self, purpose: &str, encrypted: &str) -> Option<T> {
        let principal = &self.caller.principal;
        let (encrypted_for, value): (String, T) =
            self.app.vault.decrypt_handle(Handle::Form, principal, encrypted.as_bytes())?;
        (encrypted_for == purpose).then_some(value)
    }

    /// Puts the problem, if there is one, at the top of the page that is shown next, beside all that was typed.
    /// It marks the control whose `data-pointer` or `name` the problem's pointer leads to.
    pub fn note<T>(&mut self, outcome: Result<T, impl Into<Problem>>) -> Option<T> {
        let problem: Problem = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error.into(),
        };
        let pointer = problem.pointer.as_deref().unwrap_or_default();
        // People count from one.
        let steps = pointer
            .split('/')
            .skip(1)
            .map(|step| step.parse().map_or(step.to_owned(), |index: usize| format!("#{}", index + 1)));
        let place = Vec::from_iter(steps).join(" ");
        (self.status, self.frame.problem) =
            (problem.status(), Some(problem.detail.replacen(pointer, &place, 1)));
        self.frame.mistaken_field = problem.pointer;
        None
    }

    /// Like [`Visit::note`], but it marks the control whose name is `field`.
    pub fn note_at<T>(&mut self, field: &str, outcome: Result<T, impl Into<Problem>>) -> Option<T> {
        let value = self.note(outcome);
        if value.is_none() {
            self.frame.mistaken_field = Some(field.into());
        }
        value
    }

    pub fn show(&self, page: &impl Template) -> Reply {
        self.show_as(self.status, page)
    }

    pub fn show_as(&self, status: StatusCode, page: &impl Template) -> Reply {
        Ok(respond::html(status, respond::CONSOLE_POLICY, self.frame.render(page)))
    }

    /// Goes on to a page that says what was done. The words are encrypted, so that no link can put others there.
    pub fn done(&self, path: &str, said: impl Display) -> Reply {
        let said = self.encrypt("said", MESSAGE_LIFETIME, &model::abridge(&said.to_string(), 1000, "…"));
        Ok(respond::redirect(&format!("{path}?said={said}")))
    }
}
