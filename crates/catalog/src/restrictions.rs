//! Finding the `deny` rules, approval rules, guards and limits that match nothing, and so restrict nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use backend::DiscoveredAs;
use model::{Effect, Item, ItemKind, Limit, Mistake, NO_SERVER, Name, Resource, ServerName, ToolPattern};
use policy::{Glob, Selection};
use protocol::List;

use crate::configuration::Configuration;
use crate::exposed_name::DEFAULT_NAME_LENGTH;
use crate::items::Items;
use crate::publisher::Snapshots;

/// For one resource. Each compares a name with every tool's.
const MAX_NEAR_SEARCHES: usize = 20;
/// Catalogs arrive in bursts, which one look serves.
const LOG_PAUSE: Duration = Duration::from_secs(1);

/// All that patterns can name, as far as it is known.
pub struct KnownItems<'a> {
    /// `None` for a server that has not said what it offers.
    servers: BTreeMap<&'a str, Option<Arc<Items>>>,
    skills: Vec<&'a str>,
    /// Those that a server or a guard can put in a history.
    labels: BTreeSet<&'a str>,
}

pub struct IdleRestriction {
    pub pattern: ToolPattern,
    /// Its pointer is within the resource.
    pub mistake: Mistake,
    /// It nearly matches a name, and every server that it could be meant for is known.
    pub is_slip: bool,
}

impl<'a> KnownItems<'a> {
    pub fn of(configuration: &'a Configuration) -> Self {
        let is_known = |items: &Arc<Items>| items.is_listed && items.about.listed_by != DiscoveredAs::Nobody;
        let servers = configuration.servers.values();
        Self {
            servers: servers.map(|server| (server.name(), Some(server.items()).filter(is_known))).collect(),
            skills: configuration.skills.keys().map(String::as_str).collect(),
            labels: labels_in(configuration.inputs.definitions.values().map(|defined| &defined.resource)),
        }
    }

    /// From the resources alone, with no backend contacted.
    pub fn offline(resources: impl Iterator<Item = &'a Resource> + Clone) -> Self {
        let servers = resources.clone().filter_map(Resource::as_server).map(|server| {
            let listing = server.is_self_described().then(|| backend::describe(server).ok()).flatten();
            let name = server.name.as_str();
            (name, listing.map(|listing| Arc::new(Items::new(name, listing, DEFAULT_NAME_LENGTH, true))))
        });
        let skills = resources.clone().filter_map(Resource::as_skill).map(|skill| skill.name.as_str());
        Self { servers: servers.collect(), skills: skills.collect(), labels: labels_in(resources) }
    }

    /// Whether a pattern covers something, or might once its server is listed.
    pub fn may_match(&self, pattern: &ToolPattern) -> bool {
        self.matches(pattern) || self.has_unlisted_server(pattern)
    }

    pub fn idle_in(&self, resource: &Resource) -> Vec<IdleRestriction> {
        let unmatched = restrictions_in(resource).into_iter().filter(|(.., pattern)| !self.matches(pattern));
        let idle = unmatched.enumerate().filter_map(|(count, (place, pointer, pattern))| {
            let nearest = (count < MAX_NEAR_SEARCHES).then(|| self.nearest(&pattern)).flatten();
            let server = (count < MAX_NEAR_SEARCHES).then(|| self.nearest_server(&pattern)).flatten();
            let is_certain = !self.has_unlisted_server(&pattern);
            let message = match &nearest {
                Some(name) => format!("{place}: `{pattern}` matches nothing today; the nearest is `{name}`"),
                // One for every server is usually meant for what is still to come.
                None if !is_certain || pattern.as_str().starts_with('*') => return None,
                None if let Some(name) = server => {
                    format!("{place}: `{pattern}` matches nothing today; the nearest server is `{name}`")
                }
                None => format!("{place}: `{pattern}` matches nothing today"),
            };
            let is_slip = is_certain && nearest.is_some();
            Some(IdleRestriction { pattern, mistake: Mistake::at(pointer, message), is_slip })
        });
        idle.chain(self.unknown_labels_in(resource)).collect()
    }

