//! Changing a folder of extensions safely, for `new`, `add`, `remove`, `enable` and `disable`.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::{TempDir, TempPath};
use tenon_agent::setup::{Project, Setup, Standing};

use super::{
    candidate::Candidate,
    copy,
    locations::{self, Installed, Location, exists_or_is_link},
    remove,
};
use crate::{exit::Failure, launch, terminal};

const MAX_NAME_LENGTH: usize = 64;

/// The user's folder, or the project's: the nearest in this repository that has a `.tenon`, or else
/// the repository's root, or else the working folder.
pub fn destination(setup: &Setup, in_project: bool) -> Result<Location, Failure> {
    if !in_project {
        return Ok(Location::user(setup));
    }
    let here = setup.folder();
    let repository_depth = here.ancestors().position(|f| f.join(".git").exists());
    let within: Vec<_> = here
        .ancestors()
        .take(repository_depth.unwrap_or(0) + 1)
        .collect();
    let nearest = within.iter().find(|folder| folder.join(".tenon").is_dir());
    let root = nearest.or(within.last()).unwrap_or(&here);
    let location = Location::project(setup.project_at(root));
    if locations::is_same_file(&location.folder, &setup.folders().config) {
        Err(Failure::bad_file(
            &location.folder,
            "this is your own folder, not a project's",
        ))
    } else {
        Ok(location)
    }
}

/// Refuses a name that is invalid or taken, since a clash would stop Tenon from starting.
pub fn check_name(setup: &Setup, location: &Location, name: &str) -> Result<(), Failure> {
    let refuse = |why: &str| {
        Err(Failure::usage(format!(
            "`{name}` cannot be the name: {why}"
        )))
    };
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(is_plain)
        || name.chars().count() > MAX_NAME_LENGTH
    {
        return refuse(
            "use up to 64 letters, digits, `_` and `-`, starting with a letter or a digit",
        );
    }
    if let Some(other) = locations::installed(setup).iter().find(|i| i.name == name) {
        return refuse(&format!("there is {} already", other.path.display()));
    }
    for suffix in ["", ".rhai", ".test.toml", ".lock", ".packages"] {
        let path = location.extensions().join(format!("{name}{suffix}"));
        if exists_or_is_link(&path) {
            return refuse(&format!("there is {} already", path.display()));
        }
    }
    if launch::RESERVED_NAMES.contains(&name) || setup.is_reserved(name) {
        refuse("Tenon itself has it")
    } else {
        Ok(())
    }
}

/// A lock that lets one command at a time change extensions. A trusted project stays trusted if
/// these are the only changes to it.
pub struct ChangeLock<'a> {
    setup: &'a Setup,
    touched: Vec<PathBuf>,
    _lock: Option<fs::File>,
}

impl<'a> ChangeLock<'a> {
    pub fn begin(setup: &'a Setup) -> Self {
        let data = &setup.folders().data;
        let lock = || {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(data)?;
            let file = fs::File::create(data.join("ext.lock"))?;
            file.lock().map(|()| file)
        };
        Self {
            setup,
            touched: Vec::new(),
            // Not every file system has locks, and one command alone needs none.
            _lock: lock().ok(),
        }
    }

    /// Runs `change`, which writes `paths` in `location`.
    pub fn apply(
        &mut self,
        location: &Location,
        paths: &[PathBuf],
        change: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let was_trusted = self.prepare(location)?;
        let changed = change();
        if was_trusted {
            self.keep_trust(location, paths)?;
        }
        changed
    }

    /// Checks that `location` may be written, and says whether it is a trusted project.
    pub fn prepare(&self, location: &Location) -> Result<bool, Failure> {
        let Some(root) = location.project.as_ref().map(Project::root) else {
            return Ok(false);
        };
        // A `Project` hashes its files only once, so each look needs a new one.
        let is_trusted = self.setup.project_at(root).standing().ok() == Some(Standing::Trusted);
        if !is_trusted {
            check_no_link_leads_out(root, location)?;
        }
        Ok(is_trusted)
    }

    /// Trusts a project that was trusted, if only `paths` and earlier ones of this lock have changed.
    pub fn keep_trust(&mut self, location: &Location, paths: &[PathBuf]) -> Result<(), Failure> {
        let Some(root) = location.project.as_ref().map(Project::root) else {
            return Ok(());
        };
        self.touched.extend_from_slice(paths);
        let now = self.setup.project_at(root);
        let is_ours = |file: &String| self.touched.iter().any(|p| root.join(file).starts_with(p));
        if matches!(now.standing()?, Standing::Changed(all) if all.iter().all(is_ours)) {
            now.trust()?;
        }
        Ok(())
    }

