mod registry;
mod stops;

use chrono::{DateTime, Utc};
use model::ResourceKind;
use sqlx::QueryBuilder;

pub use self::registry::RegistryRow;
pub use self::stops::{Counters, Stop};
use crate::audit::Append;
use crate::{AuditBatch, Error, PinRow, SkillVersionRow, Store, on_pool};

/// Makes changes take turns on PostgreSQL without holding the row that locks and revocations need.
/// The number is "toolgate" in ASCII.
const POSTGRES_TURN: &str = "SELECT pg_advisory_xact_lock(8390047142196114533)";
/// SQLite needs a transaction to write first.
const SQLITE_TURN: &str = "UPDATE installation SET id = id";

#[derive(Debug, sqlx::FromRow)]
pub struct ResourceRow {
    pub kind: String,
    pub name: String,
    /// Absent if the reader has this revision already.
    pub document: Option<String>,
    #[sqlx(rename = "sealed_secrets")]
    pub encrypted_secrets: Option<Vec<u8>>,
    #[sqlx(rename = "custody")]
    pub ownership: String,
    pub revision: i64,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct KeyRow {
    pub id: String,
    pub service: String,
    pub description: Option<String>,
    pub hash: Vec<u8>,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

#[derive(Debug, sqlx::FromRow)]
pub struct SigningKeyRow {
    pub id: String,
    #[sqlx(rename = "sealed")]
    pub encrypted: Vec<u8>,
    pub signs_from: DateTime<Utc>,
}

#[derive(Debug)]
pub enum Write {
    PutResource {
        kind: ResourceKind,
        name: String,
        document: String,
        encrypted_secrets: Option<Vec<u8>>,
        ownership: String,
    },
    DeleteResource {
        kind: ResourceKind,
        name: String,
    },
    /// Of every user, to this server.
    DeleteConnections(String),
    /// Each replaces the pin that its item had.
    Pin {
        server: String,
        pins: Vec<PinRow>,
    },
    /// Nothing of this server stays accepted.
    RetirePins(String),
    /// No version of this skill stays in force.
    RetireSkill(String),
    AddSkillVersion {
        version: SkillVersionRow,
        files: String,
    },
    AddKey(KeyRow),
    AddSigningKey(SigningKeyRow),
    DeleteSigningKey(String),
    AddAuditKey {
        id: String,
        encrypted: Vec<u8>,
    },
    /// JSON: the resources of the operator's file, as the records beside this describe them.
    NoteFile(String),
    /// The check value of the master key that encrypts from now on.
    SwitchMasterKey([u8; 32]),
}

impl Store {
    pub async fn revision(&self) -> Result<i64, Error> {
        on_pool!(self, |pool| sqlx::query_scalar("SELECT revision FROM installation").fetch_one(pool).await)
    }

    /// Every resource, with the documents of those written after revision `since`.
    pub async fn resources(&self, since: i64) -> Result<Vec<ResourceRow>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_as(
                "SELECT kind, name, CASE WHEN revision > $1 THEN document END AS document, sealed_secrets, custody, revision
                 FROM resources",
            )
            .bind(since)
            .fetch_all(pool)
            .await
        })
    }

    /// As [`Write::NoteFile`] last gave them.
    pub async fn file_resources(&self) -> Result<Option<String>, Error> {
        on_pool!(self, |pool| sqlx::query_scalar("SELECT file_resources FROM installation")
            .fetch_one(pool)
            .await)
    }

    /// The keys made or revoked after revision `since`.
    pub async fn keys(&self, since: i64) -> Result<Vec<KeyRow>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_as("SELECT * FROM api_keys WHERE revision > $1").bind(since).fetch_all(pool).await
        })
    }

    /// Oldest first.
    pub async fn signing_keys(&self) -> Result<Vec<SigningKeyRow>, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT * FROM signing_keys ORDER BY signs_from, id")
            .fetch_all(pool)
            .await)
    }

    pub async fn master_key_check(&self) -> Result<Option<Vec<u8>>, Error> {
        on_pool!(self, |pool| sqlx::query_scalar("SELECT master_key_check FROM installation")
            .fetch_one(pool)
            .await)
    }

    /// Records `check` unless another replica was first, and returns the one that stands.
    pub async fn claim_master_key_check(&self, check: &[u8]) -> Result<Vec<u8>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_scalar(
                "UPDATE installation SET master_key_check = COALESCE(master_key_check, $1)
                 RETURNING master_key_check",
            )
            .bind(check)
            .fetch_one(pool)
            .await
        })
    }

    /// Commits the writes together with their audit records, as the revision after `based_on`. Returns
    /// false, having changed nothing, if another change came first.
    pub async fn commit(&self, based_on: i64, writes: &[Write], records: &AuditBatch) -> Result<bool, Error> {
        let revision = based_on + 1;
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            let turn = if self.is_postgres() { POSTGRES_TURN } else { SQLITE_TURN };
            sqlx::query(turn).execute(&mut *transaction).await?;
            let latest: i64 =
                sqlx::query_scalar("SELECT revision FROM installation").fetch_one(&mut *transaction).await?;
            if latest != based_on {
                return Ok(false);
            }
            transaction.append(records).await?;
            for write in writes {
                let statement = match write {
                    Write::PutResource { kind, name, document, encrypted_secrets, ownership } => sqlx::query(
                        "INSERT INTO resources (kind, name, document, sealed_secrets, revision, custody)
                         VALUES ($1, $2, $3, $4, $5, $6)
                         ON CONFLICT (kind, name)
                         DO UPDATE SET document = $3, sealed_secrets = $4, revision = $5, custody = $6",
                    )
                    .bind(kind.as_str())
                    .bind(name)
                    .bind(document)
                    .bind(encrypted_secrets)
                    .bind(revision)
                    .bind(ownership),
                    Write::DeleteResource { kind, name } => {
                        if *kind == ResourceKind::Server {
                            let forget = sqlx::query("DELETE FROM catalogs WHERE server = $1");
                            forget.bind(name).execute(&mut *transaction).await?;
                        }
                        sqlx::query("DELETE FROM resources WHERE kind = $1 AND name = $2")
                            .bind(kind.as_str())
                            .bind(name)
                    }
                    Write::DeleteConnections(server) => {
                        sqlx::query("DELETE FROM connections WHERE server = $1").bind(server)
                    }
                    Write::Pin { server, pins } => {
                        for some in pins.chunks(crate::ROWS_IN_A_STATEMENT) {
                            let mut insert = QueryBuilder::new(
                                "INSERT INTO pins (id, server, item_key, hash, summary, definition, is_current, revision)",
                            );
                            insert.push_values(some, |mut row, pin| {
                                row.push_bind(pin.id)
                                    .push_bind(server)
                                    .push_bind(&pin.item_key)
                                    .push_bind(&pin.hash);
                                row.push_bind(&pin.summary).push_bind(&pin.definition);
                                row.push_bind(pin.is_current).push_bind(revision);
                            });
                            insert.build().execute(&mut *transaction).await?;
                        }
                        sqlx::query(
                            "UPDATE pins SET is_current = false WHERE server = $1 AND is_current AND revision < $2
                             AND item_key IN (SELECT item_key FROM pins WHERE revision = $2)",
                        )
                        .bind(server)
                        .bind(revision)
                    }
                    Write::RetirePins(server) => sqlx::query(
                        "UPDATE pins SET is_current = false, revision = $2 WHERE server = $1 AND is_current",
                    )
                    .bind(server)
                    .bind(revision),
                    Write::RetireSkill(skill) => sqlx::query(
                        "UPDATE skill_versions SET is_current = false WHERE skill = $1 AND is_current",
                    )
                    .bind(skill),
                    Write::AddSkillVersion { version, files } => sqlx::query(
                        "INSERT INTO skill_versions (skill, number, digest, summary, is_current, files)
                         VALUES ($1, $2, $3, $4, $5, $6)",
                    )
                    .bind(&version.skill)
                    .bind(version.number)
                    .bind(&version.digest)
                    .bind(&version.summary)
                    .bind(version.is_current)
                    .bind(files),
                    Write::AddKey(key) => sqlx::query(
                        "INSERT INTO api_keys
                             (id, service, description, hash, created_at, expires_at, revoked_at, revision)
                         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                    )
                    .bind(&key.id)
                    .bind(&key.service)
                    .bind(&key.description)
                    .bind(&key.hash)
                    .bind(key.created_at)
                    .bind(key.expires_at)
                    .bind(key.revoked_at)
                    .bind(revision),
                    Write::AddSigningKey(key) => {
                        sqlx::query("INSERT INTO signing_keys (id, sealed, signs_from) VALUES ($1, $2, $3)")
                            .bind(&key.id)
                            .bind(&key.encrypted)
                            .bind(key.signs_from)
                    }
                    Write::DeleteSigningKey(id) => {
                        sqlx::query("DELETE FROM signing_keys WHERE id = $1").bind(id)
                    }
                    Write::AddAuditKey { id, encrypted } => {
                        sqlx::query("INSERT INTO audit_keys VALUES ($1, $2)").bind(id).bind(encrypted)
                    }
                    Write::NoteFile(json) => {
                        sqlx::query("UPDATE installation SET file_resources = $1").bind(json)
                    }
                    Write::SwitchMasterKey(check) => {
                        sqlx::query("UPDATE installation SET master_key_check = $1").bind(check.as_slice())
                    }
                };
                statement.execute(&mut *transaction).await?;
            }
            // Last, since locks and revocations wait for this row until the commit.
            let advance = sqlx::query("UPDATE installation SET revision = $1 WHERE revision = $2");
            if advance.bind(revision).bind(based_on).execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            transaction.commit().await.map(|()| true)
        })
    }
}
