//! What agents' requests may hold at once: a fair share for each caller. Past that they are refused, or a large body
//! waits unread, before any work is spent on them.

mod metrics;
mod report;

use std::net::IpAddr;
use std::time::{Duration, Instant};

use admission::{Claim, Holder, LARGE_BYTES, Pool, Ticket, body_cost, call_cost, memory};
use audit::Audit;
use authn::Caller;
use axum::body::{Body, HttpBody};
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use bytes::Bytes;
use catalog::{Scope, Snapshots};
use opentelemetry::metrics::{Counter, Meter};

pub(crate) use self::metrics::Refusal;
use self::report::HeldBackCallers;
pub use self::report::{HeldBack, LoadReport, MemoryPart};
use crate::extract::BodyReader;
use crate::problem::Problem;

/// Bound (Connections and sessions): Standing streams. Callers share them fairly.
const MAX_STANDING_STREAMS: usize = 20_000;
/// Bound (Sign-in and tokens): Tokens whose check waits for the database or an issuer. Addresses share the places fairly.
const MAX_SLOW_CHECKS: usize = 2_000;
/// How long a large body waits for memory. Clients give up after a minute.
const BODY_WAIT: Duration = Duration::from_secs(30);
const STREAM_REQUEST_BYTES: usize = 2 * 1024;
/// In bytes a second, after the grace, for a large reply whose memory others wait for.
const SLOWEST_READING: usize = 256 * 1024;
const READING_GRACE: Duration = Duration::from_secs(30);
const READING_CHECK: Duration = Duration::from_secs(2);
/// With so few places there is no fair way to keep one back.
const FEW_PLACES: usize = 2;

pub struct Load {
    requests: Pool,
    streams: Pool,
    slow_checks: Pool,
    /// How much of `requests` one caller may have alone.
    percent: u8,
    audit: Audit,
    snapshots: Snapshots,
    held_back: HeldBackCallers,
    refusals: Option<Counter<u64>>,
    /// Of one request.
    pub max_request_bytes: usize,
}

impl Load {
    pub(crate) fn new(
        audit: Audit,
        snapshots: Snapshots,
        meter: Option<&Meter>,
        max_concurrent_requests: usize,
        max_request_bytes: usize,
    ) -> Self {
        let (requests, streams) = (Pool::new(max_concurrent_requests), Pool::new(MAX_STANDING_STREAMS));
        Self {
            refusals: meter.map(|meter| metrics::observe(meter, &requests, &streams)),
            requests,
            streams,
            slow_checks: Pool::new(MAX_SLOW_CHECKS),
            percent: if max_concurrent_requests <= FEW_PLACES { 100 } else { 75 },
            audit,
            snapshots,
            held_back: HeldBackCallers::default(),
            max_request_bytes,
        }
    }

    /// A place among the requests, and memory for the request with as much of its body as is not large.
    pub fn admit(&self, caller: &Caller, headers: &HeaderMap, body: &Body) -> Result<Ticket, Problem> {
        let ticket = Self::unlimited(caller);
        let place = self.requests.try_claim(ticket.caller().up_to(self.percent), 1).ok_or_else(|| {
            self.refuse(caller, self.requests.capacity(), "requests at once (`max_concurrent_requests`)")
        })?;
        ticket.hold(place);
        // Answers that the gateway makes itself can't wait for memory, so their caller is stopped here.
        let replies = &memory().replies;
        if replies.held_by(ticket.caller()) > memory().limit / 4 {
            return Err(self.refuse(caller, replies.capacity(), "bytes of replies that are not yet taken"));
        }
        let small =
            body.size_hint().upper().map_or(LARGE_BYTES, |size| size.min(LARGE_BYTES as u64) as usize);
        let cost = call_cost(small)
            + headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>();
        // More than large bodies may have, so that a caller's own don't keep its small calls out.
        let bytes = memory().requests.try_claim(ticket.caller().up_to(85), cost);
        ticket.hold(bytes.ok_or_else(|| self.refuse_for_memory(caller))?);
        ticket.make_way_if_one_of_many();
        Ok(ticket)
    }

    /// For a request that must get through an overload, as an admin's must. A large body still waits for memory.
    pub fn unlimited(caller: &Caller) -> Ticket {
        Ticket::new(Holder::new(&caller.principal.id))
    }

