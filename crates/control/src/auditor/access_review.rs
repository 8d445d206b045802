//! Who could reach what on one day, who granted it, and when it was last used.

mod admin_key;
mod approvers;
mod history;
mod last_use;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use model::{AuditFilter, Interval, Mistake, Name};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::Auditor;
use crate::error::AdminError;

const DEFAULT_LOOKBACK: TimeDelta = TimeDelta::days(90);
const LONGEST_LOOKBACK: TimeDelta = TimeDelta::days(3660);

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReviewQuery {
    /// A day in UTC, such as 2026-01-31. By default today.
    pub at: Option<NaiveDate>,
    /// Only this role.
    pub role: Option<Name>,
    /// How far before the day's end to look for a use: 90d by default.
    pub lookback: Option<Interval>,
}

/// One member's share in one pattern or grant of a role, at some time during the day.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Entitlement {
    pub member: String,
    /// For the `access` of a server or a skill, `server:NAME` or `skill:NAME`. For the first admin key, `key:admin`.
    pub role: String,
    /// `allow`, `deny`, `require_approval`, `approve` or `grant`.
    pub effect: String,
    /// A pattern, or the grant.
    pub target: String,
    /// Its condition, scopes and approver. For `approve`, the role whose calls are held, and the condition.
    pub terms: Option<String>,
    /// Whoever added the member or the rule, whichever came later. Null if that record was pruned.
    pub granted_by: Option<String>,
    pub granted_at: Option<DateTime<Utc>>,
    /// When the membership expires, or when during the day it was taken away.
    pub ends_at: Option<DateTime<Utc>>,
    /// For `allow`, the last call that was let through, up to the day's end.
    pub last_used_at: Option<DateTime<Utc>>,
    pub last_used_by: Option<String>,
}

impl Entitlement {
    pub const COLUMNS: [&str; 10] = [
        "member",
        "role",
        "effect",
        "target",
        "terms",
        "granted_by",
        "granted_at",
        "ends_at",
        "last_used_at",
        "last_used_by",
    ];
}

impl Auditor {
    /// By member.
    pub async fn access_review(&self, query: &ReviewQuery) -> Result<Vec<Entitlement>, AdminError> {
        let start = query.at.unwrap_or(Utc::now().date_naive()).and_time(NaiveTime::MIN).and_utc();
        if start > Utc::now() {
            return Err(Mistake::at("", "that day has not begun in UTC").into());
        }
        if let Some(cut) = audit::pruned_before(&self.store).await?.filter(|cut| start < *cut) {
            return Err(
                Mistake::at("", format!("that day is not on record: all before {cut} was pruned")).into()
            );
        }
        let day = start..start + TimeDelta::days(1);
        let lookback =
            query.lookback.as_ref().and_then(|lookback| TimeDelta::from_std(lookback.duration()).ok());
        let lookback = lookback.unwrap_or(DEFAULT_LOOKBACK).min(LONGEST_LOOKBACK);

        self.audit.settle().await;
        let _turn = self.heavy_work.access_reviews.turn(&self.attempt.caller.principal.id).await;
        let configuration = self.snapshots.configuration();
        let reading = history::entitlements_during(&self.store, &configuration, &day, query.role.as_ref());
        let mut entitlements = catalog::off_workers(reading).await?;
        if query.role.is_none() {
            entitlements.extend(admin_key::entitlements_during(&self.store, self.has_admin_key, &day).await?);
            entitlements.sort_by(|a, b| (&a.member, &a.role).cmp(&(&b.member, &b.role)));
        }
        catalog::off_workers(last_use::fill_in(&self.store, &mut entitlements, day.end - lookback..day.end))
            .await?;
        self.note("roles.report", &AuditFilter::default(), json!(query)).await.map(|()| entitlements)
    }
}
