//! Copies a database that may be in use.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
};

use tempfile::TempPath;
use tenon_core::store::StoreError;

use super::{SqliteStore, fault::Fault, files, format, worker::retry_while_busy};

impl SqliteStore {
    /// Copies the database at `from`, as it is at one moment, to the new file `to`, which only its
    /// owner may read. Gives the copy's size in bytes.
    ///
    /// Runs go on meanwhile, and an older format is not migrated. `to` appears only once it is whole
    /// and on disk, and never takes the place of a file.
    pub async fn back_up(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<u64, StoreError> {
        let from = from.as_ref();
        let to = to.as_ref();
        let unwritable = |error: io::Error| {
            let why = match error.kind() {
                ErrorKind::AlreadyExists => "it is there already; name a new file".to_owned(),
                ErrorKind::NotFound => "its folder does not exist; make that first".to_owned(),
                kind => kind.to_string(),
            };
            StoreError::Failed(format!("cannot write the backup {}: {why}", to.display()))
        };
        let target = std::path::absolute(to).map_err(unwritable)?;
        if target.symlink_metadata().is_ok() {
            return Err(unwritable(ErrorKind::AlreadyExists.into()));
        }
        if files::log_of(&target).exists() {
            return Err(StoreError::Failed(format!(
                "cannot write the backup {}: the log of another database is beside it, and would \
                 spoil it; use another name",
                to.display()
            )));
        }
        let folder = target.parent().unwrap_or(&target);
        // A folder, so that SQLite's own journal goes with it if this future is dropped.
        let scratch = tempfile::TempDir::with_prefix_in(".tenon-backup-", folder);
        let scratch = scratch.map_err(unwritable)?;
        let partial = scratch.path().join("partial.db");
        files::create_file(&partial).map_err(unwritable)?;

        let copying = {
            let from = from.to_owned();
            let partial = partial.clone();
            tokio::task::spawn_blocking(move || copy(&from, &partial))
        };
        let crashed = |error| Err(Fault::Other(format!("its thread has crashed: {error}")));
        let size = copying.await.unwrap_or_else(crashed);
        let size = size.map_err(|fault| fault.explain("back up", from))?;
        publish(&partial, &target, folder).map_err(unwritable)?;
        Ok(size)
    }
}

fn copy(from: &Path, to: &Path) -> Result<u64, Fault> {
    if !from.try_exists()? {
        let why = "there is no such file, so no session has been stored there";
        return Err(Fault::Other(why.to_owned()));
    }
    let from = files::find_or_create(from)?;
    let attempt = || {
        let db = format::connect(&from)?;
        format::check_known(&db)?;
        // As bytes, since a path need not be UTF-8.
        db.execute(
            "VACUUM INTO CAST(? AS TEXT)",
            [to.as_os_str().as_encoded_bytes()],
        )?;
        Ok(())
    };
    retry_while_busy(attempt, || false)?;
    File::options().write(true).open(to)?.sync_all()?;
    Ok(fs::metadata(to)?.len())
}

fn publish(partial: &Path, target: &Path, folder: &Path) -> io::Result<()> {
    TempPath::try_from_path(partial)?.persist_noclobber(target)?;
    // Not every system can sync a folder.
    File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}
