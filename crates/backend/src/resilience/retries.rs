//! Whether a call that failed is sent again.

use std::time::Duration;

use super::deadline::Deadline;
use super::load::{Load, Retrying};
use crate::failure::Failure;

const MAX_RETRIES: u32 = 2;
const FIRST_PAUSE_MS: u64 = 100;

/// The retries of one call.
pub(crate) struct Retries<'a> {
    load: &'a Load,
    /// Whether the tool is safe to run twice.
    is_repeatable: bool,
    count: u32,
    /// Its share of the server's retry budget, held until the call ends.
    share: Option<Retrying<'a>>,
    /// The first failure after which the tool may have acted.
    in_doubt: Option<Failure>,
}

impl<'a> Retries<'a> {
    pub fn new(load: &'a Load, is_repeatable: bool) -> Self {
        Self { load, is_repeatable, count: 0, share: None, in_doubt: None }
    }

    /// How long to wait before the next attempt, or else the failure that ends the call.
    pub fn pause_after(&mut self, failure: Failure, deadline: &Deadline) -> Result<Duration, Failure> {
        let pause = Duration::from_millis(fastrand::u64(..FIRST_PAUSE_MS << self.count));
        let may_retry = failure.is_transient() && (failure.sent_nothing() || self.is_repeatable);
        if may_retry && self.count < MAX_RETRIES && deadline.allows(pause) {
            self.share = self.share.take().or_else(|| self.load.retry());
            if self.share.is_some() {
                if !failure.sent_nothing() {
                    self.in_doubt.get_or_insert(failure);
                }
                self.count += 1;
                return Ok(pause);
            }
        }
        // The caller must not hear "it did not run" if an earlier attempt may have.
        Err(self.in_doubt.take().filter(|_| failure.did_not_run()).unwrap_or(failure))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_safe_is_sent_again_and_a_doubt_is_not_forgotten() {
        let unsent: fn() -> Failure = || Failure::Spawn("unsent".into());
        let broken: fn() -> Failure = || Failure::broken("broken");
        let wrong: fn() -> Failure = || Failure::Unusable("wrong".into());
        for (is_repeatable, retried, last, reported) in [
            (false, vec![unsent, unsent], unsent, unsent),
            (false, vec![unsent], broken, broken),
            (true, vec![broken, broken], broken, broken),
            (true, vec![broken, unsent], unsent, broken),
            (true, vec![broken], wrong, wrong),
        ] {
            let (load, deadline) =
                (Load::new("s", Some(1), 256, None), Deadline::after(Duration::from_secs(3600)));
            let mut retries = Retries::new(&load, is_repeatable);
            assert!(retried.iter().all(|failure| retries.pause_after(failure(), &deadline).is_ok()));
            assert_eq!(
                retries.pause_after(last(), &deadline).unwrap_err().to_string(),
                reported().to_string()
            );
        }
    }
}
