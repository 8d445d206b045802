//! Properties of reading, scanning and masking together, on seeded random documents.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Detector, Document, Match, Placeholders, Scanner, Shape, Unreadable};

const CASES: u64 = 1500;
const FINDINGS: [&str; 9] = [
    "ann@example.com",
    "ANN@example.com",
    "4111 1111 1111 1111",
    "DE89370400440532013000",
    "078-05-1120",
    "+１ 415 555 0123",
    "203.0.113.7",
    "password=hunter2",
    "\u{e0041}\u{e0042}",
];
const WORDS: [&str; 14] = [
    "a",
    "é😀",
    "\"",
    "\\",
    "\n",
    "phone",
    "password",
    "content",
    "type",
    "text",
    "data",
    "uri",
    "[EMAIL_1]",
    "12",
];
const SCRAPS: [&str; 44] = [
    "{",
    "}",
    "[",
    "]",
    "\"",
    "\\",
    ":",
    ",",
    " ",
    "\\\"",
    "\\u0040",
    "\\ud83d",
    "\\u",
    "u005c",
    "\"a\":",
    "1",
    "-",
    ".",
    "e",
    "true",
    "é",
    "\u{200b}",
    "１",
    "(",
    ")",
    "+",
    "%",
    "%40",
    "@",
    "4111",
    "0",
    "555",
    "a.co",
    "x",
    "://",
    "DE89",
    "2001:",
    "::",
    "phone",
    "token=",
    "--",
    "🏴",
    "\u{e0067}",
    "\\n",
];

fn pick<'t>(random: &mut Rng, list: &[&'t str]) -> &'t str {
    list[random.usize(..list.len())]
}

fn text(random: &mut Rng) -> String {
    let part = |_| {
        let list = if random.u8(..3) == 0 { &FINDINGS[..] } else { &WORDS };
        pick(random, list)
    };
    let parts: [&str; 3] = std::array::from_fn(part);
    parts[..random.usize(..=3)].join(" , ")
}

/// A string that holds JSON is marked by the number 7 before it.
fn value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 7 }) {
        0 | 1 => text(random).into(),
        2 => [json!(4111111111111111u64), json!(-1.5), json!(4155550123u64), json!(null)][random.usize(..4)]
            .clone(),
        3 => (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect(),
        4 => json!([7, json!([value(random, depth - 1)]).to_string()]),
        _ => (0..random.u8(..4)).map(|_| (text(random), value(random, depth - 1))).collect(),
    }
}

/// Whether both have the same objects and arrays, in their inner JSON too.
fn is_alike(original: &Value, masked: &Value) -> bool {
    let parse = |text: &Value| serde_json::from_str::<Value>(text.as_str()?).ok();
    match (original, masked) {
        (Value::Array(one), Value::Array(other)) if one.first() == Some(&json!(7)) => {
            parse(&one[1]).zip(parse(&other[1])).is_some_and(|(one, other)| is_alike(&one, &other))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_alike(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.values().zip(other.values()).all(|(one, other)| is_alike(one, other))
        }
        _ => original == masked || masked.is_string(),
    }
}

fn each_document(check: impl Fn(&mut Rng, &Value, &Document<'_>)) {
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let value = value(&mut random, 4);
        let json =
            if random.bool() { value.to_string() } else { format!("{value:#}").replace('@', "\\u0040") };
        let document = Document::read(&json, if random.bool() { Shape::Plain } else { Shape::Mcp }).unwrap();
        assert_eq!(document.masked(&[], &mut Placeholders::default()), json);
        check(&mut random, &value, &document);
    }
}

fn any_matches(random: &mut Rng, document: &Document<'_>) -> Vec<Match> {
    let any = |_| {
        let start = random.usize(..document.text().len() + 2);
        Match { range: start..start + random.usize(..30), kind: pick(random, &WORDS).into() }
    };
    (0..4).map(any).collect()
}

#[test]
fn masking_any_ranges_keeps_the_json_and_its_inner_json() {
    each_document(|random, value, document| {
        let masked = document.masked(&any_matches(random, document), &mut Placeholders::default());
        assert!(is_alike(value, &serde_json::from_str(&masked).unwrap()), "{value}\n{masked}");
    });
}

#[test]
fn a_masked_document_has_no_finding_left() {
    let scanner = Scanner::new(Detector::EACH, &[]).unwrap();
    each_document(|_, value, document| {
        let matches = scanner.scan(document);
        let masked = document.masked(&matches, &mut Placeholders::default());
        assert!(is_alike(value, &serde_json::from_str(&masked).unwrap()), "{value}\n{masked}");
        let again = Document::read(&masked, Shape::Plain).unwrap();
        assert_eq!(scanner.scan(&again), [], "{value}\n{masked}");
        let places = document.places(&matches);
        let places = String::from_iter(matches.iter().map(|found| places.of(&found.range)));
        assert!(!FINDINGS.iter().any(|finding| again.text().contains(finding) || places.contains(finding)));
    });
}

#[test]
fn scraps_are_json_only_if_a_parser_agrees_and_can_be_masked_as_a_text() {
    let scanner = Scanner::new(Detector::EACH, &[("digits", r"\d\d")]).unwrap();
    for seed in 0..10 * CASES {
        let mut random = Rng::with_seed(seed);
        let list = if random.bool() { &SCRAPS[..20] } else { &SCRAPS };
        let scraps = String::from_iter((0..random.usize(..20)).map(|_| pick(&mut random, list)));
        let is_json = serde_json::from_str::<&serde_json::value::RawValue>(&scraps).is_ok();
        assert_eq!(Document::read(&scraps, Shape::Plain).is_ok(), is_json, "{scraps}");
        let json = json!({"uri": scraps, "password": [scraps], &scraps: 1}).to_string();
        let document = Document::read(&json, Shape::Mcp).unwrap();
        for matches in [scanner.scan(&document), any_matches(&mut random, &document)] {
            let masked = document.masked(&matches, &mut Placeholders::default());
            assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{json}\n{masked}");
        }
    }
}

/// Whatever went back over what it had read would take minutes.
#[test]
fn long_runs_of_false_starts_and_of_matches_are_read_to_the_end() -> Result<(), Unreadable> {
    let scanner = Scanner::new(Detector::EACH, &[]).unwrap();
    let starts = [
        "[1,",
        "[1] ",
        "{\"a\":x",
        "[\"",
        "\"{\\\"",
        "\\",
        "\\u0040",
        "1 ",
        "1.",
        "(1)",
        "a@",
        "%40",
        "2001:",
        "DE89 ",
        "\u{200b}a",
        "a@b.co\n",
        "{\"a@b.co\":1}",
        "-a\",\"",
        "\"a@b.co\":1,",
    ];
    for start in starts {
        let run = start.repeat(if start == "[1," { 200 } else { 50_000 / start.len() });
        let json = json!([run, format!("[\"{run}\"] {{{run}\"\":1}} z@example.com")]).to_string();
        let document = Document::read(&json, Shape::Plain)?;
        let masked = document.masked(&scanner.scan(&document), &mut Placeholders::default());
        assert!(!masked.contains("z@example.com"), "{start}");
    }
    Ok(())
}

#[test]
fn a_scanner_is_shared_between_threads() {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Scanner, Placeholders, Document<'_>)>();
}
