//! Opening only what is safe to read, and replacing a file so that it is never half written.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".tenon-";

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

/// What [`overwrite`] took the place of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replaced {
    /// The file is new.
    Nothing,
    /// An ordinary file.
    File,
    /// A file with other names, which still have the old content.
    HardLink,
}

/// [`write_atomically`] for a file of the user's, which keeps its mode and owner. It refuses what a
/// rename would otherwise replace: a read-only file, a link, a pipe or a device. It blocks.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<Replaced> {
    let replaced = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Replaced::Nothing,
        found => require_writable(path, &found?)?,
    };
    write_atomically(path, content, Readers::Unchanged)?;
    Ok(replaced)
}

fn require_writable(path: &Path, old: &Metadata) -> io::Result<Replaced> {
    require_regular(old)?;
    if let Err(error) = without_blocking().write(true).open(path)
        && error.kind() == ErrorKind::PermissionDenied
    {
        return Err(error);
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(old) > 1 {
        return Ok(Replaced::HardLink);
    }
    Ok(Replaced::File)
}

/// Opens a regular file to read it. A link is refused, and so is a pipe or a device, which could
/// block for ever or never end. A folder is an error of the kind [`ErrorKind::IsADirectory`].
pub fn open_regular(path: &Path) -> io::Result<File> {
    require_regular(&fs::symlink_metadata(path)?)?;
    Ok(open_listed(path)?.0)
}

/// [`open_regular`] for what a folder's listing has just shown to be a regular file. It gives the
/// file's size too.
pub fn open_listed(path: &Path) -> io::Result<(File, u64)> {
    let file = without_blocking().read(true).open(path)?;
    // It may have been replaced in between.
    let metadata = file.metadata()?;
    require_regular(&metadata)?;
    Ok((file, metadata.len()))
}

fn without_blocking() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY | libc::O_NOFOLLOW,
    );
    options
}

fn require_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"))
    } else if metadata.is_symlink() {
        Err(io::Error::other("it is a link, not a regular file"))
    } else {
        Err(io::Error::other(
            "it is a pipe, socket or device, not a regular file",
        ))
    }
}

/// A file's next content, written beside it. If it is dropped, the old file stays as it was.
#[derive(Debug)]
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    /// The old file, if the new one takes its mode and owner.
    old: Option<Metadata>,
}

impl Draft {
    /// Begins the file at `path`, and makes missing folders. A link at `path` is replaced rather
    /// than followed, so resolve it first if it should stay.
    pub fn new(path: &Path, readers: Readers) -> io::Result<Self> {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let old = match readers {
            Readers::Unchanged => fs::metadata(path).ok(),
            Readers::Owner => None,
        };
        let mut builder = tempfile::Builder::new();
        // A replacement is private until it has the old mode.
        #[cfg(unix)]
        if readers == Readers::Unchanged && old.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        // The draft's random name would only confuse whoever reads the error.
        let file = builder.prefix(DRAFT_PREFIX).tempfile_in(folder);
        Ok(Self {
            file: file.map_err(|error| error.kind())?,
            target: path.to_owned(),
            old,
        })
    }

    /// Where the content goes.
    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// [`sync`](Self::sync), and then [`rename`](Self::rename).
    pub fn commit(mut self) -> io::Result<()> {
        self.sync()?;
        self.rename()
    }

    /// Gives the draft the old file's owner and mode, and syncs it to the disk.
    pub fn sync(&mut self) -> io::Result<()> {
        if let Some(old) = &self.old {
            copy_owner_and_mode(old, self.file.as_file())?;
        }
        self.file.as_file().sync_all()
    }

    /// Puts the draft in the old file's place. Unless it was synced, a crash may leave it empty.
    pub fn rename(self) -> io::Result<()> {
        self.file.persist(&self.target)?;
        Ok(())
    }
}

/// Whether a file's name is that of a [`Draft`], such as one that a crash left behind.
pub fn is_draft(file_name: &OsStr) -> bool {
    file_name
        .as_encoded_bytes()
        .starts_with(DRAFT_PREFIX.as_bytes())
}

/// Makes `folder`, and any that are missing above it, so that only this user can enter them. One
/// that exists already keeps its mode.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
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
