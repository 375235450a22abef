//! A run's events as rows: those that are finished, and those that still change.

use std::time::{Duration, Instant};

use tenon_agent::{
    ApprovalRequest, Event, Outcome, Part, RunEnd, ToolResult,
    standard::{PlanStatus, PlanStep},
};

use super::{
    call_rows::{OpenCall, duration},
    ending::Ending,
    markdown::Markdown,
    news,
    screen::{self, Live},
    styled::{Ink, Line, behind},
};

/// How long a picture of the spinner lasts.
pub const TICK: Duration = Duration::from_millis(100);
/// Pieces that come faster than this are drawn together.
pub const FRAME: Duration = Duration::from_millis(25);
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const LONGEST_ECHO: usize = 4 << 10;
const MOST_CALLS: usize = 8;
const MOST_STEPS: usize = 8;

/// A blank line parts one kind from the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Block {
    Answer,
    Thinking,
    Calls,
    Notes,
    /// Parted from its own kind too.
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
    finished: Vec<Line>,
    last: Option<Block>,
    stream: Option<(Block, Markdown)>,
    attempt: Option<Attempt>,
    has_streamed: bool,
    calls: Vec<OpenCall>,
    plan: Vec<PlanStep>,
    ending: Ending,
}

impl Transcript {
    pub fn show(&mut self, event: &Event) {
        self.ending.note(event);
        match event {
            Event::Text { text, .. } => self.stream(Block::Answer, text),
            Event::Thinking { text, .. } => self.stream(Block::Thinking, text),
            Event::Discard { .. } => self.discard(),
            Event::RunStart { .. } => self.restart_clocks(),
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
                self.calls
                    .push(OpenCall::new(id, name, args, caller.as_deref()));
            }
            Event::ToolPreview { id, text, .. } => {
                self.call(id)
                    .into_iter()
                    .for_each(|call| call.preview = Some(text.clone()));
            }
            Event::ToolProgress { id, text, .. } => {
                self.call(id)
                    .into_iter()
                    .for_each(|call| call.progress(text));
            }
            Event::ToolResult(result) => self.settle(result),
            Event::HookFailed(failure) => self.warn(&failure.to_string()),
            Event::Custom(event) => match news::plan(event) {
                Some(steps) => self.replan(steps),
                None => {
                    let (ink, text) = news::sentence(event);
                    self.say(ink, &text);
                }
            },
            Event::RunEnd(_) => self.end_attempt(),
            _ => {}
        }
    }

    /// The answer, unless it was streamed, and why the run ended if that is not plain.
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
        self.give_reason(end);
    }

    pub fn give_reason(&mut self, end: &RunEnd) {
        match (end.outcome, self.ending.reason(end).as_deref()) {
            (Outcome::Failed, Some(why)) => self.error(why),
            (Outcome::Stopped, Some(why)) => self.labelled(Ink::YELLOW, "stopped", why),
            (_, Some(why)) => self.warn(why),
            _ => {}
        }
    }

    /// Prints what was still live.
    pub fn close(&mut self) {
        self.end_attempt();
        self.calls.clear();
        // Work that was cancelled never says that it is over.
        screen::show_activity(None);
        self.has_streamed = false;
        let plan = std::mem::take(&mut self.plan);
        self.add(Block::Alone, news::checklist(&plan, width()));
    }

    pub fn asks_about(&mut self, request: &ApprovalRequest) {
        let id = &request.call;
        let args = &request.args;
        if self.call(id).is_none() {
            self.calls
                .push(OpenCall::new(id, &request.name, args, None));
        }
        self.call(id)
            .into_iter()
            .for_each(|call| call.was_asked = true);
    }

    pub fn answer(&mut self, text: &str) {
        let mut markdown = Markdown::default();
        let mut rows = markdown.push(text, width());
        rows.extend(markdown.finish(width()));
        self.add(Block::Alone, rows);
    }

    /// What the user said.
    pub fn echo(&mut self, text: &str) {
        let start = &text[..text.floor_char_boundary(LONGEST_ECHO)];
        let mut rows = Ink::BOLD.paragraphs(start, width().saturating_sub(2));
        let more = text[start.len()..].lines().count();
        rows.extend((more > 0).then(|| Ink::DIM.line(&format!("… {more} more lines"))));
        let first = Ink::CYAN.line("› ");
        let later = Ink::PLAIN.line("  ");
        self.add(Block::Alone, behind(&first, &later, rows));
    }

    pub fn say(&mut self, ink: Ink, text: &str) {
        self.add(Block::Notes, ink.paragraphs(text, width()));
    }

    pub fn warn(&mut self, text: &str) {
        self.labelled(Ink::YELLOW, "warning", text);
    }

    pub fn error(&mut self, text: &str) {
        self.labelled(Ink::RED, "error", text);
    }

    fn labelled(&mut self, ink: Ink, label: &str, text: &str) {
        let line = ink.line(&format!("{label}: "));
        let line = line.with(Ink::PLAIN, &super::line(text, 4000));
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
        let is_apart = |last| last != next || next == Block::Alone;
        self.last.is_some_and(is_apart).then(Line::default)
    }

    /// Prints what is finished, so that something else can be printed after it.
    pub fn flush(&mut self) {
        screen::append(&std::mem::take(&mut self.finished));
    }

    /// Prints what is finished, and shows `live` under it.
    pub fn draw(&mut self, live: Live) {
        screen::draw(&std::mem::take(&mut self.finished), live);
    }

    /// The unfinished line, the open calls, what is `doing` since when, and the plan.
    pub fn live(&self, doing: Option<(&str, Instant)>, room: usize) -> Vec<Line> {
        let width = width();
        let mut rows = Vec::new();
        if let Some((block, markdown)) = &self.stream {
            rows = markdown.pending(width);
            let gap = self.gap(*block).filter(|_| !rows.is_empty());
            rows.splice(..0, gap);
        }
        let Some((doing, since)) = doing else {
            return rows;
        };
        let turn = since.elapsed().as_millis() / TICK.as_millis();
        let spinner = Ink::CYAN.line(SPINNER[turn as usize % SPINNER.len()]);
        if self.calls.is_empty() {
            let doing = format!(" {doing} · {}", duration(since.elapsed()));
            rows.extend([Line::default(), spinner.with(Ink::DIM, &doing)]);
        } else {
            rows.extend(self.gap(Block::Calls));
            let calls = self.calls.iter().take(MOST_CALLS);
            rows.extend(calls.flat_map(|call| call.running(&spinner, width)));
            let more = self.calls.len().saturating_sub(MOST_CALLS);
            rows.extend((more > 0).then(|| Ink::DIM.line(&format!("  and {more} more calls"))));
        }
        // The steps around the one that is being worked on, in no more than half of the room.
        let most = MOST_STEPS.min(room / 2);
        let open = self.plan.iter().position(|s| s.status != PlanStatus::Done);
        let first = open.unwrap_or(usize::MAX).saturating_sub(most / 3);
        let steps = &self.plan[first.min(self.plan.len().saturating_sub(most))..];
        rows.extend((!steps.is_empty()).then(Line::default));
        rows.extend(news::checklist(&steps[..most.min(steps.len())], width));
        rows.split_off(rows.len().saturating_sub(room))
    }

    fn stream(&mut self, block: Block, piece: &str) {
        if self.attempt.is_none() {
            self.flush();
            screen::mark();
            self.attempt = Some(Attempt {
                before: self.last,
                is_mixed: false,
                has_rows: false,
            });
        }
        if self.stream.as_ref().is_some_and(|(open, _)| *open != block) {
            self.end_stream();
        }
        self.has_streamed |= block == Block::Answer;
        let (_, markdown) = self.stream.get_or_insert_with(|| match block {
            Block::Thinking => (block, Markdown::verbatim(Ink::DIM.and(Ink::ITALIC))),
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
            Some(attempt) if !attempt.is_mixed && screen::retract() => {
                self.finished.clear();
                self.last = attempt.before;
            }
            Some(_) => self.say(
                Ink::YELLOW,
                "That attempt failed: disregard its text above.",
            ),
        }
    }

    fn call(&mut self, id: &str) -> Option<&mut OpenCall> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    fn settle(&mut self, result: &ToolResult) {
        self.end_attempt();
        let at = self.calls.iter().position(|call| call.id == result.id);
        let call = match at {
            Some(at) => self.calls.remove(at),
            None => OpenCall::new(&result.id, &result.name, &Default::default(), None),
        };
        // The checklist stands for that call.
        if result.name != "update_plan" || result.is_error {
            self.add(Block::Calls, call.finished(result, width()));
        }
        // Those after it have waited their turn.
        let later = self.calls.iter_mut().skip(at.unwrap_or(usize::MAX));
        later.for_each(|call| call.since = Instant::now());
    }

    fn restart_clocks(&mut self) {
        self.calls
            .iter_mut()
            .for_each(|call| call.since = Instant::now());
    }

    fn replan(&mut self, steps: Vec<PlanStep>) {
        if screen::is_dumb() {
            self.add(Block::Alone, news::checklist(&steps, width()))
        } else {
            self.plan = steps;
        }
    }
}

pub fn width() -> usize {
    screen::size().0
}
