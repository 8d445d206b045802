//! Building the services, each with the handles that it uses, and starting their background work.

mod identity;

use std::sync::Arc;
use std::time::Duration;

use audit::Audit;
use catalog::{Compiler, Inputs, Publisher, Refresher, ServerFactory, Snapshots, observe_health};
use config::Config;
use console::{Console, SignIn};
use control::{
    Accounts, AdminGate, AdminServices, Changes, ConfigWriter, Explainer, FileContent, HistoryControl, Keys,
    LockControl, NameLookup, OperatorFile, Prober, ReloadStatus, Reports, Reviews, Shadow, Stops,
    pin_inspector,
};
use credentials::Broker;
use discovery::{Directory, Indexer, Lists, MetaTools, Registry, Skills, ToolSearch};
use egress::Egress;
use exporters::Exporters;
use guards::{Checkers, GuardMetrics};
use model::{Interval, Resource, WebUrl};
use pipeline::{
    Approvals, Authenticator, Forwarder, Histories, Idempotency, Inspector, Limiter, Pipeline, Recorder,
    Results, SeenUsers, Subscriptions, Withdrawals,
};
use sandbox::Sandbox;
use server::{AdminApi, McpApi, OauthApi, Readiness, RestApi};
use sessions::{ReplicaBus, Sessions};
use store::Store;
use supervisor::Supervisor;
use telemetry::{Activity, Savings, Tracing};
use tokio_util::sync::CancellationToken;
use vault::Vault;
use web::{HttpCalls, Ingress};

use self::identity::IdentityServices;
use super::background::Background;
use super::in_force::TaskSettings;

const DEFAULT_CATALOG_REFRESH: Duration = Duration::from_secs(60);

/// What the services are built on.
pub struct Base<'a> {
    pub config: &'a Config,
    pub public_url: &'a WebUrl,
    /// Where the console is.
    pub admin_url: &'a WebUrl,
    pub supervisor: &'a Supervisor,
    pub telemetry: &'a Exporters,
    pub store: &'a Store,
    pub vault: &'a Arc<Vault>,
    pub audit: &'a Audit,
    pub admin_key: Option<&'a str>,
    pub egress: &'a Egress,
    pub sandbox: &'a Arc<Sandbox>,
    pub web_settings: &'a web::Settings,
    pub tasks: &'a TaskSettings,
}

/// What a reload and a shutdown need.
pub struct Lifecycle {
    pub file: Arc<OperatorFile>,
    pub reloads: ReloadStatus,
    pub publisher: Arc<Publisher>,
    pub bus: Arc<ReplicaBus>,
    pub background: Arc<Background>,
    /// Ends the calls that still run.
    pub cut_off: CancellationToken,
}

