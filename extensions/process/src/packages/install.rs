//! Runs pip and npm, confined. They hold the user's logins, so they run none of a package's code.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde_json::{Map, Value, json};
use tenon_confine::{Command, Exit, Policy};
use tenon_core::BoxError;
use tenon_text::one_line;

use super::{
    INSTALLED, NPM_FOLDER, NPM_LOCK, PYTHON_FOLDER, PYTHON_LOCK, Packages, is_made_of, is_name,
    settings::Settings, split_npm,
};
use crate::{
    Manifest, ProcessError,
    sdk::{Language, without_shim},
    spawner::name_of,
};

const TIME_LIMIT: Duration = Duration::from_secs(900);

impl Packages {
    /// Installs what `manifest` declares, in place of what was there, and gives each package with its
    /// version. After a failure, nothing has changed.
    pub async fn install(
        &self,
        manifest: &Manifest,
        unconfined: bool,
    ) -> Result<Vec<String>, ProcessError> {
        if manifest.dependencies.is_empty() {
            return Ok(Vec::new());
        }
        let name = name_of(&self.extension);
        let installed = self.replace(manifest, unconfined).await;
        installed.map_err(|error| match error.downcast::<tenon_confine::Error>() {
            Ok(source) if !unconfined && is_about_confinement(&source) => {
                let source = *source;
                ProcessError::Unconfinable { name, source }
            }
            Ok(error) => not_installed(name, manifest, &error),
            Err(error) => not_installed(name, manifest, &error),
        })
    }

    async fn replace(
        &self,
        manifest: &Manifest,
        unconfined: bool,
    ) -> Result<Vec<String>, BoxError> {
        let declared = &manifest.dependencies;
        let parent = std::path::absolute(self.folder.parent().unwrap_or(&self.folder).join("."))?;
        // Hidden, so that it is never loaded, and empty, so that no file of the extension's steers pip.
        let scratch = tempfile::Builder::new()
            .prefix(".new-")
            .tempdir_in(parent)?;
        let installer = Installer {
            scratch: scratch.path().to_owned(),
            new: scratch.path().join("new"),
            old: &self.folder,
            unconfined,
        };
        fs::create_dir(&installer.new)?;
        let mut pins = Vec::new();
        if !declared.python.is_empty() {
            let python = python_of(manifest, &self.extension);
            pins.extend(installer.pip(&python, &declared.python).await?);
        }
        if !declared.npm.is_empty() {
            pins.extend(installer.npm(&declared.npm).await?);
        }
        fs::write(installer.new.join(".gitignore"), "*\n!/*.lock\n")?;
        match fs::rename(&self.folder, scratch.path().join("old")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => fs::rename(&installer.new, &self.folder)?,
        }
        // It fails where the author has a folder of that name, which stays.
        #[cfg(unix)]
        if !declared.npm.is_empty() && self.extension.is_dir() {
            _ = std::os::unix::fs::symlink(super::NPM_LINK, self.extension.join(NPM_FOLDER));
        }
        Ok(pins)
    }
}

fn is_about_confinement(error: &tenon_confine::Error) -> bool {
    use tenon_confine::Error::{Setup, Unsupported};
    matches!(error, Setup { .. } | Unsupported { .. })
}

fn not_installed(name: String, manifest: &Manifest, why: &dyn std::fmt::Display) -> ProcessError {
    let declared = &manifest.dependencies;
    let all = [&declared.python[..], &declared.npm].concat().join("`, `");
    let message = format!("cannot install `{all}`: {why}");
    ProcessError::Start { name, message }
}

/// The Python that will run it, unless that is the extension's own program.
fn python_of(manifest: &Manifest, folder: &Path) -> PathBuf {
    let is_python =
        |it: &&String| is_name(it) && Language::of_program(it) == Some(Language::Python);
    let program = manifest.command.first().filter(is_python);
    without_shim(program.map_or("python3", String::as_str), folder)
}

struct Installer<'a> {
    scratch: PathBuf,
    /// What becomes the folder of packages.
    new: PathBuf,
    old: &'a Path,
    unconfined: bool,
}

