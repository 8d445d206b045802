//! Scores to an order.

use model::clip;

use crate::document::HeadingKind;
use crate::spelling::respell;
use crate::{KeywordIndex, MAX_QUERY_BYTES, Vectors};

/// The rest of a hybrid score is the keywords'.
const MEANING_SHARE: f32 = 0.6;
/// How many of its best tools speak for a server. The mean of all would count against a large one.
const SERVER_SAMPLE: usize = 5;
/// Below this, a query only shares some words with a heading, which the keywords have already counted.
const MIN_LIKENESS: f32 = 0.65;
/// How many times its own score a tool gains if a heading has all of the query's words and no others.
const LIKENESS_GAIN: f32 = 4.0;

struct Hit {
    document: usize,
    score: f32,
    exactness: Exactness,
}

/// What the query is of a tool. A later variant comes first, whatever the scores.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exactness {
    Inexact,
    HeadingButForArticles(HeadingKind),
    Heading(HeadingKind),
    Name,
}

/// Indexes of the best visible documents, best first; the others have no effect on the order. A tool whose
/// name is the query (`name`, `server__name` or `server/name`) comes first, and then one that has the
/// query as a heading.
///
/// Without `meaning`, or with vectors that do not fit the index or each other, only tools that share a
/// term with the query are found. `is_visible` is asked once about every document.
pub fn rank(
    keywords: &KeywordIndex,
    query: &str,
    meaning: Option<(&Vectors, &[f32])>,
    is_visible: impl Fn(usize) -> bool,
    limit: usize,
) -> Vec<usize> {
    let visible: Vec<_> = (0..keywords.servers.len()).map(is_visible).collect();
    best_visible(keywords, clip(query.trim(), MAX_QUERY_BYTES), meaning, &visible, limit)
}

fn best_visible(
    keywords: &KeywordIndex,
    query: &str,
    meaning: Option<(&Vectors, &[f32])>,
    visible: &[bool],
    limit: usize,
) -> Vec<usize> {
    if query.is_empty() {
        return Vec::new();
    }
    let respelled = respell(keywords, query, visible);
    let words = respelled.as_deref().unwrap_or(query);
    let scores = keywords.scores(words, visible).into_iter().enumerate();
    let scores = scores.filter(|&(document, _)| visible[document]);
    let mut hits: Vec<_> =
        scores.map(|(document, score)| Hit { document, score, exactness: Exactness::Inexact }).collect();
    if let Some((vectors, query)) = meaning.filter(|(vectors, query)| vectors.fit(visible.len(), query)) {
        blend_in_meaning(&mut hits, vectors, query);
    }
    let by_server = server_scores(keywords, &hits);
    mark_exact(&mut hits, keywords, query);
    hits.retain(|hit| hit.score > 0.0 || hit.exactness != Exactness::Inexact);
    let likeness = keywords.headings.likeness(words, visible);
    for hit in &mut hits {
        hit.score += by_server[keywords.servers[hit.document]];
        hit.score *= boost(likeness[hit.document]);
    }

    let best_first = |a: &Hit, b: &Hit| {
        b.exactness.cmp(&a.exactness).then(b.score.total_cmp(&a.score)).then(a.document.cmp(&b.document))
    };
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, best_first);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(best_first);
    hits.into_iter().map(|hit| hit.document).collect()
}

/// Rises slowly at first, so that a loose likeness does not outweigh a rare keyword.
fn boost(likeness: f32) -> f32 {
    let excess = (likeness - MIN_LIKENESS).max(0.0) / (1.0 - MIN_LIKENESS);
    1.0 + LIKENESS_GAIN * excess * excess
}

/// `hits` are in the order of their documents.
fn mark_exact(hits: &mut [Hit], keywords: &KeywordIndex, query: &str) {
    let mut mark = |document: usize, exactness: Exactness| {
        if let Ok(at) = hits.binary_search_by_key(&document, |hit| hit.document) {
            hits[at].exactness = hits[at].exactness.max(exactness);
        }
    };
    for &(document, kind) in keywords.headings.equal_but_for_articles(query) {
        mark(document, Exactness::HeadingButForArticles(kind));
    }
    for &(document, kind) in keywords.headings.equal_to(query) {
        mark(document, Exactness::Heading(kind));
    }
    for &document in keywords.named(query) {
        mark(document, Exactness::Name);
    }
}

fn blend_in_meaning(hits: &mut [Hit], vectors: &Vectors, query: &[f32]) {
    let by_keywords = scaled(hits.iter().map(|hit| hit.score).collect());
    let by_meaning = scaled(hits.iter().map(|hit| vectors.similarity(hit.document, query)).collect());
    for ((hit, keywords), meaning) in hits.iter_mut().zip(by_keywords).zip(by_meaning) {
        // Scaling takes the last to zero, which would drop it even if it is the only one.
        hit.score = ((1.0 - MEANING_SHARE) * keywords + MEANING_SHARE * meaning).max(f32::EPSILON);
    }
}

/// Takes the least score to zero and the most to one.
fn scaled(scores: Vec<f32>) -> impl Iterator<Item = f32> {
    let least = scores.iter().copied().fold(f32::MAX, f32::min);
    let range = scores.iter().map(|score| score - least).fold(f32::EPSILON, f32::max);
    scores.into_iter().map(move |score| (score - least) / range)
}

/// Several good matches on one server are better evidence than a stray word elsewhere.
fn server_scores(keywords: &KeywordIndex, hits: &[Hit]) -> Vec<f32> {
    let mut samples = vec![([0.0f32; SERVER_SAMPLE], 0); keywords.server_count];
    for hit in hits {
        let (best, count) = &mut samples[keywords.servers[hit.document]];
        *count += 1;
        if hit.score > best[0] {
            best[0] = hit.score;
            best.sort_unstable_by(f32::total_cmp);
        }
    }
    samples
        .iter()
        .map(|(best, count)| best.iter().sum::<f32>() / (*count).clamp(1, SERVER_SAMPLE) as f32)
        .collect()
}
