//! A started process, as an extension.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_core::{
    BoxError, CommandReply, ConfigError, Extension, Followed, Installer, Named, Run, Trust,
    async_trait, hook::JsonHook,
};
use tenon_kit::host_api::{Context, Owners};

use crate::{
    Launch, Manifest, ProcessError,
    declaration::{CommandDeclaration, Declaration, HookDeclaration},
    spawner::Spawner,
    supervisor::{ProcessHandle, Supervisor},
    tools::{self, WORK_TIMEOUT},
};

/// A running extension, in any language.
///
/// The child is restarted when it dies or hangs. It ends with its agent, or with this value if no
/// agent takes it.
pub struct Process {
    path: PathBuf,
    /// Where its pages' files are.
    folder: PathBuf,
    manifest: Manifest,
    trust: Trust,
    has_config: bool,
    declared: Declaration,
    handle: Arc<ProcessHandle>,
    supervisor: Supervisor,
}

impl Process {
    /// Starts the extension at `path`, a folder or a single file, and asks it what it has. Call this
    /// on the Tokio runtime that the agent will run on.
    pub async fn start(path: impl AsRef<Path>, launch: Launch) -> Result<Self, ProcessError> {
        Self::start_boxed(Spawner::read(path.as_ref(), launch)?).await
    }

    /// Boxed, so that it is compiled here once and not in each crate that awaits it.
    fn start_boxed(spawner: Spawner) -> BoxFuture<'static, Result<Self, ProcessError>> {
        Box::pin(async move {
            let path = spawner.path.clone();
            let folder = spawner.folder.clone();
            let manifest = spawner.manifest.clone();
            let granted = Trust::deserialize(&spawner.launch.table["trust"]);
            let has_config = !spawner.launch.own_config().is_empty();
            let (supervisor, handle, declared) = Supervisor::start(spawner).await?;
            Ok(Self {
                trust: manifest.trust.min(granted.unwrap_or(manifest.trust)),
                path,
                folder,
                manifest,
                has_config,
                declared,
                handle,
                supervisor,
            })
        })
    }

    /// Its manifest, as it was when it started.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }
}

impl Extension for Process {
    fn name(&self) -> &str {
        &self.handle.peer.guest.name
    }

    fn trust(&self) -> Trust {
        self.trust
    }

    fn source(&self) -> Option<String> {
        Some(self.path.display().to_string())
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let table: Map<String, Value> = ext.config()?;
        let unsent = table.keys().find(|key| *key != "unconfined");
        if let Some(key) = unsent.filter(|_| !self.has_config) {
            let why = "the process has not seen this setting: give its table to `Launch::config`";
            return Err(ConfigError::new([key], why).into());
        }
        let handle = self.handle;
        let declared = self.declared;
        let host = ext.host();
        handle.peer.guest.host.get_or_init(|| host.clone());
        let place = self.path.display().to_string();
        ext.at(&place);
        for event in declared.emits {
            ext.define_json_event(&event.name, event.schema);
        }
        for point in declared.points {
            ext.define_json_point(point);
        }
        for hook in declared.hooks {
            add_hook(&handle, hook, ext);
        }
        listen(&handle, declared.on, declared.events, place, ext);
        tools::install(&handle, ext);
        for command in declared.commands {
            add_command(&handle, command, ext);
        }
        if declared.follow {
            follow(&handle, ext);
        }
        let web = crate::web::build(&handle, declared.routes, declared.pages, declared.channels);
        let web = crate::web::with_schedules(web, &handle, declared.schedules);
        web.folder(self.folder).install(ext);
        if let Some(chat) = &declared.chat {
            crate::chat::install(&handle, chat, ext)?;
        }
        // If the agent never starts, it drops this task, which kills the process.
        let supervisor = self.supervisor;
        ext.task(async move {
            host.closing().cancelled().await;
            let grace = host.limits().shutdown_timeout / 4 * 3;
            supervisor.shut_down(grace).await;
            Ok(())
        });
        Ok(())
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Process({})", self.path.display())
    }
}

struct ProcessHook {
    handle: Arc<ProcessHandle>,
    point: String,
    name: Option<String>,
}

#[async_trait]
impl JsonHook for ProcessHook {
    async fn call(&self, event: Value, run: Run) -> Result<Value, BoxError> {
        let mut params = json!({ "point": self.point });
        params["event"] = event;
        if let Some(name) = &self.name {
            params["name"] = name.as_str().into();
        }
        self.handle.request("hook", params, Context::Run(run)).await
    }
}

fn add_hook(handle: &Arc<ProcessHandle>, declared: HookDeclaration, ext: &mut Installer) {
    let hook = ProcessHook {
        handle: handle.clone(),
        point: declared.point.clone(),
        name: declared.name.clone(),
    };
    ext.on_json(&declared.point, declared.options(), hook);
}

/// Observes `events`, and hooks or observes each of `on`, once every point and event is known.
fn listen(
    handle: &Arc<ProcessHandle>,
    on: Vec<HookDeclaration>,
    mut events: Vec<String>,
    place: String,
    ext: &mut Installer,
) {
    if on.is_empty() {
        return observe(handle, &events, ext);
    }
    let handle = handle.clone();
    ext.after_all(move |ext| {
        ext.at(place);
        for declared in on {
            let name = declared.point.as_str();
            let named = match name {
                "*" => Some(Named::Event(None)),
                _ => ext.lookup(name),
            };
            match named {
                None => {}
                Some(Named::Point(_)) => add_hook(&handle, declared, ext),
                Some(_) if declared.has_options() => {
                    ext.refuse(format!("`{name}` is an event, and takes no options"));
                }
                Some(_) => events.push(declared.point),
            }
        }
        observe(&handle, &events, ext);
    });
}

fn observe(handle: &Arc<ProcessHandle>, events: &[String], ext: &mut Installer) {
    let names: Vec<_> = events.iter().map(String::as_str).collect();
    if !names.is_empty() {
        let handle = handle.clone();
        let wants_all = names.contains(&"*");
        let names = if wants_all { &[] } else { names.as_slice() };
        ext.observe(names, move |observed| handle.event(observed));
    }
}

fn add_command(handle: &Arc<ProcessHandle>, command: CommandDeclaration, ext: &mut Installer) {
    let handle = handle.clone();
    let name = command.name.clone();
    let limit = command.timeout.unwrap_or(WORK_TIMEOUT);
    let execute = move |args: String, run: Run| async move {
        let params = json!({ "name": name, "args": args, "run": run.info() });
        let answer = handle.request_within(limit, "command", params, Context::Run(run));
        let reply: CommandReply = match answer.await? {
            Value::Null => ().into(),
            Value::String(text) => text.into(),
            reply => ConfigError::parse(&reply)
                .map_err(|error| format!("its answer to `command` is wrong: {error}"))?,
        };
        Ok::<_, BoxError>(reply)
    };
    ext.command(&command.name, &command.description, execute);
}

fn follow(handle: &Arc<ProcessHandle>, ext: &mut Installer) {
    let handle = handle.clone();
    ext.follow(move |followed: Followed| async move {
        let params = serde_json::to_value(&followed)?;
        let context = Owners::session(followed.session).into();
        handle.request("follow", params, context).await.map(drop)
    });
}
