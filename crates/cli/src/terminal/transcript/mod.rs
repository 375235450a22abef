//! A run's events as rows: those that are finished, and those that still change.

mod calls;

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde_json::Value;
use tenon_agent::{
    Agent, Outcome, Part, RunEnd, ToolResult,
    standard::{PlanStatus, PlanStep},
};
use tenon_runtime::Event;
use tenon_text::one_line;

use super::{
    call_rows::{OpenCall, UNNAMED, duration},
    custom_events,
    markdown::Markdown,
    screen::{self, LiveRegion},
    shown_failures::ShownFailures,
    styled::{Line, Style, prefix_rows},
};

/// How long each frame of the spinner lasts.
pub const TICK: Duration = Duration::from_millis(100);
/// Pieces that come faster than this are drawn together.
pub const FRAME: Duration = Duration::from_millis(25);
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const MAX_ECHO_BYTES: usize = 4 << 10;
const MAX_CALLS: usize = 8;
const MAX_STEPS: usize = 8;

/// A kind of output. A blank line separates one kind from the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Block {
    Answer,
    Thinking,
    Calls,
    Notes,
    /// Separated from blocks of its own kind too.
    Alone,
}

/// A model call whose text may yet be discarded.
struct Attempt {
    before: Option<Block>,
    /// Something else has been printed among its rows.
    is_mixed: bool,
    has_rows: bool,
}

#[derive(Default)]
pub struct Transcript {
    /// The agent whose tools say how their calls are shown.
    pub agent: Option<Agent>,
    /// The Markdown of the last answer that was shown.
    pub last_answer: String,
    /// The calls are the user's own, who wants all of their output.
    pub shows_whole_results: bool,
    /// The latest calls that have not been shown in full, oldest first.
    expandable: VecDeque<(OpenCall, ToolResult)>,
    finished: Vec<Line>,
    last: Option<Block>,
    stream: Option<(Block, Markdown)>,
    attempt: Option<Attempt>,
    has_streamed: bool,
    calls: Vec<OpenCall>,
    plan: Vec<PlanStep>,
    shown_failures: ShownFailures,
}

impl Transcript {
    pub fn show(&mut self, event: &Event) {
        self.shown_failures.record(event);
        match event {
            Event::Text { text, .. } => self.stream(Block::Answer, text),
            Event::Thinking { text, .. } => self.stream(Block::Thinking, text),
            Event::Discard { .. } => self.discard(),
            Event::RunStart { .. } => {
                self.shows_whole_results = false;
                self.restart_clocks();
            }
            Event::StepStart { .. } => {
                self.end_attempt();
                self.has_streamed = false;
            }
            Event::ToolCall {
                id,
                name,
                args,
                caller,
                ..
            } if self.call(id).is_none() => {
                self.end_attempt();
                let caller = caller.as_deref().filter(|_| !self.shows_whole_results);
                let call = self.open_call(id, name, args, caller);
                self.calls.push(call);
            }
            Event::ToolPreview { id, text, .. } => {
                self.call_or_open(id, UNNAMED, &Value::Null)
                    .set_preview(text);
            }
            Event::ToolProgress { id, text, .. } => {
                if let Some(call) = self.call(id) {
                    call.progress(text);
                }
            }
            Event::ToolResult(result) => self.finish_call(result),
            Event::HookFailed(failure) => self.warn(&failure.to_string()),
            Event::Custom(event) => match custom_events::plan(event) {
                Some(steps) => self.set_plan(steps),
                None => {
                    let (style, text) = custom_events::sentence(event);
                    self.note(style, &text);
                }
            },
            Event::RunEnd(_) => self.end_attempt(),
            _ => {}
        }
    }

