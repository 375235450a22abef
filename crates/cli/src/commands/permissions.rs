//! `tenon permissions`, and the flags that add rules for one command.

use tenon_agent::{
    Agent, RunOptions,
    permissions::{ListedRule, PermissionsHandle},
    setup::{Config, Setup},
};
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, table},
};

const EXTENSION: &str = "permissions";
pub const NEEDS_PERMISSIONS: &str = "needs the `permissions` extension, which is disabled";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Include the answers that were saved for this session
    // With the id `session`, clap would pass it up to the program's own flag of that name.
    #[arg(id = "saved_for", long = "session", value_name = "ID", global = true)]
    session: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the rules that hold in this folder, and where each is from
    List,
    /// Remove saved answers
    Remove {
        /// Each as its rule or its number in the list, or `all`
        #[arg(required = true, value_name = "RULE|NUMBER|all")]
        names: Vec<String>,
    },
}

#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct RuleFlags {
    /// Add an allow rule for this command, such as 'host(example.com)'. May be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<String>,
    /// Add a deny rule for this command, such as 'bash(git push *)'. May be repeated
    #[arg(long, value_name = "RULE")]
    deny: Vec<String>,
}

impl RuleFlags {
    pub fn add_to(&self, setup: Setup) -> Setup {
        setup
            .extend_list(&["ext", EXTENSION, "allow"], self.allow.clone())
            .extend_list(&["ext", EXTENSION, "deny"], self.deny.clone())
    }
}

/// Refuses `--read-only` where nothing would enforce it.
pub fn check_read_only(config: &Config, read_only: bool) -> Result<(), Failure> {
    if read_only && !config.is_on(EXTENSION) {
        return Err(Failure::usage(format!("--read-only {NEEDS_PERMISSIONS}")));
    }
    Ok(())
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let mut setup = launch::setup(common)?;
    let mut options = launch::options(&setup);
    if let Some(id) = &args.session {
        let store = launch::store(&setup)?;
        launch::session(&*store, id).await?;
        // Its answers are those of its own user, in its own folder.
        if let Some(start) = store.last_run(id).await? {
            options = start.options;
        }
        let folder = options.folder.clone().filter(|folder| folder.is_dir());
        setup = folder
            .into_iter()
            .fold(setup.store(store), Setup::in_folder);
    }
    let agent = launch::agent(&setup, &interrupt).await?;
    let work = list_or_remove(common, &agent, &args, &options);
    launch::then_shut_down(&agent, work).await
}

async fn list_or_remove(
    common: &Common,
    agent: &Agent,
    args: &Args,
    options: &RunOptions,
) -> Result<Exit, Failure> {
    let off = || Failure::usage(format!("this {NEEDS_PERMISSIONS}"));
    let mut handles = agent.contributions::<PermissionsHandle>();
    let (_, handle) = handles.next().ok_or_else(off)?;
    let session = args.session.as_deref().unwrap_or_default();
    let (rules, print): (_, fn(&[ListedRule]) -> _) = match &args.command {
        Some(Command::Remove { names }) => {
            let names: Vec<&str> = names.iter().map(|name| name.trim()).collect();
            let removed = handle.remove(&names, session, options).await;
            (removed.map_err(Failure::usage)?, print_removed)
        }
        _ => {
            let listed = handle.list(session, options).await;
            (listed.map_err(Failure::failed)?, print_list)
        }
    };
    if common.json {
        terminal::print_json(&rules)?;
    } else {
        print(&rules)?;
    }
    Ok(Exit::Done)
}

fn print_list(rules: &[ListedRule]) -> Result<(), Failure> {
    let Some(last) = rules.last() else {
        terminal::note("There are no rules here, and no answer has been saved.");
        return Ok(());
    };
    let row = |rule: &ListedRule| {
        let number = rule.number.map(|it| it.to_string()).unwrap_or_default();
        let level = rule.level.key().to_owned();
        vec![number, level, rule.rule.clone(), rule.source().to_owned()]
    };
    let rows: Vec<_> = rules.iter().map(row).collect();
    table::print_table(&["#", "LEVEL", "RULE", "FROM"], &rows)?;
    if last.saved.is_some() {
        terminal::note("To remove a saved answer: tenon permissions remove NUMBER");
    }
    Ok(())
}

fn print_removed(rules: &[ListedRule]) -> Result<(), Failure> {
    if rules.is_empty() {
        terminal::note("No answer has been saved here.");
    }
    for rule in rules {
        terminal::print_text(&format!("Removed {}.", one_line(&rule.rule, 400)))?;
    }
    Ok(())
}
