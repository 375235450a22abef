//! Calls, results and approvals, in words.

use std::io::{stderr, stdout};

use serde_json::Value;
use tenon_agent::{ApprovalRequest, ToolResult};
use tenon_text::printable;

use super::{Style, line, takes_colour};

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
    let warning = |text: &str| Style::Warning.paint_if(colour, text);
    let mut lines = vec![warning(&format!("{} needs approval", request.name))];
    let preview = request
        .effects
        .preview
        .as_deref()
        .filter(|text| !text.is_empty());
    let args = || request.args.as_object().into_iter().flatten();
    let preview = preview.filter(|text| !args().any(|(_, value)| value == text));
    for (name, value) in args() {
        let text = plain(value);
        let is_previewed = preview.is_some() && !request.effects.writes.is_empty();
        if !text.contains('\n') && (text.len() <= WIDTH || !is_previewed) {
            lines.push(printable(&format!("  {name}: {text}")).into_owned());
        } else if !is_previewed {
            lines.push(format!("  {}:", line(name, WIDTH)));
            lines.extend(
                text.split('\n')
                    .map(|text| format!("  │ {}", printable(text))),
            );
        }
    }
    lines.extend(
        preview
            .into_iter()
            .flat_map(str::lines)
            .map(|text| diff_line(text, colour)),
    );
    let reasons = request
        .asks
        .iter()
        .map(|ask| format!("  {}: {}", ask.by, ask.reason));
    lines.extend(reasons.map(|reason| warning(&reason.replace('\n', "\n  │ "))));
    lines.join("\n")
}

fn diff_line(text: &str, colour: bool) -> String {
    let style = match text.as_bytes().first() {
        Some(b'+') => Style::Good,
        Some(b'-') => Style::Bad,
        _ => Style::Dim,
    };
    format!("  │ {}", style.paint_if(colour, text))
}
