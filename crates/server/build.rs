//! Builds the console with npm, if that is there, and lists its files for embedding.
//!
//! All work is done on a copy in `OUT_DIR`. `TENON_CONSOLE=skip` leaves the console out, and
//! `TENON_CONSOLE=require` fails the build rather than go on without it.

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const SOURCES: &str = "console";
const LOCK: &str = "package-lock.json";
const MODULES: &str = "node_modules";
const NOT_SOURCES: [&str; 5] = [MODULES, "dist", "e2e", "test-results", "playwright-report"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=TENON_CONSOLE");
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let bundle = out.join("bundle");
    remove(&bundle)?;
    let built = match env::var("TENON_CONSOLE").unwrap_or_default().as_str() {
        "skip" => false,
        "require" => build(&out.join(SOURCES), &bundle).map(|()| true)?,
        "" => build(&out.join(SOURCES), &bundle)
            .inspect_err(|why| println!("cargo::warning=the web console is left out: {why}"))
            .is_ok(),
        other => return Err(format!("TENON_CONSOLE is `{other}`: use `skip` or `require`").into()),
    };
    let mut rows = Vec::new();
    if built {
        list(&bundle, "", &mut rows)?;
    }
    rows.sort();
    Ok(fs::write(
        out.join("bundle.rs"),
        format!("&[{}]", rows.concat()),
    )?)
}

fn build(copy: &Path, bundle: &Path) -> Result<(), Box<dyn Error>> {
    let sources = sources(Path::new(SOURCES))?;
    // Watching the folder itself would also watch a developer's node_modules.
    if Path::new(SOURCES).join(MODULES).exists() {
        sources
            .iter()
            .for_each(|path| println!("cargo::rerun-if-changed={}", path.display()))
    } else {
        println!("cargo::rerun-if-changed={SOURCES}")
    }
    let lock =
        fs::read(Path::new(SOURCES).join(LOCK)).map_err(|error| format!("{LOCK}: {error}"))?;
    fs::create_dir_all(copy)?;
    for old in self::sources(copy)? {
        remove(&old)?;
    }
    for source in &sources {
        copy_all(source, &copy.join(source.strip_prefix(SOURCES)?))?;
    }
    let installed = copy.join(MODULES).join(".tenon-installed");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        // Under NODE_ENV=production npm would leave out the tools that build it.
        npm(
            &["ci", "--include=dev", "--no-audit", "--no-fund"],
            copy,
            bundle,
        )?;
        fs::write(installed, lock)?;
    }
    npm(&["run", "build"], copy, bundle)?;
    if bundle.join("index.html").is_file() {
        Ok(())
    } else {
        Err("`npm run build` wrote no index.html".into())
    }
}

fn sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !NOT_SOURCES.iter().any(|name| path.ends_with(name)));
    Ok(paths)
}

fn npm(args: &[&str], folder: &Path, bundle: &Path) -> Result<(), Box<dyn Error>> {
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    npm.args(args)
        .current_dir(folder)
        .env("TENON_CONSOLE_OUT", bundle);
    let output = npm
        .output()
        .map_err(|error| format!("cannot run npm ({error}): install Node.js"))?;
    if output.status.success() {
        return Ok(());
    }
    let log = folder.with_extension("log");
    fs::write(&log, [output.stdout, output.stderr].concat())?;
    Err(format!("`npm {}` failed: see {}", args.join(" "), log.display()).into())
}

fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        // Not `fs::copy`, which would make the copy of a read-only source read-only.
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        copy_all(&entry.path(), &to.join(entry.file_name()))
    })
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn list(folder: &Path, prefix: &str, rows: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        let name = format!("{prefix}{}", entry.file_name().display());
        if path.is_dir() {
            list(&path, &format!("{name}/"), rows)?
        } else {
            rows.push(format!("({name:?}, include_bytes!({path:?})),\n"))
        }
    }
    Ok(())
}
