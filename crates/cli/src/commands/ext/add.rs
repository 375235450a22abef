//! `tenon ext add`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_agent::{
    Trust,
    process::Manifest,
    setup::{Config, Owner, Setup},
};

use super::{
    change::{self, ChangeLock},
    check, copy, git,
    isolated::scratch_folder,
    locations, target,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal::{self, ask},
};

/// The folder that a repository is checked out into. No extension's name starts with a dot.
const CHECKED_OUT: &str = ".commit";

#[derive(clap::Args)]
pub struct Args {
    /// A process's folder, a script, or a git repository that has one of them at its root
    #[arg(value_name = "FOLDER|FILE|GIT_URL", value_hint = clap::ValueHint::AnyPath)]
    source: String,
    /// A branch, tag or commit of the repository
    #[arg(long)]
    rev: Option<String>,
    /// Install it under this name
    #[arg(long)]
    name: Option<String>,
    /// Install it in this project, not in your own folder
    #[arg(long)]
    project: bool,
    /// Grant what it asks for without a question
    #[arg(long, short)]
    yes: bool,
}

/// Where an extension came from: `NAME.lock`.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub source: String,
    pub rev: Option<String>,
    pub commit: Option<String>,
}

impl Origin {
    pub fn of(extension: &Path) -> Option<Self> {
        let bytes = super::config_file::read_bytes(&locations::origin_file(extension)).ok()?;
        let text = tenon_text::decode(&bytes).ok()?;
        tenon_text::check_toml_depth(&text).ok()?;
        toml::from_str(&text).ok()
    }
}

pub async fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let location = change::destination(setup, args.project)?;
    let config = check::without_storage(setup).skip_changed().read()?;
    let scratch = scratch_folder()?;
    let (root, origin) = fetch(args, scratch.path()).await?;
    // Errors name the source, not a temporary folder.
    let replace_path = |copy: &Path, source: String| {
        let copy = copy.display().to_string();
        move |failure: Failure| Failure::usage(failure.to_string().replace(&copy, &source))
    };
    let name_source = replace_path(&root, origin.source.clone());
    let original = extension_in(&root).map_err(&name_source)?;
    let is_script = locations::is_script(&original);
    let name = args
        .name
        .clone()
        .unwrap_or_else(|| default_name(&original, &origin));
    change::check_name(setup, &location, &name)
        .map_err(|failure| Failure::usage(format!("{failure}. Choose another with --name")))?;
    let main = PathBuf::from(if is_script {
        format!("{name}.rhai")
    } else {
        name.clone()
    });

    // The user agrees to a copy, so that it cannot change before it is installed.
    let approved_copy = scratch.path().join("kept");
    let trial_copy = scratch.path().join("tried");
    fs::create_dir(&approved_copy).map_err(|error| Failure::file_error(&approved_copy, error))?;
    snapshot(&root, &original, &approved_copy.join(&main)).map_err(&name_source)?;
    let source = original.display().to_string();
    let source = source.replace(&root.display().to_string(), &origin.source);
    let manifest = (!is_script).then(|| Manifest::read(approved_copy.join(&main)));
    let manifest = manifest.transpose().map_err(Failure::usage);
    let manifest = manifest.map_err(replace_path(&approved_copy.join(&main), source.clone()))?;
    let trust = show_grants(&name, &origin, manifest.as_ref(), &config);
    confirm(args).await?;

    // The trial runs in a second copy, since the extension may be allowed to write to its folder.
    copy::tree(&approved_copy, &trial_copy, &|_| true)?;
    let found = target::read(&trial_copy.join(&main), Owner::Project)?;
    let loads = check::loads(setup, &found).await;
    let real = found.path.canonicalize().unwrap_or(found.path);
    loads
        .map_err(replace_path(&real, source))
        .map_err(|failure| Failure::usage(format!("not installed: {failure}")))?;

    let record = locations::origin_file(&approved_copy.join(&main));
    let text = toml::to_string(&origin).map_err(Failure::failed)?;
    fs::write(&record, text).map_err(|error| Failure::file_error(&record, error))?;
    let mut change = ChangeLock::begin(setup);
    let path = change::install(&mut change, &approved_copy, &main, &location)?;
    change.warn_if_untrusted(&location);
    let json = json!({
        "name": name, "source": path.to_string_lossy(), "trust": trust, "origin": origin,
        "permissions": manifest.map(|manifest| manifest.permissions),
    });
    common.print(&json, &format!("Installed `{name}` as {}", path.display()))?;
    Ok(Exit::Done)
}

/// Returns the source as a local file or folder, checking it out first if it is a repository.
async fn fetch(args: &Args, scratch: &Path) -> Result<(PathBuf, Origin), Failure> {
    let given = Path::new(&args.source);
    let rev = args.rev.clone();
    let mut url = args.source.clone();
    if given.exists() {
        let path = target::absolute(given)?;
        url = path.display().to_string();
        let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
        if rev.is_none() && !is_bare {
            let origin = Origin {
                source: url,
                rev,
                commit: None,
            };
            return Ok((path, origin));
        }
    } else if !git::is_url(&url) {
        return Err(Failure::bad_file(
            given,
            "there is no such file or folder, and it is not a git URL",
        ));
    }
    let folder = scratch.join(CHECKED_OUT);
    let commit = Some(git::check_out(&url, rev.as_deref(), &folder).await?);
    let source = git::without_credentials(&url);
    let origin = Origin {
        source,
        rev,
        commit,
    };
    Ok((folder, origin))
}

