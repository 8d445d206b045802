//! Making one count of every replica's.

use std::time::Instant;

use store::Store;

use super::counts::Clock;
use super::settlement::Settlement;
use super::{Limiter, State, Waiter};

impl Limiter {
    /// Settles this replica's counts and its waiting calls with the store, and takes in the others' counts.
    pub async fn exchange_counts(&self, store: &Store) -> Result<(), store::Error> {
        let mut seen = self.round.lock().await;
        let exchanging = async {
            // If nobody else has written since, there is nothing to read.
            if self.settle(store).await? == Some(*seen + 1) {
                return Ok(*seen + 1);
            }
            self.read_changes(store, *seen).await
        };
        let round = exchanging.await;
        self.state.lock().is_store_down = round.is_err();
        round.map(|round| *seen = round)
    }

    /// The number of the round, if there was anything to write.
    async fn settle(&self, store: &Store) -> Result<Option<i64>, store::Error> {
        let (waiters, mut settlement) = self.state.lock().begin_settlement();
        let (keys, mut verdicts) = (settlement.keys(), None);
        if keys.is_empty() {
            return Ok(None);
        }
        let writing = store.change_counts(&keys, |stored, micros| {
            let (counts, decided) = settlement.apply(stored, Clock(Instant::now(), micros));
            verdicts = Some(decided);
            counts
        });
        let round = writing.await;
        let counts = &mut self.state.lock().counts;
        match (&round, verdicts) {
            (Ok(_), Some(verdicts)) => {
                settlement.finish(counts);
                waiters
                    .into_iter()
                    .zip(verdicts)
                    .for_each(|(waiter, verdict)| waiter.answer(verdict, counts));
            }
            // A call that gets no verdict is decided without the store.
            (_, verdicts) => settlement.abandon(counts, verdicts.is_some()),
        }
        round.map(Some)
    }

    async fn read_changes(&self, store: &Store, seen: i64) -> Result<i64, store::Error> {
        let (round, micros) = store.count_round().await?;
        let clock = Clock(Instant::now(), micros);
        if round != seen {
            // A lower round means that a backup was restored.
            let stored = store.counts(if round < seen { 0 } else { seen }).await?;
            self.state.lock().counts.take_in(stored, clock);
        }
        Ok(round)
    }
}

impl State {
    /// Answers the calls that the last exchange has made room for, and gives the rest.
    fn begin_settlement(&mut self) -> (Vec<Waiter>, Settlement) {
        let (mut undecided, now) = (Vec::new(), Instant::now());
        for waiter in self.waiting.drain(..).filter(|waiter| !waiter.verdict.is_closed()) {
            match self.counts.decide(&waiter.claims, now).filter(|_| !waiter.claims.is_empty()) {
                Some(verdict) => waiter.answer(verdict, &mut self.counts),
                None => undecided.push(waiter),
            }
        }
        let calls = undecided.iter().map(|waiter| waiter.claims.clone()).collect();
        (undecided, Settlement::begin(&mut self.counts, calls, now))
    }
}
