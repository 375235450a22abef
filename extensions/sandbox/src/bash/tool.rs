//! The tool `bash`, in the place of the workspace extension's.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_confine::Command;
use tenon_core::{
    BoxError, ConfigError, Effects, Output, Res, Run, Tool, ToolProfile, async_trait,
    point::{ToolGate, Verdict},
    schema_of,
};
use tenon_kit::{
    budget::note,
    mode::is_read_only,
    shell::{self, Cleanup, CommandSlots},
    tree::Tree,
};

use super::{
    Shell,
    launch::Launch,
    reach::{Reach, Request},
    variables_of,
};
use crate::{Isolation, blocking, jobs, network};

const NAME: &str = "bash";
/// Older exceptions are found again: files may have been made while a person was being asked.
const MAX_AGE: Duration = Duration::from_secs(1);
/// What programs say when the sandbox refuses them.
const REFUSAL_MESSAGES: [&str; 4] = [
    "permission denied",
    "not permitted",
    "read-only file system",
    "resource busy",
];
/// What they say with no network at all.
const OFFLINE_MESSAGES: [&str; 3] = ["could not resolve", "name resolution", "couldn't connect"];
const ADVICE: &str = "If the sandbox refused this and it is needed, call again with `unconfined: true` to ask the user.";
const READ_ONLY_ADVICE: &str = "The session is in read-only mode, which only the user can leave.";
const MAX_NOTES: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    command: String,
    /// In seconds.
    timeout: Option<f64>,
    /// Keep it running as a job.
    background: Option<bool>,
    /// Hosts to ask the user for.
    hosts: Option<Vec<String>>,
    /// Run outside the sandbox. The user must approve.
    unconfined: Option<bool>,
}

/// What was found for a call before its gates.
#[derive(Default)]
struct Judged {
    reach: Option<(Reach, Instant)>,
    /// Why the sandbox itself asks.
    question: Option<String>,
    only_reads: bool,
}

pub(super) struct Bash(pub Arc<Shell>);

/// A gate rather than the tool's own request, which an allow rule for the command would answer.
pub(super) fn judge(call: &ToolGate, run: &Run) -> Verdict {
    if call.name != NAME {
        return Verdict::Pass;
    }
    if call.args["unconfined"] == true {
        return Verdict::ask("it would run outside the sandbox");
    }
    let judged = run.scratch::<Mutex<Judged>>();
    let mut judged = judged.lock();
    judged.only_reads = call.only_reads == Some(true);
    judged.question.clone().map_or(Verdict::Pass, Verdict::ask)
}

impl Bash {
    /// The command, and how to confine it unless it is not to be.
    async fn request(
        &self,
        args: &Args,
        run: &Run,
    ) -> Result<(Command, Option<Request>), BoxError> {
        let command = settings(run)?.command(run, &args.command)?;
        if args.unconfined == Some(true) {
            return Ok((command, None));
        }
        let folder = run.folder().canonicalize();
        let isolation = if folder.is_ok_and(|folder| folder.parent().is_none()) {
            Isolation::None("the working folder is the whole file system".into())
        } else {
            self.0.isolation().await?
        };
        let has_view = match isolation {
            Isolation::Full => true,
            Isolation::Partial(why) => {
                self.say_once(run, &why, "commands are confined in part, and ask first");
                false
            }
            Isolation::None(why) if self.0.is_required => {
                return Err(format!("Nothing was run, because {why}.").into());
            }
            Isolation::None(why) => {
                self.say_once(run, &why, "commands are not confined, and ask first");
                return Ok((command, None));
            }
        };
        let (command, variables) = variables_of(command);
        let is_read_only = is_read_only(run).await;
        let asks_for_hosts = args.hosts.as_ref().is_some_and(|hosts| !hosts.is_empty());
        let open_network = self.0.has_open_network() || asks_for_hosts && !has_view;
        let request = Request {
            line: Some(args.command.clone()),
            variables,
            is_read_only,
            has_view,
            open_network: open_network && !is_read_only,
        };
        Ok((command, Some(request)))
    }

    fn say_once(&self, run: &Run, why: &str, consequence: &str) {
        if !run.is_replay() && !self.0.has_said_why.swap(true, Ordering::Relaxed) {
            let why = format!("{why}; `tenon doctor` says how to change that");
            run.report_failure("confining the shell", why, consequence, "");
        }
    }

    /// Why a confined call must ask whatever the rules allow, if it must.
    async fn question(&self, reach: &Reach) -> Result<Option<String>, BoxError> {
        if reach.request.open_network && !self.0.has_open_network() {
            let why = "this system cannot filter by host, so it could reach the whole network";
            return Ok(Some(why.into()));
        }
        let roots = reach
            .write
            .iter()
            .filter(|root| reach.request.has_view && root.is_dir());
        let roots: Vec<_> = roots.cloned().collect();
        let unwatched = move || {
            roots.iter().find_map(|root| {
                let error = Tree::of(root).named(&[]).err()?;
                Some(format!(
                    "the sandbox cannot check what it makes in `{}`: {error}",
                    root.display()
                ))
            })
        };
        blocking(unwatched).await
    }
}

