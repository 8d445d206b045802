//! The catalog and the call path. Every door goes through [`Gateway::call`].

mod access;
mod admin;
mod answer;
mod arguments;
mod call;
mod catalog;
mod configuration;
mod connections;
mod cost;
mod exposed_name;
mod finder;
mod listen;
mod listing;
mod live_server;
mod meta_tools;
mod preview;
mod results;
mod revealed;
mod scope;
mod signature;
mod snapshot;
mod status;
mod subject;
mod sync;
mod tool;
mod trace;
mod uri;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwap;
use audit::{Actor, Audit};
use egress::Egress;
use identity::{Audience, AuthError, Authority, Principal, Vault};
use model::{DiscoverySettings, Door, Resource, ResultSettings, SearchSettings};
use opentelemetry_sdk::trace::SdkTracer;
use store::Store;
use tokio::sync::watch;

pub use admin::{Action, Admin, AdminError, Auditor, Change, Edit, Precondition};
pub use answer::Answer;
pub use call::{CallRequest, Via};
pub use configuration::Defined;
pub use cost::{ContextReport, EndpointCost};
pub use exposed_name::{DEFAULT_NAME_LENGTH, MIN_NAME_LENGTH};
pub use finder::{Found, Ranking, SearchStatus};
pub use listen::{ListWatcher, Subscription};
pub use preview::{Preview, PreviewedTool};
pub use revealed::Revealed;
pub use scope::Scope;
pub use status::{Health, ServerStatus};
pub use sync::LoadError;
pub use trace::{RequestSpan, TraceParent};

use crate::cost::Savings;
use crate::finder::Finder;
use crate::results::Results;
use crate::snapshot::Snapshot;

pub struct Gateway {
    snapshot: ArcSwap<Snapshot>,
    /// Held while a snapshot is built from the current one, so that no update is lost.
    publishing: Mutex<()>,
    /// Held for the whole of a change of configuration.
    changing: tokio::sync::Mutex<()>,
    /// Signals each new snapshot.
    published: watch::Sender<()>,
    is_in_sync: AtomicBool,
    finder: Finder,
    results: Results,
    savings: Savings,
    parts: Parts,
}

/// What a gateway is assembled from.
pub struct Parts {
    pub store: Store,
    pub audit: Audit,
    pub authority: Arc<Authority>,
    pub egress: Egress,
    pub tracer: Option<SdkTracer>,
    pub catalog_refresh: Duration,
    pub tool_name_length: usize,
    pub discovery: DiscoverySettings,
    pub results: ResultSettings,
    pub search: SearchSettings,
    /// Where an embedding model is kept once it is fetched.
    pub model_cache: PathBuf,
}

/// A verified caller, and how it came.
#[derive(Clone, Debug)]
pub struct Caller {
    pub principal: Principal,
    pub source: IpAddr,
    pub door: Door,
}

impl Caller {
    fn actor(&self) -> Actor<'_> {
        Actor { identity: Some(&self.principal), source: self.source, door: self.door }
    }
}

impl Gateway {
    /// Loads the stored configuration and catalogs beside the resources of the operator's file. It waits
    /// for no backend: their catalogs are refreshed in the background.
    pub async fn start(parts: Parts, from_file: Vec<Resource>) -> Result<Arc<Self>, LoadError> {
        let gateway = Arc::new(Self {
            snapshot: ArcSwap::default(),
            publishing: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
            published: watch::Sender::new(()),
            is_in_sync: AtomicBool::new(true),
            finder: Finder::default(),
            results: Results::default(),
            savings: Savings::default(),
            parts,
        });
        gateway.load_file(from_file).await?;
        tokio::spawn(gateway.clone().follow_store());
        tokio::spawn(gateway.clone().sweep());
        tokio::spawn(gateway.clone().keep_embedded());
        Ok(gateway)
    }

    pub async fn authenticate(
        &self,
        token: Option<&str>,
        audience: Audience<'_>,
        source: IpAddr,
        door: Door,
    ) -> Result<Caller, AuthError> {
        let verified = match token {
            Some(token) => self.parts.authority.authenticate(token, audience).await,
            None => Err(AuthError::Missing),
        };
        verified
            .map(|principal| Caller { principal, source, door })
            .inspect_err(|error| self.parts.audit.count_failed_sign_in(door, source, &error.to_string()))
    }

    /// Whether a token that opened a stream is still good.
    pub async fn still_accepts(&self, token: &str, audience: Audience<'_>) -> bool {
        self.parts.authority.authenticate(token, audience).await.is_ok()
    }

    /// Ends every backend's sessions and processes.
    pub async fn close_backends(&self) {
        let configuration = self.configuration();
        let backends = configuration
            .servers
            .values()
            .inspect(|server| server.stop())
            .filter_map(|server| server.backend().ok());
        futures_util::future::join_all(backends.map(backend::Backend::close)).await;
    }

    pub fn authority(&self) -> &Arc<Authority> {
        &self.parts.authority
    }

    pub fn vault(&self) -> &Vault {
        self.parts.authority.vault()
    }

    /// Whether the database answered when it was last needed.
    pub fn is_ready(&self) -> bool {
        self.is_in_sync.load(Ordering::Relaxed) && self.parts.audit.is_writable()
    }
}

fn sha256(pieces: &[&str]) -> [u8; 32] {
    let mut context = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
    pieces.iter().for_each(|piece| context.update(piece.as_bytes()));
    context.finish().as_ref().try_into().expect("SHA-256 has 32 bytes")
}
