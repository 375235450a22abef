//! Stand-ins for the commands whose Cargo feature is off. They take any arguments, and fail with
//! the feature's name.
#![allow(dead_code, reason = "a build with every feature has no stand-ins")]

use std::ffi::OsString;

use crate::exit::Failure;

#[derive(clap::Args)]
pub struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(external_subcommand)]
    Ignored(Vec<OsString>),
}

pub fn failure(what: &str, feature: &str) -> Failure {
    Failure::usage(format!(
        "{what} needs the Cargo feature `{feature}`, which this build lacks: build Tenon with `--features {feature}`"
    ))
}

/// Without `$feature`, declares the module `$command`, whose `run` takes the stand-in `$args`.
macro_rules! needs_feature {
    ($command:ident, $args:ident, $feature:literal) => {
        #[cfg(not(feature = $feature))]
        pub mod $command {
            pub use super::missing::$args;
            use crate::{
                args::Common,
                exit::{Exit, Failure},
            };

            pub async fn run(_: &Common, _: $args) -> Result<Exit, Failure> {
                let command = concat!("`tenon ", stringify!($command), "`");
                Err(super::missing::failure(command, $feature))
            }
        }
    };
}

pub(super) use needs_feature;
