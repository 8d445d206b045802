use http::HeaderValue;

/// An `Authorization` value that never prints. Errors name the `setting`, not the token.
pub(crate) fn bearer(token: &str, setting: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::try_from(format!("Bearer {}", token.trim())).ok();
    let mut value = value
        .filter(|_| !token.trim().is_empty())
        .ok_or_else(|| format!("{setting} is empty, or holds a character that a header cannot"))?;
    value.set_sensitive(true);
    Ok(value)
}
