//! An approval that a call has spent, and that returns to its caller unless the call is sent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use model::ApprovalState;
use store::Store;
use tokio::runtime::Handle;

use super::Ticket;

/// Spending adds this to the approval's version. Giving back takes it off and adds one, so the round's ticket is good
/// again, but no version comes twice, and giving back a second time can't undo a later use.
const ROUND: i64 = 1 << 32;

/// The database may be why the call was not sent, so giving back outlasts a short outage.
const RESTORE_ATTEMPTS: usize = 60;
const RESTORE_PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Redeemed {
    pub ticket: Ticket,
    store: Store,
    is_settled: AtomicBool,
}

impl Redeemed {
    /// `None` if another request spent it first. It runs as a task, since the commit can outlive a caller who
    /// hangs up, and dropping the task's output then gives the approval back.
    pub(super) async fn spend(store: Store, ticket: Ticket) -> Result<Option<Self>, store::Error> {
        let spending = tokio::spawn(async move {
            let last = if ticket.is_first_round { ticket.version } else { ticket.version | (ROUND - 1) };
            let spent =
                store.shift_approval(ticket.key(), ticket.version..=last, ROUND, ApprovalState::Used).await?;
            Ok(spent.map(|version| Self {
                ticket: Ticket { version, ..ticket },
                store,
                is_settled: false.into(),
            }))
        });
        spending.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
    }

    /// What the caller brings back with its answers. If this round has not run, that is what it came with.
    pub fn next_ticket(&self, has_run: bool) -> Option<Ticket> {
        let ticket = self.ticket.clone();
        match has_run {
            true => Some(Ticket { is_first_round: false, ..ticket }),
            false => (!ticket.is_first_round).then(|| Ticket { version: ticket.version - ROUND, ..ticket }),
        }
    }

    pub fn keep(&self) {
        self.is_settled.store(true, Ordering::Relaxed);
    }

    pub async fn restore(&self) {
        if !self.is_settled.load(Ordering::Relaxed) && restore(&self.store, &self.ticket).await {
            self.is_settled.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Redeemed {
    fn drop(&mut self) {
        let (false, Ok(runtime)) = (*self.is_settled.get_mut(), Handle::try_current()) else { return };
        let (store, ticket) = (self.store.clone(), self.ticket.clone());
        runtime.spawn(async move {
            for _ in 0..RESTORE_ATTEMPTS {
                if restore(&store, &ticket).await {
                    return;
                }
                tokio::time::sleep(RESTORE_PAUSE).await;
            }
            tracing::warn!(approval = ticket.id, "cannot give back the approval of a call that did not run");
        });
    }
}

/// False if it is worth another try.
async fn restore(store: &Store, ticket: &Ticket) -> bool {
    // After the first round the tool has begun to run, so the approval is good only for going on.
    let state = if ticket.is_first_round { ApprovalState::Approved } else { ApprovalState::Used };
    store.shift_approval(ticket.key(), ticket.version..=ticket.version, 1 - ROUND, state).await.is_ok()
}
