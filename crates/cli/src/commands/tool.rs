//! `tenon tool`.

use serde_json::Value;
use tenon_agent::{CallStatus, Part, Run};
use tenon_text::one_line;

use super::permissions::RuleFlags;
use crate::{
    args::{Approve, Common},
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, always, table},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tools on offer
    List,
    /// Call a tool through the same hooks as the model's calls
    Call {
        /// The tool
        name: String,
        /// Its arguments: a JSON object
        #[arg(value_name = "JSON", default_value = "{}")]
        args: String,
        /// Who answers if the call needs approval
        #[arg(long, value_enum, default_value_t)]
        approve: Approve,
        #[command(flatten)]
        rules: RuleFlags,
    },
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let mut setup = launch::setup(common)?;
    let mut requested = None;
    if let Command::Call {
        name,
        args,
        approve,
        rules,
    } = command
    {
        let invalid = |why: &dyn std::fmt::Display| {
            Failure::usage(format!("the arguments are not a JSON object: {why}"))
        };
        let args: serde_json::Map<_, _> = serde_json::from_str(&args).map_err(|e| invalid(&e))?;
        setup = launch::with_prompts(rules.add_to(setup), approve);
        requested = Some((name, args.into()));
    }

    let agent = launch::agent(&setup, &interrupt).await?;
    always::keep_for(&agent, "", launch::options(&setup));
    let mut options = launch::options(&setup);
    options.attended = terminal::can_ask();
    let run = agent.standalone(options);
    let work = async {
        match requested {
            Some((name, args)) => call(&run, &name, args, common.json).await,
            None => list(&run, common.json).await,
        }
    };
    launch::then_shut_down(&agent, interrupt.or_cancel(work)).await?
}

async fn list(run: &Run, json: bool) -> Result<Exit, Failure> {
    let tools = run.tools().await?;
    if json {
        terminal::print_json(&tools)?;
    } else {
        let row = |name: &str, description: &str| vec![name.to_owned(), one_line(description, 100)];
        let rows: Vec<_> = tools.iter().map(|t| row(&t.name, &t.description)).collect();
        table::print_table(&["NAME", "DESCRIPTION"], &rows)?;
    }
    Ok(Exit::Done)
}

async fn call(run: &Run, name: &str, args: Value, json: bool) -> Result<Exit, Failure> {
    let result = run.call_tool(name, args).await?;
    if json {
        terminal::print_json(&result)?;
    } else {
        terminal::print_text(&result.content.text())?;
        if result
            .content
            .parts()
            .iter()
            .any(|part| matches!(part, Part::Image(_)))
        {
            terminal::warn("the result has an image, which only --json prints");
        }
        if result.status == CallStatus::NeedsApproval {
            terminal::note("Run it in a terminal, or pass `--approve all`.");
        }
    }
    Ok(if result.is_error {
        Exit::Failed
    } else {
        Exit::Done
    })
}
