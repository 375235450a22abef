//! Asks the linker for a smaller program that starts sooner, where it is known to oblige.

use std::{env, fs, path::PathBuf, process::Command};

/// The program otherwise reads megabytes of them at each start.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// Generic code leaves many functions with the same bytes.
const FOLD_FUNCTIONS: &str = "-Wl,--icf=all";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = env::var("HOST") == env::var("TARGET");
    if is_native && glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins={PACK_RELOCATIONS}");
    }
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        let wanted = [Some(FOLD_FUNCTIONS.to_owned()), write_linker_script()];
        for argument in wanted.into_iter().flatten() {
            if links_with(&argument) == Some(true) {
                println!("cargo::rustc-link-arg-bins={argument}");
            }
        }
    }
}

/// An older loader cannot read packed relocations.
fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .ok()?;
    let said = String::from_utf8(said.stdout).ok()?;
    let mut numbers = said.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Puts the code that every run executes side by side, and gives the linker's argument for that.
/// Linux maps 64 KB around each page that is touched, so scattered code is nearly all resident.
fn write_linker_script() -> Option<String> {
    let prefixes = include_str!("hot-code.txt").lines();
    let patterns: String = prefixes
        .filter(|line| !line.starts_with('#'))
        .map(|prefix| format!(".text.{prefix}* .text.unlikely.{prefix}*\n"))
        .collect();
    let script = format!("SECTIONS {{ .text.hot : {{ *({patterns}) }} }} INSERT BEFORE .text;");
    let path = PathBuf::from(env::var_os("OUT_DIR")?).join("hot-code.ld");
    fs::write(&path, script).ok()?;
    Some(format!("-T{}", path.to_str()?))
}

/// Whether the linker of this build links an empty program with `argument`.
fn links_with(argument: &str) -> Option<bool> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let source = folder.join("probe.rs");
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("--out-dir").arg(folder);
    rustc.args(["--target", &env::var("TARGET").ok()?]);
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg(format!("-Clink-arg={argument}"));
    Some(rustc.output().ok()?.status.success())
}
