//! The settings that a running gateway goes by, and handing new ones to the services that use them.

use std::sync::Arc;

use anyhow::ensure;
use config::{Config, Loaded};
use control::{FileChange, FileContent, Occasion, OperatorFile, ReloadStatus};
use egress::Egress;
use model::{SearchSettings, Secret, Sink, Webhook};
use sandbox::Sandbox;
use server::Certificate;
use store::Store;
use tokio::sync::watch::Sender;

use super::watch::User;

/// The sections that hold a secret for a background task.
#[derive(Clone)]
pub struct TaskSettings {
    pub sink: Sender<Sink>,
    pub webhook: Sender<Webhook>,
    pub search: Sender<SearchSettings>,
}

#[derive(Clone)]
pub struct InForce {
    pub config: Config,
    pub file: Arc<OperatorFile>,
    pub status: ReloadStatus,
    pub tasks: TaskSettings,
    pub clients: Arc<oauth::Clients>,
    /// The gateway's own, and those of exporters.
    pub egresses: Vec<Egress>,
    pub certificate: Option<Arc<Certificate>>,
    pub store: Store,
    pub sandbox: Arc<Sandbox>,
}

impl TaskSettings {
    pub fn new(config: &Config) -> Self {
        Self {
            sink: Sender::new(config.audit.sink.clone()),
            webhook: Sender::new(config.approvals.webhook.clone()),
            search: Sender::new(config.search.clone()),
        }
    }
}

impl InForce {
    /// Takes all of `loaded` that needs no restart. On an error nothing changes, but for credentials that the database
    /// has accepted: those come first, since the old ones may no longer work.
    pub async fn take(&mut self, loaded: &mut Loaded, occasion: Occasion) -> anyhow::Result<Vec<FileChange>> {
        let next = self.config.following(&loaded.config);
        for (key, token) in
            [("audit.sink.token", &next.audit.sink.token), ("search.api_key", &next.search.api_key)]
        {
            let token = token.as_ref().and_then(Secret::value).unwrap_or_default();
            ensure!(
                !token.trim().contains(char::is_control),
                "`{key}` holds a line break or another control character"
            );
        }
        let has_new_url = next.database_url != self.config.database_url;
        // The sandbox follows by itself a file that is replaced, but the URL may name another key.
        if occasion == Occasion::Reload || has_new_url {
            self.sandbox.protect(loaded.private_paths.clone()).await;
        }
        if has_new_url {
            self.store.reconnect(&next.database()?).await?;
            self.config.database_url.clone_from(&next.database_url);
        }
        let content = FileContent {
            resources: loaded.take_resources(),
            secrets: &next.secrets,
            issuers: &next.issuers,
        };
        let changes = self.file.load(content, occasion).await?;

        if next.egress != self.config.egress {
            self.egresses.iter().try_for_each(|egress| egress.replace_proxy(&next.egress))?;
        }
        self.clients.replace_secrets(&next.oauth.clients);
        self.tasks.sink.send_replace(next.audit.sink.clone());
        self.tasks.webhook.send_replace(next.approvals.webhook.clone());
        self.tasks.search.send_replace(next.search.clone());
        self.config = next;
        Ok(changes)
    }

    /// Has the service that reads these certificate files itself read them again.
    pub async fn reread(&self, user: &User) -> anyhow::Result<()> {
        match (user, &self.certificate) {
            (User::Listener, Some(certificate)) => certificate.reread().await?,
            (User::Authorities(path), _) => {
                let is_of_system =
                    std::env::var_os("SSL_CERT_FILE").is_some_and(|file| file == path.as_os_str());
                let mut users =
                    self.egresses.iter().filter(|egress| is_of_system || egress.ca_bundle() == Some(path));
                users.try_for_each(Egress::reread_authorities)?;
            }
            (User::Database, _) => self.store.reconnect(&self.config.database()?).await?,
            (User::Listener | User::GeneratedAdminKey | User::Secret(_), _) => {}
        }
        Ok(())
    }
}
