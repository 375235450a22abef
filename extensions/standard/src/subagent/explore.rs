//! The sub-agent that is there by default. It reads and searches files, and can do nothing else.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tenon_core::{
    Audience, BoxError, Child, Offer, Output, Run, Tool, ToolKind, ToolProfile, ToolSource,
    async_trait,
};
use tenon_kit::mode;

use super::SubAgent;
use crate::truncate::READ_RESULT;

const NAME: &str = "explore";
const DESCRIPTION: &str = "A read-only agent for broad questions about the files, sparing your \
    context. Calls run side by side.";
const INSTRUCTIONS: &str = "You explore a folder for another agent, which sees only your last \
    message. You can read and search, and can change nothing. Put independent calls in one message, \
    and note what you have found as you go. Answer briefly, with path:line for each finding, and say \
    what you could not check.";
const MAX_STEPS: u32 = 30;

/// Offers the tool if the agent has files to read, and no other tool of that name.
pub(super) struct Source {
    tool: Arc<dyn Tool>,
    is_wanted: OnceLock<bool>,
}

impl Source {
    pub fn new(max_depth: u32) -> Self {
        let agent = SubAgent::from_child(Child::like_parent(NAME), DESCRIPTION);
        Self {
            tool: Arc::new(Explore(agent.max_depth(max_depth))),
            is_wanted: OnceLock::new(),
        }
    }
}

#[async_trait]
impl ToolSource for Source {
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let agent = run.host().agent()?;
        let is_wanted = self.is_wanted.get_or_init(|| {
            let reader = agent.tool_profile("read_file");
            reader.is_some_and(|it| reads_files(&it)) && agent.tool_profile(NAME).is_none()
        });
        Ok(Vec::from_iter(is_wanted.then(|| self.tool.clone())))
    }
}

fn reads_files(profile: &ToolProfile) -> bool {
    profile.kind == ToolKind::ReadsFiles && profile.sub_agent.is_none()
}

struct Explore(SubAgent);

#[async_trait]
impl Tool for Explore {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        DESCRIPTION
    }

    fn profile(&self) -> ToolProfile {
        self.0.profile().title("Explore").audience(Audience::Admins)
    }

    fn parameters(&self) -> Value {
        self.0.parameters()
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    fn enabled(&self, run: &Run) -> bool {
        self.0.enabled(run)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let offered = run.tools().await?;
        let readers = offered.iter().filter(|tool| reads_files(&tool.profile));
        let mut offers =
            Vec::from_iter(readers.map(|it| Offer::tool(run.real_tool_name(&it.name))));
        if offers.is_empty() {
            return Err(
                "It has only those of your tools that read files, and you have none.".into(),
            );
        }
        offers.push(Offer::tool(READ_RESULT));
        // The mode holds a tool that does more than its kind says, and the calls that a tool makes.
        let child = Child::like_parent(NAME)
            .instructions(INSTRUCTIONS)
            .offer_only(offers)
            .change_options(mode::set_read_only)
            .unattended()
            .max_steps(MAX_STEPS);
        self.0.delegate(&child, &args, &run).await
    }
}