    /// Says so if the project's files will not load as they are.
    pub fn warn_if_untrusted(&self, location: &Location) {
        let Some(root) = location.project.as_ref().map(Project::root) else {
            return;
        };
        let now = self.setup.project_at(root);
        if !now.parts().is_empty() && now.standing().ok() != Some(Standing::Trusted) {
            let root = root.display();
            terminal::warn(format!(
                "{root} is not trusted as it is: look at it, then run `tenon trust`"
            ));
        }
    }
}

/// A link in an untrusted project must not redirect a write to somewhere else.
fn check_no_link_leads_out(root: &Path, location: &Location) -> Result<(), Failure> {
    for path in [
        location.folder.clone(),
        location.config(),
        location.extensions(),
    ] {
        if exists_or_is_link(&path) && !path.canonicalize().is_ok_and(|real| real.starts_with(root))
        {
            return Err(Failure::bad_file(
                &path,
                "it is a link out of a project that is not trusted",
            ));
        }
    }
    Ok(())
}

/// Copies all that is in `source` into `location`. `main` goes last, so nothing loads half installed.
/// It overwrites nothing, and leaves nothing after a failure.
pub fn install(
    change: &mut ChangeLock,
    source: &Path,
    main: &Path,
    location: &Location,
) -> Result<PathBuf, Failure> {
    let folder = location.extensions();
    let entries = fs::read_dir(source).map_err(|error| Failure::file_error(source, error))?;
    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    names.sort_by_key(|name| name == main.as_os_str());
    let paths: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    change.apply(location, &paths, || {
        let staged = staging(&folder).map_err(|error| Failure::file_error(&folder, error))?;
        for name in &names {
            copy::tree(&source.join(name), &staged.path().join(name), &|_| true)?;
        }
        for (done, (name, path)) in names.iter().zip(&paths).enumerate() {
            if let Err(error) = move_if_free(&staged.path().join(name), path) {
                // So far only the extension's side files have been moved.
                for moved in &paths[..done] {
                    let _ = fs::remove_file(moved).or_else(|_| fs::remove_dir_all(moved));
                }
                return Err(Failure::file_error(path, error));
            }
        }
        Ok(())
    })?;
    Ok(folder.join(main))
}

/// Puts `new` in the place of `old`, which goes into `backup`. Each name changes in one step, so a
/// guard is never missing.
pub fn replace(
    change: &mut ChangeLock,
    old: &Installed,
    new: &Candidate,
    backup: &Path,
) -> Result<PathBuf, Failure> {
    let folder = old.location.extensions();
    let main = folder.join(&new.main);
    let mut paths = [&main, &old.path]
        .map(|it| locations::side_files(it))
        .concat();
    paths.extend([main.clone(), old.path.clone()]);
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    change.apply(&old.location, &paths, || {
        let staged = staging(&folder).map_err(|error| Failure::file_error(&folder, error))?;
        let staged = staged.path().join("new");
        copy::tree(new.folder.path(), &staged, &|_| true)?;
        for path in &paths {
            let ready = staged.join(path.file_name().unwrap_or_default());
            let failed = |error: io::Error| Failure::file_error(path, error);
            match (exists_or_is_link(&ready), exists_or_is_link(path)) {
                (true, true) => {
                    exchange(&ready, path).map_err(failed)?;
                    remove::move_into(&ready, backup)?;
                }
                (true, false) => move_if_free(&ready, path).map_err(failed)?,
                (false, true) => remove::move_into(path, backup)?,
                (false, false) => {}
            }
        }
        Ok(())
    })?;
    Ok(main)
}

/// Where the file system cannot do it in one step, it takes three.
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    if renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    let aside = one.with_added_extension("old");
    fs::rename(other, &aside)?;
    fs::rename(one, other).inspect_err(|_| _ = fs::rename(&aside, other))?;
    fs::rename(&aside, one)
}

/// On the same file system, under a name that is never loaded or hashed.
fn staging(folder: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".new-").tempdir_in(folder)
}

fn move_if_free(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        // This replaces at most an empty folder.
        return fs::rename(from, to);
    }
    Ok(TempPath::try_from_path(from)?.persist_noclobber(to)?)
}
