//! Downloads from Hugging Face, or a mirror of it, through its `resolve` URLs.

mod checksum;
mod client;
mod download;
mod repo;

use std::{
    fs,
    path::{Path, PathBuf},
};

use tenon_kit::Variables;

use crate::{
    error::{Error, Result},
    progress::Monitor,
};
use client::Client;
pub(crate) use repo::{Repo, is_plain_name};

/// The kind of model, which decides its files.
#[derive(Clone, Copy)]
pub(crate) enum ModelKind {
    Chat,
    Encoder,
}

/// The hub, as the environment describes it.
#[derive(Clone, Default)]
pub(crate) struct Hub {
    pub(crate) variables: Variables,
}

impl Hub {
    fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.trim().to_owned();
        (!value.is_empty()).then_some(value)
    }

    /// Where Tenon keeps models.
    pub(crate) fn cache(&self, default: &Path) -> PathBuf {
        self.home()
            .map_or_else(|| default.to_owned(), |home| home.join("tenon"))
    }

    fn home(&self) -> Option<PathBuf> {
        let home = PathBuf::from(self.variable("HF_HOME")?);
        match (home.strip_prefix("~"), self.variable("HOME")) {
            (Ok(rest), Some(user)) => Some(Path::new(&user).join(rest)),
            _ => Some(home),
        }
    }

    /// Where Hugging Face's own tools would have put this model, if they have fetched any of it.
    pub(crate) fn snapshot(&self, repo: &Repo) -> Option<PathBuf> {
        let default = || Some(Path::new(&self.variable("HOME")?).join(".cache/huggingface"));
        let cache = match self.variable("HF_HUB_CACHE") {
            Some(cache) => cache.into(),
            None => self.home().or_else(default)?.join("hub"),
        };
        let model = cache.join(format!("models--{}", repo.name.replace('/', "--")));
        let named = fs::read_to_string(model.join("refs").join(&repo.revision));
        let commit = named.as_deref().map_or(&*repo.revision, str::trim);
        Some(model.join("snapshots").join(commit)).filter(|folder| folder.is_dir())
    }

    /// Fetches the model's files into a folder under `scratch`, and returns that folder. Blocks.
    pub(crate) fn download(
        &self,
        repo: &Repo,
        kind: ModelKind,
        scratch: &Path,
        monitor: &Monitor,
    ) -> Result<PathBuf> {
        let offline = self.variable("HF_HUB_OFFLINE").unwrap_or_default();
        if matches!(&*offline.to_lowercase(), "1" | "true" | "yes" | "on") {
            return Err(Error::NotFound(format!(
                "{} is not downloaded yet, and HF_HUB_OFFLINE is set; unset it for one run",
                repo.name
            )));
        }
        // A runtime of its own keeps the download's file work off the caller's.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|cause| Error::Unusable(format!("cannot start the download: {cause}")))?;
        let folder = runtime.block_on(monitor.cancel.run_until_cancelled(async {
            download::model(&Client::new(self)?, repo, kind, scratch, monitor).await
        }));
        // A name look-up cannot be interrupted, and is not worth waiting for.
        runtime.shutdown_background();
        folder.unwrap_or(Err(Error::Cancelled))
    }
}
