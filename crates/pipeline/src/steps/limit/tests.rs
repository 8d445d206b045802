//! Several replicas' counts against one table in memory.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::Utc;
use policy::Pace;
use store::{Count, CountKey};

use super::claim::{Claim, Measure, Refusal, Verdict};
use super::counts::{Clock, Counts};
use super::settlement::Settlement;

struct Cluster {
    replicas: Vec<Counts>,
    stored: HashMap<CountKey, Count>,
    clock: Clock,
    writes: usize,
}

impl Cluster {
    fn of(replicas: usize) -> Self {
        let replicas = (0..replicas).map(|_| Counts::default()).collect();
        Self { replicas, stored: HashMap::new(), clock: Clock(Instant::now(), 1 << 50), writes: 0 }
    }

    fn rows(&self) -> Vec<Count> {
        self.stored.values().map(|count| Count { ..*count }).collect()
    }

    fn exchange(&mut self, replica: usize, calls: Vec<Vec<Claim>>) -> Vec<Verdict> {
        let mut settlement = Settlement::begin(&mut self.replicas[replica], calls, self.clock.0);
        let (counts, verdicts) = settlement.apply(self.rows(), self.clock);
        self.writes += usize::from(!counts.is_empty());
        self.stored.extend(counts.into_iter().map(|count| (count.key, count)));
        settlement.finish(&mut self.replicas[replica]);
        let rows = self.rows();
        self.replicas[replica].take_in(rows, self.clock);
        verdicts
    }

    /// What each replica does four times a second.
    fn tick(&mut self) {
        (0..self.replicas.len()).for_each(|replica| drop(self.exchange(replica, Vec::new())));
    }

    fn call(&mut self, replica: usize, claims: &[Claim]) -> bool {
        let known = self.replicas[replica].decide(claims, self.clock.0);
        known.unwrap_or_else(|| self.exchange(replica, vec![claims.to_vec()]).remove(0)).is_ok()
    }

    fn passing(&mut self, calls: i64, claims: &[Claim], replica_for: impl Fn(usize) -> usize) -> i64 {
        (0..calls as usize).filter(|call| self.call(replica_for(*call), claims)).count() as i64
    }
}

fn quota(most: i64) -> Claim {
    let ends = Utc::now() + Duration::from_secs(3600);
    Claim { key: [1; 16], measure: Measure::Quota { most, ends }, limit: 0 }
}

fn hourly(count: u32) -> Claim {
    let period = Duration::from_secs(3600);
    Claim { key: [2; 16], measure: Measure::Rate(Pace { period, share: period / count }), limit: 0 }
}

#[test]
fn a_quota_is_never_exceeded_and_all_of_it_can_be_used() {
    for (most, replicas) in [(1, 2), (10, 2), (10, 7), (199, 3), (1000, 2), (20_000, 30)] {
        let (mut cluster, claims) = (Cluster::of(replicas), [quota(most)]);
        // Each replica takes a lease, and then one gets all the calls.
        let mut passed = cluster.passing(most * 2, &claims, |call| if call < replicas { call } else { 0 });
        assert!(passed <= most && passed >= most - most / 100, "{passed} of {most}");
        (0..3).for_each(|_| cluster.tick());
        passed += cluster.passing(most, &claims, |_| 0);
        assert_eq!(passed, most);
    }
}

#[test]
fn any_number_of_crashes_costs_at_most_a_hundredth() {
    for most in [10, 1000, 50_000] {
        let (mut cluster, claims, mut passed) = (Cluster::of(3), [quota(most)], 0);
        for crash in 0..300 {
            passed += cluster.passing(most / 200 + 1, &claims, |call| call % 3);
            cluster.replicas[crash % 3] = Counts::default();
        }
        assert!(passed <= most && passed >= most - most / 100, "{passed} of {most}");
    }
}

#[test]
fn neither_a_large_quota_nor_a_spent_one_costs_a_write_for_each_call() {
    let mut cluster = Cluster::of(3);
    assert_eq!(cluster.passing(10_000, &[quota(1_000_000)], |call| call % 3), 10_000);
    assert!(cluster.writes < 30, "{}", cluster.writes);

    let mut cluster = Cluster::of(3);
    assert_eq!(cluster.passing(10_000, &[quota(10)], |call| call % 3), 10);
    assert_eq!(cluster.writes, 13);
}

#[test]
fn a_refund_can_be_used_once_on_any_replica() {
    for user in [0, 1] {
        let (mut cluster, claims) = (Cluster::of(2), [quota(2)]);
        assert_eq!(cluster.passing(6, &claims, |call| call % 2), 2);
        assert!(cluster.replicas[0].refund(&claims));
        cluster.tick();
        assert_eq!(cluster.passing(6, &claims, |call| (call + user) % 2), 1);
    }
}

#[test]
fn an_edit_applies_to_what_was_leased_or_refused() {
    let mut cluster = Cluster::of(1);
    for (most, calls, passing) in [(100_000, 3, 3), (5, 9, 2), (7, 9, 2)] {
        assert_eq!(cluster.passing(calls, &[quota(most)], |_| 0), passing, "{most}");
    }
}

#[test]
fn a_small_rate_is_exact_and_a_large_one_is_close() {
    for (count, most) in [(10, 10), (199, 199), (10_000, 10_100)] {
        let passed = Cluster::of(3).passing(count * 3, &[hourly(count as u32)], |call| call % 3);
        assert!((count..=most).contains(&passed), "{passed} of {count}");
    }
}

#[test]
fn a_call_that_one_limit_refuses_counts_against_no_other() {
    let mut cluster = Cluster::of(2);
    assert_eq!(cluster.passing(8, &[quota(5), hourly(2)], |call| call % 2), 2);
    assert_eq!(cluster.passing(8, &[quota(5)], |call| call % 2), 3);
}

#[test]
fn without_the_store_a_quota_has_only_its_stock_and_a_rate_counts_alone() {
    let (mut cluster, claims) = (Cluster::of(1), [quota(100_000)]);
    assert!(cluster.call(0, &claims));
    let (counts, now) = (&mut cluster.replicas[0], cluster.clock.0);
    Settlement::begin(counts, vec![claims.to_vec()], now).abandon(counts, false);
    assert_eq!((0..50).filter(|_| counts.decide_alone(&claims, now).is_ok()).count(), 16);
    assert!(matches!(counts.decide_alone(&claims, now), Err(Refusal::Unknown(_))));
    assert_eq!((0..50).filter(|_| counts.decide_alone(&[hourly(3)], now).is_ok()).count(), 3);
}
