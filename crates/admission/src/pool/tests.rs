use std::pin::Pin;

use futures_util::FutureExt;

use super::*;

type Waiting = Pin<Box<dyn Future<Output = Result<Claim, QueueFull>>>>;

fn fill(pool: &Pool, holders: impl Into<Holders> + Copy, size: usize) -> Vec<Claim> {
    std::iter::from_fn(|| pool.try_claim(holders, size)).collect()
}

/// Takes a place in the queue.
fn wait(pool: &Pool, holder: Holder, size: usize) -> Waiting {
    let pool = pool.clone();
    let mut waiting: Waiting = Box::pin(async move { pool.claim(holder, size).await });
    assert!(waiting.as_mut().now_or_never().is_none());
    waiting
}

#[test]
fn one_holder_alone_gets_its_percentage() {
    for (capacity, percent, expected) in [(1, 75, 1), (4, 75, 3), (100, 75, 75), (1000, 60, 600), (5, 100, 5)]
    {
        let held = fill(&Pool::new(capacity), Holder::new("a").up_to(percent), 1).len();
        assert!(held == expected || held + 1 == expected && capacity > 100, "{capacity}: {held}");
    }
}

#[test]
fn some_is_left_after_many_have_taken_all_they_can() {
    let pool = Pool::new(10_000);
    let _greedy: Vec<_> = (0..50).map(|name| fill(&pool, Holder::new(name), 1)).collect();
    assert!(pool.try_claim(Holder::new("quiet"), 1).is_some());
}

#[test]
fn holders_that_keep_asking_end_up_equal() {
    let (pool, holders) = (Pool::new(1000), ["a", "b", "c"].map(Holder::new));
    let mut held = holders.map(|holder| fill(&pool, holder, 1));
    for _ in 0..1000 {
        for (claims, holder) in held.iter_mut().zip(holders) {
            claims.pop();
            claims.extend(fill(&pool, holder, 1));
        }
    }
    assert!(held.iter().all(|claims| (260..=300).contains(&claims.len())), "{:?}", held.map(|all| all.len()));
}

#[test]
fn large_claims_leave_room_for_small_ones_and_any_size_fits_alone() {
    let pool = Pool::new(1024);
    let large: Vec<_> = (0..20).filter_map(|name| pool.try_claim(Holder::new(name), 64)).collect();
    assert_eq!(large.len(), 14);
    assert!(pool.try_claim(Holder::new("quiet"), 4).is_some());
    drop(large);
    assert_eq!(pool.try_claim(Holder::new("a"), 5000).unwrap().size(), 768);
    assert_eq!(pool.used(), 0);
}

#[test]
fn a_claim_must_fit_the_share_of_each_holder() {
    let (pool, [stalled, healthy]) = (Pool::new(1000), ["stalled", "healthy"].map(Holder::new));
    let _held: Vec<_> = (0..100).map(|caller| fill(&pool, Holder::new(caller).and(stalled), 1)).collect();
    assert!(pool.try_claim(Holder::new("quiet").and(stalled), 1).is_none());
    assert!(pool.try_claim(Holder::new("quiet").and(healthy), 1).is_some());
}

#[test]
fn those_who_wait_take_turns_and_the_longest_queue_makes_way() {
    let (pool, [noisy, quiet]) = (Pool::new(1).with_queue(3), ["noisy", "quiet"].map(Holder::new));
    let running = pool.try_claim(noisy, 1);
    let [first, mut second, third] = [(); 3].map(|()| wait(&pool, noisy, 1));
    assert!(matches!(pool.claim(noisy, 1).now_or_never(), Some(Err(QueueFull))));
    let newcomer = wait(&pool, quiet, 1);
    assert!(matches!(third.now_or_never(), Some(Err(QueueFull))));

    drop(running);
    drop(first.now_or_never().unwrap().unwrap());
    assert!(second.as_mut().now_or_never().is_none());
    drop(newcomer.now_or_never().unwrap().unwrap());
    assert!(second.now_or_never().unwrap().is_ok());
    assert_eq!((pool.used(), pool.waiting()), (0, 0));
}

#[test]
fn a_wait_that_is_abandoned_keeps_nothing() {
    let (pool, holder) = (Pool::new(1), Holder::new("a"));
    let running = pool.try_claim(holder, 1);
    let [early, late] = [(); 2].map(|()| wait(&pool, holder, 1));
    drop(early);
    assert_eq!(pool.waiting(), 1);
    drop(running);
    drop(late);
    assert_eq!((pool.used(), pool.waiting()), (0, 0));
}

#[tokio::test]
async fn claims_that_grow_together_all_finish_within_the_capacity_and_the_overdrafts() {
    for callers in [1, 32] {
        let pool = Pool::new(128).with_overdrafts(2);
        let growing = (0..32).map(|number| {
            let (pool, mut claim) = (pool.clone(), pool.empty_claim(Holder::new(number % callers)));
            tokio::spawn(async move {
                for _ in 0..30 {
                    claim.grow(1).await.unwrap();
                    assert!(pool.used() <= 128 + 2 * 30);
                    tokio::task::yield_now().await;
                }
                claim.size()
            })
        });
        for task in Vec::from_iter(growing) {
            assert_eq!(task.await.unwrap(), 30);
        }
        assert_eq!(pool.used(), 0);
    }
}