    /// A large body is not read until there is memory for what it promises. If it promises nothing, it is counted as it
    /// arrives.
    pub async fn read_body(
        &self,
        ticket: &Ticket,
        caller: &Caller,
        body: Body,
        limit: usize,
    ) -> Result<Bytes, Problem> {
        let (mut reader, mut claim, mut covered) = (BodyReader::new(body, limit), None, LARGE_BYTES);
        loop {
            let more = reader.least_size()?.saturating_sub(covered).next_multiple_of(LARGE_BYTES);
            if more > 0 {
                let room = Box::pin(self.make_room(ticket, caller, &mut claim, body_cost(more))).await;
                room.map_err(|refusal| reader.refuse(refusal))?;
                covered += more;
            }
            if let Some(whole) = reader.read_piece().await? {
                claim.into_iter().for_each(|claim| ticket.hold(claim));
                return Ok(whole);
            }
        }
    }

    /// An open stream is idle, so it gives up its place among the requests, and as much memory as an ordinary one has.
    pub fn open_stream(&self, ticket: &Ticket, caller: &Caller, body_bytes: usize) -> Result<Claim, Problem> {
        if body_bytes > LARGE_BYTES {
            let detail = format_args!("A request that opens a stream may have {LARGE_BYTES} bytes.");
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
        }
        let stream = self.streams.try_claim(ticket.caller(), 1);
        let stream = stream.ok_or_else(|| self.refuse(caller, MAX_STANDING_STREAMS, "open streams"))?;
        ticket.release(call_cost(STREAM_REQUEST_BYTES));
        Ok(stream)
    }

    /// Resolves once a reply of `bytes` has taken its client too long, while others wait for memory.
    pub(crate) async fn overstayed(&self, caller: &Caller, bytes: usize) {
        let until = Instant::now() + READING_GRACE + Duration::from_secs((bytes / SLOWEST_READING) as u64);
        loop {
            tokio::time::sleep(READING_CHECK).await;
            if memory().replies.waiting() > 0 {
                self.held_back.note(caller, |_| {});
                if Instant::now() > until {
                    return;
                }
            }
        }
    }

    pub fn report(&self) -> LoadReport {
        LoadReport::new(&self.requests, &self.held_back)
    }

    /// Nobody is known yet, so the shares are by address.
    pub(crate) fn admit_slow_check(&self, source: IpAddr) -> Result<Claim, Problem> {
        self.slow_checks.try_claim(Holder::new(source), 1).ok_or_else(|| {
            self.count(Refusal::Overloaded);
            overloaded(format_args!("The gateway is at its limit of {MAX_SLOW_CHECKS} tokens being checked"))
        })
    }

    pub(crate) fn count(&self, refusal: Refusal) {
        self.refusals.iter().for_each(|refusals| refusals.add(1, &refusal.label()));
    }

    /// Callers with no role can call nothing, so they all have one small share, and don't wait.
    async fn make_room(
        &self,
        ticket: &Ticket,
        caller: &Caller,
        claim: &mut Option<Claim>,
        bytes: usize,
    ) -> Result<(), Problem> {
        let has_a_role =
            || self.snapshots.load().configuration.gate(&caller.principal, &Scope::All).access.has_a_role();
        let claim = claim.get_or_insert_with(|| match has_a_role() {
            true => memory().requests.empty_claim(ticket.caller().up_to(60)),
            false => memory().requests.empty_claim(ticket.caller().and(Holder::new(()).up_to(40))),
        });
        if claim.try_grow(bytes) {
            return Ok(());
        }
        if has_a_role() {
            self.held_back.note(caller, |caller| caller.waited += 1);
            if let Ok(Ok(())) = tokio::time::timeout(BODY_WAIT, claim.grow(bytes)).await {
                return Ok(());
            }
        }
        Err(self.refuse_for_memory(caller))
    }

    fn refuse_for_memory(&self, caller: &Caller) -> Problem {
        self.refuse(caller, memory().requests.capacity(), "bytes of requests at once (`memory_limit_bytes`)")
    }

    fn refuse(&self, caller: &Caller, limit: usize, what: &str) -> Problem {
        self.count(Refusal::Overloaded);
        self.held_back.note(caller, |caller| caller.refused += 1);
        self.audit.count_overload(caller.actor(), &format!("no share was left of the {limit} {what}"));
        let id = &caller.principal.id;
        overloaded(format_args!("{id} has all that it may have now of the gateway's limit of {limit} {what}"))
    }
}

fn overloaded(why: std::fmt::Arguments<'_>) -> Problem {
    Problem::unavailable(format_args!("{why}. Nothing was done; it is safe to retry."))
        .with_header(RETRY_AFTER, HeaderValue::from(1))
}
