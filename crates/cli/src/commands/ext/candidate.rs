//! An extension on its way from a source into a folder of extensions.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_agent::setup::{Config, Owner, Setup};
use tenon_kit::bundled::Plugin;

use super::{
    check, copy,
    grants::Grants,
    isolated::scratch_folder,
    locations,
    offers::Offer,
    packages, snapshot,
    source::{Origin, Source},
    target,
};
use crate::{
    exit::Failure,
    terminal::{self, ask},
};

/// The user agrees to a copy, so that it cannot change before it is installed.
pub struct Candidate {
    pub name: String,
    /// The name of its file or folder.
    pub main: PathBuf,
    /// It holds that, and what goes beside it.
    pub folder: TempDir,
    pub origin: Origin,
    pub grants: Grants,
    /// Its packages with their versions, once it is ready.
    pins: Vec<String>,
    /// Where the user would look for it.
    place: String,
}

impl Candidate {
    pub fn new(
        source: &Source,
        offer: &Offer,
        name: &str,
        config: &Config,
    ) -> Result<Self, Failure> {
        let mut main = PathBuf::from(name);
        if let Some(ending) = offer.path.extension().filter(|_| !offer.path.is_dir()) {
            main.set_extension(ending.to_ascii_lowercase());
        }
        let folder = scratch_folder()?;
        let path = folder.path().join(&main);
        let taken = snapshot::take(&source.root, &offer.path, &path);
        taken.map_err(|failure| Failure::usage(source.shown(failure)))?;
        if let Some(manifest) = &offer.manifest {
            let file = path.join(Plugin::MANIFEST);
            let made = fs::create_dir_all(file.parent().unwrap_or(&path));
            let written = made.and_then(|()| fs::write(&file, format!("{manifest:#}")));
            written.map_err(|error| Failure::file_error(&file, error))?;
        }
        let place = source.shown(offer.path.display());
        let grants = Grants::of(&path, name, config).map_err(|it| naming(&place, &path, &it))?;
        Ok(Self {
            name: name.to_owned(),
            main,
            folder,
            origin: source.origin.clone(),
            grants,
            pins: Vec::new(),
            place,
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join(&self.main)
    }

    /// Installs its packages, and tries whether it loads. This is the first of its code to run.
    pub async fn make_ready(&mut self, setup: &Setup, config: &Config) -> Result<(), Failure> {
        let path = self.path();
        let unconfined = packages::is_unconfined(config, &self.name);
        let pins = packages::install(&path, unconfined).await;
        self.pins = pins.map_err(|it| Failure::failed(format!("not installed: {it}")))?;

        // The trial runs in a second copy, since the extension may be allowed to write to its folder.
        let scratch = scratch_folder()?;
        let trial = scratch.path().join("tried");
        copy::tree(self.folder.path(), &trial, &|_| true)?;
        let found = target::read(&trial.join(&self.main), Owner::Project)?;
        if let Err(failure) = check::loads(setup, &found).await {
            let failure = naming(&self.place, &found.path, &failure);
            return Err(Failure::usage(format!("not installed: {failure}")));
        }

        let record = locations::origin_file(&path);
        let text = toml::to_string(&self.origin).map_err(Failure::failed)?;
        fs::write(&record, text).map_err(|error| Failure::file_error(&record, error))
    }

    /// What to print once it is at `path`.
    pub fn report(&self, verb: &str, path: &Path) -> (Value, String) {
        let json = json!({
            "name": self.name, "source": path.to_string_lossy(), "trust": self.grants.trust,
            "origin": self.origin, "permissions": self.grants.permissions, "packages": self.pins,
        });
        let mut text = format!("{verb} `{}` as {}", self.name, path.display());
        if !self.pins.is_empty() {
            text += &format!(", with {}", tenon_text::printable(&self.pins.join(", ")));
        }
        (json, text)
    }
}

/// Errors name the source, not a temporary folder.
fn naming(place: &str, copy: &Path, failure: &Failure) -> Failure {
    let real = tenon_kit::resolve_path(copy, Path::new(""));
    let text = failure.to_string().replace(&*real.to_string_lossy(), place);
    Failure::usage(text.replace(&*copy.to_string_lossy(), place))
}

/// Whether the user agrees, by `--yes` or by answering `question`.
pub async fn is_granted(question: &str, yes: bool) -> Result<bool, Failure> {
    if !yes && !terminal::can_ask() {
        return Err(Failure::usage(
            "not installed: with no terminal to ask in, pass --yes to grant this",
        ));
    }
    Ok(yes || ask::yes_or_no(question).await == Some(true))
}
