//! A client's side of MCP: what it can do, its session, and the messages that must reach a running call on any replica.

mod bus;
mod client;
mod session;

pub use bus::{Address, Mailbox, ReplicaBus};
pub use client::{Client, Filter, Outbox, Passing};
pub use session::{
    Feed, Handshake, MAX_SUBSCRIPTIONS, PENDING_UPDATES, Session, SessionEvent, SessionStream, Sessions,
    Subscription,
};
