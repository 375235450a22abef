//! The screen and the keyboard, kept alive beside whatever work is going on.

use std::{collections::VecDeque, time::Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::{
    complete::{self, Kind},
    composer::Composer,
    question::{Question, Subject},
    status::Status,
    tty,
};
use crate::{
    exit::Exit,
    terminal::{
        line,
        screen::{self, Live},
        styled::{Ink, Line},
        transcript::{Block, FRAME, TICK, Transcript, width},
    },
};

const MOST_QUEUED_ROWS: usize = 3;

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Resized,
    /// From a dumb terminal.
    Line(String),
    /// A dumb terminal's Ctrl-D.
    End,
    /// SIGINT.
    Interrupted,
    /// SIGTERM, or the terminal has gone.
    Terminated,
    Question(Box<Question>),
    Warning(String),
    Files(Vec<String>),
}

#[derive(PartialEq)]
pub enum Intent {
    /// There is more in [`Ui::typed`].
    Typed,
    /// Stop what is going on. If [`Ui::leaving`] is set, for good.
    Stop,
}

pub struct Ui {
    pub transcript: Transcript,
    pub composer: Composer,
    pub status: Status,
    /// Lines that nothing has taken yet.
    pub typed: VecDeque<String>,
    /// Messages that are in the session's inbox, or on their way there.
    pub queued: Vec<String>,
    /// What is going on, and since when.
    pub doing: Option<(&'static str, Instant)>,
    pub leaving: Option<Exit>,
    inputs: UnboundedReceiver<Input>,
    sender: UnboundedSender<Input>,
    /// The first is on the screen.
    questions: VecDeque<Question>,
    hint: Option<&'static str>,
    /// The files were listed for the line that is being typed.
    has_walked: bool,
    drawn: Instant,
    is_stale: bool,
}

impl Ui {
    pub fn new(
        composer: Composer,
        (sender, inputs): (UnboundedSender<Input>, UnboundedReceiver<Input>),
    ) -> Self {
        Self {
            transcript: Transcript::default(),
            composer,
            status: Status::default(),
            typed: VecDeque::new(),
            queued: Vec::new(),
            doing: None,
            leaving: None,
            inputs,
            sender,
            questions: VecDeque::new(),
            hint: None,
            has_walked: false,
            drawn: Instant::now(),
            is_stale: true,
        }
    }

    /// Draws and takes keys until the user wants something. Dropping it loses nothing.
    pub async fn next(&mut self) -> Intent {
        // Whoever called may have changed what is shown.
        self.is_stale = true;
        loop {
            self.tend_questions();
            if self.is_stale && self.drawn.elapsed() >= FRAME {
                self.draw();
            }
            let is_moving = self.doing.is_some() || !self.questions.is_empty();
            let wake = self.drawn + if self.is_stale { FRAME } else { TICK };
            let input = tokio::select! {
                biased;
                input = self.inputs.recv() => Some(input.unwrap_or(Input::Terminated)),
                () = tokio::time::sleep_until(wake.into()), if self.is_stale || is_moving => None,
            };
            self.is_stale = true;
            if let Some(intent) = input.and_then(|input| self.take(input)) {
                return intent;
            }
        }
    }

    /// Does `work`, unless the user stops it.
    pub async fn attend<T>(
        &mut self,
        doing: &'static str,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let since = self.doing.map_or_else(Instant::now, |(_, since)| since);
        let before = self.doing.replace((doing, since));
        tokio::pin!(work);
        let done = loop {
            tokio::select! {
                biased;
                done = &mut work => break Some(done),
                intent = self.next() => if intent == Intent::Stop { break None },
            }
        };
        self.doing = before;
        done
    }

    /// Puts a message that was not sent back into the input line.
    pub fn give_back(&mut self, text: &str) {
        let both = [text, self.composer.editor.text()].join("\n");
        self.composer.editor.set(both.trim_end());
        if screen::is_dumb() {
            self.composer.clear();
        }
    }

    fn take(&mut self, input: Input) -> Option<Intent> {
        match input {
            Input::Key(key) => return self.press(key),
            Input::Paste(text) => match self.listener() {
                Some(question) => question.editor.paste(&text),
                None => self.composer.paste(&text),
            },
            Input::Line(text) => match self.listener() {
                Some(question) => {
                    question.editor.set(&text);
                    self.answer();
                }
                None => return self.composer.take_line(&text).map(|text| self.send(text)),
            },
            Input::Resized => {}
            Input::End => return Some(self.leave(Exit::Done)),
            Input::Terminated => return Some(self.leave(Exit::Interrupted)),
            Input::Interrupted => return Some(Intent::Stop),
            Input::Question(question) => {
                self.questions.push_back(*question);
                if self.questions.len() == 1 {
                    self.pose();
                }
            }
            Input::Warning(text) => self.transcript.warn(&text),
            Input::Files(files) => {
                self.composer.known.files = files;
                if self.composer.completes(Kind::File) {
                    self.composer.complete();
                }
            }
        }
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<Intent> {
        let is_busy = self.doing.is_some();
        let control = key.modifiers == KeyModifiers::CONTROL;
        let is_empty = match self.listener() {
            Some(question) => question.editor.text().is_empty(),
            None => self.composer.is_empty(),
        };
        self.hint = None;
        match (key.code, control) {
            (KeyCode::Esc, _) if self.composer.close_menu() || !is_busy => {}
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) if is_busy => return Some(Intent::Stop),
            (KeyCode::Char('c'), true) => {
                self.hint = is_empty.then_some("Ctrl-D leaves");
                self.composer.clear();
            }
            (KeyCode::Char('d'), true) if is_empty => return Some(self.leave(Exit::Done)),
            (KeyCode::Char('l'), true) => screen::clear(),
            (KeyCode::Char('z'), true) => tty::suspend(),
            _ => match self.listener() {
                Some(_) if key.code == KeyCode::Enter => self.answer(),
                Some(question) => question.editor.press(key),
                None => return self.compose(key),
            },
        }
        None
    }

