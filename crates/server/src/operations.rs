use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use audit::Audit;
use axum::extract::State;
use catalog::Snapshots;
use opentelemetry::metrics::Meter;
use store::Store;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use web::Problem;

/// What decides whether the gateway is ready.
pub struct Readiness {
    pub is_leaving: Arc<AtomicBool>,
    pub snapshots: Snapshots,
    pub audit: Audit,
    pub store: Store,
}

type App = Arc<Readiness>;

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(liveness)).routes(routes!(readiness))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()),
    responses((status = OK, description = "It is", body = String)))]
async fn liveness() -> &'static str {
    "ok\n"
}

/// Whether the gateway can take calls
///
/// It can't while its database is out of reach or read-only, or once it is told to stop. Backends and issuers don't
/// count. While audit sealing or the audit sink is stuck, calls are still recorded, so the answer is 200 with a warning.
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()),
    responses((status = OK, description = "It can", body = String)))]
async fn readiness(State(app): State<App>) -> Result<String, Problem> {
    if let Some(why) = app.obstacle() {
        return Err(Problem::unavailable(why));
    }
    let stuck = app.audit.stuck();
    let lines = [
        (true, "ready\n"),
        (stuck.sealing, "warning: audit sealing is stuck\n"),
        (stuck.sink, "warning: the audit sink is stuck\n"),
    ];
    Ok(lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect())
}

impl Readiness {
    pub fn observe(self: Arc<Self>, meter: &Meter) {
        let gauge = meter.u64_observable_gauge("toolgate.ready").with_description("1 while /readyz says so.");
        gauge.with_callback(move |gauge| gauge.observe(self.obstacle().is_none().into(), &[])).build();
    }

    fn obstacle(&self) -> Option<&'static str> {
        if self.is_leaving.load(Ordering::Relaxed) {
            return Some("The gateway is stopping.");
        }
        if self.snapshots.has_missed_a_change() {
            return Some("This replica can't read the stored configuration; its log says why.");
        }
        let is_up = self.store.is_reachable() && self.snapshots.is_current() && self.audit.is_writable();
        (!is_up).then_some("The database is unavailable.")
    }
}
