//! Calls to a session-era server that are held open while a stateless client gathers its answers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::AbortHandle;
use protocol::{Capabilities, RpcError};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::exchange::Exchange;
use super::incoming::Question;
use super::session::Session;
use crate::call::ANSWER_WAIT;
use crate::failure::Failure;
use crate::lock;

const MAX_PARKED: usize = 1000;

/// A call that is under way on a session-era server.
pub(super) struct OpenCall {
    /// Keeps the session from being closed as idle.
    pub _session: Arc<Session>,
    pub exchange: Exchange,
    /// What the server may ask of this client.
    pub capabilities: Capabilities,
    /// Each with its key in `inputRequests`.
    pub unanswered: Vec<(String, Question)>,
    /// By the server's id of each question that a session-era client has now: our id, and how to withdraw it.
    pub asked: HashMap<String, (String, AbortHandle)>,
}

/// A question can outlive the call that carried it, and its server would wait for nothing.
impl Drop for OpenCall {
    fn drop(&mut self) {
        for id in self.asked.keys().chain(self.unanswered.iter().map(|(_, question)| &question.id)) {
            let over = RpcError::new(RpcError::INTERNAL, "the call ended before the client answered");
            self.exchange.line.mention_later(over.response(Some(id)));
        }
    }
}

#[derive(Default)]
pub(super) struct ParkedCalls(Mutex<HashMap<Uuid, (OpenCall, AbortOnDropHandle<()>)>>);

impl ParkedCalls {
    /// A call that nobody comes back for is dropped, which cancels it.
    pub fn park(self: &Arc<Self>, call: OpenCall) -> Result<Uuid, Failure> {
        let (id, weak) = (Uuid::now_v7(), Arc::downgrade(self));
        let mut calls = lock(&self.0);
        if calls.len() >= MAX_PARKED {
            return Err(Failure::Unusable(format!(
                "it asked a question, and the limit of {MAX_PARKED} calls already await answers"
            )));
        }
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(ANSWER_WAIT).await;
            weak.upgrade().and_then(|parked| parked.take(id));
        });
        calls.insert(id, (call, AbortOnDropHandle::new(expiry)));
        Ok(id)
    }

    pub fn take(&self, id: Uuid) -> Option<OpenCall> {
        lock(&self.0).remove(&id).map(|(call, _)| call)
    }
}
