//! `tenon acp`.

use std::{io, os::fd::AsFd};

use tenon_acp::{OnTyped, Program};
use tenon_agent::{
    CancellationToken, RunOptions,
    event::Custom,
    setup::{Config, Setup},
};

use super::run_flags::Flags;
use crate::{
    args::Common,
    exit::{Exit, Failure},
    interactive::{Mentions, TypedLine},
    interrupt::Interrupt,
    launch,
    terminal::custom_events,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

struct Launched {
    setup: Setup,
    flags: Flags,
}

impl Program for Launched {
    fn setup(&self) -> Setup {
        self.setup.clone()
    }

    fn with_mentions(&self, setup: Setup) -> (Setup, OnTyped) {
        let line = TypedLine::default();
        let latest = line.clone();
        let setup = setup.also(move |agent| agent.with(Mentions(latest.clone())));
        (setup, Box::new(move |text| line.set(text)))
    }

    fn options(&self, setup: &Setup, config: &Config) -> RunOptions {
        self.flags.options(setup, config)
    }

    fn starts_read_only(&self) -> bool {
        self.flags.read_only
    }

    fn describe(&self, event: &Custom) -> String {
        custom_events::sentence(event).1
    }
}

pub async fn run(common: &Common, Args { mut flags }: Args) -> Result<Exit, Failure> {
    if flags.session.is_some() || flags.latest {
        let why = "the editor chooses the sessions, so --session and --continue do not apply";
        return Err(Failure::usage(why));
    }
    flags.read_schema()?;
    let (_, setup) = flags.find_session(launch::plain_setup(common)?).await?;
    let setup = launch::with_approval(flags.add_to(setup), flags.approve);
    let program = Launched { setup, flags };
    let input = as_file(io::stdin())?;
    let output = as_file(io::stdout())?;
    let interrupt = Interrupt::listen()?;
    let stop = CancellationToken::new();
    let on_signal = stop.clone();
    tokio::spawn(async move {
        interrupt.triggered().await;
        on_signal.cancel();
    });
    let served = tenon_acp::serve(&program, input, output, stop.clone()).await;
    served.map_err(Failure::failed)?;
    if !stop.is_cancelled() {
        super::prune::if_due_without_agent(&program.setup).await;
    }
    Ok(Exit::Done)
}

fn as_file(stream: impl AsFd) -> Result<tokio::fs::File, Failure> {
    let descriptor = stream.as_fd().try_clone_to_owned();
    Ok(std::fs::File::from(descriptor.map_err(Failure::failed)?).into())
}
