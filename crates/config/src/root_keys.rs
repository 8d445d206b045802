//! The two keys that a gateway starts from: given by the operator, or generated into `data_dir`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use model::Secret;
use store::Store;
use tempfile::NamedTempFile;
use vault::{MasterKey, Vault};

use crate::Config;

const MASTER_KEY_VARIABLE: &str = "TOOLGATE_MASTER_KEY";
const MASTER_KEY_FILE: &str = "master.key";
const ADMIN_KEY_FILE: &str = "admin.key";

/// Where the master keys are: the variable if it is set, and else the file.
#[derive(Clone)]
pub enum MasterKeys {
    Variable(String),
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum MasterKeyError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("{place}: {cause}")]
    Invalid { place: String, cause: vault::InvalidMasterKey },
}

impl MasterKeys {
    pub fn of(config: &Config) -> Self {
        let given = std::env::var(MASTER_KEY_VARIABLE).ok().filter(|text| !text.is_empty());
        given.map_or_else(|| Self::File(config.data_dir.join(MASTER_KEY_FILE)), Self::Variable)
    }

    pub fn read(&self) -> Result<Vec<MasterKey>, MasterKeyError> {
        MasterKey::parse_all(&self.text()?)
            .map_err(|cause| MasterKeyError::Invalid { place: self.to_string(), cause })
    }

    /// Writes a new key ahead of the one in force, which stays so that what it encrypted can still be read.
    pub fn add_new(&self, path: &Path, vault: &Vault) -> anyhow::Result<()> {
        let text = self.text()?;
        let is_in_force = |line: &&str| MasterKey::parse_all(line).is_ok_and(|keys| vault.is_under(&keys[0]));
        let in_force =
            text.split([',', '\n']).find(is_in_force).context("the key in force is not in the file")?;
        let file = private_file(path, &format!("{}\n{}", MasterKey::generate(), in_force.trim()));
        file.and_then(|file| Ok(file.persist(path)?))
            .map(drop)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn text(&self) -> Result<String, MasterKeyError> {
        match self {
            Self::Variable(text) => Ok(text.clone()),
            Self::File(path) => {
                std::fs::read_to_string(path).map_err(|error| MasterKeyError::Unreadable(path.clone(), error))
            }
        }
    }
}

impl std::fmt::Display for MasterKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable(_) => f.write_str(MASTER_KEY_VARIABLE),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

pub async fn unlock_vault(config: &Config, store: &Store) -> anyhow::Result<Vault> {
    // The database first: another process that starts now writes the file before it sets the database up.
    let (is_new, keys) = (store.master_key_check().await?.is_none(), MasterKeys::of(config));
    if matches!(&keys, MasterKeys::File(path) if !path.exists()) {
        ensure!(
            is_new,
            "this database was set up with a master key that is not here: set {MASTER_KEY_VARIABLE}, or restore {keys}"
        );
        read_or_generate(config, MASTER_KEY_FILE, MasterKey::generate)?;
    }
    keys.read()?;
    let wrong = format!("the master key in {keys} is not the one that this database is under");
    Vault::unlock(Box::new(move || Ok(keys.read()?)), store).await?.context(wrong)
}

/// For a command beside a gateway, which must not take a wrong folder for a new installation.
pub async fn open_existing(config: &Config) -> anyhow::Result<(Store, Vault)> {
    let store = Store::open_as_it_is(&config.database()?).await?;
    let keys = MasterKeys::of(config);
    keys.read().map_err(|why| anyhow!("{why}; this needs the master key"))?;
    let wrong = format!(
        "the master key in {keys} is not the one that this database is under, or no gateway has run on it"
    );
    let vault = Vault::unlock_as_it_is(Box::new(move || Ok(keys.read()?)), &store).await?.context(wrong)?;
    Ok((store, vault))
}

/// Where the admin key is, if the settings give none.
pub fn generated_admin_key_file(config: &Config) -> Option<PathBuf> {
    config.admin_key.is_none().then(|| config.data_dir.join(ADMIN_KEY_FILE))
}

/// `None` once the operator has retired it.
pub fn admin_key(config: &Config) -> anyhow::Result<Option<String>> {
    match config.admin_key.as_ref().and_then(Secret::value) {
        Some("disabled") => Ok(None),
        Some(key) => Ok(Some(key.to_owned())),
        None => {
            let key = read_or_generate(config, ADMIN_KEY_FILE, authn::generate_admin_key)?;
            let path = config.data_dir.join(ADMIN_KEY_FILE);
            ensure!(
                key.len() >= authn::MIN_ADMIN_KEY_LENGTH,
                "the admin key in {} is too short",
                path.display()
            );
            tracing::info!(path = %path.display(), "the admin key is in this file");
            Ok(Some(key))
        }
    }
}

fn read_or_generate(config: &Config, name: &str, generate: fn() -> String) -> anyhow::Result<String> {
    let path = config.data_file(name)?;
    if !path.exists() {
        write_new(&path, &generate()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().to_owned())
}

/// Whole, and readable by its owner alone, before it is moved to `path`.
pub fn private_file(path: &Path, text: &str) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all().map(|()| file)
}

/// If another process was first, its key stands.
fn write_new(path: &Path, key: &str) -> std::io::Result<()> {
    match private_file(path, key)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