    fn compose(&mut self, key: KeyEvent) -> Option<Intent> {
        let sent = self.composer.press(key);
        if self.composer.completes(Kind::File) && !std::mem::replace(&mut self.has_walked, true) {
            let folder = self.composer.known.folder.clone();
            let sender = self.sender.clone();
            tokio::task::spawn_blocking(move || {
                _ = sender.send(Input::Files(complete::walk(&folder)))
            });
        }
        sent.map(|text| self.send(text))
    }

    fn send(&mut self, text: String) -> Intent {
        self.has_walked = false;
        self.typed.push_back(text);
        Intent::Typed
    }

    fn leave(&mut self, exit: Exit) -> Intent {
        self.leaving = Some(exit);
        Intent::Stop
    }

    /// The question, if keys are for it. If they are not yet, its pause begins again.
    fn listener(&mut self) -> Option<&mut Question> {
        let question = self.questions.front_mut()?;
        question.quiet_since = Instant::now();
        question.is_listening.then_some(question)
    }

    fn pose(&mut self) {
        let Some(question) = self.questions.front_mut() else {
            return;
        };
        if let Subject::Call { request, .. } = &question.subject {
            self.transcript.asks_about(request);
        }
        let mut rows = question.matter(width());
        if screen::is_dumb() {
            rows.extend(question.choices(width()));
        }
        self.transcript.add(Block::Alone, rows);
        self.draw();
        // From when it can be seen, however long the terminal took.
        self.listener();
    }

    fn answer(&mut self) {
        let answer = self.questions.front_mut().and_then(Question::answer);
        let Some(answer) = answer else {
            return self.hint = Some("type one of the letters above, then Enter");
        };
        if let Some(question) = self.questions.pop_front() {
            self.transcript.extend(question.record(&answer, width()));
            // Whoever asked may have been cancelled.
            let _ = question.reply.send(answer);
        }
        self.pose();
    }

    fn tend_questions(&mut self) {
        while self
            .questions
            .front()
            .is_some_and(|question| question.reply.is_closed())
        {
            self.questions.pop_front();
            self.pose();
        }
        let is_typing = !self.composer.is_empty();
        if let Some(question) = self.questions.front_mut().filter(|q| !q.is_listening) {
            let is_quiet =
                self.inputs.is_empty() && question.listens_at(is_typing) <= Instant::now();
            question.is_listening = is_quiet;
        }
    }

    fn draw(&mut self) {
        let live = if screen::is_dumb() {
            self.prompt_alone()
        } else {
            self.layout()
        };
        self.transcript.draw(live);
        self.drawn = Instant::now();
        self.is_stale = false;
    }

    fn prompt_alone(&self) -> Live {
        let prompt = match self.questions.front() {
            Some(question) => question.is_listening.then(|| question.prompt()),
            None => self.doing.is_none().then(|| Ink::PLAIN.line("> ")),
        };
        let rows = prompt.into_iter().collect();
        Live { rows, cursor: None }
    }

    fn layout(&self) -> Live {
        let (width, height) = screen::size();
        let question = self.questions.front();
        let mut above = vec![Line::default()];
        let mut below = Vec::new();
        let input = match question {
            Some(asked) if asked.is_listening => {
                asked.editor.layout(&asked.prompt(), width, height / 3)
            }
            Some(_) if self.composer.is_empty() => Live {
                rows: vec![Line::default()],
                cursor: Some((0, 0)),
            },
            _ => {
                below = self.composer.menu_rows(width, height / 3);
                self.composer.layout(width, height / 2)
            }
        };
        let waiting = self.queued.iter().chain(&self.typed);
        let more = waiting.clone().count().saturating_sub(MOST_QUEUED_ROWS);
        above.extend((more > 0).then(|| Ink::DIM.line(&format!("{more} queued, and:"))));
        let row = |text: &String| {
            Ink::DIM
                .line("queued: ")
                .with(Ink::PLAIN, &line(text, width))
        };
        above.extend(waiting.skip(more).map(row));
        above.extend(question.into_iter().flat_map(|asked| asked.choices(width)));
        if below.is_empty() {
            let hint = match (question, self.doing) {
                (Some(asked), _) if !asked.is_listening => "the question waits for a pause",
                (_, Some(_)) => "Ctrl-C cancels",
                _ => "",
            };
            below = match self.hint {
                Some(hint) => Ink::YELLOW.line(hint).wrap(width),
                None => self.status.rows(hint, width),
            };
        }
        let room = height.saturating_sub(above.len() + input.rows.len() + below.len() + 1);
        // Work that is over in a moment shows no spinner.
        let doing = self.doing.filter(|(_, since)| since.elapsed() >= TICK);
        let mut rows = self
            .transcript
            .live(doing.filter(|_| question.is_none()), room);
        rows.extend(above);
        let cursor = input.cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(input.rows.into_iter().chain(below));
        Live { rows, cursor }
    }
}
