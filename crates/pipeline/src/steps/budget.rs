//! Result budgets. A result that is too large is stored whole, and its caller gets a preview and a handle.

mod grep;
mod kept;
mod outline;
mod parts;
mod read;
mod select;
mod stand_in;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::{Holder, Pool, cpu, memory};
use catalog::{Scope, ServerCatalog, Snapshots, Tool};
use chrono::Utc;
use model::{Budget, NO_SERVER, ResultSettings};
use protocol::json::RawObject;
use protocol::{Era, ToolResult};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use store::Store;
use telemetry::Savings;

use uuid::Uuid;
use vault::{Handle, Vault};

pub(crate) use self::parts::{Part, Parts};
use self::stand_in::{Expected, StandIn};
use crate::request::{Request, Via};
use crate::steps::find::Subject;
use crate::steps::history::{Histories, Source};

/// How many stored results are loaded or searched at once. Each can take a core, and many times its size in memory.
///
/// Bound (Stored results): Results being read at once.
const READERS: usize = 2;
/// Outlining and encrypting a result each copy it.
const WORKING_COPIES: usize = 8;
/// Paging through a result reads the store once.
///
/// Bound (Stored results): Results kept in memory for paging. A small `memory_limit_bytes` lowers this.
const REMEMBERED_BYTES: usize = 96 * 1024 * 1024;
const REMEMBERED_FOR: Duration = Duration::from_secs(120);

pub struct Results {
    store: Store,
    vault: Arc<Vault>,
    snapshots: Snapshots,
    savings: Arc<Savings>,
    histories: Arc<Histories>,
    settings: ResultSettings,
    /// Apart from other large work, so that no reading holds up the answer of a tool that has acted.
    readers: Pool,
    /// By handle and what was asked of it, each with when it was last read.
    views: Cache<String, (Instant, Arc<View>), BySize>,
}

/// Whose a stored result is, and how much of it goes out at once.
#[derive(Clone, Serialize, Deserialize)]
struct Provenance {
    server: String,
    tool: String,
    budget: usize,
    #[serde(default)]
    origin: Origin,
}

/// What has gone into a result.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Each server and tool whose results a script has read. `run_script` itself has no server.
    pub tools: Vec<(String, String)>,
    pub labels: BTreeSet<Source>,
}

/// A part of a stored result, or a selection from one.
struct View {
    provenance: Provenance,
    text: String,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, (Instant, Arc<View>)> for BySize {
    /// Each counts for at least a hundredth, which also bounds their number.
    fn weight(&self, _: &String, (_, view): &(Instant, Arc<View>)) -> u64 {
        view.text.len().max(REMEMBERED_BYTES / 100) as u64
    }
}

/// The one that the server's definition sets for it.
fn chosen_budget(catalog: &ServerCatalog, tool: &Tool) -> Option<Budget> {
    catalog.server.definition()?.result_budget(tool.name())
}

impl Results {
    pub fn new(
        store: Store,
        vault: Arc<Vault>,
        snapshots: Snapshots,
        savings: Arc<Savings>,
        histories: Arc<Histories>,
        settings: ResultSettings,
    ) -> Self {
        // So few expected items make one shard, which a single large result may then fill.
        let views = Cache::with_weighter(16, REMEMBERED_BYTES.min(memory().limit / 10) as u64, BySize);
        Self { store, vault, snapshots, savings, histories, settings, readers: Pool::new(READERS), views }
    }

    pub fn forget_idle(&self) {
        self.views.retain(|_, (used, _)| used.elapsed() < REMEMBERED_FOR);
    }
    /// A profile's budget replaces the others, but gives none to a tool that has none. An app's page, not a model,
    /// reads the result of a tool that has one.
    pub fn budget(&self, of_profile: Option<Budget>, catalog: &ServerCatalog, tool: &Tool) -> Option<usize> {
        match chosen_budget(catalog, tool) {
            Some(chosen) => chosen.bytes().and(of_profile.unwrap_or(chosen).bytes()),
            None if tool.is_for_app() => None,
            None => of_profile.unwrap_or(self.settings.budget).bytes(),
        }
    }

    /// For the meta-tools' own answers.
    pub fn budget_at(&self, scope: &Scope) -> Budget {
        self.budget_of(self.profile_budget(scope))
    }

