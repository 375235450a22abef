//! Replacing a file so that it is never seen, or left, half written.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// Who may read a file that is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Those who could read the old file, whose mode and owner it keeps. A new one follows the umask.
    Unchanged,
    /// Only this user.
    Owner,
}

/// Replaces the file at `path` with `content`: see [`Draft`]. It blocks.
pub fn write_atomically(path: &Path, content: &[u8], readers: Readers) -> io::Result<()> {
    let mut draft = Draft::new(path, readers)?;
    draft.file().write_all(content)?;
    draft.commit()
}

/// A file's next content, written beside it. If it is dropped, the old file stays as it was.
#[derive(Debug)]
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    /// The old file, if the new one takes its mode and owner.
    model: Option<Metadata>,
}

impl Draft {
    /// Begins the file at `path`, and makes missing folders. A link at `path` is replaced rather
    /// than followed, so resolve it first if it should stay.
    pub fn new(path: &Path, readers: Readers) -> io::Result<Self> {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let model = match readers {
            Readers::Unchanged => fs::metadata(path).ok(),
            Readers::Owner => None,
        };
        let mut builder = tempfile::Builder::new();
        // A replacement is private until it has the old mode.
        #[cfg(unix)]
        if readers == Readers::Unchanged && model.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        // The draft's random name would only confuse whoever reads the error.
        let file = builder.prefix(".tenon-").tempfile_in(folder);
        Ok(Self {
            file: file.map_err(|error| error.kind())?,
            target: path.to_owned(),
            model,
        })
    }

    /// Where the content goes.
    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// Syncs the content to the disk, and then puts it in the old file's place.
    pub fn commit(self) -> io::Result<()> {
        if let Some(old) = &self.model {
            copy_owner_and_mode(old, self.file.as_file())?;
        }
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        Ok(())
    }
}

fn copy_owner_and_mode(old: &Metadata, new: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, and others only to a group of their own.
        let _ = fchown(new, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(new, None, Some(old.gid())));
    }
    new.set_permissions(old.permissions())
}
