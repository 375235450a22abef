//! `bash`.

mod environment;
mod output;
mod run;

use std::time::Duration;

pub(crate) use environment::Hidden;
use schemars::JsonSchema;
use serde::Deserialize;
use tenon_confine::{Command, Exit, Limit};
use tenon_core::{Effects, Output, Run};

use crate::{
    budget::note,
    place::working_folder,
    tool::{Action, Shared},
};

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
    const READ_ONLY: bool = false;

    /// What a command touches cannot be known; a guard reads the command itself.
    async fn effects(self, _: &Run) -> Result<Effects, String> {
        Ok(Effects::default().preview(self.command))
    }

    async fn execute(self, run: &Run, shared: &Shared) -> Result<Output, String> {
        let settings = &shared.settings;
        let longest = settings.longest_timeout();
        let limit = match self.timeout {
            None => settings.usual_timeout(),
            Some(..=0.0) => return Err("timeout must be more than 0 seconds".into()),
            Some(seconds) => Duration::try_from_secs_f64(seconds).unwrap_or(longest),
        };
        if self.command.contains('\0') {
            return Err("a command cannot have a NUL character in it".into());
        }
        let folder = working_folder(run);
        // Over SSH, bash would read `.bashrc`, which is where keys are exported.
        let shell = Command::new("bash")
            .args(["--norc", "-c", "--", &self.command])
            .inherit(settings.hidden.sift(std::env::vars_os()))
            .env("PWD", &folder)
            .current_dir(folder);
        let running = run::run(shell, limit.min(longest), |text| run.progress(text));
        let run::Finished { mut report, exit } = running.await?;
        if exit == Exit::Limit(Limit::Time) && limit < longest {
            note(&mut report, "If it needs longer, give a larger timeout.");
        }
        Ok(if exit.success() {
            report.into()
        } else {
            Output::error(report)
        })
    }
}
