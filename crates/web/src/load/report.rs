//! How full this replica is, and who has run into their share.

use std::collections::HashMap;

use admission::{Holder, Pool, memory};
use authn::Caller;
use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const REMEMBERED_FOR: TimeDelta = TimeDelta::minutes(10);
const MAX_CALLERS: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoadReport {
    /// Agents' requests that are being served.
    pub requests: usize,
    pub max_concurrent_requests: usize,
    pub memory_limit_bytes: usize,
    pub memory: Vec<MemoryPart>,
    /// Those who ran into their share in the last ten minutes: at most 100, and first those who hold most.
    pub held_back: Vec<HeldBack>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MemoryPart {
    /// `requests`, `replies` or `work`.
    pub name: String,
    pub used_bytes: usize,
    pub limit_bytes: usize,
    /// How many calls wait for some.
    pub waiting: usize,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct HeldBack {
    pub principal: String,
    /// How many of its requests got 503.
    pub refused: u64,
    /// How often a body of its had to wait for memory.
    pub waited: u64,
    pub last_at: DateTime<Utc>,
    /// What it holds now.
    pub requests: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct HeldBackCallers(Mutex<HashMap<String, HeldBack>>);

impl HeldBackCallers {
    pub fn note(&self, caller: &Caller, count: impl FnOnce(&mut HeldBack)) {
        let (mut all, principal, now) = (self.0.lock(), &caller.principal.id, Utc::now());
        all.retain(|_, caller| now - caller.last_at < REMEMBERED_FOR);
        if !all.contains_key(principal) {
            if all.len() >= MAX_CALLERS {
                return;
            }
            tracing::warn!(
                principal,
                "a caller is at its share of the gateway, so its requests wait or get 503"
            );
        }
        let entry = all.entry(principal.clone()).or_default();
        entry.last_at = now;
        count(entry);
    }
}

impl LoadReport {
    pub(super) fn new(requests: &Pool, callers: &HeldBackCallers) -> Self {
        let (noted, now) = (callers.0.lock().clone(), Utc::now());
        let recent = noted.into_iter().filter(|(_, caller)| now - caller.last_at < REMEMBERED_FOR);
        let mut held_back = Vec::from_iter(recent.map(|(principal, caller)| {
            let holder = Holder::new(&principal);
            let bytes = memory().parts().iter().map(|(_, pool)| pool.held_by(holder)).sum();
            HeldBack { principal, requests: requests.held_by(holder), bytes, ..caller }
        }));
        held_back.sort_by_key(|caller| std::cmp::Reverse((caller.bytes, caller.refused)));
        let part = |(name, pool): (&str, &Pool)| MemoryPart {
            name: name.into(),
            used_bytes: pool.used(),
            limit_bytes: pool.capacity(),
            waiting: pool.waiting(),
        };
        Self {
            requests: requests.used(),
            max_concurrent_requests: requests.capacity(),
            memory_limit_bytes: memory().limit,
            memory: memory().parts().map(part).into(),
            held_back,
        }
    }
}
