//! How a backend's recent calls went, and circuit breakers: after a run of outages, calls are refused at once, and one
//! is let through now and then.
//!
//! A caller's own arguments can make a backend hang or crash, so each caller has a circuit of its own. The circuit for
//! everyone opens only on what no one caller can bring about.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use crate::failure::Failure;
use crate::layer::FailedProbe;

const RECENT_CALLS: u32 = 100;
const FAILURES_TO_OPEN: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How long a caller's failures are remembered once many callers have some.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);
const SWEPT_AT: usize = 1024;

#[derive(Default)]
pub(crate) struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    shared: Circuit,
    /// The callers that have added to the shared circuit's run.
    witnesses: Vec<String>,
    /// Who had the shared circuit's last trial, and whether another caller has been refused since.
    last_trial: Option<(String, bool)>,
    /// Of the callers whose last call failed, with its time.
    by_caller: HashMap<String, (Circuit, Instant)>,
    /// Some caller's circuit has opened, and the backend has answered nobody since.
    is_failing_a_caller: bool,
    /// With whether the backend refused the credential.
    last_failure: Option<(DateTime<Utc>, String, bool)>,
    /// Until a call is answered.
    failed_probe: Option<FailedProbe>,
    /// A bit for each recent call, the latest lowest, which is set if it failed.
    recent: u128,
    recent_calls: u32,
}

#[derive(Default)]
struct Circuit {
    failures_in_a_row: u32,
    /// When the next trial call may go, and the pause that led there.
    open: Option<(Instant, Duration)>,
}

#[derive(Debug)]
pub struct Incident {
    pub time: DateTime<Utc>,
    pub error: String,
    /// The backend answered HTTP 401.
    pub is_unauthorized: bool,
    /// No call has succeeded since.
    pub is_ongoing: bool,
    /// Calls are being refused, and none has been answered since that began.
    pub is_open: bool,
    pub recent_calls: u32,
    /// How many of those failed.
    pub recent_failures: u32,
}

impl Breaker {
    /// What [`Self::admit`] would refuse a call with, without using up a trial.
    pub fn refusal(&self, caller: &str) -> Option<Failure> {
        self.0.lock().wait_for(caller, Instant::now()).map(Failure::BreakerOpen)
    }

    pub fn admit(&self, caller: &str) -> Result<(), Failure> {
        self.0.lock().admit(caller, Instant::now()).map_err(Failure::BreakerOpen)
    }

    /// Any answer, even a refusal, shows that the backend is up.
    pub fn observe(&self, caller: &str, failure: Option<&Failure>) {
        // These never reached the backend, so they say nothing of it.
        if matches!(
            failure.map(Failure::cause),
            Some(
                Failure::BadArguments(_)
                    | Failure::NotParked
                    | Failure::Busy(..)
                    | Failure::Token(_)
                    | Failure::Refused(_)
            )
        ) {
            return;
        }
        let mut state = self.0.lock();
        state.note_call(failure);
        match failure.map(Failure::cause) {
            Some(Failure::Transport(egress::Error::Connect(..))) => state.shared.note_failure(),
            Some(Failure::ProcessEnded { .. } | Failure::KeepsExiting { .. }) => {
                state.note_failure_of(caller)
            }
            Some(cause) if cause.is_transient() || matches!(cause, Failure::TimedOut(_)) => {
                state.note_failure_of(caller);
                if state.shared.open.is_none() && !state.witnesses.iter().any(|witness| witness == caller) {
                    state.witnesses.push(caller.to_owned());
                    state.shared.note_failure();
                }
            }
            _ => state.note_answer_to(caller),
        }
    }

    /// Counts against the server's health, but opens no circuit.
    pub fn observe_unsent(&self, failure: &Failure) {
        self.0.lock().note_call(Some(failure));
    }

    /// `None` for one that passed.
    pub fn note_probe(&self, failed: Option<FailedProbe>) {
        self.0.lock().failed_probe = failed;
    }

    pub fn failed_probe(&self) -> Option<FailedProbe> {
        self.0.lock().failed_probe.clone()
    }

    pub fn incident(&self) -> Option<Incident> {
        let state = self.0.lock();
        let (time, error, is_unauthorized) = state.last_failure.clone()?;
        Some(Incident {
            time,
            error,
            is_unauthorized,
            is_ongoing: state.recent & 1 == 1,
            is_open: state.shared.open.is_some() || state.is_failing_a_caller,
            recent_calls: state.recent_calls,
            recent_failures: state.recent.count_ones(),
        })
    }
}

impl State {
    fn wait_for(&mut self, caller: &str, now: Instant) -> Option<Duration> {
        let until = |trial_at: Instant| (now < trial_at).then(|| trial_at - now);
        if let Some(wait) = self.by_caller.get(caller).and_then(|(own, _)| until(own.open?.0)) {
            return Some(wait);
        }
        let (trial_at, pause) = self.shared.open?;
        match &mut self.last_trial {
            // A caller whose calls always fail must not take every trial from those whose calls would close the circuit.
            Some((last, true)) if last == caller => until(trial_at + pause),
            Some((last, is_contested)) => until(trial_at).inspect(|_| *is_contested |= last != caller),
            None => until(trial_at),
        }
    }

