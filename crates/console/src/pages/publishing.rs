//! Adding a server, and changing one.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use catalog::{Preview, PreviewedTool, ResourceDefinition};
use control::{Applied, Editor};
use model::{Mistake, Name, Resource, ResourceKind, Selector, Server, one_line, without_markup};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use web::Problem;
use web::extract::JsonBody;

use super::{Reply, Visit, editing};
use crate::form::UNREADABLE;
use crate::{Fields, show};

const KEPT_FOR: Duration = Duration::from_secs(86_400);

#[derive(Template)]
#[template(path = "server_form.html")]
struct ServerForm<'a> {
    /// Absent for a new one.
    stored: Option<&'a Server>,
    form: &'a Fields,
    /// The roles that a publisher may name. `None` for an admin.
    owners: Option<&'a [Name]>,
    kept: &'a Kept,
    /// `kept`, encrypted.
    encrypted: String,
    preview: Option<Preview>,
    may_pick: bool,
    /// `None` for all.
    chosen: Option<BTreeSet<&'a str>>,
}

/// What was sent once, and a page can't show again.
#[derive(Default, Serialize, Deserialize)]
struct Kept {
    document: Option<String>,
    secret: Option<String>,
    /// Of the source whose tools were last shown.
    previewed: Option<u64>,
}

impl ServerForm<'_> {
    fn is_chosen(&self, tool: &PreviewedTool) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(tool.name.as_str()))
    }

    fn has_document(&self) -> bool {
        self.kept.document.is_some()
            || self.stored.and_then(|stored| stored.rest.as_ref()).is_some_and(|rest| rest.document.is_some())
    }
}

fn summary(tool: &PreviewedTool) -> String {
    let definition = protocol::json::RawObject::parse(tool.definition.get()).unwrap_or_default();
    one_line(&without_markup(&definition.string("description").unwrap_or_default()), 160)
}

