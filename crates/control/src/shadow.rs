//! The rules and guards in shadow mode: what each would have done, and enforcing one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use catalog::ResourceDefinition;
use chrono::{DateTime, Utc};
use model::{Mode, Name, Resource, ResourceKind, Source};
use serde::{Deserialize, Serialize};
use store::Store;
use utoipa::ToSchema;

use crate::changes::{Applied, Batch, Changes, Edit, Precondition};
use crate::editor::Admin;
use crate::error::{AdminError, did_you_mean};
use crate::names::NameLookup;

/// Bound (Guards): Callers that are named for each rule or guard in shadow mode. Those with the most calls are named.
const MAX_CALLERS: usize = 100;

pub struct Shadow {
    pub store: Store,
    pub names: Arc<NameLookup>,
}

/// A rule or a guard in shadow mode.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ShadowEntry {
    /// `ROLE#NUMBER` or `guard:NAME`.
    pub id: String,
    /// `deny`, `require_approval`, or a guard's action.
    pub effect: String,
    pub tools: Vec<String>,
    pub when: Option<String>,
    pub source: Source,
    pub set: Option<Name>,
    /// The version of its role or guard.
    pub etag: String,
    /// The calls of the period on which it would have acted.
    pub calls: i64,
    /// How many principals made them. `callers` names at most 100.
    pub principals: usize,
    pub callers: Vec<ShadowCaller>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ShadowCaller {
    pub principal: String,
    /// A user's name or email.
    pub name: Option<String>,
    pub calls: i64,
    pub last_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Enforcement {
    /// `ROLE#NUMBER` or `guard:NAME`.
    pub id: String,
    /// If it is given, nothing is done unless the role or the guard still has this version.
    pub etag: Option<String>,
}

impl Shadow {
    /// Rules come first, by role.
    pub async fn report(&self, admin: &Admin, period: Duration) -> Result<Vec<ShadowEntry>, AdminError> {
        let mut entries = entries(admin);
        if entries.is_empty() {
            return Ok(entries);
        }
        admin.audit.settle().await;
        // A rule's number passes to another when its role is edited, so a record counts only if its whole label fits.
        let mut places = HashMap::new();
        for (place, ShadowEntry { id, effect, tools, .. }) in entries.iter().enumerate() {
            match id.starts_with("guard:") {
                true => places.extend([effect, "block"].map(|action| (format!("{id} {action}"), place))),
                false => {
                    places.extend(tools.iter().map(|pattern| (format!("{id} {effect} {pattern}"), place)))
                }
            }
        }
        let mut callers =
            Vec::from_iter(entries.iter().map(|_| BTreeMap::<String, (i64, DateTime<Utc>)>::new()));
        for row in self.store.shadowed_calls(Utc::now() - period).await? {
            let labels: Vec<String> = serde_json::from_str(&row.shadow).map_err(store::Error::unreadable)?;
            for place in BTreeSet::from_iter(labels.iter().filter_map(|label| places.get(label))) {
                let (calls, last_at) =
                    callers[*place].entry(row.principal.clone()).or_insert((0, row.last_at));
                (*calls, *last_at) = (*calls + row.calls, row.last_at.max(*last_at));
            }
        }
        for (entry, callers) in entries.iter_mut().zip(callers) {
            (entry.calls, entry.principals) = (callers.values().map(|(calls, _)| calls).sum(), callers.len());
            let caller =
                |(principal, (calls, last_at))| ShadowCaller { principal, name: None, calls, last_at };
            entry.callers = callers.into_iter().map(caller).collect();
            entry.callers.sort_by_key(|caller| std::cmp::Reverse(caller.calls));
            entry.callers.truncate(MAX_CALLERS);
        }
        let ids = Vec::from_iter(
            entries.iter().flat_map(|entry| &entry.callers).map(|caller| caller.principal.clone()),
        );
        let names = self.names.of(ids).await;
        for caller in entries.iter_mut().flat_map(|entry| &mut entry.callers) {
            caller.name = names.get(&caller.principal).map(Into::into);
        }
        Ok(entries)
    }

    pub async fn enforce(
        &self,
        admin: &Admin,
        changes: &Changes,
        Enforcement { id, etag }: Enforcement,
    ) -> Result<Applied, AdminError> {
        let missing = || {
            let known = entries(admin);
            let guess = did_you_mean(&id, known.iter().map(|entry| entry.id.as_str()));
            AdminError::NotFound(format!("rule or guard `{}` in shadow mode{guess}", model::clip(&id, 100)))
        };
        let (kind, name, number) = match (id.strip_prefix("guard:"), id.split_once('#')) {
            (Some(name), _) => (ResourceKind::Guard, name, None),
            (None, Some((role, number))) => (ResourceKind::Role, role, number.parse::<usize>().ok()),
            (None, None) => return Err(missing()),
        };
        let defined = admin.snapshots.configuration().defined(kind, name).cloned().ok_or_else(missing)?;
        let mut resource = defined.resource.clone();
        let mode = match &mut resource {
            Resource::Guard(guard) => Some(&mut guard.mode),
            Resource::Role(role) => {
                number.and_then(|number| Some(&mut role.rules.get_mut(number.checked_sub(1)?)?.mode))
            }
            _ => None,
        };
        *mode.filter(|mode| **mode == Mode::Shadow).ok_or_else(missing)? = Mode::Enforce;
        let elsewhere = match (&defined.ownership.set, defined.source) {
            (_, Source::File) => "the operator's file: remove its `mode: shadow` there, and reload".into(),
            (Some(set), _) => format!("the set `{set}`: remove its `mode: shadow` there, and apply the set"),
            (None, Source::Api) => {
                let condition = Precondition {
                    if_match: Some(etag.unwrap_or_else(|| defined.etag())),
                    if_none_match: None,
                };
                return changes
                    .apply(admin, &Batch { edits: vec![Edit::Put(resource)], condition, ..Batch::default() })
                    .await;
            }
        };
        Err(AdminError::Conflict(format!("`{id}` belongs to {elsewhere}")))
    }
}

fn entries(admin: &Admin) -> Vec<ShadowEntry> {
    let configuration = admin.snapshots.configuration();
    configuration.inputs.definitions.values().flat_map(|defined| entries_of(defined)).collect()
}

fn entries_of(defined: &ResourceDefinition) -> Vec<ShadowEntry> {
    let entry = |id, effect: &str, tools: &[model::ToolPattern], when| ShadowEntry {
        id,
        effect: effect.into(),
        tools: tools.iter().map(ToString::to_string).collect(),
        when,
        source: defined.source,
        set: defined.ownership.set.clone(),
        etag: defined.etag(),
        calls: 0,
        principals: 0,
        callers: Vec::new(),
    };
    match &defined.resource {
        Resource::Guard(guard) if guard.mode == Mode::Shadow => {
            vec![entry(format!("guard:{}", guard.name), guard.action.as_str(), &guard.covered(), None)]
        }
        Resource::Role(role) => {
            let rules = (1..).zip(&role.rules).filter(|(_, rule)| rule.mode == Mode::Shadow);
            let of_rule = |(number, rule): (usize, &model::Rule)| {
                let (effect, patterns) = rule.effects().next()?;
                Some(entry(format!("{}#{number}", role.name), effect.as_str(), patterns, rule.when.clone()))
            };
            rules.filter_map(of_rule).collect()
        }
        _ => Vec::new(),
    }
}
