//! Calls to a session-era server that are held open while a stateless client gathers its answers.
//!
//! The client may come back to any replica. That one authorizes and records the round, and sends it to the one that
//! holds the call, which sends back all that comes of it.

use std::sync::Arc;
use std::time::Duration;

use admission::Claim;
use authn::Principal;
use http::HeaderMap;
use protocol::json::{ObjectWriter, RawObject};
use protocol::{Era, LogLevel, Method, RpcError};
use serde::{Deserialize, Serialize};
use sessions::{Address, Client, Outbox, ReplicaBus};

use uuid::Uuid;

use super::{OpenCall, Relay};
use crate::call::{Call, Continuation, InputRequired, Reply};
use crate::failure::Failure;
use crate::kinds::mcp::results::{complete, parse};
use crate::listing::About;
use crate::resilience::{ANSWER_WAIT, Deadline};

/// Long enough for messages that are found only by polling.
const PICKUP_WAIT: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Round {
    id: Uuid,
    /// JSON objects, as the client sent them.
    params: String,
    meta: String,
    log_level: Option<LogLevel>,
    timeout: Duration,
}

/// Results and notices are JSON text.
#[derive(Serialize, Deserialize)]
enum RoundEvent {
    Taken,
    Notice(String),
    Complete(String),
    InputRequired(String, Option<Continuation>),
    Refused(RpcError),
    TimedOut,
    Unusable(String),
    Broken(String),
}

/// Tells the holder when nobody waits for a round any more, which cancels the call.
struct Waiting(Arc<ReplicaBus>, Option<Address>);

fn call_address(caller: &Principal, id: Uuid) -> Address {
    Address::new(caller, "held call", id, "")
}

/// For its reports, and for abandoning it.
fn round_addresses(caller: &Principal, id: Uuid) -> [Address; 2] {
    ["reports", "abandon"].map(|name| Address::new(caller, "round", id, name))
}

/// A call that nobody comes back for is dropped, which cancels it.
pub(super) fn hold(relay: Relay, open: OpenCall, call: &Call<'_>, place: Claim) -> Uuid {
    let (id, bus, caller, method) = (Uuid::now_v7(), call.bus.clone(), call.caller.clone(), call.method);
    let rounds = bus.open(call_address(&caller, id));
    call.bus.held.spawn(async move {
        let waiting = open.exchange.connection.closed.run_until_cancelled(rounds.next());
        if let Ok(Some(round)) = tokio::time::timeout(ANSWER_WAIT, waiting).await {
            drop((rounds, place));
            run_round(&relay, open, &bus, &caller, method, round).await;
        }
    });
    id
}

async fn run_round(
    relay: &Relay,
    open: OpenCall,
    bus: &Arc<ReplicaBus>,
    caller: &Principal,
    method: Method,
    round: Round,
) {
    let ([reports, abandon], (outbox, mut notices)) = (round_addresses(caller, round.id), Outbox::new());
    let abandoned = bus.open(abandon);
    if bus.send(&reports, &RoundEvent::Taken).await.is_err() {
        return;
    }
    let playing = async {
        let client = Client { log_level: round.log_level, outbox: Some(outbox), ..Client::PLAIN };
        // The server has had all else since the first round.
        let call = Call {
            listed_for: None,
            is_sent: &true.into(),
            method,
            caller,
            client: &client,
            bus,
            params: &parse(&round.params)?,
            meta: &parse(&round.meta)?,
            task_id: None,
            continuation: None,
            trace: HeaderMap::new(),
            about: &About::default(),
            binding: None,
            mirrored: &[],
            script: None,
        };
        relay.resume(open, &call, &mut Deadline::after(round.timeout)).await
    };
    let passing_on = async {
        while let Some(notice) = notices.recv().await {
            _ = bus.send(&reports, &RoundEvent::Notice(notice)).await;
        }
    };
    let outcome = tokio::select! {
        (outcome, ()) = async { tokio::join!(playing, passing_on) } => outcome,
        () = abandoned.next() => return,
    };
    _ = bus.send(&reports, &RoundEvent::of(outcome)).await;
}

/// A stateless client is back with answers for a call that some replica holds.
pub(crate) async fn resume(id: Uuid, call: &Call<'_>, deadline: &mut Deadline) -> Result<Reply, Failure> {
    let text = |object: &RawObject<'_>, without| ObjectWriter::new().copy(object, without).finish();
    let round = Round {
        id: Uuid::now_v7(),
        params: text(call.params, &["arguments", "_meta"]),
        meta: text(call.meta, &[]),
        log_level: call.client.log_level,
        timeout: deadline.timeout,
    };
    let [reports, abandon] = round_addresses(call.caller, round.id);
    let (reports, mut waiting) = (call.bus.open(reports), Waiting(call.bus.clone(), Some(abandon)));
    call.bus.send(&call_address(call.caller, id), &round).await.map_err(Failure::broken)?;
    let mut report =
        tokio::time::timeout(PICKUP_WAIT, reports.next()).await.map_err(|_| Failure::NotParked)?;
    let outcome = loop {
        match report {
            RoundEvent::Taken => {}
            RoundEvent::Notice(notice) => call.client.offer(notice).await,
            RoundEvent::Complete(json) => break complete(&parse(&json)?, &json, call),
            RoundEvent::InputRequired(result, continuation) => {
                break Ok(Reply::InputRequired(InputRequired { result, continuation }));
            }
            RoundEvent::Refused(error) => break Err(Failure::Rpc(error)),
            RoundEvent::TimedOut => break Err(Failure::TimedOut(deadline.timeout)),
            RoundEvent::Unusable(why) => break Err(Failure::Unusable(why)),
            RoundEvent::Broken(why) => break Err(Failure::broken(why)),
        }
        report = deadline.bound(async { Ok(reports.next().await) }).await?;
    };
    waiting.1 = None;
    outcome
}

impl RoundEvent {
    fn of(outcome: Result<Reply, Failure>) -> Self {
        match outcome {
            Ok(Reply::Tool(result) | Reply::ToolError(_, result)) => {
                Self::Complete(result.into_json(Era::Stateless))
            }
            Ok(Reply::Complete(json)) => Self::Complete(json),
            Ok(Reply::InputRequired(InputRequired { result, continuation })) => {
                Self::InputRequired(result, continuation)
            }
            Ok(Reply::Task(_) | Reply::Subscribed(_)) => Self::Unusable("its answer is not a result".into()),
            Err(Failure::Rpc(error)) => Self::Refused(error),
            Err(Failure::TimedOut(_)) => Self::TimedOut,
            Err(Failure::Unusable(why)) => Self::Unusable(why),
            Err(failure) => Self::Broken(failure.to_string()),
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let (Some(address), Ok(runtime)) = (self.1.take(), tokio::runtime::Handle::try_current()) {
            let bus = self.0.clone();
            runtime.spawn(async move { bus.send(&address, &()).await });
        }
    }
}
