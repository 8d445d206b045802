//! Reviewing and accepting a publisher's server, and what has changed on a pinned one.

mod skills;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use catalog::{Ownership, PinKind, Pinnable, ResourceDefinition, ReviewStatus};
use model::digest::sha256;
use model::{ResourceKind, show_invisible};
use protocol::json::indented;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use similar::TextDiff;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::editor::{Admin, Editor};
use crate::error::AdminError;
use crate::pinning::{Acceptance, pin, pin_detail};
use crate::writer::{ConfigWriter, stored_form};

/// After which a diff is still right, but longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// What waits for an admin.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub items: Vec<Waiting>,
    /// Of all their hashes: it is the same only while exactly this waits.
    pub digest: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    pub kind: PinKind,
    pub name: String,
    /// Names this very version, to accept it by.
    pub hash: String,
    /// False if an earlier version was accepted.
    pub is_new: bool,
    /// A unified diff of indented JSON or of a skill's files, with each invisible character written as `\uXXXX`.
    pub diff: String,
}

/// One version that was accepted.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pin {
    pub id: Uuid,
    pub acceptance: Acceptance,
    /// For a tool, the `definition_hash` of its calls' records.
    pub hash: String,
    pub is_current: bool,
    #[schema(value_type = Object)]
    pub definition: Box<RawValue>,
}

impl Review {
    async fn of(editor: &Editor, items: impl FnOnce() -> Vec<Waiting>) -> Self {
        let items = editor.compute(items).await;
        let mut hashes: Vec<_> = items.iter().map(|item| item.hash.as_str()).collect();
        hashes.sort();
        Self { digest: hex::encode(&sha256(hashes.concat())[..16]), items }
    }
}

/// A unified diff, with each invisible character written out.
pub fn diff(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(show_invisible);
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new).unified_diff().to_string()
}

pub struct Reviews {
    pub writer: Arc<ConfigWriter>,
}

impl Reviews {
    pub async fn review(&self, editor: &Editor, server: &str) -> Result<Review, AdminError> {
        let defined = editor.resource(ResourceKind::Server, server).await?;
        let mut accepted = self.writer.store.pinned_definitions(server).await?;
        let describe = move |item: Pinnable| {
            let before = accepted.remove(&item.key());
            let [old, new] = [before.as_ref(), Some(&item.definition)]
                .map(|json| json.map(|json| indented(json) + "\n").unwrap_or_default());
            let diff = diff(&old, &new);
            Waiting {
                hash: hex::encode(item.hash()),
                kind: item.kind,
                name: item.name,
                is_new: before.is_none(),
                diff,
            }
        };
        Ok(Review::of(editor, || self.waiting(&defined).into_iter().map(describe).collect()).await)
    }

    fn waiting(&self, defined: &ResourceDefinition) -> Vec<Pinnable> {
        let (snapshot, name) = (self.writer.snapshots().load(), defined.resource.name());
        let Some(catalog) = snapshot.catalogs.get(name) else { return Vec::new() };
        let itself = (defined.ownership.review_status == ReviewStatus::Pending)
            .then(|| Pinnable::new(PinKind::Server, name, &defined.summary().to_string()));
        let written = defined.resource.as_server().and_then(|server| server.description.as_ref());
        let description = written
            .filter(|_| catalog.description.is_none())
            .map(|text| Pinnable::text(PinKind::Description, name, text));
        let offered = catalog.items.pinnables(name, |hash| catalog.withholds(Some(hash)));
        itself.into_iter().chain(description).chain(offered).collect()
    }

    /// Accepts exactly the versions with these hashes, or none of them.
    pub async fn accept(&self, admin: &Admin, server: &str, hashes: &[String]) -> Result<(), AdminError> {
        let hashes: HashSet<_> = hashes.iter().cloned().collect();
        self.writer.change(|| self.try_accept(admin, server, &hashes)).await?;
        // Its tools may be listed only now.
        if let Some(live) = admin.snapshots.configuration().servers.get(server) {
            live.first_refresh().await;
        }
        Ok(())
    }

    /// Newest first. It outlives the server.
    pub async fn pin_history(
        &self,
        _: &Admin,
        server: &str,
        before: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<Pin>, AdminError> {
        let rows = self.writer.store.pin_history(&server.replace('\0', ""), before, limit).await?;
        let read = |row: store::PinRow| -> serde_json::Result<Pin> {
            let (acceptance, definition) =
                (serde_json::from_str(&row.summary)?, RawValue::from_string(row.definition)?);
            Ok(Pin {
                id: row.id,
                acceptance,
                hash: hex::encode(row.hash),
                is_current: row.is_current,
                definition,
            })
        };
        let pins = rows.into_iter().map(read).collect::<Result<_, _>>();
        Ok(pins.map_err(|error| store::Error::Unreadable(error.to_string()))?)
    }

    async fn try_accept(
        &self,
        admin: &Admin,
        server: &str,
        hashes: &HashSet<String>,
    ) -> Result<Option<()>, AdminError> {
        let defined = admin.resource(ResourceKind::Server, server).await?;
        let mut items = self.waiting(&defined);
        items.retain(|item| hashes.contains(&hex::encode(item.hash())));
        if items.len() < hashes.len() {
            return Err(AdminError::Conflict(format!(
                "server `{server}` has changed since that review; review it again"
            )));
        }
        if items.is_empty() {
            return Ok(Some(()));
        }
        let mut writes = vec![pin(server, &items, Some(&admin.caller().principal.id))];
        if items.iter().any(|item| item.kind == PinKind::Server) {
            let ownership = Ownership { review_status: ReviewStatus::Accepted, ..defined.ownership.clone() };
            writes.push(stored_form(
                &self.writer.vault,
                &ResourceDefinition { resource: defined.resource.clone(), ownership, ..*defined },
            ));
        }
        let mut event = admin.attempt.event("server.accept", pin_detail(server, &items));
        event.server(server);
        self.writer.commit(&writes, event).await
    }
}
