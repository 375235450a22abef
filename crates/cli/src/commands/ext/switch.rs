//! `tenon ext enable` and `disable`.

use serde_json::json;
use tenon_agent::setup::{Owner, Setup, Standing};

use super::{
    bench,
    change::{self, Change},
    check,
    config_file::ConfigFile,
    places::{self, Installed, Place, is_same},
    target,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

/// Bundled, and part of an agent only while the config has their table.
const OPTIONAL: [&str; 4] = ["rag", "wiki", "memory", ONEBOT];
/// It cannot start without a token.
const ONEBOT: &str = "onebot";

#[derive(clap::Args)]
pub struct Args {
    /// The extension
    name: String,
    /// Write it in this project's config, not in your own
    #[arg(long)]
    project: bool,
}

/// The scripts and processes called `name`, in load order, and whether a bundled one is too.
pub async fn named(setup: &Setup, name: &str) -> Result<(Vec<Installed>, bool), Failure> {
    let mut installed = places::installed(setup);
    let mut bundled = bench::bundled_names(setup).await?;
    // A script or a process of that name takes its place.
    let is_free = |optional: &&str| installed.iter().all(|it| it.name != *optional);
    bundled.extend(OPTIONAL.into_iter().filter(is_free).map(String::from));
    let all = installed
        .iter()
        .map(|i| &i.name)
        .chain(&bundled)
        .map(String::as_str);
    let hint = tenon_text::did_you_mean(name, all);
    installed.retain(|installed| installed.name == name);
    let is_bundled = bundled.iter().any(|bundled| bundled == name);
    if installed.is_empty() && !is_bundled {
        Err(Failure::usage(format!(
            "there is no extension `{name}`{hint}"
        )))
    } else {
        Ok((installed, is_bundled))
    }
}

pub fn refuse_the_organisations(setup: &Setup, name: &str) -> Result<(), Failure> {
    let place = Place::organisation(setup);
    let is_theirs = place
        .installed()
        .iter()
        .any(|installed| installed.name == name)
        || ConfigFile::read(&place.config())?.table(name).is_some();
    if is_theirs {
        Err(Failure::usage(format!(
            "`{name}` is the organisation's, in {}: only they can change that",
            place.folder.display()
        )))
    } else {
        Ok(())
    }
}

/// The places whose config counts, or will once it is trusted again; lowest first.
pub fn layers(common: &Common, setup: &Setup, own: &Place) -> Vec<Place> {
    let counts = |place: &Place| {
        is_same(&place.folder, &own.folder)
            || common.trust
            || place.standing().is_ok_and(|s| s != Standing::Untrusted)
    };
    let mut places = Place::all(setup);
    places.retain(|place| place.owner != Owner::Organisation && counts(place));
    places
}

pub async fn run(
    common: &Common,
    setup: &Setup,
    args: &Args,
    enabled: bool,
) -> Result<Exit, Failure> {
    let name = &args.name;
    let (installed, is_bundled) = named(setup, name).await?;
    refuse_the_organisations(setup, name)?;
    // In the user's config, a project's extension would be an unknown name everywhere else.
    let place = match installed.first().filter(|_| !is_bundled) {
        Some(first) if first.place.owner == Owner::Project => first.place.clone(),
        _ => change::destination(setup, args.project)?,
    };
    let mut change = Change::begin(setup);
    let layers = layers(common, setup, &place);
    let own = layers
        .iter()
        .position(|p| is_same(&p.folder, &place.folder));
    let (below, above) = layers.split_at(own.unwrap_or(layers.len()));
    let last_word = |places: &[Place]| {
        let files = places
            .iter()
            .rev()
            .flat_map(|p| ConfigFile::read(&p.config()));
        files
            .filter_map(|file| Some((file.flag(name, "enabled")?, file.path)))
            .next()
    };
    let mut config = ConfigFile::read(&place.config())?;
    let is_optional = is_bundled && OPTIONAL.contains(&name.as_str());
    let has_settings = |place: &Place| {
        let table = ConfigFile::read(&place.config()).and_then(|file| file.values(name));
        table.is_ok_and(|table| table.keys().any(|key| key != "enabled"))
    };
    if enabled && is_optional && name == ONEBOT && !layers.iter().any(has_settings) {
        let why = "`onebot` needs a token: set `access_token_env` in [ext.onebot]";
        return Err(Failure::usage(why));
    }
    let is_on_here = config.table(name).is_some() && config.flag(name, "enabled") != Some(false);
    match (enabled, last_word(below)) {
        (true, None | Some((true, _))) if is_optional && is_on_here => {}
        // Without the key, an empty table would go, and the extension with it.
        (true, _) if is_optional => config.set_enabled(name, true)?,
        (true, None | Some((true, _))) => config.unset_enabled(name)?,
        _ => config.set_enabled(name, enabled)?,
    }
    change.make(&place, &[place.config()], || config.save())?;
    change.warn_if_untrusted(&place);
    drop(change);
    let overruled = last_word(above).filter(|(flag, _)| *flag != enabled);
    if let Some((flag, path)) = &overruled {
        let path = path.display();
        terminal::warn(format!(
            "but here {path} has `enabled = {flag}`: change that with --project"
        ));
    }
    if enabled {
        warn_if_broken(common, setup, name, &installed).await;
    }
    let word = if enabled { "enabled" } else { "disabled" };
    match common.json {
        true => terminal::print_json(&json!({
            "name": name, "enabled": enabled == overruled.is_none(),
            "changed": config.is_changed(), "config": config.path.to_string_lossy(),
        }))?,
        false if config.is_changed() => {
            terminal::print_text(&format!("`{name}` is {word}, in {}", config.path.display()))?;
        }
        false => terminal::print_text(&format!("`{name}` was {word} already"))?,
    }
    Ok(Exit::Done)
}

async fn warn_if_broken(common: &Common, setup: &Setup, name: &str, installed: &[Installed]) {
    if installed.is_empty() {
        return;
    }
    // One that is not trusted is not run.
    let found = target::resolve(common, setup, Some(name.as_ref()));
    for found in found.iter().flatten() {
        if let Err(failure) = check::loads(setup, found).await {
            terminal::warn(format!(
                "Tenon will not start until this is mended: {failure}"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tenon_agent::setup::Folders;

    use super::*;
    use crate::commands::ext::remove;

    /// Not through the binary, whose organisation's folder cannot be moved.
    #[tokio::test]
    async fn the_organisations_extensions_and_tables_are_refused() {
        let root = tempfile::tempdir().unwrap();
        let mut folders = Folders::under(root.path().join("home"));
        folders.organisation = root.path().join("etc");
        let guard = folders.organisation.join("extensions/guard.rhai");
        fs::create_dir_all(guard.parent().unwrap()).unwrap();
        fs::write(&guard, "").unwrap();
        fs::write(folders.organisation.join("config.toml"), "[ext.redact]").unwrap();
        let setup = Setup::new(root.path(), folders);
        let json = false;
        let trust = false;
        let project = false;
        let common = Common { json, trust };
        for name in ["guard", "redact"] {
            let args = Args {
                name: name.into(),
                project,
            };
            let disabled = run(&common, &setup, &args, false).await;
            let args = remove::Args {
                name: name.into(),
                project,
            };
            for refused in [disabled, remove::run(&common, &setup, &args).await] {
                assert!(refused.unwrap_err().to_string().contains("organisation's"));
            }
        }
        assert!(guard.exists() && !root.path().join("home").exists());
    }
}