    /// Adds the answer, unless it was streamed, and the reason if the run did not simply answer.
    pub fn finish(&mut self, end: &RunEnd) {
        if !self.has_streamed {
            self.answer(&end.text);
        }
        for part in &end.attachments {
            match part {
                Part::Text { text } => self.answer(text),
                _ => self.warn("the answer has an image, which a terminal cannot show"),
            }
        }
        self.close();
        self.add_reason(end);
    }

    pub fn add_reason(&mut self, end: &RunEnd) {
        match (end.outcome, self.shown_failures.reason(end).as_deref()) {
            (Outcome::Failed, Some(why)) => self.error(why),
            (Outcome::Stopped, Some(why)) => self.labelled(Style::YELLOW, "stopped", why),
            (_, Some(why)) => self.warn(why),
            _ => {}
        }
    }

    /// Prints what was still live.
    pub fn close(&mut self) {
        self.end_attempt();
        self.calls.clear();
        // Cancelled work never removes its own progress bar.
        screen::show_progress(None);
        self.has_streamed = false;
        let plan = std::mem::take(&mut self.plan);
        self.add(Block::Alone, custom_events::checklist(&plan, width()));
    }

    /// Forgets the answer and the results of the session that is being left.
    pub fn forget_session(&mut self) {
        self.last_answer.clear();
        self.expandable.clear();
    }

    pub fn clear_screen(&mut self) {
        if !screen::is_dumb() {
            self.flush();
            screen::clear();
            self.last = None;
        }
    }

    pub fn answer(&mut self, text: &str) {
        if !text.is_empty() {
            text.clone_into(&mut self.last_answer);
        }
        let mut markdown = Markdown::default();
        let mut rows = markdown.push(text, width());
        rows.extend(markdown.finish(width()));
        self.add(Block::Alone, rows);
    }

    /// What the user said.
    pub fn echo(&mut self, text: &str) {
        let start = &text[..text.floor_char_boundary(MAX_ECHO_BYTES)];
        let mut rows = Style::BOLD.paragraphs(start, width().saturating_sub(2));
        let more = text[start.len()..].lines().count();
        rows.extend((more > 0).then(|| Style::DIM.line(&format!("… {more} more lines"))));
        let first = Style::CYAN.line("› ");
        let later = Style::PLAIN.line("  ");
        self.add(Block::Alone, prefix_rows(&first, &later, rows));
    }

    pub fn note(&mut self, style: Style, text: &str) {
        self.add(Block::Notes, style.paragraphs(text, width()));
    }

    pub fn warn(&mut self, text: &str) {
        self.labelled(Style::YELLOW, "warning", text);
    }

    pub fn error(&mut self, text: &str) {
        self.labelled(Style::RED, "error", text);
    }

    fn labelled(&mut self, style: Style, label: &str, text: &str) {
        let line = style.line(&format!("{label}: "));
        let line = line.with(Style::PLAIN, &one_line(text, 4000));
        self.add(Block::Notes, line.wrap(width()));
    }

    pub fn add(&mut self, block: Block, rows: Vec<Line>) {
        if rows.is_empty() {
            return;
        }
        if let Some(attempt) = &mut self.attempt {
            attempt.has_rows = true;
            attempt.is_mixed |= !matches!(block, Block::Answer | Block::Thinking);
        }
        self.finished.extend(self.gap(block));
        self.finished.extend(rows);
        self.last = Some(block);
    }

    /// Adds to the last block.
    pub fn extend(&mut self, rows: Vec<Line>) {
        self.finished.extend(rows);
    }

    fn gap(&self, next: Block) -> Option<Line> {
        let needs_gap = |last| last != next || next == Block::Alone;
        self.last.is_some_and(needs_gap).then(Line::default)
    }

    /// Prints what is finished, so that something else can be printed after it.
    pub fn flush(&mut self) {
        screen::append(&std::mem::take(&mut self.finished));
    }

    /// Prints what is finished, and shows `live` under it.
    pub fn draw(&mut self, live: LiveRegion) {
        screen::draw(&std::mem::take(&mut self.finished), live);
    }

