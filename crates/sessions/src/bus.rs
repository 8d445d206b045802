//! Where a running call waits for something that another request brings, on this replica or any other.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use authn::Principal;
use model::digest::of_parts;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::{Store, Topic};
use supervisor::Supervisor;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use uuid::Uuid;
use vault::{Handle, Vault};

/// What one mailbox keeps for a reader that has fallen behind, beside the newest message.
const MAX_UNREAD_BYTES: usize = 1024 * 1024;
const MAX_UNREAD_MESSAGES: usize = 1024;

pub struct ReplicaBus {
    store: Store,
    vault: Arc<Vault>,
    slots: Mutex<HashMap<Uuid, Arc<Slot>>>,
    /// The calls that this replica holds open between a client's requests.
    pub held: TaskTracker,
}

/// Only its own principal's requests can name it.
#[derive(Clone)]
pub struct Address {
    holder: Principal,
    id: Uuid,
}

/// Takes an address's messages until it is dropped, or a later one takes its place.
pub struct Mailbox {
    bus: Arc<ReplicaBus>,
    address: Address,
    slot: Arc<Slot>,
}

#[derive(Default)]
struct Slot {
    encrypted: Mutex<VecDeque<Vec<u8>>>,
    arrived: Notify,
}

impl Address {
    /// Of a question that a session-era client was asked. `id` is JSON text.
    pub fn of_question(holder: &Principal, id: &str) -> Self {
        Self::new(holder, "question", Uuid::nil(), id)
    }

    /// Of a session-era client's running request, for cancelling it. `id` is JSON text.
    pub fn of_request(holder: &Principal, session: Option<Uuid>, id: &str) -> Self {
        Self::new(holder, "request", session.unwrap_or_default(), id)
    }

    pub fn new(holder: &Principal, purpose: &str, scope: Uuid, name: &str) -> Self {
        let hash =
            of_parts(&[&holder.id, purpose, scope.simple().encode_lower(&mut Uuid::encode_buffer()), name]);
        let id = *hash.first_chunk().expect("a digest is longer");
        Self { holder: holder.clone(), id: Uuid::from_bytes(id) }
    }
}

impl ReplicaBus {
    pub fn start(store: Store, vault: Arc<Vault>, supervisor: &Supervisor) -> Arc<Self> {
        let bus = Arc::new(Self { store, vault, slots: Mutex::default(), held: TaskTracker::new() });
        supervisor.spawn("replica messages", bus.clone(), Self::collect);
        bus
    }

    pub fn open(self: &Arc<Self>, address: Address) -> Mailbox {
        let slot = Arc::<Slot>::default();
        self.slots.lock().insert(address.id, slot.clone());
        Mailbox { bus: self.clone(), address, slot }
    }

    /// What nobody takes, or is over its principal's quota, is dropped.
    pub async fn send(&self, address: &Address, message: &impl Serialize) -> Result<(), store::Error> {
        match self.hand_over(address, message) {
            None => Ok(()),
            Some(encrypted) => {
                self.store.add_message(address.id, &address.holder.id, &encrypted).await.map(drop)
            }
        }
    }

    /// Reaches only this replica.
    pub fn send_here(&self, address: &Address, message: &impl Serialize) {
        self.hand_over(address, message);
    }

    /// Resolves once no call is held open for a client's answers.
    pub async fn drained(&self) {
        self.held.close();
        self.held.wait().await;
    }

    /// Gives the message back, encrypted, if nobody here waits for it.
    fn hand_over(&self, address: &Address, message: &impl Serialize) -> Option<Vec<u8>> {
        let encrypted =
            self.vault.encrypt_held(Handle::Message, &address.holder, &address.id.to_string(), message);
        let Some(slot) = self.slot(address.id) else { return Some(encrypted) };
        slot.add([encrypted]);
        None
    }

    fn slot(&self, id: Uuid) -> Option<Arc<Slot>> {
        self.slots.lock().get(&id).cloned()
    }

    /// An outage of the database is reported where the configuration is followed.
    async fn collect(self: Arc<Self>) {
        let mut notices = self.store.follow(Topic::Messages);
        loop {
            let addresses = match notices.next().await {
                Some(address) => vec![address],
                None if self.slots.lock().is_empty() => continue,
                None => self.store.message_addresses().await.unwrap_or_default(),
            };
            for address in addresses {
                if let Some(slot) = self.slot(address) {
                    slot.add(self.store.take_messages(address).await.unwrap_or_default());
                }
            }
        }
    }
}

impl Slot {
    /// The oldest make way. Those are notices, since an answer or a result comes last.
    fn add(&self, messages: impl IntoIterator<Item = Vec<u8>>) {
        let mut unread = self.encrypted.lock();
        unread.extend(messages);
        let mut bytes = 0;
        let earlier = unread.iter().rev().skip(1).take(MAX_UNREAD_MESSAGES).take_while(|message| {
            bytes += message.len();
            bytes <= MAX_UNREAD_BYTES
        });
        let surplus = unread.len().saturating_sub(earlier.count() + 1);
        unread.drain(..surplus);
        self.arrived.notify_one();
    }
}

impl Mailbox {
    /// Safe to abandon and call again.
    pub async fn next<T: DeserializeOwned>(&self) -> T {
        let (Address { holder, id }, vault) = (&self.address, &self.bus.vault);
        loop {
            let encrypted = self.slot.encrypted.lock().pop_front();
            match encrypted
                .map(|encrypted| vault.decrypt_held(Handle::Message, holder, &id.to_string(), &encrypted))
            {
                Some(Some(message)) => return message,
                Some(None) => tracing::warn!("a message from another replica can't be read"),
                None => self.slot.arrived.notified().await,
            }
        }
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        let mut slots = self.bus.slots.lock();
        if slots.get(&self.address.id).is_some_and(|slot| Arc::ptr_eq(slot, &self.slot)) {
            slots.remove(&self.address.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mailbox_that_is_not_read_keeps_the_newest_messages() {
        for (count, size, kept) in [(3, 10, 3), (5000, 10, 1025), (5, 400_000, 3), (2, 5_000_000, 1)] {
            let slot = Slot::default();
            slot.add((0..count).map(|number| vec![u8::from(number + 1 == count); size]));
            let unread = slot.encrypted.lock();
            assert_eq!((unread.len(), unread[kept - 1][0]), (kept, 1));
        }
    }
}
