//! Lines that begin with a slash.

use tenon_agent::usage::Total;
use tenon_agent::{Agent, Error, audit, journal::Record, undo::Checkpoints};
use tenon_text::one_line;

use super::{App, complete::Choice, status};
use crate::{
    exit::Exit,
    terminal::{
        custom_events::tokens,
        markdown::grid,
        screen,
        styled::{Line, Style},
        transcript::{Block, width},
    },
};

const BUILT_IN: [(&str, &str); 10] = [
    ("help", "List the commands and the keys"),
    ("model", "Choose a preset, or give PROVIDER/NAME"),
    ("new", "Begin a new session"),
    ("resume", "Go to an earlier session"),
    ("fork", "Go on in a copy of this session"),
    ("usage", "Show this session's tokens and cost"),
    (
        "explain",
        "Show what extensions did in the last run, or in `all`",
    ),
    ("extensions", "List the extensions"),
    ("reload", "Load the config and the extensions again"),
    ("quit", "Leave"),
];

/// These give way to a command of the same name, since users often have their own.
const UNLESS_TAKEN: [(&str, &str); 5] = [
    ("clear", "Clear the screen, and begin a new session"),
    ("effort", "Choose how hard the model thinks"),
    ("init", "Have the model write this project's AGENTS.md"),
    ("copy", "Copy the last answer"),
    ("export", "Save the conversation as a Markdown file"),
];

const INIT_PROMPT: &str = "Look through this project, and write an AGENTS.md for coding agents at its \
    root: what the project is, how to build, test and lint it, how it is laid out, and the \
    conventions that a newcomer would miss. Keep it short, and say only what you have checked. If \
    there is an AGENTS.md or a CLAUDE.md already, improve that file instead, and keep its language.";

const KEYS: [(&str, &str); 12] = [
    ("Enter", "Send; during a run, queue for the next step"),
    ("Ctrl-J", "New line; so do Alt-Enter, and \\ before Enter"),
    ("Ctrl-G", "Write the message in your editor"),
    ("@path", "Attach a file"),
    (
        "Ctrl-V",
        "Attach the clipboard's image; or drop an image here",
    ),
    (
        "!command",
        "Run it; the model sees its output with your next message",
    ),
    (
        "Ctrl-O",
        "Show the last result in full; again, the one before",
    ),
    ("Tab", "Complete a command or a path"),
    ("Shift-Tab", "Switch read-only mode on or off"),
    ("Up, Ctrl-R", "Go through the history, or search it"),
    ("Ctrl-C, Esc", "Cancel the run"),
    ("Ctrl-D", "Leave"),
];

/// The terminal's own commands, then the extensions' commands whose names are free.
pub fn all(agent: &Agent) -> Vec<Choice> {
    let commands = agent.current_commands();
    let is_free = |(name, _): &(&str, &str)| commands.iter().all(|c| c.name != *name);
    let from_extensions = commands.iter().map(|c| (&*c.name, &*c.description));
    let from_extensions =
        from_extensions.filter(|(name, _)| !BUILT_IN.iter().any(|(own, _)| own == name));
    let choice = |(name, description)| Choice::new(format!("/{name}"), one_line(description, 200));
    BUILT_IN
        .into_iter()
        .chain(UNLESS_TAKEN.into_iter().filter(is_free))
        .chain(from_extensions)
        .map(choice)
        .collect()
}

impl App {
    pub(super) async fn command(&mut self, name: &str, rest: &str) {
        match self.dispatch(name, rest).await {
            // It is shown as `hook_failed`.
            Ok(()) | Err(Error::Hook(_)) => {}
            Err(error) => self.ui.transcript.error(&error.to_string()),
        }
    }

    async fn dispatch(&mut self, name: &str, rest: &str) -> Result<(), Error> {
        let no_argument = || Error::Invalid(format!("/{name} takes no argument"));
        match name {
            "help" | "new" | "usage" | "extensions" | "reload" | "quit" if !rest.is_empty() => {
                return Err(no_argument());
            }
            "quit" | "exit" => self.ui.exit = Some(Exit::Done),
            "new" => self.new_session(),
            "resume" => self.resume(rest).await?,
            "fork" => self.fork(rest).await?,
            "usage" => self.usage().await?,
            "explain" => self.explain(rest).await?,
            "reload" => {
                self.must_reload = true;
                self.refresh().await;
            }
            // The others depend on the files as they are now.
            _ if !self.refresh().await => {}
            "help" => self.help(),
            "model" => self.model(rest)?,
            "extensions" => self.extensions(),
            "rewind" | "diff" if Checkpoints::of(self.agent()).is_ok() => {
                let done = match name {
                    "rewind" => self.rewind(rest).await,
                    _ => self.diff(rest).await,
                };
                done.map_err(|error| Error::Invalid(error.to_string()))?;
            }
            _ if self.agent().has_command(name) => self.send(format!("/{name} {rest}")).await,
            "clear" | "copy" if !rest.is_empty() => return Err(no_argument()),
            "clear" => {
                self.ui.transcript.clear_screen();
                self.new_session();
            }
            "effort" => self.effort(rest)?,
            "init" => {
                self.send(format!("{INIT_PROMPT} {rest}").trim_end().to_owned())
                    .await
            }
            "copy" => self.copy().await?,
            "export" => self.export(rest).await?,
            _ => {
                let candidates = self.ui.composer.candidates.commands.iter();
                let hint =
                    tenon_text::did_you_mean(&format!("/{name}"), candidates.map(|c| &*c.text));
                return Err(Error::Invalid(format!(
                    "there is no command `/{name}`{hint}"
                )));
            }
        }
        Ok(())
    }

