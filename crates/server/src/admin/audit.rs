use audit::AuditStatus;
use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::response::Response;
use chrono::{DateTime, SubsecRound, Utc};
use control::{Auditor, Entitlement, Followed, Format, Position, ReviewQuery, Stats};
use model::{AuditFilter, AuditRecord, GroupBy, Interval, When};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;
use web::extract::{Query, from_pairs};

use super::App;
use super::granted::Granted;
use crate::page::{Page, Pager, Paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(query_audit))
        .routes(routes!(follow_audit))
        .routes(routes!(audit_stats))
        .routes(routes!(export_audit))
        .routes(routes!(audit_status))
        .routes(routes!(access_review))
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FollowedPage {
    pub items: Vec<AuditRecord>,
    /// Never null. It lasts a day; after a longer pause, give `sequence` as `after`.
    pub next_cursor: String,
    /// Of the last record that was passed, matching or not.
    pub sequence: i64,
    /// Whether to ask again at once.
    pub has_more: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FollowQuery {
    /// Start after the record with this `sequence`; 0 for the whole trail. By default at `since`, or else now.
    after: Option<i64>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StatsQuery {
    /// By default there is one group.
    by: Option<GroupBy>,
    /// For `by=time`: 1h by default. One with no record is left out.
    interval: Option<Interval>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    format: Option<Format>,
}

/// The filter's times as they were written.
#[derive(Deserialize)]
struct Times {
    since: Option<String>,
    until: Option<String>,
}

impl Times {
    /// A cursor holds the time of its first page, so that `24h` does not move from page to page. Gives that time, and
    /// the rest of the cursor.
    fn fix<K>(
        &self,
        filter: &mut AuditFilter,
        cursor: Option<(DateTime<Utc>, K)>,
    ) -> (DateTime<Utc>, Option<K>) {
        let (began, after) = cursor.unzip();
        let began = began.unwrap_or_else(|| Utc::now().trunc_subsecs(3));
        [filter.since, filter.until] =
            [&self.since, &self.until].map(|text| When::as_of(text.as_ref()?, began).ok());
        (began, after)
    }
}

/// A query with `T`'s parameters, in which every other one is a filter.
struct Filtered<T>(AuditFilter, T);

impl<T: DeserializeOwned + IntoParams> FromRequestParts<App> for Filtered<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Query::<Vec<(String, String)>>(pairs) = Query::from_request_parts(request, app).await?;
        let names = serde_json::json!(T::into_params(|| None));
        let is_own = |name: &str| names.as_array().into_iter().flatten().any(|own| own["name"] == name);
        let (own, filters): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|(name, _)| is_own(name));
        Ok(Self(from_pairs(&filters)?, from_pairs(&own)?))
    }
}

/// Query the audit trail, newest first
#[utoipa::path(get, path = "/admin/v1/audit", tag = "audit", params(AuditFilter, Paging),
    responses((status = OK, description = "A page of records", body = Page<AuditRecord>)))]
async fn query_audit(
    Granted(auditor): Granted<Auditor>,
    State(app): State<App>,
    Filtered(mut filter, paging): Filtered<Paging>,
    Query(times): Query<Times>,
) -> Result<Json<Page<AuditRecord>>, Problem> {
    let pager = Pager::new(&app.vault, auditor.caller(), "audit", paging)?;
    let (began, before) = times.fix(&mut filter, pager.after);
    let (items, next) = auditor.records(&filter, before, pager.limit).await?;
    Ok(Json(Page { items, next_cursor: next.map(|id| pager.cursor((began, id))) }))
}

/// Follow the audit trail, skipping nothing
///
/// Records come in the order in which they were sealed, about a second after they end.
#[utoipa::path(get, path = "/admin/v1/audit/follow", tag = "audit", params(AuditFilter, FollowQuery),
    responses((status = OK, description = "The next records, if there are any", body = FollowedPage)))]
async fn follow_audit(
    Granted(auditor): Granted<Auditor>,
    State(app): State<App>,
    Filtered(mut filter, FollowQuery { after, limit, cursor }): Filtered<FollowQuery>,
    Query(times): Query<Times>,
) -> Result<Json<FollowedPage>, Problem> {
    let mut pager = Pager::new(&app.vault, auditor.caller(), "follow", Paging { limit, cursor })?;
    let (began, from) = times.fix(&mut filter, pager.after.take());
    let from = from.or(after.map(Position::after));
    let Followed { records, position, has_more } = auditor.follow(&filter, from, pager.limit).await?;
    Ok(Json(FollowedPage {
        items: records,
        sequence: position.sequence,
        next_cursor: pager.cursor((began, position)),
        has_more,
    }))
}

/// Count calls, errors and latency
#[utoipa::path(get, path = "/admin/v1/audit/stats", tag = "audit", params(AuditFilter, StatsQuery),
    responses((status = OK, description = "A page of groups: the largest first or, by time, the earliest", body = Page<Stats>)))]
async fn audit_stats(
    Granted(auditor): Granted<Auditor>,
    State(app): State<App>,
    Filtered(mut filter, StatsQuery { by, interval, limit, cursor }): Filtered<StatsQuery>,
    Query(times): Query<Times>,
) -> Result<Json<Page<Stats>>, Problem> {
    let pager = Pager::new(&app.vault, auditor.caller(), "stats", Paging { limit, cursor })?;
    let interval = interval.map_or(std::time::Duration::from_secs(3600), |interval| interval.duration());
    let (began, offset) = times.fix(&mut filter, pager.after);
    let offset = offset.unwrap_or(0);
    let groups = auditor.stats(&filter, (by, interval), offset, pager.limit + 1).await?;
    Ok(Json(pager.page(groups, |_| (began, offset + pager.limit))))
}

/// Stream the audit trail as JSON Lines or CSV, oldest first
///
/// JSON Lines with no filter but `since` and `until` carries its proof. After a failure, the connection is broken off.
#[utoipa::path(get, path = "/admin/v1/audit/export", tag = "audit", params(AuditFilter, ExportQuery),
    responses((status = OK, description = "The records", content((String = "application/x-ndjson"), (String = "text/csv")))))]
async fn export_audit(
    Granted(auditor): Granted<Auditor>,
    Filtered(filter, ExportQuery { format }): Filtered<ExportQuery>,
) -> Result<Response, Problem> {
    web::audit_export(auditor, &filter, format.unwrap_or_default()).await
}

/// The trail's public keys, its latest checkpoint, known breaks, and the sink's lag
#[utoipa::path(get, path = "/admin/v1/audit/status", tag = "audit",
    responses((status = OK, description = "They", body = AuditStatus)))]
async fn audit_status(Granted(auditor): Granted<Auditor>) -> Result<Json<AuditStatus>, Problem> {
    Ok(Json(auditor.status().await?))
}

/// Say who could reach what on one day, who granted it, and when it was last used
#[utoipa::path(get, path = "/admin/v1/access-review", tag = "audit", params(ReviewQuery),
    responses((status = OK, description = "All of it in one page, by member", body = Page<Entitlement>)))]
async fn access_review(
    Granted(auditor): Granted<Auditor>,
    Query(query): Query<ReviewQuery>,
) -> Result<Json<Page<Entitlement>>, Problem> {
    Ok(Json(Page { items: auditor.access_review(&query).await?, next_cursor: None }))
}
