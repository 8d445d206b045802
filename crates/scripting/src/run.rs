//! The gateway's side of one running script.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use admission::{Holder, Ticket};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::engines::Engines;
use crate::failure::{Bound, Failure};
use crate::metrics::Metrics;
use crate::shares::Share;
use crate::watch::{Spent, Watch};
use crate::wire::{Call, Job, Limits, Message, WAKE};

/// What a message has besides its JSON value.
const ENVELOPE_BYTES: usize = 256 * 1024;

/// A process that is ready for one script. Dropping it kills the process.
pub struct Engine {
    engines: Arc<Engines>,
    process: Child,
    memory: Share,
    caller: Holder,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the caller has its share of the memory for scripts")]
    Busy,
    #[error("no engine can be started: {0}")]
    Spawn(#[from] std::io::Error),
}

#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub code: &'a str,
    /// JSON text, which the code reads as `args`.
    pub arguments: &'a str,
    pub deadline: Instant,
    pub spent: &'a Spent,
    pub log: &'a Log,
}

/// What a script has written with `console`.
#[derive(Default)]
pub struct Log(Mutex<String>);

/// The answer to a [`Call`], as JSON on one line: the value, or else the members of the error to throw.
pub type Reply = Result<String, String>;

/// A reply on its way to the engine.
struct Outgoing {
    id: u32,
    reply: Reply,
    /// It holds the reply's memory until the engine has taken it.
    ticket: Ticket,
    turn: OwnedSemaphorePermit,
}

/// The way to the engine's input. Nothing here makes the reader wait for the writer, whom the engine may be keeping waiting.
struct ToEngine<'a> {
    replies: mpsc::Sender<Outgoing>,
    wake: &'a Notify,
    caller: Holder,
}

impl Engine {
    pub async fn start(engines: &Arc<Engines>, caller: &str, is_nested: bool) -> Result<Self, StartError> {
        let memory = engines.shares.admit(caller, is_nested).await.ok_or(StartError::Busy)?;
        Ok(Self {
            engines: engines.clone(),
            process: engines.take().await?,
            memory,
            caller: Holder::new(caller),
        })
    }

    /// Gives the JSON of the script's value. Each of its calls is a task. If the script fails, those that have begun
    /// may end first, so that it is known which have acted. Dropping the future cancels them.
    pub async fn run<F>(
        self,
        script: Script<'_>,
        call: impl FnMut(Call, Ticket) -> F,
    ) -> Result<String, Failure>
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        let Self { engines, mut process, memory, caller } = self;
        let mut counted = engines.metrics.as_ref().map(Metrics::begin);
        let (Some(input), Some(output), Some(id)) =
            (process.stdin.take(), process.stdout.take(), process.id())
        else {
            return Err(Failure::Crashed);
        };
        let (mut watch, mut calls) = (Watch::new(&engines, id, caller, memory, script.spent), JoinSet::new());
        let ((replies, outgoing), wake) = (mpsc::channel(engines.limits.parallel), &Notify::new());
        let to_engine = ToEngine { replies, wake, caller };
        let outcome = tokio::select! {
            biased;
            () = tokio::time::sleep_until(script.deadline) => Err(Failure::Exceeded(Bound::Time)),
            bound = watch.until_exceeded() => Err(Failure::Exceeded(bound)),
            () = write(&engines, input, script, outgoing, wake) => Err(Failure::Crashed),
            outcome = read(&engines.limits, output, script, to_engine, &mut calls, call) => outcome,
        };
        let outcome = match (outcome, watch.finish()) {
            (Err(Failure::Crashed), Some(bound)) => Err(Failure::Exceeded(bound)),
            (outcome, _) => outcome,
        };
        drop(process);
        _ = tokio::time::timeout_at(script.deadline, async { while calls.join_next().await.is_some() {} })
            .await;
        if let Some(counted) = &mut counted {
            counted.outcome = outcome.as_ref().map_or_else(Failure::cause, |_| "ok");
        }
        outcome
    }
}