    /// A condition that asks for a label which nothing gives is always false.
    fn unknown_labels_in(&self, resource: &Resource) -> Vec<IdleRestriction> {
        let mut idle = Vec::new();
        for (index, rule) in resource.as_role().into_iter().flat_map(|role| &role.rules).enumerate() {
            let Some(pattern) = rule.effects().find_map(|(_, patterns)| patterns.first()) else { continue };
            let labels = rule.when.as_deref().map(policy::labels_read).unwrap_or_default();
            for label in labels.iter().filter(|label| !self.labels.contains(label.as_str())) {
                let nearest = model::likeliest(label, self.labels.iter().copied());
                let hint = nearest.map(|known| format!("; the nearest is `{known}`")).unwrap_or_default();
                let message =
                    format!("rule {}: no server, tool or guard has the label `{label}`{hint}", index + 1);
                let mistake = Mistake::at(format!("/rules/{index}/when"), message);
                idle.push(IdleRestriction { pattern: pattern.clone(), mistake, is_slip: nearest.is_some() });
            }
        }
        idle
    }

    /// The patterns of a role's `allow` rules that give nothing, each with whether it nearly matches a name.
    pub fn idle_allows_in(&self, resource: &Resource) -> Vec<(Mistake, bool)> {
        let mut idle = Vec::new();
        for (index, rule) in resource.as_role().into_iter().flat_map(|role| &role.rules).enumerate() {
            let patterns = rule.allow.iter().flatten().enumerate();
            for (place, pattern) in patterns.filter(|(_, pattern)| !self.may_match(pattern)) {
                let hint = (idle.len() < MAX_NEAR_SEARCHES).then(|| self.hint_on(pattern)).flatten();
                if hint.is_some() || !(pattern.as_str().starts_with('*') || pattern.as_str() == "skill:*") {
                    let message = format!(
                        "rule {}: `{pattern}` matches nothing today{}",
                        index + 1,
                        hint.as_deref().unwrap_or_default()
                    );
                    idle.push((
                        Mistake::at(format!("/rules/{index}/allow/{place}"), message),
                        hint.is_some(),
                    ));
                }
            }
        }
        idle
    }

    /// What a pattern that matches nothing may have been meant for, as the end of a sentence.
    pub fn hint_on(&self, pattern: &ToolPattern) -> Option<String> {
        let of_item = self.nearest(pattern).map(|name| format!("; the nearest is `{name}`"));
        of_item.or_else(|| Some(format!("; the nearest server is `{}`", self.nearest_server(pattern)?)))
    }

    fn nearest_server(&self, pattern: &ToolPattern) -> Option<&'a str> {
        let named = pattern.parts().0;
        let is_unknown = !pattern.is_of_skills() && !named.contains('*') && !self.servers.contains_key(named);
        is_unknown.then(|| model::nearest(named, self.servers.keys().copied()))?
    }

    /// The first slip in `resource` that was not in it `before`. An old one must not block another change, such as
    /// taking a member out of the role.
    pub fn new_slip(&self, resource: &Resource, before: Option<&Resource>) -> Option<Mistake> {
        let old = before.map(restrictions_in).unwrap_or_default();
        let is_new = |idle: &IdleRestriction| old.iter().all(|(.., pattern)| *pattern != idle.pattern);
        self.idle_in(resource).into_iter().find(|idle| idle.is_slip && is_new(idle)).map(|idle| idle.mistake)
    }

    /// Any URI may be a resource's.
    pub fn matches(&self, pattern: &ToolPattern) -> bool {
        let named = Selection::new(std::slice::from_ref(pattern));
        let has_match = |server: &str, items: &Items| {
            [ItemKind::Tool, ItemKind::Prompt]
                .into_iter()
                .any(|kind| names(items, kind).any(|name| named.covers(server, kind.named(name))))
        };
        self.skills.iter().any(|skill| named.covers(NO_SERVER, ItemKind::Skill.named(skill)))
            || self.servers_of(pattern).any(|(server, items)| {
                item_of(pattern).kind == ItemKind::Resource
                    || items.is_some_and(|items| has_match(server, items))
            })
    }

    fn has_unlisted_server(&self, pattern: &ToolPattern) -> bool {
        self.servers_of(pattern).any(|(_, items)| items.is_none())
    }

    /// Only an exact name has one.
    fn nearest(&self, pattern: &ToolPattern) -> Option<String> {
        let item = Some(item_of(pattern)).filter(|item| !item.name.contains('*'))?;
        let listed = self.servers_of(pattern).filter_map(|(_, items)| items);
        let mut known = Vec::from_iter(listed.flat_map(|items| names(items, item.kind)));
        known.extend(self.skills.iter().filter(|_| item.kind == ItemKind::Skill));
        model::likeliest(item.name, known.into_iter()).map(|name| item.kind.named(name).to_string())
    }

    fn servers_of(&self, pattern: &ToolPattern) -> impl Iterator<Item = (&str, Option<&Items>)> {
        let named = Glob::new(pattern.parts().0);
        let servers = self.servers.iter().filter(move |(name, _)| named.matches(name));
        servers.map(|(name, items)| (*name, items.as_deref()))
    }
}

