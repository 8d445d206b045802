//! What waits to go into the chain, and moving it there.

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, QueryBuilder};
use uuid::Uuid;

use super::BlockRow;
use crate::sql::bound;
use crate::{Error, ROWS_IN_A_STATEMENT, Store, on_pool};

/// Entries for the chain, with a gateway's stamp on them.
#[derive(Debug, Default, sqlx::FromRow)]
pub struct StampedRow {
    pub id: Uuid,
    pub entries: Vec<u8>,
    pub stamp: Vec<u8>,
}

pub struct SealingState {
    pub round: i64,
    pub keys: i64,
    /// Oldest first.
    pub batches: Vec<StampedRow>,
    /// Calls that are past their time, with no outcome that has been sealed.
    pub overdue: Vec<StampedRow>,
}

/// One round's changes.
#[derive(Default)]
pub struct Sealing {
    pub taken_batches: Vec<Uuid>,
    /// Each with its due time.
    pub opened: Vec<(StampedRow, DateTime<Utc>)>,
    pub closed: Vec<Uuid>,
    pub abandoned: Vec<Uuid>,
    pub blocks: Vec<BlockRow>,
}

impl Store {
    /// Oldest first.
    pub async fn audit_keys(&self) -> Result<Vec<(String, Vec<u8>)>, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT id, sealed FROM audit_keys ORDER BY id")
            .fetch_all(pool)
            .await)
    }

    /// The round is read first, so all else is as of that round if it is still the one at the commit.
    pub async fn sealing_state(&self, limit: usize) -> Result<SealingState, Error> {
        let (round, keys) = on_pool!(self, |pool| {
            sqlx::query_as("SELECT round, (SELECT count(*) FROM audit_keys) FROM audit_sealer")
                .fetch_one(pool)
                .await
        })?;
        // A replica whose clock is ahead must not take the others' running calls for abandoned.
        let now = self.agreed_time().await?;
        let overdue = on_pool!(self, |pool| {
            let query = sqlx::query_as(
                "SELECT * FROM audit_open WHERE due < $1 AND NOT is_abandoned ORDER BY due LIMIT $2",
            );
            query.bind(now).bind(limit as i64).fetch_all(pool).await
        })?;
        Ok(SealingState { round, keys, overdue, batches: self.unsealed_batches(Uuid::nil(), limit).await? })
    }

    /// When the latest checkpoint was signed, by the clock of the replica that did it.
    pub async fn last_signed_at(&self) -> Result<Option<DateTime<Utc>>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar(
                "SELECT coalesce(signed_at, (SELECT time FROM audit_blocks ORDER BY number DESC LIMIT 1)) FROM audit_sealer",
            );
            query.fetch_one(pool).await
        })
    }

    /// The id of the commit that has waited longest for the chain. It starts with the commit's time.
    pub async fn oldest_unsealed(&self) -> Result<Option<Uuid>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_scalar("SELECT id FROM audit_unsealed ORDER BY id LIMIT 1").fetch_optional(pool).await
        })
    }

    pub async fn unsealed_batches(&self, after: Uuid, limit: usize) -> Result<Vec<StampedRow>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_as("SELECT * FROM audit_unsealed WHERE id > $1 ORDER BY id LIMIT $2");
            query.bind(after).bind(limit as i64).fetch_all(pool).await
        })
    }

    /// Those that are not in the chain.
    pub async fn open_calls(&self) -> Result<Vec<StampedRow>, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT * FROM audit_open WHERE NOT is_abandoned")
            .fetch_all(pool)
            .await)
    }

    /// False, having changed nothing, if another replica ended `round` first.
    pub async fn seal(&self, round: i64, sealing: &Sealing) -> Result<bool, Error> {
        let by_ids = [
            ("DELETE FROM audit_unsealed", &sealing.taken_batches),
            ("DELETE FROM audit_open", &sealing.closed),
            ("UPDATE audit_open SET is_abandoned = true", &sealing.abandoned),
        ];
        let by_ids = by_ids.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(start, ids)| {
            let mut parameters = self.parameters();
            (format!("{start} WHERE id IN {}", parameters.ids(ids)), parameters)
        });
        let by_ids: Vec<_> = by_ids.collect();
        let signed_at = (!sealing.blocks.is_empty()).then(Utc::now);
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            let advance = sqlx::query(
                "UPDATE audit_sealer SET round = $1 + 1, signed_at = coalesce($2, signed_at) WHERE round = $1",
            );
            if advance.bind(round).bind(signed_at).execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for (sql, parameters) in &by_ids {
                // These tables swell and empty so fast that no plan stays right.
                let statement =
                    bound!(sqlx::query(AssertSqlSafe(sql.as_str())), parameters).persistent(false);
                statement.execute(&mut *transaction).await?;
            }
            for some in sealing.opened.chunks(ROWS_IN_A_STATEMENT) {
                let mut insert = QueryBuilder::new("INSERT INTO audit_open ");
                insert.push_values(some, |mut row, (open, due)| {
                    row.push_bind(open.id)
                        .push_bind(&open.entries)
                        .push_bind(&open.stamp)
                        .push_bind(due)
                        .push("false");
                });
                insert
                    .push(" ON CONFLICT DO NOTHING")
                    .build()
                    .persistent(false)
                    .execute(&mut *transaction)
                    .await?;
            }
            for BlockRow { number, sequence, time, oldest, hash, key, signature, entries } in &sealing.blocks
            {
                let insert = sqlx::query("INSERT INTO audit_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8)");
                let insert = insert.bind(number).bind(sequence).bind(time).bind(oldest);
                insert.bind(hash).bind(key).bind(signature).bind(entries).execute(&mut *transaction).await?;
            }
            transaction.commit().await.map(|()| true)
        })
    }
}
