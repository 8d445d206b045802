//! Standing streams: `subscriptions/listen` in the stateless era, and a session's GET in the other.

use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{Extensions, HeaderMap, HeaderName, HeaderValue, Uri};
use bytes::Bytes;
use discovery::ListWatcher;
use futures_util::FutureExt;
use futures_util::future::join_all;
use pipeline::Subscriber;
use protocol::json::ObjectWriter;
use protocol::{Era, List, Method, RpcError, headers, meta};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sessions::{
    Client, Feed, Handshake, MAX_SUBSCRIPTIONS, Outbox, PENDING_UPDATES, SessionEvent, SessionStream,
};
use tokio::sync::{mpsc, watch};
use web::{Problem, bearer_token};

use super::ending::Ending;
use super::forward::Failure;
use super::own_methods::not_stored;
use super::{Asked, Exchange};

pub(super) const LISTEN: &str = "subscriptions/listen";
/// How soon a quiet stream ends once its token has expired, or its issuer has withdrawn it.
const TOKEN_CHECK_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<String>,
}

/// One open stream.
struct OpenStream<'a> {
    outbox: &'a Outbox,
    lists: ListWatcher,
    /// The JSON text of the `_meta` that each notification carries.
    tag: Option<String>,
    _place: admission::Claim,
}

/// Where a stream hears of all but the lists.
enum Source {
    Subscriptions(Option<mpsc::Receiver<String>>),
    Session(Box<(SessionStream, Client)>),
}

/// A request's parts lie in its connection's read buffer of 8 KB, which a stream would keep beside the next one.
pub(super) fn detach_if_standing(http: &mut Parts, body: &mut Option<Bytes>) {
    if body.is_some() && http.headers.get(headers::METHOD).is_none_or(|method| method != LISTEN) {
        return;
    }
    let is_read = |name: &HeaderName| {
        name == AUTHORIZATION || name.as_str().starts_with("mcp-") || name.as_str().starts_with("trace")
    };
    let read = || http.headers.iter().filter(|(name, _)| is_read(name));
    let mut kept = HeaderMap::with_capacity(read().count());
    for (name, value) in read() {
        kept.append(name, HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone()));
    }
    (http.headers, http.uri, http.extensions) = (kept, Uri::default(), Extensions::new());
    *body = body.as_deref().map(Bytes::copy_from_slice);
}

impl Exchange {
    pub(super) async fn listen(&self, asked: &Asked<'_>) -> Result<String, RpcError> {
        let filter = asked.request.params.get("notifications").unwrap_or("{}");
        let mut filter: Filter = serde_json::from_str(filter).map_err(RpcError::invalid_params)?;
        if filter.resource_subscriptions.len() > MAX_SUBSCRIPTIONS {
            return Err(RpcError::invalid_params(format_args!(
                "the limit is {MAX_SUBSCRIPTIONS} subscriptions"
            )));
        }
        filter.resource_subscriptions.sort();
        filter.resource_subscriptions.dedup();
        let token = watch::channel(self.token().to_owned()).1;
        let tag = ObjectWriter::new().raw(meta::SUBSCRIPTION_ID, asked.request.id).finish();
        let mut standing = self.standing(Some(tag.clone())).map_err(|problem| {
            let code = if problem.status().is_client_error() {
                RpcError::INVALID_REQUEST
            } else {
                RpcError::INTERNAL
            };
            RpcError::new(code, problem.detail)
        })?;

        let (updated, updates) = mpsc::channel(PENDING_UPDATES);
        let (feed, wanted) = (Feed { token, updated }, filter.resource_subscriptions.iter());
        // Boxed, or a whole call within this one is nested too deeply for the compiler to prove it `Send`.
        let subscriptions =
            join_all(wanted.map(|uri| self.subscriber(&asked.client, uri, feed.clone()).subscribe().boxed()))
                .await;
        drop(feed);
        let updates = (!subscriptions.is_empty()).then_some(updates);
        let mut are_honoured = subscriptions.iter().map(Result::is_ok);
        filter.resource_subscriptions.retain(|_| are_honoured.next() == Some(true));
        standing
            .notify(
                "notifications/subscriptions/acknowledged",
                ObjectWriter::new().raw("notifications", &json!(filter).to_string()),
            )
            .await;

        self.relay_changes(&mut standing, &filter, Source::Subscriptions(updates)).await;
        Ok(ObjectWriter::new().string("resultType", "complete").raw("_meta", &tag).finish())
    }