    /// The same, given the endpoint's own.
    pub fn budget_of(&self, of_profile: Option<Budget>) -> Budget {
        of_profile.unwrap_or(self.settings.budget)
    }

    fn profile_budget(&self, scope: &Scope) -> Option<Budget> {
        self.snapshots.load().configuration.endpoints.get(scope)?.result_budget
    }

    /// A definition can be as large as any result.
    pub async fn described_within_budget(
        &self,
        result: ToolResult,
        server: &str,
        tool: &Tool,
        request: &Request<'_>,
    ) -> ToolResult {
        let Some(budget) = self.budget_at(&request.scope).bytes().filter(|budget| result.size() > *budget)
        else {
            return result;
        };
        self.set_aside(
            result,
            Provenance { server: server.into(), tool: tool.name().into(), budget, origin: Origin::default() },
            Expected::Text,
            request,
        )
        .await
    }

    /// The result of `run_script`.
    pub(crate) async fn computed_within_budget(
        &self,
        result: ToolResult,
        origin: Origin,
        request: &Request<'_>,
    ) -> ToolResult {
        let Some(budget) = self.budget_at(&request.scope).bytes().filter(|budget| result.size() > *budget)
        else {
            return result;
        };
        let provenance =
            Provenance { server: NO_SERVER.into(), tool: request.name.to_string(), budget, origin };
        self.set_aside(result, provenance, Expected::Text, request).await
    }

    pub(crate) async fn within_budget(
        &self,
        result: ToolResult,
        subject: &Subject<'_>,
        origin: Origin,
        request: &Request<'_>,
    ) -> ToolResult {
        let Some(tool) = subject.tool.filter(|_| {
            request.scope.is_merged() && request.parent.is_none() && result.size() > Budget::SMALLEST
        }) else {
            return result;
        };
        let budget = self.budget(self.profile_budget(&request.scope), subject.catalog, tool);
        let Some(budget) = budget.filter(|budget| result.size() > *budget) else { return result };
        let expected = match (request.via, tool.has_output_schema()) {
            (Via::CallTool | Via::CallReadTool, _) => Expected::Text,
            (Via::Name, false) => Expected::Anything,
            (Via::Name, true) if chosen_budget(subject.catalog, tool).is_some() => Expected::Structure,
            // A program computes with the structure, and no part of it may pass for the whole.
            (Via::Name, true) => return result,
        };
        let provenance =
            Provenance { server: subject.catalog.name().into(), tool: tool.name().into(), budget, origin };
        Box::pin(self.set_aside(result, provenance, expected, request)).await
    }

    /// If it can't be stored, the caller gets all of it: the tool has acted.
    async fn set_aside(
        &self,
        result: ToolResult,
        provenance: Provenance,
        expected: Expected,
        request: &Request<'_>,
    ) -> ToolResult {
        let (settings, holder) = (&self.settings, &request.caller.principal);
        let (handle, server) = (Uuid::now_v7().simple().to_string(), provenance.server.clone());
        let whole = result.into_json(Era::Stateless);
        let preparing = cpu::run_with(Holder::new(&holder.id), whole.len() * WORKING_COPIES, || {
            let stand_in = StandIn {
                handle: &handle,
                budget: provenance.budget,
                lifetime: settings.lifetime(),
                expected,
            };
            let reply = stand_in.reply_to(&whole)?;
            let raw: &serde_json::value::RawValue = serde_json::from_str(&whole).ok()?;
            let encrypted = self.vault.encrypt_held(Handle::Result, holder, &handle, &(provenance, raw));
            (encrypted.len() <= settings.quota as usize).then_some((reply, encrypted))
        });
        if let Some((reply, encrypted)) = preparing.await {
            let principal = &holder.id;
            match self
                .store
                .add_result(
                    &handle,
                    principal,
                    request.trace.id().to_bytes(),
                    &encrypted,
                    Utc::now() + settings.lifetime(),
                    settings.quota.into(),
                )
                .await
            {
                Ok(()) => {
                    self.savings.count_result(&server, whole.len(), reply.size());
                    return reply;
                }
                Err(error) => {
                    tracing::warn!(server, %error, trace_id = %request.trace.id(), "cannot store a result, so its caller gets it whole")
                }
            }
        }
        ToolResult::new(&RawObject::parse(&whole).unwrap_or_default())
    }
}
