//! A server in force: its backend, and the background work that keeps its catalog fresh.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
use backend::{Backend, Listing, Skipped};
use chrono::{DateTime, Utc};
use model::{CallError, Server, ServerName};
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::catalog::{Catalog, vet};
use crate::{Defined, Gateway, Parts, sha256};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

pub(crate) struct LiveServer {
    name: ServerName,
    defined: Arc<Defined>,
    /// Of all in the definition that decides which tools there are.
    fingerprint: String,
    /// The error is a flaw in the definition itself.
    backend: Result<Backend, String>,
    catalog: ArcSwap<Catalog>,
    /// The listing of a document imported while preparing, until it is stored.
    imported: Mutex<Option<String>>,
    last_refresh: watch::Sender<Option<Refresh>>,
    stop: CancellationToken,
}

#[derive(Clone)]
struct Refresh {
    succeeded_at: Option<DateTime<Utc>>,
    error: Option<String>,
}

/// How a server is doing on the replica that answered.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct ServerStatus {
    /// How many tools it offers.
    pub tools: usize,
    pub skipped: Vec<Skipped>,
    /// The MCP revision that it speaks.
    pub revision: Option<&'static str>,
    pub refreshed_at: Option<DateTime<Utc>>,
    /// Why the last refresh failed. The catalog from before it stays in use.
    pub error: Option<String>,
}

impl LiveServer {
    /// Contacts no backend: the catalog is the predecessor's, the stored one, or an inline document's.
    pub async fn prepare(
        parts: &Parts,
        defined: &Arc<Defined>,
        server: &Server,
        predecessor: Option<&Self>,
    ) -> Result<Self, store::Error> {
        let origin = json!([server.mcp, server.rest, server.credential]).to_string();
        let mut live = Self {
            name: server.name.clone(),
            defined: defined.clone(),
            fingerprint: hex::encode(sha256(&[&origin])),
            backend: Backend::new(server, defined.source.into(), &parts.egress),
            catalog: ArcSwap::default(),
            imported: Mutex::default(),
            last_refresh: watch::Sender::new(None),
            stop: CancellationToken::new(),
        };
        if let Some(same) =
            predecessor.filter(|old| old.fingerprint == live.fingerprint && old.backend.is_ok())
        {
            live.catalog.store(same.catalog());
            return Ok(live);
        }
        let stored = parts.store.catalog(live.name(), &live.fingerprint).await?;
        if stored.is_some_and(|stored| live.adopt(&stored, parts).is_ok()) || !live.has_inline_document() {
            return Ok(live);
        }
        match live.discover().await.and_then(|listing| live.adopt(&listing, parts).map(|()| listing)) {
            Ok(listing) => live.imported = Mutex::new(Some(listing)),
            Err(flaw) => live.backend = Err(flaw),
        }
        Ok(live)
    }

    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    pub fn runs(&self, defined: &Defined) -> bool {
        std::ptr::eq(&*self.defined, defined) || *self.defined == *defined
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.load_full()
    }

    pub fn definition(&self) -> Option<&Server> {
        self.defined.resource.as_server()
    }

    pub fn backend(&self) -> Result<&Backend, CallError> {
        let unusable =
            |flaw| CallError::unavailable(&format!("Server `{}` is misconfigured", self.name), flaw);
        self.backend.as_ref().map_err(unusable)
    }

    pub fn check(&self) -> Result<(), String> {
        self.backend.as_ref().map(drop).map_err(|flaw| format!("server `{}`: {flaw}", self.name))
    }

    pub fn status(&self) -> ServerStatus {
        let (catalog, refresh) = (self.catalog(), self.last_refresh.borrow().clone());
        ServerStatus {
            tools: catalog.tools.len(),
            skipped: catalog.skipped.clone(),
            revision: catalog.about.revision.map(protocol::Revision::as_str),
            refreshed_at: refresh.as_ref().and_then(|refresh| refresh.succeeded_at),
            error: refresh.and_then(|refresh| refresh.error),
        }
    }

    /// Resolves when the first refresh has succeeded or failed.
    pub async fn first_refresh(&self) {
        _ = self.last_refresh.subscribe().wait_for(Option::is_some).await;
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub fn keep_fresh(self: &Arc<Self>, gateway: &Arc<Gateway>) {
        let (server, gateway) = (self.clone(), gateway.clone());
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            let (mut stored_digest, mut retry) = (None, FIRST_RETRY);
            loop {
                let outcome = server.refresh(&gateway, &mut stored_digest).await;
                let is_final = server.backend.is_err() || (outcome.is_ok() && server.has_inline_document());
                let pause = if outcome.is_ok() { Duration::MAX } else { retry };
                retry = if outcome.is_ok() { FIRST_RETRY } else { (retry * 2).min(LONGEST_RETRY) };
                server.report(outcome);
                if is_final {
                    return;
                }
                tokio::time::sleep(pause.min(gateway.parts.catalog_refresh)).await;
                server.backend.iter().for_each(Backend::close_idle_sessions);
            }
        }));
    }

    async fn refresh(&self, gateway: &Gateway, stored_digest: &mut Option<[u8; 32]>) -> Result<(), String> {
        let imported = self.imported.lock().unwrap_or_else(PoisonError::into_inner).take();
        let listing = match imported {
            Some(listing) => listing,
            None => self.discover().await?,
        };
        let digest = Some(sha256(&[&listing]));
        if digest != *stored_digest {
            self.adopt(&listing, &gateway.parts)?;
            gateway.publish(None);
            let catalog = self.catalog();
            tracing::info!(server = self.name(), tools = catalog.tools.len(), "catalog loaded");
            for Skipped { name, reason } in &catalog.skipped {
                tracing::warn!(server = self.name(), tool = name, reason, "tool skipped");
            }
            let saving = gateway.parts.store.save_catalog(self.name(), &self.fingerprint, &listing);
            saving.await.map_err(|error| format!("its catalog can't be stored: {error}"))?;
            *stored_digest = digest;
        }
        Ok(())
    }

    /// What the backend offers now, vetted, in the form that is stored.
    async fn discover(&self) -> Result<String, String> {
        let mut listing = self.backend.as_ref()?.discover().await?;
        let vetting = tokio::task::spawn_blocking(move || {
            vet(&mut listing);
            serde_json::to_string(&listing).map_err(|error| error.to_string())
        });
        vetting.await.unwrap_or_else(|panic| Err(panic.to_string()))
    }

    fn adopt(&self, listing: &str, parts: &Parts) -> Result<(), String> {
        let listing: Listing = serde_json::from_str(listing).map_err(|error| error.to_string())?;
        self.catalog.store(Arc::new(Catalog::new(self.name(), listing, parts.tool_name_length)));
        Ok(())
    }

    fn report(&self, outcome: Result<(), String>) {
        let previous =
            self.last_refresh.borrow().clone().unwrap_or(Refresh { succeeded_at: None, error: None });
        if let Some(error) = outcome.as_ref().err().filter(|error| previous.error.as_ref() != Some(error)) {
            tracing::warn!(server = self.name(), error, "cannot refresh the catalog");
        }
        let succeeded_at = if outcome.is_ok() { Some(Utc::now()) } else { previous.succeeded_at };
        self.last_refresh.send_replace(Some(Refresh { succeeded_at, error: outcome.err() }));
    }

    fn has_inline_document(&self) -> bool {
        self.definition().and_then(|server| server.rest.as_ref()).is_some_and(|rest| rest.document.is_some())
    }
}
