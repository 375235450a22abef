//! What must not be stored.

use std::sync::OnceLock;

use tenon_core::Run;
use tenon_kit::secrets::{Redactor, SecretRules};

use crate::error::{MemoryError, Result};

const PLACEHOLDER: &str = "[REDACTED";
/// A password in a sentence. It must have a digit, which sets it apart from "the password is in the
/// vault".
const PASSWORD_PATTERNS: [&str; 2] = [
    r"(?i-u:pass(?:word|wd|phrase|code)|api[ _-]?key|token|secret|\bpin)(?: for [!-~]{1,40})?(?: is:? | ?[:=] ?)(?<secret>[!-~]{3,99}[0-9][!-~]{0,99}|[!-~]{0,2}[0-9][!-~]{3,99})",
    r"(?:密码|口令|密钥)(?:是|为|改成|改为|：|:|=)[ ：:]?(?<secret>[!-~]{4,99})",
];

/// Memory has rules of its own, since an agent may have no `redact` or let some kinds through.
pub(crate) struct Secrets {
    rules: SecretRules,
    /// Compiled when there is first something to search.
    redactor: OnceLock<Result<Redactor, String>>,
}

impl Secrets {
    pub fn new(rules: SecretRules) -> Self {
        Self {
            rules: rules.patterns(PASSWORD_PATTERNS),
            redactor: OnceLock::new(),
        }
    }

    pub fn mask(&self, text: &str, run: &Run) -> Result<String> {
        let compile = || self.rules.clone().redactor().map_err(|e| e.to_string());
        let own = self.redactor.get_or_init(compile).as_ref();
        let own = own.map_err(|why| MemoryError::refused(format!("a secret's pattern: {why}")))?;
        Ok(match run.host().service::<Redactor>() {
            Some(agents) => own.mask(&agents.mask(text, run), run).into_owned(),
            None => own.mask(text, run).into_owned(),
        })
    }

    /// Whether `text` has a secret, or the placeholder of one.
    pub fn found_in(&self, text: &str, run: &Run) -> Result<bool> {
        Ok(self.mask(text, run)?.contains(PLACEHOLDER))
    }
}
