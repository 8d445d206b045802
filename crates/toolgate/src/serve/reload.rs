//! Changing a running gateway: its file on SIGHUP, and its secrets and certificates whenever their files change.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use config::{ConfigArg, Loaded, root_keys};
use control::{FileChange, LoadError, Occasion, ReloadProblems, RotatedFile};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::in_force::InForce;
use super::watch::{Change, Reading, User, Watch};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// The database may accept a new password only a moment after the file has it.
const PAUSE_FOR_DATABASE: Duration = Duration::from_secs(2);
/// Any other refusal is likely to last until a file changes.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(60);

pub struct Reloader {
    in_force: InForce,
    /// The last file that was accepted, with the latest secrets.
    loaded: Loaded,
    watch: Watch,
    /// Why the last reload was refused.
    refusal: Option<String>,
    /// The keys of the settings in `loaded` that are not in force.
    left_out: Vec<String>,
    /// As it was last reported.
    needs_restart: Vec<String>,
}

impl Reloader {
    /// `watch` follows the certificates already.
    pub fn new(in_force: InForce, loaded: Loaded, mut watch: Watch) -> Self {
        watch.follow_secrets(loaded.secret_files());
        watch.follow(User::GeneratedAdminKey, root_keys::generated_admin_key_file(&loaded.config));
        Self { in_force, loaded, watch, refusal: None, left_out: Vec::new(), needs_restart: Vec::new() }
    }

    pub async fn follow_files((reloader, stopping): (Arc<Mutex<Self>>, CancellationToken)) {
        while stopping.run_until_cancelled(tokio::time::sleep(LOOK_INTERVAL)).await.is_some() {
            let (mut reloader, stopping) = (reloader.clone().lock_owned().await, stopping.clone());
            if reloader.watch.is_empty() {
                continue;
            }
            // It reads files and may compile, which a worker must not do.
            let round = tokio::task::spawn_blocking(move || {
                let changes = reloader.watch.look();
                Handle::current().block_on(stopping.run_until_cancelled(reloader.rotate(changes)));
            });
            if let Err(Ok(panic)) = round.await.map_err(|error| error.try_into_panic()) {
                std::panic::resume_unwind(panic);
            }
        }
    }

    pub async fn reload(&mut self) {
        let mut certificates = self.watch.look_at_once();
        certificates.retain(|change| !matches!(change.user, User::Secret(_)));
        self.rotate(certificates).await;

        let before = self.in_force.config.clone();
        let outcome = self.load_file().await.map_err(|error| format!("{error:#}"));
        self.refusal = outcome.as_ref().err().cloned();
        self.in_force.status.count(Occasion::Reload, outcome.is_ok());
        self.report(outcome.is_ok());
        match outcome {
            Ok(changes) => {
                let settings = before.differences(&self.in_force.config);
                self.in_force.file.record_reload(&changes, &settings, &self.needs_restart).await;
                tracing::info!("reloaded");
            }
            Err(error) => {
                self.in_force.file.record_refusal(&error).await;
                tracing::error!(error, "reload refused; nothing changed");
            }
        }
    }

    async fn load_file(&mut self) -> anyhow::Result<Vec<FileChange>> {
        // Once a file is in force, its absence is an error, not an empty configuration.
        let path = Some(self.loaded.file.path.clone()).filter(|path| !path.as_os_str().is_empty());
        let loaded = ConfigArg { config: path }.load()?;
        // An editor may be half-way through saving it, and taking it would lift every `deny`.
        ensure!(
            !loaded.file.is_blank(),
            "the file is empty or missing; to remove all of its roles, write `roles: []`"
        );
        loaded.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        let changes = self.take(loaded, Occasion::Reload).await?;
        self.watch.follow_secrets(self.loaded.secret_files());
        Ok(changes)
    }

    async fn take(&mut self, mut loaded: Loaded, occasion: Occasion) -> anyhow::Result<Vec<FileChange>> {
        let files = self.in_force.config.database_files();
        let outcome = self.in_force.take(&mut loaded, occasion).await;
        if files != self.in_force.config.database_files() {
            self.watch.follow(User::Database, self.in_force.config.database_files());
        }
        outcome.inspect(|_| {
            (self.left_out, self.loaded) = (self.in_force.config.differences(&loaded.config), loaded)
        })
    }

