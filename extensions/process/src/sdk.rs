//! The SDKs, which are part of the program, and how an extension is started on one.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

// `sdk` is a link to the repository's folder, which `cargo package` follows.
macro_rules! embedded {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../sdk/", $path))),)*] };
}

const FILES: &[(&str, &str)] = embedded![
    "python/run.py",
    "python/tenon_sdk/__init__.py",
    "python/tenon_sdk/_connection.py",
    "python/tenon_sdk/_schema.py",
    "python/tenon_sdk/_tables.py",
    "python/tenon_sdk/_workers.py",
    "python/tenon_sdk/types.py",
    "typescript/connection.mjs",
    "typescript/index.mjs",
    "typescript/loader.mjs",
    "typescript/run.mjs",
    "typescript/tables.mjs",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Python,
    Node,
}

impl Language {
    /// That of a file which is a whole extension.
    pub fn of_single_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit_once('.')?.1 {
            _ if name.ends_with(".d.ts") || path.is_dir() => None,
            "py" => Some(Self::Python),
            "ts" | "mjs" => Some(Self::Node),
            _ => None,
        }
    }

    /// That of a command's program, such as `/usr/bin/python3.12`.
    pub fn of_program(program: &str) -> Option<Self> {
        match program.rsplit('/').next()? {
            "node" => Some(Self::Node),
            name if name.starts_with("python") => Some(Self::Python),
            _ => None,
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Python => "python3",
            Self::Node => "node",
        }
    }

    pub fn comment_mark(self) -> &'static str {
        match self {
            Self::Python => "#",
            Self::Node => "//",
        }
    }

    /// The name by which its SDK is imported.
    pub fn package(self) -> &'static str {
        match self {
            Self::Python => "tenon_sdk",
            Self::Node => "tenon-sdk",
        }
    }

    pub fn is_imported_by(self, file: &Path) -> bool {
        tenon_text::read(file).is_ok_and(|source| source.contains(self.package()))
    }

    /// The script, among the unpacked files, that loads an extension and serves it.
    pub fn runner(self) -> &'static str {
        match self {
            Self::Python => "python/run.py",
            Self::Node => "typescript/run.mjs",
        }
    }
}

/// Puts the SDKs under `parent` unless they are there, in a folder of this version's own.
pub(crate) fn unpack(parent: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let folder = parent.join(format!("sdk-{:016x}", hasher.finish()));
    let is_whole = || {
        FILES.iter().all(|(path, text)| {
            let found = folder.join(path).metadata();
            found.is_ok_and(|found| found.len() == text.len() as u64)
        })
    };
    if is_whole() {
        return Ok(folder);
    }
    tenon_kit::files::create_private_folder(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    for (path, text) in FILES {
        let path = draft.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    // Another Tenon may be doing the same, or an earlier copy may be damaged.
    if fs::rename(draft.path(), &folder).is_err() && !is_whole() {
        fs::remove_dir_all(&folder)?;
        fs::rename(draft.path(), &folder)?;
    }
    Ok(folder)
}

/// The first file of this name on `PATH`.
pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut places = env::split_paths(&path).map(|folder| folder.join(program));
    places.find(|file| file.is_file())
}

/// The Python that `program` starts in `folder`. pyenv's shim takes far longer than Python itself.
pub(crate) fn without_shim(program: &str, folder: &Path) -> PathBuf {
    let direct = || {
        let shim = on_path(program)?;
        let root = shim.parent().filter(|it| it.ends_with("shims"))?.parent()?;
        let files = [folder.join(".python-version"), root.join("version")];
        let in_files = || files.iter().find_map(|file| tenon_text::read(file).ok());
        let versions = env::var("PYENV_VERSION").ok().or_else(in_files)?;
        let first = versions.split([':', ' ', '\r', '\n']).next();
        let version = first.filter(|it| !it.contains('/') && !it.starts_with('.'))?;
        let python = root.join("versions").join(version).join("bin");
        Some(python.join(program)).filter(|it| it.is_file())
    };
    direct().unwrap_or_else(|| program.into())
}
