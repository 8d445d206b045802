//! The commands that do one thing and exit.

mod apply;
mod check;
mod inspect;
mod keys;
mod output;
mod probe;
mod servers;
mod status;

pub use self::apply::Apply;
pub use self::check::Check;
pub use self::keys::Keys;
pub use self::output::{print, printable, table};
pub use self::probe::Probe;
pub use self::servers::Servers;
pub use self::status::Status;
use crate::config::{Config, ConfigArg, Host};

/// Needs none of the resources' secrets, so that it can run as a job of its own.
pub async fn migrate(arg: &ConfigArg) -> anyhow::Result<()> {
    let file = arg.file()?;
    let (config, _) = Config::read(&Host::beside(&file), &file)?;
    config.open_store().await?;
    print("The database is up to date.")
}
