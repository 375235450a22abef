//! The passage of a file that is most like one which was not found.

use std::collections::HashSet;

use tenon_kit::budget::{text_within, trailing_word};

const LARGEST_COMPARED: usize = 4 << 20;
const LONGEST_QUOTE: usize = 4000;
/// A passage that is less alike than this would only mislead.
const LEAST_LIKENESS: f64 = 0.35;

/// A sentence that quotes it, with its line.
pub(super) fn quote(file: &[u8], wanted: &str) -> Option<String> {
    if file.len() > LARGEST_COMPARED {
        return None;
    }
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let lines: Vec<_> = file.split(|&byte| byte == b'\n').collect();
    let wanted_lines = wanted.trim().lines();
    let height = wanted_lines.clone().count().clamp(1, lines.len());
    let wanted: Vec<_> = wanted_lines
        .flat_map(|line| trigrams(line.as_bytes()))
        .collect();
    let first = best_start(&lines, height, &wanted)?;

    let passage = lines[first..first + height].join(&b'\n');
    let (mut text, taken) = text_within(&passage, LONGEST_QUOTE);
    if taken < passage.len() {
        text.truncate(text.len() - trailing_word(text.as_bytes()));
        text.push('…');
    }
    Some(format!(
        "The nearest passage is at line {}:\n{text}",
        first + 1
    ))
}

/// The index of the first of the `height` lines that share the most with `wanted`.
fn best_start(lines: &[&[u8]], height: usize, wanted: &[[u8; 3]]) -> Option<usize> {
    let known: HashSet<_> = wanted.iter().collect();
    // Running totals, so that each window takes one subtraction.
    let mut shared = vec![0];
    let mut all = vec![0];
    for (index, line) in lines.iter().enumerate() {
        let own = trigrams(line);
        shared.push(shared[index] + own.iter().filter(|it| known.contains(it)).count());
        all.push(all[index] + own.len());
    }
    let likeness = |first: usize| {
        let shared = (shared[first + height] - shared[first]).min(wanted.len());
        let other = all[first + height] - all[first] - shared;
        // What else the lines hold counts for little: the passage may be only a part of them.
        shared as f64 / (wanted.len().max(1) as f64 + other as f64 / 4.0)
    };
    let starts = (0..=lines.len() - height).rev();
    let best = starts.max_by(|&a, &b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(best) >= LEAST_LIKENESS).then_some(best)
}

/// Each three bytes in a row, whatever the spacing and the case.
fn trigrams(line: &[u8]) -> Vec<[u8; 3]> {
    let visible = line.iter().filter(|byte| !byte.is_ascii_whitespace());
    let visible: Vec<_> = visible.map(u8::to_ascii_lowercase).collect();
    visible.windows(3).flat_map(<[u8; 3]>::try_from).collect()
}
