//! Scores to an order.

use model::clip;

use crate::{KeywordIndex, MAX_QUERY_BYTES, Vectors};

/// The rest of a hybrid score is the keywords'.
const MEANING_SHARE: f32 = 0.6;
/// How many of its best tools speak for a server. The mean of all would count against a large one.
const SERVER_SAMPLE: usize = 5;

struct Hit {
    document: usize,
    score: f32,
}

/// Indexes of the best visible documents, best first; the others have no effect on the order. A tool whose
/// name is the query (`name`, `server__name` or `server/name`) comes first.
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
    let scores = keywords.scores(query, visible).into_iter().enumerate();
    let scores = scores.filter(|&(document, _)| visible[document]);
    let mut hits: Vec<_> = scores.map(|(document, score)| Hit { document, score }).collect();
    if let Some((vectors, query)) = meaning.filter(|(vectors, query)| vectors.fit(visible.len(), query)) {
        blend_in_meaning(&mut hits, vectors, query);
    }
    let by_server = server_scores(keywords, &hits);
    let named = keywords.named(query);
    let is_named = |hit: &Hit| named.binary_search(&hit.document).is_ok();
    hits.retain(|hit| hit.score > 0.0 || is_named(hit));
    hits.iter_mut().for_each(|hit| hit.score += by_server[keywords.servers[hit.document]]);

    let best_first = |a: &Hit, b: &Hit| {
        is_named(b).cmp(&is_named(a)).then(b.score.total_cmp(&a.score)).then(a.document.cmp(&b.document))
    };
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, best_first);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(best_first);
    hits.into_iter().map(|hit| hit.document).collect()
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
