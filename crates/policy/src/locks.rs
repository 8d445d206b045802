use std::collections::{HashMap, HashSet};

use model::{Identity, Lock, LockKind, ToolPattern};

use crate::Target;
use crate::access::decoded_uri;
use crate::pattern::PatternIndex;

/// The locks in force.
#[derive(Default)]
pub struct Locks {
    /// Oldest first.
    all: Vec<Lock>,
    on_items: PatternIndex<usize>,
    /// The ids of all that are not on a caller, run together.
    item_ids: String,
    servers: HashSet<String>,
    on_principals: HashMap<String, usize>,
    on_clients: HashMap<String, usize>,
    on_writes: Option<usize>,
}

impl Locks {
    pub fn new(all: Vec<Lock>) -> Self {
        let mut locks = Self::default();
        for (index, Lock { id, kind, target, .. }) in all.iter().enumerate() {
            let target = target.clone().unwrap_or_default();
            let patterns = |text: String| Vec::from_iter(text.parse::<ToolPattern>());
            if !matches!(kind, LockKind::Principal | LockKind::Client) {
                locks.item_ids += id;
            }
            match kind {
                LockKind::Server => {
                    locks.on_items.insert(&patterns(format!("{target}/*")), None, index);
                    locks.servers.insert(target);
                }
                LockKind::Tool => locks.on_items.insert(&patterns(target), None, index),
                LockKind::Principal => _ = locks.on_principals.insert(target, index),
                LockKind::Client => {
                    // A key may be named by its id alone, as the list of keys shows it.
                    if Self::may_be_key_id(&target) {
                        locks.on_clients.insert(format!("key:{target}"), index);
                    }
                    locks.on_clients.insert(target, index);
                }
                LockKind::Writes => locks.on_writes = Some(index),
            }
        }
        Self { all, ..locks }
    }

    pub fn may_be_key_id(text: &str) -> bool {
        text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn all(&self) -> &[Lock] {
        &self.all
    }

    pub fn on_server(&self, server: &str) -> bool {
        self.servers.contains(server)
    }

    /// Whether both keep the same from this caller.
    pub fn are_alike_for(&self, other: &Self, caller: &Identity) -> bool {
        self.item_ids == other.item_ids
            && self.on_caller(caller).is_some() == other.on_caller(caller).is_some()
    }

    pub fn on_caller(&self, caller: &Identity) -> Option<&Lock> {
        let of_client = || self.on_clients.get(caller.client.as_ref()?);
        let of_claimed_client = || self.on_clients.get(caller.unverified_client()?);
        self.on_principals
            .get(&caller.id)
            .or_else(of_client)
            .or_else(of_claimed_client)
            .map(|index| &self.all[*index])
    }

    pub fn on(&self, Target { server, item, aliases, hints }: Target<'_>) -> Option<&Lock> {
        self.all.first()?;
        let decoded = decoded_uri(item);
        let other_names = decoded.iter().chain(aliases);
        let mut readings = [item].into_iter().chain(other_names.map(|name| item.kind.named(name)));
        let named =
            readings.find_map(|item| self.on_items.find(server, item, None).first().copied().copied());
        named.or(self.on_writes.filter(|_| !hints.read_only)).map(|index| &self.all[index])
    }
}
