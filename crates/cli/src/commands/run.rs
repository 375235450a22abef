//! `tenon run`.

use tenon_agent::{Agent, Outcome, RunOptions, Session, setup::Setup, store::Mail};
use tenon_kit::{answers::Answers, mode};
use tenon_runtime::{Start, parse_command};

use super::{
    front_end::CommandLine,
    permissions::check_read_only,
    piped,
    run_flags::{Flags, Kept},
};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, always, printer::Printer},
};

#[derive(clap::Args)]
pub struct Args {
    /// The task. Piped input is appended; with neither, the session is resumed
    prompt: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(common: &Common, mut args: Args) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    args.flags.read_schema()?;
    let (id, setup) = args.flags.find_session(launch::setup(common)?).await?;
    let piped = interrupt.or_cancel(piped::text()).await??;
    let texts = [args.prompt.as_deref().unwrap_or_default(), &piped];
    let texts: Vec<_> = texts.into_iter().filter(|t| !t.trim().is_empty()).collect();
    if let [prompt, _piped] = texts[..] {
        args.flags.typed_lines = Some(prompt.lines().count());
    }
    let (id, start) = match (id, &args.prompt) {
        (id, _) if !texts.is_empty() => (
            id.unwrap_or_else(Session::new_id),
            start_with(args.prompt.as_deref(), texts.join("\n\n")),
        ),
        (_, Some(_)) => return Err(Failure::usage("the prompt is empty")),
        (Some(id), None) => (id, Start::Resume),
        (None, None) => {
            let why = "give a prompt, or the session to resume with --session or --continue";
            return Err(Failure::usage(why));
        }
    };
    run_session(common, &args.flags, setup, &id, start, interrupt).await
}

/// Only the argument can name a command. Piped text may be anyone's, and stays text.
fn start_with(prompt: Option<&str>, text: String) -> Start {
    match prompt.and_then(parse_command) {
        Some(_) => Start::Typed(text),
        None => Start::Message(text.into()),
    }
}

pub(super) async fn run_session(
    common: &Common,
    flags: &Flags,
    mut setup: Setup,
    id: &str,
    start: Start,
    interrupt: Interrupt,
) -> Result<Exit, Failure> {
    let mut original_preset = None;
    let is_resumed = matches!(start, Start::Resume | Start::Decision(..));
    if is_resumed {
        (setup, original_preset) = original_setup(setup, id).await?;
    }
    let setup = launch::with_prompts(flags.add_to(setup), flags.approve);
    let config = interrupt.or_cancel(launch::config(&setup)).await??;
    check_read_only(&config, flags.read_only)?;
    let agent = interrupt.or_cancel(config.build()).await??;
    let work = async {
        let mut flags = flags.clone();
        interrupt.or_cancel(flags.check_tools(&agent)).await??;
        if !is_resumed {
            flags.fill_in(Kept::read(&agent, &config, id).await?);
        }
        let mut options = flags.options(&setup, &config);
        flags.warn_if_overruled(&config);
        let preset = options.model.as_ref().or(original_preset.as_ref());
        // Checked first, so that a missing key costs neither a message nor an approval.
        agent
            .model(preset.unwrap_or(&config.model().preset))
            .map_err(Failure::usage)?;
        if preset.is_none() {
            launch::name_the_model(&config, &setup);
        }
        enter_mode(&agent, id, flags.read_only).await?;
        if flags.read_only {
            mode::set_read_only(&mut options);
        }
        keep_answers(&agent, id, &start, &options, &flags).await?;
        let session = agent.session(id).options(options);
        let printer = Printer::new(&agent, common.json);
        let front_end = CommandLine::new(session, printer, flags.approve, interrupt);
        let exit = front_end.run(start, flags.is_saved(&config)).await?;
        if exit != Exit::Interrupted {
            super::prune::if_due(&agent, &config).await;
        }
        Ok(exit)
    };
    launch::then_shut_down(&agent, work).await
}

/// Applies `--read-only` to the session, and says so if it is in that mode without the flag.
async fn enter_mode(agent: &Agent, id: &str, read_only: bool) -> Result<(), Failure> {
    let Some(answers) = Answers::of(agent) else {
        return Ok(());
    };
    if read_only {
        answers
            .set_read_only(id, true)
            .await
            .map_err(Failure::failed)?;
    } else if answers.is_read_only(id).await.map_err(Failure::failed)? {
        terminal::inform(&format!(
            "The session is read-only. To end that: tenon run --session {id} '/plan off'"
        ));
    }
    Ok(())
}

/// Answers are saved for the user and the folder of the run that asks.
async fn keep_answers(
    agent: &Agent,
    id: &str,
    start: &Start,
    options: &RunOptions,
    flags: &Flags,
) -> Result<(), Failure> {
    let mut options = options.clone();
    if matches!(start, Start::Resume | Start::Decision(..))
        && let Some(resumed) = agent.store().last_run(id).await?
    {
        options = resumed.options;
    }
    always::keep_for(agent, id, options);
    if let Some((request, lasting)) = &flags.always {
        let none =
            || Failure::usage("no rule would settle this question: approve it without --always");
        let offer = always::Offer::of(request).ok_or_else(none)?;
        offer.save(*lasting).await.map_err(Failure::failed)?;
        let rules = offer.rules.join(" and ");
        terminal::inform(&format!("Always {}: {rules}.", always::place(*lasting)));
    }
    Ok(())
}

/// The setup that the session's next run needs, wherever this command was typed, and its preset.
async fn original_setup(setup: Setup, id: &str) -> Result<(Setup, Option<String>), Failure> {
    let store = launch::store(&setup)?;
    let summary = launch::session(&*store, id).await?;
    let setup = setup.store(store.clone());
    let is_open = summary.digest.run.is_some()
        && summary
            .digest
            .outcome
            .is_none_or(|end| end == Outcome::Waiting);
    let queued = store
        .inbox(id, 0)
        .await?
        .into_iter()
        .find_map(|posted| match posted.mail {
            Mail::Message { options, .. } if !is_open => Some(options),
            _ => None,
        });
    let (setup, preset) = match (queued, store.last_run(id).await?) {
        (Some(options), _) => match options.folder {
            Some(folder) => (setup.in_folder(folder), options.model),
            None => (setup, options.model),
        },
        (None, Some(start)) => (setup.resuming(&start), Some(start.model)),
        (None, None) => (setup, None),
    };
    if !setup.folder().is_dir() {
        let folder = setup.folder().display();
        return Err(Failure::usage(format!(
            "session `{id}` ran in {folder}, which is gone"
        )));
    }
    Ok((setup, preset))
}
