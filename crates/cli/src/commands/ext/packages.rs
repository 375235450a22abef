//! `tenon ext packages`, and the same step of `tenon ext add`.

use std::path::Path;

use serde_json::json;
use tenon_agent::{
    process::{Manifest, Packages},
    setup::{Config, Setup},
};

use super::{change::ChangeLock, check, locations, target};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal::{self, Style},
};

pub async fn run(common: &Common, setup: &Setup, target: Option<&Path>) -> Result<Exit, Failure> {
    let config = check::without_storage(setup).skip_changed().read()?;
    let mut report = Vec::new();
    let mut lines = Vec::new();
    for found in target::resolve(common, setup, target)? {
        let path = &found.path;
        let mut installed = locations::installed(setup).into_iter();
        let location = installed.find(|it| it.path == *path).map(|it| it.location);
        let mut change = ChangeLock::begin(setup);
        let was_trusted = location.as_ref().map(|it| change.prepare(it)).transpose()?;
        let pins = install(path, is_unconfined(&config, &found.name)).await?;
        if pins.is_empty() {
            continue;
        }
        if let Some((location, true)) = location.as_ref().zip(was_trusted) {
            change.keep_trust(location, &Packages::of(path).changed_paths())?;
        }
        let pinned = tenon_text::printable(&pins.join(", ")).into_owned();
        lines.push(format!("{}: {pinned}", found.name));
        report.push(json!({ "name": found.name, "packages": pins }));
    }
    if lines.is_empty() {
        lines.push("There is nothing to install: no `dependencies` are declared.".into());
    }
    common.print(&json!(report), &lines.join("\n"))?;
    Ok(Exit::Done)
}

pub fn is_unconfined(config: &Config, name: &str) -> bool {
    config.get(&["ext", name, "unconfined"]) == Some(&true.into())
}

/// Installs what the extension at `path` declares, and gives each package with its version.
pub async fn install(path: &Path, unconfined: bool) -> Result<Vec<String>, Failure> {
    if locations::is_script(path) || locations::is_plugin(path) {
        return Ok(Vec::new());
    }
    let manifest = Manifest::read(path).map_err(Failure::usage)?;
    if !manifest.dependencies.is_empty() {
        terminal::note(&Style::DIM.paint("Installing its packages…"));
    }
    let installed = Packages::of(path).install(&manifest, unconfined).await;
    installed.map_err(Failure::failed)
}
