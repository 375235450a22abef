//! Finds the blocks that are a page's main content.
//!
//! rs-trafilatura is good at telling which text matters, but its output loses links, code and
//! tables. So its text only picks among the page's own blocks.

use std::{collections::HashSet, panic::catch_unwind};

use super::blocks::{Block, Kind};

/// Texts are compared in runs of this many letters, which needs no spaces between words.
const RUN: usize = 16;
/// A block with fewer letters could match by chance.
const MIN_DISTINCTIVE: usize = 40;
/// With fewer letters than this, the extractor has found no article.
const MIN_ARTICLE: usize = 200;

pub(super) struct Selection {
    /// For each block, whether it is main content.
    pub kept: Vec<bool>,
    /// The content, if it is embedded in the page as data, such as JSON-LD, rather than shown.
    pub embedded_text: Option<String>,
}

pub(super) fn choose_blocks(html: &str, url: Option<&str>, blocks: &[Block]) -> Selection {
    let (text, is_documentation) = extract(html, url);
    let wanted = letters(&text);
    let keys: Vec<_> = blocks.iter().map(|block| letters(&block.plain)).collect();
    let mut kept = matching(blocks, &keys, &wanted);
    let found = keys.iter().zip(&kept).filter(|(_, is_kept)| **is_kept);
    let found: usize = found.map(|(key, _)| key.len()).sum();
    let shown: usize = keys.iter().map(Vec::len).sum();
    let is_article = wanted.len() >= MIN_ARTICLE;
    if is_article && found > 0 {
        add_structure(blocks, &mut kept, is_documentation);
    } else {
        kept = all_but_boilerplate(blocks);
    }
    let is_embedded = is_article && found * 2 < wanted.len() || shown == 0;
    Selection {
        kept,
        embedded_text: is_embedded.then_some(text),
    }
}

/// The main text, and whether the page is classed as documentation.
fn extract(html: &str, url: Option<&str>) -> (String, bool) {
    let options = rs_trafilatura::Options {
        url: url.map(str::to_owned),
        max_extracted_len: usize::MAX,
        ..Default::default()
    };
    // The library can panic by slicing inside a character.
    match catch_unwind(|| rs_trafilatura::extract_with_options(html, &options)) {
        Ok(Ok(found)) => {
            let is_documentation = found.metadata.page_type.as_deref() == Some("documentation");
            (found.content_text, is_documentation)
        }
        _ => Default::default(),
    }
}

fn letters(text: &str) -> Vec<char> {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Which blocks are in the extracted text. `keys` and `wanted` are their letters and its letters.
fn matching(blocks: &[Block], keys: &[Vec<char>], wanted: &[char]) -> Vec<bool> {
    let runs: HashSet<&[char]> = wanted.windows(RUN).collect();
    let share = |key: &[char]| {
        let found = key.windows(RUN).filter(|run| runs.contains(run)).count();
        found as f32 / key.windows(RUN).len().max(1) as f32
    };
    // A teaser or a pull quote repeats text that was extracted once.
    let text: String = wanted.iter().collect();
    let mut seen = HashSet::new();
    let mut is_not_repeat = |key: &[char]| {
        let key: String = key.iter().collect();
        seen.insert(key.clone()) || text.matches(&key).nth(1).is_some()
    };
    let mut kept: Vec<_> = blocks
        .iter()
        .zip(keys)
        .map(|(block, key)| {
            let is_distinctive = key.len() >= MIN_DISTINCTIVE && !block.region.is_boilerplate;
            is_distinctive && share(key) >= 0.5 && is_not_repeat(key)
        })
        .collect();
    // A short block counts if it also has the same neighbour as in the extracted text.
    let lettered: Vec<_> = (0..keys.len()).filter(|&i| !keys[i].is_empty()).collect();
    for (position, &index) in lettered.iter().enumerate() {
        let key = &keys[index];
        if key.len() >= MIN_DISTINCTIVE || blocks[index].region.is_boilerplate {
            continue;
        }
        let before = lettered[position.saturating_sub(RUN)..position]
            .iter()
            .rev();
        let before = before.flat_map(|&other| keys[other].iter().rev()).take(RUN);
        let mut with_before: Vec<_> = key.iter().rev().chain(before).copied().collect();
        with_before.reverse();
        let after = lettered[position + 1..]
            .iter()
            .flat_map(|&other| &keys[other]);
        let with_after: Vec<_> = key.iter().chain(after.take(RUN)).copied().collect();
        kept[index] = share(&with_before) == 1.0 || share(&with_after) == 1.0;
    }
    kept
}

/// The extractor drops code, tables and lists of links that a reader of documentation needs.
fn add_structure(blocks: &[Block], kept: &mut [bool], is_documentation: bool) {
    let chosen = || {
        blocks
            .iter()
            .zip(&*kept)
            .filter_map(|(block, kept)| kept.then_some(block))
    };
    let weight = |id| {
        let inside = chosen().filter(|block| block.path.contains(&id));
        inside.map(|block| block.plain.len()).sum::<usize>()
    };
    let Some(longest) = chosen().max_by_key(|block| block.plain.len()) else {
        return;
    };
    // The innermost element that holds nearly all of the content, or the `<main>` around that.
    let total: usize = chosen().map(|block| block.plain.len()).sum();
    let has_most_content = |id: &_| weight(*id) * 10 >= total * 9;
    let around = &longest.path[..longest.path.len().saturating_sub(1)];
    let Some(inner) = around.iter().copied().rfind(has_most_content) else {
        return;
    };
    let outer = longest
        .region
        .main
        .filter(has_most_content)
        .unwrap_or(inner);
    let is_in = |block: &Block, id| !block.region.is_boilerplate && block.path.contains(&id);
    let has_code = blocks
        .iter()
        .any(|block| block.kind == Kind::Code && is_in(block, outer));
    for (block, is_kept) in blocks.iter().zip(kept) {
        *is_kept |= if is_documentation || has_code {
            is_in(block, outer)
        } else {
            block.kind == Kind::Table && is_in(block, inner)
        };
    }
}

/// Uses the strictest filter that leaves anything.
fn all_but_boilerplate(blocks: &[Block]) -> Vec<bool> {
    let filters: [fn(&Block) -> bool; 2] = [
        |block| !block.region.is_boilerplate && block.region.main.is_some(),
        |block| !block.region.is_boilerplate,
    ];
    let filter = filters.into_iter().find(|filter| blocks.iter().any(filter));
    blocks.iter().map(filter.unwrap_or(|_| true)).collect()
}
