use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Interval;

/// These settings are for `history.labels`, which tells a condition what the caller has read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// A label stays in a caller's history for this long after the last result that had it. The default is `1h`.
    pub window: Option<Interval>,
}

impl HistorySettings {
    pub fn window(&self) -> Duration {
        self.window.as_ref().map_or(Duration::from_secs(3600), Interval::duration)
    }
}
