//! How the `tenon` program sets these up.

use tenon_core::Extension;
use tenon_kit::bundled::Description;

pub use crate::subagent::bundled::subagents;
use crate::{
    AskUser, Budget, Compaction, Fallback, Mend, Plan, Redact, Retry, Stall, ToolSearch, Truncate,
};

/// For an extension that needs nothing from the program.
fn plain<E: Extension + Default>(summary: &str) -> Description {
    Description::new(E::default().name(), summary).adds(|agent, _| Ok(agent.with(E::default())))
}

/// [`Redact`], with the program's and the other extensions' secrets.
pub fn redact() -> Description {
    Description::new("redact", "Keeps secrets from the model and the journal")
        .settings::<crate::redact::Config>()
        .adds(|agent, context| {
            let redact = Redact::default().values(&context.guarded().redacted);
            if context.is_on() {
                redact.guard_log_while_loading(context.table());
            }
            Ok(agent.with(redact))
        })
}

/// [`Truncate`], which keeps whole results in the cache if sessions are stored.
pub fn truncate() -> Description {
    Description::new("truncate", "Cuts long results, and keeps the rest to read")
        .settings::<crate::truncate::Config>()
        .adds(|agent, context| {
            let program = context.program();
            let mut truncate = Truncate::default();
            if program.saves {
                truncate = truncate.spill_to(program.cache_folder.join("results"));
            }
            Ok(agent.with(truncate))
        })
}

/// [`Retry`].
pub fn retry() -> Description {
    plain::<Retry>("Tries a failed model call again").settings::<crate::retry::Config>()
}

/// [`Fallback`], with each preset's `fallback`.
pub fn fallback() -> Description {
    Description::new("fallback", "Goes on with another model when one fails")
        .settings::<crate::fallback::Config>()
        .adds(|agent, context| Ok(agent.with(Fallback::new(context.fallbacks()))))
}

/// [`Mend`].
pub fn mend() -> Description {
    plain::<Mend>("Leaves out a part of the history that a provider refuses")
}

/// [`Stall`].
pub fn stall() -> Description {
    plain::<Stall>("Stops a run that goes round in circles").settings::<crate::stall::Config>()
}

/// [`Compaction`].
pub fn compaction() -> Description {
    plain::<Compaction>("Shortens a history that outgrows the context window")
        .settings::<crate::compact::Config>()
}

/// [`Budget`].
pub fn budget() -> Description {
    plain::<Budget>("Limits what a run may spend").settings::<crate::budget::Config>()
}

/// [`Plan`].
pub fn plan() -> Description {
    plain::<Plan>("Plans a task before carrying it out")
}

/// [`AskUser`].
pub fn ask_user() -> Description {
    plain::<AskUser>("Lets the model ask a user who is at hand")
}

/// [`ToolSearch`].
pub fn tool_search() -> Description {
    plain::<ToolSearch>("Lets the model look tools up when there are many")
        .settings::<crate::tool_search::ToolSearch>()
}
