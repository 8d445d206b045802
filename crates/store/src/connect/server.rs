//! The one PostgreSQL server that is in use, and how it is chosen among a URL's hosts.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::CertificateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgExecutor, PgPool, Row};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::url::{Host, PostgresUrl};
use super::{ACQUIRE_TIMEOUT, MAX_CONNECTIONS};
use crate::QUERY_TIMEOUT;

/// An idle connection that takes longer to answer is replaced, while its caller still has time for that.
const IDLE_CHECK_TIMEOUT: Duration = Duration::from_secs(1);
/// The server ends what a gateway has given up on: a query, or a transaction that holds locks.
/// Compiling a query over many partitions takes longer than running it.
const SESSION_SETTINGS: &str =
    "SET statement_timeout = '65s'; SET idle_in_transaction_session_timeout = '15s'; SET jit = off";
/// The same for one transaction, which is all that lasts behind a pooler in transaction mode.
pub(super) const BEGIN: &str = "BEGIN; SET LOCAL statement_timeout = '65s';
    SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL jit = off";
/// A prepared statement exists already, or does not exist.
const MISPLACED_STATEMENT: [&str; 2] = ["42P05", "26000"];

pub(crate) struct Server {
    pub pool: PgPool,
    /// For locks and revocations.
    pub reserved: PgPool,
    pub place: Place,
    /// Cancelled once the gateway has given up on this server.
    pub lost: CancellationToken,
    pub session: Arc<Session>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Place {
    /// Its position in the URL.
    pub host: usize,
    /// None for a socket.
    pub address: Option<IpAddr>,
}

/// What holds for every connection to a server.
pub(crate) struct Session {
    /// A pooler gives each transaction whichever of its connections is free, so `SET` and `LISTEN` would reach others.
    pub is_shared: bool,
    needs_writes: bool,
    pub turned_read_only: Notify,
}

/// Why one address will not do.
#[derive(Debug, thiserror::Error)]
enum Unfit {
    #[error("no answer within {0:?}")]
    Silent(Duration),
    #[error("it is read-only, as a standby is, and the gateway must write")]
    ReadOnly,
    #[error("its encoding is {0}; create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error(
        "it is a pooler in transaction mode that does not keep prepared statements; use session mode, \
         or PgBouncer 1.21 or later with max_prepared_statements = 200"
    )]
    NoPreparedStatements,
    #[error(
        "{0}; the name is checked whenever the certificate is, also with sslmode=verify-ca, so give a name that \
         the certificate has as `host`, and the address as `hostaddr`"
    )]
    OtherName(CertificateError),
    #[error(transparent)]
    Lookup(io::Error),
    #[error(transparent)]
    Driver(#[from] sqlx::Error),
}

impl Unfit {
    fn on_connecting(error: sqlx::Error) -> Self {
        let sqlx::Error::Io(cause) = &error else { return error.into() };
        match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(
                why @ (CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }),
            )) => Self::OtherName(why.clone()),
            _ => error.into(),
        }
    }
}

/// What was wrong with each address.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub(crate) struct NoServer(Vec<String>);

impl Server {
    /// The first that will do. The one at `last` is tried before the others, so that an old primary that comes back
    /// does not take over from the new.
    pub(super) async fn find(url: &PostgresUrl, last: Option<Place>) -> Result<Self, NoServer> {
        let (mut hosts, mut causes) = (Vec::from_iter(url.hosts.iter().enumerate()), Vec::new());
        hosts.sort_by_key(|(index, _)| last.is_none_or(|last| last.host != *index));
        let (limit, silent) = (url.connect_timeout, || Unfit::Silent(url.connect_timeout));
        for (index, host) in hosts {
            let label = if url.hosts.len() > 1 { format!("{host}: ") } else { String::new() };
            let found = timeout(limit, addresses(host)).await;
            let found = found.map_err(|_| silent()).and_then(|found| found.map_err(Unfit::Lookup));
            let mut addresses =
                found.inspect_err(|why| causes.push(format!("{label}{why}"))).unwrap_or_default();
            addresses.sort_by_key(|address| last.is_none_or(|last| last.address != *address));
            for &address in &addresses {
                let options = address.into_iter().fold(host.options.clone(), PgConnectOptions::hostaddr);
                match timeout(limit, examine(&options, url.needs_writes))
                    .await
                    .unwrap_or_else(|_| Err(silent()))
                {
                    Ok(session) => {
                        return Ok(Self::new(options, Place { host: index, address }, session.into()));
                    }
                    Err(why) => causes.push(match address.filter(|_| addresses.len() > 1) {
                        Some(address) => format!("{label}at {address}, {why}"),
                        None => format!("{label}{why}"),
                    }),
                }
            }
        }
        Err(NoServer(causes))
    }

