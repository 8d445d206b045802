use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Prk, Salt};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::get_current_timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Principal, random};

/// The first byte of all that is sealed, so that the scheme can change.
const FORMAT: u8 = 1;

/// The root of every other key. It never enters the database.
pub struct MasterKey(Prk);

impl MasterKey {
    /// A new key, in the form that [`MasterKey::parse`] takes.
    pub fn generate() -> String {
        STANDARD.encode(random::<32>())
    }

    pub fn parse(base64: &str) -> Result<Self, &'static str> {
        match STANDARD.decode(base64.trim()) {
            Ok(bytes) if bytes.len() == 32 => Ok(Self(Salt::new(HKDF_SHA256, b"toolgate").extract(&bytes))),
            _ => Err("a master key is 32 bytes in base64, such as `openssl rand -base64 32` prints"),
        }
    }

    /// Tells one master key from another, and reveals nothing of either.
    pub fn check_value(&self) -> [u8; 32] {
        self.derive("master key check")
    }

    fn derive(&self, purpose: &str) -> [u8; 32] {
        let mut key = [0; 32];
        let derived =
            self.0.expand(&[purpose.as_bytes()], HKDF_SHA256).and_then(|output| output.fill(&mut key));
        derived.expect("HKDF-SHA256 gives 32 bytes");
        key
    }
}

/// A kind of state that a caller holds for the gateway, so that any replica can serve the next request.
#[derive(Clone, Copy, Debug)]
pub enum Handle {
    Session,
    Cursor,
    /// The `requestState` of a call that awaits answers.
    Continuation,
    Task,
}

/// Encrypts, with one derived key for each purpose.
pub struct Vault {
    secrets: Cipher,
    sessions: Cipher,
    cursors: Cipher,
    continuations: Cipher,
    tasks: Cipher,
}

impl Vault {
    pub fn new(master: &MasterKey) -> Self {
        let cipher = |purpose| Cipher::new(&master.derive(purpose));
        Self {
            secrets: cipher("resource secrets"),
            sessions: cipher("sessions"),
            cursors: cipher("cursors"),
            continuations: cipher("continuations"),
            tasks: cipher("tasks"),
        }
    }

    /// The result opens only for the same `owner`, so it can't be moved to another row.
    pub fn seal_secrets(&self, owner: &str, secrets: &[&str]) -> Vec<u8> {
        self.secrets.seal(owner, &secrets)
    }

    pub fn open_secrets(&self, owner: &str, sealed: Vec<u8>) -> Option<Vec<String>> {
        self.secrets.open(owner, sealed)
    }

    /// The handle is bound to the principal, not to its token, so it outlives a refresh.
    pub fn seal_handle(
        &self,
        kind: Handle,
        holder: &Principal,
        lifetime: Duration,
        state: &impl Serialize,
    ) -> String {
        let expires = get_current_timestamp() + lifetime.as_secs();
        URL_SAFE_NO_PAD.encode(self.cipher(kind).seal(&holder.id, &(expires, state)))
    }

    /// `None` for a handle that is forged, expired, or someone else's.
    pub fn open_handle<T: DeserializeOwned>(
        &self,
        kind: Handle,
        holder: &Principal,
        handle: &[u8],
    ) -> Option<T> {
        let (expires, state): (u64, T) =
            self.cipher(kind).open(&holder.id, URL_SAFE_NO_PAD.decode(handle).ok()?)?;
        (get_current_timestamp() < expires).then_some(state)
    }

    fn cipher(&self, kind: Handle) -> &Cipher {
        match kind {
            Handle::Session => &self.sessions,
            Handle::Cursor => &self.cursors,
            Handle::Continuation => &self.continuations,
            Handle::Task => &self.tasks,
        }
    }
}

/// AES-GCM-SIV, which stays safe with random nonces however many handles one key seals.
struct Cipher(LessSafeKey);

impl Cipher {
    fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM_SIV, key).expect("the key has 32 bytes")))
    }

    fn seal(&self, context: &str, value: &impl Serialize) -> Vec<u8> {
        let nonce = random::<NONCE_LEN>();
        let mut text = serde_json::to_vec(value).expect("sealed values have only string keys");
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut text)
            .expect("the text is far below the cipher's limit");
        [&[FORMAT], nonce.as_slice(), &text].concat()
    }

    fn open<T: DeserializeOwned>(&self, context: &str, mut sealed: Vec<u8>) -> Option<T> {
        let (&mut [FORMAT, nonce @ ..], text) = sealed.split_first_chunk_mut::<{ 1 + NONCE_LEN }>()? else {
            return None;
        };
        let opened =
            self.0.open_in_place(Nonce::assume_unique_for_key(nonce), Aad::from(context), text).ok()?;
        serde_json::from_slice(opened).ok()
    }
}
