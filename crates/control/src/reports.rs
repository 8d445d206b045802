//! How the gateway is used, and how it is doing.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use discovery::{ContextReport, Lists, ToolSearch};
use model::{Period, ResourceKind};
use serde::{Deserialize, Serialize};
use store::{Store, UsageRow};
use supervisor::{Supervisor, TaskStatus};
use telemetry::{Activity, Overview};
use utoipa::ToSchema;

use crate::editor::{Admin, Editor};
use crate::error::AdminError;
use crate::reload_status::ReloadStatus;

pub struct Reports {
    pub store: Store,
    pub activity: Arc<Activity>,
    pub lists: Arc<Lists>,
    pub search: Arc<ToolSearch>,
    pub supervisor: Supervisor,
    pub reloads: ReloadStatus,
}

/// The calls of one tool.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub tool: String,
    pub calls: i64,
    /// Those that ended as `tool_error` or `failed`.
    pub errors: i64,
    /// Those that ended as `denied`, `invalid` or `limited`.
    pub refused: i64,
    /// How many principals made them.
    pub callers: i64,
    pub last_called_at: DateTime<Utc>,
}

impl Reports {
    pub async fn overview(&self, _: &Admin, period: Period) -> Result<Overview, AdminError> {
        Ok(self.activity.overview(period).await?)
    }

    pub async fn context_report(&self, admin: &Admin) -> ContextReport {
        ContextReport { endpoints: admin.compute(|| self.lists.costs()).await, search: self.search.status() }
    }

    pub async fn warnings(&self, admin: &Admin) -> Vec<String> {
        let configuration = admin.snapshots.configuration();
        let of_owners = configuration.inputs.definitions.values().filter_map(|defined| {
            let (resource, doubt) =
                (&defined.resource, configuration.doubt_on_owner(defined.resource.owner()?)?);
            Some(format!("{} `{}`: {doubt}", resource.kind(), resource.name()))
        });
        let of_files = self.reloads.warnings().into_iter();
        admin
            .compute(|| of_files.chain(catalog::idle_restrictions(&configuration)).chain(of_owners).collect())
            .await
    }

    pub fn tasks(&self, _: &Admin) -> Vec<TaskStatus> {
        self.supervisor.tasks()
    }

    pub async fn usage(
        &self,
        editor: &Editor,
        server: &str,
        period: Duration,
    ) -> Result<Vec<Usage>, AdminError> {
        let created_at = editor.resource(ResourceKind::Server, server).await?.ownership.created_at;
        editor.audit.settle().await;
        let rows =
            self.store.usage(server, (Utc::now() - period).max(created_at.unwrap_or_default())).await?;
        let usage = |UsageRow { tool, calls, errors, refused, callers, last_called_at }| Usage {
            tool,
            calls,
            errors,
            refused,
            callers,
            last_called_at,
        };
        Ok(rows.into_iter().map(usage).collect())
    }
}
