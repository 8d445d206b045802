//! Fair shares of what all callers use: memory, threads, and places in a queue.
//!
//! Each of these is a [`Pool`]. Memory and threads belong to the process, so their pools are global, and the request
//! that is being polled is known to the code that it runs, as its [`Ticket`].

mod cgroup;
pub mod cpu;
mod memory;
mod pool;
mod reply;
mod ticket;

pub use cgroup::memory_limit as cgroup_limit;
pub use memory::{DEFAULT_MEMORY_BYTES, LARGE_BYTES, Memory, call_cost, memory, set_memory_limit};
pub use pool::{Claim, Holder, Holders, Pool, QueueFull};
pub use reply::{MAX_REQUEST_REPLIES_BYTES, RepliesTooLarge, ReplyRoom, hold_result, time_held_back};
pub use ticket::{Runner, Ticket};
