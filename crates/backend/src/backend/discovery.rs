//! Asking a backend what it offers, under whichever credential it takes for that.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use credentials::{Connection, DiscoveredAs, UserTokens};
use http::StatusCode;
use serde_json::json;
use serde_json::value::to_raw_value;

use super::Backend;
use crate::connector::Connector;
use crate::failure::Failure;
use crate::layer::{FailedProbe, Layer};
use crate::listing::{About, ListedTool, Listing};
use crate::probe::{Probe, Step, StepResult, refusal};
use crate::resilience::within;

/// Bound (Backends): The time to read all of a server's lists. The time that a process takes to start comes on top.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a backend could not be listed. The text is for the operator.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.in_full())]
pub struct DiscoveryError(pub(super) Box<Failure>);

impl Backend {
    /// Asks what the backend offers now, with a user's connection if nothing else will do.
    pub async fn discover(&self) -> Result<Listing, DiscoveryError> {
        self.discover_with(true).await
    }

    /// The same without any user's connection. A server that needs one offers only the tool for connecting.
    pub async fn discover_as_gateway(&self) -> Result<Listing, DiscoveryError> {
        self.discover_with(false).await
    }

    async fn discover_with(&self, may_borrow: bool) -> Result<Listing, DiscoveryError> {
        let listing =
            within(self.connector.start_timeout() + DISCOVERY_TIMEOUT, Box::pin(self.list(may_borrow)))
                .await
                .map_err(|failure| DiscoveryError(failure.into()))?;
        // An MCP server is listed through every layer. A document says nothing of where calls go.
        if self
            .failed_probe()
            .is_some_and(|probe| probe.layer == Layer::List || listing.about.revision.is_some())
        {
            self.breaker.note_probe(None);
        }
        Ok(listing)
    }

    /// The tools that the server offers to the user of this connection. If a call `is_waiting`, a 401 does to the
    /// token what it would do in that call.
    pub(super) async fn list_for(
        &self,
        users: &Arc<UserTokens>,
        user: &Connection,
        is_waiting: bool,
    ) -> Result<Listing, Failure> {
        let listing = async {
            let mut rejected = None;
            let mut listing = loop {
                let token = users.token_of(user, rejected.as_deref()).await?;
                let credential = self.credentials.present(token.clone())?;
                match self.connector.list(DiscoveredAs::User, &credential).await {
                    Err(failure)
                        if is_waiting
                            && rejected.is_none()
                            && failure.status() == Some(StatusCode::UNAUTHORIZED) =>
                    {
                        rejected = Some(token);
                    }
                    outcome => break Listing::from(outcome?),
                }
            };
            listing.about.listed_by = DiscoveredAs::User;
            Ok(listing)
        };
        within(self.connector.start_timeout() + DISCOVERY_TIMEOUT, Box::pin(listing)).await
    }

    /// Whether a listing may have failed for want of a good credential.
    pub(super) fn is_refusal(&self, failure: &Failure) -> bool {
        // A server that takes API tokens follows no standard in how it asks for one.
        let may_want_token = self.server.user_secret().is_some()
            && (failure.status() == Some(StatusCode::BAD_REQUEST)
                || matches!(
                    failure.cause(),
                    Failure::Rpc(_) | Failure::ProcessEnded { .. } | Failure::KeepsExiting { .. }
                ));
        may_want_token || matches!(failure.status(), Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
    }

    /// Resolves when the backend says that one of its lists has changed.
    pub async fn announced_change(&self) {
        self.connector.announced_change().await;
    }

    /// Tries each layer, up to the first that fails. It runs no tool. `about` is from the catalog in use.
    pub async fn probe(&self, about: &About) -> Vec<Step> {
        let mut probe = Probe::new(about, &self.credentials);
        let last = match Box::pin(self.connector.probe(&mut probe)).await {
            Ok(()) => self.try_listing().await,
            Err(failed) => failed,
        };
        let failed = FailedProbe { time: Utc::now(), layer: last.layer, error: last.detail.clone() };
        self.breaker.note_probe((!last.ok).then_some(failed));
        probe.end_with(last)
    }

    pub fn failed_probe(&self) -> Option<FailedProbe> {
        self.breaker.failed_probe()
    }

    async fn try_listing(&self) -> Step {
        match within(DISCOVERY_TIMEOUT, Box::pin(self.list(true))).await {
            Ok(listing) if listing.about.listed_by == DiscoveredAs::Nobody => Step::new(
                Layer::List,
                StepResult::NotChecked,
                "its tools will be listed once a user has connected",
            ),
            Ok(listing) if listing.about.revision.is_none() => {
                let source = if self.server.is_self_described() { "definition" } else { "OpenAPI document" };
                Step::passed(
                    Layer::List,
                    format_args!("tools: {}, read from its {source}", listing.tools.len()),
                )
            }
            Ok(Listing { tools, prompts, resources, .. }) => {
                let [tools, prompts, resources] = [tools.len(), prompts.len(), resources.len()];
                Step::passed(
                    Layer::List,
                    format_args!("tools: {tools}, prompts: {prompts}, resources: {resources}"),
                )
            }
            Err(failure) => {
                let advice = "Look at the backend's own log or, for a REST API, at its OpenAPI document.";
                refusal(&failure).unwrap_or_else(|| Step::failed(Layer::List, &failure, advice))
            }
        }
    }

    async fn list(&self, may_borrow: bool) -> Result<Listing, Failure> {
        let is_guarded = self.connector.lists_with_credential();
        let may_need_user = is_guarded && self.users().is_some() && self.server.catalog_credential.is_none();
        let mut credential = if is_guarded { self.credentials.for_listing().await? } else { Arc::default() };
        let (mut discovered_as, mut rejected) = (DiscoveredAs::Gateway, Vec::new());
        while discovered_as != DiscoveredAs::Nobody {
            let refusal = match self.connector.list(discovered_as, &credential).await.map(Listing::from) {
                // Some servers offer a stranger nothing, where others refuse one.
                Ok(listing) if may_need_user && rejected.is_empty() && is_empty(&listing) => {
                    Failure::unusable("it offers nothing")
                }
                Ok(mut listing) => {
                    listing.about.listed_by = discovered_as;
                    return Ok(listing);
                }
                Err(failure) if is_guarded && self.is_refusal(&failure) => failure,
                Err(failure) => return Err(failure),
            };
            if may_need_user && !may_borrow {
                break;
            }
            rejected.push(credential);
            (discovered_as, credential) =
                self.credentials.for_listing_again(&rejected).await?.ok_or(refusal)?;
        }
        self.invitation()
    }

    /// Without a tool to call, nobody would ever be asked to connect.
    fn invitation(&self) -> Result<Listing, Failure> {
        let about = self.server.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        let tool = json!({
            "name": "connect",
            "description": format!("Connect the user's account at `{}`{about}. Its tools are listed afterwards.", self.server.name),
            "inputSchema": {"type": "object"},
        });
        let tool = to_raw_value(&tool).map_err(|error| Failure::Unusable(error.to_string()))?;
        let about = About { listed_by: DiscoveredAs::Nobody, ..About::default() };
        Ok(Listing { about, tools: vec![ListedTool::new(tool, None)], ..Listing::default() })
    }
}

fn is_empty(Listing { tools, prompts, resources, templates, excluded, .. }: &Listing) -> bool {
    tools.is_empty()
        && excluded.is_empty()
        && [prompts, resources, templates].iter().all(|list| list.is_empty())
}
