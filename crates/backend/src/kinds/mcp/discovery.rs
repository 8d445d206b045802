//! Listing what a server offers, and hearing when that changes.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use model::digest::sha256;
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Era, List};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::McpConnector;
use super::exchange::Event;
use super::handshake::discover;
use super::session::Session;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::listing::{About, ListedTool, Listing, Skipped};
use crate::resilience::within;

/// Bound (Backends): Entries in each of a server's lists.
const MAX_ENTRIES: usize = 20_000;
/// Bound (Backends): The size of each of a server's lists.
const MAX_LIST_BYTES: usize = 64 * 1024 * 1024;
/// For prompts and resources. It is within the time for the whole listing, so that the tools are not lost with them.
///
/// Bound (Backends): The time to read a server's list of prompts or resources.
const OTHER_LISTS_WAIT: Duration = Duration::from_secs(18);
const ACKNOWLEDGEMENT_WAIT: Duration = Duration::from_millis(500);
/// A server that keeps ending the stream must not be listed again in a tight loop.
const RELISTEN_PAUSE: Duration = Duration::from_secs(2);

impl McpConnector {
    /// In a session of its own, and without the other lists, which would show everyone what is one user's.
    pub async fn discover_tools_once(&self, credential: &Arc<Credential>) -> Result<Listing, Failure> {
        let mut opener = self.pool.opener.for_holder_of(credential);
        // What a process keeps of a user's token must not be left where the gateway's own can read it.
        if let Some(user) = credential.token.as_ref().and_then(|token| token.holder()) {
            opener = opener.for_principal(user);
        }
        let (_, session) = opener.detect(self.pool.catalog_capabilities, false).await?;
        let has_resources = session.info.capabilities["resources"].is_object();
        let about = About { revision: Some(session.revision), has_resources, ..About::default() };
        Ok(Listing { about, tools: list_tools(&session).await?, ..Listing::default() })
    }

    pub async fn discover(&self, credential: &Arc<Credential>) -> Result<Listing, Failure> {
        self.pool.opener.present(credential);
        let session = self.pool.own().await?.1.clone();
        match self.list_all(&session).await {
            Err(failure) if self.pool.recover(Some(&session), credential, &failure).await => {
                self.list_all(&self.pool.own().await?.1).await
            }
            outcome => outcome,
        }
    }

    async fn list_all(&self, session: &Arc<Session>) -> Result<Listing, Failure> {
        let info = match session.era() {
            Era::Session => session.info.clone(),
            Era::Stateless => discover(&session.connection, session.declared).await?,
        };
        let capabilities = &info.capabilities;
        // Before the lists are read, so that no change falls in between.
        self.listen_for_changes(session, capabilities).await;

        let has_resources = capabilities["resources"].is_object();
        let about = About {
            revision: Some(session.revision),
            instructions: info.instructions.clone(),
            has_resources,
            ..About::default()
        };
        let mut listing = Listing { about, tools: list_tools(session).await?, ..Listing::default() };
        let others = [
            (List::Prompts, capabilities["prompts"].is_object(), &mut listing.prompts),
            (List::Resources, has_resources, &mut listing.resources),
            (List::Templates, has_resources, &mut listing.templates),
        ];
        let reading = others.into_iter().filter(|(_, is_offered, _)| *is_offered).map(
            |(kind, _, entries)| async move {
                (kind, within(OTHER_LISTS_WAIT, list(session, kind)).await.map(|listed| *entries = listed))
            },
        );
        for (kind, outcome) in join_all(reading).await {
            match outcome {
                Ok(()) => {}
                Err(failure) if failure.is_transient() || matches!(failure, Failure::RateLimited { .. }) => {
                    return Err(failure);
                }
                // A server's tools stay usable whatever is wrong with its other lists.
                Err(failure) => {
                    listing.skipped.push(Skipped { name: kind.method().into(), reason: failure.to_string() })
                }
            }
        }
        Ok(listing)
    }

