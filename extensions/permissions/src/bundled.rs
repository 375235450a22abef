//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Permissions;
use crate::foreign::{self, Imported};

/// The rules protect the program's and the other extensions' own folders, and include those of
/// Claude Code's and Codex's files.
pub fn description() -> Description {
    let description = Description::new("permissions", "Allows, asks about or denies each call")
        .settings::<crate::extension::Config>();
    foreign::FILES
        .into_iter()
        .fold(description, Description::project_file)
        .unapplied(|context| Ok(Imported::read(context).unapplied))
        .adds(|agent, context| {
            let answers = context.program().data_folder.join("permissions.json");
            let mut permissions = Permissions::default()
                .save_answers_in(answers)
                .import(Imported::read(context));
            for folder in &context.guarded().folders {
                permissions = permissions.protect(folder);
            }
            for root in context.projects() {
                permissions = permissions.project(root);
            }
            Ok(agent.with(permissions))
        })
}
