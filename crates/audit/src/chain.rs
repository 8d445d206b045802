//! The links of the chain, as they are stored before they are sealed and after.

pub(crate) mod digest;
pub(crate) mod sealer;
pub(crate) mod signer;
pub(crate) mod statement;
pub(crate) mod unsealed;

use chrono::{DateTime, Utc};
use model::Hex;
use model::digest::of_pieces;
use uuid::Uuid;

use crate::chain::digest::Digest;

/// An id, a digest and a due time.
const UNSEALED_BYTES: usize = 56;
/// An id, a digest and whether the call was abandoned.
pub(crate) const SEALED_BYTES: usize = 49;

/// One record's place in the chain.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub id: Uuid,
    pub digest: Digest,
    /// Set for a call with no outcome. The digest is then that of the record as `unknown`, which it is sealed
    /// as at this time. If its outcome does come later, that is a second link.
    pub due: Option<DateTime<Utc>>,
}

impl Link {
    pub fn write_unsealed(&self, out: &mut Vec<u8>) {
        let due = self.due.map_or(0, |due| due.timestamp_millis());
        out.extend(self.id.as_bytes().iter().chain(&self.digest.0).chain(&due.to_be_bytes()));
    }

    pub fn write_sealed(&self, out: &mut Vec<u8>) {
        out.extend(self.id.as_bytes().iter().chain(&self.digest.0).chain(&[u8::from(self.due.is_some())]));
    }

    pub fn unsealed(entries: &[u8]) -> impl Iterator<Item = Self> {
        entries.chunks_exact(UNSEALED_BYTES).filter_map(Self::read)
    }

    /// Of their due times, only whether they have one is known.
    pub fn sealed(entries: &[u8]) -> impl Iterator<Item = Self> {
        entries.chunks_exact(SEALED_BYTES).filter_map(Self::read)
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let (id, rest) = bytes.split_first_chunk()?;
        let (digest, due) = rest.split_first_chunk()?;
        let due = due.iter().fold(0, |millis, byte| millis << 8 | i64::from(*byte));
        let due = DateTime::from_timestamp_millis(due).filter(|_| due != 0);
        Some(Self { id: Uuid::from_bytes(*id), digest: Hex(*digest), due })
    }
}

/// The hash of a block, from the previous block's and its own records' ids and digests.
pub(crate) fn next_hash(previous: Digest, links: &[Link]) -> Digest {
    let pieces = links.iter().flat_map(|link| [&link.id.as_bytes()[..], &link.digest.0]);
    Hex(of_pieces([&previous.0[..]].into_iter().chain(pieces)))
}
