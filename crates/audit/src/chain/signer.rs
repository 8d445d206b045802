//! The trail's keys.

use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_lc_rs::hmac::{self, HMAC_SHA256};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use model::Hex;
use store::StampedRow;
use uuid::Uuid;

use crate::chain::Link;
use crate::chain::statement::Statement;
use crate::{PublicKey, Signed};

/// Larger arguments are taken as they were written. Stored digests depend on this size.
pub(crate) const MAX_CANONICAL_BYTES: usize = 1024 * 1024;

/// The newest key signs, and all are trusted. It is given its first before it is used.
#[derive(Default)]
pub struct AuditSigner(ArcSwap<Vec<Keys>>);

/// What comes of one seed.
struct Keys {
    signing: Ed25519KeyPair,
    stamping: hmac::Key,
    digesting: hmac::Key,
}

impl Keys {
    fn new(seed: &[u8; 32]) -> Self {
        let derive = |purpose: &str| hmac::sign(&hmac::Key::new(HMAC_SHA256, seed), purpose.as_bytes());
        Self {
            signing: Ed25519KeyPair::from_seed_unchecked(derive("signing").as_ref())
                .expect("any 32 bytes are a seed"),
            stamping: hmac::Key::new(HMAC_SHA256, derive("stamping").as_ref()),
            digesting: hmac::Key::new(HMAC_SHA256, derive("digesting").as_ref()),
        }
    }

    fn public(&self) -> PublicKey {
        Hex(self.signing.public_key().as_ref().try_into().expect("an Ed25519 key has 32 bytes"))
    }
}

impl AuditSigner {
    /// Oldest first. Keys are only ever added.
    pub fn take_seeds(&self, seeds: &[[u8; 32]]) {
        if seeds.len() > self.0.load().len() {
            self.0.store(Arc::new(seeds.iter().map(Keys::new).collect()));
        }
    }

    /// Oldest first.
    pub fn public_keys(&self) -> Vec<PublicKey> {
        self.0.load().iter().map(Keys::public).collect()
    }

    pub fn sign<T: Statement>(&self, statement: T) -> Signed<T> {
        self.with_newest(|keys| {
            let signature = keys.signing.sign(statement.text().as_bytes());
            let signature = Hex(signature.as_ref().try_into().expect("an Ed25519 signature has 64 bytes"));
            Signed { statement, key: keys.public(), signature }
        })
    }

    /// Always under the first key, so that equal arguments stay equal.
    pub fn keyed_digest(&self, arguments: &str) -> String {
        let canonical =
            (arguments.len() <= MAX_CANONICAL_BYTES).then(|| protocol::json::canonical(arguments));
        let tag =
            hmac::sign(&self.0.load()[0].digesting, canonical.as_deref().unwrap_or(arguments).as_bytes());
        format!("hmac-sha256:{}", Hex::<32>(tag.as_ref().try_into().expect("SHA-256 has 32 bytes")))
    }

    /// Whoever can write to the database could otherwise have a record of their own making sealed.
    pub(crate) fn stamp(&self, id: Uuid, links: impl IntoIterator<Item = Link>) -> StampedRow {
        let mut entries = Vec::new();
        links.into_iter().for_each(|link| link.write_unsealed(&mut entries));
        StampedRow {
            id,
            stamp: self.with_newest(|keys| hmac::sign(&keys.stamping, &entries).as_ref().to_vec()),
            entries,
        }
    }

    pub(crate) fn has_stamped(&self, row: &StampedRow) -> bool {
        self.0.load().iter().rev().any(|keys| hmac::verify(&keys.stamping, &row.entries, &row.stamp).is_ok())
    }

    fn with_newest<T>(&self, work: impl FnOnce(&Keys) -> T) -> T {
        work(self.0.load().last().expect("a signer is given a key before it is used"))
    }
}
