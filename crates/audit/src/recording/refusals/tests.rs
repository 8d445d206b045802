use std::net::Ipv4Addr;

use model::{AuditRecord, Identity, ItemKind};

use super::*;
use crate::{Actor, Counted};

fn call(principal: &str, tool: &str, is_real: bool) -> Event {
    let identity = Identity { id: principal.into(), ..Identity::default() };
    let actor = Actor { identity: Some(&identity), source: Ipv4Addr::LOCALHOST.into(), door: Door::Mcp };
    let mut event = Event::new(AuditKind::Call, "tools/call", actor);
    event.server("s").tool(ItemKind::Tool.named(tool), is_real.then_some([1; 32]));
    event
}

fn closed(refusals: &Refusals, all: bool, now: Instant) -> Vec<(AuditRecord, Counted)> {
    let mut records = Vec::new();
    refusals.close(all, now, |entry| records.extend(entry.event));
    records.into_iter().map(|record| (record.clone(), Counted::of(&record).unwrap())).collect()
}

#[test]
fn an_allowance_is_in_records_and_in_bytes_and_comes_back() {
    for (bytes, expected) in [(10, 1000), (64 << 10, 63), (16 << 20, 7)] {
        let (refusals, start) = (Refusals::default(), Instant::now());
        let allows =
            |who, tool, now| refusals.allow(&call(who, tool, true), bytes, Outcome::Denied, "no", now);
        let flood = |now| (0..2000).filter(|_| allows("a", "t", now)).count();
        assert_eq!(flood(start), expected);
        assert!(allows("b", "t", start));
        assert_eq!([allows("a", "other", start), allows("a", "other", start)], [true, false]);
        assert!(flood(start + REFILL / 2).abs_diff(expected / 2) <= 1);

        refusals.close(false, start + REFILL * 2, drop);
        assert!(refusals.accounts.lock().is_empty());
    }
}

#[test]
fn counts_are_few_and_add_up_however_many_names_there_are() {
    for (is_real, expected) in [(false, 2), (true, COUNTS_OF_A_PRINCIPAL + 2)] {
        let (refusals, now, mut given) = (Refusals::default(), Instant::now(), HashMap::<_, u64>::new());
        for number in 0..5000 {
            let mut event = call("a", &format!("t{number}"), is_real);
            event.rule((number == 4000).then_some("rare"));
            *given.entry(refusals.count(event, Outcome::Denied, "no", now)).or_default() += 1;
        }
        let records = closed(&refusals, true, now);
        assert_eq!(records.len(), expected);
        for (record, counted) in &records {
            assert_eq!(counted.count, given[&record.id]);
            assert_eq!([record.tool.is_none(), counted.partial == ["tool"]], [counted.count > 1; 2]);
        }
        let rare = records.iter().find(|(record, _)| record.rule.is_some()).unwrap();
        assert_eq!(rare.0.tool.as_deref(), Some("t4000"));
    }
}

#[test]
fn a_window_is_a_second_for_each_count_and_ten_at_most() {
    for (counts, seconds) in [(1, 1), (3, 3), (30, 10)] {
        let (refusals, start) = (Refusals::default(), Instant::now());
        for number in 0..counts {
            refusals.count(call("a", &format!("t{number}"), true), Outcome::Limited, "no", start);
        }
        let end = start + Duration::from_secs(seconds);
        assert!(closed(&refusals, false, end - Duration::from_millis(1)).is_empty());
        assert_eq!(closed(&refusals, false, end).len(), counts);
    }
}

#[test]
fn strangers_from_many_addresses_share_a_count() {
    let (refusals, now) = (Refusals::default(), Instant::now());
    for number in 1..=1000 {
        let stranger = Actor::stranger(Ipv4Addr::from(number).into(), Door::Mcp);
        refusals.count(Event::new(AuditKind::Auth, "authenticate", stranger), Outcome::Denied, "no", now);
    }
    let records = closed(&refusals, true, now);
    let (_, shared) = records.iter().find(|(record, _)| record.source.is_none()).unwrap();
    assert_eq!((records.len(), shared.count, &shared.partial[..]), (101, 900, &["source".to_owned()][..]));
}
