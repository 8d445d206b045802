//! `toolgate serve`: assembling a gateway, and running it until it is told to stop.

mod background;
mod in_force;
mod reload;
mod signals;
mod watch;
mod wiring;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{anyhow, bail};
use audit::Audit;
use config::{Config, ConfigArg, ShutdownSettings, root_keys};
use egress::Egress;
use exporters::Exporters;
use model::{Resource, WebUrl};
use sandbox::{Protected, Sandbox};
use server::{Certificate, Connections, Listener};
use store::Store;
use supervisor::Supervisor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use self::in_force::{InForce, TaskSettings};
use self::reload::Reloader;
pub use self::signals::{Signal, Signals};
use self::watch::Watch;
use self::wiring::{Base, Lifecycle};

const DEFAULT_CLIENT_TIMEOUT: Duration = Duration::from_secs(60);
const CUT_OFF_TIMEOUT: Duration = Duration::from_secs(1);
const AUDIT_FLUSH_TIMEOUT: Duration = Duration::from_secs(4);

pub async fn run(file: ConfigArg) -> anyhow::Result<()> {
    crate::logging::start("info")?;
    let mut signals = Signals::listen()?;
    let mut loaded = file.load()?;
    loaded.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    let resources = loaded.take_resources();
    let watch = Watch::of_certificates(&loaded.config);
    let listener = listen(&loaded.config).await?;
    let (running, in_force) =
        Running::start(listener, &loaded.config, resources, loaded.private_paths.clone()).await?;

    let reloader = Arc::new(tokio::sync::Mutex::new(Reloader::new(in_force, loaded, watch)));
    let following = (reloader.clone(), running.web_settings.stopping.clone());
    running.supervisor.spawn("secret and certificate files", following, Reloader::follow_files);
    while signals.next().await == Signal::Reload {
        reloader.lock().await.reload().await;
    }
    running.stop().await
}

/// A gateway that is serving.
pub struct Running {
    pub public_url: WebUrl,
    lifecycle: Lifecycle,
    supervisor: Supervisor,
    store: store::Store,
    audit: Audit,
    telemetry: Exporters,
    connections: Arc<Connections>,
    listening: Vec<AbortOnDropHandle<()>>,
    /// It goes on to the very end.
    _metrics: Option<AbortOnDropHandle<()>>,
    shutdown: ShutdownSettings,
    web_settings: web::Settings,
}

impl Running {
    pub async fn start(
        listener: Listener,
        config: &Config,
        resources: Vec<Resource>,
        private_paths: Protected,
    ) -> anyhow::Result<(Self, InForce)> {
        let memory_limit = config.memory_limit_bytes.or_else(admission::cgroup_limit);
        admission::set_memory_limit(memory_limit.unwrap_or(admission::DEFAULT_MEMORY_BYTES));
        let (address, certificate) = (listener.address(), listener.certificate.clone());
        let admin_listener =
            config.admin_listen.map(|address| Listener::bind(address, certificate.clone())).transpose()?;
        let metrics_listener =
            config.metrics_listen.map(|address| Listener::bind(address, None)).transpose()?;
        let metrics_listener = metrics_listener.or_else(prometheus_listener);
        let public_url = base_url(config.public_url.as_ref().unwrap_or(&listener.url()), None)?;
        let admin_url =
            admin_listener.as_ref().map(|listener| match (&config.admin_url, &config.public_url) {
                (Some(given), _) => base_url(given, None),
                (None, Some(public)) => base_url(public, Some(listener.address().port())),
                (None, None) => base_url(&listener.url(), None),
            });
        let admin_url = admin_url.transpose()?;
        let listeners = [Some(&listener), admin_listener.as_ref(), metrics_listener.as_ref()];
        let egress = Egress::new(
            &config.egress,
            &Vec::from_iter(listeners.into_iter().flatten().map(Listener::address)),
        )
        .map_err(|why| anyhow!(why))?;
        let telemetry = Exporters::from_environment(&egress, &config.egress, metrics_listener.is_some())?;
        let store = config.open_store().await?;
        let vault = Arc::new(root_keys::unlock_vault(config, &store).await?);
        let supervisor = Supervisor::default();
        telemetry.meter().inspect(|meter| supervisor.observe(meter));
        supervisor.spawn("database notices", store.clone(), Store::listen);
        let admin_key = root_keys::admin_key(config)?;
        let audit = Audit::start(
            store.clone(),
            vault.audit_signer().clone(),
            config.audit.clone(),
            telemetry.meter().as_ref(),
            &supervisor,
        );
        let tasks = TaskSettings::new(config);
        audit.start_sink(tasks.sink.subscribe(), egress.clone(), &supervisor);
        let sandbox = Sandbox::new(&config.data_dir);
        sandbox.protect(private_paths).await;
        let web_settings = web::Settings {
            public_url: public_url.clone(),
            admin_url: admin_url.clone(),
            listen: [config.listen].iter().chain(&config.admin_listen).map(|address| address.ip()).collect(),
            max_concurrent_requests: config.max_concurrent_requests,
            is_leaving: Arc::new(AtomicBool::new(false)),
            allowed_hosts: config.allowed_hosts.clone(),
            allowed_origins: config.allowed_origins.clone(),
            trusted_proxies: config.trusted_proxies.clone(),
            anonymous_rate: config.anonymous_rate.clone(),
            max_request_bytes: config.max_request_bytes,
            stopping: CancellationToken::new(),
            detached: TaskTracker::new(),
        };
        let base = Base {
            config,
            public_url: &public_url,
            admin_url: admin_url.as_ref().unwrap_or(&public_url),
            supervisor: &supervisor,
            telemetry: &telemetry,
            store: &store,
            vault: &vault,
            audit: &audit,
            admin_key: admin_key.as_deref(),
            egress: &egress,
            sandbox: &sandbox,
            web_settings: &web_settings,
            tasks: &tasks,
        };
        let (services, lifecycle) = wiring::wire(base, resources).await?;
        let routers = server::routers(&services, &web_settings);
        let client_timeout =
            config.client_timeout.as_ref().map_or(DEFAULT_CLIENT_TIMEOUT, model::Interval::duration);
        let _metrics = metrics_listener.map(|listener| {
            tracing::info!(address = %listener.address(), "metrics are served");
            listener.serve(telemetry.prometheus(), Connections::new(client_timeout, Arc::default()))
        });
        let connections = Connections::new(client_timeout, web_settings.is_leaving.clone());
        let mut listening = vec![listener.serve(routers.public, connections.clone())];
        if let Some((listener, admin_url)) = admin_listener.zip(admin_url) {
            tracing::info!(address = %listener.address(), %admin_url, "the admin API and the console are served");
            listening.push(listener.serve(routers.admin, connections.clone()));
        }
        tracing::info!(%address, %public_url, "listening");
        let shutdown = config.shutdown.clone();
        let in_force = InForce {
            config: config.clone(),
            file: lifecycle.file.clone(),
            status: lifecycle.reloads.clone(),
            tasks,
            clients: services.oauth.oauth.clients.clone(),
            egresses: [egress].into_iter().chain(telemetry.own_egress.clone()).collect(),
            certificate,
            store: store.clone(),
            sandbox,
        };
        let running = Self {
            public_url,
            lifecycle,
            supervisor,
            store,
            audit,
            telemetry,
            connections,
            listening,
            _metrics,
            shutdown,
            web_settings,
        };
        Ok((running, in_force))
    }

