//! The extension: its settings and its hooks.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    Ask, BoxError, Changes, ConfigError, Extension, Hook, Installer, Run,
    journal::KeepLatest,
    point::{Approval, ApprovalReply, Informer, ToolGate, ToolOutput, ToolRun},
};
use tenon_kit::host::HostPattern;

use crate::{
    NAME,
    gate::{self, Checked},
    handover, label, origins,
    policy::Policy,
    trace::Sources,
};

/// Asks before a call goes to an address, or acts on a target, that the user did not choose.
///
/// `trusted`, `targets` and `changes` in `[ext.provenance]` add to what is given here. Tools are
/// named by patterns, in which `*` is any text.
#[derive(Debug, Default)]
#[must_use]
pub struct Provenance {
    policy: Policy,
    hosts: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Tools in whose results no stranger can put text.
    #[schemars(extend("x-zh" = "结果中不会有陌生人文字的工具。"))]
    trusted: Vec<String>,
    #[schemars(skip)]
    targets: BTreeMap<String, Vec<String>>,
    #[schemars(skip)]
    changes: BTreeMap<String, Changes>,
}

impl Provenance {
    /// Says that no stranger can put text in the results of these tools.
    pub fn trust(mut self, tools: impl Into<String>) -> Self {
        self.policy.trusted.push(tools.into());
        self
    }

    /// Says that the files in `folder` are not outside text. By default all files are.
    pub fn trust_folder(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        // Every path starts with an empty one.
        if !folder.as_os_str().is_empty() {
            self.policy.folders.extend(folder.canonicalize());
            self.policy.folders.push(folder.to_owned());
        }
        self
    }

    /// Counts `host`, with or without a port, as one that the user named.
    pub fn name_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Names the arguments that are the targets of these tools, such as `to` or `event.guests`.
    pub fn targets(
        mut self,
        tools: impl Into<String>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        self.policy.targets.push((tools.into(), arguments));
        self
    }

    /// Says what these tools do beyond the workspace, whatever they say themselves.
    pub fn changes(mut self, tools: impl Into<String>, changes: Changes) -> Self {
        self.policy.changes.push((tools.into(), changes));
        self
    }
}

impl Settings {
    fn check(&self) -> Result<(), ConfigError> {
        let trusted = self.trusted.iter().map(|tools| ("trusted", tools));
        let targets = self.targets.keys().map(|tools| ("targets", tools));
        let changes = self.changes.keys().map(|tools| ("changes", tools));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-*".contains(c);
        for (key, tools) in trusted.chain(targets).chain(changes) {
            if tools.is_empty() || !tools.chars().all(is_plain) {
                let why = format!(
                    "{tools:?} names no tool: give a name, or a pattern such as `mcp__crm__get_*`"
                );
                return Err(ConfigError::new([key], why));
            }
        }
        match self.targets.iter().find(|(_, names)| names.is_empty()) {
            Some((tools, _)) => {
                let why = "name an argument; for a tool that has no target, see `changes`";
                Err(ConfigError::new(["targets", tools], why))
            }
            None => Ok(()),
        }
    }
}

impl Extension for Provenance {
    fn name(&self) -> &str {
        NAME
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        settings.check()?;
        let mut policy = self.policy;
        policy.trusted.extend(settings.trusted);
        policy.targets.extend(settings.targets);
        policy.changes.extend(settings.changes);
        // One that is no host names none, and whoever it was written for says so.
        let hosts = self.hosts.iter();
        policy.hosts = hosts.flat_map(|host| HostPattern::parse(host)).collect();
        let policy = Arc::new(policy);
        ext.contribute(KeepLatest::new(gate::VERDICT, 0));

        let shared = policy.clone();
        ext.contribute(Informer::new(move |call, run| {
            let speakers = Sources::new(run, run.outlines(), &shared);
            call.outside_seen = speakers.tracer().is_outside_seen();
        }));

        let shared = policy.clone();
        ext.contribute(Informer::of_origins(move |call, run, transcripts| {
            origins::inform(call, Sources::new(run, transcripts, &shared));
        }));

        let shared = policy.clone();
        let gate = Hook::new().ignores_origins();
        ext.on_with(gate, async move |call: &ToolGate, run: Run| {
            Ok(gate::check(call, &run, &shared).await?)
        });

        // What such a call gives back is traced, and where it goes has been judged.
        ext.on(async |asked: &Approval, run: Run| {
            let is_harmless = run.scratch::<Checked>().0.lock().is_said_harmless;
            let only_tool_asks = asked.asks.iter().all(|ask| ask.by == Ask::BY_TOOL);
            Ok((is_harmless && only_tool_asks).then(ApprovalReply::approve))
        });

        // Even if another hook answers in the tool's stead.
        ext.on_with(Hook::new().always(), async |_: &ToolRun, run: Run| {
            Ok(gate::before_running(&run).await?)
        });

        let label = async move |output: &ToolOutput, run: Run| {
            if !run.is_replay() {
                let reads = std::mem::take(&mut run.scratch::<Checked>().0.lock().reads);
                run.set_source(label::source_of(output, &reads, &policy, &run).await?)?;
                handover::attest_links(output, &run)?;
            }
            Ok(())
        };
        ext.on_with(Hook::new().allow_progress(), label);
        Ok(())
    }
}
