//! What the system prompt has of a memory.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use tenon_core::{BoxError, Run, model::estimate_tokens};

use crate::{
    folder::{Block, Entry, INDEX, Kind, MemoryFolder, Page, WorkingCopy, now},
    memory::Memory,
    words::{clip, escape_tags},
};

const RECORD: &str = "shown";
const FORMAT: u32 = 1;
const INTRODUCTION: &str = "Your notes on this user, from earlier sessions. Use them where they \
    apply. What the user says now comes first.";
const ABOUT_TOKENS: u64 = 30;
/// For the lines that say what is left out.
const RESERVE: u64 = 40;

/// A user's memory as it was at their first run in a session. It is journaled, so that the
/// session's later runs, in any process, have the same prompt.
#[derive(Serialize, Deserialize)]
pub(crate) struct PromptSnapshot {
    format: u32,
    user: String,
    pub at: u64,
    pub text: Option<String>,
    /// Whether the memory has more than `text` shows.
    pub has_more: bool,
    /// For `tenon explain`.
    summary: String,
}

impl PromptSnapshot {
    pub fn of(run: &Run) -> Option<Self> {
        let mut records = run.records(RECORD).into_iter();
        let own = records.rfind(|r| r["user"] == run.user().id && r["format"] == FORMAT)?;
        serde_json::from_value(own).ok()
    }

    pub fn exists_for_other_user(run: &Run) -> bool {
        run.records(RECORD)
            .iter()
            .any(|record| record["user"] != run.user().id)
    }

    pub async fn take(memory: &Memory, run: &Run) -> Result<Self, BoxError> {
        let at = now();
        let folder = memory.folder(&run.user().id);
        let mut copy = folder.run_blocking(MemoryFolder::read).await?;
        for problem in std::mem::take(&mut copy.problems) {
            run.report_failure("context", problem, "the file is skipped", "");
        }
        // A person may have written a secret in, and the prompt is journaled.
        for page in &mut copy.pages {
            if page.name == INDEX {
                *page = Page::parse(INDEX, &memory.secrets.mask(&page.text(), run)?, false);
            }
        }
        let (text, has_more) = render(&copy, folder.name(), memory.max_tokens);
        let place = folder.path().display();
        let shown = Self {
            format: FORMAT,
            user: run.user().id.clone(),
            at,
            summary: match text {
                Some(_) => format!("read the memory in {place}"),
                None => format!("there is no memory yet in {place}"),
            },
            text,
            has_more,
        };
        run.record(RECORD, &shown)?;
        Ok(shown)
    }
}

fn render(copy: &WorkingCopy, skill: &str, budget: u64) -> (Option<String>, bool) {
    let index = copy.page(INDEX).filter(|page| page.name == INDEX);
    let is_content = |block: &&Block| match block.kind {
        Kind::Entry => true,
        Kind::Prose => !block.is_links_heading() && !matches!(block.text.trim(), "" | "# Memory"),
        Kind::FrontMatter | Kind::Link => false,
    };
    let blocks = index.iter().flat_map(|page| &page.blocks);
    let lines: Vec<_> = blocks
        .filter(is_content)
        .map(|b| escape_tags(&b.text))
        .collect();
    let others = copy.pages.iter().filter(|page| page.name != INDEX);
    let pages: Vec<_> = others.map(|page| listed(page, index)).collect();
    if lines.is_empty() && pages.is_empty() {
        return (None, false);
    }
    let mut text = format!("{INTRODUCTION}\n<memory source=\"{skill}/SKILL.md\">\n");
    let room = budget.saturating_sub(estimate_tokens(&text) + RESERVE);
    let cost = |lines: &[&String]| lines.iter().map(|l| estimate_tokens(l) + 1).sum::<u64>();
    let for_pages = room.saturating_sub(cost(&Vec::from_iter(&lines)));
    let named = lines_that_fit(&pages, for_pages.max(room / 3), |at| at);
    // What a person wrote comes first, and then the newest.
    let rank = |at: usize| Entry::parse(&lines[at]).date.map(|day| Reverse((day, at)));
    let kept = lines_that_fit(&lines, room - cost(&named), rank);
    text.extend(kept.iter().flat_map(|line| [line.as_str(), "\n"]));
    if !named.is_empty() {
        text.push_str("Pages, which `recall` reads:\n");
        text.extend(named.iter().flat_map(|line| [line.as_str(), "\n"]));
    }
    let left_out = (lines.len() - kept.len()) + (pages.len() - named.len());
    if left_out > 0 {
        text.push_str(&format!("({left_out} more: search them with `recall`)\n"));
    }
    (Some(text + "</memory>"), left_out + pages.len() > 0)
}

fn listed(page: &Page, index: Option<&Page>) -> String {
    let about = index.and_then(|index| index.about(&page.name));
    escape_tags(&match about.filter(|about| !about.is_empty()) {
        Some(about) => format!("- {}: {}", page.name, clip(about, ABOUT_TOKENS)),
        None => format!("- {}", page.name),
    })
}

/// The lines that fit in `room`, chosen by `rank` and given in their own order.
pub(crate) fn lines_that_fit<R: Ord>(
    lines: &[String],
    mut room: u64,
    rank: impl Fn(usize) -> R,
) -> Vec<&String> {
    let mut order: Vec<_> = (0..lines.len()).collect();
    order.sort_by_cached_key(|&at| rank(at));
    order.retain(|&at| {
        let left = room.checked_sub(estimate_tokens(&lines[at]) + 1);
        room = left.unwrap_or(room);
        left.is_some()
    });
    order.sort_unstable();
    order.into_iter().map(|at| &lines[at]).collect()
}
