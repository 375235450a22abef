//! Running git outside the sandbox, to read its files exactly as it will. Nothing here makes it run
//! a program that a repository names.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::File,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenon_kit::shell::output_within;

use super::Settings;
use crate::{paths::read_small, toolchains::Variables};

const MAX_PARSED: usize = 1024;
/// A command may have written an index whose few bytes stand for very long names.
const MAX_OUTPUT: u64 = 512 << 20;
/// Git waits for ever on a file that is a pipe.
const MAX_TIME: Duration = Duration::from_secs(60);
const WHERE_SETTINGS_ARE: [&str; 4] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
];

/// Config files by their content, since each is looked at for every command.
static PARSED: Mutex<BTreeMap<Vec<u8>, Settings>> = Mutex::new(BTreeMap::new());

/// The user's git, if there is one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Git(Option<PathBuf>);

impl Git {
    pub fn new(program: Option<PathBuf>) -> Self {
        Self(program)
    }

    /// The settings of one file, without those that it includes. `None` if git cannot read it.
    pub fn settings_in(&self, file: &Path) -> Option<Settings> {
        let content = read_small(file).ok()?;
        if let Some(settings) = PARSED.lock().get(&content) {
            return Some(settings.clone());
        }
        let mut copy = tempfile::tempfile().ok()?;
        copy.write_all(&content).and_then(|()| copy.rewind()).ok()?;
        let listing = ["config", "--file", "-", "--no-includes", "--list", "-z"];
        let listed = output(self.command()?.args(listing).stdin(copy))?;
        let listed = String::from_utf8_lossy(&listed);
        let settings: Settings = listed.split_terminator('\0').map(setting).collect();
        let mut parsed = PARSED.lock();
        if parsed.len() == MAX_PARSED {
            parsed.clear();
        }
        parsed.insert(content, settings.clone());
        Some(settings)
    }

    /// The user's and the system's settings as they hold in `folder`, and the files that have them.
    pub fn user_settings(&self, folder: &Path, variables: &Variables) -> (Settings, Vec<PathBuf>) {
        let list = |folder: &Path| {
            let mut command = self.command()?;
            command.env_remove("GIT_CONFIG_NOSYSTEM");
            for name in WHERE_SETTINGS_ARE {
                command.envs(variables.get_key_value(OsStr::new(name)));
            }
            command.args(["config", "--list", "--show-scope", "--show-origin", "-z"]);
            output(command.current_dir(folder))
        };
        // A damaged repository makes it fail.
        let listed = list(folder)
            .or_else(|| list(Path::new("/")))
            .unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        let mut settings = Settings::new();
        let mut files = Vec::new();
        for [scope, origin, entry] in fields.as_chunks().0 {
            if ["system", "global"].contains(scope) {
                settings.push(setting(entry));
                files.extend(origin.strip_prefix("file:").map(PathBuf::from));
            }
        }
        files.dedup();
        (settings, files)
    }

    /// Gives `key` these values in `file`, and leaves the rest of it as it is.
    pub fn set(&self, file: &Path, key: &str, values: &[&str]) -> bool {
        let config = |action: &[&str]| {
            let mut command = self.command()?;
            output(command.args(["config", "--file"]).arg(file).args(action))
        };
        let Some((first, rest)) = values.split_first() else {
            return config(&["--unset-all", "--", key]).is_some();
        };
        let add = |value: &&str| config(&["--add", "--", key, value]).is_some();
        config(&["--replace-all", "--", key, first]).is_some() && rest.iter().all(add)
    }

    /// What an index has staged, without the times that git keeps in it for speed.
    pub fn staged(&self, git_folder: &Path, index: File) -> Option<Vec<u8>> {
        let mut command = self.command()?;
        command
            .env("GIT_DIR", git_folder)
            .env("GIT_INDEX_FILE", "/dev/stdin");
        command.args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]);
        output(command.args(["ls-files", "--stage", "-z"]).stdin(index))
    }

    fn command(&self) -> Option<Command> {
        let mut command = Command::new(self.0.as_ref()?);
        command.env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir("/").stdin(Stdio::null());
        Some(command)
    }
}

fn output(command: &mut Command) -> Option<Vec<u8>> {
    output_within(command.stderr(Stdio::null()), MAX_OUTPUT, MAX_TIME)
}

/// A key with no value is true.
fn setting(entry: &str) -> (String, String) {
    let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
    (key.to_owned(), value.to_owned())
}
