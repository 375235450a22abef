//! An extension's question for the user, as against a call that needs approval.

use tenon_agent::{ApprovalRequest, Decision, QuestionKind, UserQuestion};

use super::{
    ask::LOCAL_USER,
    browser,
    styled::{Line, Style, prefix_rows},
};

/// All but the heading is indented, so that the extension's words cannot imitate Tenon's own.
pub fn rows(request: &ApprovalRequest, question: &UserQuestion, width: usize) -> Vec<Line> {
    let asker = request.asks.first().map_or("", |ask| &ask.by);
    let heading = format!("Extension `{asker}` asks");
    let mut rows = Style::YELLOW.and(Style::BOLD).line(&heading).wrap(width);
    let room = width.saturating_sub(4);
    let mut words = Style::PLAIN.paragraphs(&question.text, room);
    if let Some(url) = &question.url {
        words.extend(Style::CYAN.line(url).hard_wrap(room));
    }
    let gutter = Style::DIM.line("  │ ");
    rows.extend(prefix_rows(&gutter, &gutter, words));
    for (choice, number) in question.choices.iter().zip(1..) {
        let number = Style::BOLD.line(&format!("{number:>3}  "));
        rows.extend(Style::PLAIN.line(choice).hanging_wrap(&number, width));
    }
    rows
}

pub fn prompt(question: &UserQuestion) -> &'static str {
    match question.kind {
        QuestionKind::Confirm if question.url.is_some() => "Open this page? [y/n]",
        QuestionKind::Confirm => "Yes or no? [y/n]",
        QuestionKind::Choose => "Which one?",
        QuestionKind::Text => "Your answer:",
    }
}

/// The decision that `typed` stands for, or what to type instead. A yes opens the question's page.
pub fn take_answer(question: &UserQuestion, typed: &str) -> Result<Decision, String> {
    let decision = question.read(typed, LOCAL_USER)?;
    if let Some(url) = question.url.as_ref().filter(|_| decision.approve) {
        browser::open(url);
    }
    Ok(decision)
}
