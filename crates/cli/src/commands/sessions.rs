//! `tenon sessions`.

use serde_json::json;
use tenon_agent::{
    Store,
    store::{Filter, SessionSummary, StoreError},
};
use tenon_text::one_line;

use super::prune;
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, table},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Only those run in this folder
    #[arg(long)]
    here: bool,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Remove a session, with all that is stored of it
    Delete { id: String },
    /// Print a session's journal, an entry a line
    Export { id: String },
    /// Delete the old sessions, but none that is unfinished or waits, and give the space back
    Prune(prune::Args),
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    if let Some(Command::Prune(args)) = args.command {
        return prune::run(common, &setup, args).await;
    }
    if let Some(Command::Export { id }) = &args.command {
        let store = launch::store(&setup)?;
        launch::session(&*store, id).await?;
        for entry in store.read(id, 0).await? {
            terminal::print_json(&entry)?;
        }
        return Ok(Exit::Done);
    }
    if let Some(Command::Delete { id }) = args.command {
        // With its extensions, so that a ledger which follows the journal misses nothing.
        let agent = launch::config(&setup).await?.build().await?;
        launch::session(&**agent.store(), &id).await?;
        launch::then_shut_down(&agent, agent.session(&id).delete()).await?;
        if common.json {
            terminal::print_json(&json!({ "id": id, "deleted": true }))?
        } else {
            terminal::note(&format!("Deleted session {id}."))
        }
        return Ok(Exit::Done);
    }
    let mut filter = Filter::default();
    filter.folder = args.here.then(|| setup.folder().to_owned());
    filter.limit = args.limit;
    let sessions = without_sub_agents(&*launch::store(&setup)?, filter).await?;
    if common.json {
        terminal::print_json(&sessions)?;
    } else if sessions.is_empty() {
        terminal::note("There are no sessions yet.");
    } else {
        let rows: Vec<_> = sessions.iter().map(row).collect();
        table::print_table(&["ID", "UPDATED", "LAST RUN", "TITLE"], &rows)?;
    }
    Ok(Exit::Done)
}

/// A sub-agent's session is found through its parent's, and does not count towards the limit.
async fn without_sub_agents(
    store: &dyn Store,
    mut filter: Filter,
) -> Result<Vec<SessionSummary>, StoreError> {
    let most = filter.limit.unwrap_or(usize::MAX);
    loop {
        let mut sessions = store.sessions(&filter).await?;
        let is_all = filter.limit.is_none_or(|limit| sessions.len() < limit);
        sessions.retain(|session| session.digest.parent.as_ref().is_none_or(String::is_empty));
        if is_all || sessions.len() >= most {
            sessions.truncate(most);
            return Ok(sessions);
        }
        filter.limit = filter.limit.map(|limit| limit.saturating_mul(4));
    }
}

fn row(session: &SessionSummary) -> Vec<String> {
    let state = match (session.digest.outcome, &session.digest.run) {
        (Some(outcome), _) => outcome.to_string(),
        (None, Some(_)) => "unfinished".into(),
        (None, None) => "none".into(),
    };
    let title = one_line(&session.digest.title, 60);
    vec![
        session.id.clone(),
        table::local_time(session.updated),
        state,
        title,
    ]
}
