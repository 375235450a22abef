//! One call on the screen: its rows while it runs, and once it has finished.

use std::time::{Duration, Instant};

use serde_json::Value;
use tenon_agent::{CallStatus, Returns, ToolKind, ToolProfile, ToolResult};
use tenon_text::one_line;

use super::{
    diff,
    styled::{Line, Style, prefix_rows},
};

const TAIL_ROWS: usize = 4;
const FAILED_ROWS: usize = 10;
const TAIL_BYTES: usize = 4 << 10;
const DIFF_ROWS: usize = 60;
/// Stands for the name of a call that was announced before the run was resumed.
pub const UNNAMED: &str = "an earlier call";
pub const NOT_YET_RUN: &str = "runs once you have answered";

pub struct OpenCall {
    pub id: String,
    pub since: Instant,
    preview: Option<String>,
    /// Its preview was shown in a question, or before one.
    pub was_shown: bool,
    title: Line,
    is_unnamed: bool,
    progress: String,
    returns: Option<Returns>,
}

impl OpenCall {
    pub fn new(
        id: &str,
        name: &str,
        args: &Value,
        caller: Option<&str>,
        profile: &ToolProfile,
    ) -> Self {
        let mut title = title(name, args, profile);
        if let Some(caller) = caller {
            title.push(Style::DIM, &format!(" (by {caller})"));
        }
        Self {
            id: id.to_owned(),
            since: Instant::now(),
            preview: None,
            was_shown: false,
            title,
            is_unnamed: name == UNNAMED,
            progress: String::new(),
            returns: profile.returns,
        }
    }

    pub fn name_if_unnamed(&mut self, name: &str) {
        if self.is_unnamed {
            self.title = title(name, &Value::Null, &ToolProfile::default());
        }
    }

    pub fn set_preview(&mut self, text: &str) {
        let old = self.preview.replace(text.to_owned());
        self.was_shown &= old.is_none_or(|old| old == text);
    }

    /// What it will write, for a question about a later call. Nothing is cut, and it is given once.
    pub fn show_ahead(&mut self, width: usize) -> Vec<Line> {
        let Some(preview) = self.preview.as_ref().filter(|_| !self.was_shown) else {
            return Vec::new();
        };
        let mut rows = vec![self.headline(&Style::DIM.line("○"), NOT_YET_RUN, width)];
        rows.extend(diff::rows(preview, self.is_unnamed, width));
        self.was_shown = true;
        rows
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
            // A command that failed usually gives the reason in its last lines.
            _ if result.is_error && result.status == CallStatus::Ran && count > 1 => {
                let remark = (count > FAILED_ROWS).then(|| format!("{count} lines"));
                let rows = tail(&text, FAILED_ROWS, width);
                (Style::RED.line("✗"), remark.unwrap_or_default(), rows)
            }
            _ if result.is_error => {
                let was_stopped = matches!(
                    result.status,
                    CallStatus::Cancelled | CallStatus::Superseded
                );
                let style = if was_stopped {
                    Style::YELLOW
                } else {
                    Style::RED
                };
                let mut why = style
                    .line(&one_line(&text, 1000))
                    .wrap(width.saturating_sub(2));
                shorten(&mut why, TAIL_ROWS + 1);
                let indent = Style::PLAIN.line("  ");
                (
                    style.line("✗"),
                    String::new(),
                    prefix_rows(&indent, &indent, why),
                )
            }
            Some(_) if self.was_shown => (Style::GREEN.line("✓"), String::new(), Vec::new()),
            Some(preview) => {
                let mut rows = diff::rows(preview, self.is_unnamed, width);
                shorten(&mut rows, DIFF_ROWS);
                (Style::GREEN.line("✓"), String::new(), rows)
            }
            None => {
                // Of a page or a listing, the size says more than the last lines.
                let shows_size = self.returns.is_some();
                let remark = match count {
                    1 if self.returns == Some(Returns::Matches) => one_line(&text, 40),
                    2.. if shows_size || count > TAIL_ROWS => format!("{count} lines"),
                    _ => String::new(),
                };
                let shown = if shows_size { "" } else { &text };
                (
                    Style::GREEN.line("✓"),
                    remark,
                    tail(shown, TAIL_ROWS, width),
                )
            }
        };
        let headline = self.headline(&mark, &remark, width);
        [headline].into_iter().chain(details).collect()
    }

    /// All of its result, or of the diff that it wrote.
    pub fn expanded(&self, result: &ToolResult, width: usize) -> Vec<Line> {
        let mark = if result.is_error {
            Style::RED.line("✗")
        } else {
            Style::GREEN.line("✓")
        };
        let mut rows = mark
            .with(Style::PLAIN, " ")
            .followed_by(&self.title)
            .wrap(width);
        if let Some(preview) = self.preview.as_ref().filter(|_| !result.is_error) {
            rows.extend(diff::rows(preview, self.is_unnamed, width));
            return rows;
        }
        let gutter = Style::DIM.line("  │ ");
        for text in result.content.text().trim_end().lines() {
            let line = Style::PLAIN.line(last_state(text));
            rows.extend(prefix_rows(
                &gutter,
                &gutter,
                line.hard_wrap(width.saturating_sub(4)),
            ));
        }
        rows
    }

    fn headline(&self, mark: &Line, remark: &str, width: usize) -> Line {
        let took = self.since.elapsed();
        let took = (took.as_secs() >= 2).then(|| duration(took));
        let remarks = [remark, took.as_deref().unwrap_or_default()].into_iter();
        let remarks = remarks.filter(|remark| !remark.is_empty());
        let end = remarks.fold(Line::default(), |end, remark| {
            end.with(Style::DIM, &format!(" · {remark}"))
        });
        let start = mark
            .clone()
            .with(Style::PLAIN, " ")
            .followed_by(&self.title);
        let room = width.saturating_sub(end.width()).max(width * 2 / 3);
        start.truncate_to(room).followed_by(&end).truncate_to(width)
    }
}

