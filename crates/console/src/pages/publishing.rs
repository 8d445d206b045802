//! Adding a server, and changing one.

mod definition;
mod headers;
mod mistakes;
mod scripts;

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use askama::Template;
use catalog::{Preview, PreviewedTool, ResourceDefinition};
use control::{AdminError, Applied, Editor};
use model::{Mistake, Name, Resource, ResourceKind, Selector, Server, letters_of, one_line, without_markup};
use web::Problem;
use web::extract::JsonBody;

use self::definition::{Kept, fields_of, source_of, written};
use super::{Reply, Visit, editing};
use crate::form::UNREADABLE;
use crate::{Fields, show};

#[derive(Template)]
#[template(path = "server_form.html")]
struct ServerForm<'a> {
    /// Absent for a new one.
    stored: Option<&'a Server>,
    form: &'a Fields,
    /// The roles that a publisher may name. `None` for an admin.
    owners: Option<&'a [Name]>,
    is_pinned: bool,
    kept: &'a Kept,
    /// `kept`, encrypted.
    encrypted: String,
    preview: Option<&'a Preview>,
    may_pick: bool,
    /// `None` for all.
    chosen: Option<BTreeSet<String>>,
    trial: Option<&'a scripts::Trial>,
}

impl ServerForm<'_> {
    fn is_chosen(&self, tool: &PreviewedTool) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(&tool.name))
    }

    fn has_document(&self) -> bool {
        self.kept.document.is_some()
            || self.stored.and_then(|stored| stored.rest.as_ref()).is_some_and(|rest| rest.document.is_some())
    }

    fn shows_ticks(&self) -> bool {
        self.preview.is_some_and(|preview| !preview.tools.is_empty())
    }

    fn save_label(&self) -> &'static str {
        match (self.stored, self.kept.warnings.is_empty()) {
            (Some(_), true) => "Save",
            (Some(_), false) => "Save anyway",
            (None, false) => "Publish anyway",
            (None, true) if self.preview.is_some() => "Publish",
            (None, true) if self.form.given("listed").is_some() => "Publish the chosen tools",
            (None, true) => "Publish without a preview",
        }
    }
}

fn summary(tool: &PreviewedTool) -> String {
    let definition = protocol::json::RawObject::parse(tool.definition.get()).unwrap_or_default();
    one_line(&without_markup(&definition.string("description").unwrap_or_default()), 160)
}

struct Draft {
    editor: Editor,
    /// Absent for a new one.
    defined: Option<Arc<ResourceDefinition>>,
    /// The names of the tools that the stored server has.
    offered: BTreeSet<String>,
    kept: Kept,
    preview: Option<Preview>,
    trial: Option<scripts::Trial>,
}

pub(super) async fn form(mut visit: Visit) -> Reply {
    let draft = Draft::begin(&visit).await?;
    let fields = draft.stored().map(|stored| fields_of(stored, draft.is_pinned()));
    visit.form = editing::first_fields(draft.defined.as_deref(), fields);
    draft.show(&visit).await
}

pub(super) async fn submit(mut visit: Visit) -> Reply {
    let mut draft = Draft::begin(&visit).await?;
    let earlier = compute(&visit, || Kept::decrypt(&visit)).await;
    let has_expired = earlier.is_none() && visit.form.given("holds").is_some();
    draft.kept = earlier.unwrap_or_default();
    draft.kept.take_from(&visit.form);
    let warned = take(&mut draft.kept.warnings);
    if let Some(url) = visit.form.given("document").and(visit.form.given("openapi")) {
        if draft.stored().and_then(|stored| stored.kind().ok()?.document_location()) != Some(url) {
            draft.kept.warnings.push(format!("the file is used, and the URL `{url}` is not"));
        }
        visit.form = visit.form.without(&["openapi"]);
    }
    let typed = headers::take(&mut visit.form, &mut draft.kept);
    if visit.form.get("step").starts_with("try-") {
        draft.trial = scripts::try_one(&mut visit).await;
        return draft.show(&visit).await;
    }
    let server = match compute(&visit, || draft.server(&visit, has_expired, typed?)).await {
        Ok(server) => server,
        Err(mistake) => {
            mistakes::note(&mut visit, mistake.into());
            return draft.show(&visit).await;
        }
    };
    match draft.advance(&visit, server.clone(), &warned).await {
        Ok(Some(applied)) => {
            return visit.done(&format!("/console/servers/{}", server.name), outcome(applied));
        }
        Ok(None) => {}
        Err(problem) => mistakes::note(&mut visit, problem),
    }
    // The ticks come back after a save that did not happen. If they can't, the page keeps them unseen.
    if draft.kept.previewed == Some(source_of(&server)) && draft.preview.is_none() && is_saving(&visit) {
        _ = draft.list(&visit, server).await;
    }
    draft.show(&visit).await
}

