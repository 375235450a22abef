//! Opening, switching, forking and leaving sessions.

use tenon_agent::{Error, Event, Message, Notice, Outcome, Part, Role, Session, store::Filter};
use tenon_runtime::Start;
use tenon_text::one_line;

use super::{App, complete::Choice};
use crate::terminal::{styled::Style, table::local_time};

/// How many of the user's messages, with their answers, are shown again.
const RECAP_MESSAGES: usize = 3;
const MAX_LISTED: usize = 100;

impl App {
    /// Shows where the session stands, and asks again what it was waiting for.
    pub(super) async fn enter_session(&mut self) {
        self.read_status().await;
        if let Err(error) = self.recap().await {
            self.ui.transcript.error(&error.to_string());
        }
    }

    async fn recap(&mut self) -> Result<(), Error> {
        let Some(summary) = self.agent().store().session(&self.session).await? else {
            return Ok(());
        };
        let history = self.session().history().await?;
        let id = &summary.id;
        for entry in self.session().entries().await? {
            if let Some(Event::StatusLine(part)) = Notice::event_of(&entry.record, id) {
                self.ui.status_parts.set(part);
            }
        }
        self.drop_unloaded_parts();
        let when = local_time(summary.updated);
        let text = format!("Session {id}, last used {when}.");
        self.ui.transcript.note(Style::DIM, &text);
        let is_typed = |m: &Message| m.role() == Role::User && m.extension().is_none();
        let typed = (0..history.len())
            .rev()
            .filter(|&at| is_typed(&history[at]));
        for message in &history[typed.take(RECAP_MESSAGES).last().unwrap_or(0)..] {
            match message.parts().first() {
                Some(Part::Text { text }) if is_typed(message) => self.ui.transcript.echo(text),
                _ if message.role() == Role::Assistant && message.calls().next().is_none() => {
                    self.ui.transcript.answer(&message.text());
                }
                _ => {}
            }
        }
        let digest = summary.digest;
        if let Some(agent) = digest.agent.filter(|agent| agent != self.agent().name()) {
            let text = format!(
                "this session was with the agent `{agent}`: for that one, leave and run `tenon --session {id}`"
            );
            self.ui.transcript.warn(&text);
        }
        if let Some(folder) = digest.folder.filter(|folder| folder != self.setup.folder()) {
            let folder = self.short_path(&folder);
            let mut text = format!("this session last ran in {folder}; new messages run here");
            if !digest.approvals.is_empty() {
                text += ", and refuse the calls that wait in `tenon approvals`";
            }
            self.ui.transcript.warn(&text);
        } else if !digest.approvals.is_empty() {
            self.run(Start::Resume).await;
            self.read_status().await;
        } else if digest.outcome == Some(Outcome::Cancelled) {
            let text = "Its last run was cancelled.";
            self.ui.transcript.note(Style::YELLOW, text);
        } else if digest.run.is_some() && digest.outcome.is_none() {
            let text = "Its last run has not ended. Send a message to go on.";
            self.ui.transcript.note(Style::YELLOW, text);
        }
        Ok(())
    }

    fn switch_to(&mut self, id: String) {
        self.session().end();
        self.session = id;
        self.ui.status_parts.retain(|part| part.session.is_empty());
        self.ui.composer.candidates.messages.clear();
    }

    pub(super) fn new_session(&mut self) {
        self.switch_to(Session::new_id());
        self.ui.transcript.forget_session();
        self.ui
            .transcript
            .note(Style::DIM, "This is a new session.");
    }

    pub(super) async fn fork(&mut self, id: &str) -> Result<(), Error> {
        let id = if id.is_empty() {
            Session::new_id()
        } else {
            id.to_owned()
        };
        if self.session().history().await?.is_empty() {
            return Err(Error::Invalid("there is nothing to fork yet".into()));
        }
        self.session().fork(&id).await?;
        let text = format!(
            "This is now {id}, a fork. To go back: /resume {}",
            self.session
        );
        self.ui.transcript.note(Style::DIM, &text);
        self.switch_to(id);
        Ok(())
    }

    /// Goes to the session `id`, or to this folder's only session whose id or title contains it.
    pub(super) async fn resume(&mut self, id: &str) -> Result<(), Error> {
        let sessions = self.list_sessions().await?;
        if id.is_empty() && sessions.is_empty() {
            return Err(Error::Invalid("this folder has no other session".into()));
        } else if id.is_empty() {
            self.offer("/resume ", &sessions);
            return Ok(());
        }
        let is_stored = self.agent().store().session(id).await?.is_some();
        let matches = super::complete::matching(&sessions, id);
        let id = match &matches[..] {
            _ if is_stored => id.to_owned(),
            [only] => only.text.clone(),
            [] => return Err(Error::Invalid(format!("there is no session `{id}`"))),
            _ => {
                self.offer(&format!("/resume {id}"), &matches);
                return Ok(());
            }
        };
        self.switch_to(id);
        self.ui.transcript.forget_session();
        self.take_sessions_model().await?;
        self.enter_session().await;
        Ok(())
    }

    /// This folder's other sessions, latest first. They are also kept for completion.
    pub(super) async fn list_sessions(&mut self) -> Result<Vec<Choice>, Error> {
        let mut filter = Filter::default();
        filter.folder = Some(self.setup.folder().to_owned());
        filter.limit = Some(MAX_LISTED);
        let sessions = self.agent().store().sessions(&filter).await?;
        let others = sessions
            .into_iter()
            .filter(|other| other.id != self.session);
        let choices: Vec<_> = others
            .map(|other| {
                let when = local_time(other.updated);
                let title = one_line(&other.digest.title, 80);
                Choice::new(other.id, format!("{when}  {title}"))
            })
            .collect();
        self.ui.composer.candidates.sessions.clone_from(&choices);
        Ok(choices)
    }

    pub(super) async fn say_goodbye(&mut self) {
        for text in self.ui.pending.drain(..) {
            self.ui
                .transcript
                .note(Style::DIM, &format!("Not sent: {text}"));
        }
        let stored = self.agent().store().session(&self.session).await;
        if matches!(stored, Ok(Some(_))) && self.flags.is_saved(self.reloader.config()) {
            let text = format!("To go on: tenon --session {}", self.session);
            self.ui.transcript.note(Style::DIM, &text);
        }
    }
}
