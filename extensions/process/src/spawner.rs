//! Starts a confined child as its manifest says.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::{Value, json};
use tenon_confine::{Child, Command, Policy, Support};
use tenon_kit::{resolve_path, without_dots};

use crate::{
    Launch, Manifest, Packages, ProcessError,
    declaration::PROTOCOL,
    manifest::WORKSPACE,
    network::PrivateNetwork,
    sdk::{self, Language},
};

/// All that a start needs. A restart uses the same, so editing the manifest grants nothing.
pub(crate) struct Spawner {
    pub name: String,
    /// Its folder, or its single file.
    pub path: PathBuf,
    is_single_file: bool,
    /// Where its pages' files are: its folder, or `NAME.pages` beside its file.
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub launch: Launch,
    packages: Packages,
    /// If it is on an SDK: which, and where its main file stands in its command.
    sdk: Option<(Language, usize)>,
}

/// A link goes by its own name, as its `[ext.NAME]` table does.
pub(crate) fn name_of(extension: &Path) -> String {
    let real = real(extension);
    let name = if Manifest::is_single_file(extension) {
        extension.file_stem()
    } else {
        extension.file_name().or(real.file_name())
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn real(path: &Path) -> PathBuf {
    resolve_path(Path::new("."), path)
}

/// Finds a command such as `python3 -u main.py`, whose file names the SDK.
fn sdk_in(command: &[String], folder: &Path) -> Option<(Language, usize)> {
    let language = Language::of_program(command.first()?)?;
    let index = 1 + command[1..].iter().position(|it| !it.starts_with('-'))?;
    let main = folder.join(&command[index]);
    language.is_imported_by(&main).then_some((language, index))
}

impl Spawner {
    pub fn read(given: &Path, mut launch: Launch) -> Result<Self, ProcessError> {
        let manifest = Manifest::read(given)?;
        let path = real(given);
        let single_file = Language::of_single_file(given);
        let (folder, sdk) = match single_file {
            Some(language) => (real(&given.with_extension("pages")), Some((language, 1))),
            None => (path.clone(), sdk_in(&manifest.command, &path)),
        };
        launch.data = real(&launch.data);
        launch.workspace = launch.workspace.as_deref().map(real);
        launch.sdk_parent = launch.sdk_parent.as_deref().map(real);
        if !launch.unconfined {
            launch.support.get_or_insert_with(Support::detect);
        }
        let spawner = Self {
            name: name_of(given),
            path,
            is_single_file: single_file.is_some(),
            folder,
            manifest,
            launch,
            packages: Packages::of(std::path::absolute(given).unwrap_or_else(|_| given.into())),
            sdk,
        };
        let missing = spawner.packages.missing(&spawner.manifest.dependencies);
        if missing.is_empty() {
            return Ok(spawner);
        }
        Err(spawner.failed(format!(
            "it lacks the package `{}`: run `tenon ext packages {}`",
            missing.join("`, `"),
            given.display()
        )))
    }

    /// The params of `initialize`. Those beyond the protocol's own are for the SDK's runner.
    pub fn start_params(&self) -> Value {
        let mut params = json!({ "protocol": PROTOCOL, "config": self.launch.own_config() });
        match self.sdk {
            None => {}
            Some((Language::Python, _)) => params["is_single_file"] = self.is_single_file.into(),
            Some((Language::Node, _)) => {
                if !self.manifest.dependencies.npm.is_empty() {
                    params["packages"] = self.packages.folder().to_string_lossy().into();
                }
                #[cfg(feature = "typescript")]
                {
                    params["stripped"] = crate::typescript::strip_all(&self.path).into();
                }
            }
        }
        params
    }

    /// Its command with the SDK and its packages, and what that must read beside the extension.
    fn command(&self) -> Result<(Command, Vec<PathBuf>), ProcessError> {
        let mut words: Vec<OsString> = self.manifest.command.iter().map(Into::into).collect();
        let mut readable = Vec::new();
        if let Some((language, index)) = self.sdk {
            let shared = self.launch.sdk_parent.as_ref();
            let unpacked = sdk::unpack(shared.unwrap_or(&self.launch.data));
            let unpacked =
                unpacked.map_err(|e| self.failed(format!("cannot unpack the SDK: {e}")))?;
            if self.is_single_file {
                words[index] = self.path.clone().into();
            }
            if language == Language::Python {
                words[0] = sdk::without_shim(&self.manifest.command[0], &self.path).into();
            }
            words.insert(index, unpacked.join(language.runner()).into());
            // In its data folder, the process could have put a link in its place.
            readable.extend(shared.map(|_| unpacked));
        }
        let mut words = words.into_iter();
        let mut command = Command::new(words.next().unwrap_or_default()).args(words);
        let declared = &self.manifest.dependencies;
        if !declared.python.is_empty() {
            command = command.env("PYTHONPATH", self.packages.python_folder());
        }
        if !declared.npm.is_empty() {
            command = command.env("NODE_PATH", self.packages.npm_folder());
        }
        if !self.is_single_file {
            return Ok((command.current_dir(&self.path), readable));
        }
        readable.extend((!declared.is_empty()).then(|| self.packages.folder().to_owned()));
        Ok((command.current_dir(&self.launch.data), readable))
    }

    pub fn failed(&self, message: impl Into<String>) -> ProcessError {
        ProcessError::Start {
            name: self.name.clone(),
            message: message.into(),
        }
    }

    /// The network of a confined process whose manifest lists hosts.
    pub async fn start_network(&self) -> Result<Option<PrivateNetwork>, ProcessError> {
        let hosts = &self.manifest.permissions.hosts;
        if self.launch.unconfined || hosts.is_empty() {
            return Ok(None);
        }
        let started = PrivateNetwork::start(&self.name, hosts).await;
        started.map(Some).map_err(|error| {
            self.failed(format!(
                "it cannot be held to its list of hosts, since this system gives no private \
                network ({error}): `tenon doctor` says how to switch namespaces on"
            ))
        })
    }

    pub fn spawn(&self, network: Option<&PrivateNetwork>) -> Result<Child, ProcessError> {
        let Launch { data, .. } = &self.launch;
        let temporary = data.join("tmp");
        self.create(&temporary)?;
        let (command, readable) = self.command()?;
        let mut command = command
            .env("TENON_EXTENSION", &self.name)
            .env("TENON_DATA_DIR", data)
            // The folder's hash is pinned, so a `__pycache__` in it would look like tampering.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("PYTHONUNBUFFERED", "1")
            .env("PYTHONUTF8", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(workspace) = &self.launch.workspace {
            command = command.env("TENON_WORKSPACE", workspace);
        }
        if !self.launch.unconfined {
            let support = self.launch.support.unwrap_or_default();
            support.check().map_err(|error| self.unconfinable(error))?;
            let mut policy = self.policy()?.read(readable);
            if let Some(network) = network {
                let failed = |error| self.failed(format!("cannot write to its TMPDIR: {error}"));
                tenon_proxy::write_node_script(&temporary).map_err(failed)?;
                command = network
                    .client
                    .configure(command, &temporary, &self.node_options());
                policy = policy.private_network(network.gateway.network().clone());
            }
            command = command
                .confine(policy)
                .using(support)
                .env("TMPDIR", temporary)
                .env("HOME", self.home());
        }
        command.spawn().map_err(|error| match error {
            tenon_confine::Error::Setup { .. } if !self.launch.unconfined => {
                self.unconfinable(error)
            }
            _ => self.failed(error.to_string()),
        })
    }

    fn node_options(&self) -> String {
        let mut inherited = self.manifest.permissions.env.iter();
        let name = inherited.find(|name| *name == "NODE_OPTIONS");
        let value = name.and_then(|name| std::env::var(name).ok());
        value.unwrap_or_default()
    }

    fn unconfinable(&self, source: tenon_confine::Error) -> ProcessError {
        let name = self.name.clone();
        ProcessError::Unconfinable { name, source }
    }

    fn create(&self, folder: &Path) -> Result<(), ProcessError> {
        fs::create_dir_all(folder)
            .map_err(|error| self.failed(format!("cannot create `{}`: {error}", folder.display())))
    }

    /// The real home if its permissions name it, so that `~` means what it does in them.
    /// Otherwise its data folder, where tools can keep their caches.
    fn home(&self) -> PathBuf {
        let permissions = &self.manifest.permissions;
        let mut paths = permissions.read.iter().chain(&permissions.write);
        let needs_real = permissions.env.iter().any(|name| name == "HOME")
            || paths.any(|path| path.starts_with('~'));
        let real = std::env::home_dir().filter(|_| needs_real);
        real.unwrap_or_else(|| self.launch.data.clone())
    }

    fn policy(&self) -> Result<Policy, ProcessError> {
        let permissions = &self.manifest.permissions;
        let limits = &self.manifest.limits;
        let mut policy = Policy::new()
            .read([&self.path])
            .write([&self.launch.data])
            .env(&permissions.env)
            .programs(&permissions.programs)
            .network(permissions.network)
            .unix_sockets(permissions.unix_sockets);
        for written in &permissions.read {
            match self.granted(written)? {
                Some(path) if path.exists() => policy = policy.read([path]),
                _ => tracing::debug!(extension = self.name, "nothing to read at {written:?}"),
            }
        }
        for written in &permissions.write {
            let Some(path) = self.granted(written)? else {
                continue;
            };
            if written.ends_with('/') {
                self.create(&path)?;
            } else if !path.exists() {
                return Err(self.failed(format!(
                    "permissions.write: `{}` does not exist: create it, \
                    or end its name with `/` to have a folder made",
                    path.display()
                )));
            }
            policy = policy.write([path]);
        }
        Ok(limits.apply(policy))
    }

    /// Where a permission really leads. In a folder that the extension or a project controls, a
    /// link must not lead out: it would grant more than the person was shown.
    fn granted(&self, written: &str) -> Result<Option<PathBuf>, ProcessError> {
        let Some(path) = self.expand(written) else {
            return Ok(None);
        };
        let apparent = without_dots(&path);
        let real = resolve_path(&self.path, &path);
        let writable = self.manifest.permissions.write.iter();
        let controlled = [&self.path, &self.launch.data].into_iter().cloned();
        let mut controlled = controlled
            .chain(self.launch.workspace.clone())
            .chain(writable.filter_map(|written| self.expand(written)));
        let leads_out = controlled.any(|base| {
            apparent.starts_with(without_dots(&base))
                && !real.starts_with(resolve_path(&self.path, &base))
        });
        if leads_out {
            return Err(self.failed(format!(
                "the permission {written:?} leads through a link to `{}`: name that place itself",
                real.display()
            )));
        }
        Ok(Some(real))
    }

    fn expand(&self, written: &str) -> Option<PathBuf> {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let base = match first {
            "~" => std::env::home_dir()?,
            WORKSPACE => self.launch.workspace.clone()?,
            _ => return Some(self.path.join(written)),
        };
        Some(base.join(rest.trim_start_matches('/')))
    }
}
