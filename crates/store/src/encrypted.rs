//! Every column that is encrypted under the master key, for moving it to another.

use sqlx::AssertSqlSafe;

use crate::{Error, Store, on_pool};

const PAGE_ROWS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EncryptedColumn {
    Resources,
    SigningKeys,
    Grants,
    Connections,
    OauthRecords,
    Approvals,
    Principals,
    AuditKeys,
}

impl EncryptedColumn {
    pub const ALL: [Self; 8] = [
        Self::Resources,
        Self::SigningKeys,
        Self::Grants,
        Self::Connections,
        Self::OauthRecords,
        Self::Approvals,
        Self::Principals,
        Self::AuditKeys,
    ];

    /// The table, the expression for the owner that a value is bound to, and the column.
    fn place(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Resources => ("resources", "kind || '/' || name", "sealed_secrets"),
            Self::SigningKeys => ("signing_keys", "id", "sealed"),
            Self::Grants => ("grants", "id", "sealed"),
            Self::Connections => ("connections", "id", "sealed"),
            Self::OauthRecords => ("oauth_records", "id", "sealed"),
            Self::Approvals => ("approvals", "id", "sealed"),
            Self::Principals => ("principals", "id", "sealed"),
            Self::AuditKeys => ("audit_keys", "id", "sealed"),
        }
    }
}

impl Store {
    /// Some owners with their values, in order, from the one that follows `after`.
    pub async fn encrypted_values(
        &self,
        place: EncryptedColumn,
        after: &str,
    ) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let (table, owner, column) = place.place();
        let sql = format!(
            "SELECT {owner}, {column} FROM {table} WHERE length({column}) > 0 AND {owner} > $1 ORDER BY 1 LIMIT {PAGE_ROWS}"
        );
        on_pool!(self, |pool| sqlx::query_as(AssertSqlSafe(sql.as_str())).bind(after).fetch_all(pool).await)
    }

    /// Each change is an owner, its old value and its new one. A value that was written meanwhile is left as it is.
    pub async fn reencrypt(
        &self,
        place: EncryptedColumn,
        changes: &[(&str, &[u8], Vec<u8>)],
    ) -> Result<(), Error> {
        let (table, owner, column) = place.place();
        let sql = format!("UPDATE {table} SET {column} = $3 WHERE {owner} = $1 AND {column} = $2");
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            for (owner, old, new) in changes {
                sqlx::query(AssertSqlSafe(sql.as_str()))
                    .bind(owner)
                    .bind(old)
                    .bind(new)
                    .execute(&mut *transaction)
                    .await?;
            }
            transaction.commit().await
        })
    }
}
