//! `tenon ext enable` and `disable`.

use serde_json::json;
use tenon_agent::setup::{Owner, Setup, Standing};
use tenon_kit::bundled::Description;

use super::{
    change::{self, ChangeLock},
    check,
    config_file::ConfigFile,
    locations::{self, Installed, Location, is_same_file},
    target,
};
use crate::{
    args::Common,
    commands::missing,
    exit::{Exit, Failure},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The extension
    name: String,
    /// Write it in this project's config, not in your own
    #[arg(long)]
    project: bool,
}

/// The scripts and processes called `name`, in load order, and the bundled extension of that name.
pub fn named<'a>(
    setup: &'a Setup,
    name: &str,
) -> Result<(Vec<Installed>, Option<&'a Description>), Failure> {
    let (installed, others): (Vec<_>, Vec<_>) = locations::installed(setup)
        .into_iter()
        .partition(|it| it.name == name);
    let bundled = setup.bundled().iter().find(|it| it.name == name);
    // A script or a process takes the place of one that needs a table.
    let bundled = bundled.filter(|it| !it.needs_table || installed.is_empty());
    if installed.is_empty() && bundled.is_none() {
        let names = others.iter().map(|it| it.name.as_str());
        let names = names.chain(setup.bundled().iter().map(|it| it.name.as_str()));
        let hint = tenon_text::did_you_mean(name, names);
        return Err(Failure::usage(format!(
            "there is no extension `{name}`{hint}"
        )));
    }
    Ok((installed, bundled))
}

pub fn refuse_if_managed(setup: &Setup, name: &str) -> Result<(), Failure> {
    let location = Location::organisation(setup);
    let is_managed = location
        .installed()
        .iter()
        .any(|installed| installed.name == name)
        || ConfigFile::read(&location.config())?.table(name).is_some();
    if is_managed {
        Err(Failure::usage(format!(
            "`{name}` is the organisation's, in {}: only they can change that",
            location.folder.display()
        )))
    } else {
        Ok(())
    }
}

/// The locations whose config applies, or will once it is trusted again, lowest precedence first.
pub fn layers(common: &Common, setup: &Setup, own: &Location) -> Vec<Location> {
    let applies = |location: &Location| {
        is_same_file(&location.folder, &own.folder)
            || common.trust
            || location.standing().is_ok_and(|s| s != Standing::Untrusted)
    };
    let mut locations = Location::all(setup);
    locations.retain(|location| location.owner != Owner::Organisation && applies(location));
    locations
}

pub async fn run(
    common: &Common,
    setup: &Setup,
    args: &Args,
    enabled: bool,
) -> Result<Exit, Failure> {
    let name = &args.name;
    let (installed, bundled) = named(setup, name)?;
    refuse_if_managed(setup, name)?;
    // In the user's config, a project's extension would be an unknown name everywhere else.
    let location = match installed.first().filter(|_| bundled.is_none()) {
        Some(first) if first.location.owner == Owner::Project => first.location.clone(),
        _ => change::destination(setup, args.project)?,
    };
    let mut change = ChangeLock::begin(setup);
    let layers = layers(common, setup, &location);
    let own = layers
        .iter()
        .position(|p| is_same_file(&p.folder, &location.folder));
    let (below, above) = layers.split_at(own.unwrap_or(layers.len()));
    let effective_flag = |locations: &[Location]| {
        let files = locations
            .iter()
            .rev()
            .flat_map(|p| ConfigFile::read(&p.config()));
        files
            .filter_map(|file| Some((file.flag(name, "enabled")?, file.path)))
            .next()
    };
    let mut config = ConfigFile::read(&location.config())?;

    let has_settings = |location: &Location| {
        let table = ConfigFile::read(&location.config()).and_then(|file| file.values(name));
        table.is_ok_and(|table| table.keys().any(|key| key != "enabled"))
    };
    if let Some(bundled) = bundled.filter(|_| enabled) {
        if let Some(feature) = bundled.missing_feature {
            return Err(missing::failure(&format!("`{name}`"), feature));
        }
        if let Some(settings) = &bundled.needs_settings
            && !layers.iter().any(has_settings)
        {
            return Err(Failure::usage(format!("`{name}` needs {settings}")));
        }
    }
    let needs_table = bundled.is_some_and(|it| it.needs_table);
    let is_on_here = config.table(name).is_some() && config.flag(name, "enabled") != Some(false);
    match (enabled, effective_flag(below)) {
        (true, None | Some((true, _))) if needs_table && is_on_here => {}
        // Without the key, an empty table would go, and the extension with it.
        (true, _) if needs_table => config.set_enabled(name, true)?,
        (true, None | Some((true, _))) => config.unset_enabled(name)?,
        _ => config.set_enabled(name, enabled)?,
    }
    change.apply(&location, &[location.config()], || config.save())?;
    change.warn_if_untrusted(&location);
    drop(change);
    let overruled = effective_flag(above).filter(|(flag, _)| *flag != enabled);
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
    let text = if config.is_changed() {
        format!("`{name}` is {word}, in {}", config.path.display())
    } else {
        format!("`{name}` was {word} already")
    };
    let json = json!({
        "name": name, "enabled": enabled == overruled.is_none(),
        "changed": config.is_changed(), "config": config.path.to_string_lossy(),
    });
    common.print(&json, &text)?;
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
        let project = false;
        let common = Common {
            json: false,
            trust: false,
        };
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
            for refused in [disabled, remove::run(&common, &setup, &args)] {
                assert!(refused.unwrap_err().to_string().contains("organisation's"));
            }
        }
        assert!(guard.exists() && !root.path().join("home").exists());
    }
}
