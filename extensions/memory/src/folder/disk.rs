//! Files that are replaced whole, and locks that end with their process.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tenon_kit::files::{self, Draft, Readers};

use crate::error::{MemoryError, Result};

/// The format version of the JSON files.
const FORMAT: u64 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;
/// A lock is held for a few writes. This is less than a hook's usual time limit.
const LOCK_TIMEOUT: Duration = Duration::from_secs(8);

fn or_absent<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|e| MemoryError::at(path, e)),
    }
}

pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    or_absent(path, tenon_text::read_bytes(path, MAX_FILE_BYTES))
}

pub(super) fn remove(path: &Path) -> Result<()> {
    or_absent(path, fs::remove_file(path)).map(drop)
}

/// The names in `folder` that are not hidden, sorted.
pub(super) fn names(folder: &Path) -> Result<Vec<String>> {
    let listed = or_absent(folder, fs::read_dir(folder))?
        .into_iter()
        .flatten();
    let names = listed.filter_map(|item| item.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    Ok(names)
}

pub(super) fn make_folder(path: &Path) -> Result<()> {
    files::create_private_folder(path).map_err(|error| MemoryError::at(path, error))
}

/// Removes the drafts that a killed process left in `folder`, since they may hold entries that are
/// later forgotten. The caller holds the write lock.
pub(super) fn remove_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if files::is_draft(&entry.file_name()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A file's next content, synced to disk beside it.
pub(super) struct Staged {
    file: Draft,
    target: PathBuf,
}

impl Staged {
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        // A page that is a link stays one.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let write = || -> io::Result<Draft> {
            tenon_text::check_size(bytes.len() as u64, MAX_FILE_BYTES)?;
            let mut file = Draft::new(&target, Readers::Unchanged)?;
            file.file().write_all(bytes)?;
            file.sync()?;
            Ok(file)
        };
        let file = write().map_err(|error| MemoryError::at(path, error))?;
        Ok(Self { file, target })
    }

    pub fn put_in_place(self) -> Result<()> {
        let failed = |error| MemoryError::at(&self.target, error);
        self.file.rename().map_err(failed)?;
        if let Some(Ok(folder)) = self.target.parent().map(File::open) {
            // Not every file system can sync a folder.
            let _ = folder.sync_all();
        }
        Ok(())
    }
}

pub(super) fn write_json(path: &Path, content: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u64,
        #[serde(flatten)]
        content: T,
    }
    let format = FORMAT;
    let bytes = serde_json::to_vec_pretty(&Versioned { format, content });
    Staged::new(path, &bytes.map_err(|e| MemoryError::at(path, e))?)?.put_in_place()
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = read(path)? else {
        return Ok(None);
    };
    let damaged = |why: &dyn std::fmt::Display| {
        let why = format!("it is damaged ({why}): delete it, which leaves the pages as they are");
        MemoryError::at(path, why)
    };
    let value: Value = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    match value["format"].as_u64() {
        Some(FORMAT) => serde_json::from_value(value).map_err(|error| damaged(&error)),
        Some(other) => {
            let why =
                format!("it has format {other}, and this Tenon reads {FORMAT}: upgrade Tenon");
            Err(MemoryError::at(path, why))
        }
        None => Err(damaged(&"it names no format")),
    }
}

/// Held until it is dropped.
pub(crate) struct Lock(File);

impl Lock {
    /// `None` if it is already held.
    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let mut options = File::options();
        let file = options.create(true).append(true).open(path);
        let file = file.map_err(|error| MemoryError::at(path, error))?;
        Ok(is_taken(path, file.try_lock())?.then(|| Self(file)))
    }

    pub(super) fn take(path: &Path) -> Result<Self> {
        wait_for_lock(path, || Self::try_take(path))
    }

    /// Keeps writers out, and creates nothing. `None` if nobody has written yet.
    pub(super) fn share(path: &Path) -> Result<Option<Self>> {
        let Some(file) = or_absent(path, File::open(path))? else {
            return Ok(None);
        };
        let share = || Ok(is_taken(path, file.try_lock_shared())?.then_some(()));
        wait_for_lock(path, share).map(|()| Some(Self(file)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started has a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

fn is_taken(path: &Path, attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(MemoryError::at(path, error)),
    }
}

fn wait_for_lock<T>(path: &Path, attempt: impl Fn() -> Result<Option<T>>) -> Result<T> {
    let began = Instant::now();
    while began.elapsed() < LOCK_TIMEOUT {
        match attempt()? {
            Some(taken) => return Ok(taken),
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    Err(MemoryError::at(path, "another process holds this lock"))
}
