//! `tenon approvals`, `approve` and `deny`.

use tenon_agent::{ApprovalRequest, Decision, Error, store::Filter};
use tenon_runtime::Start;
use tenon_text::one_line;

use super::run::{Flags, run_session};
use crate::{
    args::{Approve, Common},
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, ask::LOCAL_USER, calls, table},
};

#[derive(clap::Args)]
pub struct Args {
    /// The approval, as `tenon approvals` lists it
    id: String,
    /// Why. The model is told the reason for a refusal
    #[arg(long)]
    reason: Option<String>,
    /// Who answers if later calls need approval
    #[arg(long, value_enum, default_value_t)]
    approve: Approve,
    /// Go on with this model instead of the run's own
    #[arg(long, value_name = "PRESET|PROVIDER/NAME")]
    model: Option<String>,
}

pub async fn list(common: &Common) -> Result<Exit, Failure> {
    let store = launch::store(&launch::setup(common)?)?;
    let waiting = store.approvals(&Filter::default()).await?;
    if common.json {
        terminal::print_json(&waiting)?;
        return Ok(Exit::Done);
    }
    if waiting.is_empty() {
        terminal::note("No call waits for approval.");
    }
    for request in &waiting {
        let ApprovalRequest { id, session, .. } = request;
        let time = table::local_time(request.time);
        let heading = one_line(&format!("{id}  in session {session}, since {time}"), 400);
        terminal::print(&format!(
            "{heading}\n{}\n\n",
            calls::question_for_stdout(request)
        ))?;
    }
    Ok(Exit::Done)
}

pub async fn decide(common: &Common, args: Args, approve: bool) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = launch::setup(common)?;
    let store = launch::store(&setup)?;
    let waiting = store.approvals(&Filter::default()).await?;
    let request = waiting.into_iter().find(|request| request.id == args.id);
    let request = request.ok_or_else(|| Error::NoSuchApproval(args.id.clone()))?;
    let decision = if approve {
        Decision::approve(LOCAL_USER)
    } else {
        Decision::deny(LOCAL_USER)
    };
    let start = Start::Decision(args.id, decision.because(args.reason.unwrap_or_default()));
    let flags = Flags {
        approve: args.approve,
        model: args.model,
        ..Flags::default()
    };
    run_session(
        common,
        &flags,
        setup.store(store),
        &request.session,
        start,
        interrupt,
    )
    .await
}
