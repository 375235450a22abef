//! The files that extensions read in projects, and in the user's home.

use std::{collections::BTreeMap, path::PathBuf};

use tenon_kit::bundled::ProjectFile;

use super::Layer;
use crate::setup::{Project, Setup, SetupError, files};

/// Their bytes are kept, so that what loads is what was compared with the pins.
#[derive(Default)]
pub(crate) struct ProjectFiles {
    by_extension: BTreeMap<String, Vec<(PathBuf, Vec<u8>)>>,
    pub warnings: Vec<String>,
}

impl ProjectFiles {
    pub fn of(&self, extension: &str) -> &[(PathBuf, Vec<u8>)] {
        self.by_extension.get(extension).map_or(&[], Vec::as_slice)
    }

    pub fn read_project(&mut self, setup: &Setup, project: &Project) -> Result<(), SetupError> {
        for description in setup.bundled() {
            for file in &description.project_files {
                let path = project.root().join(file.name);
                if let Some(bytes) = project.pinned(&path)? {
                    self.add(&description.name, file, path, bytes)?;
                }
            }
        }
        Ok(())
    }

    /// Reads the user's own copies, where `config` asks for them.
    pub fn read_home(&mut self, setup: &Setup, config: &Layer) -> Result<(), SetupError> {
        let Some(home) = &setup.folders.home else {
            return Ok(());
        };
        for description in setup.bundled() {
            let name = &description.name;
            let is_true = |key| config.get(&["ext", name, key]) == Some(&true.into());
            for file in &description.project_files {
                let path = home.join(file.name);
                if file.user_key.is_some_and(is_true)
                    && let Some(bytes) = files::read(&path)?
                {
                    self.add(name, file, path, bytes)?;
                }
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        extension: &str,
        file: &ProjectFile,
        path: PathBuf,
        bytes: Vec<u8>,
    ) -> Result<(), SetupError> {
        let warnings = (file.check)(&path, &bytes).map_err(SetupError::from_display)?;
        self.warnings.extend(warnings);
        let files = self.by_extension.entry(extension.to_owned()).or_default();
        files.push((path, bytes));
        Ok(())
    }
}