/// How the form begins for a server that is stored.
fn fields_of(server: &Server) -> Fields {
    let rest = server.rest.as_ref();
    let fields = [
        ("description", server.description.as_deref()),
        ("owner", server.owner.as_ref().map(Name::as_str)),
        ("kind", rest.map(|_| "rest")),
        ("mcp", server.mcp.as_ref().map(|mcp| mcp.url.as_str())),
        ("openapi", rest.and_then(|rest| rest.openapi.as_deref())),
        ("base_url", rest.and_then(|rest| rest.base_url.as_ref()).map(|url| url.as_str())),
        ("credential", server.credential.as_ref().map(|_| "kept")),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The server as the API would be sent it. All that the form has no field for stays as it is stored.
fn written(form: &Fields, kept: &Kept, stored: Option<&Server>) -> Value {
    let mut server = stored.map_or_else(|| json!({"name": form.get("name").trim()}), |stored| json!(stored));
    // A text area can't keep its edges or its line ends, and any change may need a review.
    let description = server["description"].as_str().unwrap_or_default();
    if !description.trim().lines().eq(form.get("description").trim().lines()) {
        server["description"] = json!(form.given("description"));
    }
    server["owner"] = json!(form.given("owner"));
    if form.get("kind") == "rest" {
        server["mcp"] = Value::Null;
        let (rest, url) = (&mut server["rest"], form.given("openapi"));
        if kept.document.is_some() || url.is_some() {
            rest["document"] = json!(kept.document);
        }
        rest["openapi"] = json!(url.filter(|_| kept.document.is_none()));
        rest["base_url"] = json!(form.given("base_url"));
    } else {
        (server["rest"], server["mcp"]) = (Value::Null, json!({"url": form.get("mcp").trim()}));
    }
    let secret = kept.secret.as_deref().unwrap_or_default();
    server["credential"] = match form.get("credential") {
        "kept" => server["credential"].take(),
        "bearer" => json!({"bearer": secret}),
        "header" => json!({"header": {"name": form.get("header").trim(), "value": secret}}),
        "named" => json!({"bearer": {"secret": form.get("named").trim()}}),
        "user_oauth" => json!({"user_oauth": {}}),
        _ => Value::Null,
    };
    server
}

struct Draft {
    editor: Editor,
    /// Absent for a new one.
    defined: Option<Arc<ResourceDefinition>>,
    kept: Kept,
}

pub(super) async fn form(mut visit: Visit) -> Reply {
    let draft = Draft::begin(&visit).await?;
    visit.form = editing::first_fields(draft.defined.as_deref(), draft.stored().map(fields_of));
    draft.show(&visit, None).await
}

pub(super) async fn submit(mut visit: Visit) -> Reply {
    let mut draft = Draft::begin(&visit).await?;
    let earlier: Kept =
        compute(&visit, || visit.decrypt("kept", visit.form.get("kept"))).await.unwrap_or_default();
    // A URL that is typed in after a file was sent replaces the file.
    let earlier_document = earlier.document.filter(|_| visit.form.given("openapi").is_none());
    draft.kept = Kept {
        document: visit
            .form
            .given("document")
            .map(|_| visit.form.get("document").to_owned())
            .or(earlier_document),
        secret: visit.form.given("secret").map(Into::into).or(earlier.secret),
        previewed: earlier.previewed,
    };
    if draft.kept.document.is_some() {
        visit.form = visit.form.without(&["openapi"]);
    }
    let server = compute(&visit, || draft.server(&visit)).await;
    let Some(server) = visit.note(server) else { return draft.show(&visit, None).await };
    if visit.form.get("step") == "save" {
        let saved = draft.save(&visit, server.clone()).await;
        if let Some(applied) = visit.note(saved) {
            return visit.done(&format!("/console/servers/{}", server.name), editing::outcome(&applied));
        }
        if visit.form.given("listed").is_none() {
            return draft.show(&visit, None).await;
        }
    }
    // The ticks stand for `include`, and what `exclude` hides is not on offer at all.
    let (source, include) = (source_of(&server), server.include.clone().filter(|_| !draft.may_pick()));
    let preview = visit.app.control.prober.preview(&draft.editor, Server { include, ..server }).await;
    let preview = if visit.frame.problem.is_some() { preview.ok() } else { visit.note(preview) };
    if preview.is_some() {
        draft.kept.previewed = Some(source);
    }
    draft.show(&visit, preview).await
}

/// The form holds a document, which can be megabytes.
async fn compute<T>(visit: &Visit, work: impl FnOnce() -> T) -> T {
    admission::cpu::run(&visit.caller.principal.id, work).await
}

/// A digest of all in the form that decides which tools there are.
fn source_of(server: &Server) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::json!(server.source()).to_string().hash(&mut hasher);
    hasher.finish()
}

impl Draft {
    async fn begin(visit: &Visit) -> Result<Self, Problem> {
        let editor = visit.editor().await?;
        let defined = editing::stored(visit, &editor, ResourceKind::Server).await?;
        Ok(Self { editor, defined, kept: Kept::default() })
    }

    fn stored(&self) -> Option<&Server> {
        self.defined.as_ref()?.resource.as_server()
    }

    fn server(&self, visit: &Visit) -> Result<Server, Mistake> {
        if visit.form.given(UNREADABLE).is_some() {
            return Err(Mistake::at("", "the file is not text in UTF-8 or UTF-16; choose another"));
        }
        let server: Server = JsonBody(written(&visit.form, &self.kept, self.stored())).into()?;
        server.check().map(|()| server)
    }

    /// Ticks can't stand for an `include` with patterns, tags, paths or methods.
    fn may_pick(&self) -> bool {
        let is_name = |selector: &Selector| {
            selector.id.as_deref().is_some_and(|id| !id.contains('*') && *selector == by_name(id))
        };
        self.stored()
            .and_then(|stored| stored.include.as_ref())
            .is_none_or(|include| include.iter().all(is_name))
    }

    /// The tools that are ticked, or that are to be ticked at first. `None` for all.
    fn chosen<'a>(&'a self, visit: &'a Visit) -> Option<BTreeSet<&'a str>> {
        match visit.form.given("listed") {
            _ if !self.may_pick() => None,
            Some(_) => Some(visit.form.all("tool").collect()),
            None => Some(
                self.stored()?
                    .include
                    .as_ref()?
                    .iter()
                    .filter_map(|selector| selector.id.as_deref())
                    .collect(),
            ),
        }
    }

    async fn save(&self, visit: &Visit, mut server: Server) -> Result<Applied, Problem> {
        if let Some((listed, chosen)) = visit.form.given("listed").zip(self.chosen(visit)) {
            let is_all = listed == chosen.len().to_string();
            let obstacle = match chosen.iter().find(|name| name.contains('*')) {
                _ if self.kept.previewed != Some(source_of(&server)) => {
                    Some("The address, the file or the credential has changed since the preview. Check the tools again.".into())
                }
                _ if chosen.is_empty() => Some("Choose at least one tool.".into()),
                pattern => pattern.filter(|_| !is_all).map(|name| format!("`{name}` would be read as a pattern, and so choose others too.")),
            };
            obstacle.map_or(Ok(()), |why| Err(Problem::bad_request(why)))?;
            server.include = (!is_all).then(|| chosen.into_iter().map(by_name).collect());
        }
        editing::apply(visit, &self.editor, Resource::Server(server.into()), false).await
    }

    async fn show(&self, visit: &Visit, preview: Option<Preview>) -> Reply {
        let form = || ServerForm {
            stored: self.stored(),
            form: &visit.form,
            owners: self.editor.owners(),
            kept: &self.kept,
            encrypted: visit.encrypt("kept", KEPT_FOR, &self.kept),
            may_pick: self.may_pick(),
            chosen: self.chosen(visit),
            preview,
        };
        compute(visit, || visit.show(&form())).await
    }
}

fn by_name(name: &str) -> Selector {
    Selector { id: Some(name.into()), ..Selector::default() }
}
