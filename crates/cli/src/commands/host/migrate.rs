use config::ConfigArg;

use crate::output::{print, remark};

#[derive(clap::Args)]
pub struct Migrate {
    /// Also give this PostgreSQL role what `serve` needs: no DDL, and no way to change an audit record
    #[arg(long, value_name = "ROLE")]
    grant: Option<String>,
    #[command(flatten)]
    file: ConfigArg,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let store = self.file.settings()?.open_store().await?;
        let state = match store.migrations_applied() {
            0 => "The database is up to date".into(),
            1 => "Applied 1 migration. The database is now up to date".into(),
            count => format!("Applied {count} migrations. The database is now up to date"),
        };
        if let Some(role) = self.grant {
            store.grant_serving(&role).await?;
            return print(format_args!("{state}, and `{role}` may serve from it."));
        }
        print(format_args!("{state}."))?;
        if store.is_postgres() && store.migrations_applied() > 0 {
            remark("If the gateway connects as a restricted role, run this again with --grant ROLE.");
        }
        Ok(())
    }
}
