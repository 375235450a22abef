//! Keeps a server's users from its files and its shell.
//!
//! Every agent has this, not only a server's: `tenon approve` or `tenon run` may carry on a run that
//! a server began, or a message that it queued.

use std::sync::Arc;

use tenon_core::{
    BoxError, Extension, Hook, Installer, Run, RunOptions,
    point::{Request, RequestReply, ToolGate, Verdict},
};
use tenon_kit::{
    bundled::Description,
    serving::{ADMIN, Settings, is_served},
};

/// They read or change the server's files, run its programs, or may: an MCP server can be either.
const ADMINS_TOOLS: [&str; 10] = [
    "read_file",
    "write_file",
    "edit_file",
    "bash",
    "grep",
    "glob",
    "code_interpreter",
    "mcp__*",
    "rag_search",
    "wiki_*",
];
/// They read only what was put there for every user of the agent.
const PUBLISHERS: [&str; 2] = ["load_skill", "read_skill_file"];
/// Early, so that no other hook lists a hidden tool or asks a person about a denied call.
const PRIORITY: i32 = -100;

pub(super) fn description() -> Description {
    Description::new(
        "server",
        "Keeps a server's users from its files and its shell",
    )
    .adds(|agent, _| Ok(agent.with(Access)))
}

struct Access;

impl Extension for Access {
    fn name(&self) -> &str {
        "server"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        settings.check()?;
        ext.contribute(settings.clone());
        let rules = Arc::new(Rules(settings));
        let hook = Hook::new().priority(PRIORITY);
        let hiding = rules.clone();
        ext.on_with(hook, async move |request: &Request, run: Run| {
            let names = request.tools.iter().map(|tool| &tool.name);
            let hidden = names.filter(|name| hiding.withholds(run.options(), name, false));
            let hidden: Vec<_> = hidden.cloned().collect();
            Ok((!hidden.is_empty()).then(|| RequestReply::hide_tools(hidden)))
        });
        ext.on_with(hook, async move |call: &ToolGate, run: Run| {
            let has_files = !(call.effects.reads.is_empty() && call.effects.writes.is_empty());
            let is_withheld = rules.withholds(run.options(), &call.name, has_files);
            Ok(is_withheld.then(|| Verdict::deny(format!("only admins may use `{}`", call.name))))
        });
        Ok(())
    }
}

struct Rules(Settings);

impl Rules {
    fn withholds(&self, options: &RunOptions, tool: &str, has_files: bool) -> bool {
        let user = &options.user;
        if !is_served(options) || user.has_role(ADMIN) {
            return false;
        }
        let fits = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => pattern == tool,
        };
        let is_for_admins = (has_files && !PUBLISHERS.contains(&tool))
            || ADMINS_TOOLS.into_iter().any(fits)
            || self.0.admin_tools.iter().any(|pattern| fits(pattern));
        let is_this_user = |who: &str| match who.strip_prefix("user:") {
            Some(id) => id == user.id,
            None => who == "*" || user.has_role(who),
        };
        let grants = self.0.grants.iter().filter(|(who, _)| is_this_user(who));
        is_for_admins
            && !grants
                .flat_map(|(_, tools)| tools)
                .any(|pattern| fits(pattern))
    }
}
