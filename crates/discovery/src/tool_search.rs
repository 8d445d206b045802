//! Searching the tools and skills that a caller may use.

mod embedding;
mod index;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use authn::Caller;
use catalog::{CatalogItem, Edition, Scope, Snapshots, Tool};
use model::{SKILL_MD, one_line};
use parking_lot::Mutex;
use search::Embedder;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::embedding::{Indexer, SearchStatus};
use self::index::{Index, Indexed};
use crate::role_cache::RoleCache;
use crate::skills::{FoundSkill, skills_for};

/// Bound (Search and lists): The wait for a query's embedding. The query is then ranked by keywords.
const QUERY_EMBEDDING_WAIT: Duration = Duration::from_secs(3);
const MAX_SKILL_SUMMARY_BYTES: usize = 240;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ranking {
    #[default]
    Keyword,
    Hybrid,
}

/// A tool in a list or among a search's hits.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Found {
    pub server: String,
    /// As its backend names it.
    pub name: String,
    /// Its name on `/mcp`.
    pub exposed_name: String,
    /// Cut at 2000 bytes.
    pub description: Option<String>,
    pub read_only: bool,
    /// An estimate of what listing it costs in a model's context.
    pub tokens: usize,
    /// Its purpose, in a line.
    pub summary: String,
    /// Its parameters and its purpose, in a line.
    pub signature: String,
}

pub struct ToolSearch {
    snapshots: Snapshots,
    /// Which of the index's documents a search may find. Deciding on each takes several times as long as ranking them.
    visible: RoleCache<Scope, Arc<[bool]>>,
    /// Built when it is first needed, so a gateway whose callers never search does without it.
    index: Arc<tokio::sync::Mutex<Option<Arc<Index>>>>,
    embedder: OnceLock<Embedder>,
    status: Mutex<SearchStatus>,
}

pub(crate) enum Hit {
    Tool(Found),
    Skill(Arc<Edition>),
}

impl ToolSearch {
    pub fn new(snapshots: Snapshots) -> Self {
        let (index, embedder, status) = Default::default();
        Self { snapshots, visible: RoleCache::new(|shown| shown.len()), index, embedder, status }
    }
    /// The best of the caller's tools, on one server or on all.
    pub async fn search(
        &self,
        caller: &Caller,
        query: &str,
        server: Option<&str>,
        limit: usize,
    ) -> (Vec<Found>, Ranking) {
        let (hits, ranking) = self.rank(caller, &Scope::All, query, server, false, limit).await;
        (hits.iter().filter_map(Hit::tool).cloned().collect(), ranking)
    }

    /// The same, with the skills that are among the best.
    pub async fn search_with_skills(
        &self,
        caller: &Caller,
        query: &str,
        server: Option<&str>,
        limit: usize,
    ) -> (Vec<Found>, Vec<FoundSkill>) {
        let (hits, _) = self.rank(caller, &Scope::All, query, server, server.is_none(), limit).await;
        let mut skills = skills_for(&self.snapshots.configuration(), caller);
        skills.retain(|skill| {
            hits.iter().any(|hit| matches!(hit, Hit::Skill(found) if found.name() == skill.name.as_str()))
        });
        (hits.iter().filter_map(Hit::tool).cloned().collect(), skills)
    }

