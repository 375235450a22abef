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

#[cfg(test)]
mod tests {
    use clap::Parser;

    #[derive(Parser)]
    enum Program {
        Serve(super::Args),
        #[command(subcommand)]
        Mcp(super::Command),
    }

    #[test]
    fn a_stand_in_takes_the_real_commands_arguments() {
        for line in ["serve", "serve --listen 0", "mcp login a --no-browser"] {
            let words = ["tenon"].into_iter().chain(line.split(' '));
            assert!(Program::try_parse_from(words).is_ok(), "{line}");
        }
    }
}
