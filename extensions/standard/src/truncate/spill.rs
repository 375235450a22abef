//! Whole results on disk, and the tool that reads them.

use std::{
    cmp::Reverse,
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{BoxError, ConfigError, Output, Run, Tool, ToolProfile, async_trait, schema_of};
use tokio::task::spawn_blocking;

use super::cut::{self, NOTE_BYTES};

pub(super) const TOOL: &str = "read_result";
/// The journal's entries that list a session's files. A session can read no others.
const RECORD: &str = "spilled";
const SUFFIX: &str = ".result.txt";
const LONGEST_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
const MOST_BYTES_KEPT: u64 = 256_000_000;

pub(super) struct Spill {
    folder: PathBuf,
    page_bytes: usize,
}

/// Whether the session has a file, so that the journal is searched once a run, not at each step.
#[derive(Default)]
struct HasSpilled {
    earlier: OnceLock<bool>,
    in_this_run: AtomicBool,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The id in the truncated result's note.
    id: String,
    /// The byte to start at.
    #[serde(default)]
    offset: u64,
}

impl Spill {
    pub(super) fn new(folder: PathBuf, max_bytes: usize) -> Self {
        let page_bytes = max_bytes - NOTE_BYTES;
        Self { folder, page_bytes }
    }

    /// Gives the id under which `text` can be read. A failure is reported, and costs only that.
    pub(super) async fn keep(&self, text: &str, run: &Run) -> Option<String> {
        if run.session().is_empty() {
            return None;
        }
        // Named by its content, so that equal results stay equal once they are cut.
        let mut hasher = DefaultHasher::new();
        (run.session(), text).hash(&mut hasher);
        let id = format!("{:016x}", hasher.finish());
        if !run.is_replay()
            && let Err(error) = self.store(&id, text, run).await
        {
            let why = format!("cannot write to {}: {error}", self.folder.display());
            run.host()
                .report("spill", why, "the rest of the result is not kept");
            return None;
        }
        Some(id)
    }

    async fn store(&self, id: &str, text: &str, run: &Run) -> Result<(), BoxError> {
        let folder = self.folder.clone();
        let path = self.path(id);
        let text = text.to_owned();
        spawn_blocking(move || write(&folder, &path, &text)).await??;
        run.record(RECORD, id)?;
        run.run_scratch::<HasSpilled>()
            .in_this_run
            .store(true, Ordering::Relaxed);
        Ok(())
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join([id, SUFFIX].concat())
    }
}

#[async_trait]
impl Tool for Spill {
    fn name(&self) -> &str {
        TOOL
    }

    fn description(&self) -> &str {
        "Reads on in a tool result that was truncated."
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::default().title("Read result")
    }

    fn parameters(&self) -> Value {
        schema_of::<Args>()
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    /// From the session's first cut on, and for good: the list of tools changes once at most.
    fn enabled(&self, run: &Run) -> bool {
        let has = run.run_scratch::<HasSpilled>();
        has.in_this_run.load(Ordering::Relaxed)
            || *has.earlier.get_or_init(|| !run.records(RECORD).is_empty())
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Args { id, offset } = ConfigError::parse(&args)?;
        if !run.records(RECORD).iter().any(|known| *known == *id) {
            return Err("This session has no result with that id: copy it from the note.".into());
        }
        let path = self.path(&id);
        let room = self.page_bytes;
        match spawn_blocking(move || page(&path, offset, room)).await? {
            Ok(page) => Ok(page.into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err("That result is no longer kept: make its call again.".into())
            }
            Err(error) => Err(format!("Cannot read that result: {error}.").into()),
        }
    }
}

fn write(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    prune(folder, text.len() as u64)?;
    // Only its owner can read a temporary file. With the suffix, one that a crash leaves is pruned.
    let mut file = tempfile::Builder::new()
        .suffix(SUFFIX)
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Removes old results, and the oldest of those that leave no room for `incoming` bytes.
fn prune(folder: &Path, incoming: u64) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.flatten();
    let mut files: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX))
        .filter_map(|entry| {
            let facts = entry.metadata().ok()?;
            Some((Reverse(facts.modified().ok()?), facts.len(), entry.path()))
        })
        .collect();
    files.sort();
    let mut total = incoming;
    for (Reverse(written), size, path) in files {
        total += size;
        if total > MOST_BYTES_KEPT || written.elapsed().is_ok_and(|age| age > LONGEST_KEPT) {
            // Another process may be pruning too.
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

fn page(path: &Path, offset: u64, room: usize) -> io::Result<String> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    if offset >= size {
        let why = format!("offset {offset} is past its end; it has {size} bytes");
        return Err(io::Error::other(why));
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    // A little more, since either end may fall inside a character.
    file.take(room as u64 + 8).read_to_end(&mut bytes)?;
    let partial = bytes
        .iter()
        .take_while(|&&byte| byte & 0xC0 == 0x80)
        .count();
    let text = String::from_utf8_lossy(&bytes[partial..]);
    let shown = cut::head(&text, room);
    let next = offset + (partial + shown.len()) as u64;
    Ok(if next < size {
        format!(
            "{shown}\n[{} bytes follow. Go on with offset={next}.]",
            size - next
        )
    } else {
        shown.to_owned()
    })
}
