//! How the `tenon` program sets this up.

use tenon_core::{AgentBuilder, BoxError};
use tenon_kit::bundled::{Context, Description};

use crate::Skills;

/// Skills come from the project's, the user's and the organisation's folders.
pub fn description() -> Description {
    Description::new("skills", "Loads Agent Skills when a task calls for them")
        .path("paths.*")
        .adds(add)
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    let program = context.program();
    let mut skills = Skills::default();
    if let Some(home) = &program.home {
        skills = skills.home(home);
    }
    let skills = skills
        .user_folder(program.config_folder.join("skills"))
        .organisation_folder(program.organisation_folder.join("skills"))
        .commands_from(&program.folder)
        // `tenon trust` pins no skill, so it cannot vouch for a link that is added later.
        .trust_links(program.trusts_all);
    Ok(agent.with_context_provider(skills))
}
