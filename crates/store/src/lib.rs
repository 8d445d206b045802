//! All SQL, for PostgreSQL and SQLite.

mod activity;
mod approvals;
mod audit;
mod catalogs;
mod configuration;
mod connect;
mod counts;
mod delegations;
mod embeddings;
mod encrypted;
mod expiry;
mod idempotency;
mod jobs;
mod messages;
mod notices;
mod oauth_records;
mod pins;
mod principals;
mod results;
mod schema;
mod sessions;
mod skills;
mod sql;
mod uptime;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use sqlx::SqlitePool;
use sqlx::migrate::MigrateError;
use tokio::sync::Semaphore;

pub use approvals::{ApprovalRow, Transition};
pub use audit::{
    AuditAppender, AuditBatch, BlockRow, Content, LastUse, Order, OutcomeRow, Reason, Sealing, SealingState,
    ShadowRow, SinkRow, StampedRow, StatsRow, UsageRow,
};
pub use configuration::{Counters, KeyRow, RegistryRow, ResourceRow, SigningKeyRow, Stop, Write};
pub use connect::{Location, PostgresUrl, UrlError};
pub use counts::{Count, CountKey};
pub use delegations::{Delegation, DelegationFilter, DelegationRow, NewDelegation};
pub use encrypted::EncryptedColumn;
pub use idempotency::KeyedCall;
pub use notices::{Follower, Topic};
pub use oauth_records::RecordRow;
pub use pins::PinRow;
pub use sessions::SessionRow;
pub use skills::SkillVersionRow;
pub use uptime::UptimeCounter;

/// A stalled database must not hold its callers for ever.
///
/// Bound (Database): A query.
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
/// For a query that may have to read much of the audit trail.
///
/// Bound (Database): A query that may read much of the audit trail.
const SCAN_TIMEOUT: Duration = Duration::from_secs(60);
/// Far below what either database allows in parameters.
const ROWS_IN_A_STATEMENT: usize = 500;

#[derive(Clone, Debug)]
pub struct Store {
    pool: Pool,
    /// Turns for searching the audit trail. With `lookups`, they leave connections for locks, sign-ins and calls.
    scans: Arc<Semaphore>,
    /// Turns for reading its records by id, so that no search holds up the sink.
    lookups: Arc<Semaphore>,
    notices: Arc<notices::Notices>,
    /// Whether its queries take the connections that are kept for locks and revocations.
    is_reserved: bool,
    /// The turn to write a lock or a revocation, which leaves a reserved connection free to read.
    stopping: Arc<Semaphore>,
    migrations_applied: usize,
}

#[derive(Clone, Debug)]
enum Pool {
    Postgres(Arc<connect::Primary>),
    /// The second has the reserved connections.
    Sqlite(SqlitePool, SqlitePool),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open {database}: {cause}")]
    Open { database: String, cause: String },
    #[error("cannot migrate the database: {0}")]
    Migrate(MigrateError),
    #[error("{0}")]
    Refused(&'static str),
    #[error("the database failed: {0}{advice}", advice = self.advice())]
    Query(sqlx::Error),
    #[error("the database did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the query took over {SCAN_TIMEOUT:?}; narrow it by time, principal, server or tool")]
    TooBroad,
    #[error("the database holds a value that this version can't read: {0}")]
    Unreadable(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Query(error)
    }
}

impl Error {
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }

    /// Whether PostgreSQL refused for want of a right.
    pub fn is_forbidden(&self) -> bool {
        self.has_code("42501")
    }

    /// A migration without `--grant` leaves the gateway's role with no rights on what it made.
    fn advice(&self) -> &'static str {
        match self.is_forbidden() {
            true => {
                "; if this is the gateway's role, run `toolgate migrate --grant ROLE` as the database's owner"
            }
            false => "",
        }
    }

    fn has_code(&self, code: &str) -> bool {
        let (Self::Query(error)
        | Self::Migrate(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _))) = self
        else {
            return false;
        };
        error.as_database_error().and_then(|error| error.code()).is_some_and(|given| given == code)
    }
}

impl Store {
    pub fn is_postgres(&self) -> bool {
        matches!(self.pool, Pool::Postgres(_))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, sqlx::Error>>) -> Result<T, Error> {
    Ok(tokio::time::timeout(limit, work).await.map_err(|_| Error::Timeout(limit))??)
}

/// A query's future is large and deeply nested, which every caller's would otherwise be too.
fn erased<'a, T>(work: impl Future<Output = T> + Send + 'a) -> Pin<Box<dyn Future<Output = T> + Send + 'a>> {
    Box::pin(work)
}

/// Compiles one query body for each database, and runs it under [`QUERY_TIMEOUT`].
///
/// A statement with `persistent(false)` must be in a `pool.transaction()`. It is parsed and run in two round trips,
/// between which a pooler could otherwise put another client's statement in its place.
macro_rules! on_pool {
    ($store:expr, |$pool:ident| $body:expr) => {
        $crate::on_pool!($store, $crate::QUERY_TIMEOUT, |$pool| $body)
    };
    ($store:expr, $timeout:expr, |$pool:ident| $body:expr) => {
        $crate::within(
            $timeout,
            $crate::erased(async {
                #[allow(unused_imports)]
                use $crate::connect::Transact as _;
                match &$store.pool {
                    $crate::Pool::Postgres(primary) => {
                        let server = primary.server().await?;
                        let $pool = if $store.is_reserved { &server.reserved } else { &server.pool };
                        server.run(async { $body }).await
                    }
                    $crate::Pool::Sqlite(ordinary, reserved) => {
                        let $pool = if $store.is_reserved { reserved } else { ordinary };
                        $body
                    }
                }
            }),
        )
        .await
    };
}
pub(crate) use on_pool;
