//! `tenon ext check`.

use std::{path::Path, sync::Arc};

use serde_json::{Value, json};
use tenon_agent::{
    setup::{Config, Found, Loaded, Setup},
    store::MemoryStore,
};

use super::{locations::is_same_file, target};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch, terminal,
};

/// A setup with a store in memory, so that loading extensions stores nothing and shows them no
/// journal.
pub fn without_storage(setup: &Setup) -> Setup {
    setup.clone().store(Arc::new(MemoryStore::new()))
}

pub async fn run(common: &Common, setup: &Setup, target: Option<&Path>) -> Result<Exit, Failure> {
    let (checked, loaded) = match target {
        None => {
            let mut config = launch::config(&without_storage(setup)).await?;
            let all = config.found().to_vec();
            let loaded = config.build_what_loads(&all).await;
            (all, loaded)
        }
        Some(_) => {
            let checked = target::resolve(common, setup, target)?;
            let loaded = load_with_installed(setup, &checked).await?;
            (checked, loaded)
        }
    };
    let mut report = Vec::new();
    let mut exit = Exit::Done;
    for found in &checked {
        let mut broken = loaded.broken.iter();
        let error = broken.find(|(other, _)| other.path == found.path);
        let error = error.map(|(_, error)| error.to_string());
        let is_off = target.is_none()
            && loaded
                .agent
                .iter()
                .flat_map(|agent| agent.extensions())
                .any(|info| info.name == found.name && !info.enabled);
        match &error {
            Some(error) => {
                terminal::error(error);
                exit = Exit::Usage;
            }
            None if common.json || loaded.agent.is_err() => {}
            None if is_off => terminal::print_text(&format!("{}: disabled", found.name))?,
            None => terminal::print_text(&format!("{}: ok", found.name))?,
        }
        let ok = error.is_none() && loaded.agent.is_ok();
        report.push(json!({
            "name": found.name, "source": found.path.to_string_lossy(),
            "ok": ok, "enabled": !is_off, "error": error,
        }));
    }
    if common.json {
        terminal::print_json(&report)?;
    } else if checked.is_empty() && loaded.agent.is_ok() {
        terminal::note(
            "There are no scripts or processes to check. `tenon ext new NAME` makes one.",
        );
    }
    loaded.agent?;
    Ok(exit)
}

/// Loads `checked`, even if they are disabled, after the installed extensions: those may define what
/// they use, or clash with them.
pub async fn load_with_installed(setup: &Setup, checked: &[Found]) -> Result<Loaded, Failure> {
    let mut config = without_storage(setup).skip_changed().read()?;
    let mut all = config.found().to_vec();
    let is_installed = |found: &&Found| {
        all.iter()
            .any(|other| is_same_file(&other.path, &found.path))
    };
    let foreign: Vec<_> = checked
        .iter()
        .filter(|found| !is_installed(found))
        .collect();
    let data = foreign.iter().map(|found| config.data_folder(found));
    let new_data: Vec<_> = data.filter(|folder| !folder.exists()).collect();
    // An extension from elsewhere replaces the installed one of the same name, as an update would.
    all.retain(|other| {
        !checked
            .iter()
            .any(|found| is_same_file(&found.path, &other.path))
            && !foreign.iter().any(|found| found.name == other.name)
    });
    for found in checked {
        switch_on(&mut config, &found.name);
        all.push(found.clone());
    }
    let loaded = config.build_what_loads(&all).await;
    for folder in new_data {
        // A script has no data folder.
        let _ = std::fs::remove_dir_all(folder);
    }
    Ok(loaded)
}

fn switch_on(config: &mut Config, name: &str) {
    let table = config.get(&["ext", name]).and_then(Value::as_object);
    let mut table = table.cloned().unwrap_or_default();
    table.retain(|key, value| key != "enabled" || *value != false);
    config.set_table(name, table);
}

/// Whether `found` loads among the installed extensions.
pub async fn loads(setup: &Setup, found: &Found) -> Result<(), Failure> {
    let loaded = load_with_installed(setup, std::slice::from_ref(found)).await?;
    let mut broken = loaded.broken.into_iter();
    match broken.find(|(other, _)| other.path == found.path) {
        Some((_, error)) => Err(error.into()),
        None => Ok(loaded.agent.map(drop)?),
    }
}
