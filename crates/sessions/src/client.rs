//! The caller's side of a call: what it can do, and the way back to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use authn::Principal;
use futures_util::future::BoxFuture;
use protocol::{Capabilities, LogLevel, Revision, RpcError};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::bus::{Address, ReplicaBus};

const OUTBOX_CAPACITY: usize = 16;
const NOTICE_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Client {
    pub revision: Revision,
    /// Tells two session-era clients of one principal apart.
    pub session: Option<Uuid>,
    pub capabilities: Capabilities,
    /// Without one, no log message is passed on.
    pub log_level: Option<LogLevel>,
    /// Absent if the client takes no event stream.
    pub outbox: Option<Outbox>,
    /// Set while a call with guards or labels is at its backend.
    pub filter: Option<Arc<Filter>>,
}

/// Gives the JSON that may pass in place of a message, or why none may.
pub type Filter = dyn Fn(Passing, String) -> BoxFuture<'static, Result<String, RpcError>> + Send + Sync;

/// What passes between a server and a client before the result.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Notice,
    Question,
    Answer,
}

/// Messages for the client, ahead of its result.
#[derive(Clone)]
pub struct Outbox {
    messages: mpsc::Sender<String>,
    is_behind: Arc<AtomicBool>,
}

impl Client {
    /// One that takes a result and nothing else.
    pub const PLAIN: Self = Self {
        revision: Revision::NEWEST_STATELESS,
        session: None,
        capabilities: Capabilities::NONE,
        log_level: None,
        outbox: None,
        filter: None,
    };

    /// `params` is JSON text.
    pub async fn notify(&self, method: &str, params: &str) {
        self.offer(protocol::notification(method, params)).await;
    }

    /// A client that has stopped reading loses notices, and holds up no backend.
    pub async fn offer(&self, notice: String) {
        let Some(Outbox { messages, is_behind }) = &self.outbox else { return };
        let Ok(notice) = self.filtered(Passing::Notice, notice).await else { return };
        let patience = if is_behind.load(Ordering::Relaxed) { Duration::ZERO } else { NOTICE_PATIENCE };
        if messages.send_timeout(notice, patience).await.is_err() {
            is_behind.store(true, Ordering::Relaxed);
        }
    }

    /// JSON text.
    pub fn question_id() -> String {
        format!("\"{}\"", Uuid::now_v7())
    }

    /// Puts a server request to a session-era client, whose answer comes in a request of its own. It is a result's JSON text.
    pub async fn ask(
        &self,
        bus: &Arc<ReplicaBus>,
        caller: &Principal,
        id: String,
        method: &str,
        params: &str,
    ) -> Result<String, RpcError> {
        let outbox = self.outbox.as_ref().ok_or_else(|| RpcError::method_not_found(method))?;
        let params = &self.filtered(Passing::Question, params.into()).await?;
        let answers = bus.open(Address::of_question(caller, &id));
        // The call outlives its connection, but a question has no other way to the client.
        if outbox.messages.send(protocol::request(&id, method, params)).await.is_err() {
            return Err(RpcError::new(RpcError::INTERNAL, "the client is no longer connected"));
        }
        let answer: Result<String, RpcError> = answers.next().await;
        match answer {
            Ok(answer) => self.filtered(Passing::Answer, answer).await,
            // A refusal's words reach the server too.
            Err(refusal) if self.filter.is_some() => {
                let json = self.filtered(Passing::Answer, serde_json::json!(refusal).to_string()).await?;
                Err(serde_json::from_str(&json)
                    .unwrap_or_else(|_| RpcError::new(refusal.code, "the client refused")))
            }
            Err(refusal) => Err(refusal),
        }
    }

    async fn filtered(&self, passing: Passing, json: String) -> Result<String, RpcError> {
        match &self.filter {
            Some(filter) => filter(passing, json).await,
            None => Ok(json),
        }
    }
}

impl Outbox {
    pub fn new() -> (Self, mpsc::Receiver<String>) {
        let (messages, receiver) = mpsc::channel(OUTBOX_CAPACITY);
        (Self { messages, is_behind: Arc::default() }, receiver)
    }

    /// Waits while the client is behind. An empty message only opens the stream.
    pub async fn send(&self, message: String) {
        _ = self.messages.send(message).await;
    }
}
