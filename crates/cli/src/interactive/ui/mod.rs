//! The event loop that draws the screen and reads the keyboard while other work goes on.

mod layout;

use std::{collections::VecDeque, time::Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tempfile::NamedTempFile;
use tenon_agent::Notice;
use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender},
    oneshot,
};

use super::{
    clipboard,
    complete::{self, Kind},
    composer::Composer,
    mode::Mode,
    outside_editor,
    question::{Question, Subject},
    status::Status,
    tty,
};
use crate::{
    exit::Exit,
    terminal::{
        self,
        notices::{self, StatusParts},
        screen,
        transcript::{Block, FRAME, TICK, Transcript, width},
    },
};

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    /// Ctrl-G. No key is read until this is dropped.
    Edit(oneshot::Sender<()>),
    /// The clipboard's image.
    Image(NamedTempFile),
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
    Notice(Notice),
    StatusPart(Notice),
    Files(Vec<String>),
}

#[derive(PartialEq)]
pub enum UserAction {
    /// There is more in [`Ui::pending`].
    Typed,
    /// Stop the current work. If [`Ui::exit`] is set, the program then exits.
    Stop,
}

pub struct Ui {
    pub transcript: Transcript,
    pub composer: Composer,
    pub status: Status,
    pub status_parts: StatusParts,
    /// The session whose parts are shown.
    pub session: String,
    pub mode: Mode,
    /// Lines that were entered, and have not been handled yet.
    pub pending: VecDeque<String>,
    /// Messages that are in the session's inbox, or on their way there.
    pub queued: Vec<String>,
    /// The spinner's label, and when that work began.
    pub busy: Option<(&'static str, Instant)>,
    pub exit: Option<Exit>,
    inputs: UnboundedReceiver<Input>,
    sender: UnboundedSender<Input>,
    /// The first is on the screen.
    questions: VecDeque<Question>,
    /// Kept until the program ends, since a message names them by their paths.
    pasted_images: Vec<NamedTempFile>,
    hint: Option<String>,
    /// The files were listed for the line that is being typed.
    has_listed_files: bool,
    drawn: Instant,
    needs_redraw: bool,
}

impl Ui {
    pub fn new(
        composer: Composer,
        sender: UnboundedSender<Input>,
        inputs: UnboundedReceiver<Input>,
    ) -> Self {
        Self {
            transcript: Transcript::default(),
            composer,
            status: Status::default(),
            status_parts: StatusParts::default(),
            session: String::new(),
            mode: Mode::default(),
            pending: VecDeque::new(),
            queued: Vec::new(),
            busy: None,
            exit: None,
            inputs,
            sender,
            questions: VecDeque::new(),
            pasted_images: Vec::new(),
            hint: None,
            has_listed_files: false,
            drawn: Instant::now(),
            needs_redraw: true,
        }
    }

    /// Draws and handles keys until the user sends a line or asks to stop. It is cancel-safe.
    pub async fn next(&mut self) -> UserAction {
        // Whoever called may have changed what is shown.
        self.needs_redraw = true;
        loop {
            // Before the next key, so that a message is not sent in the old mode.
            if let Err(error) = self.mode.stored().await {
                self.transcript.error(&error.to_string());
            }
            self.update_questions();
            if self.needs_redraw && self.drawn.elapsed() >= FRAME {
                self.draw();
            }
            let is_animated = self.busy.is_some() || !self.questions.is_empty();
            let wake = self.drawn + if self.needs_redraw { FRAME } else { TICK };
            let input = tokio::select! {
                biased;
                input = self.inputs.recv() => Some(input.unwrap_or(Input::Terminated)),
                () = tokio::time::sleep_until(wake.into()), if self.needs_redraw || is_animated => None,
            };
            self.needs_redraw = true;
            if let Some(action) = input.and_then(|input| self.handle(input)) {
                return action;
            }
        }
    }

    /// Awaits `work` with a spinner and its `label`. `None` if the user stops it.
    pub async fn wait_for<T>(
        &mut self,
        label: &'static str,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let since = self.busy.map_or_else(Instant::now, |(_, since)| since);
        let before = self.busy.replace((label, since));
        tokio::pin!(work);
        let done = loop {
            tokio::select! {
                biased;
                done = &mut work => break Some(done),
                action = self.next() => if action == UserAction::Stop { break None },
            }
        };
        self.busy = before;
        done
    }

    /// Puts a message that was not sent back into the input line.
    pub fn restore_input(&mut self, text: &str) {
        let both = [text, self.composer.editor.text()].join("\n");
        self.composer.editor.set(both.trim_end());
        if screen::is_dumb() {
            self.composer.clear();
        }
    }

