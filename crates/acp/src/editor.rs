//! The editor, as one session sees it. The agent's observer and approver reach it from any task.

use std::{collections::HashMap, path::PathBuf};

use agent_client_protocol::{
    Client,
    v1::{
        ConnectionTo,
        schema::{
            ClientCapabilities, ContentChunk, Notice, NoticeSeverity, Plan, PlanEntry,
            PlanEntryPriority, PlanEntryStatus, SessionNotification, SessionUpdate,
        },
    },
};
use parking_lot::Mutex;
use tenon_agent::{
    Agent, Event, RunOptions,
    standard::{PlanStatus, PlanStep},
};

use crate::{calls::OpenCall, markdown::quoted};

pub(crate) struct Editor {
    pub connection: ConnectionTo<Client>,
    pub capabilities: ClientCapabilities,
    pub session: String,
    /// As the editor spells it, which may be through a link.
    pub folder: PathBuf,
    /// The latest agent, and the options of its runs. `None` only while the first is built.
    pub current: Mutex<Option<(Agent, RunOptions)>>,
    pub calls: Mutex<HashMap<String, OpenCall>>,
}

impl Editor {
    pub fn agent(&self) -> Option<Agent> {
        self.current.lock().as_ref().map(|(agent, _)| agent.clone())
    }

    pub fn send(&self, update: SessionUpdate) {
        // It fails only once the editor has gone, which ends the session.
        let notification = SessionNotification::new(self.session.clone(), update);
        _ = self.connection.send_notification(notification);
    }

    /// Adds to the answer.
    pub fn say(&self, markdown: &str) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(
            markdown.into(),
        )));
    }

    pub fn think(&self, text: &str) {
        self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(
            text.into(),
        )));
    }

    /// Puts a line of Tenon's own in the conversation, apart from the model's text.
    pub fn remark(&self, text: &str) {
        self.say(&format!("\n\n{}\n\n", quoted(text)));
    }

    /// Tells of something that is no part of the conversation.
    pub fn notify(&self, severity: NoticeSeverity, text: &str) {
        let session = self.capabilities.session.as_ref();
        if session.is_some_and(|session| session.notices.is_some()) {
            let text = tenon_text::printable(text);
            self.send(SessionUpdate::Notice(Notice::new(severity, text)));
        } else {
            self.remark(text);
        }
    }

    pub fn warn(&self, text: impl std::fmt::Display) {
        self.notify(NoticeSeverity::Warning, &text.to_string());
    }

    /// For the events that may also come outside a run.
    pub fn observe(&self, event: &Event) {
        match event {
            Event::HookFailed(failure) => self.warn(failure),
            Event::UserNotice(notice) => {
                let text = format!("Extension {}: {}", notice.extension, notice.text);
                self.notify(NoticeSeverity::Info, &text);
            }
            _ => {}
        }
    }

    pub fn show_plan(&self, steps: &[PlanStep]) {
        let entry = |step: &PlanStep| {
            let status = match step.status {
                PlanStatus::Done => PlanEntryStatus::Completed,
                PlanStatus::InProgress => PlanEntryStatus::InProgress,
                _ => PlanEntryStatus::Pending,
            };
            PlanEntry::new(&step.phase, PlanEntryPriority::Medium, status)
        };
        self.send(SessionUpdate::Plan(Plan::new(
            steps.iter().map(entry).collect(),
        )));
    }
}
