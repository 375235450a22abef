//! The folder of whole results, which is kept within an age and a size.

use std::{
    cmp::Reverse,
    ffi::OsStr,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tenon_kit::files::{self, Draft, Readers};

pub(super) const SUFFIX: &str = ".result.txt";
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_BYTES_KEPT: u64 = 256_000_000;
/// What a pruning leaves, so that the next results need none.
const BYTES_LEFT: u64 = MAX_BYTES_KEPT / 10 * 9;
/// Other processes write there too, so the folder is measured again after this long.
const SIZE_HOLDS_FOR: Duration = Duration::from_secs(60);

pub(super) struct ResultFolder {
    pub path: PathBuf,
    size: Mutex<Option<Size>>,
}

struct Size {
    /// With what this process has written since it was measured.
    bytes: u64,
    measured: Instant,
}

impl ResultFolder {
    pub fn new(path: PathBuf) -> Self {
        let size = Mutex::default();
        Self { path, size }
    }

    /// It blocks.
    pub fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        files::create_private_folder(&self.path)?;
        self.make_room(text.len() as u64)?;
        let mut draft = Draft::new(file, Readers::Owner)?;
        draft.file().write_all(text.as_bytes())?;
        // Not synced: the step would wait for the disk, and a lost result only means calling again.
        draft.rename()
    }

    fn make_room(&self, incoming: u64) -> io::Result<()> {
        let mut size = self.size.lock();
        if let Some(known) = &mut *size
            && known.measured.elapsed() < SIZE_HOLDS_FOR
            && known.bytes + incoming <= MAX_BYTES_KEPT
        {
            known.bytes += incoming;
            return Ok(());
        }
        *size = Some(Size {
            bytes: prune(&self.path, incoming)?,
            measured: Instant::now(),
        });
        Ok(())
    }
}

/// Removes old results, and the oldest of those that leave no room for `incoming` bytes. Gives the
/// size of the rest with those.
fn prune(folder: &Path, incoming: u64) -> io::Result<u64> {
    let entries = fs::read_dir(folder)?.flatten();
    // A draft may have been left by a crash.
    let is_ours = |name: &OsStr| name.to_string_lossy().ends_with(SUFFIX) || files::is_draft(name);
    let mut files: Vec<_> = entries
        .filter(|entry| is_ours(&entry.file_name()))
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            let written = Reverse(metadata.modified().ok()?);
            Some((written, metadata.len(), entry.path()))
        })
        .collect();
    files.sort();
    let mut total = incoming;
    let mut kept = incoming;
    for (Reverse(written), size, path) in files {
        total += size;
        if total > BYTES_LEFT || written.elapsed().is_ok_and(|age| age > MAX_AGE) {
            // Another process may be pruning too.
            _ = fs::remove_file(path);
        } else {
            kept = total;
        }
    }
    Ok(kept)
}
