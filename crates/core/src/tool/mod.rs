//! What a model can call.

mod function;
mod output;
mod profile;
mod selection;
mod toolbox;

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
pub use function::{FnTool, schema_of, tool};
pub use output::Output;
pub use profile::{Audience, Changes, Returns, ToolKind, ToolProfile};
use schemars::JsonSchema;
pub use selection::Offer;
pub(crate) use selection::Selection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use toolbox::{LoadedTool, Toolbox};

use crate::{ApprovalRequest, BoxError, Decision, Run};

/// Something that a model can call. Every call passes the same hooks, whoever makes it.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// Up to 64 letters, digits, `_` and `-`.
    fn name(&self) -> &str;

    /// What the model is told that it does.
    fn description(&self) -> &str;

    /// The JSON Schema of its arguments. Calls that do not fit it never run.
    fn parameters(&self) -> Value;

    /// Does the work. An error goes back to the model; a [`Suspend`] makes the run wait. When the
    /// run is cancelled, the future is dropped.
    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError>;

    /// Its kind, and how its calls are shown. Asked once.
    fn profile(&self) -> ToolProfile {
        ToolProfile::default()
    }

    /// Whether this call needs approval even if no gate asks.
    fn requires_approval(&self, _args: &Value) -> bool {
        false
    }

    /// Whether this call changes nothing. Such calls run side by side, and again after a crash.
    fn read_only(&self, _args: &Value) -> bool {
        false
    }

    /// What this call would touch, for gates and people to judge. It runs before the gates, so it
    /// must change nothing, and its error, which refuses the call, must reveal nothing.
    async fn effects(&self, _args: &Value, _run: &Run) -> Result<Effects, BoxError> {
        Ok(Effects::default())
    }

    /// Whether it is on offer. Asked at each listing and each call.
    fn enabled(&self, _run: &Run) -> bool {
        true
    }

    /// Whether it replaces another tool of its name. Otherwise two of one name are an error.
    fn overrides(&self) -> bool {
        false
    }

    /// The services that it needs, checked when the agent is built.
    #[doc(hidden)]
    fn services(&self) -> Vec<(std::any::TypeId, &'static str)> {
        Vec::new()
    }
}

/// Tools that come and go. It is asked at each listing and when calls are settled, so its tools
/// exist after a resume too.
#[async_trait]
pub trait ToolSource: Send + Sync + 'static {
    /// The tools now. Return the same `Arc` for an unchanged tool: its schema is compiled once.
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError>;

    /// Waits for tools that are still on their way: for the one that a call names, whoever's it
    /// is, or with `None` for all, when they are listed outside a session. No hook's time limit
    /// applies, so the source sets its own.
    async fn wait_for(&self, _tool: Option<&str>, _run: &Run) {}
}

/// What a call would touch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Effects {
    /// Files and folders that it reads, by where their paths really lead.
    pub reads: Vec<PathBuf>,
    /// Those that it writes.
    pub writes: Vec<PathBuf>,
    /// Hosts that it contacts.
    pub hosts: Vec<String>,
    /// It runs a program that can contact any host.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub open_network: bool,
    /// It runs in a sandbox. An approval for that does not let it run with more reach.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
    /// What a person is shown, such as a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// Stands for the state that the preview was made from. An approval lapses when it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

impl Effects {
    /// Adds a path that is read.
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.reads.push(path.into());
        self
    }

    /// Adds a path that is written.
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.writes.push(path.into());
        self
    }

    /// Adds a host.
    pub fn host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Sets the preview.
    pub fn preview(mut self, preview: impl Into<String>) -> Self {
        self.preview = Some(preview.into());
        self
    }

    /// Sets the revision, such as a hash of the file that the call would change.
    pub fn revision(mut self, revision: impl Into<String>) -> Self {
        self.revision = Some(revision.into());
        self
    }

    pub(crate) fn without_preview(&self) -> Self {
        Self {
            reads: self.reads.clone(),
            writes: self.writes.clone(),
            hosts: self.hosts.clone(),
            preview: None,
            revision: self.revision.clone(),
            ..*self
        }
    }

    pub(crate) fn touches_same(&self, other: &Self) -> bool {
        let reaches_further = !other.confined || (other.open_network && !self.open_network);
        self.reads == other.reads
            && self.writes == other.writes
            && self.hosts == other.hosts
            && !(self.confined && reaches_further)
            && self.revision == other.revision
    }

    /// A path that is not Unicode could be neither journaled nor shown to a script.
    pub(crate) fn check(&self) -> Result<(), String> {
        let mut paths = self.reads.iter().chain(&self.writes);
        let odd = paths.find(|path| path.to_str().is_none());
        odd.map_or(Ok(()), |path| {
            Err(format!("the path {path:?} is not valid Unicode"))
        })
    }
}

/// Returned as a tool's error, makes the run wait. Once all of `approvals` are decided, the call
/// passes the gates again and is executed again, with [`Run::resumed`] set.
#[derive(Debug, Clone)]
pub struct Suspend {
    pub(crate) state: Value,
    pub(crate) approvals: Vec<ApprovalRequest>,
}

impl Suspend {
    /// Waits for `approvals`, such as a sub-agent's or one from [`Run::question`], keeping `state`.
    pub fn new(state: Value, approvals: Vec<ApprovalRequest>) -> Self {
        Self { state, approvals }
    }
}

impl fmt::Display for Suspend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the tool needs a person")
    }
}

impl std::error::Error for Suspend {}

/// What a tool gets back after a [`Suspend`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Resumed {
    /// The state that it kept.
    pub state: Value,
    /// Each approval's id and its answer, in the order that it gave them.
    pub decisions: Vec<(String, Decision)>,
}

#[cfg(test)]
mod tests {
    use super::Effects;

    #[test]
    fn an_approval_for_a_confined_call_covers_no_freer_one() {
        let effects = |confined, open_network| Effects {
            confined,
            open_network,
            ..Effects::default()
        };
        let confined = effects(true, false);
        assert!(confined.touches_same(&confined));
        assert!(!confined.touches_same(&effects(true, true)));
        assert!(!confined.touches_same(&effects(false, true)));
        assert!(Effects::default().touches_same(&effects(false, true)));
        assert!(Effects::default().touches_same(&confined));
    }
}
