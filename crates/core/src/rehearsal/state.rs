//! What the runs of one rehearsal share, and what they note of their hooks.

use std::{mem::take, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use super::{Activity, StandIns};
use crate::{Call, Decision, Message, Store, ToolResult, UserQuestion, store::MemoryStore};

/// How far back the data goes that an extension asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Memory {
    /// The call's scratch data.
    Call,
    /// The run's scratch data, or the session's state or records.
    Session,
    /// A user's or the agent's state, which other sessions change too.
    Shared,
}

pub(crate) struct RehearsalState {
    /// Holds the extensions' state, in place of the agent's store.
    pub store: Arc<dyn Store>,
    pub(super) notes: Mutex<Notes>,
    /// Set once stand-ins are given. Until then no activity is kept.
    pub(super) test: Mutex<Option<(StandIns, Activity)>>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// `None` while every hook's reply counts.
    pub left_out: Option<Vec<String>>,
    /// Why the hook that is running cannot be replayed.
    why_unable: Option<String>,
    pub unable: Vec<(String, String)>,
    pub remembered: Vec<(String, Memory)>,
}

impl RehearsalState {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            store: Arc::new(MemoryStore::new()),
            notes: Mutex::default(),
            test: Mutex::default(),
        })
    }

    /// Says whether a hook of `extension` is to be asked.
    pub fn begin_hook(&self, extension: &str) -> bool {
        let mut notes = self.notes.lock();
        notes.why_unable = None;
        !notes
            .left_out
            .iter()
            .flatten()
            .any(|name| name == extension)
    }

    /// Says whether the reply that `hook` has just given counts.
    pub fn end_hook(&self, hook: &str) -> bool {
        let mut notes = self.notes.lock();
        let Some(why) = take(&mut notes.why_unable) else {
            return true;
        };
        notes.unable.push((hook.to_owned(), why));
        notes.left_out.is_none()
    }

    pub fn note_unable(&self, why: String) {
        self.notes.lock().why_unable.get_or_insert(why);
    }

    pub fn note_memory(&self, extension: &str, memory: Memory) {
        let note = (extension.to_owned(), memory);
        let remembered = &mut self.notes.lock().remembered;
        if !remembered.contains(&note) {
            remembered.push(note);
        }
    }

    pub fn note_reply(&self, reply: impl FnOnce() -> Value, is_last: bool) {
        if let Some((_, activity)) = &mut *self.test.lock() {
            let mut reply = reply();
            if is_last && let Some(keys) = reply.as_object_mut() {
                keys.insert("last".into(), true.into());
            }
            activity.replies.push(reply);
        }
    }

    /// Notes a callback that no stand-in answers, and gives the error's text.
    pub fn refuse(&self, callback: &str) -> String {
        let why = format!("{callback} is not done in a replay");
        self.note_unable(why.clone());
        if let Some((_, activity)) = &mut *self.test.lock() {
            activity.lacked_stand_in = true;
        }
        why
    }

    /// Notes the call, and gives its result if there is a stand-in for its tool.
    pub fn tool_stand_in(&self, call: &Call) -> Option<ToolResult> {
        let mut test = self.test.lock();
        let (stand_ins, activity) = test.as_mut()?;
        activity.calls.push(call.clone());
        let output = stand_ins.tools.get(&call.name)?.clone();
        let mut result = ToolResult::new(call, output.content);
        result.is_error = output.is_error;
        Some(result)
    }

    pub fn answer_stand_in(&self, question: &UserQuestion) -> Result<Decision, String> {
        let typed = self.test.lock().as_mut().and_then(|(stand_ins, _)| {
            (!stand_ins.answers.is_empty()).then(|| stand_ins.answers.remove(0))
        });
        let typed = typed.ok_or_else(|| self.refuse("asking the user"))?;
        question.read(&typed, "user")
    }

    pub fn model_stand_in(&self) -> Option<Message> {
        let test = self.test.lock();
        let (stand_ins, _) = test.as_ref()?;
        stand_ins.model.clone().map(Message::assistant)
    }
}
