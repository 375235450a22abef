//! `tenon approvals`, `approve`, `deny` and `answer`.

use tenon_agent::{ApprovalRequest, Decision, Error, QuestionKind, setup::Setup, store::Filter};
use tenon_kit::answers::{Lasting, rules_for};
use tenon_runtime::Start;
use tenon_text::one_line;

use super::{permissions::RuleFlags, run::run_session, run_flags::Flags};
use crate::{
    args::{Approve, Common},
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, ask::LOCAL_USER, calls, table},
};

#[derive(clap::Args)]
pub struct Args {
    /// The approval or the question, as `tenon approvals` lists it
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
    #[command(flatten)]
    rules: RuleFlags,
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    decision: Args,
    /// Also save the rules that `tenon approvals` lists for it
    #[arg(long, value_enum)]
    always: Option<Always>,
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    #[command(flatten)]
    decision: Args,
    /// Yes or no, a choice or its number, or any text
    #[arg(allow_hyphen_values = true)]
    answer: String,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Always {
    Session,
    Project,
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
        let question = calls::question_for_stdout(request);
        let always =
            rules_for(request).map(|it| format!("  --always allows {}\n", it.join(" and ")));
        let always = always.unwrap_or_default();
        terminal::print(&format!("{heading}\n{question}\n{always}\n"))?;
    }
    Ok(Exit::Done)
}

pub async fn approve(common: &Common, args: ApproveArgs) -> Result<Exit, Failure> {
    let lasting = args.always.map(|always| match always {
        Always::Session => Lasting::Session,
        Always::Project => Lasting::Project,
    });
    let read = |request: &ApprovalRequest| match &request.question {
        Some(question) if question.kind != QuestionKind::Confirm => Err(format!(
            "a yes does not answer this question: use `tenon answer {} TEXT`",
            request.id
        )),
        _ => Ok(Decision::approve(LOCAL_USER)),
    };
    decide(common, args.decision, &read, lasting).await
}

pub async fn deny(common: &Common, args: Args) -> Result<Exit, Failure> {
    decide(common, args, &|_| Ok(Decision::deny(LOCAL_USER)), None).await
}

pub async fn answer(common: &Common, args: AnswerArgs) -> Result<Exit, Failure> {
    let read = |request: &ApprovalRequest| match &request.question {
        Some(question) => question.read(&args.answer, LOCAL_USER),
        None => Err("this is an approval: use `tenon approve` or `tenon deny`".into()),
    };
    decide(common, args.decision, &read, None).await
}

async fn decide(
    common: &Common,
    args: Args,
    read: &dyn Fn(&ApprovalRequest) -> Result<Decision, String>,
    lasting: Option<Lasting>,
) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = launch::setup(common)?;
    let store = launch::store(&setup)?;
    let request = store.approval(&args.id).await?;
    let request = request.ok_or_else(|| Error::NoSuchApproval(args.id.clone()))?;
    let decision = read(&request).map_err(Failure::usage)?;
    let folder = request
        .command
        .as_ref()
        .and_then(|it| it.options.folder.clone());
    let setup = folder.into_iter().fold(setup, Setup::in_folder);
    let start = Start::Decision(args.id, decision.because(args.reason.unwrap_or_default()));
    let flags = Flags {
        approve: args.approve,
        model: args.model,
        rules: args.rules,
        always: lasting.map(|lasting| (request.clone(), lasting)),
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
