//! What the steps before the backend hand to those after it.

mod spending;

use backend::{Backend, Continuation};
use policy::Permit;

pub(crate) use self::spending::Spending;
use crate::request::Request;
use crate::steps::approval::HeldResult;
use crate::steps::find::Subject;
use crate::steps::inspect::Masked;

/// A call that has passed every check.
pub(crate) struct Admitted<'a> {
    pub request: &'a Request<'a>,
    pub subject: &'a Subject<'a>,
    pub backend: &'a Backend,
    pub permit: Permit<'a>,
    pub continuation: Option<Continuation>,
    pub spending: Spending<'a>,
    /// Set if the call has guards or labels.
    pub masked: Option<&'a Masked>,
    /// The same call's earlier result, which was held and is now approved. The backend is not called again.
    pub released: Option<Box<HeldResult>>,
    /// The id of the connection whose own list of tools it was decided on.
    pub listed_for: Option<&'a str>,
    /// Of the snapshot that admitted it.
    pub generation: u64,
}