    /// Turns readiness off, takes no new connection, lets running calls finish, and writes out their records and spans.
    pub async fn stop(self) -> anyhow::Result<()> {
        tracing::info!("stopping");
        self.web_settings.is_leaving.store(true, Ordering::Relaxed);
        tokio::time::sleep(self.shutdown.delay()).await;
        let deadline = tokio::time::Instant::now() + self.shutdown.timeout();
        self.connections.stop_accepting();
        futures_util::future::join_all(self.listening).await;
        self.web_settings.stopping.cancel();
        self.connections.drain(deadline).await;
        self.web_settings.detached.close();
        _ = tokio::time::timeout_at(deadline, async {
            tokio::join!(self.web_settings.detached.wait(), self.lifecycle.bus.drained())
        })
        .await;
        self.lifecycle.cut_off.cancel();
        _ = tokio::time::timeout(CUT_OFF_TIMEOUT, async {
            self.web_settings.detached.wait().await;
            self.audit.drained().await;
        })
        .await;
        self.lifecycle.publisher.close_backends().await;
        let flushing = async {
            while self.audit.flush().await.is_err() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let saving = tokio::time::timeout(AUDIT_FLUSH_TIMEOUT, self.lifecycle.background.save_now());
        let (flushed, _) = tokio::join!(tokio::time::timeout(AUDIT_FLUSH_TIMEOUT, flushing), saving);
        // What this leaves unsealed, any other replica or the next start seals.
        _ = tokio::time::timeout(AUDIT_FLUSH_TIMEOUT, self.audit.seal_and_log()).await;
        _ = tokio::join!(
            self.telemetry.stop(),
            tokio::time::timeout(CUT_OFF_TIMEOUT, self.store.checkpoint())
        );
        crate::logging::throttle::report_left_out();
        if flushed.is_err() {
            bail!("the database is unavailable, so the last audit records were not written");
        }
        Ok(())
    }
}

/// Opens the gateway's main port.
pub async fn listen(config: &Config) -> anyhow::Result<Listener> {
    #[cfg(unix)]
    raise_open_file_limit();
    Ok(Listener::bind(config.listen, Certificate::load(config.tls.files()).await?.map(Arc::new))?)
}

/// The usual soft limit, 1024, is less than one stalled backend may hold.
#[cfg(unix)]
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!(%error, limit = current, "cannot raise the limit on open files");
    }
}

/// The port that the `OTEL_*` variables ask for. Another program with the same variables may have taken it.
fn prometheus_listener() -> Option<Listener> {
    let bound = exporters::prometheus_address()
        .and_then(|address| Ok(address.map(|address| Listener::bind(address, None)).transpose()?));
    bound
        .inspect_err(|error| tracing::warn!("metrics are not served; set `metrics_listen`: {error:#}"))
        .ok()?
}

/// As clients will write it.
fn base_url(url: &WebUrl, port: Option<u16>) -> anyhow::Result<WebUrl> {
    let mut url = url.url();
    _ = url.set_port(port.or(url.port()));
    Ok(model::BaseUrl::new(&url)?.url().clone())
}
