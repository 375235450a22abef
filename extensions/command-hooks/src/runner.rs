//! Picks the commands for an event, runs them side by side, and reports what they did.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_core::{BoxError, Host, Run, event::CustomEvent, model::estimate_tokens};
use tokio::sync::RwLock;

use crate::{
    answer::{Answer, exit_message},
    handler::{Event, Handler},
    launch::{Output, launch},
    sessions::{self, Sessions},
};

/// The kind of the journal's entry for one run of a command.
pub(crate) const COMMAND_RECORD: &str = "command";

/// The event `hook_message`: a command's `systemMessage`, which is for the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HookMessage {
    /// The command.
    pub command: String,
    /// What it said.
    pub text: String,
}

impl CustomEvent for HookMessage {
    const NAME: &'static str = "hook_message";
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub fail_open: bool,
    pub recheck: bool,
    /// Read by whoever finds the files.
    #[serde(rename = "user")]
    _user: bool,
}

pub(crate) struct Runner {
    pub handlers: Vec<Arc<Handler>>,
    /// The folders whose `.claude` or `.codex` the files are in.
    pub roots: Vec<PathBuf>,
    pub hidden: Vec<OsString>,
    pub settings: Settings,
    pub in_replay: bool,
    pub sessions: Sessions,
    /// Each background command holds a read lock, so taking the write lock waits for them all.
    pub background: Arc<RwLock<()>>,
}

/// A command, and the fields of its input that belong to the event.
pub(crate) struct Job {
    pub handler: Arc<Handler>,
    pub fields: Value,
}

/// One run of a command.
pub(crate) struct Execution {
    pub handler: Arc<Handler>,
    pub answer: Result<Answer, String>,
    code: Option<i32>,
    micros: u128,
}

impl Runner {
    /// The event's handlers that `applies` to. A command that several files name counts once.
    pub fn handlers(&self, event: Event, applies: impl Fn(&Handler) -> bool) -> Vec<Arc<Handler>> {
        let mut chosen: Vec<Arc<Handler>> = Vec::new();
        for handler in self.handlers.iter().filter(|h| h.event == event) {
            if applies(handler) && !chosen.iter().any(|other| other.is_same_command(handler)) {
                chosen.push(handler.clone());
            }
        }
        chosen
    }

    /// The jobs of an event that is not about a call. `subject` is what its matchers look at.
    pub fn jobs(&self, event: Event, subject: &str, fields: &Value) -> Vec<Job> {
        let handlers = self.handlers(event, |handler| handler.matcher.matches(subject));
        let job = |handler| Job {
            handler,
            fields: fields.clone(),
        };
        handlers.into_iter().map(job).collect()
    }

    /// The nearest folder at or above `folder` that has one of the files.
    pub fn project(&self, folder: &Path) -> PathBuf {
        let is_root = |above: &&Path| self.roots.iter().any(|root| root == above);
        folder.ancestors().find(is_root).unwrap_or(folder).into()
    }

    /// Runs `jobs`, and journals them. `unreleased` is text that is not redacted yet: any quotation
    /// of it is cut from their errors.
    pub async fn run_and_record(
        self: &Arc<Self>,
        run: &Run,
        jobs: Vec<Job>,
        unreleased: &str,
    ) -> Result<Vec<(Arc<Handler>, Answer)>, BoxError> {
        let all = self.run_all(run, jobs).await;
        for execution in &all {
            run.record(COMMAND_RECORD, execution.record(run))?;
        }
        self.collect_answers(run, all, unreleased)
    }

    /// Whether `run` is a replay in which commands do not run. If so, it is marked incomplete.
    pub fn skips_replay(&self, run: &Run) -> bool {
        let skips_replay = run.is_replay() && !self.in_replay;
        if skips_replay {
            run.cannot_replay("command hooks run in a replay only when asked to");
        }
        skips_replay
    }

    /// Runs `jobs` side by side. Background commands are started, and are not in the result.
    pub async fn run_all(self: &Arc<Self>, run: &Run, jobs: Vec<Job>) -> Vec<Execution> {
        if jobs.is_empty() || self.skips_replay(run) {
            return Vec::new();
        }
        let folder = sessions::folder(run);
        let transcript = self.sessions.transcript(run).inspect_err(|error| {
            let error = format!("cannot write the transcript to a temporary file: {error}");
            run.report_failure("transcript", error, "`transcript_path` is null", "");
        });
        let model = run.model_info(None).map(|info| info.name);
        let mut common = common_fields(run.session(), &folder, transcript.ok().as_deref());
        common["model"] = model.unwrap_or_default().into();
        common["turn_id"] = run.id().into();
        let project = self.project(&folder);
        let (unawaited, awaited): (Vec<_>, _) =
            jobs.into_iter().partition(|j| j.handler.background);
        for job in unawaited {
            let summary = format!("{} started in the background", job.handler.title());
            let data = json!({ "summary": summary, "place": job.handler.location() });
            if let Err(error) = run.record(COMMAND_RECORD, data) {
                run.report_failure(job.handler.event.name(), error, "not journaled", "");
            }
            self.detach(run.host(), job, &common, &project).await;
        }
        let running = awaited.iter().map(|job| self.run(job, &common, &project));
        join_all(running).await
    }

