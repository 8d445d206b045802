//! `bounds.md`, from the constants that enforce the limits. To add a row, give the constant a doc paragraph such as:
//!
//! ```text
//! /// Bound (Backends): A backend's notification. A larger notification is dropped.
//! const MAX_NOTICE_BYTES: usize = 1024 * 1024;
//! ```
//!
//! The topic is the row's heading, the first sentence says what is limited, and the rest is a note. A name that ends in
//! `_BYTES` or `_PERCENT` gives the unit. The sources are read as text, so the constant may be private.

use std::collections::BTreeMap;
use std::time::Duration;

use syn::visit::Visit;
use syn::{Attribute, BinOp, Expr, ExprLit, Ident, Lit};

use super::markdown::{assert_page_current, files, one_line, table};

const MARK: &str = "Bound (";
const INTRODUCTION: &str = "# Fixed limits

This page lists the limits that are built into the gateway, which no setting changes. A limit on what is in memory or runs at once applies
to each replica. The limits that you can set are in [Settings](settings.md), and [Operations](operations.md#memory) has those that follow from
`memory_limit_bytes`. [Overload](operations.md#overload) explains how callers share a limit fairly.
";

/// The rows of each topic.
#[derive(Default)]
struct Bounds(BTreeMap<String, Vec<Vec<String>>>);

impl Bounds {
    fn add(&mut self, attributes: &[Attribute], name: &Ident, value: &Expr) {
        let lines = attributes.iter().filter_map(|attribute| {
            match &attribute.meta.require_name_value().ok()?.value {
                Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
                _ => None,
            }
        });
        for paragraph in Vec::from_iter(lines).join("\n").split("\n\n").map(one_line) {
            let Some((topic, text)) = paragraph.strip_prefix(MARK).and_then(|rest| rest.split_once("): "))
            else {
                continue;
            };
            let (what, note) = text.split_once(". ").unwrap_or((text.trim_end_matches('.'), ""));
            let limit = shown(&name.to_string(), value)
                .unwrap_or_else(|| panic!("write `{name}` with numbers, `*`, `<<` and a unit of time"));
            self.0.entry(topic.into()).or_default().push(vec![what.into(), limit, note.into()]);
        }
    }
}

impl Visit<'_> for Bounds {
    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.add(&item.attrs, &item.ident, &item.expr);
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.add(&item.attrs, &item.ident, &item.expr);
    }
}

fn number(expression: &Expr) -> Option<u128> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Int(integer), .. }) => integer.base10_parse().ok(),
        Expr::Paren(inner) => number(&inner.expr),
        Expr::Binary(binary) => match binary.op {
            BinOp::Mul(_) => Some(number(&binary.left)? * number(&binary.right)?),
            BinOp::Shl(_) => Some(number(&binary.left)? << number(&binary.right)?),
            _ => None,
        },
        _ => None,
    }
}

/// Reads the constructors of `Duration` and `TimeDelta`.
fn duration(call: &syn::ExprCall) -> Option<Duration> {
    let Expr::Path(function) = &*call.func else { return None };
    let unit = match function.path.segments.last()?.ident.to_string().trim_start_matches("from_") {
        "millis" | "milliseconds" => Duration::from_millis(1),
        "secs" | "seconds" => Duration::from_secs(1),
        "mins" | "minutes" => Duration::from_secs(60),
        "hours" => Duration::from_secs(3600),
        "days" => Duration::from_secs(86_400),
        _ => return None,
    };
    unit.checked_mul(number(call.args.first()?)?.try_into().ok()?)
}

/// The value in the largest unit that divides it, so that nothing is rounded.
fn shown(name: &str, value: &Expr) -> Option<String> {
    let (amount, units): (_, &[(u128, &str)]) = match value {
        Expr::Call(call) => (
            duration(call)?.as_millis(),
            &[(86_400_000, " d"), (3_600_000, " h"), (60_000, " min"), (1000, " s"), (1, " ms")],
        ),
        _ if name.ends_with("_BYTES") => {
            (number(value)?, &[(1 << 30, " GiB"), (1 << 20, " MiB"), (1 << 10, " KiB"), (1, " bytes")])
        }
        _ if name.ends_with("_PERCENT") => (number(value)?, &[(1, "%")]),
        _ => (number(value)?, &[(1_000_000, " million"), (1, "")]),
    };
    let (size, unit) = units.iter().find(|(size, _)| amount.is_multiple_of(*size))?;
    let mut digits = (amount / size).to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    Some(digits + unit)
}

#[test]
fn the_page_of_bounds_is_current() {
    let mut bounds = Bounds::default();
    for source in
        files("rs").iter().filter(|source| source.path.starts_with("crates") && source.text.contains(MARK))
    {
        let rows = |bounds: &Bounds| bounds.0.values().map(Vec::len).sum::<usize>();
        let expected = rows(&bounds) + source.text.matches(&format!("// {MARK}")).count();
        bounds.visit_file(&syn::parse_file(&source.text).unwrap());
        assert_eq!(
            rows(&bounds),
            expected,
            "in {}, each bound must start a paragraph of a constant's doc comment",
            source.path.display()
        );
    }
    let mut page = INTRODUCTION.to_owned();
    for (topic, rows) in bounds.0 {
        page += &format!("\n## {topic}\n\n{}", table(&["What is limited", "Limit", "Notes"], rows));
    }
    assert_page_current(
        "bounds.md",
        "the constants whose doc comments have a paragraph `Bound (Topic): ...`",
        &page,
    );
}

#[test]
fn a_value_is_shown_exactly_or_not_at_all() {
    for (name, value, expected) in [
        ("MAX_BYTES", "64 * 1024 * 1024", Some("64 MiB")),
        ("MAX_BYTES", "3 << 30", Some("3 GiB")),
        ("MAX_BYTES", "1000", Some("1,000 bytes")),
        ("MAX_ROWS", "1_234_567", Some("1,234,567")),
        ("MAX_ROWS", "500_000_000", Some("500 million")),
        ("TIMEOUT", "Duration::from_secs(620)", Some("620 s")),
        ("TIMEOUT", "TimeDelta::minutes(2 * 60)", Some("2 h")),
        ("MAX_ROWS", "OTHER / 10", None),
    ] {
        assert_eq!(shown(name, &syn::parse_str(value).unwrap()).as_deref(), expected, "{value}");
    }
}