    pub(crate) async fn rank(
        &self,
        caller: &Caller,
        scope: &Scope,
        query: &str,
        server: Option<&str>,
        with_skills: bool,
        limit: usize,
    ) -> (Vec<Hit>, Ranking) {
        let (index, query) = (self.index().await, query.trim());
        let meaning = self.embed_query(&index, query).await;
        let snapshot = self.snapshots.load();
        let gate = snapshot.configuration.gate(&caller.principal, scope);
        // The index outlives changes of what is accepted, so its own offers don't decide.
        let seen = index.seen_by(&caller.principal.id);
        let catalogs: Vec<_> = seen.map(|catalog| snapshot.catalogs.get(catalog?.name())).collect();
        let is_shown = |document| match index.get(document) {
            Indexed::Tool(at, tool) => {
                !tool.is_app_only
                    && catalogs[at].is_some_and(|catalog| gate.shows(catalog, CatalogItem::Tool(tool)))
            }
            Indexed::Skill(skill) => gate.reach_skill(skill.name()).is_ok(),
        };
        let is_like_others = index.is_of(&snapshot) && !snapshot.has_own_lists(&caller.principal.id);
        let shown = gate.deciding_roles().filter(|_| is_like_others).map(|roles| {
            let decide = || index.numbers().map(is_shown).collect();
            self.visible.get_or_make(&snapshot, roles.clone(), scope.clone(), decide)
        });
        let is_visible = |document| {
            let is_wanted = match index.get(document) {
                Indexed::Tool(at, _) => server.is_none_or(|server| server == index.catalogs[at].name()),
                Indexed::Skill(_) => with_skills,
            };
            is_wanted && shown.as_ref().map_or_else(|| is_shown(document), |shown| shown[document])
        };
        let ranked = search::rank(
            &index.keywords,
            query,
            index.vectors.get().zip(meaning.as_deref()),
            is_visible,
            limit,
        );
        let hits = ranked.into_iter().map(|document| match index.get(document) {
            Indexed::Tool(at, tool) => Hit::Tool(Found::new(index.catalogs[at].name(), tool)),
            Indexed::Skill(skill) => Hit::Skill(skill.clone()),
        });
        (hits.collect(), if meaning.is_some() { Ranking::Hybrid } else { Ranking::Keyword })
    }

    /// The caller's tools by server and name, from the one that follows `after`.
    pub fn browse(
        &self,
        caller: &Caller,
        server: Option<&str>,
        after: Option<&(String, String)>,
        limit: usize,
    ) -> Vec<Found> {
        let snapshot = self.snapshots.load();
        let mut tools = snapshot.visible_tools(caller, &Scope::All);
        tools.retain(|(name, tool)| {
            server.is_none_or(|server| server == *name)
                && after.is_none_or(|after| (*name, tool.name()) > (&after.0, &after.1))
        });
        tools.sort_by_key(|(server, tool)| (*server, tool.name()));
        tools.into_iter().take(limit).map(|(server, tool)| Found::new(server, tool)).collect()
    }

    async fn embed_query(&self, index: &Index, query: &str) -> Option<Vec<f32>> {
        let embedder = self.embedder.get().filter(|_| index.vectors.get().is_some())?;
        let embedding = tokio::time::timeout(QUERY_EMBEDDING_WAIT, embedder.embed_query(query)).await;
        let error = match embedding {
            Ok(Ok(vector)) => return Some(vector),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer within {QUERY_EMBEDDING_WAIT:?}"),
        };
        tracing::warn!(error, "cannot embed a query, so keywords rank it");
        None
    }

    async fn index(&self) -> Arc<Index> {
        let mut slot = self.index.clone().lock_owned().await;
        let snapshot = self.snapshots.load_full();
        if let Some(index) = slot.as_ref().filter(|index| index.is_of(&snapshot)) {
            return index.clone();
        }
        // The lock goes along, so that a caller who hangs up does not waste the work.
        let building =
            tokio::task::spawn_blocking(move || slot.insert(Arc::new(Index::new(&snapshot))).clone());
        building.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
    }
}

impl Hit {
    pub fn tool(&self) -> Option<&Found> {
        if let Self::Tool(tool) = self { Some(tool) } else { None }
    }

    pub fn line(&self) -> String {
        match self {
            Self::Tool(tool) => tool.signature.clone(),
            Self::Skill(skill) => {
                let summary = one_line(&skill.frontmatter.description, MAX_SKILL_SUMMARY_BYTES);
                format!("{} [skill] {summary}", skill.uri(SKILL_MD))
            }
        }
    }
}

impl Found {
    fn new(server: &str, tool: &Tool) -> Self {
        Self {
            server: server.to_owned(),
            name: tool.name().to_owned(),
            exposed_name: tool.exposed_name.clone(),
            description: tool.listed().members().string("description").map(Into::into),
            read_only: tool.hints.read_only,
            tokens: tool.tokens(),
            summary: tool.summary(),
            signature: tool.signature().to_owned(),
        }
    }
}
