//! The form's box of fixed headers. A value that was typed is kept unseen, and its line then shows a mark.

use model::{Headers, Mistake, Secret, Server};

use super::definition::Kept;
use crate::Fields;
use crate::fields::lines;

const FIELD: &str = "headers";

/// Moves the values from the form to `kept`. The result is `None` if the form has no such box.
pub(super) fn take(form: &mut Fields, kept: &mut Kept) -> Result<Option<Headers>, Mistake> {
    let Some(text) = form.all(FIELD).next().map(str::to_owned) else { return Ok(None) };
    // A mistake in one line must not cost the others, and that line may be a key, so it is not shown again.
    let mut sound = Headers::default();
    for line in lines(&text).filter_map(|line| Headers::from_lines([line]).ok()) {
        sound.0.extend(line.0);
    }
    kept.headers.retain(|name, _| sound.get(name) == Some(&Secret::Redacted));
    kept.headers.extend(sound.values().map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())));
    *form = form.with(FIELD, sound.to_lines());

    let mut headers = Headers::from_lines(lines(&text))?;
    for (name, secret) in headers.0.iter_mut().filter(|(_, secret)| **secret == Secret::Redacted) {
        if let Some(typed) = kept.headers.get(&name.to_ascii_lowercase()) {
            *secret = Secret::Value(typed.as_str().into());
        }
    }
    Ok(Some(headers))
}

pub(super) fn put(server: &mut Server, headers: Headers) {
    server.secret_headers.retain(|name| headers.get(name).is_some());
    server.headers = headers;
}
