//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// Where `path`, taken from `base`, leads once links and `..` are followed as the system would.
/// Unlike `canonicalize`, it works for files that do not exist yet, also behind a dangling link.
pub fn resolve_path(base: &Path, path: &Path) -> PathBuf {
    let joined = base.join(path);
    let absolute = std::path::absolute(&joined).unwrap_or(joined);
    if has_no_link(&absolute) {
        return without_dots(&absolute);
    }
    let mut real = PathBuf::new();
    let mut links = 0;
    walk(&mut real, &absolute, &mut links);
    // The system refuses the whole path, but would follow the links that a partial walk leaves.
    if links > MOST_LINKS { absolute } else { real }
}

/// Whether no name in `path` is a link.
pub fn is_link_free(path: &Path) -> bool {
    has_no_link(path) || !path.ancestors().any(Path::is_symlink)
}

/// One question to the system, where a walk asks one for each name. `false` if it cannot tell.
#[cfg(target_os = "linux")]
fn has_no_link(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(_) => true,
        // Past the missing name there is nothing, unless `..` leads back.
        Err(rustix::io::Errno::NOENT) => !path.components().any(|it| it == Component::ParentDir),
        Err(_) => false,
    }
}

#[cfg(not(target_os = "linux"))]
fn has_no_link(_: &Path) -> bool {
    false
}

fn walk(real: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if *links <= MOST_LINKS
                    && let Ok(target) = real.read_link()
                {
                    *links += 1;
                    real.pop();
                    walk(real, &target, links);
                }
            }
        }
    }
}

/// Removes `.` and `..` from an absolute path without looking at the disk, so as if it had no
/// links in it. [`resolve_path`] follows them.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}
