//! Folders that only their owner can enter, and that untrusted code has had its way with.

use std::{
    fs::{self, DirBuilder},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// Makes `folder`, and those above it, if they are missing.
pub(crate) fn make(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Removes `folder` with all that is in it, whatever its modes and depth. It follows no link.
pub(crate) fn remove(folder: &Path) -> io::Result<()> {
    open_up(folder);
    // `fs::remove_dir_all` recurses, and code can nest folders deeper than a stack goes.
    quietly("rm", ["-rf", "--"], folder);
    match fs::symlink_metadata(folder) {
        Ok(_) => Err(io::Error::other(format!(
            "cannot remove `{}`",
            folder.display()
        ))),
        Err(_) => Ok(()),
    }
}

/// Gives the owner access to all in `folder` again. No code may be running in it.
pub(crate) fn open_up(folder: &Path) {
    if !folder.is_symlink() {
        quietly("chmod", ["-R", "u+rwX"], folder);
    }
}

/// Callers judge by the result on disk.
fn quietly(program: &str, options: [&str; 2], path: &Path) {
    let mut command = Command::new(program);
    command.args(options).arg(path).stdin(Stdio::null());
    _ = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
}

/// A private folder that is removed when this is dropped.
pub(crate) struct Temporary(PathBuf);

impl Temporary {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut folder = Self(builder.prefix("tenon-sandbox-").tempdir()?.keep());
        folder.0 = folder.0.canonicalize()?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if fs::remove_dir(&self.0).is_err() {
            // The system clears its temporary folder in the end.
            _ = remove(&self.0);
        }
    }
}
