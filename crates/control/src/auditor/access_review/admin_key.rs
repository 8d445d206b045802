//! The first admin key, which has every grant and is in no role.

use std::ops::Range;

use chrono::{DateTime, Utc};
use model::{ADMIN_SERVICE, AuditFilter, AuditKind, Grant, Identity, When};
use store::{Error, Order, Store};

use super::Entitlement;

/// No record says when the key was disabled. It counts for a day on which the gateway existed, if it works now or has
/// been used since that day began.
pub(super) async fn entitlements_during(
    store: &Store,
    works_now: bool,
    day: &Range<DateTime<Utc>>,
) -> Result<Vec<Entitlement>, Error> {
    let member = Identity::service(ADMIN_SERVICE, None).id;
    let earlier = AuditFilter { until: Some(When(day.end)), ..AuditFilter::default() };
    let used = AuditFilter {
        since: Some(When(day.start)),
        principal: Some(member.clone()),
        kind: Some(AuditKind::Admin),
        ..AuditFilter::default()
    };
    let has_existed = Utc::now() < day.end || has_record(store, &earlier).await?;
    if !(has_existed && (works_now || has_record(store, &used).await?)) {
        return Ok(Vec::new());
    }
    let row = |grant: Grant| Entitlement {
        member: member.clone(),
        role: format!("key:{ADMIN_SERVICE}"),
        effect: "grant".into(),
        target: grant.to_string(),
        terms: Some("the first admin key".into()),
        granted_by: None,
        granted_at: None,
        ends_at: None,
        last_used_at: None,
        last_used_by: None,
    };
    Ok([Grant::Admin, Grant::Audit].map(row).into())
}

async fn has_record(store: &Store, filter: &AuditFilter) -> Result<bool, Error> {
    Ok(!store.audit_records(filter, Order::NewestFirst, None, 1).await?.0.is_empty())
}
