//! The registry's replies, in the shapes that its specification gives them.

use chrono::{DateTime, Utc};
use discovery::RegistryEntry;
use serde::Serialize;
use utoipa::ToSchema;

/// An entry is only an address, so there is nothing for a client to upgrade.
pub(super) const VERSION: &str = "1.0.0";
const SERVER_SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";

#[derive(Serialize, ToSchema)]
pub(super) struct RegistryList {
    servers: Vec<RegistryItem>,
    metadata: RegistryPaging,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RegistryPaging {
    /// Of this page.
    count: usize,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct RegistryItem {
    server: RegistryServer,
    #[serde(rename = "_meta")]
    meta: RegistryMeta,
}

/// A `server.json`.
#[derive(Serialize, ToSchema)]
struct RegistryServer {
    #[serde(rename = "$schema")]
    schema: &'static str,
    name: String,
    title: String,
    description: String,
    version: &'static str,
    remotes: Vec<RegistryRemote>,
}

#[derive(Serialize, ToSchema)]
struct RegistryRemote {
    #[serde(rename = "type")]
    transport: &'static str,
    url: String,
}

#[derive(Serialize, ToSchema)]
struct RegistryMeta {
    #[serde(rename = "io.modelcontextprotocol.registry/official")]
    official: RegistryStatus,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RegistryStatus {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    published_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<DateTime<Utc>>,
    is_latest: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct RegistryError {
    pub error: String,
}

impl RegistryList {
    pub fn new(servers: Vec<RegistryItem>, next_cursor: Option<String>) -> Self {
        Self { metadata: RegistryPaging { count: servers.len(), next_cursor }, servers }
    }
}

impl RegistryItem {
    pub fn new(name: &str, entry: &RegistryEntry) -> Self {
        let RegistryEntry { title, description, url, published_at, updated_at, .. } = entry.clone();
        let remotes = vec![RegistryRemote { transport: "streamable-http", url }];
        let server = RegistryServer {
            schema: SERVER_SCHEMA,
            name: name.into(),
            title,
            description,
            version: VERSION,
            remotes,
        };
        let official = RegistryStatus { status: "active", published_at, updated_at, is_latest: true };
        Self { server, meta: RegistryMeta { official } }
    }
}
