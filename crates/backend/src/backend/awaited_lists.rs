//! The users' lists that calls are waiting for, and why one could not be had.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use authn::Principal;
use credentials::TokenError;
use http::StatusCode;
use model::CallError;
use parking_lot::Mutex;
use protocol::{Era, Method};
use tokio::sync::{Notify, watch};

use super::Backend;
use crate::failure::Failure;

/// For so long a failed listing answers its user's further calls, so that they can't flood the server with listings.
const PAUSE: Duration = Duration::from_secs(1);

/// Each is known by the id of its user's connection.
#[derive(Default)]
pub(super) struct AwaitedLists {
    wanted: Mutex<HashSet<String>>,
    pub asked: Notify,
    setbacks: watch::Sender<HashMap<String, (Instant, Setback)>>,
}

#[derive(Clone)]
pub(super) struct Setback {
    cure: Cure,
    reason: String,
}

#[derive(Clone)]
enum Cure {
    Connect,
    Grant(Vec<String>),
    Wait,
}

impl Setback {
    pub fn of(failure: &Failure) -> Self {
        let cure = match failure.cause() {
            Failure::Token(TokenError::NotConnected { .. }) => Cure::Connect,
            Failure::NeedsScopes { scopes, .. } => Cure::Grant(scopes.clone()),
            _ if failure.status() == Some(StatusCode::UNAUTHORIZED) => Cure::Connect,
            _ => Cure::Wait,
        };
        Self { cure, reason: failure.to_string() }
    }

    /// Some servers answer a bad token so.
    pub fn no_tools() -> Self {
        Self { cure: Cure::Connect, reason: "the server offers no tools to the user's token".into() }
    }
}

impl AwaitedLists {
    pub fn wanted(&self) -> HashSet<String> {
        self.wanted.lock().clone()
    }

    /// A list that has arrived reaches its callers through the catalog.
    pub fn settle(&self, connection: &str, setback: Option<Setback>) {
        self.wanted.lock().remove(connection);
        self.setbacks.send_modify(|setbacks| {
            setbacks.retain(|_, (time, _)| time.elapsed() < PAUSE);
            setbacks.extend(setback.map(|setback| (connection.to_owned(), (Instant::now(), setback))));
        });
    }

    async fn ask(&self, connection: &str) -> Setback {
        let mut changes = self.setbacks.subscribe();
        let mut has_asked = false;
        loop {
            let latest = changes.borrow_and_update().get(connection).cloned();
            if let Some((_, setback)) = latest.filter(|(time, _)| time.elapsed() < PAUSE) {
                return setback;
            }
            if !std::mem::replace(&mut has_asked, true) {
                self.wanted.lock().insert(connection.to_owned());
                self.asked.notify_one();
            }
            _ = changes.changed().await;
        }
    }
}

impl Backend {
    /// Has the caller's tools listed now. It resolves only if that fails, with what to tell the caller.
    pub async fn failure_to_list(&self, caller: &Principal, connection: &str, era: Era) -> CallError {
        let Setback { cure, reason } = self.awaited_lists.ask(connection).await;
        let refusal = match (cure, self.users()) {
            (Cure::Connect, Some(users)) => users.not_connected(caller, reason),
            (Cure::Grant(scopes), Some(users)) => users.needs_scopes(caller, &scopes, reason).await,
            _ => return self.unlisted(&reason),
        };
        Failure::from(refusal).into_call_error(&self.server.name, Method::CallTool, era)
    }

    /// The answer to a connected user whose own list is missing.
    pub fn unlisted(&self, reason: &str) -> CallError {
        let what = format!(
            "Server `{}` has not listed its tools for this user. If this lasts, the user can connect again under My access in the console",
            self.server.name
        );
        CallError::unavailable(&what, format!("the user's tools are not listed: {reason}"))
    }
}
