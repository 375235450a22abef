//! A question on the screen. Keys reach it only after a pause, and only Enter gives the answer, so
//! nothing that was being typed for another purpose can approve a call.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use tenon_agent::{ApprovalRequest, Decision, QuestionKind, UserQuestion};
use tenon_kit::answers::Lasting;
use tokio::sync::oneshot;

use super::editor::Editor;
use crate::terminal::{
    always::{self, Offer},
    ask, calls, questions,
    styled::{Line, Style, prefix_rows},
};

/// The pause, with an empty input line and with a message under way.
const PAUSE: Duration = Duration::from_millis(250);
const PAUSE_IN_TYPING: Duration = Duration::from_millis(1200);

pub enum Subject {
    Call {
        request: Box<ApprovalRequest>,
        /// What "always" would add.
        offer: Option<Box<Offer>>,
    },
    Trust {
        root: String,
        files: Vec<String>,
    },
    /// An extension's own question.
    Asked {
        request: Box<ApprovalRequest>,
        question: UserQuestion,
    },
}

#[derive(Clone, PartialEq)]
pub enum Answer {
    Yes,
    Always(Lasting),
    /// With the reason, which may be empty.
    No(String),
    /// To an extension's question.
    Given(Decision),
}

pub struct Question {
    pub subject: Subject,
    pub reply: oneshot::Sender<Answer>,
    pub editor: Editor,
    pub has_focus: bool,
    /// When it was shown, or when the last key went to the input line instead.
    pub quiet_since: Instant,
}

impl Question {
    pub fn new(subject: Subject) -> (Self, oneshot::Receiver<Answer>) {
        let (reply, answer) = oneshot::channel();
        let question = Self {
            subject,
            reply,
            editor: Editor::default(),
            has_focus: false,
            quiet_since: Instant::now(),
        };
        (question, answer)
    }

    pub fn focus_time(&self, is_typing: bool) -> Instant {
        self.quiet_since + if is_typing { PAUSE_IN_TYPING } else { PAUSE }
    }

    /// The rows that say what is being asked.
    pub fn details(&self, width: usize) -> Vec<Line> {
        match &self.subject {
            Subject::Call { request, .. } | Subject::Asked { request, .. } => {
                calls::question_rows(request, width)
            }
            Subject::Trust { root, files } => {
                let heading = format!("{root} has changed since you trusted it:");
                let mut rows = Style::YELLOW.and(Style::BOLD).line(&heading).wrap(width);
                let indent = Style::PLAIN.line("  ");
                let row = |file: &String| Style::PLAIN.line(file).hanging_wrap(&indent, width);
                rows.extend(files.iter().flat_map(row));
                rows
            }
        }
    }

    pub fn choices(&self, width: usize) -> Vec<Line> {
        let choice = |key: &str, text: Line| {
            text.hanging_wrap(&Style::BOLD.line(&format!("  {key}  ")), width)
        };
        let no = Style::PLAIN.line("no");
        let (always, no) = match &self.subject {
            Subject::Call { offer, .. } => {
                let always = offer.as_ref().map(|offer| {
                    let row = |(key, lasting): &(&str, Lasting)| {
                        choice(key, always_text(offer, *lasting))
                    };
                    offer.choices().iter().flat_map(row).collect()
                });
                let hint = ", or type a reason for the model";
                (always, no.with(Style::DIM, hint))
            }
            Subject::Asked { question, .. } => {
                let how = match (question.kind, question.choices.len()) {
                    (QuestionKind::Confirm, _) => return Vec::new(),
                    (QuestionKind::Choose, _) => "Type a number, or use Up and Down. ",
                    (QuestionKind::Text, 1..) => "Type a number, or your own words. ",
                    (QuestionKind::Text, 0) => "",
                };
                return Style::DIM
                    .line(&format!("{how}Enter alone declines."))
                    .wrap(width);
            }
            Subject::Trust { .. } => (
                None,
                no.with(Style::DIM, ": go on with the files as they were"),
            ),
        };
        let yes = choice("y", Style::PLAIN.line("yes"));
        [yes, always.unwrap_or_default(), choice("n", no)].concat()
    }

