//! When a tool is on offer.

use std::sync::Arc;

use serde_json::Value;
use tenon_core::{BoxError, FnTool, Output, Run, Tool, ToolProfile, async_trait};

use crate::{
    memory::{Memory, is_built_in},
    prompt::PromptSnapshot,
};

/// A memory tool. Whether it is offered depends on the memory at the session's start, so that the
/// list of tools stays the same.
pub(crate) struct MemoryTool {
    pub tool: FnTool,
    pub memory: Arc<Memory>,
}

#[async_trait]
impl Tool for MemoryTool {
    fn name(&self) -> &str {
        self.tool.name()
    }

    fn description(&self) -> &str {
        self.tool.description()
    }

    fn profile(&self) -> ToolProfile {
        self.tool.profile()
    }

    fn parameters(&self) -> Value {
        self.tool.parameters()
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        self.tool.execute(args, run).await
    }

    fn read_only(&self, args: &Value) -> bool {
        Tool::read_only(&self.tool, args)
    }

    fn enabled(&self, run: &Run) -> bool {
        let is_small = run
            .model_info(None)
            .is_ok_and(|model| is_built_in(&model.provider));
        let is_in_session = !run.session().is_empty() && !run.is_replay();
        if !self.read_only(&Value::Null) {
            return self.memory.learns_from(run) && !(is_in_session && is_small);
        }
        let has_something_to_read =
            |shown: PromptSnapshot| shown.has_more || (shown.text.is_some() && !is_small);
        !is_in_session || PromptSnapshot::of(run).is_some_and(has_something_to_read)
    }
}
