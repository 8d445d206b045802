//! The memory of running scripts. A script can hold its memory for minutes, so when there is too little, the caller
//! who has the most loses a script, and not the caller who happens to ask.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use admission::{Claim, Holder, memory};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// What an engine takes before its script has any values.
const ENGINE_BYTES: usize = 4 * 1024 * 1024;

/// Bound (Scripts): How long a script waits for memory, to start or to grow.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Most scripts end sooner than this, and then nobody needs to be stopped.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Shares(Mutex<Vec<Weak<Tenant>>>);

/// One script's.
pub(crate) struct Share {
    claim: Claim,
    tenant: Arc<Tenant>,
}

struct Tenant {
    caller: String,
    bytes: AtomicUsize,
    evicted: CancellationToken,
}

impl Shares {
    /// Outer scripts leave some of a caller's share, since they wait for the nested ones.
    pub async fn admit(&self, caller: &str, is_nested: bool) -> Option<Share> {
        let (holder, pool) = (Holder::new(caller), &memory().scripts);
        let claiming = async {
            let _room = match is_nested {
                true => None,
                false => Some(pool.claim(holder.up_to(50), ENGINE_BYTES).await.ok()?),
            };
            pool.claim(holder, ENGINE_BYTES).await.ok()
        };
        let claim = self.making_room(caller, ENGINE_BYTES, claiming).await?;
        let tenant = Arc::new(Tenant {
            caller: caller.into(),
            bytes: ENGINE_BYTES.into(),
            evicted: CancellationToken::new(),
        });
        let mut all = self.0.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&tenant));
        Some(Share { claim, tenant })
    }

    /// Waits until the share has so many bytes. False if it can't.
    pub async fn grow(&self, share: &mut Share, bytes: usize) -> bool {
        let more = bytes.saturating_sub(share.claim.size());
        let growing = async { share.claim.grow(more).await.ok() };
        let waiting = self.making_room(&share.tenant.caller, more, growing);
        share.tenant.evicted.run_until_cancelled(waiting).await.flatten().is_some() && share.try_grow(bytes)
    }

    async fn making_room<T>(
        &self,
        caller: &str,
        more: usize,
        claiming: impl Future<Output = Option<T>>,
    ) -> Option<T> {
        let mut claiming = std::pin::pin!(claiming);
        let trying = async {
            let mut patience = PATIENCE;
            loop {
                match timeout(patience, &mut claiming).await {
                    Ok(claimed) => return claimed,
                    Err(_) => self.evict_for(caller, more),
                }
                patience = PATIENCE / 10;
            }
        };
        timeout(LONGEST_WAIT, trying).await.ok().flatten()
    }

    /// Stops the largest script of the caller who has the most, if that is more than `caller` would have.
    fn evict_for(&self, caller: &str, more: usize) {
        let tenants = Vec::from_iter(self.0.lock().iter().filter_map(Weak::upgrade));
        let (bytes, mut totals) =
            (|tenant: &Tenant| tenant.bytes.load(Ordering::Relaxed), HashMap::<&str, usize>::new());
        tenants.iter().for_each(|tenant| *totals.entry(&tenant.caller).or_default() += bytes(tenant));
        // With less of a lead, two callers with equal shares would stop each other's scripts in turn.
        let least = totals.get(caller).unwrap_or(&0) + more + ENGINE_BYTES;
        let richer = tenants.iter().filter(|tenant| totals[tenant.caller.as_str()] > least);
        richer
            .max_by_key(|tenant| (totals[tenant.caller.as_str()], bytes(tenant)))
            .inspect(|tenant| tenant.evicted.cancel());
    }
}

impl Share {
    /// To so many bytes, if there is room now.
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let has_room = self.claim.try_grow(bytes.saturating_sub(self.claim.size()));
        self.tenant.bytes.store(self.claim.size(), Ordering::Relaxed);
        has_room
    }

    pub fn is_evicted(&self) -> bool {
        self.tenant.evicted.is_cancelled()
    }
}
