//! A session that an editor has open, and its agent.

mod run;

use std::{
    cell::RefCell,
    sync::{Arc, Weak},
};

use agent_client_protocol::{
    Error,
    v1::schema::{
        AvailableCommand, AvailableCommandsUpdate, ConfigOptionUpdate, CurrentModeUpdate,
        SessionUpdate,
    },
};
use tenon_agent::{
    Agent, ApprovalRequest, CancellationToken, RunOptions, Session,
    setup::{Reloader, Setup},
};
use tenon_kit::answers::Answers;
use tenon_runtime::Answer;

use crate::{
    OnTyped, Program,
    editor::Editor,
    replay::replay,
    requests::{failed, invalid},
    settings::{self, CONTINUE, DEFAULT, MODE, MODEL, READ_ONLY, Settings},
};

const NEEDS_PERMISSIONS: &str =
    "read-only mode needs the `permissions` extension, which is disabled";

pub(crate) struct OpenSession<'a> {
    program: &'a dyn Program,
    editor: Arc<Editor>,
    setup: Setup,
    on_typed: OnTyped,
    /// Held for the whole of a prompt, so that the next one waits.
    reloader: tokio::sync::Mutex<Reloader>,
    closed: CancellationToken,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// As the editor knows them.
    settings: Settings,
    commands: Vec<AvailableCommand>,
    /// The preset that was chosen in the editor, or that the session has kept.
    model: Option<String>,
    /// Cancels the prompts so far. Later ones get a new token.
    cancelled: CancellationToken,
    /// The config's warnings that have been shown.
    warned: Vec<String>,
    /// The question that the next prompt answers.
    unanswered: Option<ApprovalRequest>,
}

/// The agent holds the editor weakly, since the editor holds the agent.
fn connect(setup: Setup, editor: Weak<Editor>) -> Setup {
    setup.also(move |agent| {
        let observing = editor.clone();
        let asking = editor.clone();
        let agent = agent.observe(&["hook_failed", "user_notice"], move |observed| {
            observing
                .upgrade()
                .inspect(|editor| editor.observe(&observed.event));
            Ok(())
        });
        agent.approver(move |request| {
            let editor = asking.upgrade();
            async move {
                match editor?.ask(&request).await {
                    Answer::Decided(decision) => Some(decision),
                    _ => None,
                }
            }
        })
    })
}

impl<'a> OpenSession<'a> {
    pub async fn open(
        program: &'a dyn Program,
        editor: Editor,
        setup: Setup,
        closed: CancellationToken,
    ) -> Result<Self, Error> {
        let editor = Arc::new(editor);
        let (setup, on_typed) = program.with_mentions(setup);
        let setup = connect(setup, Arc::downgrade(&editor));
        let reloader = Reloader::start(setup.clone()).await.map_err(failed)?;
        let state = State {
            cancelled: closed.child_token(),
            ..State::default()
        };
        let session = Self {
            program,
            editor,
            setup,
            on_typed,
            reloader: reloader.into(),
            closed,
            state: state.into(),
        };
        match session.begin().await {
            Ok(()) => Ok(session),
            Err(error) => {
                session.close().await;
                Err(error)
            }
        }
    }

    async fn begin(&self) -> Result<(), Error> {
        let reloader = self.reloader.lock().await;
        let session = self.adopt(&reloader);
        if self.program.starts_read_only() {
            self.store_mode(session.agent(), true).await?;
        }
        let latest = session
            .agent()
            .store()
            .last_run(session.id())
            .await
            .map_err(failed)?;
        if let Some(start) = latest.filter(|_| self.options(&reloader).model.is_none()) {
            let kept = reloader.config().kept_model(&start);
            let kept = kept.filter(|model| session.agent().can_keep(model));
            self.state.borrow_mut().model = kept.map(str::to_owned);
        }
        let settings = self.read_settings(&reloader).await?;
        self.state.borrow_mut().settings = settings;
        let stored = session.agent().store().session(session.id()).await;
        let Some(stored) = stored.map_err(failed)? else {
            return Ok(());
        };
        replay(&self.editor, &session).await.map_err(failed)?;
        let digest = stored.digest;
        if !digest.approvals.is_empty() || digest.run.is_some() && digest.outcome.is_none() {
            self.editor.remark(&format!(
                "The last run has not ended. /{CONTINUE} goes on with it."
            ));
        }
        Ok(())
    }

