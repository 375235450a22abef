//! The cache of quantised models, which processes share.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use tenon_kit::files;

use super::Gguf;
use crate::{
    Stage,
    error::{Error, Result},
    progress::Monitor,
};

/// Ends the name of a kept file. The number goes up when quantising changes its output.
const SUFFIX: &str = ".q4k-1.gguf";

/// One model's folder in the cache. Its GGUF file is there whole or not at all.
pub(super) struct CacheEntry {
    folder: PathBuf,
    file: PathBuf,
}

impl CacheEntry {
    pub(super) fn new(folder: PathBuf, version: &str) -> Self {
        let file = folder.join(format!("{version}{SUFFIX}"));
        Self { folder, file }
    }

    /// Opens the kept file. If there is none, or it is damaged, one process at a time runs
    /// `fill(scratch, target)`. The scratch folder survives failures, so that downloads resume.
    pub(super) fn open_or_fill(
        &self,
        monitor: &Monitor,
        fill: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<Gguf> {
        let scratch = self.folder.join("download");
        if !scratch.exists()
            && let Ok(gguf) = Gguf::open(&self.file)
        {
            return Ok(gguf);
        }
        let _lock = lock(&self.folder, monitor)?;
        // What a killed process left takes as much space as the file that is about to be written.
        self.remove_files(|path| path.file_name().is_some_and(files::is_draft));
        if Gguf::open(&self.file).is_err() {
            fill(&scratch, &self.file)?;
        }
        // Failing to remove these only costs space.
        let _ = fs::remove_dir_all(&scratch);
        let is_weights = |path: &Path| {
            path.extension()
                .is_some_and(|end| end == "gguf" || end == "part")
        };
        self.remove_files(|path| path != self.file && is_weights(path));
        Gguf::open(&self.file)
    }

    fn remove_files(&self, is_unwanted: impl Fn(&Path) -> bool) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if is_unwanted(&entry.path()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// The system releases the lock when the file is closed, so also when its holder is killed.
pub(crate) fn lock(folder: &Path, monitor: &Monitor) -> Result<File> {
    fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    let path = folder.join("lock");
    let file = File::create(&path).map_err(Error::writing(&path))?;
    let mut waited = false;
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(Error::writing(&path)(error)),
            Err(TryLockError::WouldBlock) => monitor.report(Stage::Waiting, 0, 1)?,
        }
        waited = true;
        std::thread::sleep(Duration::from_millis(100));
    }
    if waited {
        monitor.report(Stage::Waiting, 1, 1)?;
    }
    Ok(file)
}
