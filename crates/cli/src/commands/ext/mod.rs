//! `tenon ext`.

mod add;
mod candidate;
mod change;
mod check;
mod config_file;
mod copy;
mod difference;
#[cfg(feature = "server")]
mod editor;
#[cfg(feature = "server")]
mod edits;
mod git;
mod grants;
mod isolated;
mod list;
mod locations;
mod new;
mod offers;
mod packages;
mod remove;
mod snapshot;
mod source;
mod switch;
mod target;
mod test;
mod update;

use std::path::PathBuf;

pub use check::without_storage;
#[cfg(feature = "server")]
pub use editor::ConfigEditor;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the extensions, each chain of hooks in its order, the tools and the commands
    List,
    /// Make a small guard, with test cases, to start from
    New(new::Args),
    /// Load extensions, and report each one that is broken
    Check(Target),
    /// Run extensions' test cases, with no model
    Test(Target),
    /// Install one, after showing what it asks for
    Add(add::Args),
    /// Install the Python and npm packages that extensions declare
    Packages(Target),
    /// Fetch newer versions, after showing what changed
    Update(update::Args),
    /// Take one out, with its settings
    Remove(remove::Args),
    /// Switch one on
    Enable(switch::Args),
    /// Switch one off
    Disable(switch::Args),
}

#[derive(clap::Args)]
pub struct Target {
    /// An installed extension, or the path of one or of a folder of them. The default is all
    #[arg(value_name = "NAME|PATH", value_hint = clap::ValueHint::AnyPath)]
    target: Option<PathBuf>,
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = &launch::setup(common)?;
    let work = async {
        match command {
            Command::List => list::run(common, setup).await,
            Command::New(args) => new::run(common, setup, &args).await,
            Command::Add(args) => add::run(common, setup, &args).await,
            Command::Packages(args) => packages::run(common, setup, args.target.as_deref()).await,
            Command::Update(args) => update::run(common, setup, &args).await,
            Command::Remove(args) => remove::run(common, setup, &args),
            Command::Enable(args) => switch::run(common, setup, &args, true).await,
            Command::Disable(args) => switch::run(common, setup, &args, false).await,
            Command::Check(args) => check::run(common, setup, args.target.as_deref()).await,
            Command::Test(args) => test::run(common, setup, args.target.as_deref()).await,
        }
    };
    interrupt.or_cancel(work).await?
}
