//! One writer for each session.
//!
//! A lease is a row that gives the session an epoch, and a locked file named by that epoch. The
//! system unlocks the file when its process dies; removing the row fences a writer that lives.
//! Files are made and probed only inside a write transaction, so no two processes do so at once.
//!
//! The leases that a store holds at one time are hard links to one file, and so take one descriptor.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use rusqlite::{Connection, OptionalExtension};
use tenon_core::store::StoreError;

use super::{fault::Fault, files, format::number, write::execute};

pub(super) struct Leases {
    folder: PathBuf,
    /// The leases to grant before the next sweep: as many as the last found alive, so sweeping
    /// costs one probe for each lease.
    until_sweep: usize,
    shared: Weak<LockedFile>,
}

/// A name of a locked file. Dropping it frees the session, with no need of the database.
pub(super) struct LeaseLock {
    pub epoch: i64,
    path: PathBuf,
    _file: Arc<LockedFile>,
}

struct LockedFile {
    file: File,
    /// The name that further leases are linked from, which is no lease's.
    path: PathBuf,
}

impl Leases {
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        files::create_folder(&folder)?;
        Ok(Self {
            folder,
            until_sweep: 0,
            shared: Weak::new(),
        })
    }

    pub fn take(&mut self, db: &Connection, session: &str) -> Result<LeaseLock, Fault> {
        self.check_free(db, session)?;
        self.until_sweep = match self.until_sweep.checked_sub(1) {
            Some(left) => left,
            None => self.sweep(db)?,
        };
        // Random, since a counter would repeat after a rollback while the file is still there.
        let epoch = number(db, "SELECT random() & 0x7fffffffffffffff")?;
        let held = LeaseLock {
            epoch,
            path: self.path(epoch),
            _file: self.lock(epoch)?,
        };
        execute(db, "REPLACE INTO leases VALUES (?, ?)", (session, epoch))?;
        Ok(held)
    }

    /// Gives a locked file the name of `epoch`. It is a new file if the last can have no more names,
    /// as on a file system without hard links.
    fn lock(&mut self, epoch: i64) -> io::Result<Arc<LockedFile>> {
        let path = self.path(epoch);
        if let Some(shared) = self.shared.upgrade()
            && fs::hard_link(&shared.path, &path).is_ok()
        {
            return Ok(shared);
        }
        let locked = Arc::new(LockedFile {
            file: files::create_file(&path)?,
            // No epoch is negative.
            path: self.path(-epoch),
        });
        locked.file.try_lock()?;
        fs::hard_link(&path, &locked.path).ok();
        self.shared = Arc::downgrade(&locked);
        Ok(locked)
    }

    pub fn check_free(&self, db: &Connection, session: &str) -> Result<(), Fault> {
        match epoch(db, session)? {
            Some(epoch) if is_locked(&self.path(epoch))? => {
                Err(Fault::Refused(StoreError::Busy(session.to_owned())))
            }
            _ => Ok(()),
        }
    }

    /// Clears away the files and rows of writers that are gone, and counts the others.
    fn sweep(&self, db: &Connection) -> Result<usize, Fault> {
        files::create_folder(&self.folder)?;
        let mut alive = HashSet::new();
        for file in fs::read_dir(&self.folder)? {
            let file = file?;
            let Ok(epoch) = file.file_name().to_string_lossy().parse::<i64>() else {
                continue;
            };
            // A file that cannot be probed must not keep other sessions from starting.
            if is_locked(&file.path()).unwrap_or(true) {
                alive.insert(epoch);
            } else {
                fs::remove_file(file.path()).ok();
            }
        }
        let mut all = db.prepare_cached("SELECT session, epoch FROM leases")?;
        let rows = all.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        for (session, epoch) in rows.collect::<Result<Vec<(String, i64)>, _>>()? {
            if !alive.contains(&epoch) {
                revoke(db, &session)?;
            }
        }
        Ok(alive.len())
    }

    fn path(&self, epoch: i64) -> PathBuf {
        self.folder.join(epoch.to_string())
    }
}

pub(super) fn check_held(db: &Connection, session: &str, held: i64) -> Result<(), Fault> {
    if epoch(db, session)? == Some(held) {
        Ok(())
    } else {
        Err(Fault::Refused(StoreError::Fenced(session.to_owned())))
    }
}

pub(super) fn revoke(db: &Connection, session: &str) -> Result<(), Fault> {
    execute(db, "DELETE FROM leases WHERE session = ?", [session])
}

fn epoch(db: &Connection, session: &str) -> Result<Option<i64>, Fault> {
    let mut query = db.prepare_cached("SELECT epoch FROM leases WHERE session = ?")?;
    Ok(query.query_row([session], |row| row.get(0)).optional()?)
}

fn is_locked(path: &Path) -> io::Result<bool> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        opened => opened?,
    };
    // Shared, so that a probe which a child inherits does not look like a writer.
    match file.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Drop for LeaseLock {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough: a child shares the lock from its fork until its exec.
        self.file.unlock().ok();
        fs::remove_file(&self.path).ok();
    }
}
