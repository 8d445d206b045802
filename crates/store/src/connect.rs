//! Opening a database, and keeping hold of it.

mod primary;
mod server;
mod url;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Database, PgPool, Postgres, Sqlite, SqlitePool, Transaction};
use tokio::sync::Semaphore;

pub(crate) use self::primary::Primary;
pub(crate) use self::server::Server;
pub use self::url::{PostgresUrl, UrlError};
use crate::{Error, Pool, Store, within};

const SQLITE_OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_CONNECTIONS: u32 = 8;
/// Beside those, for locks and revocations.
const RESERVED_CONNECTIONS: u32 = 2;
/// Bound (Database): Queries at once that may read much of the audit trail. A query whose caller has left counts until it ends.
const MAX_SCANS: usize = 3;
const MAX_LOOKUPS: usize = 2;

pub enum Location {
    Postgres(PostgresUrl),
    Sqlite(PathBuf),
}

/// Every transaction starts here, so that it has the server's deadlines behind any pooler.
pub(crate) trait Transact<DB: Database> {
    async fn transaction(&self) -> Result<Transaction<'static, DB>, sqlx::Error>;
}

impl Transact<Postgres> for PgPool {
    async fn transaction(&self) -> Result<Transaction<'static, Postgres>, sqlx::Error> {
        self.begin_with(server::BEGIN).await
    }
}

impl Transact<Sqlite> for SqlitePool {
    async fn transaction(&self) -> Result<Transaction<'static, Sqlite>, sqlx::Error> {
        self.begin().await
    }
}

impl Location {
    pub fn postgres(url: &str) -> Result<Self, UrlError> {
        PostgresUrl::parse(url, |name| std::env::var(name).ok()).map(Self::Postgres)
    }
}

/// Never shows the password.
impl Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Postgres(url) => write!(f, "the PostgreSQL database {url}"),
            Self::Sqlite(path) => write!(f, "the SQLite database {}", path.display()),
        }
    }
}

impl Store {
    /// Moves SQLite's write-ahead log into its file, which is then whole by itself.
    pub async fn checkpoint(&self) -> Result<(), Error> {
        if let Pool::Sqlite(pool, _) = &self.pool {
            sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(pool).await?;
        }
        Ok(())
    }

    /// Connects, and brings the schema up to date.
    pub async fn open(location: &Location) -> Result<Self, Error> {
        let mut store = Self::connect(location, true).await?;
        store.migrations_applied = store.migrate().await?;
        store.add_weeks().await.map(|()| store)
    }

    /// Changes nothing, so it needs only the right to read.
    pub async fn open_as_it_is(location: &Location) -> Result<Self, Error> {
        if matches!(location, Location::Sqlite(path) if !path.exists()) {
            return Err(Error::Open {
                database: location.to_string(),
                cause: "there is no such file".into(),
            });
        }
        let store = Self::connect(location, false).await?;
        store.require_current_schema().await.map(|()| store)
    }

    /// Moves to new connections, made with the credentials and certificates that `location` has now. It must be the same
    /// database. If they don't work, nothing changes. Queries that are running finish.
    pub async fn reconnect(&self, location: &Location) -> Result<(), Error> {
        let (Pool::Postgres(primary), Location::Postgres(url)) = (&self.pool, location) else {
            return Ok(());
        };
        let replaced = primary.replace_url(url.clone()).await;
        replaced.map_err(|cause| Error::Open { database: location.to_string(), cause: cause.to_string() })
    }

    /// False from when PostgreSQL stops answering or taking writes until a server that does is found.
    pub fn is_reachable(&self) -> bool {
        match &self.pool {
            Pool::Postgres(primary) => primary.is_reachable(),
            Pool::Sqlite(..) => true,
        }
    }

    async fn connect(location: &Location, needs_writes: bool) -> Result<Self, Error> {
        let failed =
            |cause: &dyn Display| Error::Open { database: location.to_string(), cause: cause.to_string() };
        let pool = match location {
            Location::Postgres(url) => {
                let url = PostgresUrl { needs_writes: needs_writes || url.needs_writes, ..url.clone() };
                Pool::Postgres(Primary::find(url).await.map_err(|cause| failed(&cause))?.into())
            }
            Location::Sqlite(path) => {
                let opening = within(SQLITE_OPEN_TIMEOUT, async { Ok(open_sqlite(path).await) });
                let pool = opening.await.map_err(|cause| failed(&cause))?.map_err(|cause| failed(&cause))?;
                // SQLite has one writer at a time, and a lock must outwait the longest.
                let patient = (*pool.connect_options()).clone().busy_timeout(crate::QUERY_TIMEOUT);
                let reserved =
                    pool.options().clone().max_connections(RESERVED_CONNECTIONS).connect_lazy_with(patient);
                Pool::Sqlite(pool, reserved)
            }
        };
        let [scans, lookups] = [MAX_SCANS, MAX_LOOKUPS].map(|turns| Semaphore::new(turns).into());
        Ok(Self {
            pool,
            scans,
            lookups,
            notices: Default::default(),
            is_reserved: false,
            migrations_applied: 0,
            stopping: Semaphore::new(1).into(),
        })
    }
}

async fn open_sqlite(path: &Path) -> Result<SqlitePool, sqlx::Error> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        // What is erased from the audit trail must not linger in free pages.
        .pragma("secure_delete", "on")
        .disable_statement_logging();
    SqlitePoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .connect_with(options)
        .await
}
