//! Running a program for a tool, with a time limit and bounded output.

mod capture;
mod environment;
mod output;
mod run;
mod scripts;
mod slots;

use std::{collections::BTreeMap, fmt, future::pending, path::Path, time::Duration};

pub use capture::output_within;
pub use environment::{HiddenVariables, add_git_setting};
pub use output::HeadAndTail;
pub use run::{Finished, not_started, output_pipe, run_to_end};
pub use scripts::{Cleanup, ConfineError, Confined, Confiner, ScriptSandbox};
pub use slots::CommandSlots;
use tenon_confine::{Command, Exit, Limit};
use tenon_core::{Output, Run, ToolKind, ToolProfile};

use crate::{budget::note, resolve_path};

/// The service of an extension that confines the shell: what commands may do, in words for the model.
#[derive(Debug)]
pub struct SandboxSummary(pub String);

/// How an agent runs shell commands. The extension that offers `bash` provides it as a service, so
/// that a tool which takes the place of `bash` keeps the same settings.
///
/// Every shell command is built by [`Shell::command`] and run by [`Shell::run`]. A caller that
/// confines the command does so between the two.
pub struct Shell {
    /// The variables that commands do not get.
    pub hidden: HiddenVariables,
    /// Variables that they get besides this process's own.
    pub variables: Vec<(String, String)>,
    /// How long a command may run if its call gives no time-out.
    pub timeout: Duration,
    /// The longest time-out that a call may ask for.
    pub max_timeout: Duration,
    /// Only users with one of these roles get the shell. `None` admits everyone.
    pub roles: Option<Vec<String>>,
}

impl Shell {
    /// The profile of a tool that runs its argument `command` in this shell.
    pub fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::RunsCommands)
            .title("Shell")
            .summary("{command}")
    }

    /// Whether this run's user gets the shell.
    pub fn is_offered(&self, run: &Run) -> bool {
        let roles = self.roles.as_ref();
        roles.is_none_or(|roles| roles.iter().any(|role| run.user().has_role(role)))
    }

    /// The command that runs `line` in the run's folder.
    pub fn command(&self, run: &Run, line: &str) -> Result<Command, String> {
        if line.contains('\0') {
            return Err("a command cannot have a NUL character in it".into());
        }
        let folder = resolve_path(run.folder(), Path::new(""));
        let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in &self.variables {
            variables.insert(name.into(), value.into());
        }
        variables.retain(|name, value| !self.hidden.hides(name, value));
        environment::never_wait_for_a_person(&mut variables);
        // Without `--norc`, bash reads `.bashrc` over SSH, and that is where keys are exported.
        Ok(Command::new("bash")
            .args(["--norc", "-c", "--", line])
            .inherit(variables)
            .env("PWD", &folder)
            .current_dir(folder))
    }

    /// Runs `command` for `timeout` seconds or the usual time, and words the result for the model.
    pub async fn run(
        &self,
        run: &Run,
        command: Command,
        timeout: Option<f64>,
    ) -> Result<Output, String> {
        let advice = "To keep one running, start it with `setsid -f COMMAND >LOG 2>&1`.";
        self.run_advising(run, command, timeout, advice).await
    }

    /// The same, with other `advice` on how to keep a process running after its command.
    pub async fn run_advising(
        &self,
        run: &Run,
        command: Command,
        timeout: Option<f64>,
        advice: &str,
    ) -> Result<Output, String> {
        let limit = match timeout {
            None => self.timeout,
            Some(..=0.0) => return Err("timeout must be more than 0 seconds".into()),
            Some(seconds) => Duration::try_from_secs_f64(seconds).unwrap_or(self.max_timeout),
        };
        let limit = limit.min(self.max_timeout);
        let finished = run_to_end(run, command, limit, u64::MAX, Box::pin(pending())).await?;
        let succeeded = finished.exit.success();
        let report = report(finished, limit, limit < self.max_timeout, advice);
        Ok(if succeeded {
            report.into()
        } else {
            Output::error(report)
        })
    }
}

/// Shows nothing of the secrets that it holds.
impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shell").finish_non_exhaustive()
    }
}

fn report(finished: Finished, limit: Duration, can_be_longer: bool, advice: &str) -> String {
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
        let remark = format!("Background processes were ended with the shell. {advice}");
        note(&mut text, &remark);
    }
    text
}
