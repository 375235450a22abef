//! Keeps a server's users from its files and its shell.
//!
//! Every agent has this, not only a server's: `tenon approve` or `tenon run` may carry on a run that
//! a server began, or a message that it queued.

use std::sync::Arc;

use tenon_core::{
    Audience, BoxError, Extension, Hook, Installer, Run, RunOptions,
    point::{Request, RequestReply, ToolGate, Verdict},
};
use tenon_kit::{
    bundled::Description,
    serving::{ADMIN, Settings, is_served},
};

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
        let request_rules = rules.clone();
        ext.on_with(hook, async move |request: &Request, run: Run| {
            let mut hidden = Vec::new();
            for tool in &request.tools {
                let name = run.real_tool_name(&tool.name);
                if request_rules.withholds(run.options(), name, tool.profile.is_for_admins()) {
                    hidden.push(name.to_owned());
                }
            }
            Ok((!hidden.is_empty()).then(|| RequestReply::hide_tools(hidden)))
        });
        ext.on_with(hook, async move |call: &ToolGate, run: Run| {
            let is_withheld = rules.withholds(run.options(), &call.name, is_for_admins(call));
            Ok(is_withheld.then(|| Verdict::deny(format!("only admins may use `{}`", call.name))))
        });
        Ok(())
    }
}

/// A call that touches files is for admins whatever its tool's kind, unless the tool is expressly
/// for everyone.
fn is_for_admins(call: &ToolGate) -> bool {
    let touches_files = !call.effects.reads.is_empty() || !call.effects.writes.is_empty();
    let is_for_everyone = call.profile.audience == Some(Audience::Everyone);
    call.profile.is_for_admins() || (touches_files && !is_for_everyone)
}

struct Rules(Settings);

impl Rules {
    /// Whether the run's user may not use `tool`. The settings can add to the admins' tools, and
    /// grant any of them to others.
    fn withholds(&self, options: &RunOptions, tool: &str, is_for_admins: bool) -> bool {
        let user = &options.user;
        if !is_served(options) || user.has_role(ADMIN) {
            return false;
        }
        let names_tool = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => pattern == tool,
        };
        let is_this_user = |who: &str| match who.strip_prefix("user:") {
            Some(id) => id == user.id,
            None => who == "*" || user.has_role(who),
        };
        let is_restricted = is_for_admins || self.0.admin_tools.iter().any(names_tool);
        let mut grants = self.0.grants.iter();
        is_restricted
            && !grants.any(|(who, tools)| is_this_user(who) && tools.iter().any(names_tool))
    }
}
