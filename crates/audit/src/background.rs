//! The trail's background work.

use std::time::Duration;

use store::{Store, UptimeCounter};
use supervisor::Supervisor;

use crate::{Audit, Due, Eraser};

/// How long a record that has ended stays outside the chain.
const SEAL_INTERVAL: Duration = Duration::from_secs(1);
const COUNTS_INTERVAL: Duration = Duration::from_millis(500);
const STATUS_INTERVAL: Duration = Duration::from_secs(2);
const RETENTION_INTERVAL: Duration = Duration::from_secs(3600);
const UPTIME_INTERVAL: Duration = Duration::from_secs(30);

impl Audit {
    pub(crate) fn start_background(&self, supervisor: &Supervisor) {
        supervisor.spawn("audit sealing", self.clone(), Self::keep_sealed);
        supervisor.spawn("audit status", self.clone(), Self::keep_status);
        supervisor.spawn("audit retention", self.clone(), Self::keep_partitions);
        supervisor.spawn("running time", self.store.clone(), count_uptime);
        supervisor.repeat("counted refusals", COUNTS_INTERVAL, self.clone(), |audit| async move {
            _ = audit.queue_counts(false);
        });
    }

    async fn keep_sealed(self) {
        let mut next_log = tokio::time::Instant::now();
        loop {
            tokio::time::sleep(SEAL_INTERVAL).await;
            // An outcome that waits in this replica's queue must not be sealed as unknown.
            if !self.is_writable() {
                continue;
            }
            self.seal_and_report().await;
            if next_log.elapsed() > Duration::ZERO && self.sealer.log_checkpoint().await {
                next_log = tokio::time::Instant::now() + self.settings.checkpoint_interval();
            }
        }
    }

    pub(crate) async fn seal_and_report(&self) {
        let outcome = self.sealer.seal().await;
        if let (true, Err(error)) = (self.progress.sealing.report(&outcome), outcome) {
            tracing::error!(%error, "cannot seal the audit trail, and will keep trying");
        }
    }

    async fn keep_status(self) {
        loop {
            self.refresh_status().await;
            tokio::time::sleep(STATUS_INTERVAL).await;
        }
    }

    async fn keep_partitions(self) {
        let store = &self.store;
        loop {
            if let Err(error) = self.prune_if_allowed(store).await {
                tracing::warn!(%error, "cannot prune the audit trail");
            }
            tokio::time::sleep(RETENTION_INTERVAL).await;
            if let Err(error) = store.add_weeks().await {
                tracing::warn!(%error, "cannot add next week's partitions");
            }
        }
    }

    /// A gateway that does not own its database leaves this to `toolgate audit prune`.
    async fn prune_if_allowed(&self, store: &Store) -> Result<(), store::Error> {
        if (self.settings.retention.is_none() && self.settings.arguments_retention.is_none())
            || !store.database_role().await?.1
        {
            return Ok(());
        }
        // A replica with other settings has another job.
        let job = serde_json::json!(["prune", self.settings.retention, self.settings.arguments_retention])
            .to_string();
        if !store.claim_job(&job, RETENTION_INTERVAL).await? {
            return Ok(());
        }
        let Due { cuts, delay } = Due::now(&self.settings, store).await?;
        delay.inspect(|delay| tracing::warn!("{delay}"));
        let eraser =
            Eraser { store, signer: &self.signer, detail: serde_json::json!({"reason": "retention"}) };
        eraser.prune(&cuts, self.settings.sink.url.is_some()).await.map(drop)
    }
}

async fn count_uptime(store: Store) {
    let mut counter = UptimeCounter::default();
    loop {
        // An outage of the database is reported by the writer, and the next count makes up for this one.
        if let Err(error) = counter.count(&store).await {
            tracing::debug!(%error, "cannot store the running time");
        }
        tokio::time::sleep(UPTIME_INTERVAL).await;
    }
}
