//! What the commands that change a folder of extensions have in common.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::{TempDir, TempPath};
use tenon_agent::setup::{Owner, Project, Setup, Standing};

use super::{
    bench::{self, Bench},
    places::{self, Place, at, is_there, wrong},
    target,
};
use crate::{exit::Failure, launch, terminal};

const LONGEST_NAME: usize = 64;

/// The user's folder, or the project's: the nearest in this repository that has a `.tenon`, or else
/// the repository's root, or else the working folder.
pub fn destination(setup: &Setup, in_project: bool) -> Result<Place, Failure> {
    if !in_project {
        return Ok(Place::user(setup));
    }
    let here = setup.folder();
    let up = here.ancestors().position(|f| f.join(".git").exists());
    let within: Vec<_> = here.ancestors().take(up.unwrap_or(0) + 1).collect();
    let nearest = within.iter().find(|folder| folder.join(".tenon").is_dir());
    let root = nearest.or(within.last()).unwrap_or(&here);
    let place = Place::of(Project::at(root, setup.folders()));
    if places::is_same(&place.folder, &setup.folders().config) {
        Err(wrong(
            &place.folder,
            "this is your own folder, not a project's",
        ))
    } else {
        Ok(place)
    }
}

/// A name that would stop every later start is refused before anything is written.
pub async fn check_name(setup: &Setup, place: &Place, name: &str) -> Result<(), Failure> {
    let refuse = |why: &str| {
        Err(Failure::usage(format!(
            "`{name}` cannot be the name: {why}"
        )))
    };
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(is_plain)
        || name.chars().count() > LONGEST_NAME
    {
        return refuse(
            "use up to 64 letters, digits, `_` and `-`, starting with a letter or a digit",
        );
    }
    if let Some(other) = places::installed(setup).iter().find(|i| i.name == name) {
        return refuse(&format!("there is {} already", other.path.display()));
    }
    for end in ["", ".rhai", ".test.toml", ".lock"] {
        let path = place.extensions().join(format!("{name}{end}"));
        if is_there(&path) {
            return refuse(&format!("there is {} already", path.display()));
        }
    }
    // The core knows which names are its own.
    let scratch = bench::scratch_folder()?;
    let empty = scratch.path().join(format!("{name}.rhai"));
    fs::write(&empty, "").map_err(|error| at(&empty, error))?;
    let empty = [target::read(&empty, Owner::User)?];
    if launch::OWN_EXTENSIONS.contains(&name) || Bench::new(setup)?.build(&empty).await.is_err() {
        refuse("Tenon itself has it")
    } else {
        Ok(())
    }
}

/// Changes to places, one command at a time. A project that was trusted stays so, if these are the
/// only changes to it.
pub struct Change<'a> {
    setup: &'a Setup,
    touched: Vec<PathBuf>,
    _lock: Option<fs::File>,
}

impl<'a> Change<'a> {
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

    /// Has `change` write `paths` in `place`.
    pub fn make(
        &mut self,
        place: &Place,
        paths: &[PathBuf],
        change: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Some(root) = place.project.as_ref().map(Project::root) else {
            return change();
        };
        // Hashes are taken once for each `Project`.
        let as_it_is = || Project::at(root, self.setup.folders());
        let was_trusted = as_it_is().standing().ok() == Some(Standing::Trusted);
        if !was_trusted {
            stays_inside(root, place)?;
        }
        self.touched.extend_from_slice(paths);
        let changed = change();
        let now = as_it_is();
        let is_ours = |file: &String| self.touched.iter().any(|p| root.join(file).starts_with(p));
        if was_trusted
            && matches!(now.standing()?, Standing::Changed(all) if all.iter().all(is_ours))
        {
            now.trust()?;
        }
        changed
    }

    /// Says so if the project's files will not load as they are.
    pub fn warn_if_untrusted(&self, place: &Place) {
        let Some(root) = place.project.as_ref().map(Project::root) else {
            return;
        };
        let now = Project::at(root, self.setup.folders());
        if !now.parts().is_empty() && now.standing().ok() != Some(Standing::Trusted) {
            let root = root.display();
            terminal::warn(format!(
                "{root} is not trusted as it is: look at it, then run `tenon trust`"
            ));
        }
    }
}

/// Somebody else's link must not have us write a file elsewhere.
fn stays_inside(root: &Path, place: &Place) -> Result<(), Failure> {
    for path in [place.folder.clone(), place.config(), place.extensions()] {
        if is_there(&path) && !path.canonicalize().is_ok_and(|real| real.starts_with(root)) {
            return Err(wrong(
                &path,
                "it is a link out of a project that is not trusted",
            ));
        }
    }
    Ok(())
}

/// Puts a copy of all that is in `source` into `place`, and `main` last: until then nothing loads.
/// It overwrites nothing, and after a failure leaves nothing.
pub fn install(
    change: &mut Change,
    source: &Path,
    main: &Path,
    place: &Place,
) -> Result<PathBuf, Failure> {
    let folder = place.extensions();
    let entries = fs::read_dir(source).map_err(|error| at(source, error))?;
    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    names.sort_by_key(|name| name == main.as_os_str());
    let paths: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    change.make(place, &paths, || {
        let staged = staging(&folder).map_err(|error| at(&folder, error))?;
        for name in &names {
            super::copy::tree(&source.join(name), &staged.path().join(name), &|_| true)?;
        }
        for (done, (name, path)) in names.iter().zip(&paths).enumerate() {
            if let Err(error) = move_if_free(&staged.path().join(name), path) {
                // Only companions are there by now, and they are files.
                paths[..done]
                    .iter()
                    .for_each(|path| _ = fs::remove_file(path));
                return Err(at(path, error));
            }
        }
        Ok(())
    })?;
    Ok(folder.join(main))
}

/// On the same file system, under a name that is never loaded or hashed.
fn staging(folder: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".new-").tempdir_in(folder)
}

fn move_if_free(from: &Path, to: &Path) -> io::Result<()> {
    match from.is_dir() {
        // This replaces at most an empty folder.
        true => fs::rename(from, to),
        false => Ok(TempPath::try_from_path(from)?.persist_noclobber(to)?),
    }
}