    fn admit(&mut self, caller: &str, now: Instant) -> Result<(), Duration> {
        if let Some(wait) = self.wait_for(caller, now) {
            return Err(wait);
        }
        self.by_caller.get_mut(caller).into_iter().for_each(|(own, _)| own.begin_trial(now));
        self.shared.begin_trial(now);
        self.last_trial = self.shared.open.map(|_| (caller.to_owned(), false));
        Ok(())
    }

    fn note_call(&mut self, failure: Option<&Failure>) {
        let symptom = failure.and_then(Failure::symptom);
        self.recent = (self.recent << 1 | u128::from(symptom.is_some())) & ((1 << RECENT_CALLS) - 1);
        self.recent_calls = RECENT_CALLS.min(self.recent_calls + 1);
        match symptom {
            Some(symptom) => {
                self.last_failure =
                    Some((Utc::now(), symptom, failure.is_some_and(Failure::is_unauthorized)));
            }
            None => self.failed_probe = None,
        }
    }

    fn note_failure_of(&mut self, caller: &str) {
        let now = Instant::now();
        if self.by_caller.len() >= SWEPT_AT && self.by_caller.len() == self.by_caller.capacity() {
            self.by_caller.retain(|_, (_, failed_at)| now - *failed_at < REMEMBERED_FOR);
        }
        let (own, failed_at) = self.by_caller.entry(caller.to_owned()).or_insert((Circuit::default(), now));
        own.note_failure();
        *failed_at = now;
        self.is_failing_a_caller |= own.open.is_some();
    }

    fn note_answer_to(&mut self, caller: &str) {
        // After an outage for everyone, the callers' failures were not their own.
        if std::mem::take(&mut self.shared).open.is_some() {
            self.by_caller.clear();
        } else if !self.by_caller.is_empty() {
            self.by_caller.remove(caller);
        }
        self.witnesses.clear();
        (self.last_trial, self.is_failing_a_caller) = (None, false);
    }
}

impl Circuit {
    fn note_failure(&mut self) {
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        if self.failures_in_a_row == FAILURES_TO_OPEN {
            self.open = Some((Instant::now() + FIRST_PAUSE, FIRST_PAUSE));
        }
    }

    /// Counted as failed in advance, so that a trial that is abandoned blocks nothing.
    fn begin_trial(&mut self, now: Instant) {
        if let Some((trial_at, pause)) = &mut self.open {
            *pause = LONGEST_PAUSE.min(*pause * 2);
            *trial_at = now + *pause;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is its caller's letter, then `x` for an outage, `t` a timeout, `c` a crash, `a` bad arguments, `r` a
    /// refusal by the backend, or `.` a success.
    fn after(calls: &str) -> Breaker {
        let breaker = Breaker::default();
        for (caller, outcome) in calls.split(' ').map(|call| call.split_at(1)) {
            let failure = match outcome {
                "x" => Some(Failure::broken("down")),
                "t" => Some(Failure::TimedOut(Duration::ZERO)),
                "c" => Some(Failure::ProcessEnded { status: "1".into(), stderr: String::new() }),
                "a" => Some(Failure::BadArguments("wrong".into())),
                "r" => Some(protocol::RpcError::invalid_params("no").into()),
                _ => None,
            };
            breaker.observe(caller, failure.as_ref());
        }
        breaker
    }

    #[test]
    fn only_a_run_of_outages_opens_it() {
        for (calls, is_open, recent_failures) in [
            ("Ax Ax Ax Ax", false, 4),
            ("Ax Ax Ax Ax Ax", true, 5),
            ("Ax Ax Ax Ax A. Ax", false, 5),
            ("Ax Ax Ax Ax Aa Ax", true, 5),
            ("Ax Ax Ax Ax Ar Ax", false, 5),
            ("Ax Ax Ax Ax Ax A.", false, 5),
            ("Ax Ax Ax Ax Ax B.", false, 5),
        ] {
            let incident = after(calls).incident().unwrap();
            assert_eq!((incident.is_open, incident.recent_failures), (is_open, recent_failures), "{calls}");
        }
    }

    #[test]
    fn one_callers_failures_refuse_nobody_else() {
        for (calls, refused) in [
            ("At At At At At At", "A"),
            ("Ax Ax Ax Ax B. Ax B.", "A"),
            ("At At At At Bt Ct Dt", ""),
            ("Ac Bc Cc Dc Ec", ""),
            ("At Bt Cx Dx Et", "AZ"),
            ("Ax Ax Ax Ax Ax Bx Cx Dx Ex B.", ""),
        ] {
            let (now, breaker) = (Instant::now(), after(calls));
            let is_refused = |caller: &&str| breaker.0.lock().admit(caller, now).is_err();
            assert_eq!(["A", "Z"].into_iter().filter(is_refused).collect::<String>(), refused, "{calls}");
        }
    }

    #[test]
    fn callers_take_turns_at_trials() {
        let (mut state, later) = (after("Ax Bx Cx Dx Ex").0.into_inner(), Instant::now() + FIRST_PAUSE);
        for (caller, seconds, is_admitted) in
            [("A", 0, true), ("Z", 1, false), ("A", 2, false), ("Z", 2, true)]
        {
            assert_eq!(state.admit(caller, later + Duration::from_secs(seconds)).is_ok(), is_admitted);
        }
    }
}
