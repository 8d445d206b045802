use model::Mistake;

/// Of the names in one sentence.
pub(crate) const NAMED: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    Invalid(#[from] Mistake),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0} is not the version that the request's precondition names; read it again")]
    PreconditionFailed(String),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// The first few, and how many more there are.
pub(crate) fn some_of(names: &[String]) -> String {
    match names.split_at(names.len().min(NAMED)) {
        (named, []) => named.join(", "),
        (named, others) => format!("{} and {} more", named.join(", "), others.len()),
    }
}

/// For a description or a reason.
pub(crate) fn check_line(pointer: &str, text: Option<&str>) -> Result<(), Mistake> {
    match text {
        Some(text) if text.len() > 1000 || text.contains(char::is_control) => {
            Err(Mistake::at(pointer, "it must be one line of at most 1000 bytes"))
        }
        _ => Ok(()),
    }
}

/// The end of a sentence about a name that matches nothing. Empty if no other is near it.
pub(crate) fn did_you_mean<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    model::nearest(word, names).map(|name| format!("; the nearest is `{name}`")).unwrap_or_default()
}
