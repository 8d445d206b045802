//! Principals' own sessions with one server, and which of them makes way when there are too many.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use model::ServerName;
use parking_lot::Mutex;
use protocol::Capabilities;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

use crate::failure::Failure;
use crate::kinds::mcp::reset::{Ending, Reset};
use crate::kinds::mcp::session::Session;

/// Someone with a few clients has this many, and is treated like someone with one.
const MODEST: usize = 4;
const REMEMBERED_ENDINGS: usize = 100_000;

/// What tells one principal's sessions apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// Empty unless each caller has a credential of its own.
    pub account: String,
    pub capabilities: Capabilities,
}

pub(super) struct Table {
    server: ServerName,
    capacity: usize,
    /// What the sessions are to the operator.
    what: &'static str,
    slots: Mutex<Slots>,
    /// Until their principal opens the next session.
    endings: std::sync::OnceLock<Cache<(String, Variant), Ending>>,
}

#[derive(Default)]
struct Slots {
    by_principal: HashMap<String, Vec<Arc<Slot>>>,
    count: usize,
}

struct Slot {
    variant: Variant,
    session: OnceCell<Arc<Session>>,
}

/// How readily a slot makes way. The greatest does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Live { held: usize, is_idle: bool, last_used: Reverse<Instant> },
    Vacant,
}

impl Table {
    pub fn new(server: &ServerName, capacity: usize, what: &'static str) -> Self {
        Self { server: server.clone(), capacity, what, slots: Mutex::default(), endings: Default::default() }
    }

    /// Opens it once, however many ask.
    pub async fn get_or_open(
        &self,
        principal: &str,
        variant: Variant,
        opening: impl Future<Output = Result<Session, Failure>>,
    ) -> Result<Arc<Session>, Failure> {
        let slot = self.slot(principal, variant)?;
        let opening = || async {
            let mut session = opening.await?;
            let key = (principal.to_owned(), slot.variant.clone());
            session.reset =
                Reset::after(self.endings.get().and_then(|endings| Some(endings.remove(&key)?.1)));
            Ok::<_, Failure>(Arc::new(session))
        };
        let session = slot.session.get_or_try_init(opening).await?;
        session.note_use();
        Ok(session.clone())
    }

    pub fn end_idle(&self, idle_timeout: Duration) {
        let Slots { by_principal, count } = &mut *self.slots.lock();
        by_principal.retain(|principal, slots| {
            slots.retain(|slot| {
                let is_over =
                    is_idle(slot) && slot.live().is_none_or(|session| session.is_idle_for(idle_timeout));
                if is_over {
                    self.remember(principal, slot, Ending::Idle);
                    *count -= 1;
                }
                !is_over
            });
            !slots.is_empty()
        });
    }

    pub fn clear(&self) {
        *self.slots.lock() = Slots::default();
    }

    fn slot(&self, principal: &str, variant: Variant) -> Result<Arc<Slot>, Failure> {
        let mut slots = self.slots.lock();
        let new = |variant| Arc::new(Slot { variant, session: OnceCell::new() });
        let own = slots.by_principal.get_mut(principal).map_or(&mut [][..], Vec::as_mut_slice);
        let held = own.len();
        if let Some(slot) = own.iter_mut().find(|slot| slot.variant == variant) {
            if slot.session.initialized() && slot.live().is_none() {
                *slot = new(variant);
            }
            return Ok(slot.clone());
        }
        if slots.count >= self.capacity {
            self.make_way(&mut slots, principal, held).ok_or(Failure::Busy(self.capacity, self.what))?;
        }
        let slot = new(variant);
        slots.by_principal.entry(principal.to_owned()).or_default().push(slot.clone());
        slots.count += 1;
        Ok(slot)
    }

    /// Ends the longest idle session of whoever has the most, for a principal that has `asker_holds`.
    fn make_way(&self, slots: &mut Slots, asker: &str, asker_holds: usize) -> Option<()> {
        let wanted = (asker_holds + 1).max(MODEST);
        let rank = |slot: &Arc<Slot>, held: usize| {
            let is_idle = is_idle(slot);
            let Some(session) = slot.live() else { return is_idle.then_some(Rank::Vacant) };
            // One that is in use goes only if its holder has more than its share, or hanging calls could keep everyone out.
            (held > wanted || (held == wanted && is_idle)).then(|| Rank::Live {
                held,
                is_idle,
                last_used: Reverse(*session.last_used.lock()),
            })
        };
        let candidates = slots.by_principal.iter().flat_map(|(principal, own)| {
            let held = if principal == asker { wanted } else { own.len().max(MODEST) };
            own.iter()
                .enumerate()
                .filter_map(move |(index, slot)| Some((rank(slot, held)?, principal, index)))
        });
        let (principal, index) = candidates.max().map(|(_, principal, index)| (principal.clone(), index))?;

        let own = slots.by_principal.get_mut(&principal)?;
        let slot = own.swap_remove(index);
        if own.is_empty() {
            slots.by_principal.remove(&principal);
        }
        slots.count -= 1;
        self.remember(&principal, &slot, Ending::MadeWay);
        if let Some(session) = slot.live() {
            tracing::info!(server = %self.server, principal, limit = self.capacity, "a session is ended to make way for another");
            session.connection.close("its session was ended to make way for another caller's");
        }
        Some(())
    }

    fn remember(&self, principal: &str, slot: &Slot, ending: Ending) {
        if slot.live().is_some_and(|session| session.may_have_state()) {
            let endings = self.endings.get_or_init(|| Cache::new(REMEMBERED_ENDINGS));
            endings.insert((principal.to_owned(), slot.variant.clone()), ending);
        }
    }
}

impl Slot {
    fn live(&self) -> Option<&Arc<Session>> {
        self.session.get().filter(|session| !session.connection.closed.is_cancelled())
    }
}

/// Whoever opens a session holds its slot, and every call and subscription holds the session.
fn is_idle(slot: &Arc<Slot>) -> bool {
    Arc::strong_count(slot) == 1 && slot.live().is_none_or(|session| Arc::strong_count(session) == 1)
}
