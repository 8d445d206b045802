//! Around a rotation a server knows both secrets, and may repeat either one to a call that was sent with the other.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use bytes::Bytes;
use parking_lot::Mutex;

use super::short::Scope;
use super::{Beside, Credential, Hidden};

/// Bound (Backends): The time that a server's replaced secret is still kept out of its replies.
const HIDDEN_FOR: Duration = Duration::from_secs(3600);
/// Bound (Backends): Rotations of one server whose secrets are still kept out of its replies. The oldest make way.
const MAX_ROTATIONS: usize = 16;

/// The secrets that the same server has had before this backend, or has been given since.
#[derive(Default)]
pub(super) struct Rotated {
    /// Each with the time of its rotation.
    secrets: ArcSwap<Vec<(Instant, Arc<Hidden>)>>,
    /// Earlier backends, for as long as they have running calls.
    predecessors: Mutex<Vec<Weak<Beside>>>,
}

impl Rotated {
    fn add(&self, hidden: &Hidden) {
        let mut secrets = Vec::clone(&self.secrets.load());
        secrets.push((Instant::now(), Arc::new(Hidden::joined([hidden]))));
        secrets.drain(..secrets.len().saturating_sub(MAX_ROTATIONS));
        self.secrets.store(secrets.into());
    }
}

impl Credential {
    /// Both are the fixed credentials of one server. From now on each backend also hides the other's secrets.
    pub fn succeed(&self, old: &Self, has_new_secrets: bool) {
        let (Some(ours), Some(theirs)) = (&self.beside, &old.beside) else { return };
        let mut earlier = Vec::from_iter(theirs.rotated.predecessors.lock().iter().filter_map(Weak::upgrade));
        earlier.push(theirs.clone());
        *ours.rotated.predecessors.lock() = earlier.iter().map(Arc::downgrade).collect();
        ours.rotated.secrets.store(theirs.rotated.secrets.load_full());
        if has_new_secrets {
            ours.rotated.add(&old.hidden);
            earlier.iter().for_each(|beside| beside.rotated.add(&self.hidden));
        }
    }

    /// All at once, or a secret that begins with another would be left half visible.
    pub(super) fn hide(&self, reply: Bytes, scope: Scope) -> Bytes {
        let rotated = self.beside.as_ref().map(|beside| beside.rotated.secrets.load());
        let recent =
            rotated.iter().flat_map(|secrets| secrets.iter()).filter(|(time, _)| time.elapsed() < HIDDEN_FOR);
        let mut others = recent.map(|(_, hidden)| &**hidden).peekable();
        match others.peek() {
            None => self.hidden.remove(reply, scope),
            Some(_) => Hidden::joined(others.chain([&self.hidden])).remove(reply, scope),
        }
    }
}

impl Hidden {
    fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.long.extend_from_slice(&part.long);
            all.short.extend(&part.short);
        }
        all
    }
}
