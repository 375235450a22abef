//! `tenon ext new`.

use std::{fs, path::Path, process::Stdio};

use serde_json::json;
use tenon_agent::setup::{Owner, Setup};
use tenon_text::one_line;

use super::{
    change::{self, ChangeLock},
    config_file::ConfigFile,
    isolated::{self, IsolatedSetup},
    locations, target,
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal::{self, Style},
};

#[derive(clap::Args)]
pub struct Args {
    /// Its name
    name: String,
    /// Its language
    #[arg(long, value_enum, default_value_t)]
    lang: Language,
    /// Put it in this project, not in your own folder
    #[arg(long)]
    project: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq)]
enum Language {
    #[default]
    Rhai,
    Python,
    #[value(alias = "ts")]
    Typescript,
    Node,
    Rust,
}

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../templates/", $path))
    };
}

const RUST_FILES: [(&str, &str); 9] = [
    ("src/main.rs", template!("rust/main.rs")),
    ("src/json.rs", template!("rust/json.rs")),
    ("Cargo.toml", template!("rust/Cargo.toml.in")),
    // Without it, an editor would add one, and so change a trusted project.
    ("Cargo.lock", template!("rust/Cargo.lock.in")),
    (".cargo/config.toml", template!("rust/cargo-config.toml")),
    ("start.sh", template!("rust/start.sh")),
    (".gitignore", "/bin\n"),
    ("extension.toml", template!("rust/extension.toml.in")),
    ("test.toml", template!("test.toml")),
];

impl Language {
    /// Each file's path in `extensions/` and its text; first, the one to edit.
    fn files(self, name: &str) -> Vec<(String, String)> {
        let guard = match self {
            Self::Rhai => ("rhai", template!("guard.rhai")),
            Self::Python => ("py", template!("guard.py")),
            Self::Typescript => ("ts", template!("guard.mjs")),
            Self::Node => ("mjs", template!("guard.mjs")),
            Self::Rust => {
                let fill = |(path, text): (_, &str)| {
                    (format!("{name}/{path}"), text.replace("{{name}}", name))
                };
                return RUST_FILES.map(fill).into();
            }
        };
        let files = [guard, ("test.toml", template!("test.toml"))];
        files
            .map(|(end, text)| (format!("{name}.{end}"), text.to_owned()))
            .into()
    }
}

pub async fn run(common: &Common, setup: &Setup, args: &Args) -> Result<Exit, Failure> {
    let name = &args.name;
    let location = change::destination(setup, args.project)?;
    change::check_name(setup, &location, name)?;
    let draft = isolated::scratch_folder()?;
    let files = args.lang.files(name);
    for (path, text) in &files {
        write(&draft.path().join(path), text)?;
    }
    let main = match args.lang {
        Language::Rust => name.clone(),
        _ => files[0].0.clone(),
    };
    let start_error = prepare(setup, args, &draft.path().join(&main)).await.err();
    let mut change = ChangeLock::begin(setup);
    let switch_off = start_error
        .as_ref()
        .map(|_| ConfigFile::read(&location.config()));
    let switch_off = switch_off.transpose()?;
    let path = change::install(&mut change, draft.path(), main.as_ref(), &location)?;
    if let Some(mut config) = switch_off {
        config.set_enabled(name, false)?;
        change.apply(&location, &[location.config()], || config.save())?;
    }
    let ignore = location.extensions().join(".build/.gitignore");
    if args.lang == Language::Rust
        && !locations::exists_or_is_link(&location.extensions().join(".build"))
    {
        write(&ignore, "*\n")?;
    }
    if let Some(start_error) = &start_error {
        terminal::warn(format!(
            "`{name}` does not run here yet, so it is disabled: {start_error}"
        ));
    }
    change.warn_if_untrusted(&location);
    let files: Vec<_> = files
        .iter()
        .map(|f| location.extensions().join(&f.0))
        .collect();
    if common.json {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        terminal::print_json(&json!({
            "name": name, "source": path.to_string_lossy(), "files": files,
            "enabled": start_error.is_none(),
        }))?;
        return Ok(Exit::Done);
    }
    let mut lines = vec![format!(
        "Made `{name}`, a guard against force pushes. Next:"
    )];
    lines.extend(
        files
            .first()
            .map(|file| format!("  edit {}", file.display())),
    );
    lines.push(format!(
        "  add cases to {}",
        locations::cases_file(&path).display()
    ));
    if args.lang == Language::Rust {
        lines.push(format!("  run `cargo extension` in {}", path.display()));
    }
    // An edited project is no longer trusted, so the hint gives the path rather than the name.
    let target = if args.project {
        shell_quote(path.strip_prefix(setup.folder()).unwrap_or(&path))
    } else {
        name.clone()
    };
    lines.push(format!("  tenon ext test {target}"));
    lines.extend(args.project.then(|| "  tenon trust".to_owned()));
    lines.extend(start_error.map(|_| format!("  tenon ext enable {name}")));
    terminal::print_text(&lines.join("\n"))?;
    Ok(Exit::Done)
}

fn shell_quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c))
    {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let made = fs::create_dir_all(path.parent().unwrap_or(path));
    made.and_then(|()| fs::write(path, text))
        .map_err(|error| Failure::file_error(path, error))
}

/// Builds the new extension if it needs that, and checks that it starts on this machine.
async fn prepare(setup: &Setup, args: &Args, path: &Path) -> Result<(), Failure> {
    if args.lang == Language::Rust {
        build(path).await?;
    }
    let mut isolated = IsolatedSetup::new(setup)?;
    isolated.configure(&args.name, Default::default());
    isolated
        .build(&[target::read(path, Owner::User)?])
        .await
        .map(drop)
}

async fn build(folder: &Path) -> Result<(), Failure> {
    terminal::note(&Style::DIM.paint("Building it with cargo…"));
    let output = isolated::scratch_folder()?;
    let mut cargo = tokio::process::Command::new("cargo");
    cargo
        .args(["extension", "--offline", "--target-dir"])
        .arg(output.path());
    let cargo = cargo.current_dir(folder).stdin(Stdio::null());
    let ran = cargo.kill_on_drop(true).output().await;
    let ran = ran.map_err(|e| Failure::failed(format!("cannot run cargo ({e}): install Rust")))?;
    let stderr = String::from_utf8_lossy(&ran.stderr);
    if ran.status.success() {
        Ok(())
    } else {
        Err(Failure::failed(format!(
            "cargo failed: {}",
            one_line(&stderr, 600)
        )))
    }
}
