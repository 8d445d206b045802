use backend::{FailedProbe, Incident, Skipped};
use chrono::{DateTime, Utc};
use protocol::Revision;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::definition::ReviewStatus;
use crate::items::Items;
use crate::tool::Tool;

/// How a server is doing on the replica that answered.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServerStatus {
    pub state: ServerState,
    /// Of the backend, whether or not anyone may call it.
    pub health: Health,
    pub standing: ReviewStatus,
    /// Whether a new or changed definition is withheld until an admin accepts it.
    pub pinned: bool,
    /// How many of its tools, prompts and instructions wait for an admin to accept them.
    pub withheld: usize,
    /// How many of its tools a lock stops: one on the server, on the tool, or on writes.
    pub locked_tools: usize,
    /// The MCP revision that it speaks.
    pub revision: Option<String>,
    /// How many it offers.
    pub tools: usize,
    /// An estimate of what listing all of its tools costs in a model's context.
    pub tokens: usize,
    /// An estimate of what result budgets have kept out of contexts since this replica started.
    pub tokens_saved: usize,
    pub prompts: usize,
    pub resources: usize,
    pub skipped: Vec<Skipped>,
    pub refreshed_at: Option<DateTime<Utc>>,
    /// Why the last refresh failed. The catalog from before it stays in use.
    pub error: Option<String>,
    /// The last time that it failed a call, even if it has recovered since.
    pub last_failure: Option<LastFailure>,
    pub failed_probe: Option<FailedProbe>,
    /// Only for a `stdio` or `command` server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<model::SandboxStatus>,
}

/// One word for whether a server serves. It is its `health`, unless a lock or a review keeps callers from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Starting,
    Up,
    Degraded,
    Down,
    /// A lock is on it, or on every one of its tools.
    Disabled,
    /// It serves nobody until an admin accepts it.
    NotAccepted,
    /// Every one of its tools waits for an admin.
    Withheld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// Its first refresh has not ended.
    Starting,
    Up,
    /// Its latest call failed.
    Degraded,
    /// Its latest refresh or probe failed, its circuit breaker is open, or it is locked.
    Down,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LastFailure {
    pub time: DateTime<Utc>,
    pub error: String,
    /// False if a later call was answered.
    pub is_ongoing: bool,
    /// How many of its latest calls the gateway remembers: up to 100.
    pub recent_calls: u32,
    /// How many of those failed. A mistake of the caller's, such as one that gets HTTP 404, does not count.
    pub recent_failures: u32,
}

#[derive(Clone, Default)]
pub struct Refresh {
    pub succeeded_at: Option<DateTime<Utc>>,
    pub error: Option<String>,
}

impl Health {
    pub fn of(refresh: Option<&Refresh>, incident: Option<&Incident>) -> Self {
        match (refresh, incident) {
            (Some(Refresh { error: Some(_), .. }), _) | (_, Some(Incident { is_open: true, .. })) => {
                Self::Down
            }
            (_, Some(Incident { is_ongoing: true, .. })) => Self::Degraded,
            (Some(_), _) => Self::Up,
            (None, _) => Self::Starting,
        }
    }
}

impl ServerState {
    pub fn of(health: Health, standing: ReviewStatus, is_locked: bool, is_all_withheld: bool) -> Self {
        match health {
            _ if is_locked => Self::Disabled,
            _ if standing == ReviewStatus::Pending => Self::NotAccepted,
            Health::Down => Self::Down,
            _ if is_all_withheld => Self::Withheld,
            Health::Degraded => Self::Degraded,
            Health::Starting => Self::Starting,
            Health::Up => Self::Up,
        }
    }
}

impl ServerStatus {
    /// What its state rests on. A failure that is over says so, since it stands beside "up".
    pub fn last_error(&self) -> Option<String> {
        let time = |time: &DateTime<Utc>| time.format("%FT%TZ").to_string();
        let of_probe = || {
            let probe = self.failed_probe.as_ref()?;
            Some(format!("a probe failed at {}: {}", time(&probe.time), probe.error))
        };
        let of_call = || {
            let LastFailure { time: at, error, is_ongoing, recent_calls, recent_failures } =
                self.last_failure.as_ref()?;
            let recovered = if *is_ongoing { "" } else { "it has recovered; " };
            Some(format!(
                "{recovered}{recent_failures} of the last {recent_calls} calls failed; {}: {error}",
                time(at)
            ))
        };
        self.error.clone().or_else(of_probe).or_else(of_call)
    }

    pub fn new(items: &Items, health: Health, refresh: Option<Refresh>, incident: Option<Incident>) -> Self {
        let Refresh { succeeded_at, error } = refresh.unwrap_or_default();
        Self {
            state: ServerState::of(health, ReviewStatus::Declared, false, false),
            failed_probe: None,
            sandbox: None,
            health,
            standing: ReviewStatus::Declared,
            pinned: false,
            withheld: 0,
            locked_tools: 0,
            revision: items.about.revision.map(Revision::as_str).map(Into::into),
            tools: items.tools.len(),
            tokens: model::tokens_in(items.tools.iter().map(Tool::listed_size).sum()),
            tokens_saved: 0,
            prompts: items.prompts.len(),
            resources: items.resources.len() + items.templates.len(),
            skipped: items.skipped.clone(),
            refreshed_at: succeeded_at,
            error,
            last_failure: incident.map(
                |Incident { time, error, is_ongoing, recent_calls, recent_failures, .. }| LastFailure {
                    time,
                    error,
                    is_ongoing,
                    recent_calls,
                    recent_failures,
                },
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_up_only_when_nothing_speaks_against_it() {
        let mut up = Vec::new();
        for health in [Health::Starting, Health::Up, Health::Degraded, Health::Down] {
            for standing in [ReviewStatus::Pending, ReviewStatus::Accepted] {
                for (is_locked, is_withheld) in [(false, false), (false, true), (true, false), (true, true)] {
                    if ServerState::of(health, standing, is_locked, is_withheld) == ServerState::Up {
                        up.push((health, standing, is_locked, is_withheld));
                    }
                }
            }
        }
        assert_eq!(up, [(Health::Up, ReviewStatus::Accepted, false, false)]);
    }
}
