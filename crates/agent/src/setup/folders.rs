//! Where the user's and the organisation's files are.

use std::path::{Path, PathBuf};

use super::SetupError;

/// The folders that Tenon reads and writes outside a project.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Folders {
    /// The user's `config.toml` and `extensions/`.
    pub config: PathBuf,
    /// Sessions, trusted projects and extensions' data.
    pub data: PathBuf,
    /// What can be fetched or made again.
    pub cache: PathBuf,
    /// The organisation's `config.toml` and `extensions/`.
    pub organisation: PathBuf,
    /// The user's home, where other agents keep their settings.
    pub home: Option<PathBuf>,
}

impl Folders {
    /// `TENON_HOME` if it is set, else the platform's usual folders.
    pub fn from_env() -> Result<Self, SetupError> {
        let mut folders = match std::env::var_os("TENON_HOME").filter(|home| !home.is_empty()) {
            Some(home) => {
                let home = Path::new(&home);
                Self::under(std::path::absolute(home).map_err(|e| SetupError::at(home, e))?)
            }
            None => {
                let none = || SetupError::from_display("there is no home folder: set TENON_HOME");
                let own = |base: Option<PathBuf>| base.map(|b| b.join("tenon")).ok_or_else(none);
                Self {
                    data: own(dirs::data_local_dir())?,
                    cache: own(dirs::cache_dir())?,
                    ..Self::under(own(dirs::config_dir())?)
                }
            }
        };
        folders.home = dirs::home_dir();
        Ok(folders)
    }

    /// Puts all of the user's folders in `folder`, as with `TENON_HOME`.
    pub fn under(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self {
            data: folder.clone(),
            cache: folder.join("cache"),
            config: folder,
            organisation: "/etc/tenon".into(),
            home: None,
        }
    }

    /// `path` from `base`, with a leading `~` as the user's home.
    pub(super) fn expand(&self, base: &Path, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        }
    }
}
