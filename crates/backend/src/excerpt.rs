//! Cutting a backend's long error short. Guards look only at what is left, and would not know the start of a value.

use model::clip;

/// A word that is longer is known by its start, if it is a secret.
const MAX_WORD_BYTES: usize = 256;
/// Of an account's number.
const MAX_GROUPS: usize = 9;

/// The start of `text`, in at most `max_bytes`. It does not end within a word, or within a number that is written in groups.
pub(crate) fn excerpt(text: &str, max_bytes: usize) -> &str {
    let mut kept = clip(text, max_bytes);
    if kept.len() == text.len() {
        return text;
    }
    let is_in_word = |one: char| one.is_ascii_graphic() && !"\"<>{}".contains(one);
    for dropped in 0..=MAX_GROUPS {
        let rest = kept.trim_end_matches(is_in_word);
        let word = &kept[rest.len()..];
        let is_group =
            !word.is_empty() && word.len() <= 6 && !word.contains(|one: char| one.is_ascii_lowercase());
        if word.len() > MAX_WORD_BYTES || (dropped > 0 && !is_group) {
            break;
        }
        kept = rest.trim_end_matches(' ');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn no_start_of_a_value_is_left() {
        for value in
            ["4111 1111 1111 1111", "GB82 WEST 1234 5698 7654 32", "ann@example.com", "+1 (415) 555-0123"]
        {
            let text = format!("refused for {value}");
            assert!((12..text.len()).all(|length| excerpt(&text, length) == "refused for"), "{value}");
            assert_eq!(excerpt(&text, text.len()), text);
        }
        assert_eq!(excerpt(&"x".repeat(400), 300).len(), 300);
        assert_eq!(excerpt("錯誤錯誤", 7), "錯誤");
    }
}
