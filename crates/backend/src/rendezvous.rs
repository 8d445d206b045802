use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;

use tokio::sync::oneshot;

use crate::lock;

/// Where a running request waits for something that another request brings.
pub struct Rendezvous<K, T>(Mutex<HashMap<K, oneshot::Sender<T>>>);

impl<K, T> Default for Rendezvous<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash + Clone, T> Rendezvous<K, T> {
    /// The key is registered at once, and until the future is dropped. A later wait for it takes its place.
    pub fn wait(&self, key: K) -> impl Future<Output = T> {
        let (sender, receiver) = oneshot::channel();
        lock(&self.0).insert(key.clone(), sender);
        let mut waiting = Waiting { rendezvous: self, key, receiver };
        async move {
            match waiting.receive().await {
                Some(value) => value,
                None => std::future::pending().await,
            }
        }
    }

    /// What nobody waits for is dropped.
    pub fn deliver(&self, key: &K, value: T) {
        if let Some(sender) = lock(&self.0).remove(key) {
            _ = sender.send(value);
        }
    }
}

struct Waiting<'a, K: Eq + Hash, T> {
    rendezvous: &'a Rendezvous<K, T>,
    key: K,
    receiver: oneshot::Receiver<T>,
}

impl<K: Eq + Hash, T> Waiting<'_, K, T> {
    async fn receive(&mut self) -> Option<T> {
        (&mut self.receiver).await.ok()
    }
}

impl<K: Eq + Hash, T> Drop for Waiting<'_, K, T> {
    fn drop(&mut self) {
        self.receiver.close();
        let mut senders = lock(&self.rendezvous.0);
        if senders.get(&self.key).is_some_and(oneshot::Sender::is_closed) {
            senders.remove(&self.key);
        }
    }
}