/// Puts the stored configuration and the file's `resources` in force. It waits for no backend.
pub async fn wire(base: Base<'_>, resources: Vec<Resource>) -> anyhow::Result<(server::Services, Lifecycle)> {
    let Base { config, supervisor, store, vault, audit, egress, web_settings, .. } = base;
    let (identity, broker) = identity::start(&base).await?;
    let (publisher, file) = start_catalog(&base, &identity, broker, resources).await?;
    let writer = &file.writer;
    let IdentityServices { verifier, providers, api_keys, revocations, signing_keys, oauth, connections } =
        identity;
    let (grants, sign_in) = (oauth.grants.clone(), oauth.sign_in.clone());
    let (snapshots, meter) = (publisher.snapshots().clone(), base.telemetry.meter());

    let reloads = ReloadStatus::new(meter.as_ref());
    let tracing = Arc::new(Tracing::new(base.telemetry.tracer(), meter.as_ref()));
    let activity = Arc::new(Activity::new(store.clone()));
    let savings = Arc::new(Savings::new(activity.clone()));

    let bus = ReplicaBus::start(store.clone(), vault.clone(), supervisor);
    let health = (snapshots.clone(), audit.clone());
    let is_database_up = move || health.0.is_current() && health.1.is_writable();
    let sessions = Sessions::start(store.clone(), vault.clone(), is_database_up, supervisor);

    let seen = Arc::new(SeenUsers::new(store.clone(), vault.clone()));
    let authenticator = Arc::new(Authenticator {
        verifier,
        snapshots: snapshots.clone(),
        audit: audit.clone(),
        seen: seen.clone(),
    });
    let histories = Arc::new(Histories { store: store.clone(), window: config.history.window() });
    let checkers = Arc::new(Checkers {
        egress: egress.clone(),
        signing_keys: signing_keys.clone(),
        public_url: base.public_url.without_trailing_slash().into(),
        metrics: GuardMetrics::new(meter.as_ref()),
    });
    let results = Arc::new(Results::new(
        store.clone(),
        vault.clone(),
        snapshots.clone(),
        savings.clone(),
        histories.clone(),
        config.results.clone(),
    ));
    let withdrawals = Withdrawals {
        store: store.clone(),
        vault: vault.clone(),
        snapshots: snapshots.clone(),
        api_keys: api_keys.clone(),
        revocations,
    }
    .start(supervisor);
    let approvals = Approvals::new(
        store.clone(),
        vault.clone(),
        snapshots.clone(),
        withdrawals.clone(),
        histories.clone(),
        config.approvals.clone(),
        base.admin_url.clone(),
    );
    approvals.start_announcing(base.tasks.webhook.subscribe(), audit.clone(), egress.clone(), supervisor);
    let (limiter, cut_off) = (Arc::<Limiter>::default(), CancellationToken::new());
    let pipeline = Arc::new(Pipeline {
        snapshots: snapshots.clone(),
        vault: vault.clone(),
        recorder: Recorder { audit: audit.clone(), activity: activity.clone(), tracing: tracing.clone() },
        limiter: limiter.clone(),
        inspector: Inspector { checkers, histories: histories.clone() },
        approvals,
        forwarder: Forwarder {
            snapshots: snapshots.clone(),
            bus: bus.clone(),
            tracing: tracing.clone(),
            cut_off: cut_off.clone(),
        },
        results: results.clone(),
        engines: scripting::Engines::new(&config.scripts, config.max_request_bytes, meter.as_ref()),
    });
    let background = Arc::new(Background {
        store: store.clone(),
        snapshots: snapshots.clone(),
        limiter,
        activity: activity.clone(),
        seen: seen.clone(),
        results: results.clone(),
    });
    background.save_now().await?;
    background.start(supervisor);

    let lists = Arc::new(Lists::new(
        snapshots.clone(),
        results.clone(),
        savings.clone(),
        config.discovery.clone(),
        pipeline.engines.is_some(),
    ));
    let skills =
        Arc::new(Skills { snapshots: snapshots.clone(), audit: audit.clone(), activity: activity.clone() });
    let search = start_search(&base, &snapshots);

    let ingress = Arc::new(Ingress::new(authenticator.clone(), meter.as_ref(), web_settings));
    let directory = Arc::new(Directory { snapshots: snapshots.clone(), public_url: base.public_url.clone() });
    let calls = Arc::new(HttpCalls {
        ingress: ingress.clone(),
        pipeline: pipeline.clone(),
        idempotency: Idempotency {
            pipeline: pipeline.clone(),
            snapshots: snapshots.clone(),
            store: store.clone(),
            vault: vault.clone(),
            quota: config.results.quota,
        },
        directory: directory.clone(),
        tracing: tracing.clone(),
        detached: web_settings.detached.clone(),
    });
    let accounts = Arc::new(Accounts {
        snapshots: snapshots.clone(),
        store: store.clone(),
        audit: audit.clone(),
        grants: grants.clone(),
        connections: connections.clone(),
    });
    let names = Arc::new(NameLookup {
        seen: seen.clone(),
        api_keys: api_keys.clone(),
        clients: oauth.clients.clone(),
    });
    let control = Arc::new(AdminServices {
        admin_gate: AdminGate {
            snapshots: snapshots.clone(),
            store: store.clone(),
            audit: audit.clone(),
            vault: vault.clone(),
            savings,
            names: names.clone(),
            api_keys: api_keys.clone(),
            withdrawals: withdrawals.clone(),
            verifying: Arc::default(),
            heavy_work: Arc::default(),
        },
        changes: Changes { writer: writer.clone(), providers: providers.clone(), seen: seen.clone() },
        reviews: Reviews { writer: writer.clone() },
        keys: Keys { writer: writer.clone(), api_keys: api_keys.clone() },
        locks: LockControl { writer: writer.clone(), api_keys, providers, seen: seen.clone(), withdrawals },
        prober: Prober { writer: writer.clone(), pipeline: pipeline.clone(), tracing: tracing.clone() },
        explainer: Explainer { seen },
        shadow: Shadow { store: store.clone(), names: names.clone() },
        history: HistoryControl { histories, audit: audit.clone() },
        reports: Reports {
            store: store.clone(),
            activity,
            lists: lists.clone(),
            search: search.clone(),
            supervisor: supervisor.clone(),
            reloads: reloads.clone(),
        },
        accounts: accounts.clone(),
        names,
    });
    let readiness = Arc::new(Readiness {
        is_leaving: web_settings.is_leaving.clone(),
        store: store.clone(),
        snapshots: snapshots.clone(),
        audit: audit.clone(),
    });
    meter.inspect(|meter| readiness.clone().observe(meter));

    let kept_pages = Arc::new(console::KeptPages::new(vault::Records::new(store.clone(), vault.clone())));
    supervisor.repeat("sign-outs", Duration::from_secs(1), grants.clone(), oauth::Grants::save_sign_outs);

    let services = server::Services {
        mcp: Arc::new(McpApi {
            ingress: ingress.clone(),
            snapshots: snapshots.clone(),
            subscriptions: Arc::new(Subscriptions {
                pipeline: pipeline.clone(),
                authenticator: authenticator.clone(),
                snapshots: snapshots.clone(),
                tracing: tracing.clone(),
            }),
            meta_tools: MetaTools {
                pipeline: pipeline.clone(),
                snapshots: snapshots.clone(),
                search: search.clone(),
                skills: skills.clone(),
                results,
                sessions: sessions.clone(),
            },
            bus: bus.clone(),
            skills: skills.clone(),
            stopping: web_settings.stopping.clone(),
            detached: web_settings.detached.clone(),
            tracing,
            pipeline,
            sessions,
            lists,
        }),
        admin: Arc::new(AdminApi {
            ingress: ingress.clone(),
            vault: vault.clone(),
            control: control.clone(),
        }),
        rest: Arc::new(RestApi {
            ingress: ingress.clone(),
            vault: vault.clone(),
            snapshots: snapshots.clone(),
            directory: directory.clone(),
            search: search.clone(),
            skills: skills.clone(),
            calls: calls.clone(),
            accounts,
        }),
        oauth: Arc::new(OauthApi { ingress: ingress.clone(), oauth, signing_keys, connections }),
        sign_in: Arc::new(SignIn {
            ingress: ingress.clone(),
            flow: sign_in,
            grants: grants.clone(),
            kept_pages: kept_pages.clone(),
            snapshots: snapshots.clone(),
        }),
        console: Arc::new(Console {
            kept_pages,
            grants,
            vault: vault.clone(),
            ingress,
            snapshots,
            directory,
            search,
            skills,
            calls,
            control,
        }),
        registry: start_registry(&base, publisher.snapshots()),
        readiness,
    };

    Ok((services, Lifecycle { file: file.into(), reloads, publisher, bus, background, cut_off }))
}