    /// A file that is refused holds back only those of the same user.
    async fn rotate(&mut self, changes: Vec<Change>) {
        let is_secret = |change: &&Change| matches!(change.user, User::Secret(_)) && change.flaw().is_none();
        let secrets = Vec::from_iter(changes.iter().filter(is_secret));
        // Many servers may share one file, and are then compiled once.
        let are_secrets_taken = secrets.len() > 1 && self.take_secrets(&secrets).await.is_ok();
        let mut rotated = BTreeMap::new();
        for change in &changes {
            let outcome = match (&change.user, change.flaw()) {
                (User::GeneratedAdminKey, _) => {
                    self.watch.refuse(change, "it needs a restart", PAUSE_AFTER_REFUSAL);
                    continue;
                }
                (_, Some(flaw)) => Err(anyhow!("{flaw}")),
                (User::Secret(_), None) if are_secrets_taken => Ok(()),
                (User::Secret(_), None) => self.take_secrets(&[change]).await,
                (user, None) => self.in_force.reread(user).await,
            };
            if let Err(error) = outcome {
                self.refuse(change, &error);
                continue;
            }
            self.watch.accept(change);
            let user = change.user.to_string();
            if self.left_out.contains(&user) {
                continue;
            }
            tracing::info!(files = change.paths(), used_by = user, "{} reloaded", change.user.noun());
            for file in &change.files {
                let path = file.path.to_string_lossy().into_owned();
                let entry = RotatedFile { path, used_by: Vec::new(), digests: file.digests };
                rotated.entry(&file.path).or_insert(entry).used_by.push(user.clone());
            }
        }
        // A problem also ends when a file gets its old content back, which is no change.
        self.report(false);
        if !rotated.is_empty() {
            self.in_force.status.count(Occasion::Rotation, true);
            self.in_force.file.record_rotation(rotated.into_values().collect()).await;
        }
    }

    async fn take_secrets(&mut self, changes: &[&Change]) -> anyhow::Result<()> {
        let mut secrets = self.loaded.secret_files().clone();
        for Change { user, files } in changes {
            let of_user = secrets.entry(user.to_string()).or_default();
            for file in files {
                if let Reading::Whole(value) = &file.reading {
                    of_user.insert(file.path.clone(), value.clone());
                }
            }
        }
        self.take(self.loaded.with_secret_files(secrets)?, Occasion::Rotation).await.map(drop)
    }

    fn refuse(&mut self, change: &Change, error: &anyhow::Error) {
        let is_of_database =
            error.is::<store::Error>() || matches!(error.downcast_ref(), Some(LoadError::Store(_)));
        let (user, files, error) = (&change.user, change.paths(), format!("{error:#}"));
        let message = format!("the new {} is unusable; the old one stays in use", user.noun());
        let problem = format!("{user}: {message} ({files}): {error}");
        if self.watch.refuse(
            change,
            &problem,
            if is_of_database { PAUSE_FOR_DATABASE } else { PAUSE_AFTER_REFUSAL },
        ) {
            self.in_force.status.count(Occasion::Rotation, false);
            tracing::error!(files, used_by = %user, error, "{message}");
        }
    }

    /// What waits for a restart is logged when it is news, and with `always` in any case.
    fn report(&mut self, always: bool) {
        let (mut needs_restart, mut unusable_files) = (self.left_out.clone(), Vec::new());
        for (user, problem) in self.watch.problems() {
            match user {
                User::GeneratedAdminKey => needs_restart.push(user.to_string()),
                _ => unusable_files.push(problem.to_owned()),
            }
        }
        if !needs_restart.is_empty() && (always || needs_restart != self.needs_restart) {
            let settings = needs_restart.join(", ");
            tracing::warn!(settings, "settings have changed, and take effect only at a restart");
        }
        self.needs_restart.clone_from(&needs_restart);
        self.in_force.status.set(ReloadProblems {
            refusal: self.refusal.clone(),
            unusable_files,
            needs_restart,
        });
    }
}
