//! A server in force: its backend, and what it last offered.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use backend::{Backend, DiscoveredAs, DiscoveryError, FailedProbe, Incident, Listing, SetupError};
use chrono::Utc;
use credentials::{Broker, check_issuer};
use egress::{Egress, Trust};
use model::digest::sha256;
use model::{CallError, Mistake, Secret, Server, ServerKind, ServerName};
use parking_lot::Mutex;
use policy::Locks;
use store::Store;
use supervisor::Supervisor;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::definition::ResourceDefinition;
use crate::inputs::Inputs;
use crate::items::{Items, vet};
use crate::status::{Health, Refresh, ServerStatus};

/// How long a change waits for a new server's tools, so that they are usually there when it returns.
const FIRST_REFRESH_WAIT: Duration = Duration::from_secs(2);
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a server's catalog is not up to date.
#[derive(Debug, thiserror::Error)]
pub enum ListError {
    #[error("it is locked")]
    Locked,
    #[error(transparent)]
    Unusable(Arc<Flaw>),
    #[error(transparent)]
    Backend(#[from] DiscoveryError),
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
    #[error(transparent)]
    Crashed(#[from] tokio::task::JoinError),
    #[error("its catalog can't be pinned: {0}")]
    NotPinned(Cause),
    #[error("its catalog can't be stored: {0}")]
    NotStored(#[from] store::Error),
}

/// What is wrong with a server's definition itself.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error(transparent)]
    Setup(SetupError),
    /// Its definition describes its tools, but they can't be read from it.
    #[error(transparent)]
    Tools(ListError),
}

/// A server that can't work as it is defined.
#[derive(Debug, thiserror::Error)]
#[error("server `{server}`: {flaw}")]
pub struct UnusableServer {
    server: ServerName,
    flaw: Arc<Flaw>,
}

/// What servers are made with.
pub struct ServerFactory {
    pub store: Store,
    pub egress: Egress,
    pub broker: Broker,
    pub sandbox: Arc<backend::Sandbox>,
    pub supervisor: Supervisor,
    pub tool_name_length: usize,
}

impl ServerFactory {
    pub fn backend(&self, server: &Server, trust: Trust) -> Result<Backend, SetupError> {
        Backend::new(server, trust, &self.egress, &self.broker, &self.sandbox, &self.supervisor)
    }
}

pub struct LiveServer {
    name: ServerName,
    defined: Arc<ResourceDefinition>,
    /// The values of its secrets, if it names one of the operator's.
    named_secrets: Option<Result<Vec<Secret>, Mistake>>,
    /// Its token exchange needs an issuer, or a `login`, that is not there.
    lacks_issuer: bool,
    /// It is then not contacted.
    pub(crate) is_locked: bool,
    /// A lock came while it was in force, and has ended its sessions and processes for good.
    is_closed_by_lock: AtomicBool,
    /// Of all in the definition that decides which tools there are.
    pub(crate) fingerprint: String,
    tool_name_length: usize,
    backend: Result<Backend, Arc<Flaw>>,
    /// Whether that flaw is in its OpenAPI document.
    pub has_unusable_document: bool,
    /// A name in `overrides` or `exclude` that was known to be no tool's when the server was written.
    mistake: Option<Mistake>,
    pub(crate) items: ArcSwap<Items>,
    /// The listing of a document imported while preparing, until it is stored.
    imported: Mutex<Option<String>>,
    last_refresh: watch::Sender<Option<Refresh>>,
    has_refresher: AtomicBool,
    pub(crate) stopped: CancellationToken,
}

impl LiveServer {
    /// Contacts no backend: the catalog is the predecessor's, the stored one, or an inline document's.
    pub async fn prepare(
        factory: &ServerFactory,
        defined: &Arc<ResourceDefinition>,
        server: &Server,
        inputs: &Inputs,
        predecessor: Option<&Self>,
    ) -> Result<Self, store::Error> {
        let issuer = check_issuer(server, defined.trust(), &inputs.issuers);
        let mut live = Self {
            lacks_issuer: issuer.is_err(),
            name: server.name.clone(),
            defined: defined.clone(),
            named_secrets: named_secrets(server, inputs),
            is_locked: inputs.locks.on_server(server.name.as_str()),
            fingerprint: hex::encode(sha256(
                server.fingerprint_text() + &backend::fingerprint_of_headers(server),
            )),
            backend: server
                .with_named_secrets(&inputs.secrets)
                .map_err(SetupError::Definition)
                .and_then(|server| issuer.map(|()| server).map_err(SetupError::Exchange))
                .and_then(|server| factory.backend(&server, defined.trust()))
                .map_err(|error| Flaw::Setup(error).into()),
            is_closed_by_lock: AtomicBool::new(false),
            has_unusable_document: false,
            mistake: predecessor.and_then(|old| old.first_unknown_name(server)),
            items: ArcSwap::default(),
            imported: Mutex::default(),
            last_refresh: watch::Sender::new(None),
            tool_name_length: factory.tool_name_length,
            has_refresher: AtomicBool::new(false),
            stopped: CancellationToken::new(),
        };
        let has_same_catalog = |old: &&Self| {
            old.fingerprint == live.fingerprint
                && old.backend.is_ok()
                && old.defined.trusts_annotations() == defined.trusts_annotations()
        };
        if let Some(same) = predecessor.filter(has_same_catalog) {
            live.items.store(same.items());
            return Ok(live);
        }
        let stored = factory.store.catalog(live.name(), &live.fingerprint).await?;
        let adopted = stored.map(|stored| live.adopt(&stored));
        if let Some(Err(error)) = &adopted {
            tracing::warn!(server = live.name(), %error, "cannot read the stored catalog");
        }
        if matches!(adopted, Some(Ok(()))) || !live.is_self_described() {
            return Ok(live);
        }
        let importing = async {
            let listing = live.discover().await?;
            live.mistake = listing.mistakes.first().cloned();
            vetted(listing).await
        };
        match importing.await.and_then(|listing| live.adopt(&listing).map(|()| listing)) {
            Ok(listing) => live.imported = Mutex::new(Some(listing)),
            Err(flaw) => {
                live.has_unusable_document =
                    live.backend.is_ok() && server.kind().is_ok_and(ServerKind::has_inline_document);
                live.backend = Err(Flaw::Tools(flaw).into());
            }
        }
        Ok(live)
    }

    /// What this server has listed tells which names a new definition of the same backend may use.
    fn first_unknown_name(&self, next: &Server) -> Option<Mistake> {
        let (previous, items) = (self.definition()?, self.items());
        let is_current = self.last_refresh.borrow().as_ref().is_some_and(|refresh| refresh.error.is_none());
        let is_known = is_current
            && items.about.listed_by == DiscoveredAs::Gateway
            && !next.is_self_described()
            && previous.source() == next.source();
        is_known.then(|| backend::first_unknown_name(previous, next, items.known_names()))?
    }

    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    pub fn runs(&self, defined: &ResourceDefinition, inputs: &Inputs) -> bool {
        // Sessions, processes and open calls outlive a change that no backend sees.
        let essence = |defined: &ResourceDefinition| {
            defined.resource.as_server().map(|server| Server {
                description: None,
                owner: None,
                access: Vec::new(),
                limits: Vec::new(),
                labels: Vec::new(),
                audit: None,
                registry: false,
                ..server.clone()
            })
        };
        let regard = |defined: &ResourceDefinition| {
            // One that was deleted and made again keeps no token of the first, even on a replica that saw both at once.
            (defined.trust(), defined.is_pinned(), defined.trusts_annotations(), defined.ownership.created_at)
        };
        let lacks_issuer = |server| check_issuer(server, defined.trust(), &inputs.issuers).is_err();
        self.fits(&inputs.locks)
            && self.lacks_issuer == defined.resource.as_server().is_some_and(lacks_issuer)
            && self.named_secrets
                == defined.resource.as_server().and_then(|server| named_secrets(server, inputs))
            && (std::ptr::eq(&*self.defined, defined)
                || (regard(&self.defined) == regard(defined) && essence(&self.defined) == essence(defined)))
    }

    /// False if a lock has come or gone since it was prepared, so that a new one must take its place.
    pub(crate) fn fits(&self, locks: &Locks) -> bool {
        self.is_locked == locks.on_server(self.name()) && !self.is_closed_by_lock()
    }

    pub fn is_closed_by_lock(&self) -> bool {
        self.is_closed_by_lock.load(Ordering::Relaxed)
    }

    /// Stops listing it if a lock has come since it was prepared. True if it is now to be closed.
    pub(crate) fn yield_to(&self, locks: &Locks) -> bool {
        let is_news = !self.is_locked
            && locks.on_server(self.name())
            && !self.is_closed_by_lock.swap(true, Ordering::Relaxed);
        if is_news {
            self.stopped.cancel();
        }
        is_news
    }

    pub fn items(&self) -> Arc<Items> {
        self.items.load_full()
    }

    pub fn definition(&self) -> Option<&Server> {
        self.defined.resource.as_server()
    }

    pub fn backend(&self) -> Result<&Backend, CallError> {
        let unusable = |flaw: &Arc<Flaw>| {
            CallError::unavailable(&format!("Server `{}` is misconfigured", self.name), flaw.to_string())
        };
        self.backend.as_ref().map_err(unusable)
    }

    pub fn check(&self) -> Result<(), UnusableServer> {
        let mistake = || Some(Flaw::Setup(SetupError::Definition(self.mistake.clone()?)).into());
        let flaw = self.backend.as_ref().err().cloned().or_else(mistake);
        flaw.map_or(Ok(()), |flaw| Err(UnusableServer { server: self.name.clone(), flaw }))
    }

    pub fn has_never_listed(&self) -> bool {
        !self.items.load().is_listed
    }

    pub fn not_listed_yet(&self) -> CallError {
        let cause = self.last_refresh.borrow().as_ref().and_then(|refresh| refresh.error.clone());
        let what = format!(
            "Server `{}` has not been reachable since it was added, so its tools are not known yet",
            self.name
        );
        CallError::unavailable(
            &what,
            format!("it has never been listed: {}", cause.as_deref().unwrap_or("it is starting")),
        )
    }

    pub fn status(&self) -> ServerStatus {
        let refresh = self.last_refresh.borrow().clone();
        ServerStatus {
            failed_probe: self.failed_probe(),
            sandbox: self.backend.as_ref().ok().and_then(Backend::sandbox_status),
            ..ServerStatus::new(&self.items(), self.health(), refresh, self.incident())
        }
    }

    pub fn health(&self) -> Health {
        if self.is_locked || self.is_closed_by_lock() || self.failed_probe().is_some() {
            return Health::Down;
        }
        Health::of(self.last_refresh.borrow().as_ref(), self.incident().as_ref())
    }

    fn failed_probe(&self) -> Option<FailedProbe> {
        self.backend.as_ref().ok().and_then(Backend::failed_probe)
    }

    fn incident(&self) -> Option<Incident> {
        self.backend.as_ref().ok().and_then(Backend::incident)
    }

    /// Resolves when the first refresh has succeeded or failed, or after a moment.
    pub async fn first_refresh(&self) {
        _ = tokio::time::timeout(FIRST_REFRESH_WAIT, self.last_refresh.subscribe().wait_for(Option::is_some))
            .await;
    }

    pub fn stop(&self) {
        self.stopped.cancel();
        self.backend.iter().for_each(Backend::retire);
    }

    /// Ends its sessions and processes.
    pub async fn close(&self) {
        self.stop();
        if let Ok(backend) = &self.backend {
            backend.close().await;
        }
    }

    /// True only the first time, so that one task keeps its catalog fresh.
    pub fn claim_refreshing(&self) -> bool {
        !self.has_refresher.swap(true, Ordering::Relaxed)
    }

    pub fn take_imported(&self) -> Option<String> {
        self.imported.lock().take()
    }

    pub async fn discover(&self) -> Result<Listing, ListError> {
        let backend = self.backend.as_ref().map_err(|flaw| ListError::Unusable(flaw.clone()))?;
        Ok(backend.discover_as_gateway().await?)
    }

    fn adopt(&self, listing: &str) -> Result<(), ListError> {
        self.read(listing).map(|items| self.items.store(items))
    }

    pub fn read(&self, listing: &str) -> Result<Arc<Items>, ListError> {
        let (listing, trusts_annotations) =
            (serde_json::from_str(listing)?, self.defined.trusts_annotations());
        Ok(Arc::new(Items::new(self.name(), listing, self.tool_name_length, trusts_annotations)))
    }

    pub fn report(&self, outcome: Result<(), ListError>) {
        let outcome = outcome.map_err(|error| error.to_string());
        let previous = self.last_refresh.borrow().clone().unwrap_or_default();
        if let Some(error) = outcome.as_ref().err().filter(|error| previous.error.as_ref() != Some(error)) {
            tracing::warn!(server = self.name(), error, "cannot refresh the catalog");
        }
        let succeeded_at = if outcome.is_ok() { Some(Utc::now()) } else { previous.succeeded_at };
        self.last_refresh.send_replace(Some(Refresh { succeeded_at, error: outcome.err() }));
    }

    pub fn is_self_described(&self) -> bool {
        self.definition().is_some_and(Server::is_self_described)
    }
}

fn named_secrets(server: &Server, inputs: &Inputs) -> Option<Result<Vec<Secret>, Mistake>> {
    server.secrets().find(|(_, secret)| matches!(secret, Secret::Named(_)))?;
    let resolved = server.with_named_secrets(&inputs.secrets);
    Some(resolved.map(|server| server.secrets().map(|(_, secret)| secret.clone()).collect()))
}

/// In the form that is stored.
pub async fn vetted(mut listing: Listing) -> Result<String, ListError> {
    let vetting = tokio::task::spawn_blocking(move || {
        vet(&mut listing);
        serde_json::to_string(&listing)
    });
    Ok(vetting.await??)
}
