//! What a call spends before it runs. However the call ends, a dropped connection included, it gets all of that
//! back unless the tool may have run.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::steps::approval::Redeemed;
use crate::steps::limit::{Charge, Limiter};

pub(crate) struct Spending<'a> {
    limiter: &'a Limiter,
    /// Empty once it is given back.
    charge: Mutex<Charge>,
    pub approval: Option<Redeemed>,
    pub is_sent: AtomicBool,
}

impl<'a> Spending<'a> {
    pub fn new(limiter: &'a Limiter, charge: Charge) -> Self {
        Self { limiter, charge: charge.into(), approval: None, is_sent: AtomicBool::new(false) }
    }

    pub fn may_have_run(&self) -> bool {
        self.is_sent.load(Ordering::Relaxed)
    }

    /// For a call that is known not to have run. It waits for the store, since the caller may retry at once, on any replica.
    pub async fn give_back(&self) {
        self.is_sent.store(false, Ordering::Relaxed);
        let charge = std::mem::take(&mut *self.charge.lock());
        Box::pin(self.limiter.refund_to_all(charge)).await;
        if let Some(approval) = &self.approval {
            Box::pin(approval.restore()).await;
        }
    }
}

impl Drop for Spending<'_> {
    fn drop(&mut self) {
        match (self.may_have_run(), &self.approval) {
            (true, Some(approval)) => approval.keep(),
            (true, None) => {}
            (false, _) => self.limiter.refund(std::mem::take(self.charge.get_mut())),
        }
    }
}
