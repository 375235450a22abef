//! `tenon wiki`.

use tenon_agent::wiki::{FindingKind, Vault, index::shown_path};

use super::indexing::{self, Indexed};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

const HOW: &str = "the wiki is off: add `[ext.wiki]` with `path = \"wiki\"` to the config";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List broken links and orphans; exit with 1 if a link is broken or a page is faulty
    Check,
    /// Read the pages that changed, and embed them
    Index(indexing::Args),
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    indexing::with(
        common,
        "wiki_search",
        HOW,
        async |vault: &Vault, at: Indexed| match command {
            Command::Check => check(vault, &at, common.json).await,
            Command::Index(args) => indexing::index(vault.index(), &at, &args, common.json).await,
        },
    )
    .await
}

async fn check(vault: &Vault, at: &Indexed, json: bool) -> Result<Exit, Failure> {
    let findings = vault.check().await.map_err(Failure::usage)?;
    if json {
        terminal::print_json(&findings)?;
    } else if findings.is_empty() {
        terminal::print_text("No broken links, and no orphans.")?;
    }
    for finding in findings.iter().filter(|_| !json) {
        let mut place = shown_path(&finding.path, at.run.folder());
        place.extend(finding.line.map(|line| format!(":{line}")));
        let detail = terminal::line(&finding.detail, 300);
        terminal::print_text(&format!("{place}: {}: {detail}", finding.kind))?;
    }
    // Every wiki has a page where reading starts, so an orphan is no fault.
    let is_sound = findings
        .iter()
        .all(|found| found.kind == FindingKind::Orphan);
    Ok(if is_sound { Exit::Done } else { Exit::Failed })
}
