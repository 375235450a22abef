//! `tenon` with no command: a conversation in the terminal.

mod approver;
mod clipboard;
mod commands;
mod complete;
mod composer;
mod editor;
mod export;
mod history;
mod mentions;
mod mode;
mod model;
mod outside_editor;
mod paste;
mod question;
mod reload;
mod rewind;
mod runs;
mod sessions;
mod shell;
mod status;
mod tty;
mod typed;
mod ui;

use std::io::{IsTerminal, stdin, stdout};

use approver::Approver;
use composer::Composer;
use history::History;
#[cfg(feature = "acp")]
pub use mentions::Mentions;
use status::Status;
use tenon_agent::{
    Agent, Event, RunOptions, Session,
    setup::{Reloader, Setup},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
pub use typed::TypedLine;
use ui::{Input, Ui};

use crate::{
    args::{Approve, Common},
    commands::{permissions::check_read_only, run_flags::Flags},
    exit::{Exit, Failure},
    launch,
    terminal::{
        always,
        screen::{self, LiveRegion},
        styled::Style,
        transcript::{Block, width},
    },
};

/// The extension that attaches `@file`.
pub const MENTIONS: &str = "mentions";
/// The extension that runs `!command`.
pub const TYPED_COMMAND: &str = "typed-command";

struct App {
    ui: Ui,
    setup: Setup,
    reloader: Reloader,
    approver: Approver,
    typed_line: TypedLine,
    flags: Flags,
    session: String,
    /// A reload was cancelled halfway, so the reloader no longer sees the change as new.
    must_reload: bool,
    /// A message has gone into the inbox since a run last ended.
    has_queued: bool,
    /// What is being started calls the model, as a command may not.
    needs_model: bool,
}

pub async fn run(common: &Common, mut flags: Flags) -> Result<Exit, Failure> {
    if !stdin().is_terminal() || !stdout().is_terminal() {
        let why = "there is no terminal to talk in: use `tenon run PROMPT`, or see --help";
        return Err(Failure::usage(why));
    }
    if common.json {
        return Err(Failure::usage(
            "--json is for commands: use `tenon run --json`",
        ));
    }
    flags.read_schema()?;
    let (session, setup) = flags.find_session(launch::setup(common)?).await?;
    let (sender, inputs) = unbounded_channel();
    let approver = Approver::new(sender.clone());
    let setup = connect_to_terminal(setup, &flags, approver.clone(), sender.clone());
    let typed_line = TypedLine::default();
    let line = typed_line.clone();
    let setup = setup.also(move |agent| {
        let agent = agent.with(mentions::Mentions(line.clone()));
        agent.with(shell::Shell(line.clone()))
    });
    // A changed project is asked about, and a broken one refused, before the screen is taken.
    let config = launch::config(&setup).await?;
    check_read_only(&config, flags.read_only)?;
    let reloader = Reloader::start(setup.clone()).await?;
    let history = History::open(setup.folders().data.join("history.jsonl"), !flags.no_save);
    let mut app = App {
        ui: Ui::new(
            Composer::new(history, typed_line.clone()),
            sender.clone(),
            inputs,
        ),
        session: session.unwrap_or_else(Session::new_id),
        must_reload: false,
        has_queued: false,
        needs_model: false,
        setup,
        reloader,
        approver,
        typed_line,
        flags,
    };
    app.ui.mode.is_read_only = app.flags.read_only;
    let exit = app.talk(&sender).await;
    if matches!(exit, Ok(Exit::Done)) {
        crate::commands::prune::if_due(app.agent(), app.reloader.config()).await;
    }
    app.agent().shutdown().await;
    exit
}

/// Connects the agent's questions, notices and hook failures to this terminal.
fn connect_to_terminal(
    setup: Setup,
    flags: &Flags,
    approver: Approver,
    inputs: UnboundedSender<Input>,
) -> Setup {
    let may_ask = flags.approve != Approve::None;
    let setup = launch::with_approval(flags.add_to(setup), flags.approve);
    // An observer, since a run's own events lack the failures of commands and of queued messages.
    let warnings = inputs.clone();
    let warn = move |text| _ = warnings.send(Input::Warning(text));
    launch::on_hook_failure(setup, true, warn).also(move |agent| {
        let inputs = inputs.clone();
        let agent = agent.observe(&["user_notice", "status_line"], move |observed| {
            match &*observed.event {
                Event::UserNotice(notice) => _ = inputs.send(Input::Notice(notice.clone())),
                Event::StatusLine(part) => _ = inputs.send(Input::StatusPart(part.clone())),
                _ => {}
            }
            Ok(())
        });
        let approver = approver.clone();
        agent.approver(move |request| {
            let approver = approver.clone();
            async move {
                if !may_ask {
                    return None;
                }
                approver.decide(&request).await
            }
        })
    })
}

impl App {
    async fn talk(&mut self, inputs: &UnboundedSender<Input>) -> Result<Exit, Failure> {
        self.flags.check_tools(self.agent()).await?;
        let kept = self.kept().await?;
        self.flags.fill_in(kept);
        self.flags.warn_if_overruled(self.reloader.config());
        let _tty = tty::Tty::take(inputs)?;
        Ok(self.main_loop().await)
    }

    async fn main_loop(&mut self) -> Exit {
        self.adopt_agent();
        self.greet();
        self.enter_session().await;
        let exit = loop {
            if let Some(exit) = self.ui.exit {
                break exit;
            }
            match self.ui.pending.pop_front() {
                Some(text) => self.handle(text).await,
                None => _ = self.ui.next().await,
            }
        };
        self.say_goodbye().await;
        self.ui.transcript.draw(LiveRegion::default());
        exit
    }

    async fn handle(&mut self, text: String) {
        if !screen::is_dumb() {
            self.ui.transcript.echo(&text);
        }
        // Some commands, such as MCP servers' prompts, appear while the agent works.
        self.ui.composer.candidates.commands = commands::all(self.agent());
        self.typed_line.set(&text);
        self.ui.transcript.shows_whole_results = shell::parse(&text).is_some();
        match tenon_runtime::parse_command(&text) {
            Some((name, rest)) => self.command(name, rest).await,
            None => self.send(text).await,
        }
        self.read_status().await;
    }

    fn agent(&self) -> &Agent {
        self.reloader.agent()
    }

    fn options(&self) -> RunOptions {
        self.flags.options(&self.setup, self.reloader.config())
    }

    fn preset(&self) -> String {
        let chosen = self.options().model;
        chosen.unwrap_or_else(|| self.agent().default_preset().to_owned())
    }

    /// Made anew each time, so that nothing keeps an agent that was replaced.
    fn session(&self) -> Session {
        self.agent().session(&self.session).options(self.options())
    }

    /// Ties the mode and the answers to the present session and agent. False if that fails.
    async fn follow_session(&mut self) -> bool {
        self.ui.session.clone_from(&self.session);
        always::keep_for(self.agent(), &self.session, self.options());
        let agent = self.reloader.agent();
        let followed = self.ui.mode.follow(agent, &self.session).await;
        if let Err(error) = &followed {
            self.ui.transcript.error(&error.to_string());
        }
        followed.is_ok()
    }

    async fn read_status(&mut self) {
        self.follow_session().await;
        self.ui.status = Status::read(self.agent(), &self.session, &self.preset()).await;
        self.ui.status.effort = self.options().reasoning_effort;
        // This only feeds completion. `/resume` reports a failure of the store.
        let _ = self.list_sessions().await;
        if screen::is_dumb() {
            let rows = self.ui.status_rows("", width());
            self.ui.transcript.add(Block::Alone, rows);
        }
    }

    fn greet(&mut self) {
        let preset = self.preset();
        let model = self.agent().model(&preset);
        let name = model.as_ref().map(|model| &model.info().name);
        let model_name = match name.ok().filter(|name| !preset.contains(name.as_str())) {
            Some(name) => format!("{preset} ({name})"),
            None => preset,
        };
        let loaded = self.agent().extensions().iter().filter(|e| e.enabled);
        let (installed, bundled): (Vec<_>, Vec<_>) = loaded.partition(|e| e.source.is_some());
        let mut extensions: Vec<_> = installed.iter().map(|e| e.name.clone()).collect();
        extensions.push(format!("{} built in", bundled.len()));
        let title = Style::BOLD.and(Style::CYAN).line("Tenon ");
        let title = title.with(
            Style::DIM,
            concat!(env!("CARGO_PKG_VERSION"), " · /help for commands and keys"),
        );
        let mut rows = title.wrap(width());
        for (label, value) in [
            ("model       ", model_name),
            ("folder      ", self.short_path(self.setup.folder())),
            ("extensions  ", extensions.join(", ")),
        ] {
            let label = Style::DIM.line(label);
            rows.extend(Style::PLAIN.line(&value).hanging_wrap(&label, width()));
        }
        self.ui.transcript.add(Block::Alone, rows);
        self.ui.transcript.flush();
        launch::name_the_model(self.reloader.config(), &self.setup);
        self.flags.warn_if_overruled(self.reloader.config());
        if let Err(error) = model {
            self.ui.transcript.warn(&error.to_string());
        }
    }

    fn short_path(&self, path: &std::path::Path) -> String {
        let home = self.setup.folders().home.as_ref();
        match home.and_then(|home| path.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => path.display().to_string(),
        }
    }
}
