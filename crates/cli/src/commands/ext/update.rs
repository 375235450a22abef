//! `tenon ext update`.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tenon_agent::{
    process::{Manifest, Packages},
    setup::{Config, Owner, Setup, Standing},
};

use super::{
    candidate::{Candidate, is_granted},
    change::{self, ChangeLock},
    check, copy, difference,
    grants::{self, Grants},
    locations::{self, Installed},
    offers, remove,
    source::{Origin, Source},
    switch,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The extension. The default is all that `add` installed
    name: Option<String>,
    /// Another branch, tag or commit, to follow from now on
    #[arg(long, requires = "name")]
    rev: Option<String>,
    /// Accept the changes without a question
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let config = check::without_storage(setup).skip_changed().read()?;
    let mut reports = Vec::new();
    let mut exit = Exit::Done;
    for (installed, origin) in updatable(setup, args.name.as_deref())? {
        match update(setup, &config, &installed, origin, args).await {
            Ok((json, _)) if common.json => reports.push(json),
            Ok((_, text)) => terminal::print_text(&text)?,
            Err(failure) if args.name.is_some() => return Err(failure),
            Err(failure) => {
                terminal::error(format!("`{}`: {failure}", installed.name));
                exit = Exit::Failed;
            }
        }
    }
    if common.json {
        terminal::print_json(&reports)?;
    }
    Ok(exit)
}

fn updatable(setup: &Setup, name: Option<&str>) -> Result<Vec<(Installed, Origin)>, Failure> {
    let mut all = locations::installed(setup);
    if let Some(name) = name {
        all = switch::named(setup, name)?.0;
        switch::refuse_if_managed(setup, name)?;
    }
    let mut found = Vec::new();
    for installed in all {
        // A stranger's project must not choose what is fetched.
        let is_own = installed.location.owner != Owner::Organisation
            && installed.location.standing()? == Standing::Trusted;
        let origin = Origin::of(&installed.path).filter(|_| is_own);
        found.extend(origin.map(|origin| (installed, origin)));
    }
    let how = "installed by `tenon ext add`, in your folder or a trusted project";
    match name {
        Some(name) if found.is_empty() => Err(Failure::usage(format!("`{name}` was not {how}"))),
        None if found.is_empty() => {
            terminal::note(&format!("No extension was {how}."));
            Ok(found)
        }
        _ => Ok(found),
    }
}

async fn update(
    setup: &Setup,
    config: &Config,
    installed: &Installed,
    origin: Origin,
    args: &Args,
) -> Result<(Value, String), Failure> {
    let name = &installed.name;
    let mut candidate = latest(installed, &origin, args.rev.clone(), config).await?;
    keep_pins(&installed.path, &candidate.path())?;
    let files = difference::of_files(&installed.path, &candidate.path());
    if files.is_empty() && candidate.origin.rev == origin.rev {
        let json = json!({ "name": name, "updated": false, "origin": origin });
        return Ok((json, format!("`{name}` is up to date")));
    }

    grants::show(&format!("`{name}`, from {}", origin.source));
    let granted = Grants::of(&installed.path, name, config).map_or(Vec::new(), |it| it.lines);
    let permissions = difference::of_grants(&granted, &candidate.grants);
    let heading = if permissions.is_empty() {
        "unchanged"
    } else {
        "CHANGED"
    };
    grants::show(&format!("  Permissions: {heading}"));
    let commits = origin.commit.as_ref().zip(candidate.origin.commit.as_ref());
    let commits = commits.map(|(old, new)| format!("Commit: {old:.12} to {new:.12}"));
    let indented = permissions.iter().map(|line| format!("  {line}"));
    for line in indented.chain(commits).chain(files) {
        grants::show(&format!("  {line}"));
    }
    let question = match permissions.len() {
        0 => "Update it?",
        _ => "Update it, with the changed permissions?",
    };
    if !is_granted(question, args.yes).await? {
        return Err(Failure::failed("not updated"));
    }

    candidate.make_ready(setup, config).await?;
    let backup = remove::backup_folder(setup, name)?;
    let mut change = ChangeLock::begin(setup);
    let path = change::replace(&mut change, installed, &candidate, &backup)?;
    let (mut json, text) = candidate.report("Updated", &path);
    json["updated"] = true.into();
    json["permission_changes"] = permissions.into();
    json["kept"] = backup.to_string_lossy().into();
    Ok((
        json,
        format!("{text}\nThe old version is kept in {}", backup.display()),
    ))
}

async fn latest(
    installed: &Installed,
    origin: &Origin,
    rev: Option<String>,
    config: &Config,
) -> Result<Candidate, Failure> {
    // A local repository was installed by its commits, and not as its files lay.
    let is_local_repository = origin.commit.is_some() && Path::new(&origin.source).exists();
    let head = is_local_repository.then(|| "HEAD".to_owned());
    let rev = rev.or(origin.rev.clone());
    let source = Source::fetch(&origin.source, rev.clone().or(head)).await?;
    let offers = offers::of(&source)?;
    let part = origin.part.as_ref().unwrap_or(&installed.name);
    let only = offers
        .first()
        .filter(|_| offers.len() == 1 && origin.part.is_none());
    let offer = offers.iter().find(|offer| offer.name == *part).or(only);
    let gone = || Failure::failed(format!("{} has no `{part}` any more", origin.source));
    let mut candidate = Candidate::new(&source, offer.ok_or_else(gone)?, &installed.name, config)?;
    candidate.origin.part.clone_from(&origin.part);
    candidate.origin.rev = rev;
    Ok(candidate)
}

/// Packages stay at their versions while the extension asks for the same ones.
fn keep_pins(old: &Path, new: &Path) -> Result<(), Failure> {
    let declared = |path| Manifest::read(path).ok().map(|it| it.dependencies);
    if declared(old).is_none_or(|old| Some(old) != declared(new)) {
        return Ok(());
    }
    let locks = Packages::of(old).locks().into_iter();
    for (from, to) in locks.zip(Packages::of(new).locks()) {
        if from.is_file() && !locations::exists_or_is_link(&to) {
            let made = fs::create_dir_all(to.parent().unwrap_or(&to));
            let copied = made.and_then(|()| copy::file(&from, &to));
            copied.map_err(|error| Failure::file_error(&to, error))?;
        }
    }
    Ok(())
}
