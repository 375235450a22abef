//! The exchanges that wait for the curator, a file each.

use std::path::Path;

use super::{
    MemoryFolder,
    disk::{self, Lock},
};
use crate::{error::Result, exchange::Exchange};

const QUEUE: &str = "pending";
const LOCK: &str = "curator.lock";

impl MemoryFolder {
    /// The folders under `root` that have exchanges waiting.
    pub(crate) fn with_pending(root: &Path) -> Result<Vec<Self>> {
        let folders = disk::names(root)?.into_iter();
        let folders = folders.map(|name| Self::named(root, name));
        let is_waiting = |folder: &Self| folder.pending_files().is_ok_and(|all| !all.is_empty());
        Ok(folders.filter(is_waiting).collect())
    }

    /// Oldest first.
    pub(crate) fn pending_files(&self) -> Result<Vec<String>> {
        disk::names(&self.state_path(QUEUE))
    }

    /// The waiting exchanges, oldest first, and the problems with the files that are left out.
    pub(crate) fn pending(&self) -> Result<(Vec<Exchange>, Vec<String>)> {
        let mut exchanges = Vec::new();
        let mut problems = Vec::new();
        for file in self.pending_files()? {
            let path = self.state_path(QUEUE).join(&file);
            match disk::read_json::<Exchange>(&path) {
                Ok(None) => {}
                Ok(Some(own)) if super::folder_name(&own.user.id) == self.name => {
                    exchanges.push(Exchange { file, ..own });
                }
                Ok(Some(_)) => problems.push(format!("{}: it is another user's", path.display())),
                Err(error) => problems.push(error.to_string()),
            }
        }
        Ok((exchanges, problems))
    }

    pub(crate) fn save_exchange(&self, exchange: &Exchange) -> Result<()> {
        disk::make_folder(&self.state_path(QUEUE))?;
        disk::write_json(&self.state_path(QUEUE).join(&exchange.file), exchange)
    }

    pub(crate) fn remove_exchange(&self, file: &str) -> Result<()> {
        let name = Path::new(file).file_name();
        name.map_or(Ok(()), |name| {
            disk::remove(&self.state_path(QUEUE).join(name))
        })
    }

    /// Makes this the one curator of the folder. `None` if there is another.
    pub(crate) fn try_lock_for_curator(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.state_path(LOCK))
    }
}
