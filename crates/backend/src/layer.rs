//! The layers that a probe tries, and what is remembered of one that broke.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Dns,
    Connection,
    Tls,
    Process,
    Credential,
    Handshake,
    List,
    Call,
}

/// A probe that failed, with no sign since that the server works.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FailedProbe {
    pub time: DateTime<Utc>,
    pub layer: Layer,
    pub error: String,
}
