//! The point where a sandbox asks which files nothing could put back.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_core::hook::{Flow, HookFailed, Point, Reply};

/// A confined command that can write has passed its gates, and is about to start.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Irreplaceable {}

/// What the command must leave as it is. That of all hooks adds up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct IrreplaceableReply {
    /// Files and folders of which there is no copy, from the working folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<Vec<PathBuf>>,
}

impl IrreplaceableReply {
    /// The command must not change `paths`.
    pub fn read_only(paths: Vec<PathBuf>) -> Self {
        let read_only = Some(paths);
        Self { read_only }
    }
}

impl Reply for IrreplaceableReply {}

/// What the [`Irreplaceable`] hooks came to.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct IrreplaceableOutcome {
    /// All of their paths.
    pub read_only: Vec<PathBuf>,
    /// The extension whose hook failed, in which case the command must not run.
    pub failed: Option<String>,
}

impl Point for Irreplaceable {
    const NAME: &'static str = "irreplaceable";
    const ON_FAILURE: &'static str = "command not run";
    const ALLOWS_LAST: bool = false;
    type Reply = IrreplaceableReply;
    type Outcome = IrreplaceableOutcome;

    fn apply(
        &mut self,
        reply: IrreplaceableReply,
        _: &str,
        all: &mut IrreplaceableOutcome,
    ) -> Result<Flow, String> {
        all.read_only.extend(reply.read_only.unwrap_or_default());
        Ok(Flow::Next)
    }

    fn fail(&mut self, failure: &HookFailed, all: &mut IrreplaceableOutcome) -> Flow {
        all.failed = Some(failure.extension.clone());
        Flow::End
    }

    fn final_value(&self, _: &IrreplaceableOutcome) -> Option<Value> {
        None
    }
}