    fn new(options: PgConnectOptions, place: Place, session: Arc<Session>) -> Self {
        let (for_new, for_idle) = (session.clone(), session.clone());
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .after_connect(move |connection, _| {
                let session = for_new.clone();
                Box::pin(async move { session.begin(connection).await })
            })
            // The pool's own tests have no deadline, so a connection that died without a word would keep its place.
            .test_before_acquire(false)
            .before_acquire(move |connection, _| {
                let session = for_idle.clone();
                Box::pin(async move {
                    timeout(IDLE_CHECK_TIMEOUT, session.check(connection))
                        .await
                        .map_err(timed_out)?
                        .map(|()| true)
                })
            })
            .after_release(|connection, _| {
                Box::pin(async {
                    timeout(QUERY_TIMEOUT, connection.ping()).await.map_err(timed_out)?.map(|()| true)
                })
            });
        let reserved =
            pool.clone().max_connections(super::RESERVED_CONNECTIONS).connect_lazy_with(options.clone());
        Self {
            pool: pool.connect_lazy_with(options),
            reserved,
            place,
            lost: CancellationToken::new(),
            session,
        }
    }

    /// A connection outside the pool.
    pub async fn connect(&self) -> Result<PgConnection, sqlx::Error> {
        let mut connection = self.pool.connect_options().connect().await?;
        self.session.begin(&mut connection).await.map(|()| connection)
    }

    /// Ends `work` early if the server is lost, since one that has vanished closes no socket.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T, sqlx::Error>>) -> Result<T, sqlx::Error> {
        let lost = || Err(io::Error::new(ErrorKind::ConnectionAborted, "the server was lost").into());
        self.lost.run_until_cancelled(work).await.unwrap_or_else(lost)
    }
}

impl Session {
    async fn begin(&self, connection: &mut PgConnection) -> Result<(), sqlx::Error> {
        if !self.is_shared {
            connection.execute(SESSION_SETTINGS).await?;
        }
        self.check(connection).await
    }

    /// Fails unless the connection answers, and can write if it has to.
    pub async fn check(&self, connection: impl PgExecutor<'_>) -> Result<(), sqlx::Error> {
        if is_read_only(connection).await? && self.needs_writes {
            self.turned_read_only.notify_one();
            return Err(io::Error::other(Unfit::ReadOnly).into());
        }
        Ok(())
    }
}

fn timed_out(_: tokio::time::error::Elapsed) -> sqlx::Error {
    io::Error::from(ErrorKind::TimedOut).into()
}

async fn is_read_only(connection: impl PgExecutor<'_>) -> Result<bool, sqlx::Error> {
    Ok(connection.fetch_one("SHOW transaction_read_only").await?.try_get::<&str, _>(0)? == "on")
}

/// One name may stand for a primary and its standbys.
pub(super) async fn addresses(host: &Host) -> io::Result<Vec<Option<IpAddr>>> {
    if host.address.is_some() || host.options.get_socket().is_some() {
        return Ok(vec![host.address]);
    }
    let found = tokio::net::lookup_host((host.options.get_host(), host.options.get_port())).await?;
    Ok(found.map(|address| Some(address.ip())).collect())
}

async fn examine(options: &PgConnectOptions, needs_writes: bool) -> Result<Session, Unfit> {
    let mut first = options.connect().await.map_err(Unfit::on_connecting)?;
    let encoding: String = first.fetch_one("SHOW server_encoding").await?.try_get(0)?;
    // In another encoding, one caller's text could fail everyone's audit batch.
    if encoding != "UTF8" && encoding != "SQL_ASCII" {
        return Err(Unfit::Encoding(encoding));
    }
    if is_read_only(&mut first).await? && needs_writes {
        first.close().await?;
        return Err(Unfit::ReadOnly);
    }
    // A pooler in statement mode says here that it allows none.
    first.begin().await?.commit().await?;
    let mut pair = [first, options.connect().await?];
    let is_shared = share_sessions(&mut pair).await.map_err(|error| {
        match error.as_database_error().and_then(|error| error.code()) {
            Some(code) if MISPLACED_STATEMENT.contains(&&*code) => Unfit::NoPreparedStatements,
            _ => Unfit::Driver(error),
        }
    })?;
    for connection in pair {
        connection.close().await?;
    }
    Ok(Session { is_shared, needs_writes, turned_read_only: Notify::new() })
}

/// A pooler does not tell its mode. But in transaction mode, two clients meet in one server process if it hands out the
/// connection that it got back last, and otherwise a client moves between processes. Either way this prepared
/// statement fails unless the pooler keeps track of it.
async fn share_sessions(pair: &mut [PgConnection; 2]) -> Result<bool, sqlx::Error> {
    let (mut last, mut is_shared) = ([None::<i32>; 2], false);
    for turn in [0, 0, 1, 1, 0, 1, 0, 0, 1, 1] {
        let process = sqlx::query_scalar("SELECT pg_backend_pid()").fetch_one(&mut pair[turn]).await?;
        is_shared |=
            last[turn].replace(process).is_some_and(|before| before != process) || last[0] == last[1];
    }
    Ok(is_shared)
}
