//! What the provider, the tools and the curator share.

use std::path::PathBuf;

use tenon_core::{Host, Run};

use crate::{folder::MemoryFolder, secrets::Secrets};

pub(crate) struct Memory {
    pub host: Host,
    pub root: PathBuf,
    pub preset: Option<String>,
    pub every: usize,
    pub max_tokens: u64,
    pub is_read_only: bool,
    pub secrets: Secrets,
}

impl Memory {
    pub fn folder(&self, user: &str) -> MemoryFolder {
        MemoryFolder::new(&self.root, user)
    }

    /// A sub-agent's "user" is a model, whose words are not the user's.
    pub fn learns_from(&self, run: &Run) -> bool {
        !self.is_read_only && run.parent().is_none()
    }
}

/// The built-in model is slowed by each tool, and answers one request at a time.
pub(crate) fn is_built_in(provider: &str) -> bool {
    provider == "local"
}
