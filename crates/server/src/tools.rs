//! The caller's tools, over plain HTTP.

use axum::Json;
use axum::extract::State;
use gateway::{Found, Ranking, Scope};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::authenticate::Agent;
use crate::extract::Query;
use crate::page::{Page, Pager, Paging};
use crate::problem::Problem;

const DEFAULT_HITS: usize = 10;

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_tools))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ToolQuery {
    /// What to search for. Without it, all are listed, by server and name.
    q: Option<String>,
    /// Only this server's.
    server: Option<String>,
    /// By default 100, or 10 for a search.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page. A search has one page.
    cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Tools {
    pub items: Vec<Found>,
    pub next_cursor: Option<String>,
    /// Only for a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranking: Option<Ranking>,
}

/// List or search the tools that you may use
#[utoipa::path(get, path = "/v1/tools", tag = "tools", params(ToolQuery),
    responses((status = OK, description = "A page of tools, or the best hits first", body = Tools)))]
async fn list_tools(
    Agent(caller): Agent,
    State(app): State<App>,
    Query(query): Query<ToolQuery>,
) -> Result<Json<Tools>, Problem> {
    let (words, server) = (query.q.filter(|words| !words.trim().is_empty()), query.server.as_deref());
    let limit = query.limit.or(words.as_ref().map(|_| DEFAULT_HITS));
    let pager = Pager::new(&app, &caller, "tools", Paging { limit, cursor: query.cursor })?;
    if let Some(words) = words {
        let (items, ranking) = app.gateway.search(&caller, &Scope::All, &words, server, pager.limit).await;
        return Ok(Json(Tools { items, next_cursor: None, ranking: Some(ranking) }));
    }
    let tools = app.gateway.browse(&caller, server, pager.after.as_ref(), pager.limit + 1);
    let Page { items, next_cursor } = pager.page(tools, |tool| (tool.server.clone(), tool.name.clone()));
    Ok(Json(Tools { items, next_cursor, ranking: None }))
}
