//! Pauses between the starts of a process that keeps dying. Each principal's are its own.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A process that ends sooner than this counts towards a pause before the next.
const HEALTHY_LIFETIME: Duration = Duration::from_secs(10);
const FREE_RESTARTS: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const REMEMBERED_FOR: Duration = LONGEST_PAUSE.saturating_mul(2);

/// By principal, or `None` for the gateway's own process.
#[derive(Default)]
pub(super) struct BackOff(Mutex<HashMap<Option<String>, Crashes>>);

struct Crashes {
    in_a_row: u32,
    last_at: Instant,
    stderr: String,
}

impl BackOff {
    /// How long until the next start, and the end of the last process's standard error.
    pub fn pause(&self, principal: &Option<String>) -> Option<(Duration, String)> {
        let all = self.0.lock();
        let Crashes { in_a_row, last_at, stderr } = all.get(principal)?;
        let paid = in_a_row.checked_sub(FREE_RESTARTS + 1)?;
        let pause = LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.pow(paid.min(10))).checked_sub(last_at.elapsed())?;
        Some((pause, stderr.clone()))
    }

    /// `crash` is the standard error of a process that ended by itself.
    pub fn note_end(&self, principal: Option<String>, lifetime: Duration, crash: Option<String>) {
        let mut all = self.0.lock();
        all.retain(|_, crashes| crashes.last_at.elapsed() < REMEMBERED_FOR);
        if lifetime >= HEALTHY_LIFETIME {
            all.remove(&principal);
        } else if let Some(stderr) = crash {
            let in_a_row = all.get(&principal).map_or(0, |crashes| crashes.in_a_row) + 1;
            all.insert(principal, Crashes { in_a_row, last_at: Instant::now(), stderr });
        }
    }
}
