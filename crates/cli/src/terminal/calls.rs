//! Calls, results and approvals, in words.

use std::io::{stderr, stdout};

use serde_json::Value;
use tenon_agent::{ApprovalRequest, ToolResult};

use super::{
    Style, diff, line,
    styled::{Ink, Line, behind},
    takes_colour,
};

const WIDTH: usize = 100;

/// The tool and its arguments, on one short line.
pub fn summary(name: &str, args: &Value) -> String {
    let values = args.as_object().into_iter().flat_map(|args| args.values());
    let words: Vec<_> = values.map(|value| line(&plain(value), 60)).collect();
    let only = args.as_object().filter(|args| args.len() == 1);
    let only = only.and_then(|args| args.values().next()).map(plain);
    line(
        &format!("{name} {}", only.unwrap_or_else(|| words.join(", "))),
        WIDTH,
    )
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

pub fn result(result: &ToolResult) -> String {
    let text = result.content.text();
    match (result.is_error, text.lines().count()) {
        (true, _) => Style::Bad.paint(&line(&format!("  ✗ {}: {text}", result.name), 3 * WIDTH)),
        (false, 0 | 1) => Style::Dim.paint(&line(&format!("  ✓ {}: {text}", result.name), WIDTH)),
        (false, lines) => Style::Dim.paint(&format!("  ✓ {}: {lines} lines", result.name)),
    }
}

/// All that a person decides on. Nothing is cut, since what is cut could be what matters.
pub fn question(request: &ApprovalRequest) -> String {
    describe(request, takes_colour(&stderr()))
}

pub fn question_for_stdout(request: &ApprovalRequest) -> String {
    describe(request, takes_colour(&stdout()))
}

fn describe(request: &ApprovalRequest, colour: bool) -> String {
    let rows = question_rows(request, usize::MAX);
    let rows: Vec<_> = rows.iter().map(|row| row.render(colour)).collect();
    rows.join("\n")
}

/// Every row but the first is indented, so that no argument can pass for something else.
pub fn question_rows(request: &ApprovalRequest, width: usize) -> Vec<Line> {
    let heading = format!("{} needs approval", request.name);
    let mut rows = Ink::YELLOW.and(Ink::BOLD).line(&heading).wrap(width);
    let indent = Ink::PLAIN.line("  ");
    let gutter = Ink::DIM.line("  │ ");
    let folded = |first, line: Line| behind(first, &gutter, line.fold(width.saturating_sub(4)));
    let preview = request.effects.preview.as_deref();
    let args = || request.args.as_object().into_iter().flatten();
    let preview = preview.filter(|text| !text.is_empty() && !args().any(|(_, arg)| arg == text));
    let is_previewed = preview.is_some() && !request.effects.writes.is_empty();
    for (name, value) in args() {
        let name = Ink::PLAIN.line(&format!("{name}:"));
        let text = plain(value);
        if !text.contains('\n') && (text.len() <= WIDTH || !is_previewed) {
            rows.extend(folded(&indent, name.with(Ink::PLAIN, &format!(" {text}"))));
        } else if !is_previewed {
            rows.extend(folded(&indent, name));
            let lines = text.split('\n').map(|text| Ink::PLAIN.line(text));
            rows.extend(lines.flat_map(|line| folded(&gutter, line)));
        }
    }
    rows.extend(diff::rows(preview.unwrap_or_default(), true, width));
    for ask in &request.asks {
        let reason = format!("{}: {}", ask.by, ask.reason);
        let reason = Ink::YELLOW.paragraphs(&reason, width.saturating_sub(4));
        rows.extend(behind(&indent, &gutter, reason));
    }
    rows
}