    pub fn prompt(&self) -> Line {
        let prompt = match &self.subject {
            Subject::Call { .. } => "Allow it?",
            Subject::Trust { .. } => "Trust it?",
            Subject::Asked { question, .. } => questions::prompt(question),
        };
        Style::YELLOW.and(Style::BOLD).line(&format!("{prompt} "))
    }

    /// Up and Down go through the choices. Other keys edit the answer.
    pub fn press(&mut self, key: KeyEvent) {
        let choices = match &self.subject {
            Subject::Asked { question, .. } => &question.choices[..],
            _ => &[],
        };
        let at = choices.iter().position(|it| it == self.editor.text());
        let next = match key.code {
            KeyCode::Up => at.and_then(|at| choices[..at].last()).or(choices.last()),
            KeyCode::Down => at.and_then(|at| choices.get(at + 1)).or(choices.first()),
            _ => None,
        };
        match next {
            Some(choice) => self.editor.set(choice),
            None => self.editor.press(key),
        }
    }

    /// Takes the typed answer. `Err` says what to type instead.
    pub fn answer(&mut self) -> Result<Answer, String> {
        let text = self.editor.take();
        match &self.subject {
            Subject::Asked { question, .. } => {
                if question.kind == QuestionKind::Confirm && text.trim().is_empty() {
                    return Err("type y or n, then Enter".into());
                }
                questions::take_answer(question, &text).map(Answer::Given)
            }
            _ => self
                .yes_or_no(&text)
                .ok_or("type one of the letters above, then Enter".into()),
        }
    }

    fn yes_or_no(&self, text: &str) -> Option<Answer> {
        match text.trim().to_lowercase().as_str() {
            "" => None,
            yes if ask::is_yes(yes) => Some(Answer::Yes),
            lasting if always::lasting_named(lasting).is_some() => {
                self.offer()?.chosen(lasting).map(Answer::Always)
            }
            no if ask::is_no(no) => Some(Answer::No(String::new())),
            _ => Some(Answer::No(text.trim().to_owned())),
        }
    }

    fn offer(&self) -> Option<&Offer> {
        match &self.subject {
            Subject::Call { offer, .. } => offer.as_deref(),
            _ => None,
        }
    }

    /// The rows that stay in the scrollback once the question is answered.
    pub fn record(&self, answer: &Answer, width: usize) -> Vec<Line> {
        let (style, text) = match answer {
            Answer::Given(decision) if !decision.approve => (Style::RED, "Declined.".into()),
            Answer::Given(Decision {
                answer: Some(text), ..
            }) => (Style::GREEN, text.clone()),
            Answer::No(why) if why.is_empty() => (Style::RED, "No.".into()),
            Answer::No(why) => (Style::RED, format!("No: {why}")),
            Answer::Always(lasting) => {
                let rules = self.offer().map(|offer| offer.rules.join(" and "));
                let place = always::place(*lasting);
                let text = format!("Always {place}: {}.", rules.unwrap_or_default());
                (Style::GREEN, text)
            }
            _ => (Style::GREEN, "Yes.".into()),
        };
        let indent = Style::PLAIN.line("  ");
        prefix_rows(
            &indent,
            &indent,
            style.paragraphs(&text, width.saturating_sub(2)),
        )
    }
}

/// The rules are spelled out once, in the first choice.
fn always_text(offer: &Offer, lasting: Lasting) -> Line {
    let place = always::place(lasting);
    if offer
        .choices()
        .first()
        .is_some_and(|(_, first)| *first != lasting)
    {
        return Style::PLAIN.line(&format!("the same, {place}"));
    }
    let mut text = Style::PLAIN.line("always: allow ");
    for (index, rule) in offer.rules.iter().enumerate() {
        text.push(Style::PLAIN, if index == 0 { "" } else { " and " });
        text.push(Style::CYAN, rule);
    }
    text.with(Style::PLAIN, &format!(" {place}"))
}