    /// The live rows, at most `room` of them: the unfinished line, the open calls, a spinner for
    /// `busy` (a label and when it began), and the plan.
    pub fn live(&self, busy: Option<(&str, Instant)>, room: usize) -> Vec<Line> {
        let width = width();
        let mut rows = Vec::new();
        if let Some((block, markdown)) = &self.stream {
            rows = markdown.pending(width);
            let gap = self.gap(*block).filter(|_| !rows.is_empty());
            rows.splice(..0, gap);
        }
        let Some((busy, since)) = busy else {
            return rows;
        };
        let frame = since.elapsed().as_millis() / TICK.as_millis();
        let spinner = Style::CYAN.line(SPINNER[frame as usize % SPINNER.len()]);
        if self.calls.is_empty() {
            let busy = format!(" {busy} · {}", duration(since.elapsed()));
            rows.extend([Line::default(), spinner.with(Style::DIM, &busy)]);
        } else {
            rows.extend(self.gap(Block::Calls));
            let calls = self.calls.iter().take(MAX_CALLS);
            rows.extend(calls.flat_map(|call| call.running(&spinner, width)));
            let more = self.calls.len().saturating_sub(MAX_CALLS);
            rows.extend((more > 0).then(|| Style::DIM.line(&format!("  and {more} more calls"))));
        }
        // The steps around the one that is being worked on, in no more than half of the room.
        let max_steps = MAX_STEPS.min(room / 2);
        let open = self.plan.iter().position(|s| s.status != PlanStatus::Done);
        let first = open.unwrap_or(usize::MAX).saturating_sub(max_steps / 3);
        let steps = &self.plan[first.min(self.plan.len().saturating_sub(max_steps))..];
        rows.extend((!steps.is_empty()).then(Line::default));
        rows.extend(custom_events::checklist(
            &steps[..max_steps.min(steps.len())],
            width,
        ));
        rows.split_off(rows.len().saturating_sub(room))
    }

    fn stream(&mut self, block: Block, piece: &str) {
        if self.attempt.is_none() {
            self.flush();
            screen::checkpoint();
            self.attempt = Some(Attempt {
                before: self.last,
                is_mixed: false,
                has_rows: false,
            });
        }
        if self.stream.as_ref().is_some_and(|(open, _)| *open != block) {
            self.end_stream();
        }
        if block == Block::Answer {
            if !std::mem::replace(&mut self.has_streamed, true) {
                self.last_answer.clear();
            }
            self.last_answer += piece;
        }
        let (_, markdown) = self.stream.get_or_insert_with(|| match block {
            Block::Thinking => (block, Markdown::verbatim(Style::DIM.and(Style::ITALIC))),
            _ => (block, Markdown::default()),
        });
        let rows = markdown.push(piece, width());
        self.add(block, rows);
    }

    fn end_stream(&mut self) {
        if let Some((block, markdown)) = self.stream.take() {
            self.add(block, markdown.finish(width()));
        }
    }

    fn end_attempt(&mut self) {
        self.end_stream();
        if self.attempt.take().is_some_and(|attempt| attempt.has_rows) {
            self.last = Some(Block::Alone);
        }
    }

    fn discard(&mut self) {
        self.stream = None;
        self.has_streamed = false;
        match self.attempt.take().filter(|attempt| attempt.has_rows) {
            None => {}
            Some(attempt) if !attempt.is_mixed && screen::erase_since_checkpoint() => {
                self.finished.clear();
                self.last = attempt.before;
            }
            Some(_) => self.note(
                Style::YELLOW,
                "That attempt failed: disregard its text above.",
            ),
        }
    }

    fn set_plan(&mut self, steps: Vec<PlanStep>) {
        if screen::is_dumb() {
            self.add(Block::Alone, custom_events::checklist(&steps, width()))
        } else {
            self.plan = steps;
        }
    }
}

pub fn width() -> usize {
    screen::size().0
}
