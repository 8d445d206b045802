//! Running the gateway: changing and reviewing its configuration, keys and locks, and reading the audit trail.
//!
//! An operation takes an [`Admin`], an [`Editor`], an [`Approver`] or an [`Auditor`], which a handler gets from the
//! [`AdminGate`] only if its caller is one. All changes of configuration go through the one [`ConfigWriter`]. Locks and
//! keys' revocations go through [`Stops`], which never waits for it.

mod accounts;
mod admin_gate;
mod approver;
mod attempt;
mod auditor;
mod changes;
mod editor;
mod error;
mod explain;
mod heavy_work;
mod history;
mod keys;
mod locks;
mod names;
mod operator_file;
mod pinning;
mod probe;
mod reload_status;
mod reports;
mod reviews;
mod shadow;
mod skill_versions;
mod stops;
mod writer;

pub use accounts::{Accounts, OwnCall, PersonalServer};
pub use admin_gate::AdminGate;
pub use approver::{ApprovalView, Approver};
pub use attempt::Attempt;
pub use auditor::{Auditor, Bin, Entitlement, Export, Followed, Format, Position, ReviewQuery, Stats};
pub use changes::{
    AccessChange, Action, Applied, Batch, Change, Changes, Edit, Impact, Precondition, Replay,
};
pub use editor::{Admin, Editor, References};
pub use error::AdminError;
pub use explain::{Basis, CitedGuard, CitedRule, Explainer, Explanation, Question, Reach};
pub use history::HistoryControl;
pub use keys::{KeyRequest, Keys};
pub use locks::{LockControl, LockRequest, still_locked};
pub use names::{NameLookup, Names};
pub use operator_file::{FileChange, FileContent, LoadError, Occasion, OperatorFile, RotatedFile};
pub use pinning::pin_inspector;
pub use probe::{Probe, Prober};
pub use reload_status::{ReloadProblems, ReloadStatus};
pub use reports::{Reports, Usage};
pub use reviews::{Pin, Review, Reviews, Waiting, diff};
pub use shadow::{Enforcement, Shadow, ShadowCaller, ShadowEntry};
pub use skill_versions::SkillVersion;
pub use stops::Stops;
pub use writer::ConfigWriter;

/// The operations that the admin API and the console both offer. `admin_gate` gives the proof that the others ask for.
pub struct AdminServices {
    pub admin_gate: AdminGate,
    pub changes: Changes,
    pub reviews: Reviews,
    pub keys: Keys,
    pub locks: LockControl,
    pub prober: Prober,
    pub explainer: Explainer,
    pub shadow: Shadow,
    pub history: HistoryControl,
    pub accounts: std::sync::Arc<Accounts>,
    pub reports: Reports,
    pub names: std::sync::Arc<NameLookup>,
}
