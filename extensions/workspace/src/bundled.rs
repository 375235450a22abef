//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::{Workspace, instructions};

/// The shell inherits none of the program's or the other extensions' credentials.
pub fn description() -> Description {
    let summary = "Reads, searches and edits files, and runs commands";
    let tools = &[
        "read_file",
        "write_file",
        "edit_file",
        "bash",
        "grep",
        "glob",
    ];
    let description = Description::new("workspace", summary)
        .settings::<crate::settings::Table>()
        .admin_tools(tools);
    instructions::bundled::describe(description).adds(|agent, context| {
        let guarded = context.guarded();
        let workspace = Workspace::default()
            .instruction_files(instructions::bundled::files(context))
            // The author of an agent file has written a prompt of their own.
            .briefing(context.program().agent_file.is_none())
            .hide_env(&guarded.variables)
            .hide_values(&guarded.credentials)
            .env(context.command_variables());
        Ok(agent.with(workspace))
    })
}
