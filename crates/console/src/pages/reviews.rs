//! What waits for an admin to accept it.

use std::sync::Arc;

use askama::Template;
use catalog::{ResourceDefinition, ReviewStatus, ServerState, ServerStatus};
use control::{AdminError, Editor, Waiting};
use model::ResourceKind;
use web::Problem;

use super::{Reply, Visit};
use crate::{Fields, Paged, show};

const ITEMS_ON_A_PAGE: usize = 25;

#[derive(Template)]
#[template(path = "reviews.html")]
struct Reviews {
    /// Each with how many of its items wait.
    waiting: Vec<(Arc<ResourceDefinition>, usize)>,
}

#[derive(Template)]
#[template(path = "review.html")]
struct Review<'a> {
    kind: ResourceKind,
    name: &'a str,
    items: Paged<Waiting>,
    /// Of all the items, on every page.
    digest: String,
    is_pinned: bool,
    /// Absent for a skill.
    status: Option<ServerStatus>,
    form: &'a Fields,
}

pub(super) async fn reviews(visit: Visit) -> Reply {
    visit.show(&Reviews { waiting: waiting(&*visit.admin().await?) })
}

/// Each with how many of its items wait.
pub(super) fn waiting(editor: &Editor) -> Vec<(Arc<ResourceDefinition>, usize)> {
    let all = [ResourceKind::Server, ResourceKind::Skill].into_iter().flat_map(|kind| editor.resources(kind));
    all.map(|defined| (defined.clone(), editor.count_waiting(&defined)))
        .filter(|(_, count)| *count > 0)
        .collect()
}

pub(super) async fn review(visit: Visit) -> Reply {
    show(&visit, &visit.editor().await?).await
}

/// The items that are ticked, or all that the page's digest stands for.
pub(super) async fn accept(mut visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let ((kind, review), name) = (read(&visit, &admin).await?, visit.parameter("name"));
    let hashes: Vec<String> = match visit.form.given("digest") {
        Some(digest) => {
            review.items.into_iter().filter(|_| digest == review.digest).map(|item| item.hash).collect()
        }
        None => visit.form.all("hash").map(Into::into).collect(),
    };
    let accepted = match kind {
        _ if hashes.is_empty() && visit.form.given("digest").is_some() => {
            Err(AdminError::Conflict("it has changed since that review; this is what waits now".into()))
        }
        _ if hashes.is_empty() => Err(model::Mistake::at("", "tick what you accept").into()),
        ResourceKind::Skill => visit.app.control.reviews.accept_skill(&admin, name, &hashes).await,
        _ => visit.app.control.reviews.accept(&admin, name, &hashes).await,
    };
    match visit.note(accepted) {
        Some(()) => visit.done(&visit.frame.path, "Accepted."),
        None => show(&visit, &admin).await,
    }
}

async fn show(visit: &Visit, editor: &Editor) -> Reply {
    let (kind, control::Review { items, digest }) = read(visit, editor).await?;
    let defined = editor.resource(kind, visit.parameter("name")).await?;
    visit.show(&Review {
        kind,
        is_pinned: defined.is_pinned(),
        status: editor.status(&defined),
        form: &visit.form,
        name: visit.parameter("name"),
        items: Paged::of(items, ITEMS_ON_A_PAGE, &visit.form),
        digest,
    })
}

async fn read(visit: &Visit, editor: &Editor) -> Result<(ResourceKind, control::Review), Problem> {
    let name = visit.parameter("name");
    match visit.parameter("kind").parse() {
        Ok(kind @ ResourceKind::Server) => Ok((kind, visit.app.control.reviews.review(editor, name).await?)),
        Ok(kind @ ResourceKind::Skill) => {
            Ok((kind, visit.app.control.reviews.review_skill(editor, name).await?))
        }
        _ => Err(AdminError::NotFound("such review".into()).into()),
    }
}
