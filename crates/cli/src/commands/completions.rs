//! `tenon completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(common: &Common, args: &Args) -> Result<Exit, Failure> {
    // Not straight to stdout: the generator panics if that is closed.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::args::Args::command(),
        "tenon",
        &mut script,
    );
    let script = String::from_utf8_lossy(&script);
    if common.json {
        terminal::print_json(&json!({ "shell": args.shell.to_string(), "script": script }))?
    } else {
        terminal::print(&script)?
    }
    Ok(Exit::Done)
}
