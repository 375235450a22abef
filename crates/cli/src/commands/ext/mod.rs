//! `tenon ext`.

mod bench;
mod check;
mod config_file;
mod places;
mod target;
mod test;

use std::path::PathBuf;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load extensions, and report each one that is broken
    Check(Target),
    /// Run extensions' test cases, with no model
    Test(Target),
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
            Command::Check(args) => check::run(common, setup, args.target.as_deref()).await,
            Command::Test(args) => test::run(common, setup, args.target.as_deref()).await,
        }
    };
    interrupt.unless(work).await?
}
