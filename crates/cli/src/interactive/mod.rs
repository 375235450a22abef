//! `tenon` with no command: a conversation in the terminal.

mod approver;
mod commands;
mod complete;
mod composer;
mod editor;
mod history;
mod mentions;
mod question;
mod reload;
mod runs;
mod sessions;
mod status;
mod tty;
mod ui;

use std::io::{IsTerminal, stdin, stdout};

use approver::Approver;
use composer::Composer;
use history::History;
use status::Status;
use tenon_agent::{
    Agent, Event, Session,
    setup::{Reloader, Setup},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use ui::{Input, Ui};

use crate::{
    args::{Approve, Common},
    commands::run::Flags,
    exit::{Exit, Failure},
    launch,
    terminal::{
        self,
        screen::{self, Live},
        styled::Ink,
        transcript::{Block, width},
    },
};

/// The extension that attaches `@file`.
pub const MENTIONS: &str = "mentions";

struct Chat {
    ui: Ui,
    setup: Setup,
    reloader: Reloader,
    approver: Approver,
    flags: Flags,
    session: String,
    /// A reload was stopped halfway, so the reloader no longer knows that one is due.
    must_reload: bool,
    /// A message has gone into the inbox since a run last ended.
    has_queued: bool,
}

pub async fn run(common: &Common, flags: Flags) -> Result<Exit, Failure> {
    if !stdin().is_terminal() || !stdout().is_terminal() {
        let why = "there is no terminal to talk in: use `tenon run PROMPT`, or see --help";
        return Err(Failure::usage(why));
    }
    if common.json {
        return Err(Failure::usage(
            "--json is for commands: use `tenon run --json`",
        ));
    }
    let (session, setup) = flags.find_session(launch::setup(common)?).await?;
    let (sender, inputs) = unbounded_channel();
    let approver = Approver::new(sender.clone(), setup.folder().to_owned());
    let setup = attended(setup, &flags, &approver, &sender);
    // A changed project is asked about, and a broken one refused, before the screen is taken.
    launch::config(&setup).await?;
    let reloader = Reloader::start(setup.clone()).await?;
    let history = History::open(setup.folders().data.join("history.jsonl"), !flags.no_save);
    let mut chat = Chat {
        ui: Ui::new(Composer::new(history), (sender.clone(), inputs)),
        session: session.unwrap_or_else(Session::new_id),
        must_reload: false,
        has_queued: false,
        setup,
        reloader,
        approver,
        flags,
    };
    let exit = match tty::Tty::take(&sender) {
        Ok(_tty) => Ok(chat.talk().await),
        Err(failure) => Err(failure),
    };
    chat.agent().shutdown().await;
    exit
}

/// `setup`, with the person at this terminal to ask and to tell.
fn attended(
    setup: Setup,
    flags: &Flags,
    approver: &Approver,
    inputs: &UnboundedSender<Input>,
) -> Setup {
    let approver = approver.clone();
    let inputs = inputs.clone();
    let asks = flags.approve != Approve::None;
    let setup = launch::approving(setup, flags.approve);
    let setup = setup.model(flags.model.clone()).save(!flags.no_save);
    setup.also(move |agent| {
        let approver = approver.clone();
        let inputs = inputs.clone();
        let agent = agent.provide(approver.asker());
        let agent = agent.with(mentions::Mentions).approver(move |request| {
            let approver = asks.then(|| approver.clone());
            async move {
                let approver = approver?;
                approver.decide(&request, approver.rule_for(&request)).await
            }
        });
        // Not from a run's own events, which lack those of commands and of queued messages.
        agent.observe(&["hook_failed"], move |observed| {
            let has_session = observed
                .run
                .as_ref()
                .is_some_and(|run| !run.session.is_empty());
            if let (Event::HookFailed(failure), true) = (&*observed.event, has_session) {
                let _ = inputs.send(Input::Warning(failure.to_string()));
            }
            Ok(())
        })
    })
}

impl Chat {
    async fn talk(&mut self) -> Exit {
        self.adopt_agent();
        self.greet();
        self.enter_session().await;
        let exit = loop {
            if let Some(exit) = self.ui.leaving {
                break exit;
            }
            match self.ui.typed.pop_front() {
                Some(text) => self.handle(text).await,
                None => _ = self.ui.next().await,
            }
        };
        self.say_goodbye().await;
        self.ui.transcript.draw(Live::default());
        exit
    }

    async fn handle(&mut self, text: String) {
        if !screen::is_dumb() {
            self.ui.transcript.echo(&text);
        }
        // Some, such as MCP servers' prompts, arrive while the agent works.
        self.ui.composer.known.commands = commands::all(self.agent());
        match commands::parse(&text) {
            Some((name, rest)) => self.command(name, rest).await,
            None => self.send(text).await,
        }
        self.read_status().await;
    }

    fn agent(&self) -> &Agent {
        self.reloader.agent()
    }

    fn is_fixed(&self, key: &[&str]) -> bool {
        self.reloader.config().is_fixed(key)
    }

    /// What the user chose, unless the organisation has.
    fn preset(&self) -> &str {
        let chosen = self.flags.model.as_deref();
        chosen
            .filter(|_| !self.is_fixed(&["model"]))
            .unwrap_or(self.agent().default_preset())
    }

    /// Made anew each time, so that nothing keeps an agent that was replaced.
    fn session(&self) -> Session {
        let mut options = launch::options(&self.setup);
        if self.flags.model.is_some() || self.is_fixed(&["model"]) {
            options.model = Some(self.preset().to_owned());
        }
        options.max_steps = self
            .flags
            .max_steps
            .filter(|_| !self.is_fixed(&["limits", "max_steps"]));
        self.agent().session(&self.session).options(options)
    }

    async fn read_status(&mut self) {
        self.ui.status = Status::read(self.agent(), &self.session, self.preset()).await;
        // Only for completion: `/resume` says so if the store fails.
        let _ = self.list_sessions().await;
        if screen::is_dumb() {
            let rows = self.ui.status.rows("", width());
            self.ui.transcript.add(Block::Alone, rows);
        }
    }

    fn greet(&mut self) {
        let preset = self.preset();
        let model = self.agent().model(self.preset());
        let name = model.as_ref().map(|model| &model.info().name);
        let model_name = match name.ok().filter(|name| !preset.contains(name.as_str())) {
            Some(name) => format!("{preset} ({name})"),
            None => preset.to_owned(),
        };
        let loaded = self.agent().extensions().iter().filter(|e| e.enabled);
        let (own, bundled): (Vec<_>, Vec<_>) = loaded.partition(|e| e.source.is_some());
        let mut extensions: Vec<_> = own.iter().map(|e| e.name.clone()).collect();
        extensions.push(format!("{} built in", bundled.len()));
        let title = Ink::BOLD.and(Ink::CYAN).line("Tenon ");
        let title = title.with(
            Ink::DIM,
            concat!(env!("CARGO_PKG_VERSION"), " · /help for commands and keys"),
        );
        let mut rows = title.wrap(width());
        for (label, value) in [
            ("model       ", model_name),
            ("folder      ", self.short_path(self.setup.folder())),
            ("extensions  ", extensions.join(", ")),
        ] {
            rows.extend(Ink::PLAIN.line(&value).hang(&Ink::DIM.line(label), width()));
        }
        self.ui.transcript.add(Block::Alone, rows);
        self.ui.transcript.flush();
        launch::name_the_model(self.reloader.config(), &self.setup);
        if self.flags.max_steps.is_some() && self.is_fixed(&["limits", "max_steps"]) {
            terminal::warn("the organisation's config sets max_steps, so --max-steps is not used");
        }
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