    fn options(&self, reloader: &Reloader) -> RunOptions {
        let mut options = self.program.options(&self.setup, reloader.config());
        options.attended = true;
        options.channel = Some("acp".into());
        if !reloader.config().is_fixed(&["model"]) {
            options.model = self.state.borrow().model.clone().or(options.model);
        }
        options
    }

    /// Makes the reloader's agent the current one.
    fn adopt(&self, reloader: &Reloader) -> Session {
        let options = self.options(reloader);
        *self.editor.current.lock() = Some((reloader.agent().clone(), options.clone()));
        reloader
            .agent()
            .session(&self.editor.session)
            .options(options)
    }

    async fn read_settings(&self, reloader: &Reloader) -> Result<Settings, Error> {
        let agent = reloader.agent();
        let id = &self.editor.session;
        let is_read_only = match Answers::of(agent) {
            Some(answers) => answers.is_read_only(id).await.map_err(failed)?,
            None if self.settings().is_read_only => return Err(failed(NEEDS_PERMISSIONS)),
            None => false,
        };
        let model = self.options(reloader).model;
        Ok(Settings {
            is_read_only,
            model: model.unwrap_or_else(|| agent.default_preset().to_owned()),
            models: reloader.config().usable_models(),
        })
    }

    pub fn settings(&self) -> Settings {
        self.state.borrow().settings.clone()
    }

    fn announce(&self, settings: Settings) {
        let old = std::mem::replace(&mut self.state.borrow_mut().settings, settings.clone());
        if old.is_read_only != settings.is_read_only {
            self.editor
                .send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                    settings.mode(),
                )));
        }
        if old != settings {
            self.editor
                .send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(
                    settings.options(),
                )));
        }
    }

    /// Sends the commands if they have changed. Some, such as MCP servers' prompts, come late.
    pub fn announce_commands(&self) {
        let commands = self.editor.agent().map(|agent| settings::commands(&agent));
        let known = &mut self.state.borrow_mut().commands;
        if let Some(commands) = commands.filter(|commands| commands != known) {
            known.clone_from(&commands);
            self.editor.send(SessionUpdate::AvailableCommandsUpdate(
                AvailableCommandsUpdate::new(commands),
            ));
        }
    }

    /// A mode holds from the next call on, even within a run; a model from the next prompt.
    pub async fn set(&self, option: &str, value: &str) -> Result<(), Error> {
        let agent = self
            .editor
            .agent()
            .ok_or_else(|| failed("the session is closed"))?;
        let mut settings = self.settings();
        match (option, value) {
            (MODE, DEFAULT | READ_ONLY) => {
                settings.is_read_only = value == READ_ONLY;
                self.store_mode(&agent, settings.is_read_only).await?;
            }
            (MODEL, _)
                if value == settings.model || settings.models.iter().any(|it| it == value) =>
            {
                agent.model(value).map_err(invalid)?;
                value.clone_into(&mut settings.model);
                self.state.borrow_mut().model = Some(value.to_owned());
            }
            _ => return Err(invalid(format!("there is no {option} `{value}`"))),
        }
        self.announce(settings);
        Ok(())
    }

    async fn store_mode(&self, agent: &Agent, is_read_only: bool) -> Result<(), Error> {
        match Answers::of(agent) {
            Some(answers) => answers
                .set_read_only(&self.editor.session, is_read_only)
                .await
                .map_err(failed),
            None if is_read_only => Err(failed(NEEDS_PERMISSIONS)),
            None => Ok(()),
        }
    }

    pub fn cancel(&self) {
        let next = self.closed.child_token();
        std::mem::replace(&mut self.state.borrow_mut().cancelled, next).cancel();
    }

    pub async fn close(&self) {
        self.closed.cancel();
        let reloader = self.reloader.lock().await;
        reloader.agent().shutdown().await;
    }
}
