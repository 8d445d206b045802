//! A call on a session-era server, which asks its questions as requests of its own.

pub(super) mod parked;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use admission::{Holder, Pool};
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable};
use futures_util::stream::FuturesUnordered;
use http::HeaderMap;
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Capabilities, Era, RpcError};
use serde_json::Value;
use sessions::Client;

use super::exchange::{Event, Exchange};
use super::incoming::Question;
use super::results::{complete, parse, pass_on};
use super::session::Session;
use crate::call::{Call, Continuation, InputRequired, Reply};
use crate::failure::Failure;
use crate::resilience::Deadline;

const MAX_OPEN_QUESTIONS: usize = 16;
/// Questions that a server asks at the same time arrive one by one, and are worth one round, not several.
const GATHER_WAIT: Duration = Duration::from_millis(25);
/// Bound (Backends): Calls to one server that are held open for the caller's answer. Callers share them fairly.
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
            self.exchange.connection.send_in_background(over.response(Some(id)));
        }
    }
}

/// What all calls on one server share.
#[derive(Clone)]
pub(super) struct Relay {
    /// What the operator lets this server ask of clients.
    pub allowed: Capabilities,
    parking: Pool,
}

impl Relay {
    pub fn new(allowed: Capabilities) -> Self {
        Self { allowed, parking: Pool::new(MAX_PARKED) }
    }

    /// A stateless client is back with its answers.
    pub async fn resume(
        &self,
        mut open: OpenCall,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let responses = call.params.object("inputResponses").unwrap_or_default();
        for (key, question) in std::mem::take(&mut open.unanswered) {
            match responses.get(&key) {
                Some(response) => {
                    deadline
                        .bound(send_answer(&mut open.exchange, &question, Ok(response.to_owned())))
                        .await?
                }
                None => open.unanswered.push((key, question)),
            }
        }
        if open.unanswered.is_empty() {
            self.follow(open, call, deadline).await
        } else {
            self.park(open, call)
        }
    }

    /// Follows a call on a session-era server to its result, or until a stateless client must be asked.
    pub async fn follow(
        &self,
        mut open: OpenCall,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let (mut asking, mut missing, mut gathering) = (FuturesUnordered::new(), None, None::<Deadline>);
        open.exchange.set_parked(false);
        loop {
            let waiting = async {
                tokio::select! {
                    event = open.exchange.next() => event.map(Ok),
                    Some(answered) = asking.next() => Ok(Err(answered)),
                }
            };
            let next = gathering.as_ref().unwrap_or(deadline).bound(waiting).await;
            match next {
                Err(Failure::TimedOut(_)) if !open.unanswered.is_empty() => return self.park(open, call),
                Err(Failure::Rpc(_)) if let Some(missing) = missing => return Err(Failure::Rpc(missing)),
                Err(failure) => return links_to_visit(&failure, call, open.capabilities).ok_or(failure),
                Ok(Ok(Event::Result(result))) => {
                    return match (complete(&parse(&result)?, &result, call)?, missing) {
                        (Reply::Tool(result), Some(missing)) if result.is_error() => {
                            Err(Failure::Rpc(missing))
                        }
                        (reply, _) => Ok(reply),
                    };
                }
                Ok(Ok(Event::Notice { method, params })) if method == "notifications/cancelled" => {
                    let withdrawn = RawObject::parse(&params)
                        .ok()
                        .and_then(|params| open.asked.remove(params.get("requestId")?));
                    if let Some((id, handle)) = withdrawn {
                        handle.abort();
                        call.client.notify(&method, &format!(r#"{{"requestId":{id}}}"#)).await;
                    }
                }
                Ok(Ok(Event::Notice { method, params })) => pass_on(call, &method, &params).await,
                Ok(Ok(Event::Question(question))) => {
                    let has_room = asking.len() + open.unanswered.len() < MAX_OPEN_QUESTIONS;
                    let needed = Capabilities::to_answer(&question.method, &question.params);
                    if !has_room || !open.capabilities.has_any(needed) {
                        // If the call now fails, a stateless client is told what it would have to declare.
                        if has_room
                            && self.allowed.has_any(needed)
                            && call.client.revision.era() == Era::Stateless
                        {
                            missing = Some(RpcError::missing_capability(needed));
                        }
                        open.exchange.refuse(&question).await;
                    } else if call.client.revision.era() == Era::Stateless {
                        gathering.get_or_insert_with(|| Deadline::after(GATHER_WAIT));
                        open.unanswered.push((format!("q{}", open.exchange.connection.next_id()), question));
                    } else {
                        deadline.await_client();
                        let (id, (handle, registration)) = (Client::question_id(), AbortHandle::new_pair());
                        open.asked.insert(question.id.clone(), (id.clone(), handle));
                        asking.push(async move {
                            let answer = call.ask(id, &question.method, &question.params);
                            (Abortable::new(answer, registration).await, question)
                        });
                    }
                }
                Ok(Err((answer, question))) => {
                    if asking.is_empty() {
                        deadline.await_backend();
                    }
                    open.asked.remove(&question.id);
                    if let Ok(answer) = answer {
                        deadline.bound(send_answer(&mut open.exchange, &question, answer)).await?;
                    }
                }
            }
        }
    }

    fn park(&self, open: OpenCall, call: &Call<'_>) -> Result<Reply, Failure> {
        let place = self.parking.try_claim(Holder::new(&call.caller.id), 1).ok_or_else(|| {
            Failure::Unusable(format!(
                "it asked a question, and this caller already has its share of the {MAX_PARKED} calls that may await answers"
            ))
        })?;
        open.exchange.set_parked(true);
        let result = input_required(
            open.unanswered
                .iter()
                .map(|(key, question)| (key.clone(), &*question.method, question.params.clone())),
        );
        Ok(Reply::InputRequired(InputRequired {
            result,
            continuation: Some(Continuation::Parked(parked::hold(self.clone(), open, call, place))),
        }))
    }
}

/// Whatever goes wrong here, the call itself was sent, so the failure must not suggest a retry.
async fn send_answer(
    exchange: &mut Exchange,
    question: &Question,
    answer: Result<String, RpcError>,
) -> Result<(), Failure> {
    exchange.connection.send_one_way(question.answer(answer), HeaderMap::new()).await.map_err(Failure::broken)
}

/// A session-era server's "visit these links first" error, as a stateless client expects it.
fn links_to_visit(failure: &Failure, call: &Call<'_>, capabilities: Capabilities) -> Option<Reply> {
    let error = failure.rpc_error().filter(|error| error.code == RpcError::URL_ELICITATION_REQUIRED)?;
    let links: Vec<String> =
        error.data.as_ref()?["elicitations"].as_array()?.iter().map(Value::to_string).collect();
    let can_visit = !links.is_empty()
        && links.iter().all(|link| capabilities.has_any(Capabilities::to_answer("elicitation/create", link)));
    (can_visit && call.client.revision.era() == Era::Stateless).then(|| {
        let result = input_required(
            (1..).zip(links).map(|(number, link)| (format!("link{number}"), "elicitation/create", link)),
        );
        Reply::InputRequired(InputRequired { result, continuation: None })
    })
}

fn input_required<'a>(questions: impl Iterator<Item = (String, &'a str, String)>) -> String {
    let mut requests = ObjectWriter::new();
    for (key, method, params) in questions {
        requests.raw(&key, &ObjectWriter::new().string("method", method).raw("params", &params).finish());
    }
    ObjectWriter::new()
        .string("resultType", "input_required")
        .raw("inputRequests", &requests.finish())
        .finish()
}