    pub async fn run(&self, job: &Job, common: &Value, project: &Path) -> Execution {
        let handler = job.handler.clone();
        let started = Instant::now();
        let output = self.launch(job, common, project).await;
        Execution {
            code: output.as_ref().ok().map(|output| output.code),
            answer: output.and_then(|output| Answer::read(handler.event, &output)),
            micros: started.elapsed().as_micros(),
            handler,
        }
    }

    async fn launch(&self, job: &Job, common: &Value, project: &Path) -> Result<Output, String> {
        let mut input = common.as_object().cloned().unwrap_or_default();
        input.insert("hook_event_name".into(), job.handler.event.name().into());
        input.extend(job.fields.as_object().cloned().unwrap_or_default());
        let input = format!("{}\n", Value::Object(input));
        launch(&job.handler, project, &self.hidden, input.as_bytes()).await
    }

    async fn detach(self: &Arc<Self>, host: &Host, job: Job, common: &Value, project: &Path) {
        let runner = self.clone();
        let host = host.clone();
        let common = common.clone();
        let project = project.to_owned();
        let running = self.background.clone().read_owned().await;
        tokio::spawn(async move {
            // Its output is left out, because it would not pass the redactor.
            let why = match runner.launch(&job, &common, &project).await {
                Ok(output) if output.code == 0 => None,
                Ok(output) => Some(exit_message(output.code, "")),
                Err(why) => Some(why),
            };
            if let Some(why) = why {
                host.report(
                    job.handler.event.name(),
                    job.handler.describe_failure(&why),
                    "ignored",
                );
            }
            drop(running);
        });
    }

    /// Reports failures, and emits the messages for the user. A command that gave no answer is an
    /// error, unless the settings or the event let the run go on.
    pub fn collect_answers(
        &self,
        run: &Run,
        all: Vec<Execution>,
        unreleased: &str,
    ) -> Result<Vec<(Arc<Handler>, Answer)>, BoxError> {
        let mut answers = Vec::new();
        let mut failures = Vec::new();
        for Execution {
            handler, answer, ..
        } in all
        {
            let report = |why: &str| {
                run.report_failure(
                    handler.event.name(),
                    handler.describe_failure(why),
                    "ignored",
                    unreleased,
                );
            };
            let answer = match answer {
                Ok(answer) => answer,
                Err(why) if self.settings.fail_open || handler.event == Event::SessionStart => {
                    report(&why);
                    Answer::default()
                }
                Err(why) => {
                    failures.push(handler.describe_failure(&why));
                    continue;
                }
            };
            answer.warning.iter().for_each(|why| report(why));
            if let Some(text) = answer.message.clone() {
                let command = handler.label();
                run.emit(&HookMessage { command, text })?;
            }
            answers.push((handler, answer));
        }
        if failures.is_empty() {
            Ok(answers)
        } else {
            let advice = "Mend the hook, or set `fail_open = true` in [ext.command-hooks]";
            Err(format!("{}. {advice}", failures.join("; ")).into())
        }
    }
}

impl Execution {
    pub fn record(&self, run: &Run) -> Value {
        let summary = self
            .answer
            .as_ref()
            .map_or_else(|_| "failed".into(), Answer::summary);
        // The core already counts the tokens that are added through `context` and `go_on`.
        let is_counted = matches!(self.handler.event, Event::SessionStart | Event::Stop);
        let context = self.answer.iter().find_map(|it| it.context.as_deref());
        json!({
            "summary": format!("{} {summary}", self.handler.title()),
            "event": self.handler.event.name(),
            "command": self.handler.label(),
            "place": self.handler.location(),
            "call": run.call_id(),
            "exit_code": self.code,
            "tokens": context.filter(|_| !is_counted).map(estimate_tokens),
            "micros": u64::try_from(self.micros).unwrap_or(u64::MAX),
        })
    }
}

impl Handler {
    fn title(&self) -> String {
        format!("{} `{}`", self.event.name(), self.label())
    }

    pub(crate) fn describe_failure(&self, why: &str) -> String {
        format!("`{}` ({}): {why}", self.label(), self.location())
    }

    /// `reason`, or if that is empty, a sentence that names the hook.
    pub(crate) fn reason_or_default(&self, reason: &str) -> String {
        match reason {
            "" => format!("the hook `{}` gave no reason", self.label()),
            _ => reason.to_owned(),
        }
    }
}

pub(crate) fn common_fields(session: &str, folder: &Path, transcript: Option<&Path>) -> Value {
    json!({
        "session_id": session,
        "transcript_path": transcript.map(Path::to_string_lossy),
        "cwd": folder.to_string_lossy(),
        "permission_mode": "default",
    })
}

/// The reasons that `pick` finds in the answers, a line each.
pub(crate) fn reasons(
    answers: &[(Arc<Handler>, Answer)],
    pick: impl Fn(&Answer) -> &Option<String>,
) -> Option<String> {
    let mut found: Vec<String> = Vec::new();
    for (handler, answer) in answers {
        let reason = pick(answer)
            .as_deref()
            .map(|why| handler.reason_or_default(why));
        found.extend(reason.filter(|reason| !found.contains(reason)));
    }
    (!found.is_empty()).then(|| found.join("\n"))
}
