//! Tenon extensions written as Rhai scripts.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use tenon_core::{BoxError, Extension, Installer};

/// An extension that is one file, `NAME.rhai`.
#[derive(Debug, Clone)]
pub struct Script {
    name: String,
    path: PathBuf,
}

/// A script cannot be read, or is wrong.
#[derive(Debug, Clone)]
pub struct ScriptError(String);

impl Script {
    /// Reads and parses the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ScriptError> {
        let path = path.as_ref();
        let text = tenon_text::read(path).map_err(|error| ScriptError(error.to_string()))?;
        Self::from_text(path, text)
    }

    /// Parses `text` as the content of the file `path`.
    pub fn from_text(path: impl AsRef<Path>, text: impl AsRef<str>) -> Result<Self, ScriptError> {
        let path = path.as_ref().to_owned();
        let parsed = rhai::Engine::new_raw().compile(text);
        parsed.map_err(|error| ScriptError(format!("{}: {error}", path.display())))?;
        let name = path.file_stem().unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        Ok(Self { name, path })
    }
}

impl Extension for Script {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Option<String> {
        Some(self.path.display().to_string())
    }

    fn install(self, _: &mut Installer) -> Result<(), BoxError> {
        Err("this build parses scripts, and cannot run them".into())
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ScriptError {}
