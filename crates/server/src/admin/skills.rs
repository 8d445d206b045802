//! Skills' versions.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use control::{Admin, Editor, Review, SkillVersion};
use discovery::SkillContent;
use model::SkillName;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{JsonBody, PathParameter, Query};

use super::granted::Granted;
use super::{AcceptRequest, App, body};
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(review_skill))
        .routes(routes!(accept_skill))
        .routes(routes!(skill_history))
        .routes(routes!(skill_version))
}

/// See the version that waits for an admin
#[utoipa::path(get, path = "/admin/v1/skills/{name}/review", tag = "skills", params(("name" = SkillName, Path)),
    responses((status = OK, description = "At most one item, with its diff", body = Review)))]
async fn review_skill(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    PathParameter(name): PathParameter,
) -> Result<Json<Review>, Problem> {
    Ok(Json(app.control.reviews.review_skill(&editor, &name).await?))
}

/// Put in force exactly the version that was reviewed
///
/// If another has been written since, the answer is 409.
#[utoipa::path(post, path = "/admin/v1/skills/{name}/accept", tag = "skills", params(("name" = SkillName, Path)),
    request_body = AcceptRequest, responses((status = OK, description = "What still waits", body = Review)))]
async fn accept_skill(
    State(app): State<App>,
    Granted(admin): Granted<Admin>,
    PathParameter(name): PathParameter,
    body: Body,
) -> Result<Json<Review>, Problem> {
    let AcceptRequest { hashes } = body::document(&admin, body, JsonBody::into).await?;
    app.control.reviews.accept_skill(&admin, &name, &hashes).await?;
    Ok(Json(app.control.reviews.review_skill(&admin, &name).await?))
}

/// List every version that has been in force, newest first
#[utoipa::path(get, path = "/admin/v1/skills/{name}/history", tag = "skills", params(("name" = SkillName, Path), Paging),
    responses((status = OK, description = "A page of them", body = Page<SkillVersion>)))]
async fn skill_history(
    Granted(editor): Granted<Editor>,
    State(app): State<App>,
    PathParameter(name): PathParameter,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SkillVersion>>, Problem> {
    let pager = Pager::new(&app.vault, editor.caller(), "skill history", paging)?;
    Ok(Json(pager.page(
        app.control.reviews.skill_history(&editor, &name, pager.after, pager.limit + 1).await?,
        |one| one.version,
    )))
}

/// Read a version that has been in force
#[utoipa::path(get, path = "/admin/v1/skills/{name}/history/{version}", tag = "skills",
    params(("name" = SkillName, Path), ("version" = i64, Path)),
    responses((status = OK, description = "It, with every file", body = SkillContent)))]
async fn skill_version(
    State(app): State<App>,
    Granted(editor): Granted<Editor>,
    PathParameter((name, version)): PathParameter<(String, i64)>,
) -> Result<Json<SkillContent>, Problem> {
    Ok(Json(app.control.reviews.skill_version(&editor, &name, version).await?))
}
