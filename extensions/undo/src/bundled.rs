//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Undo;

/// Checkpoints are kept in the data folder, and cover none of the program's own data.
pub fn description() -> Description {
    let summary = "Takes back what a run did to the workspace";
    Description::new("undo", summary)
        .settings::<crate::settings::Table>()
        .adds(|agent, context| {
            let program = context.program();
            let undo = if program.saves {
                Undo::new(program.data_folder.join("undo"))
            } else {
                Undo::temporary()
            };
            let undo = undo
                .exclude(&program.data_folder)
                .exclude(&program.cache_folder);
            Ok(agent.with(undo))
        })
}
