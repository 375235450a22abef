//! A model that says what it is told to.

use std::{collections::VecDeque, sync::Arc};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Call, Model,
    history::check_pairing,
    model::{Delta, ModelError, ModelErrorKind, ModelInfo, ModelStream, Request, Usage},
};

/// One reply of a [`ScriptedModel`].
#[derive(Debug, Clone, Default)]
pub struct Turn {
    deltas: Vec<Result<Delta, ModelError>>,
    hangs: bool,
}

impl Turn {
    /// A text, in one piece.
    pub fn text(text: impl Into<String>) -> Self {
        Self::pieces([text])
    }

    /// A text, streamed in these pieces.
    pub fn pieces(pieces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::deltas(pieces.into_iter().map(|piece| Delta::Text(piece.into())))
    }

    /// Some reasoning.
    pub fn thinking(text: impl Into<String>) -> Self {
        Self::deltas([Delta::Thinking(text.into())])
    }

    /// A call.
    pub fn call(name: impl Into<String>, args: Value) -> Self {
        Self::deltas([Delta::Call(Call::new(name, args))])
    }

    /// Token counts.
    pub fn usage(input: u64, output: u64) -> Self {
        Self::deltas([Delta::Usage(Usage::new(input, output))])
    }

    /// Any deltas.
    pub fn deltas(deltas: impl IntoIterator<Item = Delta>) -> Self {
        Self {
            deltas: deltas.into_iter().map(Ok).collect(),
            hangs: false,
        }
    }

    /// A failure.
    pub fn error(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        ModelError::new(kind, message).into()
    }

    /// Silence, for ever.
    pub fn hang() -> Self {
        Self {
            deltas: Vec::new(),
            hangs: true,
        }
    }

    /// This and then `more`, in one reply.
    pub fn and(mut self, more: Self) -> Self {
        self.deltas.extend(more.deltas);
        self.hangs |= more.hangs;
        self
    }
}

impl From<ModelError> for Turn {
    fn from(error: ModelError) -> Self {
        Self {
            deltas: vec![Err(error)],
            hangs: false,
        }
    }
}

/// Gives its turns in order, and keeps the requests. Like a real provider, it refuses a request
/// whose calls and results are not paired. Clones share the script.
#[derive(Clone)]
pub struct ScriptedModel {
    info: ModelInfo,
    next: Arc<dyn Fn(&Request) -> Turn + Send + Sync>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl ScriptedModel {
    /// Past its last turn, it fails.
    pub fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        let turns = Mutex::new(VecDeque::from_iter(turns));
        let over = || {
            Turn::error(
                ModelErrorKind::Other,
                "the model's script has no more turns",
            )
        };
        Self::from_fn(move |_| turns.lock().pop_front().unwrap_or_else(over))
    }

    /// Makes each turn from its request.
    pub fn from_fn(next: impl Fn(&Request) -> Turn + Send + Sync + 'static) -> Self {
        Self {
            info: ModelInfo::new("scripted", "scripted"),
            next: Arc::new(next),
            requests: Arc::default(),
        }
    }

    /// Changes what is known of it, such as its window or its price.
    pub fn with_info(mut self, change: impl FnOnce(&mut ModelInfo)) -> Self {
        change(&mut self.info);
        self
    }

    /// The requests that it has had.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

impl Model for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Request) -> ModelStream {
        let turn = match check_pairing(&request.messages) {
            Ok(()) => (self.next)(&request),
            Err(why) => Turn::error(ModelErrorKind::InvalidRequest, why),
        };
        self.requests.lock().push(request);
        let silence = stream::pending().take(usize::from(turn.hangs));
        stream::iter(turn.deltas).chain(silence).boxed()
    }
}
