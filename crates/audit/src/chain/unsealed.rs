//! The links that wait for the chain.

use store::{StampedRow, Store};
use uuid::Uuid;

use crate::chain::Link;
use crate::chain::signer::AuditSigner;

const BATCHES_AT_A_TIME: usize = 1000;

/// In the order in which a link moves, so that one which moves meanwhile is found later on.
pub(crate) async fn unsealed_links(
    store: &Store,
    signer: Option<&AuditSigner>,
) -> Result<Vec<Link>, store::Error> {
    let mut rows: Vec<StampedRow> = Vec::new();
    loop {
        let page =
            store.unsealed_batches(rows.last().map_or(Uuid::nil(), |row| row.id), BATCHES_AT_A_TIME).await?;
        let is_last = page.len() < BATCHES_AT_A_TIME;
        rows.extend(page);
        if is_last {
            break;
        }
    }
    rows.extend(store.open_calls().await?);
    let genuine = rows.iter().filter(|row| signer.is_none_or(|signer| signer.has_stamped(row)));
    Ok(genuine.flat_map(|row| Link::unsealed(&row.entries)).collect())
}
