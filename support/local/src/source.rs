//! Where a model comes from.

use std::{fmt, path::PathBuf};

/// The Hugging Face repository that [`Source::default`] names.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// Where a model's weights come from. Nothing is checked until the model is first used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source(pub(crate) Location);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Hub(String),
    Path(PathBuf),
}

impl Source {
    /// A Hugging Face repository with safetensors weights: `ORG/REPO`, or `ORG/REPO@REVISION`.
    pub fn hub(name: impl Into<String>) -> Self {
        Self(Location::Hub(name.into()))
    }

    /// A GGUF file, or a folder with `config.json`, `tokenizer.json` and safetensors weights.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(Location::Path(path.into()))
    }
}

impl Default for Source {
    fn default() -> Self {
        Self::hub(DEFAULT_MODEL)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Location::Hub(name) => name.fmt(f),
            Location::Path(path) => path.display().fmt(f),
        }
    }
}
