//! What a confined pip or npm needs in order to follow the user's settings for a mirror or a proxy.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::sdk::on_path;

const NETWORK_VARIABLES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE \
    SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NETRC";
/// They lead to the settings, and what else is there stays unreadable.
const FOLDER_VARIABLES: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"];

#[derive(Default)]
pub(super) struct Settings {
    pub variables: Vec<String>,
    /// The files of settings, and the certificates and folders of packages that they name.
    pub files: Vec<PathBuf>,
}

impl Settings {
    pub fn of_pip(python: &Path) -> Self {
        let home = env::home_dir().unwrap_or_default();
        let mut files = vec!["/etc/pip.conf".into(), home.join(".pip/pip.conf")];
        let mut folders = vec!["/etc/xdg".into(), home.join(".config")];
        for name in ["XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"] {
            folders.extend(env::split_paths(&env::var_os(name).unwrap_or_default()));
        }
        files.extend(folders.iter().map(|it: &PathBuf| it.join("pip/pip.conf")));
        files.extend(beside(&python.to_string_lossy(), "pip.conf"));
        let mut settings = Self::gather("PIP_", "PIP_CONFIG_FILE", files);
        settings.allow(home.join(".netrc"));
        settings
    }

    pub fn of_npm() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let mut files = vec!["/etc/npmrc".into(), home.join(".npmrc")];
        files.extend(beside("node", "etc/npmrc"));
        Self::gather("NPM_CONFIG_", "CONFIG", files)
    }

    /// Takes the variables that start with `prefix`. Those that end in `file_suffix` name more files.
    fn gather(prefix: &str, file_suffix: &str, mut files: Vec<PathBuf>) -> Self {
        let mut settings = Self::default();
        settings.variables.extend(FOLDER_VARIABLES.map(Into::into));
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy();
            let upper = name.to_uppercase();
            if upper.starts_with(prefix) || NETWORK_VARIABLES.split(' ').any(|it| it == upper) {
                settings.variables.push(name.into());
                settings.allow(value.clone().into());
                settings.allow_what_is_named(&value.to_string_lossy());
                files.extend(upper.ends_with(file_suffix).then(|| value.into()));
            }
        }
        for file in files {
            settings.allow_what_is_named(&tenon_text::read(&file).unwrap_or_default());
            settings.allow(file);
        }
        settings
    }

    /// Allows the paths in `text`, and the variables that it has as `${NAME}`.
    fn allow_what_is_named(&mut self, text: &str) {
        for line in text.lines().filter(|it| !it.trim().starts_with(['#', ';'])) {
            let names = line.split("${").skip(1);
            let names = names.filter_map(|rest| rest.split(['}', '?']).next());
            self.variables.extend(names.map(Into::into));
            let value = line.split_once('=').map_or(line, |(_, value)| value);
            for word in value.split_whitespace().chain([value.trim()]) {
                let word = word.trim_matches(['"', '\'']);
                let path = word.strip_prefix("file://").unwrap_or(word);
                match path.strip_prefix("~/").zip(env::home_dir()) {
                    Some((rest, home)) => self.allow(home.join(rest)),
                    None => self.allow(path.into()),
                }
            }
        }
    }

    fn allow(&mut self, path: PathBuf) {
        if path.is_absolute() && path.exists() {
            self.files.push(path);
        }
    }
}

/// `file` in the installation that `program` belongs to, both as it is found and behind any link.
fn beside(program: &str, file: &str) -> Vec<PathBuf> {
    let found = on_path(program);
    let real = found.as_ref().and_then(|found| found.canonicalize().ok());
    let both = found.iter().chain(&real);
    let roots = both.filter_map(|program| program.ancestors().nth(2));
    roots.map(|root| root.join(file)).collect()
}
