//! Reading what a form sends.

use std::convert::Infallible;

use admission::{LARGE_BYTES, cpu};
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use futures_util::FutureExt;
use web::Problem;

use crate::Fields;

/// Names a field whose file is not text, so that the form can say so and keep the others.
pub(crate) const UNREADABLE: &str = "unreadable";

/// Set if the form has a file.
pub(crate) fn boundary(headers: &HeaderMap) -> Option<String> {
    multer::parse_boundary(headers.get(CONTENT_TYPE)?.to_str().ok()?).ok()
}

/// A file's text is its field's value. A large form is parsed off the workers; none that stops something is large.
pub(crate) async fn read(sender: &str, bytes: Bytes, boundary: Option<String>) -> Result<Fields, Problem> {
    let Some(boundary) = boundary else {
        let parse = || Fields::parse(&bytes);
        return Ok(if bytes.len() > LARGE_BYTES { cpu::run(sender, parse).await } else { parse() });
    };
    let mut parsing = parse_parts(bytes, boundary).boxed();
    // All of it is there, so the parser waits for nothing.
    loop {
        if let Some(fields) = cpu::run(sender, || parsing.as_mut().now_or_never()).await {
            return fields;
        }
    }
}

async fn parse_parts(bytes: Bytes, boundary: String) -> Result<Fields, Problem> {
    let whole = Ok::<_, Infallible>(bytes);
    let (mut parts, mut fields) =
        (multer::Multipart::new(futures_util::stream::iter([whole]), boundary), Vec::new());
    let broken =
        |_| Problem::bad_request("The form did not arrive whole, so nothing was done. Send it again.");
    while let Some(part) = parts.next_field().await.map_err(broken)? {
        let name = part.name().unwrap_or_default().to_owned();
        let bytes = part.bytes().await.map_err(broken)?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        fields.push(if is_garbled { (UNREADABLE.into(), name) } else { (name, text.into_owned()) });
    }
    Ok(fields.into_iter().collect())
}
