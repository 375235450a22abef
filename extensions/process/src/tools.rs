//! A process's tools: those of `initialize`, and those that come later.

use std::{path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    BoxError, ConfigError, Effects, Installer, Output, Run, Tool, ToolProfile, ToolSource, Trust,
    async_trait,
};
use tenon_kit::{
    host_api::{Context, ToolDeclaration},
    resolve_path,
};

use crate::{declaration::drop_nulls, supervisor::ProcessHandle};

/// How long a tool or a command may take, unless it declares its own time.
pub(crate) const WORK_TIMEOUT: Duration = Duration::from_secs(600);

/// The initial tools are registered one by one, so that a clash or a bad name fails the build.
pub(crate) fn install(handle: &Arc<ProcessHandle>, ext: &mut Installer) {
    let initial = handle.peer.tools.lock().clone();
    for declared in &initial {
        ext.tool(ProcessTool {
            handle: handle.clone(),
            declared: declared.clone(),
            overrides: declared.overrides,
        });
    }
    if ext.host().trust() >= Trust::Intercept {
        ext.tool_source(ChangedTools {
            handle: handle.clone(),
            initial,
            offered: Mutex::default(),
        });
    }
}

struct ProcessTool {
    handle: Arc<ProcessHandle>,
    declared: Arc<ToolDeclaration>,
    overrides: bool,
}

/// Unlike [`Effects`] it refuses a misspelt key, which would hide a path from the gates.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DeclaredEffects {
    reads: Vec<PathBuf>,
    writes: Vec<PathBuf>,
    hosts: Vec<String>,
    open_network: bool,
    preview: Option<String>,
    revision: Option<String>,
}

impl ProcessTool {
    fn params(&self, args: Value, run: &Run) -> Value {
        let mut params = json!({ "name": self.declared.name, "run": run.info() });
        params["args"] = args;
        params
    }
}

#[async_trait]
impl Tool for ProcessTool {
    fn name(&self) -> &str {
        &self.declared.name
    }

    fn description(&self) -> &str {
        &self.declared.description
    }

    fn parameters(&self) -> Value {
        self.declared.parameters.clone()
    }

    fn profile(&self) -> ToolProfile {
        self.declared.profile()
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let limit = self.declared.timeout.unwrap_or(WORK_TIMEOUT);
        let params = self.params(args, &run);
        let answer = self
            .handle
            .request_within(limit, "tool", params, Context::Run(run));
        let output = serde_json::from_value(answer.await?);
        Ok(output.map_err(|error| format!("the tool ran, but its result is wrong: {error}"))?)
    }

    fn requires_approval(&self, _: &Value) -> bool {
        self.declared.requires_approval
    }

    fn read_only(&self, _: &Value) -> bool {
        self.declared.read_only
    }

    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let mut effects = Effects::default();
        if !self.declared.effects {
            return Ok(effects);
        }
        let params = self.params(args.clone(), run);
        let context = Context::Run(run.clone());
        let mut answer = self.handle.request("effects", params, context).await?;
        drop_nulls(&mut answer);
        let declared: DeclaredEffects = ConfigError::parse(&answer)
            .map_err(|error| format!("the tool's answer to `effects` is wrong: {error}"))?;
        let real = |path: &PathBuf| resolve_path(run.folder(), path);
        effects.reads = declared.reads.iter().map(real).collect();
        effects.writes = declared.writes.iter().map(real).collect();
        effects.hosts = declared.hosts;
        effects.open_network = declared.open_network;
        effects.preview = declared.preview;
        effects.revision = declared.revision;
        Ok(effects)
    }

    fn enabled(&self, _: &Run) -> bool {
        let now = self.handle.peer.tools.lock();
        is_among(&self.declared, &now)
    }

    fn overrides(&self) -> bool {
        self.overrides
    }
}

/// This runs for every tool at every step, so all addresses are compared before any content is.
fn is_among(tool: &Arc<ToolDeclaration>, all: &[Arc<ToolDeclaration>]) -> bool {
    all.iter().any(|other| Arc::ptr_eq(other, tool)) || all.contains(tool)
}

/// Offers the tools that `tools_changed` or a restart added or changed.
struct ChangedTools {
    handle: Arc<ProcessHandle>,
    initial: Vec<Arc<ToolDeclaration>>,
    /// Kept, because the core compiles a schema once for each tool object.
    offered: Mutex<Vec<Arc<ProcessTool>>>,
}

#[async_trait]
impl ToolSource for ChangedTools {
    async fn tools(&self, _: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let now = self.handle.peer.tools.lock().clone();
        let mut offered = self.offered.lock();
        let is_initial = |tool: &Arc<ToolDeclaration>| is_among(tool, &self.initial);
        let later = now.into_iter().filter(|tool| !is_initial(tool));
        let later = later.map(|declared| {
            let known = offered.iter().find(|tool| tool.declared == declared);
            known.cloned().unwrap_or_else(|| {
                let redefines = self
                    .initial
                    .iter()
                    .any(|initial| initial.name == declared.name);
                Arc::new(ProcessTool {
                    handle: self.handle.clone(),
                    overrides: declared.overrides || redefines,
                    declared,
                })
            })
        });
        *offered = later.collect();
        Ok(offered.iter().map(|tool| tool.clone() as _).collect())
    }
}
