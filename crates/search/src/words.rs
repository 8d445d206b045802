//! Text to words, and words to the terms that are indexed.

use rust_stemmers::{Algorithm, Stemmer};

/// Anything longer is data, not a word.
const MAX_WORD_BYTES: usize = 64;

/// English function words, sorted. Those that tell tools apart, such as `all`, `not` and `off`, are not here.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "being", "but", "by", "can",
    "could", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "here", "him", "his",
    "how", "i", "if", "in", "into", "is", "it", "its", "me", "might", "my", "of", "on", "or", "our",
    "please", "s", "shall", "she", "should", "so", "some", "t", "than", "that", "the", "their", "them",
    "then", "there", "these", "they", "this", "those", "to", "us", "was", "we", "were", "what", "when",
    "where", "which", "while", "who", "whom", "why", "will", "with", "would", "you", "your",
];

/// `getHTTPStatus_v2` becomes `get HTTP Status v 2`.
pub(crate) fn spell_out(identifier: &str) -> String {
    runs(identifier).flat_map(parts).collect::<Vec<_>>().join(" ")
}

/// `Get a task.` and `getATask` both become `getatask`.
pub(crate) fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|character| character.is_alphanumeric()).collect()
}

/// `Get a task.` and `get_the_task` both become `gettask`.
pub(crate) fn letters_without_articles(text: &str) -> String {
    let is_article = |word: &str| ["a", "an", "the"].iter().any(|article| word.eq_ignore_ascii_case(article));
    letters(&runs(text).filter(|word| !is_article(word)).collect::<String>())
}

/// A compound also counts whole, so that `github` finds `GitHub`. Chinese, Japanese and Korean do not put
/// spaces around every word, so there each character and each pair of them is one.
pub(crate) fn for_each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    for run in runs(text) {
        if run.starts_with(is_cjk) {
            let mut previous = None;
            for (start, character) in run.char_indices() {
                let end = start + character.len_utf8();
                visit(&run[start..end]);
                if let Some(previous) = previous.replace(start) {
                    visit(&run[previous..end]);
                }
            }
            continue;
        }
        parts(run).filter(|part| part.len() < run.len()).for_each(&mut visit);
        visit(run);
    }
}

/// Nothing for a word that says nothing.
pub(crate) fn term(word: &str) -> Option<String> {
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let word = word.to_lowercase();
    let says_something = STOP_WORDS.binary_search(&word.as_str()).is_err();
    says_something.then(|| Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

/// Stretches of letters and digits, each all CJK or free of it.
fn runs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = &text[text.find(char::is_alphanumeric)?..];
        let in_cjk = text.starts_with(is_cjk);
        let end = text.find(|c: char| !c.is_alphanumeric() || is_cjk(c) != in_cjk);
        let run;
        (run, text) = text.split_at(end.unwrap_or(text.len()));
        Some(run)
    })
}

/// Splits where the case changes, and between letters and digits.
fn parts(mut run: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut neighbours = run.chars().zip(run.char_indices().skip(1));
        let boundary = neighbours.find(|&(before, (at, character))| {
            let after = &run[at + character.len_utf8()..];
            // `HTTPStatus` is two words, but `URLs` is one.
            let ends_acronym =
                || before.is_uppercase() && after.starts_with(char::is_lowercase) && after != "s";
            before.is_numeric() != character.is_numeric()
                || character.is_uppercase() && (before.is_lowercase() || ends_acronym())
        });
        let part;
        (part, run) = run.split_at(boundary.map_or(run.len(), |(_, (at, _))| at));
        (!part.is_empty()).then_some(part)
    })
}

fn is_cjk(character: char) -> bool {
    matches!(character,
        '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_terms() {
        assert!(STOP_WORDS.is_sorted());
        for (text, expected) in [
            ("Lists the repositories", "list repositori"),
            ("getHTTPStatus", "get http status gethttpstatus"),
            ("list_URLs s3-bucket", "list url 3 s3 bucket"),
            ("查天气API", "查 天 查天 气 天气 api"),
            ("Größe, 🙂 ", "größe"),
            ("", ""),
        ] {
            let mut terms = Vec::new();
            for_each_word(text, |word| terms.extend(term(word)));
            assert_eq!(terms.join(" "), expected);
        }
    }
}
