//! The read routes of the MCP registry API, v0.1. Editors send no token there.

mod documents;
mod envelope;

use std::ops::Bound;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use chrono::DateTime;
use discovery::{Registry, RegistryEntry};
use model::{AddressRange, RegistrySettings};
use opentelemetry::metrics::{Counter, Meter};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::extract::PathParameter;
use web::{AnonymousLimiter, Problem};

use self::documents::{RegistryError, RegistryItem, RegistryList, VERSION};
pub(crate) use self::envelope::around_registry;

/// Bound (Search and lists): The entries in a page of the registry. A larger `limit` gets this many, and a cursor.
const MAX_PAGE_ENTRIES: usize = 100;

pub struct RegistryApi {
    /// Absent while it is off.
    registry: Option<Arc<Registry>>,
    readers: Option<Vec<AddressRange>>,
    /// Its own, so that an office's editors don't use up what its sign-ins need.
    limiter: AnonymousLimiter,
    requests: Option<Counter<u64>>,
}

type App = Arc<RegistryApi>;

impl RegistryApi {
    pub fn new(
        registry: Option<Arc<Registry>>,
        settings: &RegistrySettings,
        web: &web::Settings,
        meter: Option<&Meter>,
    ) -> Self {
        let counter = |meter: &Meter| {
            meter
                .u64_counter("toolgate.registry.requests")
                .with_description("Requests to the MCP registry.")
                .build()
        };
        Self {
            registry,
            readers: settings.readers.clone(),
            limiter: AnonymousLimiter::new(web.anonymous_rate.clone(), &web.trusted_proxies),
            requests: meter.map(counter),
        }
    }

    fn registry(&self) -> Result<&Registry, Problem> {
        self.registry.as_deref().ok_or_else(|| {
            Problem::new(
                StatusCode::NOT_FOUND,
                "The registry is off. The operator can set `registry.enabled`.",
            )
        })
    }

    /// What is not listed answers as what does not exist.
    async fn item(&self, name: &str) -> Result<RegistryItem, Problem> {
        let entries = self.registry()?.entries().await;
        let item = entries.get(name).map(|entry| RegistryItem::new(name, entry));
        item.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "Server not found"))
    }
}

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_registry))
        .routes(routes!(list_registry_versions))
        .routes(routes!(get_registry_version))
}

/// Others are ignored, since later revisions of the API add some. An empty one counts as absent.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// The `metadata.nextCursor` of the previous page.
    cursor: Option<String>,
    /// 100 by default, and at most.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<String>,
    /// Only names that hold this text, in any case.
    search: Option<String>,
    /// Only entries that appeared or changed after this time, in RFC 3339.
    #[param(format = DateTime)]
    updated_since: Option<String>,
    /// `latest`, or an exact version.
    version: Option<String>,
}

fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn is_current(version: &str) -> bool {
    ["latest", VERSION].contains(&version)
}

/// List the servers and profiles in the registry
#[utoipa::path(get, path = "/v0.1/servers", tag = "registry", security(()), params(Filter),
    responses((status = OK, description = "A page, by name", body = RegistryList),
        (status = "4XX", description = "A refusal. It is a problem document if the registry is off",
            content((RegistryError = "application/json"), (Problem = "application/problem+json")))))]
async fn list_registry(
    State(app): State<App>,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Result<Json<RegistryList>, Problem> {
    let registry = app.registry()?;
    let Query(filter) = filter.map_err(|_| Problem::bad_request("Give each parameter only once."))?;
    let limit = given(&filter.limit).map_or(Some(MAX_PAGE_ENTRIES), |text| text.parse().ok());
    let limit = limit
        .filter(|limit| *limit > 0)
        .ok_or_else(|| Problem::bad_request("`limit` must be a whole number of at least 1."))?
        .min(MAX_PAGE_ENTRIES);
    // The `+` of an offset that was not escaped arrives as a space.
    let since = given(&filter.updated_since).map(|text| {
        DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc3339(&text.replace(' ', "+")))
    });
    let since = since
        .transpose()
        .map_err(|_| Problem::bad_request("`updated_since` must be a time such as 2030-01-31T09:00:00Z."))?;
    let cursor = given(&filter.cursor);
    if cursor.is_some_and(|cursor| !cursor.starts_with(&format!("{}/", registry.namespace))) {
        return Err(Problem::bad_request("The cursor is not from this registry."));
    }
    let search = given(&filter.search).unwrap_or_default().to_lowercase();
    let is_wanted = |(name, entry): &(&String, &RegistryEntry)| {
        name.to_lowercase().contains(&search)
            && given(&filter.version).is_none_or(is_current)
            && since.zip(entry.updated_at).is_none_or(|(since, updated_at)| updated_at > since)
    };

    let entries = registry.entries().await;
    let after = (cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
    let mut wanted = entries.range::<str, _>(after).filter(is_wanted);
    let page = Vec::from_iter(wanted.by_ref().take(limit));
    let next_cursor = wanted.next().and(page.last()).map(|(name, _)| name.to_string());
    let items = page.into_iter().map(|(name, entry)| RegistryItem::new(name, entry));
    Ok(Json(RegistryList::new(items.collect(), next_cursor)))
}

/// List the versions of an entry
///
/// Each entry has one.
#[utoipa::path(get, path = "/v0.1/servers/{name}/versions", tag = "registry", security(()),
    params(("name" = String, Path, description = "With its slash as `%2F`")),
    responses((status = OK, description = "Its versions", body = RegistryList),
        (status = "4XX", description = "A refusal. It is a problem document if the registry is off",
            content((RegistryError = "application/json"), (Problem = "application/problem+json")))))]
async fn list_registry_versions(
    State(app): State<App>,
    PathParameter(name): PathParameter,
) -> Result<Json<RegistryList>, Problem> {
    Ok(Json(RegistryList::new(vec![app.item(&name).await?], None)))
}

/// Get one version of an entry
///
/// The version may be `latest`.
#[utoipa::path(get, path = "/v0.1/servers/{name}/versions/{version}", tag = "registry", security(()),
    params(("name" = String, Path, description = "With its slash as `%2F`"), ("version" = String, Path)),
    responses((status = OK, description = "The entry", body = RegistryItem),
        (status = "4XX", description = "A refusal. It is a problem document if the registry is off",
            content((RegistryError = "application/json"), (Problem = "application/problem+json")))))]
async fn get_registry_version(
    State(app): State<App>,
    PathParameter((name, version)): PathParameter<(String, String)>,
) -> Result<Json<RegistryItem>, Problem> {
    let item = app.item(&name).await?;
    match is_current(&version) {
        true => Ok(Json(item)),
        false => Err(Problem::new(StatusCode::NOT_FOUND, "Server version not found")),
    }
}