    fn help(&mut self) {
        let keys = KEYS.map(|(key, description)| Choice::new(key, description));
        self.list(&all(self.agent()));
        self.list(&keys);
    }

    fn list(&mut self, choices: &[Choice]) {
        let name = |choice: &Choice| Style::CYAN.line(&choice.text);
        let widths = choices.iter().map(|choice| name(choice).width());
        let column = widths.max().unwrap_or(0).min(width() / 2);
        let rows = choices.iter().flat_map(|choice| {
            let padding = " ".repeat(column.saturating_sub(name(choice).width()) + 2);
            let name = name(choice).with(Style::PLAIN, &padding);
            Style::PLAIN
                .line(&choice.description)
                .hanging_wrap(&name, width())
        });
        self.ui.transcript.add(Block::Alone, rows.collect());
    }

    /// Opens the menu after `start`, or lists `choices` where that cannot be done.
    pub(super) fn offer(&mut self, start: &str, choices: &[Choice]) {
        if screen::is_dumb() || !self.ui.composer.is_empty() {
            return self.list(choices);
        }
        self.ui.composer.editor.set(start);
        self.ui.composer.complete();
    }

    fn extensions(&mut self) {
        let agent = self.agent();
        let points = self.agent().points();
        let rows = agent.extensions().iter().map(|extension| {
            let hooked = points.iter().filter(|point| {
                point
                    .hooks
                    .iter()
                    .any(|hook| hook.extension == extension.name)
            });
            let hooked: Vec<_> = hooked.map(|point| point.name.to_string()).collect();
            let source = extension
                .source
                .as_ref()
                .map(|s| self.short_path(s.as_ref()));
            vec![
                Style::PLAIN.line(&extension.name),
                if extension.enabled {
                    Style::PLAIN.line(&extension.trust.to_string())
                } else {
                    Style::YELLOW.line("disabled")
                },
                Style::PLAIN.line(&hooked.join(", ")),
                Style::DIM.line(source.as_deref().unwrap_or("built in")),
            ]
        });
        let rows = grid(&["Name", "Trust", "Hooks", "From"], rows.collect(), width());
        self.ui.transcript.add(Block::Alone, rows);
    }

    async fn usage(&mut self) -> Result<(), Error> {
        let report = status::report(self.agent(), &self.session).await?;
        if report.total.calls == 0 {
            self.ui
                .transcript
                .note(Style::DIM, "This session has not called a model yet.");
            return Ok(());
        }
        let row = |(name, total): (&str, &Total)| -> Vec<Line> {
            let count = |count: Option<u64>| match (count, total.uncounted) {
                (None, _) => "unknown".into(),
                (Some(count), 0) => tokens(count),
                (Some(count), _) => format!("{} + unknown", tokens(count)),
            };
            let counts = [
                total.input,
                total.output,
                total.cache_read,
                total.cache_write,
            ];
            let start = [name.to_owned(), total.calls.to_string()].into_iter();
            let cells = start.chain(counts.map(count)).chain([total.cost_text()]);
            cells.map(|cell| Style::PLAIN.line(&cell)).collect()
        };
        let models = report.models.iter().map(|(name, total)| (&**name, total));
        let all = (report.models.len() > 1).then_some(("all", &report.total));
        let head = [
            "Model",
            "Calls",
            "Input",
            "Output",
            "Cache read",
            "Cache write",
            "Cost",
        ];
        let rows = grid(&head, models.chain(all).map(row).collect(), width());
        self.ui.transcript.add(Block::Alone, rows);
        if let Some(rate) = report.total.cache_hit_rate() {
            let text = format!("Cache hit rate: {:.0}% of the input.", rate * 100.0);
            self.ui.transcript.note(Style::DIM, &text);
        }
        Ok(())
    }

    async fn explain(&mut self, scope: &str) -> Result<(), Error> {
        let entries = self.session().entries().await?;
        let last_run = entries
            .iter()
            .rposition(|e| matches!(e.record, Record::RunStart(_)));
        let first = match scope {
            // From the end of the run before, for what `input` hooks did.
            "" => entries[..last_run.unwrap_or(0)]
                .iter()
                .rposition(|entry| matches!(entry.record, Record::RunEnd(_)))
                .map_or(0, |end| end + 1),
            "all" => 0,
            _ => return Err(Error::Invalid("/explain takes nothing, or `all`".into())),
        };
        if entries.is_empty() {
            self.ui
                .transcript
                .note(Style::DIM, "Nothing has happened in this session yet.");
            return Ok(());
        }
        let store = &self.session().agent().store().clone();
        let read = |child: String| async move { store.read(&child, 0).await };
        let timeline = audit::explain_with_children(&entries[first..], read).await?;
        let text = timeline.render(true);
        let rows = text.lines().flat_map(|text| Line::from_ansi(text, width()));
        self.ui.transcript.add(Block::Alone, rows.collect());
        Ok(())
    }
}
