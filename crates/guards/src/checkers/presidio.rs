//! Presidio's analyzer.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Request;
use inspection::{Document, Match};
use model::Presidio;
use policy::Guard;
use serde::Deserialize;
use serde_json::json;

use super::{Failure, MAX_BYTES, as_kind, post};
use crate::verdict::Report;

const FORM: &str = "the list of entities that Presidio's `/analyze` gives";

/// Its offsets count characters.
#[derive(Deserialize)]
struct Entity {
    entity_type: String,
    start: usize,
    end: usize,
}

pub(super) async fn ask<'g>(
    client: &egress::Client,
    presidio: &Presidio,
    guard: &'g Arc<Guard>,
    document: &Document<'_>,
) -> Result<Report<'g>, Failure> {
    let text = document.text();
    if text.len() > MAX_BYTES {
        return Err(Failure::TooLarge);
    }
    // The analyzer refuses an empty text.
    let entities: Vec<Entity> = if text.trim().is_empty() {
        Vec::new()
    } else {
        let body = json!({
            "text": text,
            "language": presidio.language.as_deref().unwrap_or("en"),
            "entities": Some(&presidio.entities).filter(|entities| !entities.is_empty()),
            "score_threshold": presidio.min_score(),
        });
        let mut url = presidio.url.url();
        url.set_path(&format!("{}/analyze", url.path().trim_end_matches('/').trim_end_matches("/analyze")));
        post(client, Request::post(url.as_str()), body.to_string(), presidio.timeout(), FORM).await?
    };
    let matches = matches_in(text, &entities).ok_or(Failure::Unusable(FORM))?;
    // The guard's own scan has reported what is no text.
    Ok(Report { has_seen_all: guard.scans(), ..Report::of(guard, matches) })
}

/// `None` if an offset is outside the text.
fn matches_in(text: &str, entities: &[Entity]) -> Option<Vec<Match>> {
    let mut bytes =
        BTreeMap::from_iter(entities.iter().flat_map(|entity| [(entity.start, 0), (entity.end, 0)]));
    let (mut starts, mut passed) = (text.char_indices().map(|(at, _)| at).chain([text.len()]), 0);
    for (characters, at) in &mut bytes {
        *at = starts.nth(characters - passed)?;
        passed = characters + 1;
    }
    let place = |entity: &Entity| {
        let range = bytes[&entity.start]..bytes[&entity.end];
        (!range.is_empty()).then(|| Match { range, kind: as_kind(&entity.entity_type) })
    };
    entities.iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_in_characters_become_bytes() {
        let entity = |start, end| Entity { entity_type: "PERSON".into(), start, end };
        let text = "😀 Zoë and José";
        let found = matches_in(text, &[entity(10, 14), entity(2, 5)]).unwrap();
        assert_eq!(
            Vec::from_iter(found.iter().map(|one| (&text[one.range.clone()], &*one.kind))),
            [("José", "person"), ("Zoë", "person")]
        );
        assert!(matches_in(text, &[entity(10, 15)]).is_none());
        assert!(matches_in(text, &[entity(5, 2)]).is_none());
    }
}
