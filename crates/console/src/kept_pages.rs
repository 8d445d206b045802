//! The pages that answer forms. A browser is sent on to fetch such a page with a GET, so that Back, Forward and Reload
//! show it again and send nothing. It is kept in the database, encrypted, since any replica may get that GET.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::response::Parts;
use axum::response::Response;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use uuid::Uuid;
use vault::{RecordKind, Records};

use crate::respond;

/// The query parameter that names a kept page.
pub(crate) const SHOWN: &str = "shown";

const LIFETIME: Duration = Duration::from_secs(3600);
/// By the most bytes that a page may have. Fewer of the large ones are kept.
const SIZES: [(usize, RecordKind); 3] = [
    (128 * 1024, RecordKind { name: "page", lifetime: LIFETIME, limit: 2000 }),
    (4 * 1024 * 1024, RecordKind { name: "large_page", lifetime: LIFETIME, limit: 50 }),
    (128 * 1024, RecordKind { name: "sign_in_page", lifetime: LIFETIME, limit: 1000 }),
];
/// Where in `SIZES` the pages of those who are not signed in begin, so that strangers push out nobody else's.
const OF_STRANGERS: usize = 2;
/// A slow database must not hold up the answer to what is already done.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// The attribute that marks a page with a secret on it, such as a new key.
const SHOWN_ONCE: &str = " data-once";

pub struct KeptPages {
    records: Records,
}

#[derive(Clone)]
struct Unkept;

/// For a page with a secret or a call's arguments on it, of which no copy may outlast their erasure.
pub(crate) fn unkept(mut response: Response) -> Response {
    response.extensions_mut().insert(Unkept);
    response
}

/// The server and the tool that a page shows. It is shown again only while its reader can see that tool.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ShownTool(pub [String; 2]);

/// The only one who is shown a page again.
pub(crate) struct Reader {
    /// The principal or the address whose share of the kept pages it takes.
    pub owner: String,
    pub key: String,
    /// What the reader's forms carry now, which takes the place of what they carried then.
    pub proof: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeptPage {
    status: u16,
    pub html: String,
    proof: String,
    pub time: DateTime<Utc>,
    pub tool: Option<ShownTool>,
}

impl KeptPages {
    pub fn new(records: Records) -> Self {
        Self { records }
    }

    /// Keeps the page in `response`, and leads to it at `path`. What is no page, or can't be kept, is sent as it is.
    pub(crate) async fn keep(&self, reader: &Reader, path: &str, response: Response) -> Response {
        let headers = response.headers();
        let is_page = headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        if !is_page
            || headers.contains_key(CONTENT_DISPOSITION)
            || response.extensions().get::<Unkept>().is_some()
        {
            return response;
        }
        let (head, body) = response.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
        match self.add(reader, &head, &bytes).await {
            Some(id) => respond::redirect(&format!("{path}?{SHOWN}={id}")),
            None => Response::from_parts(head, Body::from(bytes)),
        }
    }

    async fn add(&self, reader: &Reader, head: &Parts, html: &[u8]) -> Option<String> {
        let mut allowed = if reader.proof.is_empty() { OF_STRANGERS..SIZES.len() } else { 0..OF_STRANGERS };
        let size = allowed.find(|size| html.len() <= SIZES[*size].0)?;
        let html = std::str::from_utf8(html).ok().filter(|html| !html.contains(SHOWN_ONCE))?;
        let page = KeptPage {
            status: head.status.as_u16(),
            html: html.into(),
            proof: reader.proof.clone(),
            time: Utc::now(),
            tool: head.extensions.get().cloned(),
        };
        let id = format!("{size}-{}", Uuid::now_v7().simple());
        let key = format!("{} {id}", reader.key);
        let added = timeout(LONGEST_WAIT, self.records.add(&SIZES[size].1, &reader.owner, &key, &page)).await;
        matches!(added, Ok(Ok(true))).then_some(id)
    }

    /// `None` if it has expired, or is another's.
    pub(crate) async fn find(&self, reader: &Reader, id: &str) -> Result<Option<KeptPage>, store::Error> {
        let size = id.split_once('-').and_then(|(size, _)| size.parse::<usize>().ok());
        let Some(size) = size.filter(|size| *size < SIZES.len()) else { return Ok(None) };
        let found = self.records.get::<KeptPage>(&SIZES[size].1, &format!("{} {id}", reader.key)).await?;
        Ok(found.map(|record| record.value).map(|page| match page.proof.is_empty() {
            true => page,
            false => KeptPage { html: page.html.replace(&page.proof, &reader.proof), ..page },
        }))
    }
}

impl KeptPage {
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::OK)
    }
}