/// A sentence for each restriction in force that matches nothing.
pub fn idle_restrictions(configuration: &Configuration) -> Vec<String> {
    let known = KnownItems::of(configuration);
    let resources = configuration.inputs.definitions.values().map(|defined| &defined.resource);
    let idle = resources.flat_map(|resource| {
        let label = |idle: IdleRestriction| {
            format!("{} `{}`: {}", resource.kind(), resource.name(), idle.mistake.message)
        };
        known.idle_in(resource).into_iter().map(label)
    });
    idle.collect()
}

/// Logs each one when it appears, whether a resource or a backend's tools have changed.
pub async fn log_idle_restrictions(snapshots: Snapshots) {
    let (mut changes, mut logged) = (snapshots.changes(), HashSet::<String>::new());
    loop {
        tokio::task::block_in_place(|| {
            let idle = idle_restrictions(&snapshots.configuration());
            idle.iter()
                .filter(|warning| !logged.contains(*warning))
                .for_each(|warning| tracing::warn!("{warning}"));
            logged = HashSet::from_iter(idle);
        });
        tokio::time::sleep(LOG_PAUSE).await;
        _ = changes.changed().await;
    }
}

fn labels_in<'a>(resources: impl Iterator<Item = &'a Resource>) -> BTreeSet<&'a str> {
    resources.flat_map(Resource::labels).map(Name::as_str).collect()
}

fn item_of(pattern: &ToolPattern) -> Item<'_> {
    let (server, item) = pattern.parts();
    Item::parse(server, item)
}

/// A tool that is left off the list counts too, since restricting it as well is no mistake.
fn names(items: &Items, kind: ItemKind) -> Box<dyn Iterator<Item = &str> + '_> {
    let aliases = items.tools.iter().flat_map(|tool| &tool.aliases).map(String::as_str);
    match kind {
        ItemKind::Tool => Box::new(items.known_names().chain(aliases)),
        ItemKind::Prompt => Box::new(items.each(List::Prompts).map(|prompt| prompt.item().name)),
        ItemKind::Resource | ItemKind::Skill => Box::new(std::iter::empty()),
    }
}

/// Each pattern, after its place in words and its pointer. A slip in an `allow` shows at once, so those are left out.
fn restrictions_in(resource: &Resource) -> Vec<(String, String, ToolPattern)> {
    let mut all = Vec::new();
    let mut add = |place: String, pointer: String, patterns: &[ToolPattern]| {
        for (index, pattern) in patterns.iter().enumerate() {
            all.push((place.clone(), format!("{pointer}/{index}"), pattern.clone()));
        }
    };
    for (index, rule) in resource.as_role().into_iter().flat_map(|role| &role.rules).enumerate() {
        for (effect, patterns) in rule.effects().filter(|(effect, _)| *effect != Effect::Allow) {
            add(format!("rule {}", index + 1), format!("/rules/{index}/{effect}"), patterns);
        }
    }
    if let Some(patterns) = resource.as_guard().and_then(|guard| guard.tools.as_ref()) {
        add("`tools`".into(), "/tools".into(), patterns);
    }
    let (limits, server): (&[Limit], Option<&ServerName>) = match resource {
        Resource::Role(role) => (&role.limits, None),
        Resource::Server(server) => (&server.limits, Some(&server.name)),
        Resource::Profile(_) | Resource::Skill(_) | Resource::Guard(_) => (&[], None),
    };
    for (index, limit) in limits.iter().enumerate().filter(|(_, limit)| limit.tools.is_some()) {
        let patterns = limit.patterns(server).unwrap_or_default();
        add(format!("limit {}", index + 1), format!("/limits/{index}/tools"), &patterns);
    }
    all
}
