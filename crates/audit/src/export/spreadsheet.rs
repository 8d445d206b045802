//! CSV in which no cell can act as a formula.

use std::borrow::Cow;

use model::AuditRecord;
use protocol::json::{RawObject, plain};
use serde::Serialize;

use crate::Counted;

const RECORD_COLUMNS: [&str; 32] = [
    "id",
    "time",
    "kind",
    "action",
    "principal",
    "name",
    "email",
    "groups",
    "client",
    "source",
    "door",
    "server",
    "tool",
    "definition_hash",
    "rule",
    "approvers",
    "arguments",
    "arguments_bytes",
    "outcome",
    "reason",
    "duration_ms",
    "result_bytes",
    "result_digest",
    "result",
    "trace_id",
    "detail",
    "unreadable",
    "tampering",
    "count",
    "parent",
    "findings",
    "shadow",
];

/// A row for each record. Its `count` is how many events it stands for, so that the column can be added up.
pub fn csv_records(has_header: bool, records: &[AuditRecord]) -> Vec<u8> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        record: &'a AuditRecord,
        count: u64,
    }
    let row = |record| Row { record, count: Counted::of(record).map_or(1, |counted| counted.count) };
    csv_rows(&RECORD_COLUMNS, has_header, &Vec::from_iter(records.iter().map(row)))
}

/// A row for each item, with these of its fields. A list or an object is written as JSON.
pub fn csv_rows<T: Serialize>(columns: &[&str], has_header: bool, items: &[T]) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    if has_header {
        writer.write_record(columns).expect("memory takes any row");
    }
    for item in items {
        let json = serde_json::to_string(item).expect("an item has only string keys");
        let fields = RawObject::parse(&json).unwrap_or_default();
        for column in columns {
            let text = match fields.get(column) {
                None | Some("null" | "[]") => Cow::Borrowed(""),
                Some(json) if json.starts_with('"') => plain(json).into(),
                Some(json) => json.into(),
            };
            writer.write_field(inert(&text).as_bytes()).expect("memory takes any row");
        }
        writer.write_record(None::<&[u8]>).expect("memory takes any row");
    }
    writer.into_inner().expect("memory takes any row")
}

/// Where the list separator is `;` or a tab, a spreadsheet starts a cell after each of those, quoted or not.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = |cell: &&str| {
        let cell = cell.trim_start_matches(|letter: char| {
            letter.is_whitespace() || letter.is_control() || letter == '"'
        });
        cell.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let cells = || text.split_inclusive([';', '\t', '\r', '\n']);
    match cells().any(|cell| is_formula(&cell)) {
        true => cells()
            .flat_map(|cell| [if is_formula(&cell) { "'" } else { "" }, cell])
            .collect::<String>()
            .into(),
        false => text.into(),
    }
}
