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

/// After this, as when a person was asked, files may have come that the exceptions miss.
const FRESH: Duration = Duration::from_secs(1);

pub(super) struct Reach {
    pub support: Support,
    folder: PathBuf,
    fence: Fence,
    exceptions: FenceReply,
    network: bool,
    found: Instant,
}

type Kept = Mutex<Option<Reach>>;

impl Reach {
    /// Asks the guards, who learn by this that the call is confined, and keeps their answer.
    pub async fn announce(shared: &Arc<Shared>, run: &Run) -> Result<(), BoxError> {
        let reach = Self::find(shared, run).await?;
        *run.scratch::<Kept>().lock() = Some(reach);
        Ok(())
    }

    pub async fn now(shared: &Arc<Shared>, run: &Run) -> Result<Self, BoxError> {
        let kept = run.scratch::<Kept>().lock().take();
        match kept.filter(|reach| reach.found.elapsed() < FRESH) {
            Some(reach) => Ok(reach),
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
        let steady = |paths| -> Vec<PathBuf> {
            let all = resolved(paths, &folder).filter(|(typed, _)| is_steady(typed, &writable));
            all.map(|(_, real)| real).collect()
        };
        let read = steady(&settings.bash_read);
        let write = [vec![folder.clone()], steady(&settings.bash_write)].concat();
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
            found: Instant::now(),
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
        let placed = |paths: Vec<PathBuf>| paths.into_iter().map(|path| self.folder.join(path));
        let mut read_only: Vec<_> = placed(self.exceptions.read_only).collect();
        for path in read_only
            .iter()
            .filter(|path| write.iter().any(|root| path.starts_with(root)))
        {
            let failed = |error| format!("cannot protect `{}`: {error}", path.display());
            placeholders.hold(path).map_err(failed)?;
        }
        read_only.retain(|path| path.exists());
        let hidden = placed(self.exceptions.hide).filter(|path| path.exists());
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

/// False if `path` leads through a link that an earlier command could have made to widen its reach.
fn is_steady(path: &Path, writable: &[PathBuf]) -> bool {
    let links = path.ancestors().filter(|part| part.is_symlink());
    let mut folders = links.filter_map(|link| link.parent()?.canonicalize().ok());
    !folders.any(|folder| writable.iter().any(|root| folder.starts_with(root)))
}