    pub(super) async fn follow_session(&self) -> Result<Ending, Problem> {
        let Some(Handshake(id, revision, capabilities)) = self.session()? else { return Ok(Ending::Silence) };
        let (sessions, mut standing) = (&self.app.sessions, self.standing(None)?);
        let client = Client { revision, session: Some(id), capabilities, ..Client::PLAIN };
        let opening = async {
            sessions
                .open_stream(
                    sessions.get(id, &self.caller.principal).await,
                    &self.caller.principal,
                    self.token(),
                )
                .await
        };
        let stream = Box::new((Box::pin(opening).await, client));
        standing.outbox.send(String::new()).await;
        let all = Filter {
            tools_list_changed: true,
            prompts_list_changed: true,
            resources_list_changed: true,
            ..Filter::default()
        };
        self.relay_changes(&mut standing, &all, Source::Session(stream)).await;
        Ok(Ending::Silence)
    }

    pub(super) async fn subscribe(&self, asked: &Asked<'_>) -> Result<String, Failure> {
        let (uri, session) = (uri_of(asked)?, asked.require_session()?);
        let open = |feed| self.subscriber(&asked.client, &uri, feed).subscribe();
        let subscribing =
            self.app.sessions.subscribe(session, &self.caller.principal, self.token(), &uri, open);
        subscribing.await.map_err(|error| Failure::of_call(error, Method::Subscribe, &uri, Era::Session))?;
        Ok("{}".into())
    }

    pub(super) async fn unsubscribe(&self, asked: &Asked<'_>) -> Result<String, RpcError> {
        self.app
            .sessions
            .unsubscribe(asked.require_session()?, &self.caller.principal, &uri_of(asked)?)
            .await
            .map_err(not_stored)?;
        Ok("{}".into())
    }

    fn subscriber(&self, client: &Client, uri: &str, feed: Feed) -> Subscriber {
        self.app.subscriptions.subscriber(&self.caller, client, &self.scope, uri, feed)
    }

    async fn next_from(&self, source: &mut Source) -> Option<SessionEvent> {
        match source {
            Source::Subscriptions(updates) => updates.as_mut()?.recv().await.map(SessionEvent::Updated),
            Source::Session(session) => {
                let (stream, client) = &mut **session;
                Some(stream.next(self.token(), |uri, feed| self.subscriber(client, uri, feed).renew()).await)
            }
        }
    }

    fn token(&self) -> &str {
        bearer_token(&self.http).unwrap_or_default()
    }

    fn standing(&self, tag: Option<String>) -> Result<OpenStream<'_>, Problem> {
        let outbox = self
            .outbox
            .as_ref()
            .ok_or_else(|| Problem::bad_request("This request needs `Accept: text/event-stream`."))?;
        let place = self.app.ingress.load.open_stream(&self.ticket, &self.caller, self.body_bytes)?;
        Ok(OpenStream {
            outbox,
            lists: ListWatcher::new(&self.app.snapshots, &self.caller, &self.scope),
            tag,
            _place: place,
        })
    }

    /// Returns at a shutdown, or once the caller's token is no longer good.
    async fn relay_changes(&self, standing: &mut OpenStream<'_>, filter: &Filter, mut source: Source) {
        let end = self.app.stopping.child_token();
        loop {
            let (lists, uri) = tokio::select! {
                () = end.cancelled() => return,
                () = tokio::time::sleep(TOKEN_CHECK_INTERVAL) => (Vec::new(), None),
                lists = standing.lists.changed() => (lists, None),
                Some(news) = self.next_from(&mut source) => match news {
                    SessionEvent::Updated(uri) => (Vec::new(), Some(uri)),
                    SessionEvent::Revealed => (vec![List::Tools], None),
                    SessionEvent::Replaced => return,
                },
            };
            if Box::pin(self.app.ingress.authenticator.verify_again(self.token(), &self.scope))
                .await
                .is_none()
            {
                return;
            }
            let has = |list| lists.contains(&list);
            for (method, is_due) in [
                ("notifications/tools/list_changed", filter.tools_list_changed && has(List::Tools)),
                ("notifications/prompts/list_changed", filter.prompts_list_changed && has(List::Prompts)),
                (
                    "notifications/resources/list_changed",
                    filter.resources_list_changed && (has(List::Resources) || has(List::Templates)),
                ),
            ] {
                if is_due {
                    standing.notify(method, &mut ObjectWriter::new()).await;
                }
            }
            if let Some(uri) = uri {
                standing
                    .notify("notifications/resources/updated", ObjectWriter::new().string("uri", &uri))
                    .await;
            }
        }
    }
}

impl OpenStream<'_> {
    async fn notify(&self, method: &str, params: &mut ObjectWriter) {
        if let Some(tag) = &self.tag {
            params.raw("_meta", tag);
        }
        self.outbox.send(protocol::notification(method, &params.finish())).await;
    }
}

fn uri_of(asked: &Asked<'_>) -> Result<String, RpcError> {
    asked
        .request
        .params
        .string("uri")
        .map(Into::into)
        .ok_or_else(|| RpcError::invalid_params("`uri` must be a string"))
}
