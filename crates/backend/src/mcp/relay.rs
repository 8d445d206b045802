//! Running a client's call on a server, in all four pairings of era.
//!
//! A session-era server asks its questions as requests, and a stateless one by answering `input_required`.
//! Each is put to the client in the client's own way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable};
use futures_util::stream::FuturesUnordered;
use http::HeaderMap;
use model::Item;
use protocol::json::{ObjectWriter, RawObject, rewrite};
use protocol::{Capabilities, Era, LogLevel, Method, RpcError, ToolResult, meta};
use serde_json::Value;
use uuid::Uuid;

use super::McpBackend;
use super::discovery::is_unknown_method;
use super::exchange::{Event, Exchange};
use super::incoming::Question;
use super::outgoing::{Round, forward};
use super::parked::OpenCall;
use super::session::Session;
use crate::call::Deadline;
use crate::failure::Failure;
use crate::{Call, Client, Continuation, InputRequired, Reply};

const MAX_ROUNDS: usize = 16;
const MAX_OPEN_QUESTIONS: usize = 16;
/// Questions that a server asks at the same time arrive one by one, and are worth one round, not several.
const GATHER_WAIT: Duration = Duration::from_millis(25);

impl McpBackend {
    pub(super) async fn relay(
        &self,
        session: &Arc<Session>,
        item: Item<'_>,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let mut capabilities = call.client.capabilities.within(self.allowed);
        if call.client.revision.era() == Era::Session {
            capabilities = capabilities.without(Capabilities::TASKS);
        }
        let outcome = match session.era() {
            Era::Stateless => in_rounds(session, item, call, capabilities, deadline).await,
            Era::Session => {
                let exchange =
                    forward(&session.line, Era::Session, item, call, capabilities, &Round::default());
                let capabilities = if call.method.may_ask() { capabilities } else { Capabilities::NONE };
                self.follow(
                    OpenCall {
                        _session: session.clone(),
                        exchange,
                        capabilities,
                        unanswered: Vec::new(),
                        asked: HashMap::new(),
                    },
                    call,
                    deadline,
                )
                .await
            }
        };
        match outcome {
            // The gateway offers completion for every server, so one without it has nothing to suggest.
            Err(failure) if call.method == Method::Complete && is_unknown_method(&failure) => {
                Ok(Reply::Complete(r#"{"completion":{"values":[]}}"#.into()))
            }
            outcome => outcome,
        }
    }

    /// A stateless client is back with answers for a session-era server.
    pub(super) async fn resume(
        &self,
        id: Uuid,
        call: &Call<'_>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        let mut open = self.parked.take(id).ok_or(Failure::NotParked)?;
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
        if open.unanswered.is_empty() { self.follow(open, call, deadline).await } else { self.park(open) }
    }

    /// Follows a call on a session-era server to its result, or until a stateless client must be asked.
    async fn follow(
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
                Err(Failure::TimedOut(_)) if !open.unanswered.is_empty() => return self.park(open),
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
                        open.unanswered.push((format!("q{}", open.exchange.line.next_id()), question));
                    } else {
                        deadline.await_client();
                        let (id, (handle, registration)) = (Client::question_id(), AbortHandle::new_pair());
                        open.asked.insert(question.id.clone(), (id.clone(), handle));
                        asking.push(async move {
                            let answer = call.client.ask(call.caller, id, &question.method, &question.params);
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

    fn park(&self, open: OpenCall) -> Result<Reply, Failure> {
        open.exchange.set_parked(true);
        let result = input_required(
            open.unanswered
                .iter()
                .map(|(key, question)| (key.clone(), &*question.method, question.params.clone())),
        );
        Ok(Reply::InputRequired(InputRequired {
            result,
            continuation: Some(Continuation::Parked(self.parked.park(open)?)),
        }))
    }
}

/// Calls a stateless server. For a session-era client, the gateway plays the rounds itself.
async fn in_rounds(
    session: &Session,
    item: Item<'_>,
    call: &Call<'_>,
    capabilities: Capabilities,
    deadline: &mut Deadline,
) -> Result<Reply, Failure> {
    let is_stateless_client = call.client.revision.era() == Era::Stateless;
    let mut round = Round {
        responses: call.params.get("inputResponses").filter(|_| is_stateless_client).map(str::to_owned),
        state: if let Some(Continuation::State(state)) = call.continuation {
            Some(state.clone())
        } else {
            None
        },
    };
    for earlier_rounds in 0..MAX_ROUNDS {
        let exchange = forward(&session.line, Era::Stateless, item, call, capabilities, &round);
        // Once a round has run, no failure may read as "nothing was sent", or the call would start over.
        let json = match deadline.bound(result_of(exchange, call)).await {
            Err(failure) if earlier_rounds > 0 && (failure.sent_nothing() || failure.status().is_some()) => {
                return Err(Failure::broken(failure));
            }
            outcome => outcome?,
        };
        let result = parse(&json)?;
        let questions = questions_in(&result, capabilities)?;
        match result.string("resultType").as_deref() {
            Some("task") if capabilities.has_any(Capabilities::TASKS) && call.method == Method::CallTool => {
                return Ok(Reply::Task(json));
            }
            Some("input_required") if call.method.may_ask() => {}
            _ => return complete(&result, &json, call),
        }
        round.state = result.string("requestState").map(Into::into);
        if is_stateless_client {
            let result = ObjectWriter::new().copy(&result, &["requestState"]).finish();
            return Ok(Reply::InputRequired(InputRequired {
                result,
                continuation: round.state.map(Continuation::State),
            }));
        }
        round.responses = Box::pin(ask_all(call, &questions, deadline)).await?;
    }
    Err(Failure::Unusable(format!("it still had questions after the limit of {MAX_ROUNDS} rounds")))
}

async fn result_of(mut exchange: Exchange, call: &Call<'_>) -> Result<String, Failure> {
    loop {
        match exchange.next().await? {
            Event::Result(result) => return Ok(result),
            Event::Notice { method, params } => pass_on(call, &method, &params).await,
            Event::Question(question) => exchange.refuse(&question).await,
        }
    }
}

/// The `inputRequests` of a result, each with its key as its id. A server may ask only what it was told it could.
fn questions_in(result: &RawObject<'_>, capabilities: Capabilities) -> Result<Vec<Question>, Failure> {
    let requests = result.object("inputRequests").map_err(unusable)?;
    let questions = requests.iter().map(|(key, request)| {
        let request = parse(request)?;
        let (method, params) =
            (request.string("method").unwrap_or_default(), request.get("params").unwrap_or("{}"));
        if !capabilities.has_any(Capabilities::to_answer(&method, params)) {
            let method = model::clip(&method, 60);
            return Err(Failure::Unusable(format!(
                "it asked for `{method}`, which the client can't do or the operator does not allow"
            )));
        }
        Ok(Question { id: key.into(), method: method.into(), params: params.into() })
    });
    questions.collect()
}

/// Puts a stateless server's questions to a session-era client, and returns the `inputResponses`.
async fn ask_all(
    call: &Call<'_>,
    questions: &[Question],
    deadline: &mut Deadline,
) -> Result<Option<String>, Failure> {
    let mut responses = ObjectWriter::new();
    for Question { id: key, method, params } in questions {
        // A link had to have an id in the session era.
        let link = RawObject::parse(params)
            .ok()
            .filter(|params| params.get("url").is_some() && params.get("elicitationId").is_none());
        let with_id = link.map(|link| {
            ObjectWriter::new().copy(&link, &[]).string("elicitationId", &Uuid::now_v7().to_string()).finish()
        });
        deadline.await_client();
        let asking = async {
            Ok(call
                .client
                .ask(call.caller, Client::question_id(), method, with_id.as_ref().unwrap_or(params))
                .await)
        };
        let answer = deadline.bound(asking).await?;
        responses.raw(
            key,
            &answer.map_err(|error| {
                Failure::Unusable(format!("the client could not answer its `{method}`: {error}"))
            })?,
        );
        deadline.await_backend();
    }
    Ok((!responses.is_empty()).then(|| responses.finish()))
}

/// Whatever goes wrong here, the call itself was sent, so the failure must not suggest a retry.
async fn send_answer(
    exchange: &mut Exchange,
    question: &Question,
    answer: Result<String, RpcError>,
) -> Result<(), Failure> {
    exchange.line.tell(question.answer(answer), HeaderMap::new()).await.map_err(Failure::broken)
}

async fn pass_on(call: &Call<'_>, method: &str, params: &str) {
    let params = match method {
        "notifications/progress" => {
            let token = call.meta.get(meta::PROGRESS_TOKEN);
            rewrite(params, &[meta::PROGRESS_TOKEN], &|_| token.map(str::to_owned))
        }
        "notifications/message" => {
            let level =
                RawObject::parse(params).ok().and_then(|params| LogLevel::from_json(params.get("level")?));
            level
                .zip(call.client.log_level)
                .filter(|(level, wanted)| level >= wanted)
                .map(|_| params.to_owned())
        }
        "notifications/elicitation/complete" if call.client.revision.era() == Era::Session => {
            Some(params.to_owned())
        }
        _ => None,
    };
    if let Some(params) = params {
        call.client.notify(method, &params).await;
    }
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

fn complete(result: &RawObject<'_>, json: &str, call: &Call<'_>) -> Result<Reply, Failure> {
    match result.string("resultType").filter(|kind| kind != "complete") {
        Some(kind) => Err(Failure::Unusable(format!(
            "it answered `{}`, which this request can't take",
            model::clip(&kind, 60)
        ))),
        None if call.method == Method::CallTool => Ok(Reply::Tool(ToolResult::new(result))),
        None => Ok(Reply::Complete(json.to_owned())),
    }
}

fn parse(json: &str) -> Result<RawObject<'_>, Failure> {
    RawObject::parse(json).map_err(unusable)
}

fn unusable(error: serde_json::Error) -> Failure {
    Failure::Unusable(format!("its result is unusable: {error}"))
}
