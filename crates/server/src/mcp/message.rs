//! From a request's body to its messages, and from each message to the method that answers it.

use std::pin::pin;
use std::sync::atomic::AtomicUsize;

use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use bytes::Bytes;
use discovery::SkillMethod;
use futures_util::future::{OptionFuture, join_all};
use opentelemetry::KeyValue;
use protocol::json::RawObject;
use protocol::{
    Capabilities, Dialect, Era, List, LogLevel, Message, Method, Request, Revision, RpcError, headers, meta,
};
use sessions::{Address, Client, Handshake, Mailbox};
use telemetry::{RequestSpan, TraceParent};
use web::Problem;

use super::ending::Ending;
use super::forward::Failure;
use super::listen::LISTEN;
use super::{Asked, Exchange};

impl Exchange {
    pub(super) async fn take_body(&self, body: &[u8]) -> Result<Ending, Problem> {
        let ending = match protocol::split_batch(body) {
            Some(batch) if self.takes_batches() => Box::pin(self.take_batch(body, batch)).await?,
            _ => self.take(body, Message::parse(body)).await?,
        };
        admission::hold_answer(ending.size()).await;
        Ok(ending)
    }

    /// In a session that is unknown, each element is refused by itself, and so recorded.
    fn takes_batches(&self) -> bool {
        let (named, session) =
            (self.http.headers.get(headers::PROTOCOL_VERSION), self.session().ok().flatten());
        named.is_none_or(|named| named == Revision::March2025.as_str())
            && session.is_none_or(|Handshake(_, revision, _)| revision <= Revision::March2025)
    }

    /// Each element takes the whole path by itself, so each is authorized and recorded.
    async fn take_batch(&self, body: &[u8], batch: Result<Vec<&str>, RpcError>) -> Result<Ending, Problem> {
        let messages = match batch {
            Ok(texts) => texts.into_iter().map(str::as_bytes),
            Err(error) => return self.take(body, Err(error)).await,
        };
        let total = AtomicUsize::new(0);
        let endings = join_all(messages.map(async |text| match Message::parse(text) {
            Ok(Message::Request(request)) if request.method == "initialize" => Ok(Ending::error(
                StatusCode::OK,
                Some(request.id),
                &RpcError::invalid_request("`initialize` can't be in a batch"),
            )),
            message => self.take(text, message).await.map(|ending| ending.within_batch(&total)),
        }));
        let endings = endings.await.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(Ending::batch(endings))
    }

    async fn take(&self, text: &[u8], message: Result<Message<'_>, RpcError>) -> Result<Ending, Problem> {
        let (bus, principal) = (&self.app.bus, &self.caller.principal);
        if let Ok(Message::Notification { .. } | Message::Response(_)) = &message {
            match protocol::named_revision(&self.http.headers) {
                Ok(Some(revision)) if revision.era() == Era::Stateless => {}
                Ok(_) => match (self.session(), &message) {
                    (Ok(_), _) => {}
                    (Err(problem), Ok(Message::Response(_))) => return Err(problem),
                    (Err(problem), _) => return Err(Box::pin(self.recorded(text, problem)).await),
                },
                Err(error) if matches!(message, Ok(Message::Response(_))) => {
                    return Ok(Ending::error(error.http_status(), None, &error));
                }
                Err(error) => return Ok(self.refuse(text, None, &error).await),
            }
        }
        match message {
            Ok(Message::Request(request)) => return self.answer(text, &request).await,
            Ok(Message::Notification { method, .. }) if Method::parse(&method).is_some() => {
                Box::pin(self.record_malformed(text, "it has no `id`, so it was ignored")).await;
            }
            Ok(Message::Notification { method, params }) => {
                let cancelled = RawObject::parse(params).ok().and_then(|params| params.get("requestId"));
                if let Some(id) = cancelled.filter(|_| method == "notifications/cancelled") {
                    match self.session()? {
                        Some(session) => {
                            Box::pin(bus.send(&Address::of_request(principal, Some(session.0), id), &()))
                                .await?
                        }
                        // Without a session ids repeat, so one that is left waiting would cancel some later request.
                        None => bus.send_here(&Address::of_request(principal, None, id), &()),
                    }
                }
            }
            Ok(Message::Response(answer)) => {
                let address = Address::of_question(principal, answer.id.unwrap_or_default());
                Box::pin(bus.send(&address, &answer.outcome)).await?;
            }
            Err(error) => return Ok(self.refuse(text, None, &error).await),
        }
        Ok(Ending::Accepted)
    }

    async fn refuse(&self, text: &[u8], id: Option<&str>, error: &RpcError) -> Ending {
        Box::pin(self.record_malformed(text, &error.message)).await;
        Ending::error(error.http_status(), id, error)
    }

    /// The refusal of a message, with the id of its record if it is a call.
    pub(super) async fn recorded(&self, text: &[u8], mut problem: Problem) -> Problem {
        problem.record = self.record_malformed(text, &problem.detail).await;
        problem
    }

