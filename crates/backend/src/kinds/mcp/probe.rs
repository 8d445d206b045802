//! The layers of an MCP server below listing: the network or the process, the credential, and the handshake.

use std::sync::Arc;
use std::time::Duration;

use protocol::Capabilities;

use super::McpConnector;
use crate::connector::Connector;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::layer::Layer;
use crate::probe::{Probe, Step, has_shared_credential, refusal};
use crate::resilience::within;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// The command line gives up on an answer after two minutes.
const LONGEST_START: Duration = Duration::from_secs(60);

impl McpConnector {
    /// On a new connection or process, which is then closed.
    pub(super) async fn try_handshake(&self, probe: &mut Probe<'_>) -> Result<(), Step> {
        let advice = match self.endpoint() {
            Some(endpoint) => {
                probe.reach(&endpoint.client, &endpoint.url).await?;
                "Check that the URL is the server's MCP endpoint, which often ends in /mcp or /sse."
            }
            None => "Look for the process's own messages in the gateway's log. It must speak MCP on stdout.",
        };
        let credential = probe.credential().await?;
        let opener = self.pool.opener.for_holder_of(&credential);
        let patience = HANDSHAKE_TIMEOUT + self.start_timeout().min(LONGEST_START);
        let handshake = within(patience, Box::pin(opener.detect(Capabilities::NONE, false))).await;

        if let Some(refused) = handshake.as_ref().err().and_then(refusal) {
            let is_personal = self.server.credential.as_ref().is_some_and(model::Credential::is_personal);
            if !is_personal || self.server.catalog_credential.is_some() || credential.token.is_some() {
                return Err(refused);
            }
            if self.endpoint().is_none() {
                if handshake.as_ref().is_err_and(|failure| matches!(failure.cause(), Failure::Spawn(_))) {
                    return Err(refused);
                }
                probe.pass(
                    Layer::Process,
                    format_args!("started, but without a user's token {}", refused.detail),
                );
            }
            probe.judge_credential(&self.server, None);
            return Ok(());
        }
        if self.endpoint().is_some() {
            let is_proven = handshake.is_ok()
                && has_shared_credential(&self.server)
                && self.refuses(credential.left_out()).await;
            probe.judge_credential(&self.server, is_proven.then_some("the handshake"));
        } else {
            probe.pass(Layer::Process, "started");
        }
        let (_, session) =
            handshake.map_err(|failure| Step::failed(Layer::Handshake, failure.cause(), advice))?;
        probe.pass(Layer::Handshake, format_args!("it speaks {}", session.revision.as_str()));
        Ok(())
    }

    async fn refuses(&self, credential: Credential) -> bool {
        let opener = self.pool.opener.for_holder_of(&Arc::new(credential));
        let handshake = within(HANDSHAKE_TIMEOUT, Box::pin(opener.detect(Capabilities::NONE, false))).await;
        handshake.err().as_ref().and_then(refusal).is_some()
    }
}
