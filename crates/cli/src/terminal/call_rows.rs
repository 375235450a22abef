//! One call on the screen: its line while it runs, and what is left of it afterwards.

use std::time::{Duration, Instant};

use serde_json::Value;
use tenon_agent::{CallStatus, ToolResult};

use super::{
    diff, line,
    styled::{Ink, Line, behind},
};

const TAIL_ROWS: usize = 4;
const FAILED_ROWS: usize = 10;
const TAIL_BYTES: usize = 4 << 10;
const DIFF_ROWS: usize = 60;
/// Their results are a listing or a page, of which the size says more than the last lines.
const READERS: [&str; 6] = [
    "read_file",
    "grep",
    "glob",
    "load_skill",
    "read_skill_file",
    "web_fetch",
];

pub struct OpenCall {
    pub id: String,
    pub since: Instant,
    pub preview: Option<String>,
    /// Its preview was shown in a question.
    pub was_asked: bool,
    title: Line,
    progress: String,
}

impl OpenCall {
    pub fn new(id: &str, name: &str, args: &Value, caller: Option<&str>) -> Self {
        let mut title = Ink::BOLD.line(&line(name, 64));
        let is_text = |key: &str| matches!(key, "content" | "old_text" | "new_text");
        let args = args.as_object().into_iter().flatten();
        let has_path = args.clone().any(|(key, _)| key == "path");
        for (key, value) in args.filter(|(key, _)| !(has_path && is_text(key))) {
            match value {
                Value::Null => {}
                Value::String(text) => title.push(Ink::PLAIN, &format!(" {}", line(text, 400))),
                _ => title.push(
                    Ink::DIM,
                    &format!(" {key}={}", line(&value.to_string(), 80)),
                ),
            }
        }
        if let Some(caller) = caller {
            title.push(Ink::DIM, &format!(" (by {caller})"));
        }
        Self {
            id: id.to_owned(),
            since: Instant::now(),
            preview: None,
            was_asked: false,
            title,
            progress: String::new(),
        }
    }

    pub fn progress(&mut self, text: &str) {
        self.progress += text;
        let excess = self.progress.len().saturating_sub(TAIL_BYTES);
        self.progress
            .drain(..self.progress.ceil_char_boundary(excess));
    }

    pub fn running(&self, mark: &Line, width: usize) -> Vec<Line> {
        let mut rows = vec![self.headline(mark, "", width)];
        rows.extend(tail(&self.progress, TAIL_ROWS, width));
        rows
    }

    pub fn finished(&self, result: &ToolResult, width: usize) -> Vec<Line> {
        let text = result.content.text();
        let count = text.lines().count();
        let (mark, remark, details) = match &self.preview {
            // A command that failed says why at its end.
            _ if result.is_error && result.status == CallStatus::Ran && count > 1 => {
                let remark = (count > FAILED_ROWS).then(|| format!("{count} lines"));
                let rows = tail(&text, FAILED_ROWS, width);
                (Ink::RED.line("✗"), remark.unwrap_or_default(), rows)
            }
            _ if result.is_error => {
                let is_given_up = matches!(
                    result.status,
                    CallStatus::Cancelled | CallStatus::Superseded
                );
                let ink = if is_given_up { Ink::YELLOW } else { Ink::RED };
                let mut why = ink.line(&line(&text, 1000)).wrap(width.saturating_sub(2));
                shorten(&mut why, TAIL_ROWS + 1);
                let indent = Ink::PLAIN.line("  ");
                (ink.line("✗"), String::new(), behind(&indent, &indent, why))
            }
            Some(preview) => {
                let mut rows = diff::rows(preview, false, width);
                shorten(&mut rows, DIFF_ROWS);
                rows.retain(|_| !self.was_asked);
                (Ink::GREEN.line("✓"), String::new(), rows)
            }
            None => {
                let is_counted = READERS.contains(&result.name.as_str());
                let remark = match count {
                    1 if is_counted && result.name != "read_file" => line(&text, 40),
                    2.. if is_counted || count > TAIL_ROWS => format!("{count} lines"),
                    _ => String::new(),
                };
                let shown = if is_counted { "" } else { &text };
                (Ink::GREEN.line("✓"), remark, tail(shown, TAIL_ROWS, width))
            }
        };
        let headline = self.headline(&mark, &remark, width);
        [headline].into_iter().chain(details).collect()
    }

    fn headline(&self, mark: &Line, remark: &str, width: usize) -> Line {
        let took = self.since.elapsed();
        let took = (took.as_secs() >= 2).then(|| duration(took));
        let remarks = [remark, took.as_deref().unwrap_or_default()].into_iter();
        let remarks = remarks.filter(|remark| !remark.is_empty());
        let end = remarks.fold(Line::default(), |end, remark| {
            end.with(Ink::DIM, &format!(" · {remark}"))
        });
        let start = mark.clone().with(Ink::PLAIN, " ").then(&self.title);
        let room = width.saturating_sub(end.width()).max(width * 2 / 3);
        start.cut(room).then(&end).cut(width)
    }
}

/// The last lines of some output. Of a line that a progress bar redraws, only its last state.
fn tail(text: &str, most: usize, width: usize) -> Vec<Line> {
    let lines = text.trim_end().lines().rev().take(most);
    let mut rows: Vec<_> = lines
        .map(|text| {
            let text = text.trim_end().rsplit('\r').next().unwrap_or(text);
            let start = &text[..text.floor_char_boundary(width.saturating_mul(8))];
            Ink::DIM.line("  │ ").with(Ink::DIM, start).cut(width)
        })
        .collect();
    rows.reverse();
    rows
}

fn shorten(rows: &mut Vec<Line>, most: usize) {
    if rows.len() > most + 1 {
        let more = rows.drain(most..).count();
        rows.push(Ink::DIM.line(&format!("  … {more} more lines")));
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}
