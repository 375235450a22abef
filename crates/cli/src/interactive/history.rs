//! The input history. Its file has one redacted JSON string a line, and only its owner can read it.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tenon_agent::Run;
use tenon_kit::{
    files::{Readers, write_atomically},
    secrets::Redactor,
};

use crate::terminal;

/// How much of the file's end is read. A file of twice this size is trimmed to it.
const KEPT_BYTES: u64 = 256 << 10;
const MAX_STORED_BYTES: usize = 16 << 10;

pub struct History {
    entries: Vec<String>,
    /// None if nothing may be stored, or storing has failed.
    file: Option<PathBuf>,
    /// Gives access to the current agent's redactor.
    run: Option<Run>,
}

impl History {
    pub fn open(file: PathBuf, may_store: bool) -> Self {
        let entries = match read(&file, may_store) {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(error) => {
                terminal::warn(format!("cannot read {}: {error}", file.display()));
                Vec::new()
            }
        };
        Self {
            entries,
            file: may_store.then_some(file),
            run: None,
        }
    }

    pub fn redact_through(&mut self, run: Run) {
        self.run = Some(run);
    }

    /// Oldest first.
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    /// As in a shell, what begins with a space is not stored.
    pub fn add(&mut self, text: &str) {
        if self.entries.last().is_some_and(|last| last == text) {
            return;
        }
        self.entries.push(text.to_owned());
        if text.starts_with(' ') || text.len() > MAX_STORED_BYTES {
            return;
        }
        let (Some(file), Some(run)) = (&self.file, &self.run) else {
            return;
        };
        let redactor = run.host().service::<Redactor>();
        let masked = redactor.map_or(text.into(), |redactor| redactor.mask(text, run));
        let line = format!("{}\n", serde_json::Value::from(masked));
        if let Err(error) = open_private(file).and_then(|mut file| file.write_all(line.as_bytes()))
        {
            terminal::warn(format!(
                "cannot keep history in {}: {error}",
                file.display()
            ));
            self.file = None;
        }
    }
}

/// Opens the file for appending, which is safe while other processes do the same.
fn open_private(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

fn read(path: &Path, may_trim: bool) -> io::Result<Vec<String>> {
    let mut file = File::open(path)?;
    let mut tail = Vec::new();
    let size = file.metadata()?.len();
    file.seek(SeekFrom::Start(size.saturating_sub(KEPT_BYTES)))?;
    file.take(KEPT_BYTES).read_to_end(&mut tail)?;
    if may_trim && size > 2 * KEPT_BYTES {
        write_atomically(path, &tail, Readers::Owner)?;
    }
    // A line that was cut, by trimming or by a crash, is skipped.
    let lines = tail.split(|&byte| byte == b'\n');
    Ok(lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect())
}
