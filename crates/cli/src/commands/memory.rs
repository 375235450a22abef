//! `tenon memory`.

use serde_json::json;
use tenon_agent::{
    memory::{self, Curator, MemoryFolder},
    setup::Config,
};
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch, terminal,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what is remembered
    Show {
        /// Only this page; `index` is SKILL.md
        page: Option<String>,
        /// Whose memory, if not that of this command line's user
        #[arg(long, value_name = "ID")]
        user: Option<String>,
    },
    /// Have the curator read the runs that wait for it, now
    Consolidate {
        /// Only this user's, instead of everyone's
        #[arg(long, value_name = "ID")]
        user: Option<String>,
    },
    /// Take back the latest change; repeat it to go further back
    Undo {
        /// Whose memory, if not that of this command line's user
        #[arg(long, value_name = "ID")]
        user: Option<String>,
    },
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    let config = launch::config(&setup).await?;
    let off = || {
        let file = setup.folders().config.join("config.toml");
        let file = file.display();
        Failure::usage(format!(
            "memory is off: it needs an `[ext.memory]` table that is enabled, such as in {file}"
        ))
    };
    let root = config
        .query("memory", memory::bundled::folder)?
        .ok_or_else(off)?;
    let user_or_local =
        |user: Option<String>| user.unwrap_or_else(|| launch::options(&setup).user.id);
    match command {
        Command::Show { page, user } => {
            let user = user_or_local(user);
            show(common, &MemoryFolder::new(root, &user), &user, page)
        }
        Command::Consolidate { user } => consolidate(common, &config, user).await,
        Command::Undo { user } => undo(common, &MemoryFolder::new(root, &user_or_local(user))),
    }
}

fn show(
    common: &Common,
    folder: &MemoryFolder,
    user: &str,
    page: Option<String>,
) -> Result<Exit, Failure> {
    let mut contents = folder.contents().map_err(Failure::failed)?;
    contents.problems.iter().for_each(terminal::warn);
    if let Some(name) = page {
        let hint = tenon_text::did_you_mean(&name, contents.pages.iter().map(|p| p.name.as_str()));
        contents.pages.retain(|page| page.name == name);
        if contents.pages.is_empty() {
            return Err(Failure::usage(format!("there is no page `{name}`{hint}")));
        }
    }
    let path = folder.path().to_string_lossy();
    let pending = contents.pending;
    if common.json {
        terminal::print_json(&json!({
            "user": user, "path": path, "pages": contents.pages,
            "pending": pending, "versions": contents.versions, "problems": contents.problems,
        }))?;
        return Ok(Exit::Done);
    }
    let texts: Vec<_> = contents.pages.iter().map(|page| &*page.text).collect();
    let path = tenon_text::printable(&path);
    if texts.is_empty() {
        terminal::note(&format!("Nothing is remembered yet, in {path}."));
    } else {
        terminal::print_text(&texts.join("\n\n"))?;
        terminal::note(&format!("\nThe files are in {path}."));
    }
    if pending > 0 {
        terminal::note(&format!(
            "{pending} run(s) wait for the curator: `tenon memory consolidate` reads them now."
        ));
    }
    Ok(Exit::Done)
}

async fn consolidate(
    common: &Common,
    config: &Config,
    user: Option<String>,
) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let agent = interrupt.or_cancel(config.build()).await??;
    let work = async {
        let curator = Curator::of(&agent).ok_or_else(|| Failure::usage("memory is off"))?;
        let (users, mut problems) = match user {
            Some(user) => (vec![user], Vec::new()),
            None => curator.waiting_users().await.map_err(Failure::failed)?,
        };
        let mut reports = Vec::new();
        for user in users {
            match curator.consolidate(&user).await {
                Ok(report) => {
                    problems.extend(report.problems.clone());
                    reports.push(report);
                }
                Err(error) => problems.push(error.to_string()),
            }
        }
        Ok::<_, Failure>((reports, problems))
    };
    let (reports, problems) = launch::then_shut_down(&agent, interrupt.or_cancel(work)).await??;
    if common.json {
        terminal::print_json(&reports)?;
    } else if reports.is_empty() && problems.is_empty() {
        terminal::note("No run waits for the curator.");
    } else {
        for report in &reports {
            terminal::print_text(&format!("{}: {report}", one_line(&report.user, 80)))?;
        }
    }
    if problems.is_empty() {
        Ok(Exit::Done)
    } else {
        Err(Failure::failed(problems.join("; ")))
    }
}

fn undo(common: &Common, folder: &MemoryFolder) -> Result<Exit, Failure> {
    let undone = folder.undo().map_err(Failure::failed)?;
    let undone = undone.ok_or_else(|| Failure::failed("there is nothing to undo"))?;
    common.print(&json!(undone), &undone.to_string())?;
    Ok(Exit::Done)
}
