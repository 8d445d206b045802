//! Keeping one operation's arguments from spelling another operation's path.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::Operation;

/// The method and path template of every operation in a document, skipped ones too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Routes(pub(crate) Vec<(String, String)>);

impl Routes {
    /// Another operation to which a server could route `path`: `/users/export` for `/users/{id}`, or
    /// `/users/{id}/tokens` where `%2F` is decoded before routing.
    pub fn rival(&self, operation: &Operation, path: &str) -> Option<&str> {
        if !operation.path.contains('{') {
            return None;
        }
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        // Servers ignore an empty segment, and some also what follows a `;`.
        let sent: Vec<&str> = decoded
            .split(['/', '\\'])
            .filter_map(|segment| segment.split(';').next())
            .filter(|segment| !segment.is_empty())
            .collect();
        let own = specificity(&operation.path, &sent);
        let others = self
            .0
            .iter()
            .filter(|(method, template)| *method == operation.method && *template != operation.path);
        others.map(|(_, template)| template.as_str()).find(|template| specificity(template, &sent) > own)
    }
}

/// For each segment, how much of it the template spells out. `None` if the template does not match.
fn specificity(template: &str, sent: &[&str]) -> Option<Vec<usize>> {
    let segments = || template.split('/').filter(|segment| !segment.is_empty());
    let spelled = |(segment, sent): (&str, &&str)| match (segment.split_once('{'), segment.rsplit_once('}')) {
        (Some((start, _)), Some((_, end))) => {
            (sent.starts_with(start) && sent.ends_with(end)).then_some(start.len() + end.len())
        }
        // Some routers also take `export.json` for `export`.
        _ => [*sent, sent.rsplit_once('.').map_or(sent, |(stem, _)| stem)]
            .iter()
            .any(|sent| segment.eq_ignore_ascii_case(sent))
            .then_some(usize::MAX),
    };
    (segments().count() == sent.len()).then(|| segments().zip(sent).map(spelled).collect())?
}
