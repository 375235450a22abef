//! Sentence-transformers of the BERT family.

mod encoder;
mod settings;
mod tokens;
mod unigram;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_core::model::{ModelError, ModelErrorKind};
use tenon_kit::Variables;
use tokio::sync::OnceCell;

use crate::{
    Progress, Source,
    error::{Error, Result},
    hub::{Hub, ModelKind, Repo},
    progress::{Callback, Monitor},
    source::Location,
    weights,
};
use encoder::Encoder;
pub(crate) use settings::{OPTIONAL_FILES, Settings};

/// A Hugging Face repository: a multilingual model of 214 MB, trained for retrieval.
pub const DEFAULT_EMBEDDER: &str = "ibm-granite/granite-embedding-107m-multilingual";
const WEIGHTS: &str = "model.safetensors";

/// Turns texts into vectors on this machine's CPU, with a BERT or RoBERTa sentence-transformer.
///
/// Making one costs nothing: its first use downloads and loads it. Clones share the loaded model.
#[derive(Clone)]
pub struct LocalEmbedder {
    source: Source,
    cache: PathBuf,
    hub: Hub,
    progress: Option<Callback>,
    encoder: Arc<OnceCell<Arc<Encoder>>>,
}

impl LocalEmbedder {
    /// One that keeps its download under `cache`, or under `$HF_HOME/tenon` if that is set.
    pub fn new(source: Source, cache: impl Into<PathBuf>) -> Self {
        Self {
            source,
            cache: cache.into(),
            hub: Hub::default(),
            progress: None,
            encoder: Arc::default(),
        }
    }

    /// Reports the download to `callback`, from the worker's thread.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Reads the `HF_*` and proxy variables through `variable` instead of from the process.
    pub fn variables(
        mut self,
        variable: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.hub.variables = Variables::new(variable);
        self
    }

    /// Differs between models, and changes with the files of one on disk.
    pub fn identity(&self) -> String {
        match &self.source.0 {
            Location::Hub(name) => name.clone(),
            Location::Path(folder) => {
                let names = [WEIGHTS, "tokenizer.json"].iter().chain(&OPTIONAL_FILES);
                let files: Vec<_> = names.map(|name| folder.join(name)).collect();
                format!("{} ({})", folder.display(), weights::fingerprint(&files))
            }
        }
    }

    /// A vector of length 1 for each text. What does not fit the model's window is left out.
    pub async fn embed(
        &self,
        texts: Vec<String>,
    ) -> std::result::Result<Vec<Vec<f32>>, ModelError> {
        let this = self.clone();
        let load = move |monitor: &Monitor| Ok(Arc::new(Encoder::load(&this.folder(monitor)?)?));
        let encoder = self.encoder.get_or_try_init(|| self.run_blocking(load));
        let encoder = encoder.await?.clone();
        self.run_blocking(move |monitor| encoder.embed(&texts, monitor))
            .await
    }

    /// Runs `work` on a blocking thread. Dropping the future cancels it.
    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Monitor) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, ModelError> {
        let monitor = Monitor {
            callback: self.progress.clone(),
            ..Monitor::default()
        };
        let _cancel_on_drop = monitor.cancel.clone().drop_guard();
        let done = tokio::task::spawn_blocking(move || work(&monitor)).await;
        let crashed = |_| ModelError::new(ModelErrorKind::Other, "the embedding model crashed");
        Ok(done.map_err(crashed)??)
    }

    fn folder(&self, monitor: &Monitor) -> Result<PathBuf> {
        let repo = match &self.source.0 {
            Location::Path(folder) => return Ok(folder.clone()),
            Location::Hub(name) => Repo::parse(name)?,
        };
        let own = self.hub.cache(&self.cache).join(repo.folder_name());
        let kept = own.join("encoder");
        // Other tools may have fetched only some files, and the pooling cannot be guessed.
        let is_whole = |folder: &Path| {
            let mut names = [WEIGHTS, "tokenizer.json"].iter().chain(&OPTIONAL_FILES);
            names.all(|name| folder.join(name).is_file())
        };
        if kept.is_dir() {
            return Ok(kept);
        } else if let Some(snapshot) = self.hub.snapshot(&repo).filter(|at| is_whole(at)) {
            return Ok(snapshot);
        }
        let _lock = weights::lock(&own, monitor)?;
        if !kept.is_dir() {
            let scratch = own.join("download");
            let fetched = self
                .hub
                .download(&repo, ModelKind::Encoder, &scratch, monitor)?;
            fs::rename(fetched, &kept).map_err(Error::writing(&kept))?;
        }
        Ok(kept)
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LocalEmbedder({})", self.source)
    }
}
