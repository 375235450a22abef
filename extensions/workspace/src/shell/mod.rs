//! `bash`, and its parts for other tools that run programs.

mod environment;
mod output;
mod run;

use std::{future::pending, sync::Arc, time::Duration};

pub(crate) use environment::Hidden;
pub use run::{Finished, run};
use schemars::JsonSchema;
use serde::Deserialize;
use tenon_confine::{Command, Exit, Limit};
use tenon_core::{Effects, Output, Run};

pub use crate::budget::note;
use crate::{
    place::working_folder,
    settings::Settings,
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
        let shell = Shell(shared.settings.clone());
        shell
            .execute(run, &self.command, self.timeout, |command| command)
            .await
    }
}

/// The `bash` tool as the workspace is set up: a service, for a tool that takes its place.
pub struct Shell(pub(crate) Arc<Settings>);

impl Shell {
    /// Whether this run gets the `bash` tool.
    pub fn is_offered(&self, run: &Run) -> bool {
        let tools = self.0.tools.as_ref();
        self.0.admits(run) && tools.is_none_or(|tools| tools.iter().any(|t| t == Bash::NAME))
    }

    /// Runs `line` for `timeout` seconds or the usual time, with what `adapt` makes of its command.
    pub async fn execute(
        &self,
        run: &Run,
        line: &str,
        timeout: Option<f64>,
        adapt: impl FnOnce(Command) -> Command,
    ) -> Result<Output, String> {
        let settings = &self.0;
        let longest = settings.longest_timeout();
        let limit = match timeout {
            None => settings.usual_timeout(),
            Some(..=0.0) => return Err("timeout must be more than 0 seconds".into()),
            Some(seconds) => Duration::try_from_secs_f64(seconds).unwrap_or(longest),
        };
        if line.contains('\0') {
            return Err("a command cannot have a NUL character in it".into());
        }
        let folder = working_folder(run);
        // Over SSH, bash would read `.bashrc`, which is where keys are exported.
        let shell = Command::new("bash")
            .args(["--norc", "-c", "--", line])
            .inherit(settings.hidden.sift(std::env::vars_os()))
            .env("PWD", &folder)
            .current_dir(folder);
        let limit = limit.min(longest);
        let show = |text| run.progress(text);
        let finished = run::run(adapt(shell), limit, u64::MAX, pending(), show).await?;
        let succeeded = finished.exit.success();
        let report = report(finished, limit, limit < longest);
        Ok(if succeeded {
            report.into()
        } else {
            Output::error(report)
        })
    }
}

fn report(finished: Finished, limit: Duration, can_be_longer: bool) -> String {
    let Finished { mut text, exit, .. } = finished;
    if exit == Exit::Limit(Limit::Time) {
        let seconds = limit.as_secs_f64();
        let remark = format!("The command timed out after {seconds} s and was ended.");
        note(&mut text, &remark);
        if can_be_longer {
            note(&mut text, "If it needs longer, give a larger timeout.");
        }
        return text;
    }
    if !exit.success() || text.is_empty() {
        note(&mut text, &exit.to_string());
    }
    if finished.left_running {
        let advice = "To keep one running, start it with `setsid -f COMMAND >LOG 2>&1`.";
        let remark = format!("Background processes were ended with the shell. {advice}");
        note(&mut text, &remark);
    }
    text
}
