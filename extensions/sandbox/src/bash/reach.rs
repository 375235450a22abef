//! What a confined command can reach: the configured paths, less the guards' exceptions.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_confine::View;
use tenon_core::{BoxError, Run};
use tenon_kit::point::{Fence, FenceReply, Irreplaceable};

use super::Shell;
use crate::{
    blocking,
    git::Repository,
    paths::is_within,
    toolchains::{Surroundings, Toolchains, Variables},
};

/// The toolchains of this many workspaces are remembered.
const MAX_REMEMBERED: usize = 8;

/// What is asked for.
#[derive(Clone, PartialEq)]
pub(super) struct Request {
    /// `None` for another extension's script.
    pub line: Option<String>,
    /// Those that it would inherit outside the sandbox.
    pub variables: Variables,
    pub is_read_only: bool,
    pub has_view: bool,
    pub open_network: bool,
}

pub(super) struct Reach {
    pub request: Request,
    /// The workspace. All paths here are real ones.
    pub folder: PathBuf,
    pub read: Vec<PathBuf>,
    /// The workspace comes first, unless there are none.
    pub write: Vec<PathBuf>,
    /// The same, as they are outside read-only mode.
    pub writable: Vec<PathBuf>,
    /// The configured paths as they are spelt, which may lead through links.
    pub spelt: Vec<PathBuf>,
    /// It needs to write nothing but temporary files, not even a cache.
    pub only_reads: bool,
    pub exceptions: FenceReply,
    pub toolchains: Arc<Toolchains>,
    pub repository: Option<Repository>,
}

impl Reach {
    /// Runs the `fence` hooks, which also tells the guards that the call is confined.
    pub async fn find(shell: &Arc<Shell>, run: &Run, request: Request) -> Result<Self, BoxError> {
        let folder = run.folder().to_owned();
        let shell = shell.clone();
        let mut reach = blocking(move || Self::before_guards(&shell, &folder, request)).await??;
        let request = &reach.request;
        let mut fence = Fence::new(reach.read.clone(), reach.write.clone(), request.has_view);
        fence.open_network = request.open_network;
        fence.command.clone_from(&request.line);
        fence.toolchains = [&reach.toolchains.readable[..], &reach.toolchains.caches[..]].concat();
        let outcome = run.dispatch(&mut fence).await?;
        if let Some(guard) = outcome.failed {
            return Err(
                format!("Nothing was run, because the `fence` hook of `{guard}` failed.").into(),
            );
        }
        reach.exceptions = outcome.exceptions;
        let FenceReply {
            hide,
            read_only,
            read,
            ..
        } = &mut reach.exceptions;
        for path in hide.iter_mut().chain(read_only) {
            *path = reach.folder.join(&path);
        }
        let shown = std::mem::take(read);
        reach.show(&shown);
        Ok(reach)
    }

    /// Holds a line to what the guards saw in it. That spares the layers, and checking afterwards.
    pub fn only_read(&mut self) {
        self.read.splice(..0, std::mem::take(&mut self.write));
        self.only_reads = true;
    }

    /// Keeps it from changing what nothing could put back, and gives those paths.
    pub async fn spare_irreplaceable(&mut self, run: &Run) -> Result<Vec<PathBuf>, BoxError> {
        if self.write.is_empty() || !self.request.has_view {
            return Ok(Vec::new());
        }
        let outcome = run.dispatch(&mut Irreplaceable::default()).await?;
        if let Some(guard) = outcome.failed {
            let why = format!("the `irreplaceable` hook of `{guard}` failed");
            return Err(format!("Nothing was run, because {why}.").into());
        }
        let paths = outcome.read_only.iter().map(|it| self.folder.join(it));
        self.exceptions.read_only.extend(paths);
        Ok(outcome.read_only)
    }

    /// Lets it read these too, even inside Tenon's own folders.
    pub fn show(&mut self, paths: &[PathBuf]) {
        for path in paths {
            let path = self.folder.join(path);
            if let Some(real) = believed(&path, &self.writable) {
                self.exceptions.read.push(real);
                self.spelt.push(path);
            }
        }
    }

    fn before_guards(shell: &Shell, folder: &Path, request: Request) -> Result<Self, String> {
        let failed = |error| {
            format!(
                "cannot use the working folder `{}`: {error}",
                folder.display()
            )
        };
        let mut spelt = vec![std::path::absolute(folder).map_err(failed)?];
        let folder = folder.canonicalize().map_err(failed)?;
        let settings = &shell.shared.settings;
        let home = Toolchains::home_in(&request.variables);
        let listed = |paths: &Option<Vec<PathBuf>>| -> Vec<PathBuf> {
            let place = |path: &PathBuf| match path.strip_prefix("~") {
                Ok(rest) => home.join(rest),
                Err(_) => folder.join(path),
            };
            paths.iter().flatten().map(place).collect()
        };
        let to_read = listed(&settings.bash_read);
        let to_write = listed(&settings.bash_write);
        let mut claimed = vec![folder.clone()];
        claimed.extend(to_write.iter().filter_map(|path| path.canonicalize().ok()));
        let mut real_paths = |paths: Vec<PathBuf>| -> Vec<PathBuf> {
            let believe = |path: PathBuf| believed(&path, &claimed).inspect(|_| spelt.push(path));
            paths.into_iter().filter_map(believe).collect()
        };
        let mut read = real_paths(to_read);
        let writable = [vec![folder.clone()], real_paths(to_write)].concat();
        let toolchains = shell.toolchains(Surroundings {
            variables: request.variables.clone(),
            passed: settings.bash_env.clone().unwrap_or_default(),
            writable: writable.clone(),
        });
        let repository = Repository::around(&folder, &toolchains.home, &writable, &toolchains.git);
        // Without the rest of its files, git would take them for deleted.
        let top = repository.iter().map(|repository| repository.top.clone());
        read.extend(top.filter(|top| !is_within(top, &writable)));
        let mut write = writable.clone();
        if request.is_read_only {
            read.splice(..0, std::mem::take(&mut write));
        }
        Ok(Self {
            request,
            folder,
            read,
            write,
            writable,
            spelt,
            only_reads: false,
            exceptions: FenceReply::default(),
            toolchains,
            repository,
        })
    }
}

impl Shell {
    fn toolchains(&self, surroundings: Surroundings) -> Arc<Toolchains> {
        let mut remembered = self.toolchains.lock();
        let place = remembered
            .iter()
            .position(|found| found.is_for(&surroundings));
        let known = place.map(|place| remembered.remove(place));
        let found = known.filter(|found| found.is_current());
        let found = found.unwrap_or_else(|| Arc::new(Toolchains::find(&surroundings)));
        remembered.insert(0, found.clone());
        remembered.truncate(MAX_REMEMBERED);
        found
    }
}

/// Where `path` really is, unless it leads through a link that an earlier command could have made.
fn believed(path: &Path, writable: &[PathBuf]) -> Option<PathBuf> {
    let links = View::links_to(path);
    let is_planted = links.iter().any(|link| is_within(link, writable));
    path.canonicalize().ok().filter(|_| !is_planted)
}