fn is_saving(visit: &Visit) -> bool {
    visit.form.get("step") == "save"
}

/// The server's page says what waits for review, and links to it.
fn outcome(mut applied: Applied) -> String {
    applied.warnings.retain(|warning| !warning.contains("`toolgate servers review"));
    editing::outcome(&applied)
}

/// The form holds a document, which can be megabytes.
async fn compute<T>(visit: &Visit, work: impl FnOnce() -> T) -> T {
    admission::cpu::run(&visit.caller.principal.id, work).await
}

impl Draft {
    async fn begin(visit: &Visit) -> Result<Self, Problem> {
        let editor = visit.editor().await?;
        let defined = editing::stored(visit, &editor, ResourceKind::Server).await?;
        let tools =
            || defined.iter().flat_map(|defined| editor.tools(defined)).map(|(tool, _)| tool.name).collect();
        let offered = compute(visit, tools).await;
        Ok(Self { editor, defined, offered, kept: Kept::default(), preview: None, trial: None })
    }

    fn stored(&self) -> Option<&Server> {
        self.defined.as_ref()?.resource.as_server()
    }

    /// Before the change.
    fn is_pinned(&self) -> bool {
        self.defined.as_ref().map_or(self.editor.owners().is_some(), |defined| defined.is_pinned())
    }

    fn server(
        &self,
        visit: &Visit,
        has_expired: bool,
        typed: Option<model::Headers>,
    ) -> Result<Server, Mistake> {
        if visit.form.given(UNREADABLE).is_some() {
            return Err(Mistake::at("/document", "the file is not text in UTF-8 or UTF-16; choose another"));
        }
        if has_expired {
            return Err(Mistake::at("/kept", "a file or a secret is kept for only a day; give it again"));
        }
        let mut server: Server =
            JsonBody(written(&visit.form, &self.kept, self.stored(), self.is_pinned())?).into()?;
        if let Some(typed) = typed {
            headers::put(&mut server, typed);
        }
        server.check().map(|()| server)
    }

    /// Previews or saves. It saves only if each of the change's warnings is among those that were `warned` of.
    async fn advance(
        &mut self,
        visit: &Visit,
        mut server: Server,
        warned: &[String],
    ) -> Result<Option<Applied>, Problem> {
        let (saves, source) = (is_saving(visit), source_of(&server));
        let are_ticks_stale = visit.form.given("listed").is_some() && self.kept.previewed != Some(source);
        let has_new_source =
            self.stored().is_some_and(|stored| self.kept.holds_secret() || source_of(stored) != source);
        let mut unlisted = None;
        if !saves || are_ticks_stale || has_new_source {
            match self.list(visit, server.clone()).await {
                Ok(()) if saves && are_ticks_stale => {
                    let why = "the address, the file or the credential has changed since the preview. Check the tools again";
                    return Err(Mistake::at("/tool", why).into());
                }
                Ok(()) => {}
                Err(AdminError::Invalid(mistake)) if saves => {
                    unlisted = Some(mistakes::reworded(&mistake.message))
                }
                Err(error) => return Err(error.into()),
            }
        }
        if saves && self.may_pick() && visit.form.given("listed").is_some() {
            server.include = include_of(self.chosen(visit))?;
        }
        if self.defined.is_some() {
            self.kept.warnings.extend(visit.app.control.changes.risks(&self.editor, server.clone()).await?);
        }
        let new_owner = server
            .owner
            .as_ref()
            .filter(|owner| self.stored().is_none_or(|stored| stored.owner.as_ref() != Some(owner)));
        let doubt = compute(visit, || self.editor.doubt_on_owner(new_owner?)).await;
        let unlisted = unlisted.map(|why| {
            format!("its tools can't be listed with these settings, so it may lose some or all: {why}")
        });
        self.kept.warnings.extend(doubt.into_iter().chain(unlisted));
        if !saves || self.kept.warnings.iter().any(|warning| !warned.contains(warning)) {
            return Ok(None);
        }
        editing::apply(visit, &self.editor, Resource::Server(server.into()), false).await.map(Some)
    }

