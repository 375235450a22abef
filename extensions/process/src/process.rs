//! A started process, as an extension.

use std::path::{Path, PathBuf};

use tenon_core::{BoxError, Extension, Installer, Trust};

use crate::{Launch, Manifest, ProcessError};

/// A running extension.
#[derive(Debug)]
pub struct Process {
    name: String,
    folder: PathBuf,
    manifest: Manifest,
}

impl Process {
    /// Starts the extension in `folder`.
    pub async fn start(folder: impl AsRef<Path>, launch: Launch) -> Result<Self, ProcessError> {
        Manifest::read(&folder)?;
        let _ = (launch.own_config(), launch.data);
        Err(ProcessError::Start {
            name: folder.as_ref().display().to_string(),
            message: "this build cannot start processes".into(),
        })
    }

    /// Its manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }
}

impl Extension for Process {
    fn name(&self) -> &str {
        &self.name
    }

    fn trust(&self) -> Trust {
        self.manifest.trust
    }

    fn source(&self) -> Option<String> {
        Some(self.folder.display().to_string())
    }

    fn install(self, _: &mut Installer) -> Result<(), BoxError> {
        Ok(())
    }
}
