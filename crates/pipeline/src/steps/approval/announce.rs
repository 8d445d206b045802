//! The webhook that announces each held call, at least once while it waits.

use std::sync::Arc;
use std::time::Duration;

use audit::{Actor, Audit, Event};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use catalog::Cause;
use chrono::{TimeDelta, Utc};
use egress::{Egress, Trust};
use http::Request;
use http::header::CONTENT_TYPE;
use model::{ApprovalState, AuditKind, Outcome, Webhook, clip, show_invisible};
use serde_json::json;
use store::Store;
use supervisor::Supervisor;
use tokio::sync::{Notify, watch};

use super::Approvals;
use super::held_call::Approval;

/// For what another replica held and did not live to announce, and for retries.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than one try can take.
const LEASE: TimeDelta = TimeDelta::seconds(30);
const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(10);

struct Announcer {
    store: Store,
    audit: Audit,
    egress: Egress,
    webhook: watch::Receiver<Webhook>,
    held: Arc<Notify>,
}

impl Approvals {
    /// `webhook` is that of the settings, with its latest secrets.
    pub fn start_announcing(
        &self,
        webhook: watch::Receiver<Webhook>,
        audit: Audit,
        egress: Egress,
        supervisor: &Supervisor,
    ) {
        let (store, held) = (self.store.clone(), self.held.clone());
        supervisor.spawn(
            "approval webhook",
            Arc::new(Announcer { store, audit, egress, webhook, held }),
            Announcer::run,
        );
    }
}

impl Announcer {
    async fn run(self: Arc<Self>) {
        let webhook = || self.webhook.borrow().clone();
        while webhook().url.is_some() {
            // An outage of the database is reported where the configuration is followed.
            while let Ok(true) = self.announce_next(&webhook()).await {}
            _ = tokio::time::timeout(POLL_INTERVAL, self.held.notified()).await;
        }
    }

    /// False if none is due.
    async fn announce_next(&self, webhook: &Webhook) -> Result<bool, store::Error> {
        let store = &self.store;
        let Some(row) = store.claim_announcement(Utc::now() + LEASE).await? else { return Ok(false) };
        let (approval, mut again) = (Approval::read(&row)?, None);
        if approval.state == ApprovalState::Pending {
            let (outcome, reason) = match self.send(webhook, &approval).await {
                Ok(()) => (Outcome::Ok, "the webhook took it".into()),
                Err(error) => {
                    tracing::warn!(
                        approval = approval.id,
                        %error,
                        "cannot announce a held call, and will try again"
                    );
                    // Waiting as long as it has waited doubles the pause each time.
                    let now = Utc::now();
                    again =
                        Some(now + (now - approval.created_at).clamp(TimeDelta::seconds(1), LONGEST_PAUSE));
                    (Outcome::Failed, error.to_string())
                }
            };
            let mut event = Event::new(AuditKind::Admin, "approval.announce", Actor::HOST);
            event.server(&approval.server).detail(&json!({"approval": approval.id}));
            self.audit.record(event, outcome, &reason).await;
        }
        store.schedule_announcement(&row.id, again).await.map(|()| true)
    }

    /// Signed as Standard Webhooks describes.
    async fn send(&self, webhook: &Webhook, approval: &Approval) -> Result<(), Cause> {
        let (body, time) = (webhook.render(&values(approval))?.to_string(), Utc::now().timestamp());
        let [url, secret] = webhook.url_and_secret().map(Option::unwrap_or_default);
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let signature = hmac::sign(&key, format!("{}.{time}.{body}", approval.id).as_bytes());
        let request = Request::post(url)
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &approval.id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)))
            .body(bytes::Bytes::from(body))?;
        let sending = tokio::time::timeout(TIMEOUT, self.egress.client(Trust::Operator).send(request));
        let reply = sending.await.map_err(|_| format!("no answer within {TIMEOUT:?}"))??;
        reply.status().is_success().then_some(()).ok_or_else(|| format!("HTTP {}", reply.status()).into())
    }
}

/// In the order of [`Webhook::PLACEHOLDERS`]. The arguments are not among them: a chat has more readers than approvers.
fn values(approval: &Approval) -> [String; Webhook::PLACEHOLDERS.len()] {
    let [principal, caller, tool] =
        [&approval.principal, &approval.caller(), &approval.tool].map(|text| as_chat_text(text));
    let roles = approval.roles.iter().map(model::Name::as_str).collect::<Vec<_>>().join(", ");
    let Approval { id, server, link, expires_at, .. } = approval;
    let wish = if approval.holds_result { "read the result of" } else { "call" };
    let summary = format!("{caller} wants to {wish} {server}/{tool}, and waits for {roles}: {link}");
    [
        summary,
        id.clone(),
        principal,
        caller,
        server.clone(),
        tool,
        roles,
        link.clone(),
        expires_at.format("%FT%TZ").to_string(),
    ]
}

/// Slack reads `<…>` as a mention or a link, and Teams reads `[…](…)` as one.
fn as_chat_text(text: &str) -> String {
    let visible = show_invisible(clip(text, 300)).replace('\n', " ");
    visible.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace("](", "] (")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_callers_text_makes_no_mention_or_link_in_a_chat() {
        assert_eq!(super::as_chat_text("<!channel>\n[x](y)"), "&lt;!channel&gt; [x] (y)");
    }
}
