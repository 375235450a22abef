//! What `tenon serve` and `tenon worker` share: their agent, their start and their end.

use std::path::PathBuf;

use tenon_agent::{
    BoxError,
    serving::Refusal,
    setup::{Setup, SetupError},
    temporal::{Settings, Temporal, bundled},
};

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Signals,
    launch, terminal,
};

#[derive(clap::Args)]
pub struct AgentFlags {
    /// The model for messages that name none
    #[arg(long, value_name = "PRESET|PROVIDER/NAME")]
    model: Option<String>,
    /// Use the agent that this file describes
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
}

impl AgentFlags {
    /// Also gives `[ext.temporal]`.
    pub fn setup(self, common: &Common) -> Result<(Setup, Option<Settings>), Failure> {
        #[cfg(unix)]
        allow_many_files();
        let mut setup = launch::plain_setup(common)?.model(self.model);
        if let Some(file) = self.agent {
            setup = setup.agent_file(file);
        }
        let config = setup.read()?;
        launch::name_the_model(&config, &setup);
        Ok((setup, config.query("temporal", bundled::settings)?))
    }
}

pub async fn connect(settings: Settings, signals: &mut Signals) -> Result<Temporal, Failure> {
    let connecting = async { Ok(Temporal::connect(settings).await?) };
    start(connecting, signals).await
}

/// Waits for one step of the start, unless a signal comes first.
pub async fn start<T>(
    step: impl Future<Output = Result<T, BoxError>>,
    signals: &mut Signals,
) -> Result<T, Failure> {
    let started = tokio::select! {
        started = step => started,
        () = signals.next() => return Err(Failure::interrupted()),
    };
    started.map_err(|error| match error.downcast::<SetupError>() {
        Ok(error) => Failure::from(*error),
        Err(error) => match error.downcast_ref::<Refusal>() {
            Some(refusal) if !refusal.kind().is_callers_fault() => Failure::failed(error),
            _ => Failure::usage(error),
        },
    })
}

/// Returns at the first signal. A second ends the program.
pub async fn stop(mut signals: Signals) {
    signals.next().await;
    terminal::inform("Stopping once the runs have ended. A second signal stops at once.");
    tokio::spawn(async move {
        signals.next().await;
        std::process::exit(Exit::Interrupted as i32);
    });
}

/// The server admits only as many runs as it has files for.
#[cfg(unix)]
fn allow_many_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(1 << 16);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::debug!("cannot raise the limit on open files: {error}");
        }
    }
}
