//! The command line's grammar. Each command's own flags are beside its code.

use clap::{Parser, Subcommand, ValueEnum, error::ErrorKind};

use crate::{
    commands::{
        acp, approvals, audit, completions, doctor, ext, mcp, memory, models, permissions, rag,
        run, run_flags, serve, sessions, store, token, tool, trust, undo, usage, wiki, worker,
    },
    exit::{Exit, Failure},
    terminal,
};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 usage or config, \
    3 waiting for approval, 4 stopped by a limit or a hook, 130 interrupted.";

/// An LLM agent whose extensions cannot be bypassed, cannot fail unnoticed, and can be asked what
/// they did. With no command, talk to it in this folder.
#[derive(Parser)]
#[command(name = "tenon", version, after_help = EXIT_CODES)]
pub struct Args {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub flags: run_flags::Flags,
    /// Work as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub directory: Option<std::path::PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Common {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Load this project's config, extensions and hooks, trusted or not
    #[arg(long, global = true)]
    pub trust: bool,
}

impl Common {
    /// Prints a command's result: `json` with `--json`, and otherwise `text`.
    pub fn print(&self, json: &serde_json::Value, text: &str) -> Result<(), Failure> {
        if self.json {
            terminal::print_json(json)
        } else {
            terminal::print_text(text)
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Do one task, or go on with a session
    Run(Box<run::Args>),
    /// Work inside an editor, over the Agent Client Protocol
    Acp(Box<acp::Args>),
    /// List the calls that wait for approval
    Approvals,
    /// Let a waiting call run, and go on with its run
    Approve(approvals::ApproveArgs),
    /// Refuse a waiting call, and go on with its run
    Deny(approvals::Args),
    /// Answer a waiting question, and go on with its run or command
    Answer(approvals::AnswerArgs),
    /// List the rules, and remove the answers that were saved
    Permissions(permissions::Args),
    /// Take back the last run's changes to the files, or the last undo
    Undo(undo::Args),
    /// Show what a run changed in the files
    Diff(undo::DiffArgs),
    /// List the sessions
    Sessions(sessions::Args),
    /// List the models that can be used, with their windows and prices
    Models(models::Args),
    /// Show tokens and cost by day, model, session and user
    Usage(usage::Args),
    /// Show what happened in a session, and what each extension did
    Explain(audit::Source),
    /// Feed a session through today's extensions, and list the decisions that differ
    Replay(audit::ReplayArgs),
    /// List the tools, or call one through the hooks
    #[command(subcommand)]
    Tool(tool::Command),
    /// List, make, check, test, install and switch extensions
    #[command(subcommand)]
    Ext(ext::Command),
    /// List the MCP servers, or log in to one
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Show what the agent remembers, consolidate it, or undo a change
    #[command(subcommand)]
    Memory(memory::Command),
    /// List the skills, and those that are skipped with the reason
    Skills,
    /// Index your documents, or search them
    #[command(subcommand)]
    Rag(rag::Command),
    /// Check the wiki's links, or index it
    #[command(subcommand)]
    Wiki(wiki::Command),
    /// Back up the sessions, or copy them between SQLite and PostgreSQL
    #[command(subcommand)]
    Store(store::Command),
    /// Serve the agent: an HTTP API, the web console, and chat channels
    Serve(serve::Args),
    /// Do the runs that servers hand over through Temporal
    Worker(worker::Args),
    /// Make, list and revoke the server's login tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Trust this project's config, extensions and hooks, as they are now
    Trust(trust::Args),
    /// Check the config, keys, models, extensions and this system, and say how to mend them
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Who answers when a call needs approval.
#[derive(ValueEnum, Clone, Copy, Default, PartialEq)]
pub enum Approve {
    /// You, in the terminal; without one, the run waits
    #[default]
    Ask,
    /// Yes to every question that a flag may answer. It never lifts a `deny`
    All,
    /// No to every question. What an allow rule covers still runs
    None,
}

/// Prints the help or the version if it was asked for, and turns any other parse error into one
/// line.
pub fn report_parse_error(error: &clap::Error) -> Result<Exit, Failure> {
    let text = error.render().to_string();
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            terminal::print(&text).map(|()| Exit::Done)
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            terminal::note(text.trim_end());
            Ok(Exit::Usage)
        }
        _ => {
            let is_usage = |line: &&str| line.starts_with("Usage:") || line.starts_with("For more");
            let lines = text
                .lines()
                .take_while(|line| !is_usage(line))
                .map(str::trim);
            let line = lines
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            let line = line.trim_start_matches("error: ").replace(" tip: ", "; ");
            Err(Failure::usage(format!("{line} (see --help)")))
        }
    }
}
