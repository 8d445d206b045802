use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// The latest call of one tool that put a label in a caller's history.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub label: String,
    /// The OAuth client, or `key:ID` for an API key.
    pub client: Option<String>,
    pub server: String,
    /// All of a server's resources count as `resource:*`.
    pub tool: String,
    /// The id of the call's record. Null if a guard added the label before the call had one.
    pub record: Option<Uuid>,
    pub time: DateTime<Utc>,
    /// The label leaves the history then.
    pub expires_at: DateTime<Utc>,
}
