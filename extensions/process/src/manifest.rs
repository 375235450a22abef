//! `extension.toml`, or a file's header: what to start, and what it may do.

use std::{fmt, io, num::NonZeroU32, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tenon_confine::Policy;
use tenon_core::{ConfigError, Trust};
use tenon_kit::{
    host::{HostPattern, split_port},
    host_api::ConfigKeys,
    serving::describe_webhook,
};
use tenon_proxy::canonical_host;
use tenon_text::one_line;
use toml::de::{DeTable, DeValue};

use crate::{Dependencies, ProcessError, header, network::take_hosts, sdk::Language};

/// Stands for the project's folder at the start of a path.
pub(crate) const WORKSPACE: &str = "$WORKSPACE";

/// An extension's `extension.toml`.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// let text = "command = ['python3', 'main.py']\n[permissions]\nnetwork = true";
/// std::fs::write(folder.path().join("extension.toml"), text)?;
/// let manifest = tenon_process::Manifest::read(&folder)?;
/// assert_eq!(manifest.permissions.describe(), ["use the network, local services included"]);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The program and its arguments, started in the extension's folder.
    pub command: Vec<String>,
    /// The most that it may register. The default is `intercept`.
    #[serde(default = "intercept")]
    pub trust: Trust,
    /// What it may reach besides its own folder, its data folder and the system's programs.
    #[serde(default)]
    pub permissions: Permissions,
    /// What it may use up.
    #[serde(default)]
    pub limits: ResourceLimits,
    /// Which of its settings are secrets or paths.
    #[serde(default)]
    pub config_keys: ConfigKeys,
    /// The packages that it needs. In the file, a plain list is of its command's language.
    #[serde(default, skip_serializing_if = "Dependencies::is_empty")]
    pub dependencies: Dependencies,
}

fn intercept() -> Trust {
    Trust::Intercept
}

/// What a process may reach. Displayed, it is a sentence for the person who installs it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Permissions {
    /// Files and folders to read: absolute, or from `~`, `$WORKSPACE` or the extension's folder.
    pub read: Vec<String>,
    /// Those to read and change.
    pub write: Vec<String>,
    /// Variables to inherit.
    pub env: Vec<String>,
    /// TCP and UDP, to any address.
    pub network: bool,
    /// The hosts that it may reach through a proxy. In the file, they are a list in `network`.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// Unix sockets, such as Docker's.
    pub unix_sockets: bool,
    /// Programs on `PATH` that it starts, if they are installed outside the system's folders.
    pub programs: Vec<String>,
    /// Console pages that are modules, which act with their viewer's whole login.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub console: bool,
    /// The paths of its routes that anyone can call, with no login.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<String>,
}

/// What a confined process may use up. What is unset is unlimited.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ResourceLimits {
    /// Memory, in MiB, of all its processes together.
    pub memory_mb: Option<NonZeroU32>,
    /// The size of each file that it writes, in MiB.
    pub file_size_mb: Option<NonZeroU32>,
    /// Processes at once.
    pub processes: Option<NonZeroU32>,
    /// Open files of each process.
    pub open_files: Option<NonZeroU32>,
}

impl ResourceLimits {
    pub(crate) fn apply(&self, mut policy: Policy) -> Policy {
        type Set = fn(Policy, u64) -> Policy;
        let limits: [(_, u64, Set); 4] = [
            (self.memory_mb, 1 << 20, Policy::memory),
            (self.file_size_mb, 1 << 20, Policy::file_size),
            (self.processes, 1, Policy::processes),
            (self.open_files, 1, Policy::open_files),
        ];
        for (limit, unit, set) in limits {
            if let Some(limit) = limit {
                policy = set(policy, u64::from(limit.get()) * unit);
            }
        }
        policy
    }
}

impl Manifest {
    /// The file's name in an extension's folder.
    pub const FILE: &str = "extension.toml";

    /// Whether `path` is named as an extension in one file is: `NAME.py`, `NAME.ts` or `NAME.mjs`.
    pub fn is_single_file(path: &Path) -> bool {
        Language::of_single_file(path).is_some()
    }

