//! Marking the records that are not as they were written, for whoever reads them without verifying the trail.

use std::fmt::Display;
use std::sync::Arc;

use model::{AuditRecord, Outcome};
use store::{BlockRow, Error, Store};
use uuid::Uuid;

use crate::chain::unsealed::unsealed_links;
use crate::chain::{Link, digest, next_hash};
use crate::retention::erasure::{Erasures, lacks_contents};
use crate::verification::verifier::{LOST_CONTENTS, check_contents, check_readable};
use crate::{AuditSigner, Checkpoint, Erased, Signed};

pub struct Examiner {
    store: Store,
    signer: Arc<AuditSigner>,
    /// Read when a record first needs them.
    erasures: Erasures,
    /// The last whose signature was found good, since one pruning covers many records.
    trusted: Option<Signed<Erased>>,
}

/// What the chain has for a record.
enum Place {
    Absent,
    Different,
    Unsealed,
    Sealed(BlockRow),
}

impl Examiner {
    pub fn new(store: Store, signer: Arc<AuditSigner>) -> Self {
        Self { store, signer, erasures: Erasures::default(), trusted: None }
    }

    /// Sets `tampering` where a record shows it by itself, or differs from the digest that it came with.
    pub async fn mark(&mut self, records: Vec<&mut AuditRecord>) -> Result<(), Error> {
        let is_unexplained = |record: &AuditRecord| {
            lacks_contents(record) && self.erasures.covering(record.id, false).is_none()
        };
        if records.iter().any(|record| is_unexplained(record)) {
            self.erasures = Erasures::read(&self.store).await?;
        }
        for record in records {
            record.tampering = if let Err(problem) = check_readable(record) {
                said(problem)
            } else if record.digest.is_some_and(|sealed| sealed != digest::of_record(record)) {
                said("was edited")
            } else if let Err(problem) = check_contents(record) {
                said(problem)
            } else if lacks_contents(record) && !self.is_erased(record.id, false).await? {
                said(LOST_CONTENTS)
            } else {
                None
            };
        }
        Ok(())
    }

    /// One record, compared with the chain too. One that was deleted comes back blank.
    pub async fn record(&mut self, id: Uuid) -> Result<Option<AuditRecord>, Error> {
        match self.look_up(id).await? {
            // Its call may have ended between the reading of the record and that of the chain.
            Some(record) if record.tampering.is_some() => self.look_up(id).await,
            found => Ok(found),
        }
    }

    async fn look_up(&mut self, id: Uuid) -> Result<Option<AuditRecord>, Error> {
        let Some(mut record) = self.store.audit_records_by_id(&[id]).await?.remove(&id) else {
            return self.deleted(id).await;
        };
        self.mark(vec![&mut record]).await?;
        if record.tampering.is_none() {
            record.tampering = match self.place(id, Some(&record)).await? {
                Place::Unsealed => None,
                Place::Sealed(block) if self.is_sound(&block).await? => None,
                Place::Different => said("was edited: it differs from what the signed chain has for it"),
                _ if self.lacks_a_key().await? => None,
                Place::Sealed(_) => said("is in a part of the chain that was edited or cut"),
                Place::Absent => said("is not in the chain: it was inserted, or the chain was cut"),
            };
        }
        Ok(Some(record))
    }

    async fn deleted(&mut self, id: Uuid) -> Result<Option<AuditRecord>, Error> {
        self.erasures = Erasures::read(&self.store).await?;
        if self.is_erased(id, true).await? || matches!(self.place(id, None).await?, Place::Absent) {
            return Ok(None);
        }
        Ok(Some(AuditRecord {
            unreadable: ["kind", "action", "door", "outcome"].map(String::from).into(),
            tampering: said("was deleted: the chain has its place, and no pruning accounts for it"),
            ..AuditRecord::blank(id)
        }))
    }

    /// Without a record, any link with the id will do. It looks in the order in which a link moves.
    async fn place(&self, id: Uuid, record: Option<&AuditRecord>) -> Result<Place, Error> {
        let mut links = unsealed_links(&self.store, Some(&self.signer)).await?;
        let (mut place, mut block) = (Place::Absent, None);
        loop {
            links.retain(|link| link.id == id);
            if links.iter().any(|link| record.is_none_or(|record| fits(link, record, block.is_some()))) {
                return Ok(block.map_or(Place::Unsealed, Place::Sealed));
            } else if !links.is_empty() {
                place = Place::Different;
            }
            let Some(next) = self.store.blocks_around([id, id], block.as_ref(), 1).await?.pop() else {
                return Ok(place);
            };
            links = Link::sealed(&next.entries).collect();
            block = Some(next);
        }
    }

    /// Whether its signature covers the links that it has now.
    async fn is_sound(&self, block: &BlockRow) -> Result<bool, Error> {
        let previous = self.store.blocks(block.number.saturating_sub(2), block.number.saturating_sub(1), 1);
        let previous =
            previous.await?.pop().map_or(Checkpoint::ORIGIN, |block| Signed::from(&block).statement);
        let (signed, links) =
            (Signed::<Checkpoint>::from(block), Vec::from_iter(Link::sealed(&block.entries)));
        Ok(signed.is_signed_by(&self.signer.public_keys())
            && signed.statement.hash == next_hash(previous.hash, &links))
    }

    async fn is_erased(&mut self, id: Uuid, is_whole_record: bool) -> Result<bool, Error> {
        let Some(erasure) = self.erasures.covering(id, is_whole_record) else { return Ok(false) };
        if self.trusted.as_ref() == Some(erasure) {
            return Ok(true);
        } else if !erasure.is_signed_by(&self.signer.public_keys()) {
            return self.lacks_a_key().await;
        }
        self.trusted = Some(erasure.clone());
        Ok(true)
    }

    /// Until this replica has loaded a new key, all that is signed with it looks forged.
    async fn lacks_a_key(&self) -> Result<bool, Error> {
        Ok(self.store.audit_keys().await?.len() > self.signer.public_keys().len())
    }
}

/// A link with a due time is for a call with no outcome, which can be running only until that link is sealed.
fn fits(link: &Link, record: &AuditRecord, is_sealed: bool) -> bool {
    match (link.due, record.outcome) {
        (Some(_), Outcome::Pending) => {
            !is_sealed && link.digest == digest::of_abandoned(digest::of_intent(record))
        }
        _ => link.digest == digest::of_record(record),
    }
}

fn said(problem: impl Display) -> Option<String> {
    Some(format!("this record {problem}"))
}
