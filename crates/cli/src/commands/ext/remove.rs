//! `tenon ext remove`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::json;
use tenon_agent::setup::{Owner, Setup};

use super::{
    change::Change,
    config_file::ConfigFile,
    copy,
    places::{self, at, is_there},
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

pub async fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let name = &args.name;
    let (installed, is_bundled) = switch::named(setup, name).await?;
    let has_namesake = is_bundled || installed.len() > 1;
    let mut removable = installed
        .iter()
        .filter(|installed| match installed.place.owner {
            Owner::User => !args.project,
            owner => owner == Owner::Project,
        });
    let extension = removable.next();
    // A namesake of the organisation's stops every start, so it must be possible to remove it.
    if extension.is_none() || !has_namesake {
        switch::refuse_the_organisations(setup, name)?;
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
    let place = &extension.place;
    let mut change = Change::begin(setup);
    let mut configs = Vec::new();
    for layer in switch::layers(common, setup, place)
        .into_iter()
        .filter(|_| !has_namesake)
    {
        let mut config = ConfigFile::read(&layer.config())?;
        // This key alone breaks no start, and may be meant for another project's too.
        let keeps_unconfined = place.owner == Owner::Project && layer.owner == Owner::User;
        config.retain(name, |key| keeps_unconfined && key == "unconfined");
        configs.extend(config.is_changed().then_some((layer, config)));
    }
    let mut paths = vec![path.clone(), places::origin_of(path)];
    paths.extend(places::is_script(path).then(|| places::cases_of(path)));
    paths.retain(|path| is_there(path));

    let removed = setup.folders().data.join("removed");
    let kept = keeping(&removed, name).map_err(|error| at(&removed, error))?;
    for (number, (_, config)) in (1..).zip(&configs) {
        let before = kept.join(format!("config-{number}.toml"));
        copy::file(&config.path, &before).map_err(|error| at(&before, error))?;
    }
    // Files first: a guard must not be left running without its settings.
    change.make(place, &paths, || {
        paths.iter().try_for_each(|path| move_into(path, &kept))
    })?;
    for (layer, config) in &configs {
        let saved = change.make(layer, &[layer.config()], || config.save());
        if let Err(failure) = saved {
            let why = format!(
                "`{name}` is now in {}, but take `[ext.{name}]` out yourself",
                kept.display()
            );
            return Err(Failure::failed(format!("{why}: {failure}")));
        }
    }
    change.warn_if_untrusted(place);
    let edited: Vec<_> = configs
        .iter()
        .map(|(_, c)| c.path.to_string_lossy())
        .collect();
    if common.json {
        terminal::print_json(&json!({
            "name": name, "source": path.to_string_lossy(),
            "kept": kept.to_string_lossy(), "configs": edited,
        }))?;
    } else {
        let mut lines = vec![format!("Removed {}", path.display())];
        lines.extend(
            edited
                .iter()
                .map(|file| format!("Removed [ext.{name}] from {file}")),
        );
        lines.push(format!("What was removed is kept in {}", kept.display()));
        terminal::print_text(&lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

/// A new folder that only its user can enter, since settings may be secret.
fn keeping(removed: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(removed)?;
    let prefix = format!("{name}-{}-", chrono::Local::now().format("%Y%m%d"));
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Ok(builder.prefix(&prefix).tempdir_in(removed)?.keep())
}

/// A link is moved, and what it leads to is left alone.
fn move_into(path: &Path, folder: &Path) -> Result<(), Failure> {
    let name = path.file_name().unwrap_or_default();
    match fs::rename(path, folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        moved => return moved.map_err(|error| at(path, error)),
    }
    copy::tree(path, &folder.join(name), &|_| true)?;
    // It goes out of sight at once, so that no start finds half of it.
    let mut hidden = tempfile::Builder::new();
    let hidden = hidden
        .prefix(".old-")
        .tempdir_in(path.parent().unwrap_or(path));
    hidden
        .and_then(|hidden| fs::rename(path, hidden.path().join(name)))
        .map_err(|e| at(path, e))
}
