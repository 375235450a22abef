//! Keeps a server's users from its files and its shell.
//!
//! Every agent has this, not only a server's: `tenon approve` or `tenon run` may carry on a run that
//! a server began, or a message that it queued.

use std::sync::Arc;

use tenon_core::{
    Audience, BoxError, Extension, Hook, Installer, Run, RunOptions, ToolProfile,
    point::{Request, RequestReply, ToolGate, Verdict},
};
use tenon_kit::{
    bundled::Description,
    serving::{ADMIN, Settings, is_named, is_served},
};

/// Early, so that no other hook lists a hidden tool or asks a person about a denied call.
const PRIORITY: i32 = -100;

pub(super) fn description() -> Description {
    Description::new(
        "server",
        "Keeps a server's users from its files and its shell",
    )
    .settings::<Settings>()
    .adds(|agent, context| {
        let bundled = context.guarded().admin_tools.clone();
        Ok(agent.with(Access { bundled }))
    })
}

struct Access {
    /// The names that bundled extensions keep for admins.
    bundled: Vec<&'static str>,
}

impl Extension for Access {
    fn name(&self) -> &str {
        "server"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        settings.check()?;
        ext.contribute(settings.clone());
        let rules = Arc::new(Rules {
            settings,
            bundled: self.bundled,
        });
        let hook = Hook::new().priority(PRIORITY);
        let request_rules = rules.clone();
        ext.on_with(hook, async move |request: &Request, run: Run| {
            let mut hidden = Vec::new();
            for tool in &request.tools {
                let name = run.real_tool_name(&tool.name);
                if request_rules.withholds(run.options(), name, &tool.profile, false) {
                    hidden.push(name.to_owned());
                }
            }
            Ok((!hidden.is_empty()).then(|| RequestReply::hide_tools(hidden)))
        });
        ext.on_with(
            hook.ignores_origins(),
            async move |call: &ToolGate, run: Run| {
                let has_files = !call.effects.reads.is_empty() || !call.effects.writes.is_empty();
                let is_withheld =
                    rules.withholds(run.options(), &call.name, &call.profile, has_files);
                Ok(is_withheld
                    .then(|| Verdict::deny(format!("only admins may use `{}`", call.name))))
            },
        );
        Ok(())
    }
}

struct Rules {
    settings: Settings,
    bundled: Vec<&'static str>,
}

impl Rules {
    /// Whether the run's user may not use `tool`.
    fn withholds(
        &self,
        options: &RunOptions,
        tool: &str,
        profile: &ToolProfile,
        has_files: bool,
    ) -> bool {
        let user = &options.user;
        if !is_served(options) || user.has_role(ADMIN) {
            return false;
        }
        // A tool may not say what it does, and then its call's files or its name do.
        let looks_restricted = has_files || self.bundled.iter().any(|it| is_named(it, tool));
        let is_for_admins = profile.is_for_admins()
            || (looks_restricted && profile.audience != Some(Audience::Everyone));
        self.settings.withholds(user, tool, is_for_admins)
    }
}
