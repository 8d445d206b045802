//! Values as people read them.

use std::fmt::Display;

use model::abridge;
use serde::Serialize;
use serde::de::IgnoredAny;

/// Of one block of text on a page, past which a browser is slow to lay it out.
const MAX_BLOCK_BYTES: usize = 256 * 1024;

/// A whole number, with its thousands apart.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn counted(number: impl Display, noun: &str) -> String {
    let number = grouped(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// To three digits.
pub fn compact(number: f64) -> String {
    let scale = [(1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|(unit, _)| number >= *unit);
    let (unit, letter) = scale.unwrap_or((1.0, ""));
    format!("{}{letter}", rounded(number / unit))
}

pub fn duration(millis: f64) -> String {
    if millis < 1000.0 {
        format!("{} ms", rounded(millis))
    } else {
        format!("{} s", rounded(millis / 1000.0))
    }
}

pub fn millis(millis: &Option<f64>) -> String {
    millis.map_or("–".into(), duration)
}

pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", part as f64 * 100.0 / whole.max(1) as f64)
}

fn rounded(number: f64) -> f64 {
    let scale = match number {
        ..10.0 => 100.0,
        ..100.0 => 10.0,
        _ => 1.0,
    };
    (number * scale).round() / scale
}

/// A string, or an enum's variant, as the API spells it.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// The class of a badge with this word.
pub fn tone(word: &str) -> &'static str {
    match word {
        "ok" | "up" | "allowed" | "approved" | "active" | "connected" | "verified" | "allow" | "new" => {
            "good"
        }
        "tool_error" | "failed" | "down" | "refused" | "revoked" | "disabled" | "tampered" | "deny"
        | "unknown_tool" | "block" => "bad",
        "denied" | "invalid" | "held" | "limited" | "pending" | "degraded" | "conditional"
        | "approval_required" | "needs_scope" | "invalid_arguments" | "withheld" | "not_accepted"
        | "not_checked" | "changed" | "require_approval" | "mask" => "warn",
        _ => "plain",
    }
}

/// With nothing in it that a model would read and a person would not see.
pub fn visible(text: impl Display) -> String {
    model::show_invisible(&text.to_string())
}

/// Whole, however long.
pub fn exact_json(json: &str) -> String {
    visible(protocol::json::indented(json))
}

/// JSON is indented. What is very long is cut.
pub fn block(text: &str) -> String {
    let is_json = text.len() <= MAX_BLOCK_BYTES && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let text = if is_json { protocol::json::indented(text) } else { text.to_owned() };
    abridge(&text, MAX_BLOCK_BYTES, "\n… (cut here for this page)")
}

/// The runs of a message, each with whether it stood in backticks.
pub fn runs(text: impl Display) -> Vec<(String, bool)> {
    let text = text.to_string();
    match text.matches('`').count() % 2 {
        0 => text.split('`').map(String::from).zip([false, true].into_iter().cycle()).collect(),
        _ => vec![(text, false)],
    }
}

/// An error's text, which may be a clause.
pub fn sentence(text: impl Display) -> String {
    let text = text.to_string();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end().trim_end_matches('.'))
}

/// The class of a line of a unified diff.
pub fn change(line: &str) -> &'static str {
    match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@') => "place",
        _ => "kept",
    }
}