    /// Whether it also imports the SDK, unlike the other files of a repository.
    pub fn imports_sdk(path: &Path) -> bool {
        Language::of_single_file(path).is_some_and(|language| language.is_imported_by(path))
    }

    /// Reads the manifest of the extension at `path`: a folder's, or a single file's header.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ProcessError> {
        let path = path.as_ref();
        match Language::of_single_file(path) {
            Some(language) => Self::read_file(path, Some(language)),
            None => Self::read_file(&path.join(Self::FILE), None),
        }
    }

    fn read_file(file: &Path, single_file: Option<Language>) -> Result<Self, ProcessError> {
        let wrong = |line, message: String| ProcessError::Manifest {
            file: file.to_owned(),
            line,
            message: one_line(&message, 500),
        };
        let mut text = tenon_text::read(file).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if single_file.is_none() => wrong(None, "no such file; an extension's folder needs one, with at least `command = [\"PROGRAM\", …]`".into()),
            _ => wrong(None, error.to_string()),
        })?;
        if let Some(language) = single_file {
            // It would start and register nothing, and a guard must not drop out unnoticed.
            if !text.contains(language.package()) {
                let package = language.package();
                let why = format!("it does not import `{package}`, so it is no extension: move it");
                return Err(wrong(None, why));
            }
            let header = header::toml_in(&text, language);
            text = header.map_err(|(line, why)| wrong(Some(line), why))?;
        }
        tenon_text::check_toml_depth(&text).map_err(|(line, why)| wrong(Some(line), why))?;
        let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|&b| b == b'\n').count();
        let table = toml::from_str(&text).map_err(|error| {
            let line = error.span().map(|span| line_at(span.start));
            wrong(line, error.message().to_owned())
        })?;
        let manifest = match single_file {
            Some(language) => header::as_manifest(table, file, language)
                .and_then(Self::from_table)
                .and_then(Self::without_own_folder),
            None => Self::from_table(table),
        };
        manifest.map_err(|error| {
            let in_tool = [&["tool".into(), "tenon".into()], &error.key[..]].concat();
            let offset = offset_of(&text, &error.key).or_else(|| offset_of(&text, &in_tool));
            let hint = if error.key == ["command"] && single_file.is_none() {
                ", such as [\"python3\", \"main.py\"]"
            } else {
                ""
            };
            wrong(offset.map(line_at), format!("{error}{hint}"))
        })
    }

    fn from_table(table: Map<String, Value>) -> Result<Self, ConfigError> {
        let mut table = Value::Object(table);
        if let Some(list) = table.get("dependencies").filter(|it| it.is_array()) {
            let program = table["command"][0].as_str().unwrap_or_default();
            table["dependencies"] = match Language::of_program(program) {
                Some(Language::Python) => json!({ "python": list }),
                Some(Language::Node) => json!({ "npm": list }),
                None => {
                    let why =
                        "for this command, list them as `python` or `npm` under [dependencies]";
                    return Err(ConfigError::new(["dependencies"], why));
                }
            };
        }
        let hosts = take_hosts(&mut table)?;
        let mut manifest: Self = ConfigError::parse(&table)?;
        manifest.permissions.hosts = hosts;
        manifest.dependencies.check()?;
        manifest.checked()
    }

    /// Beside a single file are other extensions, which `.` must not stand for.
    fn without_own_folder(self) -> Result<Self, ConfigError> {
        let why = "a single file has no folder of its own: start with `/`, `~` or `$WORKSPACE`";
        let error_in = |path: &str| (!path.starts_with(['/', '~', '$'])).then_some(why);
        check_each("read", &self.permissions.read, error_in)?;
        check_each("write", &self.permissions.write, error_in)?;
        Ok(self)
    }

    fn checked(self) -> Result<Self, ConfigError> {
        if self.command.first().is_none_or(String::is_empty) {
            let why = "expected a program and its arguments";
            return Err(ConfigError::new(["command"], why));
        }
        let config_keys = self.config_keys.check();
        config_keys.map_err(|error| error.under(["config_keys"]))?;
        let Permissions {
            read, write, env, ..
        } = &self.permissions;
        check_each("read", read, path_error)?;
        check_each("write", write, path_error)?;
        check_each("env", env, |name| {
            let is_wrong = name.is_empty() || name.contains(['=', '*', '$', '\0']);
            is_wrong.then_some("expected the whole name of one variable, such as `GITHUB_TOKEN`")
        })?;
        Ok(self)
    }
}

