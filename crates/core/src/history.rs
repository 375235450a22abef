//! The model's view of a session.

use std::{
    any::Any,
    fmt,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Message;

/// A list of messages that is shared, not copied: a clone is a reference count.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Vec<Message>", into = "Vec<Message>")]
#[schemars(inline, description = "Messages, oldest first.")]
pub struct History {
    messages: Arc<Vec<Message>>,
    prefixes: Arc<Prefixes>,
}

/// Shared by histories that are all prefixes of one list, so that their memos hold for each.
#[derive(Default)]
struct Prefixes {
    longest: AtomicUsize,
    memos: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl History {
    /// A place for what has been worked out from its messages, so that a step need look only at new
    /// ones. Histories share it only if the shorter is a prefix of the longer.
    pub fn memo<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut memos = self.prefixes.memos.lock();
        let found = memos.iter().find_map(|memo| memo.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let memo = Arc::new(T::default());
            memos.push(memo.clone());
            memo
        })
    }

    pub(crate) fn push(&mut self, message: Message) {
        let length = self.len();
        let longest = &self.prefixes.longest;
        // A clone has grown already, perhaps by other messages.
        if longest
            .compare_exchange(length, length + 1, Relaxed, Relaxed)
            .is_err()
        {
            self.prefixes = Prefixes::of(length + 1);
        }
        Arc::make_mut(&mut self.messages).push(message);
    }
}

impl Prefixes {
    fn of(length: usize) -> Arc<Self> {
        Arc::new(Self {
            longest: length.into(),
            memos: Mutex::default(),
        })
    }
}

impl PartialEq for History {
    fn eq(&self, other: &Self) -> bool {
        self.messages == other.messages
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.messages).finish()
    }
}

/// Checks that each call is followed at once by its result, and each result follows its call.
pub(crate) fn check_pairing(messages: &[Message]) -> Result<(), String> {
    let mut open: Vec<&str> = Vec::new();
    for message in messages {
        if let Some(result) = message.result() {
            let Some(at) = open.iter().position(|id| *id == result.id) else {
                return Err(format!(
                    "the result `{}` does not follow its call",
                    result.id
                ));
            };
            open.remove(at);
        } else if open.is_empty() {
            open.extend(message.calls().map(|call| call.id.as_str()));
        } else {
            break;
        }
    }
    open.first().map_or(Ok(()), |id| {
        Err(format!("the call `{id}` has no result after it"))
    })
}

impl Deref for History {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}

impl From<Vec<Message>> for History {
    fn from(messages: Vec<Message>) -> Self {
        Self {
            prefixes: Prefixes::of(messages.len()),
            messages: Arc::new(messages),
        }
    }
}

impl From<History> for Vec<Message> {
    fn from(history: History) -> Self {
        Arc::unwrap_or_clone(history.messages)
    }
}

impl FromIterator<Message> for History {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        Vec::from_iter(messages).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_outlasts_growth_but_not_a_fork_or_a_copy() {
        let mut history = History::from(vec![Message::user("a")]);
        let memo = history.memo::<u8>();
        let mut fork = history.clone();
        history.push(Message::user("b"));
        fork.push(Message::user("c"));
        let copy = History::from(history.to_vec());
        let shares = [history, fork, copy].map(|it| Arc::ptr_eq(&it.memo(), &memo));
        assert_eq!(shares, [true, false, false]);
    }
}
