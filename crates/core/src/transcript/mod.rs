//! Every text of a session, for tracing where a value came from. Unlike the history, it only grows.

mod outline;

use std::{any::Any, fmt, sync::Arc};

use outline::Outline;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, CallStatus, Message, Role, Source, ToolResult, journal::Record};

/// The texts that a session's journal holds, oldest first. A clone is the same transcript, and
/// grows with it.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    memos: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    #[serde(skip)]
    passages: Vec<Passage>,
    /// How many of the journal's first entries have yet to give their passages.
    #[serde(skip)]
    unread: u64,
    outline: Outline,
    run: u32,
    step: u32,
    has_outside: bool,
    is_marked: bool,
    is_next_prompt_outside: bool,
}

/// The outline as a transcript of its own, which has its own memos.
#[derive(Default)]
struct Outlined(Transcript);

/// One text of a [`Transcript`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Passage {
    /// Its run in the session, from 1; 0 for what came before the first, such as a fork's history.
    pub run: u32,
    /// Its step in that run, from 1; 0 before the first.
    pub step: u32,
    /// The text.
    pub text: PassageText,
}

/// What a [`Passage`] holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PassageText {
    /// A message of a user, an extension or the model.
    Message(Message),
    /// A call that an extension or a program made.
    NestedCall(Arc<Call>),
    /// The result of a tool that ran.
    Result(Arc<ToolResult>),
    /// What an extension gave to [`Run::attest`](crate::Run::attest), and that extension. The text
    /// is empty for [`Run::mark_outside`](crate::Run::mark_outside).
    Attested {
        /// The extension.
        by: Arc<str>,
        /// Where the text came from.
        source: Source,
        /// The text.
        text: Arc<str>,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Attested {
    source: Source,
    text: String,
    /// The user's next message is outside text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_prompt: bool,
}

impl Attested {
    pub fn new(source: Source, text: &str) -> Self {
        Self {
            source,
            text: text.to_owned(),
            outside_prompt: false,
        }
    }

    pub fn into_record(self, extension: &str) -> Record {
        Record::Custom {
            extension: extension.to_owned(),
            kind: Transcript::RECORD.to_owned(),
            data: serde_json::to_value(self).unwrap_or_default(),
        }
    }
}

impl Transcript {
    /// The kind of the custom entries that hold attested texts. Only the core writes them.
    pub const RECORD: &'static str = "text_source";

    /// The passages after the first `skipped`.
    pub fn since(&self, skipped: usize) -> Vec<Passage> {
        let state = self.0.state.lock();
        state.passages.get(skipped..).unwrap_or_default().to_vec()
    }

    /// A place for what has been worked out from its passages, so that a step need look only at new
    /// ones. It is not stored.
    pub fn memo<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut memos = self.0.memos.lock();
        let found = memos.iter().find_map(|memo| memo.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let memo = Arc::new(T::default());
            memos.push(memo.clone());
            memo
        })
    }

    /// See [`Run::outlines`](crate::Run::outlines).
    pub(crate) fn outline(&self) -> Self {
        let outlined = self.memo::<Outlined>().0.clone();
        {
            let Outline(all) = &self.0.state.lock().outline;
            let known = &mut outlined.0.state.lock().passages;
            known.extend_from_slice(&all[known.len()..]);
        }
        outlined
    }

    /// One that grows apart from this.
    pub(crate) fn copy(&self) -> Self {
        let copy = Self::default();
        copy.0.state.lock().clone_from(&self.0.state.lock());
        copy
    }

    /// It came from a snapshot, and lacks the passages of the first `entries` entries.
    pub(crate) fn set_unread(&self, entries: u64) {
        self.0.state.lock().unread = entries;
    }

    pub(crate) fn unread(&self) -> u64 {
        self.0.state.lock().unread
    }

    /// Puts the passages that it lacked in their place, unless another task has.
    pub(crate) fn complete(&self, earlier: &Self) {
        let mut state = self.0.state.lock();
        if std::mem::take(&mut state.unread) > 0 {
            let passages = std::mem::take(&mut earlier.0.state.lock().passages);
            state.passages.splice(..0, passages);
        }
    }

    /// Whether any text was journaled as outside text.
    pub(crate) fn has_outside(&self) -> bool {
        self.0.state.lock().has_outside
    }

    /// Whether an extension has said that its context holds outside text.
    pub(crate) fn is_marked(&self) -> bool {
        self.0.state.lock().is_marked
    }

    pub(crate) fn is_next_prompt_outside(&self) -> bool {
        self.0.state.lock().is_next_prompt_outside
    }

    pub(crate) fn apply(&self, record: &Record) {
        let mut state = self.0.state.lock();
        match record {
            Record::RunStart(_) => {
                state.run += 1;
                state.step = 0;
            }
            Record::Step { message, .. } => {
                state.step += 1;
                state.add_message(message);
            }
            Record::Message { message } => state.add_message(message),
            Record::Fork { messages, .. } => messages.iter().for_each(|m| state.add_message(m)),
            Record::NestedCall { call, .. } => {
                state.add(PassageText::NestedCall(Arc::new(Call::clone(call))), None);
            }
            Record::CallResult { result, .. } => state.add_result(result),
            Record::Custom {
                extension,
                kind,
                data,
            } if kind == Self::RECORD => state.add_attested(extension, data),
            _ => {}
        }
    }
}

impl State {
    fn add(&mut self, text: PassageText, source: Option<Source>) {
        self.has_outside |= source.is_some_and(Source::is_outside);
        let passage = Passage {
            run: self.run,
            step: self.step,
            text,
        };
        self.outline.add(&passage);
        self.passages.push(passage);
    }

    fn add_message(&mut self, message: &Message) {
        if let Some(result) = message.result() {
            return self.add_result(result);
        }
        if message.role() == Role::User && message.extension().is_none() {
            self.is_next_prompt_outside = false;
        }
        self.add(PassageText::Message(message.clone()), message.source());
    }

    /// A refusal is left out: it holds only what the model, Tenon and its guards wrote.
    fn add_result(&mut self, result: &ToolResult) {
        if result.status == CallStatus::Ran {
            self.add(PassageText::Result(Arc::new(result.clone())), result.source);
        }
    }

    fn add_attested(&mut self, by: &str, data: &Value) {
        // An entry that cannot be read must not count as harmless.
        let unreadable = |_| Attested::new(Source::Mixed, "");
        let attested = Attested::deserialize(data).unwrap_or_else(unreadable);
        self.is_marked |= attested.source == Source::Outside && attested.text.is_empty();
        self.is_next_prompt_outside |= attested.outside_prompt;
        let text = PassageText::Attested {
            by: by.into(),
            source: attested.source,
            text: attested.text.into(),
        };
        self.add(text, Some(attested.source));
    }
}

/// How a snapshot keeps a transcript.
pub(crate) mod without_passages {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{State, Transcript};

    pub fn serialize<S: Serializer>(transcript: &Transcript, to: S) -> Result<S::Ok, S::Error> {
        transcript.0.state.lock().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Transcript, D::Error> {
        let transcript = Transcript::default();
        *transcript.0.state.lock() = State::deserialize(from)?;
        Ok(transcript)
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.0.state.lock().passages.len();
        write!(f, "Transcript({count} passages)")
    }
}
