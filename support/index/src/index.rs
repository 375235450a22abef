//! The handle that all work on one index goes through.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};

use crate::{
    Embedder, Error, Passage, Sources,
    catch_up::Background,
    store::{text::Snapshot, vectors::Vectors},
};

/// How a kind of file becomes passages.
pub trait Format: Send + Sync + 'static {
    /// A short name, with a number that goes up when [`read`](Self::read) would give different passages.
    fn name(&self) -> &str;

    /// Whether to read the file at all. One that is not wanted is skipped without a warning.
    fn wants(&self, path: &Path) -> bool;

    /// The passages of the file, or why it is skipped. It runs on a thread that may block.
    fn read(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String>;
}

/// The progress of indexing. A stage that completes ends with `done == total`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// The part that is finished.
    pub done: u64,
    /// The whole.
    pub total: u64,
}

/// Displays as a short label for a progress bar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Another process is writing the same index: 0 of 1.
    Waiting,
    /// Counted in files.
    Reading,
    /// Counted in passages.
    Embedding,
}

impl Stage {
    pub(crate) fn at(self, done: usize, total: usize) -> Progress {
        Progress {
            stage: self,
            done: done as u64,
            total: total as u64,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Waiting => "Waiting for another process to finish indexing",
            Self::Reading => "Reading files",
            Self::Embedding => "Embedding passages",
        })
    }
}

/// The passages of some files. Making one touches no disk. Clones share their memory, and any
/// number of processes can share its folder.
#[derive(Clone)]
pub struct Index(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub folder: PathBuf,
    pub sources: Sources,
    pub format: Box<dyn Format>,
    pub embedder: Option<Arc<dyn Embedder>>,
    pub vectors: RwLock<Vectors>,
    pub background: Background,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl Index {
    /// An index in a folder of its own under `parent`, which is the same for the same sources and
    /// format. With no embedder, it ranks by keywords.
    pub fn new(
        parent: &Path,
        sources: Sources,
        format: impl Format,
        embedder: Option<Arc<dyn Embedder>>,
    ) -> Self {
        let id = crate::hash(sources.identity().as_bytes());
        let folder = parent.join(format!("{}-{id:016x}", format.name()));
        let model = embedder.as_ref().map(|embedder| embedder.identity());
        Self(Arc::new(Inner {
            vectors: RwLock::new(Vectors::new(&folder, &model.unwrap_or_default())),
            folder,
            sources,
            format: Box::new(format),
            embedder,
            background: Background::default(),
            snapshot: Mutex::default(),
        }))
    }

    /// Where it is kept.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// The files that it indexes.
    pub fn sources(&self) -> &Sources {
        &self.0.sources
    }

    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inner) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let inner = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&inner)).await;
        done.map_err(Error::at(self.folder()))?
    }
}

impl Inner {
    /// The latest commit.
    pub fn snapshot(&self) -> Result<Option<Arc<Snapshot>>, Error> {
        let mut known = self.snapshot.lock();
        *known = Snapshot::open(&self.folder, known.take()).map_err(Error::at(&self.folder))?;
        Ok(known.clone())
    }

    pub fn refresh_vectors(&self) -> Result<(), Error> {
        self.vectors
            .write()
            .refresh()
            .map_err(Error::at(&self.folder))
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Index({})", self.folder().display())
    }
}
