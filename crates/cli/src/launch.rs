//! From the flags to an agent.

use std::sync::Arc;

use tenon_agent::{
    Agent, BoxError, Event, Extension, Installer, RunOptions, Session, Store, User,
    point::{Approval, ApprovalReply},
    setup::{Because, Config, Folders, Project, Setup, SetupError},
    store::SessionSummary,
};

use crate::{
    args::{Approve, Common},
    exit::Failure,
    terminal::{self, Style, ask},
};

/// Names that no extension may take, since this program uses them for some commands.
pub const OWN_EXTENSIONS: [&str; 3] = ["approve-flag", "mentions", "temporal"];

/// For the working folder.
pub fn plain_setup(common: &Common) -> Result<Setup, Failure> {
    let lost = |error| Failure::usage(format!("cannot find the working folder: {error}"));
    let folder = std::env::current_dir().map_err(lost)?;
    if folder.to_str().is_none() {
        let why = format!("the path of the working folder, {folder:?}, is not valid Unicode");
        return Err(Failure::usage(why));
    }
    let setup = Setup::new(folder, Folders::from_env()?).trust(common.trust);
    #[cfg(feature = "local")]
    let setup = setup.on_progress(terminal::progress::bar());
    Ok(setup)
}

/// The same, and shows the failures that happen outside any run.
pub fn setup(common: &Common) -> Result<Setup, Failure> {
    Ok(plain_setup(common)?.also(|agent| {
        agent.observe(&["hook_failed"], |observed| {
            // A run's own failures are shown in their place among its events.
            let is_unshown = observed
                .run
                .as_ref()
                .is_none_or(|run| run.session.is_empty());
            if let (Event::HookFailed(failure), true) = (&*observed.event, is_unshown) {
                terminal::warn(failure);
            }
            Ok(())
        })
    }))
}

/// As [`approving`], and puts MCP servers' questions to the person at the terminal.
pub fn answering(setup: Setup, approve: Approve) -> Setup {
    approving(setup, approve).also(|agent| {
        if terminal::is_attended() {
            agent.provide(terminal::elicit::plain())
        } else {
            agent
        }
    })
}

/// Has `approve` answer the calls that need approval.
pub fn approving(setup: Setup, approve: Approve) -> Setup {
    setup.also(move |mut agent| {
        if approve != Approve::Ask {
            agent = agent.with(ApproveFlag(approve));
        }
        if approve != Approve::None && terminal::is_attended() {
            agent = agent.approver(async |request| ask::approval(&request).await);
        }
        agent
    })
}

struct ApproveFlag(Approve);

impl Extension for ApproveFlag {
    fn name(&self) -> &str {
        "approve-flag"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let reply = match self.0 {
            Approve::All => ApprovalReply::approve(),
            _ => ApprovalReply::deny("it needs approval, and the run has `--approve none`"),
        };
        ext.on(async move |_: &Approval| Ok(reply.clone()));
        Ok(())
    }
}

/// Reads the config and shows its warnings. In a terminal, a changed project can be trusted again.
pub async fn config(setup: &Setup) -> Result<Config, Failure> {
    loop {
        match setup.read() {
            Ok(config) => {
                config.warnings().iter().for_each(terminal::warn);
                return Ok(config);
            }
            Err(error) if trusted_again(setup, &error).await? => {}
            Err(error) => return Err(error.into()),
        }
    }
}

async fn trusted_again(setup: &Setup, error: &SetupError) -> Result<bool, Failure> {
    let (SetupError::ProjectChanged { root, files, .. }, true) = (error, terminal::is_attended())
    else {
        return Ok(false);
    };
    // Hashed before the question, so that a later change is not trusted with it.
    let project = Project::at(root, setup.folders());
    if project.files()?.is_empty() && project.standing()? == tenon_agent::setup::Standing::Untrusted
    {
        return Ok(false);
    }
    let heading = format!("{} has changed since you trusted it:", root.display());
    terminal::note(&Style::Warning.paint(&heading));
    files
        .iter()
        .for_each(|file| terminal::note(&format!("  {}", terminal::line(file, 200))));
    let trusted = ask::yes_or_no("Trust it as it is now?").await == Some(true);
    if trusted {
        project.trust()?;
    }
    Ok(trusted)
}

/// The store alone, for commands that only look at it.
pub fn store(setup: &Setup) -> Result<Arc<dyn Store>, Failure> {
    Ok(setup.clone().skip_changed().read()?.store()?)
}

/// The stored session `id`.
pub async fn session(store: &(dyn Store + 'static), id: &str) -> Result<SessionSummary, Failure> {
    Session::check_id(id)?;
    let unknown = || Failure::usage(format!("there is no session `{id}`: see `tenon sessions`"));
    store.session(id).await?.ok_or_else(unknown)
}

/// Whoever is at this machine's command line is one user, whatever their login.
pub fn options(setup: &Setup) -> RunOptions {
    let mut options = RunOptions::default();
    options.user = User::new("local").with_role("admin");
    options.channel = Some("cli".into());
    options.folder = Some(setup.folder().to_owned());
    options
}

/// Does `work`, and then lets the agent's extensions end.
pub async fn then_unload<T>(agent: &Agent, work: impl Future<Output = T>) -> T {
    let result = work.await;
    agent.shutdown().await;
    result
}

/// Says which model was chosen, unless the user chose it.
pub fn name_the_model(config: &Config, setup: &Setup) {
    let model = config.model();
    let text = match model.because {
        Because::Variable(name) => format!("Model: {}, because {name} is set.", model.preset),
        Because::NothingElse => format!(
            "Model: the built-in {}, because no model or key is set. It is small, and only for trying Tenon out.\n\
             For a stronger one, set a key such as OPENAI_API_KEY, ANTHROPIC_API_KEY or DEEPSEEK_API_KEY, \
             pass --model ollama/NAME, or name one in {}.",
            built_in_model(),
            setup.folders().config.join("config.toml").display()
        ),
        _ => return,
    };
    terminal::inform(&text);
}

fn built_in_model() -> &'static str {
    #[cfg(feature = "local")]
    return tenon_agent::local::DEFAULT_MODEL
        .split('@')
        .next()
        .unwrap_or_default();
    #[cfg(not(feature = "local"))]
    "model"
}
