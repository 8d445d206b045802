//! Why a document can't be inspected. No message quotes any of it.

/// Bound (Guards): The JSON that a guard reads at once. A larger document is unreadable.
pub(super) const MAX_JSON_BYTES: usize = 1 << 30;
/// Bound (Guards): Objects and arrays within each other, counting those of JSON inside a text. A deeper document is
/// unreadable.
pub(super) const MAX_DEPTH: usize = 256;
/// Bound (Guards): Levels of JSON inside a text, and levels of escapes in a text. A document with more is unreadable.
pub(super) const MAX_LEVELS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not valid JSON, from byte {at} on")]
    NotJson { at: usize },
    #[error("it has objects and arrays more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("it has more than {MAX_LEVELS} levels of JSON or escapes inside a text")]
    TooManyLevels,
    #[error("it is larger than {MAX_JSON_BYTES} bytes")]
    TooLarge,
}
