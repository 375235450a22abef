use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use super::Gguf;
use crate::{
    Stage,
    error::{Error, Result},
    progress::Watch,
};

/// Ends the name of a kept file. The number goes up when quantising changes its output.
const SUFFIX: &str = ".q4k-1.gguf";

/// One model's folder in the cache. Its GGUF file is there whole or not at all.
pub(super) struct Slot {
    folder: PathBuf,
    file: PathBuf,
}

impl Slot {
    pub(super) fn new(folder: PathBuf, version: &str) -> Self {
        let file = folder.join(format!("{version}{SUFFIX}"));
        Self { folder, file }
    }

    /// Opens the kept file. If there is none, or it is damaged, one process at a time runs
    /// `fill(scratch, target)`. The scratch folder survives failures, so that downloads resume.
    pub(super) fn open_or_fill(
        &self,
        watch: &Watch,
        fill: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<Gguf> {
        let scratch = self.folder.join("download");
        if !scratch.exists()
            && let Ok(gguf) = Gguf::open(&self.file)
        {
            return Ok(gguf);
        }
        let _lock = lock(&self.folder, watch)?;
        if Gguf::open(&self.file).is_err() {
            let partial = self.folder.join("quantising.part");
            if let Err(error) = fill(&scratch, &partial) {
                let _ = fs::remove_file(&partial);
                return Err(error);
            }
            fs::rename(&partial, &self.file).map_err(Error::writing(&self.file))?;
        }
        // Left-overs only cost space, and the next start tries again.
        let _ = fs::remove_dir_all(&scratch);
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if path != self.file && path.extension().is_some_and(|end| end == "gguf") {
                let _ = fs::remove_file(path);
            }
        }
        Gguf::open(&self.file)
    }
}

/// The system releases the lock when the file is closed, so also when its holder is killed.
pub(crate) fn lock(folder: &Path, watch: &Watch) -> Result<File> {
    fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    let path = folder.join("lock");
    let file = File::create(&path).map_err(Error::writing(&path))?;
    let mut waited = false;
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(Error::writing(&path)(error)),
            Err(TryLockError::WouldBlock) => watch.report(Stage::Waiting, 0, 1)?,
        }
        waited = true;
        std::thread::sleep(Duration::from_millis(100));
    }
    if waited {
        watch.report(Stage::Waiting, 1, 1)?;
    }
    Ok(file)
}
