//! `tenon sessions prune`, and the pruning that `keep_sessions` asks for.

use std::time::Duration;

use tenon_agent::{
    Agent, BoxError, Pruned, Scope, Store,
    setup::{Age, Config, Setup},
    store::Space,
};
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch, terminal,
};

/// No extension can have this name.
const NAMESPACE: &str = "cli/prune";
const LAST_PRUNED: &str = "last";
const PERIOD: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct Args {
    /// How long since a session's last change, such as 90d. By default, the config's `keep_sessions`
    #[arg(long, value_name = "AGE")]
    older_than: Option<Age>,
    /// List them, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(common: &Common, setup: &Setup, args: Args) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let config = interrupt.or_cancel(launch::config(setup)).await??;
    let age = args.older_than.map(|age| age.0).or(config.keep_sessions());
    let no_age = || Failure::usage("say which sessions to delete, as with --older-than 90d");
    let age = age.ok_or_else(no_age)?;
    // With its extensions, which keep checkpoints and may follow the journal.
    let agent = interrupt.or_cancel(config.build()).await??;
    let pruning = if args.dry_run {
        agent.preview_pruning(age)
    } else {
        agent.prune_sessions(age)
    };
    let pruned = launch::then_shut_down(&agent, interrupt.or_cancel(pruning)).await??;
    if common.json {
        terminal::print_json(&pruned)?;
    } else {
        terminal::print_text(&summary(&pruned, args.dry_run))?;
        warn_of_problems(&pruned);
    }
    Ok(if pruned.problems.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    })
}

fn summary(pruned: &Pruned, is_dry_run: bool) -> String {
    let count = pruned.deleted.len();
    let mut lines = Vec::new();
    if is_dry_run {
        lines.extend(pruned.deleted.iter().cloned());
        lines.push(format!("Sessions that would be deleted: {count}."));
    } else {
        lines.push(format!("Sessions deleted: {count}."));
    }
    if !pruned.in_use.is_empty() {
        let count = pruned.in_use.len();
        let ids = one_line(&pruned.in_use.join(", "), 400);
        lines.push(format!("Kept, as unfinished or waiting: {count} ({ids})."));
    }
    lines.join("\n")
}

fn warn_of_problems(pruned: &Pruned) {
    for problem in &pruned.problems {
        terminal::warn(one_line(problem, 1000));
    }
}

/// Does what `keep_sessions` asks, at most once a day. It comes after a command's own work, so that
/// the session which that goes on with is not old any more.
pub async fn if_due(agent: &Agent, config: &Config) {
    let Some(age) = config.keep_sessions() else {
        return;
    };
    quietly(async {
        if take_turn(&**agent.store(), age).await? {
            prune_and_tell(agent, age).await?;
        }
        Ok(())
    })
    .await;
}

/// The same for a command that has no agent at hand. One is built only if it is time to prune.
#[cfg(feature = "acp")]
pub async fn if_due_without_agent(setup: &Setup) {
    // What is wrong with the config has been said already.
    let Ok(config) = setup.clone().skip_changed().read() else {
        return;
    };
    let Some(age) = config.keep_sessions() else {
        return;
    };
    quietly(async {
        if take_turn(&*config.store()?, age).await? {
            let agent = config.build().await?;
            launch::then_shut_down(&agent, prune_and_tell(&agent, age)).await?;
        }
        Ok(())
    })
    .await;
}

/// A failure is only a warning, since the command's own work is done.
async fn quietly(pruning: impl Future<Output = Result<(), BoxError>>) {
    let Ok(interrupt) = Interrupt::listen() else {
        return;
    };
    if let Ok(Err(error)) = interrupt.or_cancel(pruning).await {
        terminal::warn(format!("old sessions are not pruned: {error}"));
    }
}

async fn prune_and_tell(agent: &Agent, age: Duration) -> Result<(), BoxError> {
    let pruned = agent.prune_sessions(age).await?;
    warn_of_problems(&pruned);
    if !pruned.deleted.is_empty() {
        let count = pruned.deleted.len();
        terminal::inform(&format!(
            "Sessions deleted as older than `keep_sessions`: {count}."
        ));
    }
    Ok(())
}

/// Says whether no process has pruned lately, and if so notes that this one does.
async fn take_turn(store: &dyn Store, age: Duration) -> Result<bool, BoxError> {
    let period = PERIOD.min(age);
    let space = Space::new(Scope::Agent, "", NAMESPACE);
    let now = chrono::Utc::now().timestamp_millis();
    let stored = store.state(&space, LAST_PRUNED).await?;
    let last = stored.as_deref().and_then(|text| text.parse().ok());
    if last.is_some_and(|last| Duration::from_millis(now.abs_diff(last)) < period) {
        return Ok(false);
    }
    let now = now.to_string();
    Ok(store
        .swap_state(&space, LAST_PRUNED, stored.as_deref(), Some(&now))
        .await?)
}
