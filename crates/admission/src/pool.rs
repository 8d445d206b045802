//! A bounded amount of something, shared fairly.
//!
//! What one holder may have shrinks with the square of what is left free. One alone can use most of a pool, several
//! that keep asking end up with equal parts, and some is left for a newcomer even after dozens have taken all they can.

mod ledger;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock};

use foldhash::quality::RandomState;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::ledger::{Grant, Ledger, Waiter};

/// Seeded at random, so that nobody can choose a name that collides with another's.
static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Clone)]
pub struct Pool(Arc<Mutex<Ledger>>);

/// Someone that a claim is counted against, such as a caller or a server.
#[derive(Clone, Copy, Debug)]
pub struct Holder {
    key: u64,
    percent: u8,
    may_overdraw: bool,
}

/// A claim must fit the share of each. The first is the one by which those who wait take turns.
#[derive(Clone, Copy, Debug)]
pub struct Holders(pub Holder, pub Option<Holder>);

/// A part of a pool, which is given back when it is dropped.
pub struct Claim {
    pool: Pool,
    holders: Holders,
    size: usize,
    /// What it has on top of the pool's capacity, if it was given an overdraft.
    overdraft: Option<usize>,
}

/// Too many wait already, or the place was given to a holder that has fewer.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("too many are waiting")]
pub struct QueueFull;

impl Holder {
    /// Alone in a pool, it may have three quarters.
    pub fn new(name: impl Hash) -> Self {
        Self { key: KEYS.hash_one(name), percent: 75, may_overdraw: true }
    }

    /// How much of a pool it may have when it is alone there. With 100, only the order of waiting is fair.
    pub fn up_to(self, percent: u8) -> Self {
        Self { percent, ..self }
    }

    /// The two together, such as one caller's calls to one server.
    pub fn at(self, other: Self) -> Self {
        Self::new((self.key, other.key))
    }

    pub fn and(self, other: Self) -> Holders {
        Holders(self, Some(other))
    }
}

impl From<Holder> for Holders {
    fn from(holder: Holder) -> Self {
        Self(holder, None)
    }
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Ledger::new(capacity))))
    }

    /// Once this many wait, a newcomer takes the last place of whoever has most, or else is refused.
    pub fn with_queue(self, places: usize) -> Self {
        self.0.lock().max_waiting = places;
        self
    }

    /// For claims that grow, which could otherwise each wait for room that the others hold. This many, each of another
    /// holder, may grow past the capacity.
    pub fn with_overdrafts(self, count: usize) -> Self {
        self.0.lock().max_overdrafts = count;
        self
    }

    /// Of nothing yet.
    pub fn empty_claim(&self, holders: impl Into<Holders>) -> Claim {
        Claim { pool: self.clone(), holders: holders.into(), size: 0, overdraft: None }
    }

    pub fn try_claim(&self, holders: impl Into<Holders>, size: usize) -> Option<Claim> {
        let mut claim = self.empty_claim(holders);
        claim.try_grow(size).then_some(claim)
    }

    /// Waits for its turn. Safe to abandon.
    pub async fn claim(&self, holders: impl Into<Holders>, size: usize) -> Result<Claim, QueueFull> {
        let mut claim = self.empty_claim(holders);
        claim.grow(size).await.map(|()| claim)
    }

    /// For a claim that will not grow, and so can always wait.
    pub(crate) async fn claim_without_overdraft(
        &self,
        holder: Holder,
        size: usize,
    ) -> Result<Claim, QueueFull> {
        self.claim(Holder { may_overdraw: false, ..holder }, size).await
    }

    pub fn capacity(&self) -> usize {
        self.0.lock().capacity
    }

    /// With the overdrafts.
    pub fn used(&self) -> usize {
        let ledger = self.0.lock();
        ledger.used + ledger.overdrawn
    }

    pub fn held_by(&self, holder: Holder) -> usize {
        self.0.lock().held_by(holder)
    }

    /// Whether a claim of one more would be refused now, with no place to wait.
    pub fn is_full_for(&self, holder: Holder) -> bool {
        self.0.lock().is_full_for(holder.into())
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().waiting
    }

    /// After the lock is released, since a claim that nobody waits for any more gives itself back.
    fn hand_out(&self, grants: Vec<Grant>) {
        for Grant { waiter: Waiter { holders, granted, .. }, size, overdraft } in grants {
            _ = granted.send(Claim { pool: self.clone(), holders, size, overdraft });
        }
    }
}

impl Claim {
    pub fn size(&self) -> usize {
        self.size + self.overdraft.unwrap_or_default()
    }

    pub fn try_grow(&mut self, more: usize) -> bool {
        if self.overdraft.is_some() {
            self.force(more);
            return true;
        }
        let taken = self.pool.0.lock().try_take(self.holders, self.size, more);
        taken.inspect(|taken| self.size += taken).is_some()
    }

    /// Waits for its turn. Safe to abandon.
    pub async fn grow(&mut self, more: usize) -> Result<(), QueueFull> {
        if self.try_grow(more) {
            return Ok(());
        }
        let (granted, grant) = oneshot::channel();
        let (place, grants) = {
            let mut ledger = self.pool.0.lock();
            let number = ledger.enqueue(self.holders, self.size, more, granted)?;
            (Place { pool: &self.pool, holders: self.holders, number }, ledger.grant())
        };
        self.pool.hand_out(grants);
        let mut extra = grant.await.map_err(|_| QueueFull)?;
        drop(place);
        self.size += std::mem::take(&mut extra.size);
        self.overdraft = extra.overdraft.take();
        Ok(())
    }

    /// Makes a claim of its own of a part of this one.
    pub fn split_off(&mut self, size: usize) -> Self {
        let size = size.min(self.size);
        self.size -= size;
        Self { pool: self.pool.clone(), holders: self.holders, size, overdraft: None }
    }

    /// For what exists already, whether there is room or not.
    pub fn force(&mut self, more: usize) {
        let mut ledger = self.pool.0.lock();
        match &mut self.overdraft {
            Some(overdraft) => (*overdraft, ledger.overdrawn) = (*overdraft + more, ledger.overdrawn + more),
            None => {
                ledger.add(self.holders, more);
                self.size += more;
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.size > 0 || self.overdraft.is_some() {
            let grants = self.pool.0.lock().release(self.holders, self.size, self.overdraft);
            self.pool.hand_out(grants);
        }
    }
}

/// In the queue, until it is dropped.
struct Place<'a> {
    pool: &'a Pool,
    holders: Holders,
    number: u64,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let grants = self.pool.0.lock().leave(self.holders, self.number);
        self.pool.hand_out(grants);
    }
}
