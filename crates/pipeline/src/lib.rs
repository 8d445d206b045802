//! The call path. Every entry point builds a [`Request`] and gives it to [`Pipeline::call`], which takes it through
//! the [`steps`].

mod guarded;
mod idempotency;
mod pipeline;
mod refusal;
mod request;
mod run_script;
mod steps;
mod subscriber;

pub use idempotency::{Idempotency, KeyedAnswer};
pub use pipeline::Pipeline;
pub use refusal::Stop;
pub use request::{McpParts, Parent, Request, Via};
pub use run_script::{RUN_SCRIPT, run_script};
pub use steps::answer::Answer;
pub use steps::approval::{Approval, ApprovalDecision, Approvals, Withdrawals};
pub use steps::authenticate::{AuthRejection, Authenticator, LockedOut, Proof, SeenUsers, check_locks};
pub use steps::authorize::{allow_skill, permit};
pub use steps::budget::Results;
pub use steps::complete::Callee;
pub use steps::forward::Forwarder;
pub use steps::history::Histories;
pub use steps::inspect::Inspector;
pub use steps::limit::Limiter;
pub use steps::record::Recorder;
pub use steps::shadow::shadowing;
pub use subscriber::{Subscriber, Subscriptions};