impl Installer<'_> {
    async fn pip(&self, python: &Path, declared: &[String]) -> Result<Vec<String>, BoxError> {
        let heading = format!("# Pinned for: {}", declared.join(", "));
        let lock = tenon_text::read(&self.old.join(PYTHON_LOCK)).unwrap_or_default();
        let mut lines = lock.lines().map(str::trim);
        let is_current = lines.next() == Some(&heading);
        let pinned: Vec<_> = lines.filter(|line| is_current && is_pin(line)).collect();
        let constraints = self.scratch.join("constraints.txt");
        fs::write(&constraints, pinned.join("\n"))?;

        let target = self.new.join(PYTHON_FOLDER);
        fs::create_dir(&target)?;
        let command = Command::new(python)
            .args(["-m", "pip", "install", "--quiet", "--only-binary=:all:"])
            .args(["--no-input", "--no-user", "--no-cache-dir"])
            .args(["--disable-pip-version-check", "--constraint"])
            .args([&constraints, Path::new("--target"), &target])
            .args(declared)
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .env("PIP_ROOT_USER_ACTION", "ignore")
            // Bytecode then goes by each file's hash and not its time, and so survives a copy.
            .env("SOURCE_DATE_EPOCH", "315532800");
        self.run("pip", command, Settings::of_pip(python)).await?;

        let mut pins = Vec::new();
        for entry in fs::read_dir(&target)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let release = name.strip_suffix(".dist-info");
            let release = release.and_then(|release| release.rsplit_once('-'));
            pins.extend(release.map(|(name, version)| format!("{name}=={version}")));
        }
        pins.sort();
        let lock = format!("{heading}\n{}\n", pins.join("\n"));
        fs::write(self.new.join(PYTHON_LOCK), lock)?;
        fs::write(target.join(INSTALLED), declared.join("\n"))?;
        Ok(pins)
    }

    async fn npm(&self, declared: &[String]) -> Result<Vec<String>, BoxError> {
        let wanted = declared.iter().filter_map(|it| split_npm(it));
        let package = json!({ "name": "extension", "dependencies": Value::from_iter(wanted) });
        fs::write(self.new.join("package.json"), package.to_string())?;
        let lock_file = self.new.join("package-lock.json");
        if let Ok(mut lock) = read_json(&self.old.join(NPM_LOCK)) {
            // Versions and hashes are the author's to choose, and the registry is the user's.
            let packages = lock.get_mut("packages").and_then(Value::as_object_mut);
            let mut packages = packages.map(std::mem::take).unwrap_or_default();
            for package in packages.values_mut().filter_map(Value::as_object_mut) {
                package.retain(|key, _| key != "resolved" && key != "link");
            }
            let lock = json!({ "lockfileVersion": 3, "packages": packages });
            fs::write(&lock_file, lock.to_string())?;
        }

        let command = Command::new("npm")
            .args(["install", "--ignore-scripts", "--git=/usr/bin/false"])
            .args(["--no-global", "--no-workspaces", "--no-bin-links"])
            .args(["--no-audit", "--no-fund", "--no-update-notifier"])
            .args(["--package-lock", "--lockfile-version=3"])
            .args(["--omit-lockfile-registry-resolved", "--loglevel=error"])
            .args([Path::new("--cache"), &self.scratch.join("cache")]);
        self.run("npm", command, Settings::of_npm()).await?;

        let lock = read_json(&lock_file)?;
        fs::rename(lock_file, self.new.join(NPM_LOCK))?;
        fs::write(
            self.new.join(NPM_FOLDER).join(INSTALLED),
            declared.join("\n"),
        )?;
        let packages = lock["packages"].as_object().into_iter().flat_map(Map::iter);
        let pins = packages.filter_map(|(path, package)| {
            let (_, name) = path.rsplit_once("node_modules/")?;
            Some(format!("{name}@{}", package["version"].as_str()?))
        });
        Ok(pins.collect())
    }

    async fn run(&self, name: &str, command: Command, settings: Settings) -> Result<(), BoxError> {
        let log = self.scratch.join("log");
        let mut command = command
            .current_dir(&self.new)
            .env("TMPDIR", &self.scratch)
            .stderr(Stdio::from(fs::File::create(&log)?));
        if !self.unconfined {
            let policy = Policy::new().write([&self.scratch]).network(true);
            command = command.confine(policy.read(settings.files).env(settings.variables));
        }
        let exit = command.spawn()?.wait_timeout(TIME_LIMIT).await?;
        if exit == Exit::Code(0) {
            return Ok(());
        }
        let said = tenon_text::read(&log).unwrap_or_default();
        // The last lines have the cause, and a path in the scratch folder will lead nowhere.
        let scratch = self.scratch.to_string_lossy();
        let lines = said.lines().filter(|line| !line.contains(&*scratch));
        let lines: Vec<_> = lines.map(|line| one_line(line, 300)).collect();
        let last = lines[lines.len().saturating_sub(8)..].join(" | ");
        Err(format!("{name} failed ({exit}): {last}").into())
    }
}

/// A lock file comes with the extension, so an option in it must not reach pip.
fn is_pin(line: &str) -> bool {
    let parts = line.split_once("==");
    parts.is_some_and(|(name, version)| is_name(name) && is_made_of(version, ".+!_"))
}

fn read_json(path: &Path) -> Result<Value, BoxError> {
    Ok(serde_json::from_str(&tenon_text::read(path)?)?)
}
