//! The live rows: what is under way, the question or the input, and the status line.

use tenon_text::one_line;

use super::Ui;
use crate::{
    interactive::shell,
    terminal::{
        screen::{self, LiveRegion},
        styled::{Line, Style},
        transcript::TICK,
    },
};

const MAX_QUEUED_ROWS: usize = 3;

impl Ui {
    pub fn status_rows(&self, hint: &str, width: usize) -> Vec<Line> {
        let mut rows = self.status.rows(self.mode.is_read_only, hint, width);
        rows.extend(self.status_parts.rows(width));
        rows
    }

    pub(super) fn dumb_prompt(&self) -> LiveRegion {
        let prompt = match self.questions.front() {
            Some(question) => question.has_focus.then(|| question.prompt()),
            None => self.busy.is_none().then(|| Style::PLAIN.line("> ")),
        };
        let rows = prompt.into_iter().collect();
        LiveRegion { rows, cursor: None }
    }

    pub(super) fn layout(&self) -> LiveRegion {
        let (width, height) = screen::size();
        let question = self.questions.front();
        let mut above = vec![Line::default()];
        let mut below = Vec::new();
        let input = match question {
            Some(question) if question.has_focus => {
                question
                    .editor
                    .layout(&question.prompt(), width, height / 3)
            }
            Some(_) if self.composer.is_empty() => LiveRegion {
                rows: vec![Line::default()],
                cursor: Some((0, 0)),
            },
            _ => {
                below = self.composer.menu_rows(width, height / 3);
                self.composer.layout(width, height / 2)
            }
        };
        let waiting = self.queued.iter().chain(&self.pending);
        let more = waiting.clone().count().saturating_sub(MAX_QUEUED_ROWS);
        if more > 0 {
            above.push(Style::DIM.line(&format!("{more} queued, and:")));
        }
        let row = |text: &String| {
            Style::DIM
                .line("queued: ")
                .with(Style::PLAIN, &one_line(text, width))
        };
        above.extend(waiting.skip(more).map(row));
        if let Some(question) = question {
            above.extend(question.choices(width));
        }
        if below.is_empty() {
            let hint = match (question, self.busy) {
                (Some(question), _) if !question.has_focus => "the question waits for a pause",
                (_, Some(_)) => "Ctrl-C cancels",
                _ if shell::parse(self.composer.editor.text()).is_some() => {
                    "Enter runs this command"
                }
                _ => "",
            };
            below = match &self.hint {
                Some(hint) => Style::YELLOW.line(hint).wrap(width),
                None => self.status_rows(hint, width),
            };
        }
        let room = height.saturating_sub(above.len() + input.rows.len() + below.len() + 1);
        // Work that is over in a moment shows no spinner.
        let busy = self.busy.filter(|(_, since)| since.elapsed() >= TICK);
        let mut rows = self
            .transcript
            .live(busy.filter(|_| question.is_none()), room);
        rows.extend(above);
        let cursor = input.cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(input.rows.into_iter().chain(below));
        LiveRegion { rows, cursor }
    }
}