    async fn answer(&self, text: &[u8], request: &Request<'_>) -> Result<Ending, Problem> {
        let asked = match protocol::dialect(request, &self.http.headers) {
            Ok(Dialect::Stateless(revision)) => self.stateless(request, revision),
            Ok(Dialect::Session(_)) if request.method == "initialize" => return Ok(self.initialize(request)),
            Ok(Dialect::Session(named)) => match self.in_session(request, named).await {
                Ok(asked) => asked,
                Err(problem) => return Err(Box::pin(self.recorded(text, problem)).await),
            },
            Err(error) => return Ok(self.refuse(text, Some(request.id), &error).await),
        };
        let era = asked.client.revision.era();
        let mut span = self.span(request, asked.client.revision);
        let address = || Address::of_request(&self.caller.principal, asked.client.session, request.id);
        let cancellations = (era == Era::Session).then(|| self.app.bus.open(address()));
        let outcome = tokio::select! {
            biased;
            outcome = pin!(self.dispatch(&asked, &mut span)) => outcome,
            Some(()) = OptionFuture::from(cancellations.as_ref().map(Mailbox::next)) => {
                span.fail("cancelled");
                return Ok(Ending::Silence);
            }
        };
        Ok(match outcome {
            Ok(result) => Ending::Success { id: request.id.to_owned(), result },
            Err(Failure::StepUp(error, scopes)) => {
                span.fail("insufficient_scope");
                let header = self
                    .app
                    .ingress
                    .step_up(self.scope.audience(), &scopes)
                    .map(|challenge| (WWW_AUTHENTICATE, challenge));
                Ending::Reply {
                    status: StatusCode::FORBIDDEN,
                    json: error.response(Some(request.id)),
                    header,
                }
            }
            Err(Failure::Malformed(error)) => {
                span.fail_with_code(error.code);
                Box::pin(self.record_malformed(text, &error.message)).await;
                Ending::error(StatusCode::OK, Some(request.id), &error)
            }
            Err(Failure::Rpc(error)) => {
                span.fail_with_code(error.code);
                // In the session era a 404 would mean that the session is gone.
                let has_status = era == Era::Stateless
                    && matches!(
                        error.code,
                        RpcError::METHOD_NOT_FOUND | RpcError::HEADER_MISMATCH | RpcError::MISSING_CAPABILITY
                    );
                Ending::error(
                    if has_status { error.http_status() } else { StatusCode::OK },
                    Some(request.id),
                    &error,
                )
            }
        })
    }

    /// The result's JSON text. What is large is boxed, since a standing stream keeps this future.
    async fn dispatch(&self, asked: &Asked<'_>, span: &mut RequestSpan) -> Result<Bytes, Failure> {
        let method = asked.request.method.as_ref();
        let era = asked.client.revision.era();
        if let Some(method) =
            SkillMethod::of(method, asked.request.params.string("uri").as_deref(), &self.scope)
        {
            return Box::pin(self.skills(method, asked, span)).await.map(Bytes::from);
        }
        let json: Result<String, RpcError> = match (method, era) {
            ("server/discover", Era::Stateless) => Ok(self.discover()),
            (LISTEN, Era::Stateless) => Box::pin(self.listen(asked)).await,
            ("ping", Era::Session) => Ok("{}".into()),
            ("logging/setLevel", Era::Session) => Box::pin(self.set_log_level(asked)).await,
            ("resources/subscribe", Era::Session) => {
                return Box::pin(self.subscribe(asked)).await.map(Bytes::from);
            }
            ("resources/unsubscribe", Era::Session) => Box::pin(self.unsubscribe(asked)).await,
            _ => match (Method::parse(method), List::ALL.into_iter().find(|list| list.method() == method)) {
                (Some(Method::Subscribe), _) | (None, None) => Err(RpcError::method_not_found(method)),
                (Some(task), _) if task.is_about_task() && era == Era::Session => {
                    Err(RpcError::method_not_found(method))
                }
                (Some(method), _) => {
                    return Box::pin(self.forward(method, asked, span)).await.map(Bytes::from);
                }
                (None, Some(list)) => return Ok(self.list(list, asked).await?),
            },
        };
        Ok(json?.into())
    }

    fn stateless<'a>(&self, request: &'a Request<'a>, revision: Revision) -> Asked<'a> {
        let capabilities =
            Capabilities::from_json(request.meta.get(meta::CLIENT_CAPABILITIES).unwrap_or_default());
        let log_level = request.meta.get(meta::LOG_LEVEL).and_then(LogLevel::from_json);
        Asked {
            request,
            client: Client {
                revision,
                session: None,
                capabilities,
                log_level,
                outbox: self.outbox.clone(),
                filter: None,
            },
            session: None,
        }
    }

    async fn in_session<'a>(
        &self,
        request: &'a Request<'a>,
        named: Option<Revision>,
    ) -> Result<Asked<'a>, Problem> {
        let session = self.session()?;
        let state = OptionFuture::from(
            session.map(|session| self.app.sessions.get(session.0, &self.caller.principal)),
        )
        .await;
        let client = Client {
            revision: session
                .map(|Handshake(_, revision, _)| revision)
                .or(named)
                .unwrap_or(Revision::March2025),
            session: session.map(|session| session.0),
            // Questions travel on an event stream.
            capabilities: session
                .filter(|_| self.outbox.is_some())
                .map(|Handshake(.., capabilities)| capabilities)
                .unwrap_or_default(),
            log_level: state.as_ref().map(|state| state.log_level().unwrap_or(LogLevel::Info)),
            outbox: self.outbox.clone(),
            filter: None,
        };
        Ok(Asked { request, client, session: state })
    }

    pub(super) fn span(&self, request: &Request<'_>, revision: Revision) -> RequestSpan {
        let in_meta = TraceParent::read(|field| request.meta.string(field));
        let in_headers = TraceParent::read(|field| self.http.headers.get(field)?.to_str().ok());
        let subject =
            Method::parse(&request.method).and_then(|method| request.params.string(method.subject_key()));
        let mut span = self.app.tracing.server_span(&request.method, subject.as_deref(), in_meta, in_headers);
        span.speaks(revision);
        span.describe(|| {
            [
                KeyValue::new("jsonrpc.request.id", request.id.trim_matches('"').to_owned()),
                KeyValue::new("client.address", self.caller.source.to_string()),
                KeyValue::new("network.protocol.name", "http"),
                KeyValue::new("network.transport", "tcp"),
            ]
        });
        span
    }
}
