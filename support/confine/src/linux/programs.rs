//! What a program that is installed outside the system's folders needs in order to run.
//!
//! Only an installation's code is opened up, and only where it is recognised as one: the folder
//! above a `bin` may as well be a home or a project, and `~/.cargo` holds a token.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use super::system::{named_like, within};

/// Allowed for every command, since a shell script may start any of them.
const INTERPRETERS: [&str; 7] = ["sh", "bash", "python3", "python", "node", "ruby", "perl"];

const INSTALLATION_MARKS: &str =
    "pyvenv.cfg conda-meta lib/node_modules include/node lib/ruby lib/perl5 lib/jvm.cfg";
const INSTALLATION: &str = "bin lib lib64 libexec include conf pyvenv.cfg \
    share/zoneinfo share/terminfo ssl/openssl.cnf ssl/cacert.pem ssl/cert.pem";
/// The parts of pyenv, rbenv and their like, beside their `shims` folder.
const VERSION_MANAGER: &str =
    "shims bin lib libexec versions version installs plugins pyenv.d rbenv.d nodenv.d";

/// The paths that must be readable for `command`, the usual interpreters and `others` to run.
pub(super) fn needed_by(command: &Command, others: &[OsString], folder: &Path) -> Vec<PathBuf> {
    let path = command.get_envs().find(|(name, _)| *name == "PATH");
    let mut search = Search {
        path: path.and_then(|(_, value)| value).unwrap_or_default(),
        folder,
        seen: BTreeSet::new(),
        needed: BTreeSet::new(),
    };
    search.program(command.get_program());
    let others = others.iter().map(OsString::as_os_str);
    for name in INTERPRETERS.into_iter().map(OsStr::new).chain(others) {
        search.program(name);
    }
    search.needed.into_iter().collect()
}

struct Search<'a> {
    path: &'a OsStr,
    folder: &'a Path,
    seen: BTreeSet<PathBuf>,
    needed: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn program(&mut self, name: &OsStr) {
        let found = if name.as_encoded_bytes().contains(&b'/') {
            Some(self.folder.join(name)).filter(|file| is_executable(file))
        } else {
            std::env::split_paths(self.path)
                .map(|entry| self.folder.join(entry).join(name))
                .find(|file| is_executable(file))
        };
        let Some(found) = found.filter(|file| self.seen.insert(file.clone())) else {
            return;
        };
        let Ok(real) = found.canonicalize() else {
            return;
        };
        // Both count: a virtual environment's `python` is a link into another installation.
        for file in [&found, &real] {
            if let Some(folder) = file.parent() {
                self.installation(folder);
            }
        }
        if let Some(interpreter) = interpreter(&real) {
            self.program(interpreter.as_ref());
        }
        self.needed.insert(real);
    }

    fn installation(&mut self, programs: &Path) {
        let Some(root) = programs.parent() else {
            return;
        };
        let parts = if programs.ends_with("shims") {
            VERSION_MANAGER
        } else if programs.ends_with("bin") && is_installation(root) {
            INSTALLATION
        } else {
            return;
        };
        // A part that is a link out of the installation could lead anywhere, and a confined
        // process may have made it: a virtual environment often lies in a writable folder.
        let Ok(root) = root.canonicalize() else {
            return;
        };
        let parts = within(&root, parts).filter_map(|part| part.canonicalize().ok());
        self.needed
            .extend(parts.filter(|part| part.starts_with(&root) && *part != root));
    }
}

fn is_executable(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn is_installation(root: &Path) -> bool {
    within(root, INSTALLATION_MARKS).any(|mark| mark.exists())
        || !named_like(&root.join("lib"), &["python", "pypy"]).is_empty()
}

/// The program that a script's `#!` line names, looking through `env`.
fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script)
        .ok()?
        .take(256)
        .read_to_end(&mut start)
        .ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let mut words = line.lines().next()?.split_whitespace();
    let program = words.find(|w| !w.ends_with("/env") && !w.starts_with('-') && !w.contains('='));
    program.map(str::to_owned)
}
