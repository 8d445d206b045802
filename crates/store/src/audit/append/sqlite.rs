use sqlx::SqliteConnection;

use super::{Append, AuditBatch, bind_event, bind_outcome, bytes, json, list};

impl Append for SqliteConnection {
    async fn append(
        &mut self,
        AuditBatch { events, outcomes, unsealed }: &AuditBatch,
    ) -> Result<(), sqlx::Error> {
        let (mut inserted, mut contents) = (0, Vec::new());
        for one in events {
            macro_rules! of_one {
                (|$event:ident| $value:expr) => {{
                    let $event = one;
                    $value
                }};
            }
            let insert = sqlx::query(
                "INSERT INTO audit_events
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)
                 ON CONFLICT DO NOTHING",
            );
            inserted += bind_event!(insert, of_one).execute(&mut *self).await?.rows_affected();
            let arguments = one.arguments_salt.zip(json(&one.arguments));
            contents.extend(
                arguments.map(|kept| ("INSERT INTO audit_arguments VALUES ($1, $2, $3)", one.id, kept)),
            );
        }
        for one in outcomes {
            macro_rules! of_one {
                (|$row:ident| $value:expr) => {{
                    let $row = one;
                    $value
                }};
            }
            let insert = sqlx::query(
                "INSERT INTO audit_outcomes VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
            );
            inserted += bind_outcome!(insert, of_one).execute(&mut *self).await?.rows_affected();
            let result = one.result.as_ref().map(|result| (result.salt, result.json.get()));
            contents
                .extend(result.map(|kept| ("INSERT INTO audit_results VALUES ($1, $2, $3)", one.id, kept)));
            let reason = one.erasable_reason().map(|(salt, text)| (*salt, text));
            contents
                .extend(reason.map(|kept| ("INSERT INTO audit_reasons VALUES ($1, $2, $3)", one.id, kept)));
        }
        if inserted == 0 {
            return Ok(());
        }
        for (insert, id, (salt, json)) in contents {
            sqlx::query(insert).bind(id).bind(&salt.0[..]).bind(json).execute(&mut *self).await?;
        }
        let insert = sqlx::query("INSERT INTO audit_unsealed VALUES ($1, $2, $3)");
        insert.bind(unsealed.id).bind(&unsealed.entries).bind(&unsealed.stamp).execute(self).await.map(drop)
    }
}
