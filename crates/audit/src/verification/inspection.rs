//! Verifying a database: its chain, what waits for the chain, and that no row is outside both.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use model::AuditRecord;
use store::Store;
use uuid::Uuid;

use crate::chain::Link;
use crate::chain::digest;
use crate::chain::sealer::LINKS_IN_A_BLOCK;
use crate::chain::unsealed::unsealed_links;
use crate::export::reader::records_of;
use crate::retention::erasure::{Erasures, lacks_contents, pruned_before};
use crate::verification::verifier::check_contents;
use crate::{AuditSigner, Failure, Manifest, Reader, Summary, Verifier};

const IDS_AT_A_TIME: usize = 20_000;
const BLOCKS_AT_A_TIME: usize = 20;

struct Inspection<'a> {
    store: &'a Store,
    /// Without it, the stamps on what is unsealed can't be checked.
    signer: Option<&'a AuditSigner>,
    verifier: Verifier,
    manifest: Manifest,
    /// The blocks after this one, and up to the manifest's last, are verified. No other counts for anything.
    start: i64,
    pruned_before: Option<DateTime<Utc>>,
}

/// It may run beside gateways. `progress` is told how many records are done.
pub async fn inspect(
    store: &Store,
    verifier: Verifier,
    signer: Option<&AuditSigner>,
    since: Option<DateTime<Utc>>,
    mut progress: impl FnMut(u64),
) -> Result<Summary, Failure> {
    let (pruned_at_first, reader) =
        (pruned_before(store).await?, Reader::of_period(store, since, None).await?);
    // The outside checkpoints were read before the chain's end was, so none can be too new for it.
    let manifest = Manifest { time: DateTime::<Utc>::MAX_UTC, ..reader.manifest() };
    let mut inspection = Inspection {
        store,
        signer,
        verifier,
        manifest,
        start: reader.place(),
        pruned_before: pruned_at_first,
    };
    let checking = async {
        inspection.check_chain(reader, &mut progress).await?;
        let unsealed = inspection.check_unsealed().await?;
        for of_events in [true, false] {
            inspection.check_for_strays(of_events).await?;
        }
        Ok(Summary { unsealed, ..inspection.verifier.finish()? })
    };
    match checking.await {
        Err(Failure::Tampered(_)) if pruned_before(store).await? != pruned_at_first => {
            Err(Failure::Inconclusive("the trail was pruned meanwhile; verify it again"))
        }
        outcome => outcome,
    }
}

impl Inspection<'_> {
    async fn check_chain(
        &mut self,
        mut reader: Reader,
        progress: &mut impl FnMut(u64),
    ) -> Result<(), Failure> {
        self.manifest.last = reader.manifest().last;
        self.verifier.expect(self.manifest);
        while let Some(lines) = reader.next().await? {
            lines.iter().try_for_each(|line| self.verifier.check(line))?;
            progress(self.verifier.records());
        }
        Ok(())
    }

    async fn unsealed_links(&self) -> Result<Vec<Link>, store::Error> {
        let mut links = unsealed_links(self.store, self.signer).await?;
        links.retain(|link| self.manifest.covers(link.id));
        Ok(links)
    }

    /// How many records there are of them.
    async fn check_unsealed(&self) -> Result<usize, Failure> {
        let links = self.unsealed_links().await?;
        for links in links.chunks(LINKS_IN_A_BLOCK) {
            for (link, record) in
                links.iter().zip(records_of(self.store, links, &self.manifest, false).await?)
            {
                let problem = match &record {
                    Some(record) if !record.unreadable.is_empty() => "is unreadable",
                    Some(record) if digest::of_record(record) != link.digest => "was edited",
                    Some(record) if let Err(problem) = check_contents(record) => problem,
                    Some(record) if !lacks_contents(record) => continue,
                    _ if Erasures::read(self.store).await?.covering(link.id, record.is_none()).is_some() => {
                        continue;
                    }
                    _ => "is missing, or its arguments are",
                };
                return Err(Failure::Tampered(format!(
                    "record {}, which is not yet sealed, {problem}",
                    link.id
                )));
            }
        }
        Ok(links.iter().map(|link| link.id).collect::<HashSet<_>>().len())
    }

    async fn check_for_strays(&mut self, of_events: bool) -> Result<(), Failure> {
        let mut first = self.manifest.since.map_or(Uuid::nil(), AuditRecord::first_id_at);
        loop {
            let ids = self.store.audit_ids(of_events, first, IDS_AT_A_TIME).await?;
            let Some(range) = ids.first().zip(ids.last()).map(|(low, high)| [*low, *high]) else {
                return Ok(());
            };
            let mut strays: HashSet<_> = ids.iter().copied().collect();
            self.strike_sealed(&mut strays, range, of_events).await?;
            if !strays.is_empty() {
                strike(&mut strays, self.unsealed_links().await?, of_events);
                let (known, last) =
                    (self.manifest.last, self.store.last_block().await?.map_or(0, |block| block.number));
                self.check_chain(Reader::of_blocks(self.store, known, last.max(known)), &mut |_| {}).await?;
                self.strike_sealed(&mut strays, range, of_events).await?;
            }
            if let Some(id) = strays.into_iter().min() {
                if Some(AuditRecord::time_of(id)) < self.pruned_before {
                    return Err(Failure::Inconclusive(
                        "there are records from before the last pruning: it is running or was interrupted, or they were inserted; prune again",
                    ));
                }
                let what = if of_events { "record" } else { "the outcome of record" };
                return Err(Failure::Tampered(format!(
                    "{what} {id} is not in the chain: it was inserted, or the chain was cut"
                )));
            }
            match range[1].as_u128().checked_add(1).filter(|_| ids.len() == IDS_AT_A_TIME) {
                Some(next) => first = Uuid::from_u128(next),
                None => return Ok(()),
            }
        }
    }

    async fn strike_sealed(
        &self,
        ids: &mut HashSet<Uuid>,
        range: [Uuid; 2],
        of_events: bool,
    ) -> Result<(), store::Error> {
        let mut last = None;
        while !ids.is_empty() {
            let mut blocks = self.store.blocks_around(range, last.as_ref(), BLOCKS_AT_A_TIME).await?;
            let verified =
                blocks.iter().filter(|block| (self.start + 1..=self.manifest.last).contains(&block.number));
            strike(ids, verified.flat_map(|block| Link::sealed(&block.entries)), of_events);
            let Some(block) = blocks.pop() else { break };
            last = Some(block);
        }
        Ok(())
    }
}

/// A link with a due time accounts for no outcome.
fn strike(ids: &mut HashSet<Uuid>, links: impl IntoIterator<Item = Link>, of_events: bool) {
    links
        .into_iter()
        .filter(|link| of_events || link.due.is_none())
        .for_each(|link| _ = ids.remove(&link.id));
}
