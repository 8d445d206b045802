//! The bodies of admin requests and answers. A request's is read only for a caller who may use its route.

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use control::Editor;
use model::Mistake;
use serde::Serialize;
use serde::de::DeserializeOwned;
use web::Problem;
use web::extract::{JsonBody, MAX_ADMIN_BODY_BYTES, read_body};

/// Reading this much takes too little time to be worth a wait.
///
/// Bound (Administration): The body of a request for a lock or a key.
const SMALL_BYTES: usize = 64 * 1024;

/// For a lock or a key, which wait for no turn.
pub(super) async fn small<T: DeserializeOwned>(_: &Editor, body: Body) -> Result<T, Problem> {
    Ok(JsonBody::parse(&read_body(body, SMALL_BYTES).await?)?.into()?)
}

/// For resources, which can be large. Their JSON is parsed, and `interpret` runs, off the workers.
pub(super) async fn document<T>(
    editor: &Editor,
    body: Body,
    interpret: impl FnOnce(JsonBody) -> Result<T, Mistake>,
) -> Result<T, Problem> {
    let bytes = read_body(body, MAX_ADMIN_BODY_BYTES).await?;
    let work = || Ok(interpret(JsonBody::parse(&bytes)?)?);
    match bytes.len() {
        ..=SMALL_BYTES => admission::cpu::run(&editor.caller().principal.id, work).await,
        _ => editor.compute(work).await,
    }
}

/// An answer that can be large, which is made and written off the workers.
pub(super) async fn answer<T: Serialize>(editor: &Editor, make: impl FnOnce() -> T) -> Response {
    admission::cpu::run(&editor.caller().principal.id, || Json(make()).into_response()).await
}
