//! The `tenon` program.
// A feature that is off leaves some shared helpers unused.
#![cfg_attr(not(feature = "default"), allow(dead_code))]

mod args;
mod commands;
mod exit;
mod interactive;
mod interrupt;
mod launch;
mod log;
mod terminal;
mod traces;

use clap::Parser;

use crate::{
    args::{Args, Command},
    exit::{Exit, Failure},
};

fn main() -> std::process::ExitCode {
    let exit = match Args::try_parse() {
        Ok(args) => run(args),
        Err(error) => args::report_parse_error(&error),
    };
    exit.unwrap_or_else(Failure::report).into()
}

fn run(args: Args) -> Result<Exit, Failure> {
    let is_service = matches!(args.command, Some(Command::Serve(_) | Command::Worker(_)));
    let _exporting = log::start(is_service);
    if let Some(folder) = &args.directory {
        let failed = |error| Failure::usage(format!("-C {}: {error}", folder.display()));
        std::env::set_current_dir(folder).map_err(failed)?;
    }
    #[cfg(target_os = "linux")]
    hide_memory();
    // A run goes on a worker thread and this one prints, so a slow terminal does not hold it up.
    let workers = match args.command {
        Some(Command::Serve(_) | Command::Worker(_)) => {
            std::thread::available_parallelism().map_or(2, |n| n.get().max(2))
        }
        _ => 1,
    };
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(workers).enable_all().build();
    let runtime = runtime.map_err(|error| Failure::failed(format!("cannot start: {error}")))?;
    let exit = runtime.block_on(dispatch(args));
    // A thread may still be waiting for the keyboard.
    runtime.shutdown_background();
    exit
}

/// API keys are in this process's environment and memory, which /proc would otherwise show to the
/// commands that it runs.
#[cfg(target_os = "linux")]
fn hide_memory() {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};
    if let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable) {
        tracing::warn!("cannot hide this process's environment from its commands: {error}");
    }
}

async fn dispatch(args: Args) -> Result<Exit, Failure> {
    use commands::*;
    let Args {
        common,
        flags,
        command,
        ..
    } = args;
    interrupt::handle_size_limit_signal();
    let Some(command) = command else {
        return interactive::run(&common, flags).await;
    };
    if flags != run_flags::Flags::default() {
        let why = "flags such as --model and --approve go after the command (see --help)";
        return Err(Failure::usage(why));
    }
    match command {
        Command::Run(args) => run::run(&common, *args).await,
        Command::Approvals => approvals::list(&common).await,
        Command::Approve(args) => approvals::approve(&common, args).await,
        Command::Deny(args) => approvals::deny(&common, args).await,
        Command::Answer(args) => approvals::answer(&common, args).await,
        Command::Permissions(args) => permissions::run(&common, args).await,
        Command::Undo(args) => undo::run(&common, args).await,
        Command::Diff(args) => undo::diff(&common, args).await,
        Command::Sessions(args) => sessions::run(&common, args).await,
        Command::Explain(source) => audit::explain(&common, source).await,
        Command::Replay(args) => audit::replay(&common, args).await,
        Command::Models(args) => models::run(&common, args).await,
        Command::Usage(args) => usage::run(&common, args).await,
        Command::Tool(command) => tool::run(&common, command).await,
        Command::Ext(command) => ext::run(&common, command).await,
        Command::Doctor(args) => doctor::run(&common, &args).await,
        Command::Completions(args) => completions::run(&common, &args),
        Command::Memory(command) => memory::run(&common, command).await,
        Command::Mcp(command) => mcp::run(&common, command).await,
        Command::Skills => skills::run(&common).await,
        Command::Rag(command) => rag::run(&common, command).await,
        Command::Wiki(command) => wiki::run(&common, command).await,
        Command::Store(command) => store::run(&common, command).await,
        Command::Acp(args) => acp::run(&common, *args).await,
        Command::Serve(args) => serve::run(&common, args).await,
        Command::Worker(args) => worker::run(&common, args).await,
        Command::Token(command) => token::run(&common, command).await,
        Command::Trust(args) => trust::run(&common, &args),
    }
}
