//! Problems speak of a definition's keys. The form has fields instead.

use axum::http::StatusCode;
use web::Problem;

use crate::Fields;
use crate::visit::Visit;

const REWORDINGS: [(&str, &str); 8] = [
    ("` for this destination: send the secret itself", "` for this address; type its value again"),
    ("`rest.base_url` (or --base-url)", "the base URL"),
    ("`base_url`", "the base URL"),
    ("/credential: ", ""),
    ("`` is not", "an empty field is not"),
    ("give one of `openapi` and `document`, or `endpoints`", "choose a file, or give the URL of one"),
    (
        "a path is honoured only in a file; give a URL, or the text itself as `document`",
        "give a URL that starts with http:// or https://, or choose a file",
    ),
    ("send the secret itself", "choose the kind of credential, and type its secret again"),
];

/// Shows the problem in the form's words, and marks its field.
pub(super) fn note(visit: &mut Visit, mut problem: Problem) {
    // A script's code is checked as its server is built, and that failure has no pointer.
    if let Some((field, detail)) = super::scripts::code_named_in(&problem.detail, &visit.form) {
        problem.detail = format!("Code: {detail}");
        visit.note_at(&field, Err::<(), _>(problem));
        return;
    }
    let pointer = problem.pointer.take().unwrap_or_default();
    let is_name_taken = problem.status() == StatusCode::CONFLICT && problem.detail.contains("exists already");
    let field = match problem.status() {
        _ if is_name_taken => Some(("name".into(), "Name")),
        StatusCode::BAD_REQUEST => super::scripts::field_of(&pointer, &visit.form).or_else(|| {
            field_of(&pointer, &problem.detail, &visit.form).map(|(name, label)| (name.into(), label))
        }),
        _ => None,
    };
    let detail = reworded(problem.detail.strip_prefix(&format!("{pointer}: ")).unwrap_or(&problem.detail));
    match field {
        Some((name, label)) => {
            problem.detail = format!("{label}: {detail}");
            visit.note_at(&name, Err::<(), _>(problem));
        }
        None => {
            problem.detail = detail;
            visit.note(Err::<(), _>(problem));
        }
    }
}

pub(super) fn reworded(text: &str) -> String {
    REWORDINGS.iter().fold(text.to_owned(), |text, (key, words)| text.replace(key, words))
}

/// Its name and its label. A backend's failure has no pointer, so it is placed by what it says.
fn field_of(pointer: &str, detail: &str, form: &Fields) -> Option<(&'static str, &'static str)> {
    let of_credential = match form.get("credential") {
        "header" if !detail.contains("secret") && !pointer.is_empty() => ("header", "Header"),
        "bearer" | "header" => ("secret", "Secret"),
        "named" => ("named", "The secret's name"),
        "user_secret" if pointer.ends_with("/help") => ("help", "How users get a token"),
        "user_secret" if detail.contains("header") => ("user_header", "Sent in"),
        _ => ("credential", "Credential"),
    };
    let of_source = match form.get("kind") {
        "rest" if form.given("openapi").is_some() => ("openapi", "The URL of its document"),
        "rest" => ("document", "OpenAPI file"),
        _ => ("mcp", "MCP URL"),
    };
    let is_of_credential =
        ["HTTP 401", "HTTP 403", "/credential", "send the secret"].iter().any(|sign| detail.contains(sign));
    Some(match pointer.split('/').nth(1) {
        Some("name") => ("name", "Name"),
        Some("owner") => ("owner", "Owner"),
        Some("headers") => ("headers", "Headers"),
        None if detail.contains("value of the header") => ("headers", "Headers"),
        Some("credential") => of_credential,
        Some("document") => ("document", "OpenAPI file"),
        Some("rest") | None if detail.contains("base_url") => ("base_url", "Base URL"),
        None if is_of_credential => of_credential,
        None if form.get("kind") == "script" => return None,
        Some("mcp" | "rest") | None => of_source,
        Some(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_is_placed_at_the_field_that_can_fix_it() {
        for (form, pointer, detail, field) in [
            ("kind=mcp", "/mcp/url", "not a usable URL", Some("mcp")),
            ("kind=mcp&credential=bearer", "", "HTTP 401 Unauthorized", Some("secret")),
            ("credential=header", "/credential", "not a header's name", Some("header")),
            ("credential=header", "/credential", "the secret is empty", Some("secret")),
            ("kind=rest", "/rest", "set `base_url`", Some("base_url")),
            ("kind=rest", "", "the OpenAPI document is unusable", Some("document")),
            ("kind=rest&openapi=http://a", "", "HTTP 404 Not Found", Some("openapi")),
            ("kind=rest", "/include/0", "a path starts with `/`", None),
        ] {
            let placed = field_of(pointer, detail, &Fields::parse(form.as_bytes()));
            assert_eq!(placed.map(|(name, _)| name), field, "{detail}");
        }
    }
}
