use anyhow::ensure;
use config::ConfigArg;
use config::root_keys::{MasterKeys, open_existing};
use store::Store;
use vault::{MasterKey, Vault};

use crate::output::print;

#[derive(clap::Args)]
pub struct Rotate {
    /// Which key to change
    key: Key,
    #[command(flatten)]
    file: ConfigArg,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Key {
    /// Encrypt all that is stored under a new master key: the first in TOOLGATE_MASTER_KEY=NEW,OLD, or else a generated one
    #[value(name = "master-key")]
    Master,
    /// Replace the keys that sign tokens, at once, as after a leak. Clients refresh by themselves
    #[value(name = "signing-key")]
    Signing,
    /// Sign the audit trail with a new key from now on. The old ones stay good for what they signed
    #[value(name = "audit-key")]
    Audit,
}

impl Rotate {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = self.file.settings()?;
        let (store, vault) = open_existing(&config).await?;
        store.add_weeks().await?;
        match self.key {
            Key::Master => rotate_master_key(&MasterKeys::of(&config), &store, vault).await,
            Key::Audit => {
                vault.rotate_audit_key(&store).await?;
                let keys: Vec<_> =
                    vault.audit_signer().public_keys().iter().map(ToString::to_string).collect();
                print(format_args!(
                    "The last of these signs the audit trail from now on:\n{}",
                    keys.join("\n")
                ))
            }
            Key::Signing => {
                authn::replace_signing_keys(&vault, &store).await?;
                print("A new key signs from now on, and what the old ones signed is refused.")
            }
        }
    }
}

async fn rotate_master_key(source: &MasterKeys, store: &Store, vault: Vault) -> anyhow::Result<()> {
    let switch = async |key: &MasterKey| vault::switch_master_key(&vault, store, key).await;
    match source {
        MasterKeys::Variable(_) => ensure!(
            source.read()?.len() > 1,
            "{source} holds one key. Start every replica with {source}=NEW,OLD, then run this with the same value"
        ),
        // With a new key already first, an earlier run was interrupted before it took effect.
        MasterKeys::File(path) if vault.is_under(&source.read()?[0]) => {
            // One that was interrupted later has left values under the key that is about to be dropped.
            switch(&source.read()?[0]).await?;
            source.add_new(path, &vault)?;
        }
        MasterKeys::File(_) => {}
    }
    let (moved, unreadable) = switch(&source.read()?[0]).await?;
    for owner in &unreadable {
        eprintln!("warning: no key in {source} opens the secret of {owner}");
    }
    print(format_args!(
        "The database is under the first key in {source}; {moved} values were encrypted again. Back that key up.\n\
         The old key now serves only open sessions, tasks and earlier backups."
    ))
}
