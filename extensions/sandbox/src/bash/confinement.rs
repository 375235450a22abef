//! What a confined command can reach: the configured paths, less the guards' exceptions.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tenon_confine::{Policy, Support};
use tenon_core::{BoxError, Run};
use tenon_kit::point::{Fence, FenceReply};

use super::placeholders::Placeholders;
use crate::Shared;

/// Older exceptions are computed again: files may have been made while a person was being asked.
const MAX_AGE: Duration = Duration::from_secs(1);

pub(super) struct Confinement {
    pub support: Support,
    folder: PathBuf,
    fence: Fence,
    exceptions: FenceReply,
    network: bool,
    computed_at: Instant,
}

type Prepared = Mutex<Option<Confinement>>;

impl Confinement {
    /// Runs the `fence` hooks before the gates, which tells the guards that the call is confined.
    /// Their answer is kept for [`current`](Self::current).
    pub async fn prepare(shared: &Arc<Shared>, run: &Run) -> Result<(), BoxError> {
        let confinement = Self::find(shared, run).await?;
        *run.scratch::<Prepared>().lock() = Some(confinement);
        Ok(())
    }

    pub async fn current(shared: &Arc<Shared>, run: &Run) -> Result<Self, BoxError> {
        let prepared = run.scratch::<Prepared>().lock().take();
        match prepared.filter(|confinement| confinement.computed_at.elapsed() < MAX_AGE) {
            Some(confinement) => Ok(confinement),
            None => Self::find(shared, run).await,
        }
    }

    async fn find(shared: &Arc<Shared>, run: &Run) -> Result<Self, BoxError> {
        let support = shared.support().await?;
        let settings = &shared.settings;
        let folder = run.folder().canonicalize().map_err(|error| {
            format!(
                "cannot use the working folder `{}`: {error}",
                run.folder().display()
            )
        })?;
        let extra = resolved(&settings.bash_write, &folder).map(|(_, real)| real);
        let writable: Vec<_> = extra.chain([folder.clone()]).collect();
        let safe_paths = |paths| -> Vec<PathBuf> {
            let all = resolved(paths, &folder)
                .filter(|(typed, _)| has_no_writable_link(typed, &writable));
            all.map(|(_, real)| real).collect()
        };
        let read = safe_paths(&settings.bash_read);
        let write = [vec![folder.clone()], safe_paths(&settings.bash_write)].concat();
        let mut fence = Fence::new(read, write, support.mount_namespaces);
        let outcome = run.dispatch(&mut fence).await?;
        if let Some(guard) = outcome.failed {
            return Err(
                format!("Nothing was run, because the `fence` hook of `{guard}` failed.").into(),
            );
        }
        Ok(Self {
            support,
            folder,
            fence,
            exceptions: outcome.exceptions,
            network: settings.bash_network == Some(true),
            computed_at: Instant::now(),
        })
    }

    /// The policy, and what must be kept for as long as the command runs.
    pub fn policy(self, temporary: &Path) -> Result<(Policy, Placeholders), String> {
        let Fence {
            read,
            write,
            enforced,
            ..
        } = self.fence;
        let policy = Policy::new().read(read).write(&write).write([temporary]);
        let policy = policy.network(self.network).inherit_env();
        let mut placeholders = Placeholders::default();
        if !enforced {
            return Ok((policy, placeholders));
        }
        let in_folder = |paths: Vec<PathBuf>| paths.into_iter().map(|path| self.folder.join(path));
        let mut read_only: Vec<_> = in_folder(self.exceptions.read_only).collect();
        for path in read_only
            .iter()
            .filter(|path| write.iter().any(|root| path.starts_with(root)))
        {
            let failed = |error| format!("cannot protect `{}`: {error}", path.display());
            placeholders.hold(path).map_err(failed)?;
        }
        read_only.retain(|path| path.exists());
        let hidden = in_folder(self.exceptions.hide).filter(|path| path.exists());
        Ok((policy.read_only(read_only).hide(hidden), placeholders))
    }
}

/// Each path that exists, as it is spelt and where it really leads.
fn resolved(
    paths: &Option<Vec<PathBuf>>,
    folder: &Path,
) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    paths.iter().flatten().filter_map(|path| {
        let path = match path.strip_prefix("~") {
            Ok(rest) => std::env::home_dir()?.join(rest),
            Err(_) => folder.join(path),
        };
        // Without a slash at its end, which would look through a link.
        let path: PathBuf = path.components().collect();
        let real = path.canonicalize().ok()?;
        Some((path, real))
    })
}

/// False if `path` leads through a link that an earlier command could have made.
fn has_no_writable_link(path: &Path, writable: &[PathBuf]) -> bool {
    let links = path.ancestors().filter(|part| part.is_symlink());
    let mut folders = links.filter_map(|link| link.parent()?.canonicalize().ok());
    !folders.any(|folder| writable.iter().any(|root| folder.starts_with(root)))
}
