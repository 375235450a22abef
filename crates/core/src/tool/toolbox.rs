//! An agent's tools: which are on offer now, and whether arguments fit them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use serde_json::Value;

use super::{Tool, ToolKind, ToolProfile, ToolSource};
use crate::{
    BoxError, Host, Run,
    hook::{Fault, HookFailed, Injector, catch_panic_sync, with_time_limit},
    model::ToolSpec,
    point::matches_any,
    schema::Schema,
};

/// A tool, with the extension that it belongs to.
pub(crate) struct LoadedTool {
    pub tool: Arc<dyn Tool>,
    pub host: Host,
    pub spec: Arc<ToolSpec>,
    /// The tool as it describes itself, if `spec` presents it otherwise.
    real: Option<Arc<Self>>,
    /// The extension whose tool of this name overrides nothing, if there is one. A second is a clash.
    original: Option<Host>,
    /// Compiled at the first call, so that tools cost nothing at start.
    validator: Arc<OnceLock<Result<Schema, String>>>,
}

impl LoadedTool {
    fn new(tool: Arc<dyn Tool>, host: Host) -> Result<Arc<Self>, String> {
        let mut spec = ToolSpec::new(tool.name(), tool.description(), tool.parameters());
        spec.profile = Arc::new(tool.profile());
        let name = &spec.name;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) {
            return Err(format!(
                "`{name}` is not a tool name: use up to 64 ASCII letters, digits, `_` and `-`"
            ));
        }
        if !spec.parameters.is_object() {
            return Err(format!("the parameters of `{name}` are not a JSON Schema"));
        }
        Ok(Arc::new(Self {
            original: (!tool.overrides()).then(|| host.clone()),
            tool,
            host,
            spec: Arc::new(spec),
            real: None,
            validator: Arc::default(),
        }))
    }

    pub(super) fn alias_of(real: &Arc<Self>, spec: ToolSpec) -> Arc<Self> {
        Arc::new(Self {
            tool: real.tool.clone(),
            host: real.host.clone(),
            spec: Arc::new(spec),
            real: Some(real.clone()),
            original: real.original.clone(),
            validator: Arc::default(),
        })
    }

    /// A tool that overrides another, and says neither its kind nor its audience, takes the other's.
    /// Overriding a tool that is for admins thus does not open it to everyone.
    fn replacing(tool: Arc<Self>, replaced: &Self) -> Arc<Self> {
        let own = &tool.spec.profile;
        let other = &replaced.spec.profile;
        let mut spec = ToolSpec::clone(&tool.spec);
        if own.kind == ToolKind::Other && own.audience.is_none() {
            spec.profile = Arc::new(ToolProfile {
                kind: other.kind,
                audience: other.audience,
                title: own.title.clone().or_else(|| other.title.clone()),
                summary: own.summary.clone().or_else(|| other.summary.clone()),
                returns: own.returns.or(other.returns),
                source: own.source.or(other.source),
                changes: own.changes.or(other.changes),
                ..ToolProfile::clone(own)
            });
        }
        let spec = if spec.profile == tool.spec.profile {
            tool.spec.clone()
        } else {
            Arc::new(spec)
        };
        Arc::new(Self {
            tool: tool.tool.clone(),
            host: tool.host.clone(),
            spec,
            real: None,
            original: tool.original.clone().or_else(|| replaced.original.clone()),
            validator: tool.validator.clone(),
        })
    }

    pub fn real_name(&self) -> &str {
        &self.real_spec().name
    }

    pub fn real_spec(&self) -> &Arc<ToolSpec> {
        &self.real.as_deref().unwrap_or(self).spec
    }

    fn schema(&self) -> &Result<Schema, String> {
        self.validator.get_or_init(|| {
            Schema::compile(&self.spec.parameters)
                .map_err(|error| format!("the tool's own schema is broken: {error}"))
        })
    }

    /// Takes a number or the like that was sent as a string as it was meant.
    pub fn coerce(&self, args: &mut Value) {
        if let Ok(schema) = self.schema() {
            schema.coerce(args);
        }
        if let Some(real) = &self.real {
            real.coerce(args);
        }
    }

    pub fn validate(&self, args: &Value) -> Result<(), String> {
        if !args.is_object() {
            return Err("the arguments must be a JSON object".into());
        }
        let errors = self
            .schema()
            .as_ref()?
            .mismatches(args, 5)
            .into_iter()
            .map(|error| {
                let message = tenon_text::one_line(&error.message, 300);
                match error.path.as_str() {
                    "" => message,
                    path => format!("{path}: {message}"),
                }
            });
        let errors: Vec<_> = errors.collect();
        errors.is_empty().then_some(()).ok_or(errors.join("; "))?;
        self.real
            .as_ref()
            .map_or(Ok(()), |real| real.validate(args))
    }
}

struct Source {
    source: Box<dyn ToolSource>,
    host: Host,
    /// Its last answer, by the address of each tool.
    known: Mutex<HashMap<usize, Arc<LoadedTool>>>,
}

#[derive(Default)]
pub(crate) struct Toolbox {
    fixed: Vec<Arc<LoadedTool>>,
    sources: Vec<Source>,
}

