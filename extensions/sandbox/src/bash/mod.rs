//! `bash`, confined to the workspace.

mod confinement;
mod placeholders;

use std::sync::Arc;

use confinement::Confinement;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{
    BoxError, ConfigError, Effects, Installer, Output, Run, Tool, ToolProfile, async_trait,
    point::{ToolGate, Verdict},
    schema_of,
};
use tenon_kit::{budget::note, shell::Shell};

use crate::{Shared, blocking, private_folder::TemporaryFolder};

const NAME: &str = "bash";
/// What programs say when the sandbox refuses them.
const REFUSAL_MESSAGES: [&str; 7] = [
    "permission denied",
    "not permitted",
    "read-only file system",
    "resource busy",
    "could not resolve",
    "name resolution",
    "couldn't connect",
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    command: String,
    /// In seconds.
    timeout: Option<f64>,
    /// Run outside the sandbox. The user must approve.
    unconfined: Option<bool>,
}

struct Bash {
    shared: Arc<Shared>,
    description: String,
}

pub(crate) fn install(ext: &mut Installer, shared: Arc<Shared>) {
    let network = match shared.settings.bash_network {
        Some(true) => "",
        _ => ", with no network",
    };
    let description = format!(
        "Run a shell command in a sandbox. Each call starts anew in the working folder, with no \
         input. It is confined to that folder and $TMPDIR{network}, and .git is read-only."
    );
    ext.tool(Bash {
        shared,
        description,
    });
    // A gate rather than the tool's own request, which an allow rule for the command would answer.
    ext.on(async |call: &ToolGate| {
        let is_unconfined = call.name == NAME && call.args["unconfined"] == true;
        Ok(is_unconfined.then(|| Verdict::ask("it would run outside the sandbox")))
    });
}

#[async_trait]
impl Tool for Bash {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        &self.description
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
        Shell::profile()
    }

    fn overrides(&self) -> bool {
        true
    }

    fn enabled(&self, run: &Run) -> bool {
        run.host()
            .service::<Shell>()
            .is_some_and(|shell| shell.is_offered(run))
    }

    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let args: Args = ConfigError::parse(args)?;
        if args.unconfined != Some(true) {
            Confinement::prepare(&self.shared, run).await?;
        }
        Ok(Effects::default().preview(args.command))
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let Args {
            command,
            timeout,
            unconfined,
        } = ConfigError::parse(&args)?;
        let shell = run.host().service::<Shell>();
        let shell = shell.ok_or("`bash` needs the workspace extension")?;
        let command = shell.command(&run, &command)?;
        if unconfined == Some(true) {
            return Ok(shell.run(&run, command, timeout).await?);
        }
        let confinement = Confinement::current(&self.shared, &run).await?;
        let temporary =
            TemporaryFolder::new().map_err(|e| format!("cannot make a temporary folder: {e}"))?;
        let support = confinement.support;
        let folder = temporary.path().to_owned();
        let (policy, placeholders) = blocking(move || confinement.policy(&folder)).await??;
        let command = command.env("TMPDIR", temporary.path());
        let command = command.confine(policy).using(support);
        let output = shell.run(&run, command, timeout).await?;
        blocking(move || drop((placeholders, temporary))).await?;
        Ok(with_advice(output))
    }
}

fn with_advice(output: Output) -> Output {
    let mut text = output.content.text().into_owned();
    let lower = text.to_lowercase();
    if !output.is_error || !REFUSAL_MESSAGES.iter().any(|sign| lower.contains(sign)) {
        return output;
    }
    let advice = "If the sandbox refused this and it is needed, call again with `unconfined: true` to ask the user.";
    note(&mut text, advice);
    Output::error(text)
}
