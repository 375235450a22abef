//! `code_interpreter`.

mod inventory;
mod language;
mod report;

use std::{io, sync::Arc, time::Duration};

use inventory::Inventory;
use language::Language;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_confine::Policy;
use tenon_core::{
    BoxError, ConfigError, Effects, Output, Run, Tool, ToolKind, ToolProfile, async_trait,
    schema_of,
};
use tenon_kit::shell::run_to_end;
use tokio::time::{Instant, sleep};

use crate::{
    CODE_INTERPRETER, Shared, blocking,
    scratch::{Scratch, ScratchFolders},
};

const OPEN_FILES: u64 = 1024;
const MEASURE_EVERY: Duration = Duration::from_millis(50);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    /// python, javascript or shell
    language: String,
    code: String,
}

pub(crate) struct Interpreter {
    shared: Arc<Shared>,
    folders: Arc<ScratchFolders>,
    description: String,
}

impl Interpreter {
    pub fn new(shared: Arc<Shared>, folders: Arc<ScratchFolders>) -> Self {
        let limits = shared.settings.limits();
        let description = format!(
            "Run code in a sandbox with no network and none of the user's files. Print what you \
             need to see. Files in its folder last for the session, variables do not; images saved \
             there are shown to you. Limits: {}, {} of memory.",
            limits.timeout, limits.memory
        );
        Self {
            shared,
            folders,
            description,
        }
    }
}

#[async_trait]
impl Tool for Interpreter {
    fn name(&self) -> &str {
        CODE_INTERPRETER
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn parameters(&self) -> Value {
        schema_of::<Args>()
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::new(ToolKind::RunsCommands)
            .title("Run code")
            .summary("{language} {code}")
    }

    fn enabled(&self, run: &Run) -> bool {
        // Outside a session no model is offered anything: a person or a program is calling.
        self.shared.settings.interpreter == Some(true)
            || run.session().is_empty()
            || !tenon_kit::small_model::serves(run)
    }

    async fn effects(&self, args: &Value, _: &Run) -> Result<Effects, BoxError> {
        Ok(Effects::default().preview(ConfigError::parse::<Args>(args)?.code))
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Args { language, code } = ConfigError::parse(&args)?;
        let language = Language::named(&language)?;
        let support = self.shared.support().await?;
        let limits = self.shared.settings.limits();
        let interpreter = language.interpreter()?;
        let scratch = Arc::new(self.folders.of(&run).await?);
        let unusable = |error: io::Error| {
            format!(
                "cannot use the scratch folder `{}`: {error}",
                scratch.root().display()
            )
        };

        let folder = scratch.clone();
        let prepared = blocking(move || {
            folder.make()?;
            let before = Inventory::take_or_reset(&folder)?.unwrap_or_default();
            Ok((before, language.command(interpreter, &code, &folder)?))
        });
        let (before, command) = prepared.await?.map_err(unusable)?;
        let policy = Policy::new()
            .read([scratch.program()])
            .write([scratch.work(), scratch.home()])
            .memory(limits.memory.0)
            .processes(limits.processes)
            .file_size(limits.file_size.0)
            .open_files(OPEN_FILES);
        let command = command.confine(policy).using(support);
        // A folder that is over its limit already can still be cleared out.
        let full = until_full(&scratch, limits.disk.0.max(before.size()));
        let finished = run_to_end(
            &run,
            command,
            limits.timeout.0,
            limits.output.0,
            Box::pin(full),
        )
        .await?;

        let folder = scratch.clone();
        let largest_image = tenon_kit::budget::largest_image(&run);
        let settled =
            blocking(move || report::finish(finished, &folder, &before, &limits, largest_image));
        Ok(settled.await?.map_err(unusable)?)
    }
}

/// Ends once the folder holds more than `room`, or cannot be measured.
async fn until_full(scratch: &Arc<Scratch>, room: u64) {
    let mut pause = MEASURE_EVERY;
    loop {
        sleep(pause).await;
        let folder = scratch.clone();
        let started = Instant::now();
        let fits = blocking(move || Inventory::take(&folder).is_ok_and(|all| all.size() <= room));
        if !fits.await.unwrap_or(false) {
            return;
        }
        pause = MEASURE_EVERY.max(started.elapsed() * 2);
    }
}
