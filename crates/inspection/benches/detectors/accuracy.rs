//! Misses and false alarms.

use std::collections::BTreeSet;

use fastrand::Rng;
use inspection::{Detector, Document, Match, Scanner, Shape};
use serde_json::{Value, json};

use crate::data::{LabelledText, each_member};
use crate::{Outcome, ordinary};

const LABELS: [&str; 6] =
    ["CREDIT_CARD", "IBAN_CODE", "US_SSN", "EMAIL_ADDRESS", "PHONE_NUMBER", "IP_ADDRESS"];
const VALUES_OF_A_KIND: usize = 20_000;

/// A value counts as masked only if all its letters and digits are, wherever it occurs.
pub fn on_labelled_texts(scanner: &Scanner, texts: &[LabelledText], lists: bool) -> Outcome {
    let (mut counts, mut others, mut touched) = ([[0, 0]; LABELS.len()], 0, 0);
    for LabelledText { text, spans } in texts {
        let json = json!(text).to_string();
        let document = Document::read(&json, Shape::Plain)?;
        let matches = scanner.scan(&document);
        let personal = |(label, value): &(String, String)| {
            Some((LABELS.iter().position(|known| known == label)?, is_masked(&document, &matches, value)))
        };
        let results = Vec::from_iter(spans.iter().filter_map(personal));
        for (label, is_masked) in &results {
            counts[*label] = [counts[*label][0] + usize::from(*is_masked), counts[*label][1] + 1];
        }
        let is_touched = results.is_empty() && !matches.is_empty();
        (others, touched) = (others + usize::from(results.is_empty()), touched + usize::from(is_touched));
        if lists && (is_touched || results.iter().any(|(_, is_masked)| !is_masked)) {
            eprintln!("wrong: {}", document.masked(&matches, &mut Default::default()));
        }
    }
    let [masked, all] = [0, 1].map(|column| counts.iter().map(|count| count[column]).sum::<usize>());
    let cells = counts.map(|[masked, all]| format!("{masked}/{all}")).join(" | ");
    println!("| Card | IBAN | US SSN | Email | Phone | IP address | All | Other texts touched |");
    println!("|---|---|---|---|---|---|---|---|");
    println!("| {cells} | {:.1}% | {touched} of {others} |\n", percent(masked, all));
    Ok(())
}

fn is_masked(document: &Document<'_>, matches: &[Match], value: &str) -> bool {
    let is_covered = |at: usize| matches.iter().any(|found| found.range.contains(&at));
    let mut places = document.text().match_indices(value).peekable();
    places.peek().is_some()
        && places.all(|(start, _)| {
            value.match_indices(char::is_alphanumeric).all(|(at, _)| is_covered(start + at))
        })
}

pub fn on_ordinary_values(scanner: &Scanner) -> Outcome {
    println!("| {VALUES_OF_A_KIND} generated values | Touched under their usual key | Touched with no key |");
    println!("|---|---|---|");
    for (what, key, make) in ordinary::KINDS {
        let mut random = Rng::with_seed(1);
        let values = Vec::from_iter((0..VALUES_OF_A_KIND).map(|_| make(&mut random)));
        let share = |json: Value| -> Outcome<f64> {
            Ok(percent(
                scanner.scan(&Document::read(&json.to_string(), Shape::Plain)?).len(),
                VALUES_OF_A_KIND,
            ))
        };
        println!(
            "| {what}, `{key}` | {:.2}% | {:.2}% |",
            share(json!({key: values}))?,
            share(json!(values))?
        );
    }
    println!();
    Ok(())
}

/// These have sample addresses and tokens too, so not every finding is a false alarm.
pub fn on_api_descriptions(scanner: &Scanner, descriptions: &[Value], lists: bool) -> Outcome {
    let mut examples = Vec::new();
    for description in descriptions {
        each_member(description, "", &mut |outer, key, value| match key {
            "example" => examples.push(json!({outer: value})),
            "examples" => examples.push(value.clone()),
            _ => {}
        });
    }
    println!(
        "| API descriptions | Strings and numbers | {} |",
        Vec::from_iter(Detector::EACH.iter().map(|detector| detector.as_str())).join(" | ")
    );
    println!("|---|---|{}", "---|".repeat(Detector::EACH.len()));
    let mut distinct = BTreeSet::new();
    for (what, values) in [("Their examples", &examples[..]), ("The whole of them", descriptions)] {
        let json = serde_json::to_string(values)?;
        let document = Document::read(&json, Shape::Plain)?;
        let matches = scanner.scan(&document);
        let count =
            |detector: Detector| matches.iter().filter(|found| *found.kind == *detector.as_str()).count();
        let cells =
            Vec::from_iter(Detector::EACH.iter().map(|detector| count(*detector).to_string())).join(" | ");
        println!("| {what} | {} | {cells} |", values.iter().map(scalars).sum::<usize>());
        let places = document.places(&[]);
        for Match { range, kind } in &matches {
            let key =
                places.of(range).rsplit('/').find(|key| !["*", "example"].contains(key)).map(String::from);
            distinct.insert(format!(
                "{kind} under {}: {:.70}",
                key.unwrap_or_default(),
                &document.text()[range.clone()]
            ));
        }
    }
    println!();
    distinct.iter().filter(|_| lists).for_each(|finding| eprintln!("{}", finding.escape_debug()));
    Ok(())
}

fn scalars(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(scalars).sum(),
        Value::Object(members) => members.values().map(scalars).sum(),
        _ => usize::from(value.is_string() || value.is_number()),
    }
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}
