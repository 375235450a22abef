//! The credentials of one server, so that nothing that it says repeats them.

use std::{collections::BTreeSet, path::Path};

use parking_lot::RwLock;
use url::Url;

/// Hiding a shorter value would garble ordinary text.
const MIN_LENGTH: usize = 8;
const ENDINGS: &str = "key token secret password passwd auth authorization credential \
    credentials cookie";

#[derive(Default)]
pub(crate) struct Secrets(RwLock<BTreeSet<String>>);

impl Secrets {
    pub fn add(&self, value: &str) {
        let value = value.trim();
        let schemes = ["Bearer ", "bearer ", "Basic ", "Token ", "token "];
        let bare = schemes.iter().find_map(|scheme| value.strip_prefix(scheme));
        let value = bare.unwrap_or(value).trim();
        let is_word = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
        if value.len() >= MIN_LENGTH && !is_word && !value.starts_with("${") {
            self.0.write().insert(value.to_owned());
        }
    }

    /// Adds `value` if `name` suggests a secret, unless it is a URL or the path of a file.
    pub fn add_named(&self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        let is_secret_word = |word: &str| {
            ["pat", "pass", "pwd"].contains(&word) || ENDINGS.split(' ').any(|e| word.ends_with(e))
        };
        let is_url = value.starts_with("http") && value.contains("://");
        if name.split(['_', '-']).any(is_secret_word) && !is_url && !Path::new(value).exists() {
            self.add(value);
        }
    }

    pub fn add_from_url(&self, text: &str) {
        if let Ok(url) = Url::parse(text) {
            url.password().inspect(|password| self.add(password));
            url.query_pairs()
                .for_each(|(name, value)| self.add_named(&name, &value));
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.0.read().iter().cloned().collect()
    }

    pub fn mask(&self, mut text: String) -> String {
        // In reverse, so that a secret comes before another that it begins with.
        for secret in self.0.read().iter().rev() {
            if text.contains(secret) {
                text = text.replace(secret, "[REDACTED:mcp]");
            }
        }
        text
    }
}
