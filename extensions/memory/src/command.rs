//! `/memory`.

use std::sync::Arc;

use tenon_core::{BoxError, Installer, Run};

use crate::{Curator, MemoryFolder, curator, memory::Memory};

pub(crate) const NAME: &str = "memory";

pub(crate) fn install(memory: &Arc<Memory>, ext: &mut Installer) {
    let memory = memory.clone();
    let about = "Show what is remembered about you; or `consolidate`, or `undo`";
    ext.contribute(tenon_kit::serving::CommandAudience::Private);
    ext.command(NAME, about, async move |line: String, run: Run| {
        execute(&memory, line.trim(), &run).await
    });
}

async fn execute(memory: &Arc<Memory>, line: &str, run: &Run) -> Result<String, BoxError> {
    if let Some(report) = curator::run_job(memory, run).await? {
        return Ok(report);
    }
    let folder = memory.folder(&run.user().id);
    Ok(match line {
        "" | "show" => {
            let pages = folder.run_blocking(MemoryFolder::contents).await?.pages;
            let texts: Vec<_> = pages.into_iter().map(|page| page.text).collect();
            if texts.is_empty() {
                "Nothing is remembered yet.".into()
            } else {
                memory.secrets.mask(&texts.join("\n\n"), run)?
            }
        }
        "consolidate" | "undo" if memory.is_read_only => "Memory is read-only here.".into(),
        "consolidate" => {
            let done = Curator::new(memory).consolidate(&run.user().id).await?;
            let lines = [done.to_string()].into_iter().chain(done.problems);
            Vec::from_iter(lines).join("\n")
        }
        "undo" => match folder.run_blocking(MemoryFolder::undo).await? {
            Some(undone) => undone.to_string(),
            None => "There is nothing to undo.".into(),
        },
        _ => "Use /memory, /memory consolidate or /memory undo.".into(),
    })
}
