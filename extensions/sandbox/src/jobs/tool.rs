//! The `job` tool.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    BoxError, ConfigError, Effects, Output, Run, Tool, ToolKind, ToolProfile, async_trait,
    point::{Question, ToolGate, Verdict},
};
use tenon_kit::shell::Shell;

use super::MOMENT;
use crate::network::Sessions;

const NAME: &str = "job";

/// Some models fill in every argument, so an empty one counts as absent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Args {
    id: Option<f64>,
    wait: Option<f64>,
    until: Option<String>,
    input: Option<String>,
    close_input: Option<bool>,
    stop: Option<bool>,
}

impl Args {
    fn id(&self) -> Option<u32> {
        // A schema's integer may be written `1.0`.
        self.id.map(|id| id as u32).filter(|&id| id > 0)
    }

    fn input(&self) -> Option<&str> {
        self.input.as_deref().filter(|text| !text.is_empty())
    }

    fn until(&self) -> Option<&str> {
        self.until.as_deref().filter(|text| !text.is_empty())
    }

    fn writes(&self) -> bool {
        self.input().is_some() || self.close_input == Some(true)
    }

    fn time_to_wait(&self, shell: &Shell) -> Duration {
        let time = match self.wait.filter(|&seconds| seconds > 0.0) {
            Some(seconds) => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            None if self.until().is_some() => shell.timeout,
            None if self.writes() => MOMENT,
            None => Duration::ZERO,
        };
        time.min(shell.max_timeout)
    }
}

pub(super) struct JobTool {
    pub sessions: Arc<Sessions>,
    pub bash: Arc<dyn Tool>,
}

impl JobTool {
    /// A job may be a shell, so its input is put before the gates as a command would be that runs
    /// where the job does.
    pub async fn judge_input(&self, call: &ToolGate, run: &Run) -> Result<Verdict, BoxError> {
        if call.name != NAME || call.read_only {
            return Ok(Verdict::Pass);
        }
        let args: Args = ConfigError::parse(&call.args)?;
        let session = self.sessions.get(run);
        let Some(job) = args.id().and_then(|id| session.jobs.get(id).ok()) else {
            run.cannot_replay("the job is gone");
            return Ok(Verdict::Pass);
        };
        let mut reasons = Vec::new();
        if !job.is_confined {
            reasons.push(format!("job {} runs outside the sandbox", job.id));
        }
        let mut asks = Vec::new();
        if let Some(input) = args.input().filter(|text| !text.trim().is_empty()) {
            let mut command = json!({ "command": input });
            if !job.is_confined {
                command["unconfined"] = true.into();
            }
            let effects = self.bash.effects(&command, run).await?;
            asks = match run.recheck(&*self.bash, command, effects).await {
                Ok(asks) => asks,
                Err(denial) => return Ok(Verdict::deny(denial.to_string())),
            };
        }
        reasons.extend(asks.iter().map(|ask| ask.reason.clone()));
        if reasons.is_empty() {
            return Ok(Verdict::Pass);
        }
        let mut question = Question::new(reasons.join("; "));
        if asks.iter().any(|ask| ask.human_only) {
            question = question.human_only();
        }
        if asks.iter().any(|ask| ask.dangerous) {
            question = question.dangerous();
        }
        Ok(question.into())
    }
}

#[async_trait]
impl Tool for JobTool {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Get a background job's new output, write to it or stop it. With no id, list the jobs."
    }

    fn parameters(&self) -> Value {
        json!({
            "type": "object",
            "properties": {
                "id": { "type": "integer" },
                "wait": { "type": "number", "description": "Seconds to wait for its end" },
                "until": { "type": "string", "description": "Or for this output" },
                "input": { "type": "string", "description": "A line to send" },
                "close_input": { "type": "boolean" },
                "stop": { "type": "boolean" },
            },
            "additionalProperties": false,
        })
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::new(ToolKind::RunsCommands)
            .title("Job")
            .summary("{id} {input}")
    }

    fn read_only(&self, args: &Value) -> bool {
        ConfigError::parse::<Args>(args).is_ok_and(|args| !args.writes())
    }

    fn enabled(&self, run: &Run) -> bool {
        self.bash.enabled(run)
    }

    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let args: Args = ConfigError::parse(args)?;
        let id = args.id().filter(|_| args.writes());
        let Some(job) = id.and_then(|id| self.sessions.get(run).jobs.get(id).ok()) else {
            return Ok(Effects::default());
        };
        let input = args.input().unwrap_or("(the end of the input)");
        let preview = format!("To `{}`:\n{input}", job.line);
        // After a restart of Tenon, the number may be another job's.
        Ok(Effects::default().preview(preview).revision(&job.line))
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let args: Args = ConfigError::parse(&args)?;
        let shell = run.host().service::<Shell>();
        let shell = shell.ok_or("`job` needs the workspace extension")?;
        let session = self.sessions.get(&run);
        let time_to_wait = args.time_to_wait(&shell);
        let stops = args.stop == Some(true);
        let Some(id) = args.id() else {
            let list = session.jobs.list();
            if stops || !time_to_wait.is_zero() {
                return Err(format!("give the `id` of a job.\n{list}").into());
            }
            return Ok(list.into());
        };
        let job = session.jobs.get(id)?;
        if args.writes() {
            if !job.is_running() {
                return Err(format!("job {id} has ended, and was sent nothing").into());
            }
            let mut line = args.input().unwrap_or_default().to_owned();
            if !line.is_empty() && !line.ends_with('\n') {
                line.push('\n');
            }
            job.write(&line, args.close_input == Some(true)).await?;
        }
        job.wait(time_to_wait, args.until()).await;
        if stops {
            job.stop();
            job.wait(shell.max_timeout, None).await;
        }
        session.report_connections(&run);
        Ok(job.read(&run))
    }
}
