//! The two keys that a gateway starts from: given by the operator, or generated into `data_dir`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use identity::MasterKey;
use model::Secret;
use store::Store;

use crate::config::Config;

const MASTER_KEY_VARIABLE: &str = "TOOLGATE_MASTER_KEY";
const MASTER_KEY_FILE: &str = "master.key";
const ADMIN_KEY_FILE: &str = "admin.key";

pub(super) async fn master_key(config: &Config, store: &Store) -> anyhow::Result<MasterKey> {
    let path = config.data_dir.join(MASTER_KEY_FILE);
    let (text, source) = match std::env::var(MASTER_KEY_VARIABLE).ok().filter(|text| !text.is_empty()) {
        Some(text) => (text, MASTER_KEY_VARIABLE.to_owned()),
        None if !path.exists() && store.master_key_check().await?.is_some() => bail!(
            "this database was set up with a master key that is not here: set {MASTER_KEY_VARIABLE}, or restore {}",
            path.display()
        ),
        None => (read_or_generate(config, MASTER_KEY_FILE, MasterKey::generate)?, path.display().to_string()),
    };
    let key = MasterKey::parse(&text).map_err(|why| anyhow!("{source}: {why}"))?;
    ensure!(
        store.claim_master_key_check(&key.check_value()).await? == key.check_value(),
        "the master key in {source} is not the one that this database was set up with"
    );
    Ok(key)
}

/// `None` once the operator has retired it.
pub(super) fn admin_key(config: &Config) -> anyhow::Result<Option<String>> {
    match config.admin_key.as_ref().and_then(Secret::value) {
        Some("disabled") => Ok(None),
        Some(key) => Ok(Some(key.to_owned())),
        None => {
            let key = read_or_generate(config, ADMIN_KEY_FILE, identity::generate_admin_key)?;
            let path = config.data_dir.join(ADMIN_KEY_FILE);
            ensure!(
                key.len() >= identity::MIN_ADMIN_KEY_LENGTH,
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
        write_new(&config.data_dir, &path, &generate())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().to_owned())
}

/// The file appears whole and readable by its owner alone. If another process was first, its key stands.
fn write_new(folder: &Path, path: &Path, key: &str) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
