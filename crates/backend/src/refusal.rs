//! The HTTP replies by which a backend turns a request away and says what would help.

use std::time::{Duration, SystemTime};

use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};

use crate::credential::Credential;
use crate::excerpt::excerpt;
use crate::failure::Failure;

const LONGEST_WAIT: Duration = Duration::from_secs(31 * 86_400);
const MAX_SCOPES: usize = 20;
const MAX_SCOPE_BYTES: usize = 200;
const MAX_SAID_BYTES: usize = 1000;

/// `said` is the body's text, with secrets hidden.
pub(crate) fn read(
    status: StatusCode,
    headers: &HeaderMap,
    said: &str,
    credential: &Credential,
) -> Option<Failure> {
    let said = || excerpt(said.trim(), MAX_SAID_BYTES).to_owned();
    match status {
        StatusCode::TOO_MANY_REQUESTS => {
            let wait =
                headers.get(RETRY_AFTER).and_then(|value| wait_in(value.to_str().ok()?, SystemTime::now()));
            Some(Failure::RateLimited { wait, said: said() })
        }
        StatusCode::FORBIDDEN => {
            let mut challenges = headers.get_all(WWW_AUTHENTICATE).into_iter();
            let scopes =
                challenges.find_map(|value| scopes_in(&credential.hide_in_text(value.as_bytes())))?;
            Some(Failure::NeedsScopes { scopes, said: said() })
        }
        _ => None,
    }
}

/// In whole seconds, and at least one.
fn wait_in(retry_after: &str, now: SystemTime) -> Option<Duration> {
    let seconds = match httpdate::parse_http_date(retry_after) {
        Ok(time) => time.duration_since(now).unwrap_or_default().as_secs_f64(),
        Err(_) => retry_after.trim().parse().ok().filter(|seconds: &f64| *seconds >= 0.0)?,
    };
    Some(LONGEST_WAIT.min(Duration::from_secs((seconds.ceil() as u64).max(1))))
}

/// `None` if the challenge is not about scopes. Servers leave out its commas and its quotes.
fn scopes_in(challenge: &str) -> Option<Vec<String>> {
    let (mut error, mut scope, mut rest) = ("", "", challenge);
    while let Some((before, after)) = rest.split_once('=') {
        let value;
        (value, rest) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => after.split_once([' ', ',']).unwrap_or((after, "")),
        };
        match before.trim_end().rsplit([' ', ',']).next().map(str::to_ascii_lowercase).as_deref() {
            Some("error") => error = value,
            Some("scope") => scope = value,
            _ => {}
        }
    }
    let is_scope =
        |word: &&str| word.len() <= MAX_SCOPE_BYTES && word.bytes().all(|byte| byte.is_ascii_graphic());
    (error == "insufficient_scope")
        .then(|| scope.split_whitespace().filter(is_scope).take(MAX_SCOPES).map(Into::into).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (header, seconds) in [
            ("7", Some(7)),
            ("0", Some(1)),
            ("1.2", Some(2)),
            ("1e30", Some(LONGEST_WAIT.as_secs())),
            ("Sun, 06 Nov 1994 08:50:37 GMT", Some(60)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", Some(1)),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(wait_in(header, now).map(|wait| wait.as_secs()), seconds, "{header}");
        }
    }

    #[test]
    fn scopes_are_read_from_any_spelling_of_the_challenge() {
        for (challenge, scopes) in [
            (r#"Bearer error="insufficient_scope", scope="a b:c""#, Some("a b:c")),
            (r#"Bearer scope=a error=insufficient_scope"#, Some("a")),
            (
                r#"Basic realm="x", Bearer error="insufficient_scope",error_description="no scope=b""#,
                Some(""),
            ),
            (r#"Bearer error="invalid_token", scope="a""#, None),
        ] {
            assert_eq!(scopes_in(challenge).map(|scopes| scopes.join(" ")).as_deref(), scopes);
        }
    }
}