/// The tool's name, its summary of the call, and the arguments that the summary leaves out.
pub fn title(name: &str, args: &Value, profile: &ToolProfile) -> Line {
    let mut title = Style::BOLD.line(&one_line(name, 64));
    if let Some(summary) = profile.summarize(args).filter(|text| !text.is_empty()) {
        title.push(Style::PLAIN, &format!(" {summary}"));
    }
    let template = profile.summary.as_deref().unwrap_or_default();
    // The text that is written to a file is shown below, as a diff.
    let hides_text = profile.kind == ToolKind::WritesFiles && profile.summary.is_some();
    for (key, value) in args.as_object().into_iter().flatten() {
        match value {
            _ if template.contains(&format!("{{{key}}}")) => {}
            Value::Null => {}
            Value::String(_) | Value::Array(_) if hides_text => {}
            Value::String(text) => title.push(Style::PLAIN, &format!(" {}", one_line(text, 400))),
            _ => title.push(
                Style::DIM,
                &format!(" {key}={}", one_line(&value.to_string(), 80)),
            ),
        }
    }
    title
}

/// A progress bar redraws its line after each carriage return.
fn last_state(line: &str) -> &str {
    line.trim_end().rsplit('\r').next().unwrap_or(line)
}

/// The last lines of some output.
fn tail(text: &str, max_rows: usize, width: usize) -> Vec<Line> {
    let lines = text.trim_end().lines().rev().take(max_rows);
    let mut rows: Vec<_> = lines
        .map(|text| {
            let text = last_state(text);
            let start = &text[..text.floor_char_boundary(width.saturating_mul(8))];
            Style::DIM
                .line("  │ ")
                .with(Style::DIM, start)
                .truncate_to(width)
        })
        .collect();
    rows.reverse();
    rows
}

fn shorten(rows: &mut Vec<Line>, max_rows: usize) {
    if rows.len() > max_rows + 1 {
        let more = rows.drain(max_rows..).count();
        rows.push(Style::DIM.line(&format!("  … {more} more lines")));
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_row_has_the_tools_summary_and_the_arguments_that_it_leaves_out() {
        let args = json!({ "to": "a.txt", "body": "hello", "times": 2 });
        let row = |profile| title("put", &args, &profile).render(false);
        assert_eq!(row(ToolProfile::default()), "put a.txt hello times=2");
        let sender = ToolProfile::default().summary("into {to}");
        assert_eq!(row(sender), "put into a.txt hello times=2");
        let writer = ToolProfile::new(ToolKind::WritesFiles).summary("{to}");
        assert_eq!(row(writer.clone()), "put a.txt times=2");
        let edits = json!({ "to": "a.txt", "edits": [{ "old_text": "a", "new_text": "b" }] });
        assert_eq!(title("put", &edits, &writer).render(false), "put a.txt");
    }
}
