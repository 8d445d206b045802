//! Tables within a text, as CSV, Markdown or a database's shell has them. A column's heading is the name of its cells.

use std::ops::Range;

use super::context::names_personal_data;
use super::secret_names::Name;

const MAX_HEADING_BYTES: usize = 64;

struct Table<'t> {
    separator: u8,
    /// Only those that say something about their cells.
    headings: Vec<Option<&'t str>>,
}

/// Each cell whose heading names a secret or personal data, with that heading.
pub(crate) fn named_cells(text: &str) -> Vec<(&str, Range<usize>)> {
    let (mut named, mut table, mut may_start, mut start) = (Vec::new(), None::<Table<'_>>, true, 0);
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]) {
        let line = &text[start..end];
        match &table {
            Some(_) if is_rule(line) => {}
            Some(Table { separator, headings }) if cells(line, *separator).count() == headings.len() => {
                let row = headings.iter().zip(cells(line, *separator));
                named.extend(
                    row.filter_map(|(heading, cell)| {
                        Some(((*heading)?, start + cell.start..start + cell.end))
                    }),
                );
            }
            _ => {
                let has_rows = text.as_bytes().get(end).is_some_and(|next| !b"\r\n".contains(next));
                table = (has_rows && (may_start || line.starts_with('|')))
                    .then(|| Table::headed_by(line))
                    .flatten();
                let line = line.trim_ascii_end();
                may_start = line.is_empty() || line.ends_with(':') || line.starts_with("```");
            }
        }
        start = end;
    }
    named
}

impl<'t> Table<'t> {
    fn headed_by(line: &'t str) -> Option<Self> {
        let (at, separator) = line
            .bytes()
            .take(MAX_HEADING_BYTES)
            .enumerate()
            .find(|(_, byte)| matches!(byte, b',' | b';' | b'\t' | b'|'))?;
        // A sentence or a list of a function's arguments has a space there.
        if matches!(separator, b',' | b';') && line.as_bytes().get(at + 1).is_none_or(u8::is_ascii_whitespace)
        {
            return None;
        }
        let heading = |cell: Range<usize>| {
            let heading = Some(line[cell].trim_matches(['*', '`']))
                .filter(|heading| heading.len() <= MAX_HEADING_BYTES)?;
            Some((Name::of(heading).is_some() || names_personal_data(heading)).then_some(heading))
        };
        let headings: Vec<_> = cells(line, separator).map(heading).collect::<Option<_>>()?;
        headings.iter().any(Option::is_some).then_some(Self { separator, headings })
    }
}

/// Such as `|---|:--|` or `----+----`.
fn is_rule(line: &str) -> bool {
    line.contains("--") && line.bytes().all(|byte| b"-+=|: \r\n".contains(&byte))
}

/// Each without the spaces and quotes around it.
fn cells(line: &str, separator: u8) -> impl Iterator<Item = Range<usize>> {
    let (mut is_quoted, mut next) = (false, 0);
    let ends_cell = move |byte: &u8| {
        is_quoted ^= *byte == b'"' && separator != b'|';
        *byte == separator && !is_quoted
    };
    line.as_bytes().split(ends_cell).map(move |cell| {
        let is_padding = |one: char| one.is_ascii_whitespace() || matches!(one, '"' | '\u{feff}');
        let (written, end) =
            (line[next..next + cell.len()].trim_start_matches(is_padding), next + cell.len());
        next = end + 1;
        end - written.len()..end - written.len() + written.trim_end_matches(is_padding).len()
    })
}
