//! What each kind of server implements.

use std::sync::Arc;
use std::time::Duration;

use credentials::DiscoveredAs;
use model::WebUrl;
use opentelemetry::trace::{SpanBuilder, SpanKind};
use policy::Permit;
use protocol::{Arguments, Method};
use serde_json::Value;

use crate::call::{Call, Reply};
use crate::credential::Credential;
use crate::curation::CuratedListing;
use crate::failure::Failure;
use crate::listing::{About, Binding};
use crate::probe::{Probe, Step};
use crate::resilience::Deadline;

/// The most that a connector reads of one reply.
///
/// Bound (Backends): A backend's reply or event.
pub(crate) const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;

/// Speaks to one server. Queueing, retries, the circuit breaker and the choice of credential are done for it.
pub(crate) trait Connector {
    /// Whether `list` may be given the server's credential. If not, it is given an empty one.
    fn lists_with_credential(&self) -> bool;

    /// Asks what the server offers now. After a failure with HTTP 401 or 403, it is asked with another credential.
    async fn list(
        &self,
        discovered_as: DiscoveredAs,
        credential: &Arc<Credential>,
    ) -> Result<CuratedListing, Failure>;

    /// One attempt at the permit's item, with the permit's arguments.
    ///
    /// It calls [`Call::note_sent`] before anything leaves, ends by the deadline, and hides the credential in what it
    /// returns. The failure decides whether the call is tried again. Dropping the future cancels the call.
    async fn call(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        credential: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure>;

    /// Tries the layers below listing, such as the network and a handshake. The error is the first step that fails.
    async fn probe(&self, probe: &mut Probe<'_>) -> Result<(), Step>;

    /// Where its calls go on the network, for their spans. `None` for a process.
    fn peer<'a>(&'a self, about: &'a About) -> Option<&'a WebUrl>;

    /// The name and the attributes of the span of a call of the item `name`. By default, MCP's.
    fn span(&self, method: Method, name: &str, _: Option<&Binding>) -> SpanBuilder {
        mcp_span(method, name)
    }

    /// Adds the defaults that the connector itself applies, so that rules and the record see them.
    fn add_defaults(&self, _tool: &str, _: &mut Arguments<'_>) {}

    /// Whether the argument goes to the server as words and not as JSON, so that rules can allow for what is lost.
    fn sends_as_text(&self, _tool: &str, _: Option<&Binding>, _argument: &str, _: &Value) -> bool {
        false
    }

    /// How much longer than usual a listing may take, because the server must first start.
    fn start_timeout(&self) -> Duration {
        Duration::ZERO
    }

    /// Resolves when the server says that what it offers has changed.
    async fn announced_change(&self) {
        std::future::pending().await
    }

    /// Ends subscriptions, since another connector replaces this one. Running calls go on.
    fn retire(&self) {}

    /// Ends every session and process, and waits a moment for them.
    async fn close(&self) {}
}

pub(crate) fn mcp_span(method: Method, name: &str) -> SpanBuilder {
    telemetry::mcp_span(SpanKind::Client, method.as_str(), Some(name))
}