fn extension_in(root: &Path) -> Result<PathBuf, Failure> {
    if locations::is_process(root) || (locations::is_script(root) && root.is_file()) {
        return Ok(root.to_owned());
    }
    let mut inside = locations::extensions_in(root);
    match inside.as_slice() {
        [] => Err(Failure::bad_file(
            root,
            "it is not a `.rhai` file, and has none, and no `extension.toml`",
        )),
        [_] => Ok(inside.remove(0).1),
        several => {
            let names: Vec<_> = several.iter().map(|(name, _)| name.as_str()).collect();
            let names = names.join(", ");
            Err(Failure::bad_file(
                root,
                format!("it has several extensions ({names}): add each from a copy, by its path"),
            ))
        }
    }
}

fn default_name(original: &Path, origin: &Origin) -> String {
    let own = if locations::is_script(original) {
        original.file_stem()
    } else {
        original.file_name()
    };
    if origin.commit.is_some() && original.ends_with(CHECKED_OUT) {
        let url = origin.source.trim_end_matches('/');
        let url = url.trim_end_matches(".git").trim_end_matches('/');
        return url.rsplit(['/', ':']).next().unwrap_or(url).to_owned();
    }
    own.unwrap_or_default().to_string_lossy().into_owned()
}

/// Copies the extension `original`, which is `root` or in it. Only `root`, which the user named, may
/// be a link to elsewhere.
fn snapshot(root: &Path, original: &Path, copy: &Path) -> Result<(), Failure> {
    let real = |path: &Path| {
        path.canonicalize()
            .map_err(|error| Failure::bad_file(path, error))
    };
    let escaping_link = |link: &Path| {
        Failure::bad_file(
            link,
            "it is a link that leads out of the extension, or nowhere",
        )
    };
    let real_root = real(root)?;
    let own = real(original)?;
    let bounds = if real_root.is_file() {
        real_root.parent().unwrap_or(&real_root)
    } else {
        &real_root
    };
    if !own.starts_with(bounds) {
        return Err(escaping_link(original));
    }
    let links = copy::tree(&own, copy, &|path| !path.ends_with(".git"))?;
    let real_copy = real(copy)?;
    let stays_inside =
        |link: &&PathBuf| real(&copy.join(link)).is_ok_and(|to| to.starts_with(&real_copy));
    if let Some(link) = links.iter().find(|link| !stays_inside(link)) {
        return Err(escaping_link(&original.join(link)));
    }
    let cases = locations::cases_file(&own);
    if own.is_file() && locations::exists_or_is_link(&cases) {
        let inside = real(&cases)
            .ok()
            .filter(|to| to.starts_with(bounds) && to.is_file());
        let inside = inside.ok_or_else(|| escaping_link(&cases))?;
        copy::tree(&inside, &locations::cases_file(copy), &|_| true)?;
    }
    Ok(())
}

/// Prints what the extension would be granted, and returns its trust level.
fn show_grants(name: &str, origin: &Origin, manifest: Option<&Manifest>, config: &Config) -> Trust {
    let asked = manifest.map_or(Trust::Intercept, |manifest| manifest.trust);
    let granted = config.get(&["ext", name, "trust"]).map(Trust::deserialize);
    let trust = asked.min(granted.and_then(Result::ok).unwrap_or(asked));
    let meaning = match trust {
        Trust::Observe => "it sees what happens in every session",
        Trust::Contribute => {
            "it sees every session, adds to the model's context and calls the model"
        }
        _ => {
            "it sees and can change every message, call and result, approves calls, and calls tools"
        }
    };
    let mut lines = vec![format!("`{name}`, from {}", origin.source)];
    lines.extend(origin.commit.iter().map(|id| format!("  Commit: {id}")));
    lines.push(format!("  Trust: {trust} ({meaning})"));
    let is_unconfined = config.get(&["ext", name, "unconfined"]) == Some(&true.into());
    lines.extend(manifest.map(|manifest| format!("  Command: {:?}", manifest.command)));
    lines.push(match manifest {
        None => "  Permissions: it is a script inside Tenon, and reaches files and the network only through tools.".into(),
        Some(_) if is_unconfined => "  Permissions: all of yours, since your config has `unconfined = true` for this name.".into(),
        Some(manifest) => format!("  Permissions: {}", manifest.permissions),
    });
    // Never cut, and newlines are escaped so that the extension's text cannot imitate Tenon's.
    for line in lines {
        terminal::note(&tenon_text::printable(&line.replace('\n', "\\n")));
    }
    trust
}

async fn confirm(args: &Args) -> Result<(), Failure> {
    if args.yes {
        return Ok(());
    }
    if !terminal::can_ask() {
        return Err(Failure::usage(
            "not installed: with no terminal to ask in, pass --yes to grant this",
        ));
    }
    match ask::yes_or_no("Install it?").await {
        Some(true) => Ok(()),
        _ => Err(Failure::failed("not installed")),
    }
}
