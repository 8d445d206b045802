//! Fair shares of what all callers use: memory, threads, and places in a queue.
//!
//! Each of these is a [`Pool`]. Memory and threads belong to the process, so their pools are global, and the request
//! that is being polled is known to the code that it runs, as its [`Ticket`].

mod cgroup;
pub mod cpu;
mod eviction;
mod memory;
mod pool;
mod reply;
mod ticket;

pub use cgroup::memory_limit as cgroup_limit;
pub use eviction::to_evict;
pub use memory::{DEFAULT_MEMORY_BYTES, LARGE_BYTES, Memory, body_cost, call_cost, memory, set_memory_limit};
pub use pool::{Claim, Holder, Holders, Pool, QueueFull};
pub use reply::{
    RepliesTooLarge, ReplyRoom, batch_limit, fit_in_batch, held_back, hold_answer, hold_result,
    prepare_for_reply, time_held_back,
};
pub use ticket::{Runner, Ticket};
