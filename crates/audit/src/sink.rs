//! Pushing the chain to a SIEM. The place that it has reached is in the database, so nothing waits in memory.

mod splunk;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::{TimeDelta, Utc};
use egress::Egress;
use egress::Trust;
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE};
use http::{Request, Response, StatusCode};
use model::{Secret, Sink, SinkFormat, WebUrl, clip};
use store::SinkRow;
use store::Store;
use supervisor::Supervisor;
use tokio::sync::watch;
use url::Url;

use self::splunk::AckQuery;
use crate::status::Progress;
use crate::{Audit, ExportEntry, Note, Reader};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(30);
/// Longer than reading a page and making one request can take.
const CLAIM: TimeDelta = TimeDelta::seconds(45);
const LONGEST_PAUSE: TimeDelta = TimeDelta::seconds(30);
/// After this, Splunk's advice is to take the events as lost and send them again.
const ACK_TIMEOUT: Duration = Duration::from_secs(300);
const FIRST_ACK_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_ACK_PAUSE: Duration = Duration::from_secs(5);
/// Splunk Cloud takes 1 MB. A larger line goes alone.
const MAX_REQUEST_BYTES: usize = 900_000;
const MAX_REPLY_BYTES: usize = 1024 * 1024;

#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("HTTP {status}: {said}")]
    Refused { status: StatusCode, said: String },
    #[error("no answer within {TIMEOUT:?}")]
    Timeout,
    #[error("Splunk did not acknowledge the events within {ACK_TIMEOUT:?}")]
    Unacknowledged,
    #[error(transparent)]
    Request(#[from] http::Error),
    #[error(transparent)]
    Egress(#[from] egress::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// Sends the trail to the sink that the settings name.
struct Feeder {
    store: Store,
    egress: Egress,
    sink: watch::Receiver<Sink>,
    progress: Arc<Progress>,
}

impl Audit {
    /// `sink` is that of the settings, with its latest token.
    pub fn start_sink(&self, sink: watch::Receiver<Sink>, egress: Egress, supervisor: &Supervisor) {
        let feeder = Feeder { store: self.store.clone(), egress, sink, progress: self.progress.clone() };
        supervisor.spawn("audit sink", Arc::new(feeder), Feeder::run);
    }
}

impl Feeder {
    async fn run(self: Arc<Self>) {
        loop {
            let sink = self.sink.borrow().clone();
            let Some(url) = &sink.url else { return };
            let outcome = self.feed_page(&sink, url).await;
            if let (true, Err(error)) = (self.progress.sink.report(&outcome), &outcome) {
                tracing::warn!(%error, "cannot feed the audit sink, and will keep trying");
            }
            if !matches!(outcome, Ok(true)) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// False if there is nothing for this replica to send now.
    async fn feed_page(&self, sink: &Sink, url: &WebUrl) -> Result<bool, store::Error> {
        let (store, now) = (&self.store, Utc::now());
        let mut place = store.sink().await?;
        let (after, Some(waiting_since)) = (place.number, place.waiting_since) else { return Ok(false) };
        if !store.claim_sink(after, now + CLAIM).await? {
            return Ok(false);
        }
        let lines = Reader::of_blocks(store, after, i64::MAX).next().await?.unwrap_or_default();
        for Batch { body, number, sequence } in posts(&lines, sink.format, &place) {
            let error =
                self.deliver(sink, url.url(), body, &place).await.err().map(|error| error.to_string());
            let before = std::mem::replace(&mut place.error, error.clone());
            if let Some(error) = error {
                if before.as_ref() != Some(&error) {
                    tracing::warn!(error, "the audit sink fails, and will be tried again");
                }
                // Waiting as long as it has waited doubles the pause each time.
                let pause = Utc::now() + (now - waiting_since).min(LONGEST_PAUSE);
                return store.advance_sink(place.number, &place, Some(pause)).await.map(|()| false);
            }
            let after = place.number;
            (place.number, place.sequence) = (number, sequence);
            store.advance_sink(after, &place, Some(Utc::now() + CLAIM)).await?;
        }
        store.advance_sink(place.number, &place, None).await.map(|()| place.number > after)
    }

    /// Succeeds once the sink has the lines for good, since they may then be pruned here.
    async fn deliver(
        &self,
        sink: &Sink,
        url: Url,
        body: Vec<u8>,
        place: &SinkRow,
    ) -> Result<(), DeliveryError> {
        let reply = self.post_to_sink(sink, &url, "", body).await?;
        if !reply.status().is_success() {
            return Err(refusal(sink, &reply));
        }
        let Some(query) = AckQuery::after(url, &reply).filter(|_| sink.format == SinkFormat::Splunk) else {
            return Ok(());
        };
        let (deadline, mut pause) = (tokio::time::Instant::now() + ACK_TIMEOUT, FIRST_ACK_PAUSE);
        while tokio::time::Instant::now() < deadline {
            self.store.advance_sink(place.number, place, Some(Utc::now() + CLAIM)).await?;
            tokio::time::sleep(pause).await;
            pause = LONGEST_ACK_PAUSE.min(pause * 2);
            let reply = self.post_to_sink(sink, &query.url, &query.cookies, query.body()).await?;
            if query.is_settled_by(&reply) {
                return Ok(());
            }
            if reply.status().is_client_error() {
                return Err(refusal(sink, &reply));
            }
        }
        Err(DeliveryError::Unacknowledged)
    }

    async fn post_to_sink(
        &self,
        sink: &Sink,
        url: &Url,
        cookies: &str,
        body: Vec<u8>,
    ) -> Result<Response<Bytes>, DeliveryError> {
        let (scheme, media_type) = match sink.format {
            SinkFormat::JsonLines => ("Bearer", "application/x-ndjson"),
            SinkFormat::Splunk => ("Splunk", "application/json"),
        };
        let mut request = Request::post(url.as_str());
        if sink.format == SinkFormat::Splunk {
            request = request.header(splunk::CHANNEL_HEADER, splunk::channel(url));
        }
        if !cookies.is_empty() {
            request = request.header(COOKIE, cookies);
        }
        if let Some(token) = sink.token.as_ref().and_then(Secret::value) {
            request = request.header(AUTHORIZATION, format!("{scheme} {token}"));
        }
        let request = request.header(CONTENT_TYPE, media_type).body(body.into())?;
        let sending = self.egress.client(Trust::Operator).fetch(request, MAX_REPLY_BYTES);
        Ok(tokio::time::timeout(TIMEOUT, sending).await.map_err(|_| DeliveryError::Timeout)??)
    }
}

fn refusal(sink: &Sink, reply: &Response<Bytes>) -> DeliveryError {
    let body = String::from_utf8_lossy(reply.body());
    let said = secrets::redact_known(&body, sink.token.as_ref().and_then(Secret::value));
    DeliveryError::Refused { status: reply.status(), said: model::show_invisible(clip(&said, 200)) }
}

/// One request, and the place in the chain that it reaches.
struct Batch {
    body: Vec<u8>,
    number: i64,
    sequence: i64,
}

/// Without the records that the sink has already.
fn posts(lines: &[ExportEntry], format: SinkFormat, from: &SinkRow) -> Vec<Batch> {
    let (mut all, mut post) =
        (Vec::new(), Batch { body: Vec::new(), number: from.number, sequence: from.sequence });
    for line in lines {
        let (number, sequence) = match line {
            ExportEntry::Record(record) if record.sequence <= Some(from.sequence) => continue,
            ExportEntry::Record(record) => (post.number, record.sequence.unwrap_or(post.sequence)),
            ExportEntry::Note(note) if let Note::Checkpoint(signed) = &**note => {
                (signed.statement.number, signed.statement.sequence)
            }
            ExportEntry::Note(_) => (post.number, post.sequence),
        };
        let start = post.body.len();
        write(line, format, &mut post.body);
        if post.body.len() > MAX_REQUEST_BYTES && start > 0 {
            let body = post.body.split_off(start);
            all.push(std::mem::replace(&mut post, Batch { body, number, sequence }));
        }
        (post.number, post.sequence) = (number, sequence);
    }
    all.extend((!post.body.is_empty()).then_some(post));
    all
}

fn write(line: &ExportEntry, format: SinkFormat, out: &mut Vec<u8>) {
    if format == SinkFormat::JsonLines {
        return line.write(out);
    }
    let (time, kind) = match line {
        ExportEntry::Record(record) => (record.time, "record"),
        ExportEntry::Note(_) => (Utc::now(), "proof"),
    };
    let (seconds, millis) = (time.timestamp(), time.timestamp_subsec_millis());
    out.extend(
        format!(
            r#"{{"time":{seconds}.{millis:03},"source":"toolgate","sourcetype":"toolgate:{kind}","event":"#
        )
        .bytes(),
    );
    line.write(out);
    out.pop();
    out.extend(b"}\n");
}
