//! `tenon ext remove`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::json;
use tenon_agent::setup::{Owner, Setup};

use super::{
    change::ChangeLock,
    config_file::ConfigFile,
    copy,
    isolated::private_folder,
    locations::{self, Location, exists_or_is_link},
    switch,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The extension
    pub(super) name: String,
    /// The project's, if you have one of that name too
    #[arg(long)]
    pub(super) project: bool,
}

pub fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let name = &args.name;
    let (installed, bundled) = match switch::named(setup, name) {
        Ok(named) => named,
        Err(unknown) => return remove_leftovers(common, setup, name, unknown),
    };
    let is_bundled = bundled.is_some();
    let is_name_shared = is_bundled || installed.len() > 1;
    let mut removable = installed
        .iter()
        .filter(|installed| match installed.location.owner {
            Owner::User => !args.project,
            owner => owner == Owner::Project,
        });
    let extension = removable.next();
    // An extension with the same name as the organisation's stops Tenon from starting, so it must
    // be removable.
    if extension.is_none() || !is_name_shared {
        switch::refuse_if_managed(setup, name)?;
    }
    let extension = extension.ok_or_else(|| {
        if is_bundled {
            Failure::usage(format!(
                "`{name}` is bundled: `tenon ext disable {name}` switches it off"
            ))
        } else {
            Failure::usage(format!(
                "`{name}` is yours, not this project's: leave out --project"
            ))
        }
    })?;
    let path = &extension.path;
    let location = &extension.location;
    let mut change = ChangeLock::begin(setup);
    let mut configs = Vec::new();
    let mut layers = switch::layers(common, setup, location);
    // The settings stay if another extension has this name too.
    if is_name_shared {
        layers.clear();
    }
    for layer in layers {
        let mut config = ConfigFile::read(&layer.config())?;
        // `unconfined` alone causes no error, and may also be meant for another project's
        // extension.
        let keeps_unconfined = location.owner == Owner::Project && layer.owner == Owner::User;
        config.retain(name, |key| keeps_unconfined && key == "unconfined");
        configs.extend(config.is_changed().then_some((layer, config)));
    }
    let mut paths = vec![path.clone()];
    paths.extend(locations::side_files(path));
    paths.retain(|path| exists_or_is_link(path));

    let backup = backup_folder(setup, name)?;
    for (number, (_, config)) in (1..).zip(&configs) {
        let before = backup.join(format!("config-{number}.toml"));
        copy::file(&config.path, &before).map_err(|error| Failure::file_error(&before, error))?;
    }
    // Files first: a guard must not be left running without its settings.
    change.apply(location, &paths, || {
        paths.iter().try_for_each(|path| move_into(path, &backup))
    })?;
    for (layer, config) in &configs {
        let saved = change.apply(layer, &[layer.config()], || config.save());
        if let Err(failure) = saved {
            let why = format!(
                "`{name}` is now in {}, but take `[ext.{name}]` out yourself",
                backup.display()
            );
            return Err(Failure::failed(format!("{why}: {failure}")));
        }
    }
    change.warn_if_untrusted(location);
    let edited: Vec<_> = configs
        .iter()
        .map(|(_, c)| c.path.to_string_lossy())
        .collect();
    if common.json {
        terminal::print_json(&json!({
            "name": name, "source": path.to_string_lossy(),
            "kept": backup.to_string_lossy(), "configs": edited,
        }))?;
    } else {
        let mut lines = vec![format!("Removed {}", path.display())];
        lines.extend(
            edited
                .iter()
                .map(|file| format!("Removed [ext.{name}] from {file}")),
        );
        lines.push(format!("What was removed is kept in {}", backup.display()));
        terminal::print_text(&lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

/// A new folder that only its user can enter, since settings may be secret.
pub fn backup_folder(setup: &Setup, name: &str) -> Result<PathBuf, Failure> {
    let removed = setup.folders().data.join("removed");
    let prefix = format!("{name}-{}-", chrono::Local::now().format("%Y%m%d"));
    let made = fs::create_dir_all(&removed).and_then(|()| private_folder(&removed, &prefix));
    Ok(made.map_err(|it| Failure::file_error(&removed, it))?.keep())
}

/// Takes out the tables of an extension whose files were deleted by hand. `unknown` is the failure
/// if there is none.
fn remove_leftovers(
    common: &Common,
    setup: &Setup,
    name: &str,
    unknown: Failure,
) -> Result<Exit, Failure> {
    switch::refuse_if_managed(setup, name)?;
    let mut change = ChangeLock::begin(setup);
    let mut edited = Vec::new();
    for layer in switch::layers(common, setup, &Location::user(setup)) {
        let mut config = ConfigFile::read(&layer.config())?;
        config.retain(name, |_| false);
        if config.is_changed() {
            let before = backup_folder(setup, name)?.join("config.toml");
            copy::file(&config.path, &before).map_err(|it| Failure::file_error(&before, it))?;
            change.apply(&layer, &[layer.config()], || config.save())?;
            edited.push(config.path.display().to_string());
        }
    }
    if edited.is_empty() {
        return Err(unknown);
    }
    let text = format!("Removed [ext.{name}] from {}", edited.join(" and "));
    common.print(&json!({ "name": name, "configs": edited }), &text)?;
    Ok(Exit::Done)
}

/// A link is moved, and what it leads to is left alone.
pub fn move_into(path: &Path, folder: &Path) -> Result<(), Failure> {
    let name = path.file_name().unwrap_or_default();
    match fs::rename(path, folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        moved => return moved.map_err(|error| Failure::file_error(path, error)),
    }
    copy::tree(path, &folder.join(name), &|_| true)?;
    // Renamed before it is deleted, so that a starting Tenon never finds half of it.
    let mut hidden = tempfile::Builder::new();
    let hidden = hidden
        .prefix(".old-")
        .tempdir_in(path.parent().unwrap_or(path));
    hidden
        .and_then(|hidden| fs::rename(path, hidden.path().join(name)))
        .map_err(|e| Failure::file_error(path, e))
}
