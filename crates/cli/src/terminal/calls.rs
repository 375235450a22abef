//! Calls, results and approval requests as text.

use std::io::{stderr, stdout};

use serde_json::Value;
use tenon_agent::{ApprovalRequest, Ask, ToolProfile, ToolResult};
use tenon_text::one_line;

use super::{
    call_rows, diff, questions,
    styled::{Line, Style, prefix_rows},
    takes_colour,
};

const WIDTH: usize = 100;

/// The tool and its arguments, on one short line.
pub fn summary(name: &str, args: &Value, profile: &ToolProfile) -> String {
    one_line(&call_rows::title(name, args, profile).render(false), WIDTH)
}

fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

pub fn result(result: &ToolResult) -> String {
    let text = result.content.text();
    match (result.is_error, text.lines().count()) {
        (true, _) => Style::RED.paint(&one_line(&format!("✗ {}: {text}", result.name), 3 * WIDTH)),
        (false, 0 | 1) => Style::DIM.paint(&one_line(&format!("✓ {}: {text}", result.name), WIDTH)),
        (false, lines) => Style::DIM.paint(&format!("✓ {}: {lines} lines", result.name)),
    }
}

/// An approval request in full. Nothing is cut, since the part that is cut could be what matters.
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

/// Every row but the heading is indented, so that an argument cannot imitate Tenon's own text.
pub fn question_rows(request: &ApprovalRequest, width: usize) -> Vec<Line> {
    if let Some(question) = &request.question {
        return questions::rows(request, question, width);
    }
    let is_dangerous = request.asks.iter().any(|ask| ask.dangerous);
    let colour = if is_dangerous {
        Style::RED
    } else {
        Style::YELLOW
    };
    let heading = format!("{} needs approval", request.name);
    let mut rows = colour.and(Style::BOLD).line(&heading).wrap(width);
    let indent = Style::PLAIN.line("  ");
    let gutter = Style::DIM.line("  │ ");
    let folded =
        |first, line: Line| prefix_rows(first, &gutter, line.hard_wrap(width.saturating_sub(4)));
    let preview = request.effects.preview.as_deref();
    let args = || request.args.as_object().into_iter().flatten();
    let preview = preview.filter(|text| !text.is_empty() && !args().any(|(_, arg)| arg == text));
    let has_diff = preview.is_some() && !request.effects.writes.is_empty();
    for (name, value) in args() {
        let name = Style::PLAIN.line(&format!("{name}:"));
        let text = as_text(value);
        if !text.contains('\n') && (text.len() <= WIDTH || !has_diff) {
            rows.extend(folded(
                &indent,
                name.with(Style::PLAIN, &format!(" {text}")),
            ));
        } else if !has_diff {
            rows.extend(folded(&indent, name));
            let lines = text.split('\n').map(|text| Style::PLAIN.line(text));
            rows.extend(lines.flat_map(|line| folded(&gutter, line)));
        }
    }
    rows.extend(diff::rows(preview.unwrap_or_default(), true, width));
    // That the tool always asks adds nothing to a guard's reason.
    let is_routine = |ask: &&Ask| ask.by == Ask::BY_TOOL && !ask.human_only;
    let has_others = !request.asks.iter().all(|ask| is_routine(&ask));
    for ask in request
        .asks
        .iter()
        .filter(|ask| !has_others || !is_routine(ask))
    {
        let reason = format!("{}: {}", ask.by, ask.reason);
        let reason = colour.paragraphs(&reason, width.saturating_sub(4));
        rows.extend(prefix_rows(&indent, &gutter, reason));
    }
    rows
}
