//! An identity provider with one RS256 key.

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

pub const GROUP: &str = "engineering";
pub const KEYS_PATH: &str = "/jwks";
pub const AUDIENCE: &str = "https://tools.example.com/mcp";
const TOKEN_SECONDS: u64 = 7 * 86_400;

pub struct Issuer {
    pub url: String,
    key: KeyPair,
    /// New in each run, or a gateway that outlives one would keep the last key.
    key_id: String,
}

impl Issuer {
    pub fn new(url: String) -> anyhow::Result<Self> {
        Ok(Self { url, key: KeyPair::generate(KeySize::Rsa2048)?, key_id: uuid::Uuid::now_v7().to_string() })
    }

    pub fn discovery(&self) -> Value {
        json!({"issuer": self.url, "jwks_uri": format!("{}{KEYS_PATH}", self.url)})
    }

    pub fn keys(&self) -> Value {
        let PublicKeyComponents::<Vec<u8>> { n, e } = self.key.public_key().into();
        let (n, e) = (BASE64.encode(n), BASE64.encode(e));
        json!({"keys": [{"kty": "RSA", "use": "sig", "alg": "RS256", "kid": self.key_id, "n": n, "e": e}]})
    }

    pub fn token(&self, user: usize) -> anyhow::Result<String> {
        self.token_of(user, &["everyone", GROUP, "on-call"])
    }

    pub fn token_of(&self, user: usize, groups: &[&str]) -> anyhow::Result<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        let header = json!({"alg": "RS256", "typ": "at+jwt", "kid": self.key_id});
        let claims = json!({
            "iss": self.url,
            "aud": AUDIENCE,
            "sub": format!("00u1ab2cd3ef{user:08}"),
            "client_id": "coding-agent",
            "groups": groups,
            "iat": now,
            "exp": now + TOKEN_SECONDS,
        });
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }
}