/// It never ends. An engine that takes no more has ended, and its last words are still to be read.
async fn write(
    engines: &Arc<Engines>,
    mut input: ChildStdin,
    Script { code, arguments, .. }: Script<'_>,
    mut outgoing: mpsc::Receiver<Outgoing>,
    wake: &Notify,
) {
    let writing = async {
        let job = serde_json::to_string(&Job::Run { code: code.into(), arguments: arguments.into() })? + "\n";
        input.write_all(job.as_bytes()).await?;
        engines.refill();
        loop {
            let next = tokio::select! {
                next = outgoing.recv() => next,
                () = wake.notified() => {
                    input.write_all(WAKE.as_bytes()).await?;
                    continue;
                }
            };
            let Some(Outgoing { id, reply, ticket: _ticket, turn }) = next else { break };
            drop(turn);
            let (sign, mut line) = reply.map_or_else(|error| ('-', error), |value| ('+', value));
            line.insert_str(0, &format!("{id}{sign}"));
            line.push('\n');
            input.write_all(line.as_bytes()).await?;
        }
        Ok::<_, std::io::Error>(())
    };
    _ = writing.await;
    drop(outgoing);
    std::future::pending().await
}

async fn read<F>(
    limits: &Limits,
    output: ChildStdout,
    Script { spent, log, .. }: Script<'_>,
    ToEngine { replies, wake, caller }: ToEngine<'_>,
    calls: &mut JoinSet<()>,
    mut call: impl FnMut(Call, Ticket) -> F,
) -> Result<String, Failure>
where
    F: Future<Output = Reply> + Send + 'static,
{
    let longest = limits.arguments_bytes.max(limits.output_bytes) + ENVELOPE_BYTES;
    let mut lines = FramedRead::new(output, LinesCodec::new_with_max_length(longest));
    let (turns, mut timer, mut is_timer_set) =
        (Arc::new(Semaphore::new(limits.parallel)), pin!(tokio::time::sleep(Duration::ZERO)), false);
    loop {
        let line = tokio::select! {
            line = lines.next() => line.and_then(Result::ok).ok_or(Failure::Crashed)?,
            () = &mut timer, if is_timer_set => {
                is_timer_set = false;
                wake.notify_one();
                continue;
            }
        };
        admission::prepare_for_reply(line.len()).await;
        match serde_json::from_str(&line).map_err(|_| Failure::Crashed)? {
            Message::Call(asked) if asked.arguments.get().len() > limits.arguments_bytes => {
                return Err(Failure::Crashed);
            }
            Message::Call(_) if spent.calls.fetch_add(1, Ordering::Relaxed) >= limits.calls => {
                return Err(Failure::Exceeded(Bound::Calls));
            }
            Message::Call(asked) => {
                let turn = turns.clone().acquire_owned().await.map_err(|_| Failure::Crashed)?;
                // No further line is read until this one's memory is counted.
                drop(line);
                let ticket = Ticket::for_inner_call(caller, asked.arguments.get().len()).await;
                let ticket = ticket.map_err(|_| Failure::Exceeded(Bound::Share))?;
                let (id, replies, calling) = (asked.id, replies.clone(), call(asked, ticket.clone()));
                calls.spawn(async move {
                    let reply = calling.await;
                    ticket.release(usize::MAX);
                    _ = replies.send(Outgoing { id, reply, ticket, turn }).await;
                });
                // One that has panicked will never answer.
                while let Some(ended) = calls.try_join_next() {
                    ended.map_err(|_| Failure::Crashed)?;
                }
            }
            Message::Log(text) => log.add(&text, limits.log_bytes),
            Message::Sleep(millis) => {
                timer.as_mut().reset(Instant::now() + Duration::from_millis(millis.into()));
                is_timer_set = true;
            }
            Message::Returned(value) if value.get().len() > limits.output_bytes => {
                return Err(Failure::Exceeded(Bound::Output));
            }
            Message::Returned(value) => return Ok(Box::<str>::from(value).into()),
            Message::Malformed(thrown) => return Err(Failure::Malformed(thrown)),
            Message::Threw(thrown) => return Err(Failure::Threw(thrown)),
            Message::Exceeded(bound) => return Err(Failure::Exceeded(bound)),
        }
    }
}

impl Log {
    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock())
    }

    fn add(&self, line: &str, max_bytes: usize) {
        let mut text = self.0.lock();
        let Some(room) = max_bytes.checked_sub(text.len()) else { return };
        text.extend([model::clip(line, room), "\n"]);
        if line.len() >= room {
            text.push_str(&format!("[The log is cut here, at its limit of {max_bytes} bytes.]\n"));
        }
    }
}
