use std::collections::{BTreeMap, BTreeSet};

use metering::spend;
use model::Item;
use protocol::json::same_but_for_case;
use serde_json::Value;

use crate::Policy;

/// The rules that name one item, whoever calls it. They are looked up only when asked about.
#[derive(Clone, Copy)]
pub struct RulesOn<'a> {
    pub policy: &'a Policy,
    pub server: &'a str,
    pub item: Item<'a>,
    pub aliases: &'a [String],
}

impl<'a> RulesOn<'a> {
    /// The keys that their conditions read in the arguments, at any depth.
    pub fn keys_read(self) -> BTreeSet<&'a str> {
        let rules = self.policy.rules_on(self.server, self.item, self.aliases);
        let mut keys = BTreeSet::new();
        for analysis in rules.into_iter().filter_map(|rule| Some(&rule.condition.as_ref()?.analysis)) {
            let mut pending = Vec::from_iter(&analysis.arguments);
            while let Some(reads) = pending.pop() {
                keys.extend(reads.keys());
                pending.extend(reads.members.values());
            }
            keys.extend(analysis.loose_keys.iter().map(String::as_str));
        }
        keys
    }
}

/// The parts of a value that a condition can see.
#[derive(Default)]
pub(super) struct Reads {
    /// It is used as a value, and not only to get at its members.
    pub is_whole: bool,
    pub members: BTreeMap<String, Reads>,
}

impl Reads {
    pub fn at(&mut self, path: &[&str]) -> &mut Self {
        path.iter().fold(self, |reads, key| reads.members.entry((*key).to_owned()).or_default())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// A key of `value`, with the one that it could be taken for. `loose` keys may be read anywhere within a whole.
    pub fn lookalike<'a>(
        &'a self,
        value: &'a Value,
        loose: &'a BTreeSet<String>,
    ) -> Option<(&'a str, &'a str)> {
        let mut members = value.as_object().into_iter().flatten();
        let named = members.find_map(|(key, member)| match self.members.get(key) {
            Some(inner) => inner.lookalike(member, loose),
            None => twin_of(key, self.members.keys()),
        });
        named.or_else(|| (self.is_whole && !loose.is_empty()).then(|| loose_lookalike(value, loose))?)
    }
}

fn loose_lookalike<'a>(value: &'a Value, loose: &'a BTreeSet<String>) -> Option<(&'a str, &'a str)> {
    spend(4);
    match value {
        Value::Array(items) => items.iter().find_map(|item| loose_lookalike(item, loose)),
        Value::Object(members) => members.iter().find_map(|(key, member)| {
            twin_of(key, loose.iter())
                .filter(|_| !loose.contains(key))
                .or_else(|| loose_lookalike(member, loose))
        }),
        _ => None,
    }
}

fn twin_of<'a>(key: &'a str, mut read: impl Iterator<Item = &'a String>) -> Option<(&'a str, &'a str)> {
    let steps = if key.is_ascii() { 12 } else { 60 } + key.len() / 16;
    let is_twin = |name: &&String| {
        spend(steps);
        same_but_for_case(name, key)
    };
    read.find(is_twin).map(|name| (key, name.as_str()))
}
