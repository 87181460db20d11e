//! Random tokens, and encryption for the secrets that the database holds.

use anyhow::{Result, anyhow};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::{hmac, rand};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

/// Returns 256 random bits in a form that fits a URL or a cookie.
pub fn token() -> Result<String> {
    let mut bytes = [0; 32];
    rand::fill(&mut bytes).map_err(|_| anyhow!("the system gives no random bytes"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// Only this hash of a token is stored or compared.
pub fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

/// The key must not follow from `hash(secret)`, which may be stored beside what the key encrypts.
fn key(secret: &str) -> Result<RandomizedNonceKey, Unspecified> {
    let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"stackseam encryption"), secret.as_bytes());
    RandomizedNonceKey::new(&AES_256_GCM, derived.as_ref())
}

pub fn encrypt(secret: &str, plain: &[u8]) -> Result<Vec<u8>> {
    let mut sealed = plain.to_vec();
    let nonce = key(secret).and_then(|key| key.seal_in_place_append_tag(Aad::empty(), &mut sealed));
    Ok([nonce.map_err(|_| anyhow!("cannot encrypt"))?.as_ref().as_slice(), &sealed].concat())
}

/// Returns `None` if the secret is another one, or if the bytes were changed.
pub fn decrypt(secret: &str, sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = sealed.split_first_chunk::<NONCE_LEN>()?;
    Some(key(secret).ok()?.open_in_place(Nonce::from(nonce), Aad::empty(), &mut rest.to_vec()).ok()?.to_vec())
}
