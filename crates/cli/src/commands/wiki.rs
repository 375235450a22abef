//! `tenon wiki`.

use tenon_agent::wiki::{FindingKind, Vault, index::shown_path};
use tenon_text::one_line;

use super::indexing::{self, Access};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

const OFF_MESSAGE: &str = "the wiki is off: add `[ext.wiki]` with `path = \"wiki\"` to the config";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List broken links and orphans; exit with 1 if a link is broken or a page is faulty
    Check,
    /// Read the pages that changed, and embed them
    Index(indexing::Args),
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    indexing::with_agent(
        common,
        tenon_agent::wiki::WIKI_SEARCH,
        OFF_MESSAGE,
        async |vault: &Vault, access: Access| match command {
            Command::Check => check(vault, &access, common.json).await,
            Command::Index(args) => {
                indexing::index(vault.index(), &access, &args, common.json).await
            }
        },
    )
    .await
}

async fn check(vault: &Vault, access: &Access, json: bool) -> Result<Exit, Failure> {
    let findings = vault.check().await.map_err(Failure::usage)?;
    if json {
        terminal::print_json(&findings)?;
    } else if findings.is_empty() {
        terminal::print_text("No broken links, and no orphans.")?;
    } else {
        for finding in &findings {
            let mut location = shown_path(&finding.path, access.run.folder());
            location.extend(finding.line.map(|line| format!(":{line}")));
            let detail = one_line(&finding.detail, 300);
            terminal::print_text(&format!("{location}: {}: {detail}", finding.kind))?;
        }
    }
    // Every wiki has a page where reading starts, so an orphan is no fault.
    let has_no_errors = findings
        .iter()
        .all(|found| found.kind == FindingKind::Orphan);
    Ok(if has_no_errors {
        Exit::Done
    } else {
        Exit::Failed
    })
}
