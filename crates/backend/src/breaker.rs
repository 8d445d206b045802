//! A circuit breaker: after a run of failures, calls are refused at once, and one is let through now and then.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use crate::failure::Failure;
use crate::lock;

const FAILURES_TO_OPEN: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    failures_in_a_row: u32,
    /// When the next trial call may go, and the pause that led there.
    open: Option<(Instant, Duration)>,
    last_failure: Option<(DateTime<Utc>, String)>,
}

#[derive(Debug)]
pub struct Incident {
    pub time: DateTime<Utc>,
    pub error: String,
    /// No call has succeeded since.
    pub is_ongoing: bool,
    pub is_open: bool,
}

impl Breaker {
    pub fn admit(&self) -> Result<(), Failure> {
        let mut state = lock(&self.0);
        let Some((trial_at, pause)) = state.open else { return Ok(()) };
        let now = Instant::now();
        if now < trial_at {
            return Err(Failure::BreakerOpen(trial_at - now));
        }
        // Counted as failed in advance, so that a trial that is abandoned blocks nothing.
        let pause = LONGEST_PAUSE.min(pause * 2);
        state.open = Some((now + pause, pause));
        Ok(())
    }

    /// Any answer, even a refusal, shows that the backend is up.
    pub fn observe(&self, failure: Option<&Failure>) {
        // These never reached the backend, so they say nothing of it.
        if matches!(
            failure.map(Failure::cause),
            Some(Failure::BadArguments(_) | Failure::NotParked | Failure::Busy(..) | Failure::Token(_))
        ) {
            return;
        }
        let mut state = lock(&self.0);
        let Some(failure) = failure
            .filter(|failure| failure.is_transient() || matches!(failure.cause(), Failure::TimedOut(_)))
        else {
            (state.failures_in_a_row, state.open) = (0, None);
            return;
        };
        state.failures_in_a_row = state.failures_in_a_row.saturating_add(1);
        state.last_failure = Some((Utc::now(), failure.to_string()));
        if state.failures_in_a_row == FAILURES_TO_OPEN {
            state.open = Some((Instant::now() + FIRST_PAUSE, FIRST_PAUSE));
        }
    }

    pub fn incident(&self) -> Option<Incident> {
        let state = lock(&self.0);
        let (time, error) = state.last_failure.clone()?;
        Some(Incident { time, error, is_ongoing: state.failures_in_a_row > 0, is_open: state.open.is_some() })
    }
}
