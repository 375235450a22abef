//! Builds the setup, the config and the agent from the command line's flags.

use std::sync::Arc;

use tenon_agent::{
    Agent, Ask, BoxError, Event, Extension, Installer, RunOptions, Session, Store, User,
    point::{Approval, ApprovalReply},
    setup::{Because, Config, Folders, Setup, SetupError, Standing},
    store::SessionSummary,
};
use tenon_text::one_line;

use crate::{
    args::{Approve, Common},
    exit::Failure,
    interactive::{MENTIONS, TYPED_COMMAND},
    interrupt::Interrupt,
    terminal::{self, Style, ask, notices},
};

const APPROVE_FLAG: &str = "approve-flag";
/// Reserved names: some commands add extensions with these names to the agent.
pub const RESERVED_NAMES: [&str; 4] = [APPROVE_FLAG, MENTIONS, TYPED_COMMAND, "temporal"];

/// The setup for the working folder.
pub fn plain_setup(common: &Common) -> Result<Setup, Failure> {
    let no_folder = |error| Failure::usage(format!("cannot find the working folder: {error}"));
    let folder = std::env::current_dir().map_err(no_folder)?;
    if folder.to_str().is_none() {
        let why = format!("the path of the working folder, {folder:?}, is not valid Unicode");
        return Err(Failure::usage(why));
    }
    let setup = Setup::new(folder, Folders::from_env()?).trust(common.trust);
    #[cfg(feature = "local")]
    let setup = setup.on_progress(terminal::progress::bar());
    Ok(setup)
}

/// As [`plain_setup`], and prints hook failures that happen outside any run.
pub fn setup(common: &Common) -> Result<Setup, Failure> {
    // A run's own failures are printed with its other events.
    Ok(on_hook_failure(plain_setup(common)?, false, terminal::warn))
}

/// Passes `show` the hook failures that belong to a session, or those that do not.
pub fn on_hook_failure(
    setup: Setup,
    in_session: bool,
    show: impl Fn(String) + Clone + Send + Sync + 'static,
) -> Setup {
    setup.also(move |agent| {
        let show = show.clone();
        agent.observe(&["hook_failed"], move |observed| {
            let has_session = observed.run.iter().any(|run| !run.session.is_empty());
            if let Event::HookFailed(failure) = &*observed.event
                && has_session == in_session
            {
                show(failure.to_string());
            }
            Ok(())
        })
    })
}

/// As [`with_approval`], and prints extensions' notices.
pub fn with_prompts(setup: Setup, approve: Approve) -> Setup {
    with_approval(setup, approve).also(|agent| {
        agent.observe(&["user_notice"], |observed| {
            if let Event::UserNotice(notice) = &*observed.event {
                let colour = terminal::takes_colour(&std::io::stderr());
                for row in notices::rows(notice, usize::MAX) {
                    terminal::note(&row.render(colour));
                }
            }
            Ok(())
        })
    })
}

/// Answers the calls that need approval as `--approve` says.
pub fn with_approval(setup: Setup, approve: Approve) -> Setup {
    setup.also(move |mut agent| {
        if approve != Approve::Ask {
            agent = agent.with(ApproveFlag(approve));
        }
        if approve != Approve::None && terminal::can_ask() {
            agent = agent.approver(async |request| ask::approval(&request).await);
        }
        agent
    })
}

struct ApproveFlag(Approve);

impl Extension for ApproveFlag {
    fn name(&self) -> &str {
        APPROVE_FLAG
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let approve = self.0;
        ext.on(async move |call: &Approval| {
            // An allow rule answers a tool's own question, so that is never put to anyone.
            let is_allowed = call.approved && call.asks.iter().all(|ask| ask.by == Ask::BY_TOOL);
            let why = "it needs approval, and the run has `--approve none`";
            Ok(match approve {
                Approve::All => Some(ApprovalReply::approve()),
                _ if is_allowed => None,
                _ => Some(ApprovalReply::deny(why)),
            })
        });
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
            Err(error) if ask_to_trust_again(setup, &error).await? => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Asks whether to trust a project that has changed. Returns whether it is now trusted.
async fn ask_to_trust_again(setup: &Setup, error: &SetupError) -> Result<bool, Failure> {
    let SetupError::ProjectChanged { root, files, .. } = error else {
        return Ok(false);
    };
    if !terminal::can_ask() {
        return Ok(false);
    }
    // Hashed before the question, so that a later change is not trusted with it.
    let project = setup.project_at(root);
    if project.files()?.is_empty() && project.standing()? == Standing::Untrusted {
        return Ok(false);
    }
    let heading = format!("{} has changed since you trusted it:", root.display());
    terminal::note(&Style::YELLOW.paint(&heading));
    for file in files {
        terminal::note(&format!("  {}", one_line(file, 200)));
    }
    let trusted = ask::yes_or_no("Trust it as it is now?").await == Some(true);
    if trusted {
        project.trust()?;
    }
    Ok(trusted)
}

/// Reads the config and builds the agent, unless a signal comes first.
pub async fn agent(setup: &Setup, interrupt: &Interrupt) -> Result<Agent, Failure> {
    let config = interrupt.or_cancel(config(setup)).await??;
    Ok(interrupt.or_cancel(config.build()).await??)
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

/// Awaits `work`, and then shuts the agent's extensions down.
pub async fn then_shut_down<T>(agent: &Agent, work: impl Future<Output = T>) -> T {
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
