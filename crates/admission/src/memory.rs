//! The one bound on memory, and how it is divided.

use std::sync::OnceLock;

use crate::pool::Pool;

pub const DEFAULT_MEMORY_BYTES: usize = 1024 * 1024 * 1024;
/// A body or a reply of up to this size takes about a millisecond, and is handled where it arrives.
///
/// Bound (Requests): A request that opens a standing stream.
pub const LARGE_BYTES: usize = 64 * 1024;
/// A call's futures, headers and buffers.
const CALL_BYTES: usize = 16 * 1024;
/// The body itself, the params for the backend, and the message that holds those.
const BODY_COPIES: usize = 3;
/// What the connection of a request that waits may have read of it.
const BUFFERED_BYTES: usize = 256 * 1024;

static MEMORY: OnceLock<Memory> = OnceLock::new();

/// In bytes. What these leave is for the program, the catalog, the audit queue and the caches.
pub struct Memory {
    pub limit: usize,
    /// Large heads of requests that have not all arrived, by address.
    pub heads: Pool,
    /// Requests, by caller, from before their body is read until they are answered.
    pub requests: Pool,
    /// The same memory once more, by server, for the requests that wait for one. It is smaller, so that stalled servers
    /// can't fill `requests`.
    pub calls: Pool,
    /// Large replies, by caller and server, from their first bytes until the client has taken the last.
    pub replies: Pool,
    /// The trees and copies that exist only while a large request or reply is worked on.
    pub work: Pool,
    /// The processes of running scripts, by caller.
    pub scripts: Pool,
}

/// Before anything is served. Only the first call counts.
pub fn set_memory_limit(bytes: usize) {
    MEMORY.get_or_init(|| Memory::new(bytes));
}

pub fn memory() -> &'static Memory {
    MEMORY.get_or_init(|| Memory::new(DEFAULT_MEMORY_BYTES))
}

/// What a call with this much text holds while it runs.
pub fn call_cost(text_bytes: usize) -> usize {
    CALL_BYTES + body_cost(text_bytes)
}

pub fn body_cost(text_bytes: usize) -> usize {
    text_bytes.saturating_mul(BODY_COPIES)
}

impl Memory {
    fn new(limit: usize) -> Self {
        Self {
            limit,
            requests: Pool::new(limit / 4).with_overdrafts(1).with_queue(limit / 16 / BUFFERED_BYTES),
            heads: Pool::new(limit / 32),
            calls: Pool::new(limit / 5),
            replies: Pool::new(limit / 8).with_overdrafts(2),
            work: Pool::new(limit / 4),
            scripts: Pool::new(limit / 4),
        }
    }

    /// By the name that users see.
    pub fn parts(&self) -> [(&'static str, &Pool); 4] {
        [
            ("requests", &self.requests),
            ("replies", &self.replies),
            ("work", &self.work),
            ("scripts", &self.scripts),
        ]
    }
}
