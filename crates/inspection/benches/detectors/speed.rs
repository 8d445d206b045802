//! Bytes of JSON that are read and scanned in a second of one thread's CPU time.

use std::hint::black_box;

use fastrand::Rng;
use inspection::{Detector, Document, Scanner, Shape};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

use crate::data::{LabelledText, each_member};
use crate::{Outcome, ordinary};

const BYTES: usize = 2_000_000;
const RUNS: usize = 15;

pub fn measure(texts: &[LabelledText], descriptions: &[Value]) -> Outcome {
    let mut manuals = Vec::new();
    for description in descriptions {
        each_member(description, "", &mut |_, key, value| {
            manuals.extend(value.as_str().filter(|_| key == "description"))
        });
    }
    let mut random = Rng::with_seed(1);
    let records = Value::from_iter((0..BYTES / 250).map(|_| ordinary::record(&mut random)));
    let inputs = [
        ("Prose: the labelled texts", text_result(repeated(texts.iter().map(|row| &row.text[..])))),
        ("Prose: the APIs' manuals", text_result(repeated(manuals.iter().copied()))),
        ("JSON of small values", json!({"structuredContent": records})),
        ("The same inside a text", text_result(records.to_string())),
        ("The API descriptions", json!({"structuredContent": descriptions})),
    ];
    let scanners = [Scanner::new(&[Detector::Secret], &[])?, Scanner::new(Detector::EACH, &[])?];
    println!("| Input | Size | `secret` | All detectors |\n|---|---|---|---|");
    for (what, input) in inputs {
        let json = input.to_string();
        let (secret, all) = (speed(&scanners[0], &json)?, speed(&scanners[1], &json)?);
        println!("| {what} | {:.1} MB | {secret} | {all} |", json.len() as f64 / 1e6);
    }
    Ok(())
}

fn text_result(text: String) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn repeated<'t>(paragraphs: impl Iterator<Item = &'t str> + Clone) -> String {
    let mut text = String::new();
    for paragraph in paragraphs.cycle() {
        if text.len() >= BYTES {
            break;
        }
        text.extend([paragraph, "\n\n"]);
    }
    text
}

/// The median, and the best run. Other work on the same core slows even CPU time.
fn speed(scanner: &Scanner, json: &str) -> Outcome<String> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = cpu_seconds();
        black_box(scanner.scan(&Document::read(black_box(json), Shape::Mcp)?));
        times.push(cpu_seconds() - start);
    }
    times.sort_by(f64::total_cmp);
    let [median, best] = [RUNS / 2, 0].map(|place| json.len() as f64 / 1e6 / times[place]);
    Ok(format!("{median:.0} MB/s (best {best:.0})"))
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