    fn handle(&mut self, input: Input) -> Option<UserAction> {
        match input {
            Input::Key(key) => return self.press(key),
            Input::Paste(text) => match self.focused_question() {
                Some(question) => question.editor.paste(&text),
                // Some terminals paste nothing for an image.
                None if text.is_empty() => self.paste_image(),
                None => self.composer.paste_or_attach(&text),
            },
            Input::Edit(_keyboard) => self.edit_outside(),
            Input::Image(file) => {
                self.composer
                    .paste_or_attach(&file.path().to_string_lossy());
                self.pasted_images.push(file);
            }
            Input::Line(text) => match self.focused_question() {
                Some(question) => {
                    question.editor.set(&text);
                    self.answer();
                }
                None => return self.composer.take_line(&text).map(|text| self.send(text)),
            },
            Input::Resized => {}
            Input::End => return Some(self.request_exit(Exit::Done)),
            Input::Terminated => return Some(self.request_exit(Exit::Interrupted)),
            Input::Interrupted => return Some(UserAction::Stop),
            Input::Question(question) => {
                self.questions.push_back(*question);
                if self.questions.len() == 1 {
                    self.show_question();
                }
            }
            Input::Warning(text) => self.transcript.warn(&text),
            Input::Notice(notice) => {
                self.transcript
                    .add(Block::Notes, notices::rows(&notice, width()));
            }
            Input::StatusPart(part) => {
                if part.session.is_empty() || part.session == self.session {
                    self.status_parts.set(part);
                }
            }
            Input::Files(files) => {
                self.composer.candidates.files = files;
                if self.composer.completes(Kind::File) {
                    self.composer.complete();
                }
            }
        }
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<UserAction> {
        let is_busy = self.busy.is_some();
        let control = key.modifiers == KeyModifiers::CONTROL;
        let is_empty = match self.focused_question() {
            Some(question) => question.editor.text().is_empty(),
            None => self.composer.is_empty(),
        };
        self.hint = None;
        match (key.code, control) {
            (KeyCode::Esc, _) if self.composer.close_menu() || !is_busy => {}
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) if is_busy => {
                return Some(UserAction::Stop);
            }
            (KeyCode::Char('c'), true) => {
                self.hint = is_empty.then(|| "Ctrl-D leaves".into());
                self.composer.clear();
            }
            (KeyCode::Char('d'), true) if is_empty => return Some(self.request_exit(Exit::Done)),
            (KeyCode::BackTab, _) if !self.composer.has_menu() => self.mode.switch(),
            (KeyCode::Char('l'), true) => screen::clear(),
            (KeyCode::Char('o'), true) => {
                self.hint = (!self.transcript.expand()).then(|| "no result is left to show".into());
            }
            (KeyCode::Char('v'), true) => self.paste_image(),
            (KeyCode::Char('z'), true) => tty::suspend(),
            _ => match self.focused_question() {
                Some(_) if key.code == KeyCode::Enter => self.answer(),
                Some(question) => question.press(key),
                None => return self.compose(key),
            },
        }
        None
    }

    fn edit_outside(&mut self) {
        let editor = match self.questions.front_mut().filter(|it| it.has_focus) {
            Some(question) => &mut question.editor,
            None => &mut self.composer.editor,
        };
        match outside_editor::edit(editor.text()) {
            Ok(text) => editor.set(&text),
            Err(why) => self.transcript.warn(&why),
        }
        self.composer.close_menu();
    }

    fn paste_image(&self) {
        let sender = self.sender.clone();
        tokio::task::spawn_blocking(move || {
            _ = sender.send(clipboard::save_image().map_or_else(Input::Warning, Input::Image));
        });
    }

    fn compose(&mut self, key: KeyEvent) -> Option<UserAction> {
        let sent = self.composer.press(key);
        if self.composer.completes(Kind::File) && !self.has_listed_files {
            self.has_listed_files = true;
            let folder = self.composer.candidates.folder.clone();
            let sender = self.sender.clone();
            tokio::task::spawn_blocking(move || {
                _ = sender.send(Input::Files(complete::walk(&folder)))
            });
        }
        sent.map(|text| self.send(text))
    }

    fn send(&mut self, text: String) -> UserAction {
        self.has_listed_files = false;
        self.pending.push_back(text);
        UserAction::Typed
    }

    fn request_exit(&mut self, exit: Exit) -> UserAction {
        self.exit = Some(exit);
        UserAction::Stop
    }

    /// The question on the screen, if it accepts keys. If it does not yet, its pause starts again.
    fn focused_question(&mut self) -> Option<&mut Question> {
        let question = self.questions.front_mut()?;
        question.quiet_since = Instant::now();
        question.has_focus.then_some(question)
    }

    fn show_question(&mut self) {
        let Some(question) = self.questions.front_mut() else {
            return;
        };
        if let Subject::Call { request, .. } = &question.subject {
            self.transcript.mark_asked(request);
        }
        let mut rows = question.details(width());
        if screen::is_dumb() {
            rows.extend(question.choices(width()));
        }
        self.transcript.add(Block::Alone, rows);
        self.draw();
        terminal::ring();
        // Restarts the pause, so that it counts from when the question is visible.
        self.focused_question();
    }

    fn answer(&mut self) {
        let answer = match self.questions.front_mut().map(Question::answer) {
            Some(Ok(answer)) => answer,
            Some(Err(why)) if screen::is_dumb() => return self.transcript.warn(&why),
            Some(Err(why)) => {
                self.hint = Some(why);
                return;
            }
            None => return,
        };
        if let Some(question) = self.questions.pop_front() {
            self.transcript.extend(question.record(&answer, width()));
            // Whoever asked may have been cancelled.
            let _ = question.reply.send(answer);
        }
        self.show_question();
    }

    fn update_questions(&mut self) {
        while self
            .questions
            .front()
            .is_some_and(|question| question.reply.is_closed())
        {
            self.questions.pop_front();
            self.show_question();
        }
        let is_typing = !self.composer.is_empty();
        if let Some(question) = self.questions.front_mut().filter(|q| !q.has_focus) {
            let has_paused = question.focus_time(is_typing) <= Instant::now();
            question.has_focus = has_paused && self.inputs.is_empty();
        }
    }

    fn draw(&mut self) {
        let live = if screen::is_dumb() {
            self.dumb_prompt()
        } else {
            self.layout()
        };
        self.transcript.draw(live);
        self.drawn = Instant::now();
        self.needs_redraw = false;
    }
}