fn check_each(
    key: &str,
    values: &[String],
    error_in: impl Fn(&str) -> Option<&'static str>,
) -> Result<(), ConfigError> {
    let mut values = values.iter().enumerate();
    let found = values.find_map(|(index, value)| Some((index.to_string(), error_in(value)?)));
    found.map_or(Ok(()), |(index, why)| {
        Err(ConfigError::new(["permissions", key, &index], why))
    })
}

fn path_error(path: &str) -> Option<&'static str> {
    let first = path.split('/').next().unwrap_or_default();
    if path.is_empty() || path.contains('\0') {
        Some("expected a path")
    } else if path.contains('*') {
        Some("patterns are not understood: name a folder to allow all that is in it")
    } else if first.starts_with(['$', '~']) && first != WORKSPACE && first != "~" {
        Some("only `~` and `$WORKSPACE` stand for a folder")
    } else {
        None
    }
}

/// Where the setting at `key` stands, or else the nearest one around it.
fn offset_of(text: &str, key: &[String]) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let mut value = &root;
    let mut offset = None;
    for part in key {
        let inner = match part.parse::<usize>() {
            Ok(index) if value.is_array() => value.get(index),
            _ => value.get(part.as_str()),
        };
        let Some(inner) = inner else { break };
        value = inner.get_ref();
        offset = Some(inner.span().start);
    }
    offset
}

impl Permissions {
    /// A phrase for each thing asked for, such as `read ~/notes`, safe to print in a terminal.
    pub fn describe(&self) -> Vec<String> {
        let lists = [
            ("read", &self.read),
            ("read and change", &self.write),
            ("see the variable", &self.env),
            ("run the program", &self.programs),
        ];
        let mut phrases = Vec::new();
        for (verb, values) in lists {
            phrases.extend(values.iter().map(|value| {
                // Never shortened: the end of a path decides where it leads.
                let shown = tenon_text::printable(value).replace('\n', "\\n");
                match value.as_str() {
                    WORKSPACE => format!("{verb} the project's folder"),
                    "~" => format!("{verb} your whole home folder"),
                    "/" => format!("{verb} all of your files"),
                    _ => format!("{verb} {shown}"),
                }
            }));
        }
        if self.network {
            phrases.push("use the network, local services included".into());
        }
        phrases.extend(self.hosts.iter().map(|host| describe_host(host)));
        if self.unix_sockets {
            phrases.push("use Unix sockets, through which it can have commands run as you".into());
        }
        phrases.extend(self.webhooks.iter().map(|path| describe_webhook(path)));
        if self.console {
            phrases.push(
                "run its pages' scripts in the console, with all the rights of whoever opens them"
                    .into(),
            );
        }
        phrases
    }
}

/// One host is shown as it will be looked up, so that a look-alike letter does not deceive.
fn describe_host(entry: &str) -> String {
    let (host, port) = split_port(entry.trim());
    let (wildcard, name) = host.split_at(if host.starts_with("*.") { 2 } else { 0 });
    let name = canonical_host(name).unwrap_or_else(|| name.escape_default().collect());
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let is_local = HostPattern::parse(entry).is_ok_and(|pattern| pattern.names_loopback());
    match host {
        "*" => format!("connect to any public host{port}"),
        _ if is_local => format!("connect to this machine's services at {name}{port}"),
        _ => format!("connect to {wildcard}{name}{port}"),
    }
}

impl fmt::Display for Permissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("It can read its own folder and write its own data folder")?;
        match self.describe().as_slice() {
            [] => f.write_str(", and reach no other file, no variable and no network."),
            phrases => write!(f, ", and also: {}.", phrases.join("; ")),
        }
    }
}
