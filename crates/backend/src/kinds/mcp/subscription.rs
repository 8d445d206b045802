use std::sync::Arc;
use std::time::Duration;

use admission::{Claim, Holder};
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Era, RpcError};
use serde_json::{Value, json};

use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::sync::CancellationToken;

use super::connection::MAX_SUBSCRIPTIONS;
use super::exchange::{Event, Exchange};
use super::session::Session;
use crate::call::Updates;
use crate::failure::Failure;
use crate::resilience::within;

const UNSUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A subscription to one resource. Dropping it unsubscribes.
pub(super) struct Subscription {
    session: Arc<Session>,
    uri: String,
    source: Source,
    retired: CancellationToken,
    _place: Claim,
}

enum Source {
    Listen(Exchange),
    /// Every update on the session, whoever subscribed.
    Session(broadcast::Receiver<String>),
}

impl Subscription {
    pub(super) async fn open(
        session: &Arc<Session>,
        principal: &str,
        uri: &str,
        retired: &CancellationToken,
    ) -> Result<Self, Failure> {
        let place = session.connection.shared.subscriptions.0.try_claim(Holder::new(principal), 1);
        let place = place
            .ok_or(Failure::Busy(MAX_SUBSCRIPTIONS, "subscriptions, or this caller at its share of them"))?;
        let with = |source| Self {
            session: session.clone(),
            uri: uri.to_owned(),
            source,
            retired: retired.clone(),
            _place: place,
        };
        let mut params = ObjectWriter::new();
        if session.era() == Era::Session {
            session.open_standing_stream().await;
            *session.subscribed.lock().entry(uri.to_owned()).or_default() += 1;
            let updates = with(Source::Session(session.connection.updates.subscribe()));
            params.string("uri", uri);
            let _in_order = session.subscribing.lock().await;
            session.request("resources/subscribe", params).result().await?;
            return Ok(updates);
        }
        params.raw("notifications", &json!({"resourceSubscriptions": [uri]}).to_string());
        let mut exchange = session.request("subscriptions/listen", params);
        let is_honoured = |params: &str| {
            serde_json::from_str::<Value>(params)
                .is_ok_and(|params| params["notifications"]["resourceSubscriptions"][0].is_string())
        };
        match exchange.next().await? {
            Event::Notice { params, .. } if is_honoured(&params) => Ok(with(Source::Listen(exchange))),
            _ => Err(RpcError::invalid_params("the server does not report changes to this resource").into()),
        }
    }

    pub fn into_updates(self) -> Updates {
        Updates::new(futures_util::stream::unfold(self, |mut subscription| async move {
            Some((subscription.next().await?, subscription))
        }))
    }

    async fn next(&mut self) -> Option<String> {
        let Self { session, uri, source, retired, .. } = self;
        let waiting = async {
            loop {
                match source {
                    Source::Session(updates) => match updates.recv().await {
                        Ok(changed)
                            if changed.starts_with(uri.as_str()) && is_part(&changed[uri.len()..], uri) =>
                        {
                            return Some(changed);
                        }
                        Ok(_) => {}
                        // One of those that were missed may have been ours.
                        Err(RecvError::Lagged(_)) => return Some(uri.clone()),
                        Err(RecvError::Closed) => return None,
                    },
                    Source::Listen(exchange) => match exchange.next().await.ok()? {
                        Event::Notice { method, params } if method == "notifications/resources/updated" => {
                            return Some(RawObject::parse(&params).ok()?.string("uri")?.into_owned());
                        }
                        Event::Result(_) => return None,
                        _ => {}
                    },
                }
            }
        };
        retired.run_until_cancelled(session.connection.closed.run_until_cancelled(waiting)).await??
    }
}

fn is_part(rest: &str, uri: &str) -> bool {
    rest.is_empty() || rest.starts_with(['/', '#', '?']) || uri.ends_with('/')
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut subscribed = self.session.subscribed.lock();
        let Some(count) = subscribed.get_mut(&self.uri) else { return };
        *count -= 1;
        if *count == 0 {
            subscribed.remove(&self.uri);
            tokio::spawn(unsubscribe(self.session.clone(), self.uri.clone()));
        }
    }
}

/// In turn with subscribing, or it could arrive after a new subscription and end that one.
async fn unsubscribe(session: Arc<Session>, uri: String) {
    let _in_order = session.subscribing.lock().await;
    if !session.subscribed.lock().contains_key(&uri) && !session.connection.closed.is_cancelled() {
        let mut params = ObjectWriter::new();
        params.string("uri", &uri);
        _ = within(UNSUBSCRIBE_TIMEOUT, session.request("resources/unsubscribe", params).result()).await;
    }
}