    async fn listen_for_changes(&self, session: &Session, capabilities: &Value) {
        let announces = |kind: &str| capabilities[kind]["listChanged"] == true;
        if !["tools", "prompts", "resources"].into_iter().any(announces) {
            return;
        }
        if session.era() == Era::Session {
            return session.open_standing_stream().await;
        }
        if session.listener.lock().as_ref().is_some_and(|listener| !listener.is_finished()) {
            return;
        }
        let wanted = ["tools", "prompts", "resources"].into_iter().filter(|kind| announces(kind));
        let filter: Value = wanted.map(|kind| (format!("{kind}ListChanged"), json!(true))).collect();
        let mut params = ObjectWriter::new();
        params.raw("notifications", &filter.to_string());
        let mut exchange = session.request("subscriptions/listen", params);
        if !matches!(
            within(ACKNOWLEDGEMENT_WAIT, exchange.next()).await,
            Ok(Event::Notice { .. }) | Err(Failure::TimedOut(_))
        ) {
            return;
        }
        // The connection itself passes each notice on; this only keeps reading.
        let shared = session.connection.shared.clone();
        *session.listener.lock() =
            Some(tokio::spawn(session.connection.closed.clone().run_until_cancelled_owned(async move {
                _ = exchange.result().await;
                tokio::time::sleep(RELISTEN_PAUSE).await;
                shared.changed.notify_one();
            })));
    }
}

async fn list_tools(session: &Session) -> Result<Vec<ListedTool>, Failure> {
    let listed = match list(session, List::Tools).await {
        // This first request has shown where the server sends its responses.
        Err(Failure::Unusable(_)) if session.connection.shared.answers_on_stream.load(Ordering::Relaxed) => {
            session.open_standing_stream().await;
            list(session, List::Tools).await
        }
        outcome => outcome,
    };
    Ok(listed?.into_iter().map(|definition| ListedTool::new(definition, None)).collect())
}

/// Every page, stopping at a cursor or a page that repeats.
async fn list(session: &Session, kind: List) -> Result<Vec<Box<RawValue>>, Failure> {
    let (mut entries, mut bytes, mut cursors) = (Vec::new(), 0, HashSet::<String>::new());
    let (mut params, mut pages, mut is_cursor_empty) = (ObjectWriter::new(), Vec::new(), false);
    loop {
        let json = match session.request(kind.method(), std::mem::take(&mut params)).result().await {
            Err(failure) if entries.is_empty() && failure.is_unknown_method() => return Ok(entries),
            // An empty cursor is a valid one, but many servers write it for none.
            Err(failure)
                if is_cursor_empty
                    && !failure.is_transient()
                    && !matches!(failure, Failure::RateLimited { .. }) =>
            {
                return Ok(entries);
            }
            outcome => outcome?,
        };
        let malformed = |error| Failure::Unusable(format!("its {} is malformed: {error}", kind.method()));
        let page = RawObject::parse_keeping_last(&json).map_err(malformed)?;
        let listed: Option<Vec<Box<RawValue>>> =
            serde_json::from_str(page.get(kind.member()).unwrap_or("null")).map_err(malformed)?;
        let listed = listed.unwrap_or_default();
        let (next, digest) = (page.string("nextCursor"), sha256(page.get(kind.member()).unwrap_or_default()));
        let has_come_round =
            next.as_deref().is_some_and(|cursor| cursors.contains(cursor)) && pages.contains(&digest);
        if has_come_round || (!listed.is_empty() && pages.last() == Some(&digest)) {
            return Ok(entries);
        }
        pages.push(digest);
        entries.extend(listed);
        bytes += json.len();
        if entries.len() > MAX_ENTRIES || bytes > MAX_LIST_BYTES {
            let limit = format!(
                "its {} is over the limit of {MAX_ENTRIES} entries or {MAX_LIST_BYTES} bytes",
                kind.method()
            );
            return Err(Failure::Unusable(limit));
        }
        match next.filter(|cursor| cursors.insert(cursor.to_string())) {
            Some(cursor) => {
                is_cursor_empty = cursor.is_empty();
                params.string("cursor", &cursor)
            }
            None => return Ok(entries),
        };
    }
}