async fn start_catalog(
    base: &Base<'_>,
    identity: &IdentityServices,
    broker: Broker,
    resources: Vec<Resource>,
) -> anyhow::Result<(Arc<Publisher>, OperatorFile)> {
    let Base { config, supervisor, store, vault, audit, egress, sandbox, .. } = *base;
    // Stored servers are prepared before the file is read, and may name its secrets and its issuers.
    let (secrets, issuers) = (config.secrets.as_slice(), config.issuers.as_slice());
    let publisher = Arc::new(Publisher::new(Inputs {
        secrets: secrets.into(),
        issuers: issuers.into(),
        ..Inputs::default()
    }));
    let servers = ServerFactory {
        store: store.clone(),
        egress: egress.clone(),
        broker,
        sandbox: sandbox.clone(),
        supervisor: supervisor.clone(),
        tool_name_length: config.tool_name_length,
    };
    let compiler = Compiler { servers, discovery: config.discovery.clone() };
    let stops = Arc::new(Stops::new(store, publisher.clone(), vault.clone(), identity.api_keys.clone()));
    let writer = Arc::new(ConfigWriter::new(
        compiler,
        publisher.clone(),
        store.clone(),
        vault.clone(),
        stops.clone(),
        identity.signing_keys.clone(),
    ));
    let file =
        OperatorFile { writer: writer.clone(), providers: identity.providers.clone(), audit: audit.clone() };
    file.load(FileContent { resources, secrets, issuers }, control::Occasion::Start).await?;

    let interval = config.catalog_refresh.as_ref().map_or(DEFAULT_CATALOG_REFRESH, Interval::duration);
    Refresher::start(
        publisher.clone(),
        store.clone(),
        interval,
        pin_inspector(writer.clone(), audit.clone()),
        supervisor,
    );
    supervisor.spawn("idle restrictions", publisher.snapshots().clone(), catalog::log_idle_restrictions);
    supervisor.spawn("locks and keys", stops, Stops::follow_store);
    supervisor.spawn("configuration changes", writer.clone(), ConfigWriter::follow_store);
    base.telemetry.meter().inspect(|meter| observe_health(meter, publisher.snapshots().clone()));
    Ok((publisher, file))
}

fn start_registry(base: &Base<'_>, snapshots: &Snapshots) -> Arc<server::RegistryApi> {
    let settings = &base.config.registry;
    let registry = settings.enabled.then(|| {
        let registry =
            Arc::new(Registry::new(settings, base.public_url, snapshots.clone(), base.store.clone()));
        base.supervisor.spawn("registry entries", registry.clone(), Registry::follow_changes);
        registry
    });
    Arc::new(server::RegistryApi::new(registry, settings, base.web_settings, base.telemetry.meter().as_ref()))
}

fn start_search(
    Base { config, supervisor, store, egress, tasks, .. }: &Base<'_>,
    snapshots: &Snapshots,
) -> Arc<ToolSearch> {
    let search = Arc::new(ToolSearch::new(snapshots.clone()));
    let (settings, model_cache) = (tasks.search.subscribe(), config.data_dir.join("models"));
    Indexer {
        search: search.clone(),
        settings,
        model_cache,
        store: Store::clone(store),
        egress: Egress::clone(egress),
    }
    .start(supervisor);
    search
}
