//! Whole results on disk, and the tool that reads them.

use std::{
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{BoxError, ConfigError, Output, Run, Tool, ToolProfile, async_trait, schema_of};
use tokio::task::spawn_blocking;

use super::{
    cut::{self, NOTE_BYTES},
    find,
    folder::{ResultFolder, SUFFIX},
};
use tenon_kit::small_model;

pub(crate) const READ_RESULT: &str = "read_result";
/// The journal's entries that list a session's files. A session can read no others.
const RECORD: &str = "spilled";

pub(super) struct Spill {
    folder: Arc<ResultFolder>,
    page_bytes: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The id in its note.
    id: String,
    /// The byte to start at.
    offset: Option<u64>,
    /// List only lines with this text.
    find: Option<String>,
}

impl Spill {
    pub(super) fn new(folder: PathBuf, max_bytes: usize) -> Self {
        let page_bytes = max_bytes - NOTE_BYTES;
        let folder = Arc::new(ResultFolder::new(folder));
        Self { folder, page_bytes }
    }

    /// Stores `text`, and returns its id. If that fails, it is reported and the result is cut
    /// without an id.
    pub(super) async fn keep(&self, text: &str, run: &Run) -> Option<String> {
        if run.session().is_empty() {
            return None;
        }
        // Named by its content, so that equal results stay equal once they are cut.
        let id = format!(
            "{}{:012x}",
            id_prefix(run.session()),
            hash(&(run.session(), text)) >> 16
        );
        if !run.is_replay()
            && let Err(error) = self.store(&id, text, run).await
        {
            let why = format!("cannot write to {}: {error}", self.folder.path.display());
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
        spawn_blocking(move || folder.write(&path, &text)).await??;
        run.record_unmasked(RECORD, id)?;
        Ok(())
    }

    /// Removes the files of a session that is being deleted.
    pub(super) async fn remove_session(self: Arc<Self>, session: String) -> Result<(), BoxError> {
        let prefix = id_prefix(&session);
        let is_its = move |name: &str| name.starts_with(&prefix) && name.ends_with(SUFFIX);
        let removing = spawn_blocking(move || {
            let entries = fs::read_dir(&self.folder.path)
                .into_iter()
                .flatten()
                .flatten();
            for entry in entries.filter(|entry| is_its(&entry.file_name().to_string_lossy())) {
                // Another process may be pruning too.
                _ = fs::remove_file(entry.path());
            }
        });
        Ok(removing.await?)
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.path.join([id, SUFFIX].concat())
    }
}

#[async_trait]
impl Tool for Spill {
    fn name(&self) -> &str {
        READ_RESULT
    }

    fn description(&self) -> &str {
        "Reads on in a tool result that was truncated."
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::default().title("Read result")
    }

    fn parameters(&self) -> Value {
        let mut schema = schema_of::<Args>();
        if let Some(offset) = schema["properties"]["offset"].as_object_mut() {
            offset.shift_remove("format");
        }
        schema
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    /// Offered from the start, since a change of the tools would empty the provider's cache. The
    /// built-in model gets it only once there is something to read.
    fn enabled(&self, run: &Run) -> bool {
        !run.session().is_empty()
            && (!small_model::serves(run) || run.last_record(RECORD).is_some())
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Args { id, offset, find } = ConfigError::parse(&args)?;
        if !run
            .records_with(RECORD, &id)
            .iter()
            .any(|known| *known == *id)
        {
            return Err("This session has no result with that id: copy it from the note.".into());
        }
        let path = self.path(&id);
        let room = self.page_bytes;
        let offset = offset.unwrap_or(0);
        let reading = spawn_blocking(move || match find.filter(|text| !text.is_empty()) {
            Some(text) => Ok(find::lines_with(
                &fs::read_to_string(path)?,
                &text,
                offset,
                room,
            )),
            None => page(&path, offset, room),
        });
        match reading.await? {
            Ok(page) => Ok(page.into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err("That result is no longer kept: make its call again.".into())
            }
            Err(error) => Err(format!("Cannot read that result: {error}.").into()),
        }
    }
}

fn hash(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// How the ids of a session's results begin, so that they can be found without its journal.
fn id_prefix(session: &str) -> String {
    format!("{:08x}", hash(&session) >> 32)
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
