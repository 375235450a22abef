//! Making and hashing secrets.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use tenon_agent::serving::Refusal;

/// 256 random bits: too many to guess, so a fast hash of them is safe to store.
pub(super) fn random() -> Result<String, Refusal> {
    let mut bytes = [0; 32];
    let unavailable =
        |error| Refusal::new(500, format!("the system gives no random bytes: {error}"));
    getrandom::fill(&mut bytes).map_err(unavailable)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// Each part has its length in front, so that no two lists give the same bytes.
pub(super) fn hash(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    hasher.update((parts.len() as u64).to_le_bytes());
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    URL_SAFE_NO_PAD.encode(hasher.finalize())
}
