//! Migrations, and the rights of a gateway that does not own its database.

use std::sync::LazyLock;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{AssertSqlSafe, Connection, Executor};

use crate::connect::{Server, Transact};
use crate::{Error, Pool, Store, on_pool};

static POSTGRES: LazyLock<Migrator> = LazyLock::new(|| {
    let mut migrator = sqlx::migrate!("../../migrations/postgres");
    // Its own lock belongs to a session, which a pooler in transaction mode would hand to someone else.
    migrator.set_locking(false);
    migrator
});
static SQLITE: Migrator = sqlx::migrate!("../../migrations/sqlite");

/// A migration has no deadline, and sees what the replica that had the lock before it did.
const BEGIN_MIGRATION: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;
    SELECT pg_advisory_xact_lock(hashtext('toolgate_migrations'))";
/// The second migration updates this table, which fails under a publication until it has the identity that a later one gives.
const BEFORE_SECOND_MIGRATION: &str = "ALTER TABLE audit_sink REPLICA IDENTITY FULL";

const APPEND_ONLY: [&str; 6] =
    ["audit_events", "audit_outcomes", "audit_arguments", "audit_results", "audit_reasons", "audit_blocks"];

const OF_A_LATER_VERSION: &str =
    "the database has been migrated by a later version of Toolgate; run that one, or restore a backup";

/// How a database's migrations compare with this version's.
enum Schema {
    Current,
    Empty { missing: usize },
    Earlier { missing: usize },
    Later,
    Other,
}

impl Store {
    /// How many migrations the database lacked when it was opened.
    pub fn migrations_applied(&self) -> usize {
        self.migrations_applied
    }

    pub(crate) async fn require_current_schema(&self) -> Result<(), Error> {
        Err(Error::Refused(match self.schema().await? {
            Schema::Current => return Ok(()),
            Schema::Earlier { .. } => {
                "the database is of an earlier version of Toolgate; back it up, and run `toolgate migrate`"
            }
            Schema::Later => OF_A_LATER_VERSION,
            Schema::Empty { .. } | Schema::Other => {
                "the database is empty or of another version; is it the right one?"
            }
        }))
    }

    async fn schema(&self) -> Result<Schema, Error> {
        let (migrator, exists) = match self.pool {
            Pool::Postgres(_) => (&*POSTGRES, "SELECT to_regclass('_sqlx_migrations') IS NOT NULL"),
            Pool::Sqlite(..) => {
                (&SQLITE, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = '_sqlx_migrations'")
            }
        };
        let applied: Vec<Vec<u8>> =
            on_pool!(self, |pool| match sqlx::query_scalar(exists).fetch_one(pool).await? {
                true =>
                    sqlx::query_scalar("SELECT checksum FROM _sqlx_migrations WHERE success ORDER BY version")
                        .fetch_all(pool)
                        .await,
                false => Ok(Vec::new()),
            })?;
        let agrees = applied.iter().zip(migrator.iter()).all(|(applied, known)| **applied == *known.checksum);
        Ok(match migrator.iter().count().checked_sub(applied.len()) {
            _ if !agrees => Schema::Other,
            None => Schema::Later,
            Some(0) => Schema::Current,
            Some(missing) if applied.is_empty() => Schema::Empty { missing },
            Some(missing) => Schema::Earlier { missing },
        })
    }

    /// Gives the number of migrations that were missing. With none, it needs no right to DDL.
    pub(crate) async fn migrate(&self) -> Result<usize, Error> {
        let migrating = async {
            let missing = match self.schema().await? {
                Schema::Current => return Ok(0),
                Schema::Empty { missing } | Schema::Earlier { missing } => missing,
                Schema::Later => return Err(Error::Refused(OF_A_LATER_VERSION)),
                // The migrator says what is wrong with it.
                Schema::Other => 0,
            };
            match &self.pool {
                Pool::Postgres(primary) => migrate_postgres(&*primary.server().await?).await,
                Pool::Sqlite(pool, _) => {
                    // The migrator takes no lock on SQLite, so another process could be half-way.
                    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
                    match SQLITE.run(&mut *transaction).await {
                        Ok(()) => Ok(transaction.commit().await?),
                        failed => failed,
                    }
                }
            }
            .map(|()| missing)
            .map_err(Error::Migrate)
        };
        migrating.await.map_err(|error| match error.is_forbidden() {
            true => Error::Refused(
                "this role may not read or update the schema: as the database's owner, run `toolgate migrate --grant ROLE`",
            ),
            false if matches!(error, Error::Migrate(MigrateError::VersionMissing(_))) => {
                Error::Refused(OF_A_LATER_VERSION)
            }
            false => error,
        })
    }

    /// Gives a role all that `serve` needs, which is no DDL and no way to change an audit record.
    pub async fn grant_serving(&self, role: &str) -> Result<(), Error> {
        let Pool::Postgres(primary) = &self.pool else { return Err(Error::Refused("SQLite has no roles")) };
        let mut transaction = primary.server().await?.pool.transaction().await?;
        let (role, schema, is_owner): (String, String, bool) = sqlx::query_as(
            "SELECT quote_ident($1), quote_ident(current_schema), pg_has_role($1, relowner, 'MEMBER')
             FROM pg_class WHERE oid = 'audit_events'::regclass",
        )
        .bind(role)
        .fetch_one(&mut *transaction)
        .await?;
        if is_owner {
            return Err(Error::Refused(
                "that role has the owner's rights, so no grant can restrict it; make another",
            ));
        }
        let tables: Vec<String> = sqlx::query_scalar(
            "SELECT quote_ident(relname) FROM pg_class WHERE relnamespace = current_schema::regnamespace
             AND relkind IN ('r', 'p') AND NOT relispartition",
        )
        .fetch_all(&mut *transaction)
        .await?;
        let mut script = format!(
            "REVOKE ALL ON ALL TABLES IN SCHEMA {schema} FROM {role}; GRANT USAGE ON SCHEMA {schema} TO {role};
             GRANT EXECUTE ON FUNCTION audit_add_week TO {role};"
        );
        for table in tables {
            let rights = match table.as_str() {
                "_sqlx_migrations" => "SELECT",
                "audit_keys" => "SELECT, INSERT, UPDATE",
                table if APPEND_ONLY.contains(&table) => "SELECT, INSERT",
                _ => "SELECT, INSERT, UPDATE, DELETE",
            };
            script += &format!("GRANT {rights} ON {table} TO {role};");
        }
        sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}

async fn migrate_postgres(server: &Server) -> Result<(), MigrateError> {
    let mut connection = server.connect().await?;
    for version in POSTGRES.iter().map(|migration| migration.version) {
        let mut transaction = connection.begin_with(BEGIN_MIGRATION).await?;
        if version == 2 {
            transaction.execute(BEFORE_SECOND_MIGRATION).await?;
        }
        POSTGRES.run_to(version, &mut *transaction).await?;
        transaction.commit().await?;
    }
    Ok(connection.close().await?)
}
