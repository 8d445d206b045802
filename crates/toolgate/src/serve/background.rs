//! Storing what this replica counts in memory, and removing what has expired.

use std::sync::Arc;
use std::time::Duration;

use catalog::Snapshots;
use pipeline::{Limiter, Results, SeenUsers};
use store::Store;
use supervisor::Supervisor;
use telemetry::Activity;

use crate::logging::throttle;

/// What one replica has counted or given back, the others know within twice this.
const LIMITS_INTERVAL: Duration = Duration::from_millis(250);
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
const ACTIVITY_INTERVAL: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(120);

pub struct Background {
    pub store: Store,
    pub snapshots: Snapshots,
    pub limiter: Arc<Limiter>,
    pub activity: Arc<Activity>,
    pub seen: Arc<SeenUsers>,
    pub results: Arc<Results>,
}

impl Background {
    /// An outage of the database is reported where the configuration is followed.
    pub fn start(self: &Arc<Self>, supervisor: &Supervisor) {
        supervisor.spawn("shared limits", self.clone(), Self::keep_sharing_limits);
        supervisor.repeat("overview counts", SAVE_INTERVAL, self.clone(), |background| async move {
            if let Err(error) = background.save_activity(ACTIVITY_INTERVAL).await {
                tracing::debug!(%error, "cannot store the overview's counts");
            }
        });
        supervisor
            .repeat("left-out log lines", throttle::INTERVAL, (), |()| async { throttle::report_left_out() });
        supervisor.repeat("expired data", SWEEP_INTERVAL, self.clone(), Self::sweep);
    }

    /// Stores the limits' counts, the overview's, and the users that were seen. It is for the start and the end.
    pub async fn save_now(&self) -> Result<(), store::Error> {
        self.limiter.end_leases();
        self.limiter.exchange_counts(&self.store).await?;
        self.save_activity(Duration::ZERO).await
    }

    async fn keep_sharing_limits(self: Arc<Self>) {
        loop {
            let is_wanted =
                tokio::time::timeout(LIMITS_INTERVAL, self.limiter.exchange_wanted()).await.is_ok();
            if (is_wanted || self.snapshots.configuration().policy.has_limits())
                && let Err(error) = self.limiter.exchange_counts(&self.store).await
            {
                tracing::debug!(%error, "cannot share the limits' counts");
            }
        }
    }

    async fn save_activity(&self, interval: Duration) -> Result<(), store::Error> {
        self.activity.save(interval).await?;
        self.seen.save().await
    }

    async fn sweep(self: Arc<Self>) {
        self.results.forget_idle();
        self.limiter.forget_idle();
        if self.store.claim_job("remove expired", SWEEP_INTERVAL).await.unwrap_or(false)
            && let Err(error) = self.store.remove_expired().await
        {
            tracing::warn!(%error, "cannot remove what has expired");
        }
    }
}
