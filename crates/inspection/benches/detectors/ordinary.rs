//! Generated values that are neither secret nor personal.

use fastrand::Rng;
use serde_json::{Value, json};

/// What it is, a usual key for it, and how to make one.
type Kind = (&'static str, &'static str, fn(&mut Rng) -> Value);

pub const KINDS: [Kind; 11] = [
    ("Snowflake ids of 17 to 19 digits", "id", |random| {
        random.u64(10u64.pow(16)..2 * 10u64.pow(18)).to_string().into()
    }),
    ("Random ids of 16 digits", "id", |random| random.u64(10u64.pow(15)..10u64.pow(16)).into()),
    ("Counts of 1 to 13 digits", "count", |random| {
        let digits = random.u32(1..=13);
        random.u64(..10u64.pow(digits)).into()
    }),
    ("Unix times, from seconds to nanoseconds", "created", |random| {
        (random.u64(10u64.pow(18)..2 * 10u64.pow(18)) / 1000u64.pow(random.u32(..4))).into()
    }),
    ("Dates and times", "updated_at", time),
    ("Hashes", "sha", |random| {
        let length = [7, 16, 32, 40, 64][random.usize(..5)];
        hex(random, length).into()
    }),
    ("UUIDs", "uuid", uuid),
    ("Versions of three parts", "version", |random| version(random, 3)),
    ("Versions of four parts", "version", |random| version(random, 4)),
    ("Amounts and coordinates", "amount", |random| {
        ((random.f64() - 0.5) * 10f64.powi(random.i32(0..8))).into()
    }),
    ("Page tokens", "next_page_token", |random| {
        String::from_iter((0..40).map(|_| random.alphanumeric())).into()
    }),
];

fn hex(random: &mut Rng, length: usize) -> String {
    (0..length).map(|_| random.digit(16)).collect()
}

fn uuid(random: &mut Rng) -> Value {
    [8, 4, 4, 4, 12].map(|length| hex(random, length)).join("-").into()
}

fn version(random: &mut Rng, parts: usize) -> Value {
    Vec::from_iter((0..parts).map(|_| random.u32(..20).to_string())).join(".").into()
}

fn time(random: &mut Rng) -> Value {
    let [year, month, day, hour, minute] =
        [1990..2030, 1..13, 1..29, 0..24, 0..60].map(|range| random.u32(range));
    Value::from(match random.u32(..4) {
        0 => format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:07.123Z"),
        1 => format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:07+0100"),
        2 => format!("{day:02}.{month:02}.{year} {hour:02}:{minute:02}"),
        _ => format!("{month:02}/{day:02}/{year}"),
    })
}

/// A row such as a list operation gives.
pub fn record(random: &mut Rng) -> Value {
    let words = ["open", "closed", "Ann Lee", "billing", "in progress", "eu-west-1", "high", "USD"];
    let mut word = || words[random.usize(..words.len())];
    let [state, owner, first, second] = [word(), word(), word(), word()];
    json!({
        "id": random.u32(..), "uuid": uuid(random), "state": state, "owner": {"id": random.u16(..), "name": owner},
        "tags": [first, second], "count": random.u8(..), "price": f64::from(random.u16(..)) / 100.0,
        "active": random.bool(), "updated_at": time(random), "version": version(random, 3),
    })
}
