//! The reply to a request: plain JSON if the result comes first, and else an event stream.

use std::convert::Infallible;

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use protocol::sse;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

/// Shorter than proxies wait on a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// How a request ends.
pub(crate) trait Conclusion: IntoResponse + Send + 'static {
    /// For a reply that has become a stream by then.
    fn into_event(self) -> Vec<Bytes>;
}

/// `messages` go ahead of the conclusion; without them, the client takes only JSON. If the client hangs up,
/// `work` is dropped.
pub(crate) async fn respond<F>(mut work: F, messages: Option<mpsc::Receiver<String>>) -> Response
where
    F: Future<Output: Conclusion> + Unpin + Send + 'static,
{
    let Some(mut messages) = messages else { return work.await.into_response() };
    let (first, conclusion) = tokio::select! {
        biased;
        conclusion = &mut work => match messages.try_recv() {
            Ok(first) => (first, stream::iter(conclusion.into_event()).boxed()),
            Err(_) => return conclusion.into_response(),
        },
        first = next_message(&mut messages) => {
            // As a task it keeps its deadline even while the client does not read.
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            let pieces = stream::once(task).flat_map(|done| stream::iter(done.map(Conclusion::into_event).unwrap_or_default()));
            (first.unwrap_or_default(), pieces.boxed())
        }
    };
    // The channel closes when the work ends, so every message precedes the conclusion.
    let later =
        stream::unfold(messages, async |mut messages| Some((next_message(&mut messages).await?, messages)));
    let encode = |json: String| if json.is_empty() { sse::KEEP_ALIVE.to_owned() } else { sse::encode(&json) };
    let events = stream::iter([first]).chain(later).map(encode).map(Bytes::from).chain(conclusion);
    event_stream(Body::from_stream(events.map(Ok::<_, Infallible>)))
}

/// An empty message if there was none for a while.
async fn next_message(messages: &mut mpsc::Receiver<String>) -> Option<String> {
    tokio::time::timeout(KEEP_ALIVE, messages.recv()).await.unwrap_or(Some(String::new()))
}

pub(crate) fn event_stream(body: Body) -> Response {
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], [("x-accel-buffering", "no")], body)
        .into_response()
}
