//! `tenon store`.

mod backup;
#[cfg(feature = "postgres")]
mod copy;

use std::path::PathBuf;

use crate::{
    args::Common,
    exit::{Exit, Failure},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy the SQLite store to a new file, even while it is in use
    Backup {
        /// The file to make. It must not exist
        file: PathBuf,
    },
    /// Copy all sessions and state, and verify them. It overwrites nothing, and may be run again
    Copy {
        /// A SQLite file, a postgres:// URL, or env:VARIABLE
        from: String,
        /// The same; PGPASSWORD keeps a password off the command line
        to: String,
    },
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Backup { file } => backup::run(common, &file).await,
        #[cfg(feature = "postgres")]
        Command::Copy { from, to } => copy::run(common, &from, &to).await,
        #[cfg(not(feature = "postgres"))]
        Command::Copy { .. } => Err(super::missing::failure("`tenon store copy`", "postgres")),
    }
}