    /// Gets the preview, and warns of what is missing from it.
    async fn list(&mut self, visit: &Visit, server: Server) -> Result<(), AdminError> {
        // The ticks stand for `include`, and what `exclude` hides is not on offer at all.
        let (source, include) = (source_of(&server), server.include.clone().filter(|_| !self.may_pick()));
        let name = server.name.clone();
        let preview = visit.app.control.prober.preview(&self.editor, Server { include, ..server }).await?;
        let losses = compute(visit, || self.losses(visit, name.as_str(), &preview)).await;
        self.kept.warnings.extend(losses);
        (self.kept.previewed, self.preview) = (Some(source), Some(preview));
        Ok(())
    }

    fn losses(&self, visit: &Visit, server: &str, preview: &Preview) -> Vec<String> {
        let listed = BTreeSet::from_iter(preview.tools.iter().map(|tool| tool.name.as_str()));
        let others = Vec::from_iter(listed.iter().copied().filter(|name| !self.offered.contains(*name)));
        let ticked = self.ticks(visit).unwrap_or_default();
        // Apart, since the page that shows a missing tick no longer sends it.
        let missing = [Vec::from_iter(&self.offered), Vec::from_iter(ticked.difference(&self.offered))];
        let lost = missing.into_iter().filter_map(|names| {
            let lost =
                Vec::from_iter(names.into_iter().map(String::as_str).filter(|name| !listed.contains(name)));
            self.editor.loss_of_tools(server, &lost, &others)
        });
        let is_overridden =
            |name: &String| self.stored().is_some_and(|stored| stored.overrides.contains_key(name));
        let idle = preview.skipped.iter().filter(|tool| is_overridden(&tool.name));
        lost.chain(
            idle.map(|tool| format!("the override of `{}` does not apply: {}", tool.name, tool.reason)),
        )
        .collect()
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

    /// The tools that the form ticks, or else those that the stored `include` names.
    fn ticks(&self, visit: &Visit) -> Option<BTreeSet<String>> {
        // An operation's id may have characters that its tool's name can't.
        let tool_of = |id: &String| {
            let spelt_alike = || self.offered.iter().find(|name| letters_of(name) == letters_of(id));
            self.offered.get(id).or_else(spelt_alike).unwrap_or(id).clone()
        };
        match visit.form.given("listed") {
            _ if !self.may_pick() => None,
            Some(_) => Some(visit.form.all("tool").map(Into::into).collect()),
            None => Some(
                self.stored()?
                    .include
                    .as_ref()?
                    .iter()
                    .filter_map(|one| one.id.as_ref())
                    .map(tool_of)
                    .collect(),
            ),
        }
    }

    /// `None` for all, which includes those that are still to come.
    fn chosen(&self, visit: &Visit) -> Option<BTreeSet<String>> {
        self.ticks(visit).filter(|ticks| visit.form.get("listed") != ticks.len().to_string())
    }

    async fn show(&self, visit: &Visit) -> Reply {
        let form = || ServerForm {
            stored: self.stored(),
            form: &visit.form,
            owners: self.editor.owners(),
            is_pinned: self.is_pinned(),
            kept: &self.kept,
            encrypted: self.kept.encrypt(visit),
            may_pick: self.may_pick(),
            chosen: self.chosen(visit),
            preview: self.preview.as_ref(),
            trial: self.trial.as_ref(),
        };
        compute(visit, || visit.show(&form())).await
    }
}

fn include_of(chosen: Option<BTreeSet<String>>) -> Result<Option<Vec<Selector>>, Mistake> {
    let Some(chosen) = chosen else { return Ok(None) };
    match chosen.iter().find(|name| name.contains('*')) {
        _ if chosen.is_empty() => Err(Mistake::at("/tool", "Choose at least one tool.")),
        Some(name) => Err(Mistake::at(
            "/tool",
            format!("`{name}` would be read as a pattern, and so choose others too."),
        )),
        None => Ok(Some(chosen.iter().map(|name| by_name(name)).collect())),
    }
}

fn by_name(name: &str) -> Selector {
    Selector { id: Some(name.into()), ..Selector::default() }
}