#[async_trait]
impl Tool for Bash {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Run a shell command in a sandbox. Each call starts anew in the working folder, with no \
         input. It can write that folder, use git, and reach allowed hosts. /tmp, ~ and localhost \
         are the sandbox's own, and other tools do not see them."
    }

    fn parameters(&self) -> Value {
        let mut schema = schema_of::<Args>();
        // Some providers refuse `double`.
        if let Some(timeout) = schema["properties"]["timeout"].as_object_mut() {
            timeout.shift_remove("format");
        }
        schema
    }

    fn profile(&self) -> ToolProfile {
        shell::Shell::profile()
    }

    fn overrides(&self) -> bool {
        true
    }

    fn enabled(&self, run: &Run) -> bool {
        settings(run).is_ok_and(|settings| settings.is_offered(run))
    }

    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let args: Args = ConfigError::parse(args)?;
        let hosts = network::hosts(args.hosts.as_deref().unwrap_or_default())?;
        let mut effects = Effects::default().preview(&args.command);
        let mut judged = Judged::default();
        effects.open_network = true;
        if let (_, Some(request)) = self.request(&args, run).await? {
            effects.confined = true;
            effects.open_network = request.open_network;
            if !self.0.has_open_network() {
                effects.hosts = hosts;
            }
            let reach = Reach::find(&self.0, run, request).await?;
            judged.question = self.question(&reach).await?;
            judged.reach = Some((reach, Instant::now()));
        }
        *run.scratch::<Mutex<Judged>>().lock() = judged;
        Ok(effects)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let args: Args = ConfigError::parse(&args)?;
        let is_job = args.background == Some(true);
        let _slot = CommandSlots::wait_for_one(&run).await;
        let (command, request) = self.request(&args, &run).await?;
        if args.unconfined == Some(true) && is_read_only(&run).await {
            return Err("Nothing leaves the sandbox in read-only mode.".into());
        }
        if request.as_ref().is_none_or(|request| request.open_network) {
            run.mark_outside();
        }
        let has_view = request.as_ref().map(|request| request.has_view);
        let mut spared = Vec::new();
        let launch = match request {
            Some(request) => {
                let judged = std::mem::take(&mut *run.scratch::<Mutex<Judged>>().lock());
                let found = judged.reach;
                let found =
                    found.filter(|(reach, at)| reach.request == request && at.elapsed() < MAX_AGE);
                let mut reach = match found {
                    Some((reach, _)) => reach,
                    None => Reach::find(&self.0, &run, request).await?,
                };
                if judged.only_reads && reach.request.has_view {
                    reach.only_read();
                }
                spared = reach.spare_irreplaceable(&run).await?;
                let hosts = network::hosts(args.hosts.as_deref().unwrap_or_default())?;
                self.0.launch(&run, command, reach, &hosts, is_job).await?
            }
            None => Launch {
                command,
                access: None,
                cleanup: Cleanup::default(),
            },
        };
        if is_job {
            let start = jobs::Start {
                line: args.command,
                command: launch.command,
                access: launch.access,
                confined: has_view == Some(true),
                keep: launch.cleanup,
            };
            return Ok(jobs::start(&self.0.sessions, &run, start).await?);
        }
        let advice = "To keep one running, give `background: true`.";
        let settings = settings(&run)?;
        let output = settings
            .run_advising(&run, launch.command, args.timeout, advice)
            .await;
        let notes = launch.cleanup.finish().await;
        let mut output = output?;
        if let Some(has_view) = has_view {
            let advice = if is_read_only(&run).await {
                READ_ONLY_ADVICE.to_owned()
            } else if let Some(path) = spared.first() {
                let path = path.display();
                format!("What undo has no copy of, such as `{path}`, is read-only. {ADVICE}")
            } else {
                ADVICE.to_owned()
            };
            output = with_advice(output, &args.command, &notes, has_view, &advice);
        }
        Ok(match &launch.access {
            Some(access) => access.report(&run, &args.command, output),
            None => output,
        })
    }
}

fn settings(run: &Run) -> Result<Res<shell::Shell>, &'static str> {
    let settings = run.host().service::<shell::Shell>();
    settings.ok_or("`bash` needs the workspace extension")
}

/// A command that did something which was taken back has failed, whatever its exit code.
fn with_advice(
    output: Output,
    line: &str,
    notes: &[String],
    has_view: bool,
    advice: &str,
) -> Output {
    let mut text = output.content.text().into_owned();
    let lower = text.to_lowercase();
    let has_any = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let looks_outside = ["../", "~/", "$HOME", " /"]
        .iter()
        .any(|sign| line.contains(sign));
    let was_refused = has_any(&REFUSAL_MESSAGES) || looks_outside && has_any(&["no such file"]);
    let was_offline = !has_view && has_any(&OFFLINE_MESSAGES);
    if notes.is_empty() && !(output.is_error && (was_refused || was_offline)) {
        return output;
    }
    for remark in notes.iter().take(MAX_NOTES) {
        note(&mut text, remark);
    }
    if notes.len() > MAX_NOTES {
        note(
            &mut text,
            &format!("There are {} more like these.", notes.len() - MAX_NOTES),
        );
    }
    if was_offline {
        note(
            &mut text,
            "It has no network. To ask for that, call again with `hosts`.",
        );
    }
    note(&mut text, advice);
    Output::error(text)
}
