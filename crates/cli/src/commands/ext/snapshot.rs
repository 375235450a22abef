//! A copy of an extension that nothing else can change.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tenon_agent::process::Packages;

use super::{copy, locations};
use crate::exit::Failure;

/// Copies the extension `original`, which is `root` or in it. Only `root`, which the user named, may
/// be a link to elsewhere.
pub fn take(root: &Path, original: &Path, copy: &Path) -> Result<(), Failure> {
    let real = |path: &Path| {
        path.canonicalize()
            .map_err(|error| Failure::bad_file(path, error))
    };
    let escaping_link = |link: &Path| {
        Failure::bad_file(
            link,
            "it is a link that leads out of the extension, or nowhere",
        )
    };
    let real_root = real(root)?;
    let own = real(original)?;
    let bounds = if real_root.is_file() {
        real_root.parent().unwrap_or(&real_root)
    } else {
        &real_root
    };
    if !own.starts_with(bounds) {
        return Err(escaping_link(original));
    }
    let is_wanted = |path: &Path| !path.ends_with(".git") && !Packages::is_installed_tree(path);
    let links = copy::tree(&own, copy, &is_wanted)?;
    let real_copy = real(copy)?;
    let stays_inside =
        |link: &&PathBuf| real(&copy.join(link)).is_ok_and(|to| to.starts_with(&real_copy));
    if let Some(link) = links.iter().find(|link| !stays_inside(link)) {
        return Err(escaping_link(&original.join(link)));
    }
    if !own.is_file() {
        return Ok(());
    }
    let pages = |path: &Path| path.with_extension("pages");
    let mut beside = vec![
        (locations::cases_file(&own), locations::cases_file(copy)),
        (pages(&own), pages(copy)),
    ];
    let locks = Packages::of(&own).locks().into_iter();
    beside.extend(locks.zip(Packages::of(copy).locks()));
    beside.retain(|(from, _)| locations::exists_or_is_link(from));
    for (from, to) in beside {
        let inside = real(&from).ok().filter(|it| it.starts_with(bounds));
        let inside = inside.ok_or_else(|| escaping_link(&from))?;
        let made = fs::create_dir_all(to.parent().unwrap_or(&to));
        made.map_err(|error| Failure::file_error(&to, error))?;
        if let Some(link) = copy::tree(&inside, &to, &|_| true)?.first() {
            return Err(escaping_link(&from.join(link)));
        }
    }
    Ok(())
}
