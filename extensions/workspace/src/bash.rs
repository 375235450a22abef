//! `bash`.

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{Effects, Output, Run, ToolProfile};
use tenon_kit::shell::{CommandSlots, Shell};

use crate::tool::{Action, Shared};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bash {
    command: String,
    /// In seconds.
    timeout: Option<f64>,
}

impl Action for Bash {
    const NAME: &'static str = "bash";
    const DESCRIPTION: &'static str =
        "Run a shell command. Each call starts anew in the working folder, with no input.";

    fn profile() -> ToolProfile {
        Shell::profile()
    }

    /// What a command touches cannot be known; a guard reads the command itself.
    async fn effects(self, _: &Run) -> Result<Effects, String> {
        Ok(Effects::default().preview(self.command))
    }

    async fn execute(self, run: &Run, shared: &Shared) -> Result<Output, String> {
        let shell = shared.settings.shell();
        let command = shell.command(run, &self.command)?;
        let _slot = CommandSlots::wait_for_one(run).await;
        shell.run(run, command, self.timeout).await
    }
}
