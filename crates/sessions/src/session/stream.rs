//! A session's event stream, and its subscriptions, which move to the replica that has the stream.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use authn::Principal;
use model::CallError;
use parking_lot::Mutex;
use protocol::RpcError;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{Session, SessionState, Sessions};

/// Bound (Connections and sessions): Subscriptions of one standing stream.
pub const MAX_SUBSCRIPTIONS: usize = 100;
pub const PENDING_UPDATES: usize = 128;

#[derive(Default)]
pub(super) struct Listening {
    subscriptions: Mutex<HashMap<String, Subscription>>,
    /// Most streams subscribe to nothing, and so stay small.
    feed: OnceLock<Box<SharedFeed>>,
    /// The stream that was last opened here, unless another replica has had one since. It also signals other state.
    stream: watch::Sender<Option<Uuid>>,
}

/// The task that follows one resource. Dropping it unsubscribes.
pub type Subscription = AbortOnDropHandle<()>;

/// What a subscription needs of its stream.
#[derive(Clone)]
pub struct Feed {
    /// The newest that the client has shown. Each renewal and each update is decided on it afresh.
    pub token: watch::Receiver<String>,
    /// Takes the URIs of the resources that have changed.
    pub updated: mpsc::Sender<String>,
}

/// What a session's subscriptions share.
struct SharedFeed {
    /// The newest that the client has shown here, since they outlive the request that made them.
    token: watch::Sender<String>,
    /// The URIs of the resources that have changed.
    updated: mpsc::Sender<String>,
    updates: Mutex<mpsc::Receiver<String>>,
}

pub struct SessionStream {
    id: Uuid,
    session: Arc<Session>,
    state: watch::Receiver<Option<Uuid>>,
    revealed: Vec<String>,
}

pub enum SessionEvent {
    /// The URI of a resource.
    Updated(String),
    Revealed,
    /// A session hears each thing once, so a new stream ends the one before it.
    Replaced,
}

impl Sessions {
    /// It opens even while the database is down, since a client that is refused may never ask again.
    pub async fn open_stream(&self, session: Arc<Session>, holder: &Principal, token: &str) -> SessionStream {
        let (id, listening) = (Uuid::now_v7(), session.listening());
        listening.feed.get().inspect(|feed| _ = feed.token.send_replace(token.to_owned()));
        listening.stream.send_replace(Some(id));
        if (self.is_database_up)() {
            _ = self.change_session(&session, holder, |state| state.stream = Some(id)).await;
            // An earlier stream elsewhere may have come to light meanwhile.
            if session.known.lock().state.stream == Some(id) {
                listening.stream.send_replace(Some(id));
            }
        }
        let mut state = listening.stream.subscribe();
        state.mark_changed();
        SessionStream { id, state, revealed: session.revealed(), session }
    }

    /// `open` subscribes at the backend.
    pub async fn subscribe<F: Future<Output = Result<Subscription, CallError>>>(
        &self,
        session: &Session,
        holder: &Principal,
        token: &str,
        uri: &str,
        open: impl FnOnce(Feed) -> F,
    ) -> Result<(), CallError> {
        let is_full = |state: &SessionState| {
            state.subscriptions.len() >= MAX_SUBSCRIPTIONS && !state.subscriptions.contains(uri)
        };
        let too_many = || {
            CallError::invalid_arguments(format!("the limit is {MAX_SUBSCRIPTIONS} subscriptions"))
                .with_code(RpcError::INVALID_PARAMS, None)
        };
        if is_full(&session.known.lock().state) {
            return Err(too_many());
        }
        let listening = session.listening();
        let feed = listening.feed(token);
        feed.token.send_replace(token.to_owned());
        let subscription = open(feed.share()).await?;
        listening.subscriptions.lock().insert(uri.to_owned(), subscription);
        let adding =
            |state: &mut SessionState| _ = !is_full(state) && state.subscriptions.insert(uri.to_owned());
        let stored = self.change_session(session, holder, adding).await;
        if session.known.lock().state.subscriptions.contains(uri) {
            return Ok(());
        }
        listening.subscriptions.lock().remove(uri);
        Err(stored.map_or_else(
            |error| CallError::unavailable("The subscription can't be stored", error.to_string()),
            |()| too_many(),
        ))
    }

    pub async fn unsubscribe(
        &self,
        session: &Session,
        holder: &Principal,
        uri: &str,
    ) -> Result<(), store::Error> {
        self.change_session(session, holder, |state| _ = state.subscriptions.remove(uri)).await
    }
}

impl Session {
    pub fn has_stream_here(&self) -> bool {
        self.listening.get().is_some_and(|listening| listening.stream.receiver_count() > 0)
    }

    fn listening(&self) -> &Listening {
        self.listening.get_or_init(Box::default)
    }
}

impl Listening {
    pub(super) fn follow(&self, before: &SessionState, now: &SessionState) {
        let is_elsewhere = now.stream.is_some() && now.stream != *self.stream.borrow();
        let has_moved = is_elsewhere && now.stream != before.stream;
        // One that is in neither is still being stored.
        self.subscriptions.lock().retain(|uri, _| match now.subscriptions.contains(uri) {
            true => !is_elsewhere,
            false => !before.subscriptions.contains(uri),
        });
        self.stream.send_modify(|stream| _ = stream.take_if(|_| has_moved));
    }

    /// The stream hears of the first subscription as a change of state, and from then on waits for updates too.
    fn feed(&self, token: &str) -> &SharedFeed {
        self.feed.get_or_init(|| {
            let (updated, updates) = mpsc::channel(PENDING_UPDATES);
            Box::new(SharedFeed {
                token: watch::Sender::new(token.to_owned()),
                updated,
                updates: updates.into(),
            })
        })
    }
}

impl SharedFeed {
    fn share(&self) -> Feed {
        Feed { token: self.token.subscribe(), updated: self.updated.clone() }
    }
}

impl SessionStream {
    /// `renew` takes over a subscription that was made elsewhere. Safe to abandon and call again.
    pub async fn next(&mut self, token: &str, renew: impl Fn(&str, Feed) -> Subscription) -> SessionEvent {
        let listening = self.session.listening();
        loop {
            let update = poll_fn(|context| match listening.feed.get() {
                Some(feed) => feed.updates.lock().poll_recv(context),
                None => Poll::Pending,
            });
            tokio::select! {
                biased;
                _ = self.state.changed() => {}
                Some(uri) = update => return SessionEvent::Updated(uri),
            }
            if *self.state.borrow() != Some(self.id) {
                return SessionEvent::Replaced;
            }
            let state = self.session.known.lock().state.clone();
            for uri in state.subscriptions {
                let renew = |uri: &String| renew(uri, listening.feed(token).share());
                listening.subscriptions.lock().entry(uri).or_insert_with_key(renew);
            }
            if std::mem::replace(&mut self.revealed, state.revealed) != self.revealed {
                return SessionEvent::Revealed;
            }
        }
    }
}
