//! Where extensions are installed from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{config_file, git, isolated::scratch_folder, locations, target};
use crate::exit::Failure;

/// Where an extension came from: `NAME.lock`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub source: String,
    pub rev: Option<String>,
    pub commit: Option<String>,
    /// What the source calls it, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
}

impl Origin {
    pub fn of(extension: &Path) -> Option<Self> {
        let bytes = config_file::read_bytes(&locations::origin_file(extension)).ok()?;
        let text = tenon_text::decode(&bytes).ok()?;
        tenon_text::check_toml_depth(&text).ok()?;
        toml::from_str(&text).ok()
    }
}

/// A local file or folder, or a repository that has been checked out.
pub struct Source {
    pub root: PathBuf,
    pub origin: Origin,
    _checked_out: Option<TempDir>,
}

impl Source {
    pub async fn fetch(given: &str, rev: Option<String>) -> Result<Self, Failure> {
        let mut origin = Origin {
            source: given.to_owned(),
            rev,
            commit: None,
            part: None,
        };
        if Path::new(given).exists() {
            let root = target::absolute(Path::new(given))?;
            origin.source = root.display().to_string();
            let is_bare = root.join("HEAD").is_file() && root.join("objects").is_dir();
            if origin.rev.is_none() && !is_bare {
                return Ok(Self {
                    root,
                    origin,
                    _checked_out: None,
                });
            }
        } else if !git::is_url(given) {
            let why = "there is no such file or folder, and it is not a git URL";
            return Err(Failure::bad_file(Path::new(given), why));
        }
        let scratch = scratch_folder()?;
        let root = scratch.path().join("commit");
        let commit = git::check_out(&origin.source, origin.rev.as_deref(), &root).await?;
        origin.commit = Some(commit);
        origin.source = git::without_credentials(&origin.source);
        Ok(Self {
            root,
            origin,
            _checked_out: Some(scratch),
        })
    }

    /// The last part of its path or its URL.
    pub fn name(&self) -> &str {
        let url = self.origin.source.trim_end_matches('/');
        let url = url.trim_end_matches(".git").trim_end_matches('/');
        url.rsplit(['/', ':']).next().unwrap_or(url)
    }

    /// `text`, naming the source in place of its temporary folder.
    pub fn shown(&self, text: impl ToString) -> String {
        let root = self.root.display().to_string();
        text.to_string().replace(&root, &self.origin.source)
    }
}
