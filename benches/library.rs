//! What features.py runs to time the library: `bench-library ACTION SESSION [TEXT]`.

use serde_json::json;
use tenon_agent::{
    Agent, BoxError, Outcome, Session, audit,
    setup::{Folders, Setup},
    store::Filter,
    undo::{Checkpoints, Request},
};

#[tokio::main(worker_threads = 1)]
async fn main() -> Result<(), BoxError> {
    let mut arguments = std::env::args().skip(1);
    let action = arguments.next().ok_or("give an action")?;
    let id = arguments.next().unwrap_or_default();
    let text = arguments.next().unwrap_or_default();
    let folder = std::env::current_dir()?;
    let config = Setup::new(&folder, Folders::from_env()?).read()?;
    let agent = config.build().await?;
    let session = agent.session(id).folder(folder);
    let said = act(&agent, &session, &action, &text).await;
    agent.shutdown().await;
    println!("{}", said?);
    Ok(())
}

async fn act(
    agent: &Agent,
    session: &Session,
    action: &str,
    text: &str,
) -> Result<String, BoxError> {
    Ok(match action {
        "run" => {
            let end = session.run(text).await?;
            if end.outcome != Outcome::Done {
                return Err(format!("the run is {}: {:?}", end.outcome, end.reason).into());
            }
            end.text
        }
        "diff" => json!(Checkpoints::of(agent)?.changes(session, None, true).await?).to_string(),
        "undo" => {
            let checkpoints = Checkpoints::of(agent)?;
            json!(checkpoints.undo(session, Request::latest()).await?).to_string()
        }
        "fork" => json!(session.fork(text).await?.history().await?.to_vec()).to_string(),
        "explain" => audit::explain(&session.entries().await?).render(false),
        "sessions" => json!(agent.store().sessions(&Filter::default()).await?).to_string(),
        "approvals" => json!(agent.store().approvals(&Filter::default()).await?).to_string(),
        "delete" => session.delete().await.map(|()| String::new())?,
        _ => return Err(format!("there is no action `{action}`").into()),
    })
}
