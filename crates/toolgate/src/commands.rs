//! The commands that do one thing and exit.

mod apply;
mod check;
mod delegations;
mod inspect;
mod keys;
mod output;
mod probe;
mod rotate;
mod servers;
mod status;

pub use self::apply::Apply;
pub use self::check::Check;
pub use self::delegations::{Connections, Grants};
pub use self::keys::Keys;
pub use self::output::{print, printable, table};
pub use self::probe::Probe;
pub use self::rotate::Rotate;
pub use self::servers::Servers;
pub use self::status::Status;
use crate::config::ConfigArg;

pub async fn migrate(arg: &ConfigArg) -> anyhow::Result<()> {
    arg.settings()?.open_store().await?;
    print("The database is up to date.")
}
