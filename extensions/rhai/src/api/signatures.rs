//! What a webhook needs to tell its sender from a stranger.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use rhai::{Dynamic, Module};
use sha2::Sha256;
use tenon_kit::serving::same_secret;

use crate::Fallible;

pub(super) fn register(module: &mut Module) {
    module.set_native_fn("hmac_sha256", |key: &str, text: &str| {
        let digits = sign(key, text)?
            .into_iter()
            .map(|byte| format!("{byte:02x}"));
        Ok(digits.collect::<String>())
    });
    module.set_native_fn("hmac_sha256_base64", |key: &str, text: &str| {
        Ok(STANDARD.encode(sign(key, text)?))
    });
    // A header that is missing is `()`, and must match no secret, not even one that was never set.
    module.set_native_fn("same_secret", |given: Dynamic, real: &str| {
        let given = given.into_string().unwrap_or_default();
        Ok(!real.is_empty() && same_secret(&given, real))
    });
}

fn sign(key: &str, text: &str) -> Fallible<Vec<u8>> {
    if key.is_empty() {
        return Err("the key is empty, so anyone could sign: set the secret".into());
    }
    let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).map_err(|why| why.to_string())?;
    mac.update(text.as_bytes());
    Ok(mac.finalize().into_bytes().to_vec())
}