fn add(tools: &mut Vec<Arc<LoadedTool>>, new: Arc<LoadedTool>) -> Result<(), String> {
    let Some(old) = tools.iter_mut().find(|old| old.spec.name == new.spec.name) else {
        tools.push(new);
        return Ok(());
    };
    if new.tool.overrides() {
        *old = LoadedTool::replacing(new, old);
    } else if let Some(owner) = &old.original {
        return Err(format!(
            "`{}` has a tool `{}` too: rename one, or have one say that it overrides",
            owner.name(),
            new.spec.name
        ));
    } else {
        *old = LoadedTool::replacing(old.clone(), &new);
    }
    Ok(())
}

impl Toolbox {
    pub fn add(&mut self, tool: Arc<dyn Tool>, host: &Host) -> Result<(), String> {
        add(&mut self.fixed, LoadedTool::new(tool, host.clone())?)
    }

    pub fn add_source(&mut self, source: Box<dyn ToolSource>, host: &Host) {
        self.sources.push(Source {
            source,
            host: host.clone(),
            known: Mutex::default(),
        });
    }

    /// The tool of this name, among the fixed ones and those that each source last gave.
    pub fn last_known(&self, name: &str) -> Option<Arc<LoadedTool>> {
        let is_it = |tool: &&Arc<LoadedTool>| tool.spec.name == name;
        let mut found = Vec::from_iter(self.fixed.iter().find(is_it).cloned());
        for source in &self.sources {
            if let Some(tool) = source.known.lock().values().find(is_it) {
                // A clash is reported when the tools are listed.
                _ = add(&mut found, tool.clone());
            }
        }
        found.pop()
    }

    /// The same by the name that the model of `run` is offered it under, and as it is presented.
    pub fn last_offered(&self, name: &str, run: &Run) -> Option<Arc<LoadedTool>> {
        let real = self.last_known(run.real_tool_name(name))?;
        let Some(selection) = run.agent().selection() else {
            return Some(real);
        };
        let mut presented = selection.among(&[real]).into_iter();
        presented.find(|tool| tool.spec.name == name)
    }

    /// Brings [`Toolbox::last_known`] up to date. A source that fails keeps its last answer.
    pub async fn ask_sources(&self, run: &Run) {
        for source in &self.sources {
            _ = Box::pin(source.list(run)).await;
        }
    }

    /// See [`ToolSource::wait_for`].
    pub async fn wait_for(&self, tool: Option<&str>, run: &Run) {
        for Source { source, host, .. } in &self.sources {
            let handle = run.for_extension(host);
            let cancelled = run.cancellation();
            let waiting = crate::hook::catch_panic(source.wait_for(tool, &handle));
            if let Some(Err(fault)) = cancelled.run_until_cancelled(waiting).await {
                report(run, host, fault, "its tools are not waited for");
            }
        }
    }

    /// The tools on offer to the model of `run`.
    pub async fn offered(&self, run: &Run) -> Vec<Arc<LoadedTool>> {
        let mut tools = self.enabled(run).await;
        if let Some(patterns) = &run.options().tools {
            tools.retain(|tool| matches_any(patterns, &tool.spec.name));
        }
        match run.agent().selection() {
            Some(selection) => selection.among(&tools),
            None => tools,
        }
    }

    /// All that there are now, in load order.
    pub async fn loaded(&self, run: &Run) -> Vec<Arc<LoadedTool>> {
        let mut tools = self.fixed.clone();
        for source in &self.sources {
            let listed = Box::pin(source.list(run)).await.unwrap_or_else(|fault| {
                report(run, &source.host, fault, "its tools are not on offer");
                Vec::new()
            });
            for tool in listed {
                if let Err(why) = tool.and_then(|tool| add(&mut tools, tool)) {
                    report(
                        run,
                        &source.host,
                        BoxError::from(why).into(),
                        "tool skipped",
                    );
                }
            }
        }
        tools
    }

    /// Those that can be called in `run`.
    pub async fn enabled(&self, run: &Run) -> Vec<Arc<LoadedTool>> {
        let mut tools = self.loaded(run).await;
        tools.retain(|offered| {
            let enabled =
                catch_panic_sync(|| offered.tool.enabled(&run.for_extension(&offered.host)));
            enabled.unwrap_or_else(|fault| {
                report(run, &offered.host, fault, "tool skipped");
                false
            })
        });
        tools
    }
}

fn report(run: &Run, host: &Host, fault: Fault, consequence: &str) {
    run.report(HookFailed::new(host.name(), "tools", fault, consequence));
}

impl Source {
    async fn list(&self, run: &Run) -> Result<Vec<Result<Arc<LoadedTool>, String>>, Fault> {
        let from = Injector::new(run, &self.host);
        let listing = async {
            let tools = self.source.tools(&from.run()).await?;
            let mut known = self.known.lock();
            let before = std::mem::take(&mut *known);
            let offer = |tool: Arc<dyn Tool>| {
                let address = Arc::as_ptr(&tool).addr();
                let offered = match before.get(&address) {
                    Some(offered) => offered.clone(),
                    None => LoadedTool::new(tool, self.host.clone())?,
                };
                known.insert(address, offered.clone());
                Ok(offered)
            };
            Ok(tools.into_iter().map(offer).collect())
        };
        let limit = run.limits().hook_timeout;
        with_time_limit(listing, limit, &from.clock).await.0
    }
}
