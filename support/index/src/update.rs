//! Brings the passages up to date with the files.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::Read,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::Serialize;
use tenon_core::CancellationToken;

use crate::{
    Error, File, Index, Passage, Progress, Stage,
    error::cause_of,
    hash_path,
    index::Inner,
    store::{text::Writer, try_lock},
};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most work that a kill loses, and how soon others can search what has been read.
const COMMIT_EVERY: Duration = Duration::from_secs(2);
pub(crate) const LOCK_POLL: Duration = Duration::from_millis(50);

/// What [`Index::update`] did, and how the index now stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Updated {
    /// The files in the index, less those skipped.
    pub files: usize,
    /// Their passages.
    pub passages: usize,
    /// How many of them were new or changed.
    pub read: usize,
    /// How many were gone.
    pub removed: usize,
    /// Those that could not be read, now or before.
    pub skipped: Vec<Skipped>,
}

/// A file that is not in the index.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: PathBuf,
    /// Why.
    pub reason: String,
    /// Whether this update is the first to skip it.
    #[serde(skip)]
    pub(crate) is_new: bool,
}

impl Index {
    /// Reads the files that are new or changed, and forgets those that are gone. A damaged index is
    /// rebuilt. Dropping the future stops the work, and keeps what is done.
    pub async fn update(
        &self,
        progress: impl Fn(Progress) + Send + 'static,
    ) -> Result<Updated, Error> {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let work = move |inner: &Inner| inner.update(&progress, &stop);
        self.blocking(work).await
    }

    /// Forgets all passages and vectors, so that the next update starts from nothing.
    pub async fn clear(&self) -> Result<(), Error> {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        self.blocking(move |inner| {
            let _lock = inner.lock_text(&|_| (), &stop)?;
            let cleared = Writer::clear(&inner.folder).and_then(|()| inner.vectors.write().clear());
            cleared.map_err(Error::at(&inner.folder))
        })
        .await
    }
}

impl Inner {
    fn lock_text(
        &self,
        progress: &dyn Fn(Progress),
        stop: &CancellationToken,
    ) -> Result<fs::File, Error> {
        while !stop.is_cancelled() {
            match try_lock(&self.folder, "text.lock").map_err(Error::at(&self.folder))? {
                Some(lock) => return Ok(lock),
                None => progress(Stage::Waiting.at(0, 1)),
            }
            std::thread::sleep(LOCK_POLL);
        }
        Err(Error::Stopped)
    }

    fn update(
        &self,
        progress: &dyn Fn(Progress),
        stop: &CancellationToken,
    ) -> Result<Updated, Error> {
        let _lock = self.lock_text(progress, stop)?;
        let before = self.snapshot().or_else(|_| {
            let cleared = Writer::clear(&self.folder);
            cleared.map(|()| None).map_err(Error::at(&self.folder))
        })?;
        let rows = before.iter().flat_map(|snapshot| &snapshot.rows);
        let mut gone: HashMap<_, _> = rows.map(|row| (row.file, row.stamp)).collect();
        let mut changed = self.sources.files();
        changed.retain(|file| {
            let is_wanted = file.problem.is_some() || self.format.wants(&file.path);
            is_wanted
                && !file.path.starts_with(&self.folder)
                && gone.remove(&hash_path(&file.path)) != Some(file.stamp)
        });
        if !changed.is_empty() || !gone.is_empty() {
            let written = self.write(gone.keys(), &changed, progress, stop);
            written.map_err(|error| Error::at(&self.folder)(cause_of(&error)))?;
        }
        if stop.is_cancelled() {
            return Err(Error::Stopped);
        }
        self.summary(&changed, gone.len())
    }

    fn write<'a>(
        &self,
        gone: impl Iterator<Item = &'a u64>,
        changed: &[File],
        progress: &dyn Fn(Progress),
        stop: &CancellationToken,
    ) -> tantivy::Result<()> {
        let mut writer = Writer::open(&self.folder)?;
        let mut committed = Instant::now();
        gone.for_each(|&file| writer.remove(file));
        for (done, file) in changed.iter().enumerate() {
            progress(Stage::Reading.at(done, changed.len()));
            let read = self.read(file);
            // A failure while stopping may not be the file's fault, so it is not recorded.
            if stop.is_cancelled() {
                return writer.commit();
            }
            writer.remove(hash_path(&file.path));
            match read {
                Ok(passages) => writer.add(file, passages, None)?,
                Err(problem) => writer.add(file, Vec::new(), Some(problem))?,
            }
            if committed.elapsed() > COMMIT_EVERY {
                writer.commit()?;
                committed = Instant::now();
            }
        }
        writer.finish()?;
        if !changed.is_empty() {
            progress(Stage::Reading.at(changed.len(), changed.len()));
        }
        Ok(())
    }

    fn read(&self, file: &File) -> Result<Vec<Passage>, String> {
        self.format.read(&file.path, file.bytes()?)
    }

    fn summary(&self, changed: &[File], removed: usize) -> Result<Updated, Error> {
        let changed: HashSet<_> = changed.iter().map(|file| hash_path(&file.path)).collect();
        let mut updated = Updated::default();
        let mut files = HashSet::new();
        let after = self.snapshot()?;
        for (snapshot, row) in after
            .iter()
            .flat_map(|s| s.rows.iter().map(move |row| (s, row)))
        {
            if row.text_hash != 0 {
                updated.passages += 1;
            } else if let stored = snapshot.stored(row).map_err(Error::at(&self.folder))?
                && let Some(reason) = stored.problem
            {
                updated.skipped.push(Skipped {
                    path: stored.path,
                    reason,
                    is_new: changed.contains(&row.file),
                });
                continue;
            }
            files.insert(row.file);
        }
        updated.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Updated {
            files: files.len(),
            read: files.intersection(&changed).count(),
            removed,
            ..updated
        })
    }
}

impl File {
    /// Its content, or why it is skipped. It blocks.
    pub fn bytes(&self) -> Result<Vec<u8>, String> {
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        } else if self.size > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20));
        }
        let mut bytes = Vec::new();
        let file = fs::File::open(&self.path);
        let read = file.and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        read.map(|_| bytes)
            .map_err(|error| error.kind().to_string())
    }
}
