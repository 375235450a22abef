//! What a compaction keeps, and what it sums up. Every size here is in estimated tokens.

use tenon_core::{Message, Role, Run};

use super::{Compaction, Trigger, clip, is_summary};

/// A plan is made even for a window that has no room for one.
pub(super) const LEAST_ROOM: u64 = 400;
const SUMMARY_TOKENS: (u64, u64) = (80, 3000);
/// The words around a summary.
const PREFACE_TOKENS: u64 = 70;

/// A history of whole steps, to be compacted.
pub(super) struct Material<'a> {
    pub settings: &'a Compaction,
    pub history: &'a [Message],
    /// Where the message that began this run is.
    pub task: Option<usize>,
    pub trigger: Trigger,
    pub run: &'a Run,
}

/// The new history is the summary, `carried`, and `recent`.
pub(super) struct Plan {
    /// The messages before this are summed up.
    pub cut: usize,
    /// The user's words and the results that must survive, each with its old place.
    pub carried: Vec<(usize, Message)>,
    /// The messages from `cut` on, cut short where they had to be.
    pub recent: Vec<Message>,
    /// The names of what should have survived, and found no room.
    pub dropped: Vec<String>,
    pub summary_tokens: u64,
    /// How much the summary replaces that is neither carried nor a summary itself.
    pub news: u64,
}

pub(super) fn size(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimate_tokens).sum()
}

pub(super) fn is_users(message: &Message) -> bool {
    message.role() == Role::User && message.extension().is_none()
}

/// What the history should come to, so that some steps pass before it is full again.
fn target(room: u64) -> u64 {
    room.max(LEAST_ROOM) / 4 * 3
}

impl Material<'_> {
    /// The same history with its longest results cut, if that alone makes it fit.
    pub fn shortened(&self, room: u64) -> Option<Vec<Message>> {
        let pins = self.pins();
        let is_pinned = |m: &Message| pins.iter().any(|pin| self.history[pin.at] == *m);
        let spared = |message: &Message| is_summary(message) || is_pinned(message);
        let short = clip::to_fit(self.history, target(room), spared, self.run)?;
        (short != self.history).then_some(short)
    }

    /// Without `keeps_steps`, even the model's latest step is summed up.
    pub fn plan(&self, room: u64, keeps_steps: bool) -> Plan {
        let history = self.history;
        let room = room.max(LEAST_ROOM);
        let summary_tokens = (room / 8).clamp(SUMMARY_TOKENS.0, SUMMARY_TOKENS.1);
        let mut left = target(room).saturating_sub(summary_tokens + PREFACE_TOKENS);

        // What the model has not answered yet is never summed up.
        let is_question = |message: &&Message| message.role() == Role::User;
        let mut unanswered = history.len() - history.iter().rev().take_while(is_question).count();
        unanswered += usize::from(history.get(unanswered).is_some_and(is_summary));
        if size(&history[unanswered..]) > left {
            // Unless it was too long to be answered, and the user has moved on.
            unanswered = unanswered.max(history.iter().rposition(is_users).unwrap_or(0));
        }
        let mut words = self.users_words(unanswered, left / 2);
        let asked = history[unanswered..].iter().filter(|m| is_users(m));
        let written = words
            .iter()
            .map(|(_, message)| message)
            .chain(asked.clone());
        left = left.saturating_sub(written.map(Message::estimate_tokens).sum());

        let mut pins = Vec::new();
        let mut dropped = Vec::new();
        let mut pin_room = left / 5 * 4;
        for pin in self.pins() {
            let tokens = size(
                &self
                    .carry(&[&pin])
                    .into_iter()
                    .map(|(_, m)| m)
                    .collect::<Vec<_>>(),
            );
            match pin_room.checked_sub(tokens) {
                Some(rest) => {
                    pin_room = rest;
                    left = left - tokens;
                }
                None => {
                    dropped.push(pin);
                    continue;
                }
            }
            pins.push(pin);
        }

        let is_pinned = |m: &Message| pins.iter().any(|pin| history[pin.at] == *m);
        let fit = |from: usize| {
            // Those that stand among these messages have had their room set aside.
            let set_aside = history[from..]
                .iter()
                .filter(|m| is_users(m) || is_pinned(m));
            let room = left + set_aside.map(Message::estimate_tokens).sum::<u64>();
            Some((
                from,
                clip::to_fit(&history[from..], room, is_pinned, self.run)?,
            ))
        };
        let wanted = self
            .settings
            .keep_tokens
            .min(room / 4)
            .min(left)
            .min(size(history) / 2);
        let steps = keeps_steps.then(|| self.first_recent(wanted, unanswered));
        let (cut, recent) = steps
            .and_then(fit)
            .or_else(|| fit(unanswered))
            .unwrap_or_else(|| (unanswered, history[unanswered..].to_vec()));

        words.retain(|(at, _)| *at < cut);
        if self.trigger == Trigger::Manual && self.is_at_rest() {
            // With its answer summed up, it would look like a new question.
            words.clear();
        }
        let mut carried = words;
        carried.extend(
            self.carry(
                &pins
                    .iter()
                    .filter(|pin| pin.start() < cut)
                    .collect::<Vec<_>>(),
            ),
        );
        carried.sort_by_key(|(at, _)| *at);
        let is_news = |(at, message): &(usize, &Message)| {
            !is_summary(message) && !carried.iter().any(|(kept, m)| kept == at && m == *message)
        };
        let news = history[..cut].iter().enumerate().filter(is_news);
        dropped.retain(|pin| pin.start() < cut);
        Plan {
            cut,
            news: news.map(|(_, message)| message.estimate_tokens()).sum(),
            carried,
            recent,
            dropped: dropped.iter().map(|pin| pin.label(history)).collect(),
            summary_tokens,
        }
    }

    fn is_at_rest(&self) -> bool {
        let last = self.history.last();
        last.is_some_and(|last| last.role() == Role::Assistant)
    }

    /// Where the most whole steps begin that fit `room`; or else the last step, whatever its size.
    fn first_recent(&self, room: u64, unanswered: usize) -> usize {
        let history = self.history;
        let whole_exchanges = self.trigger == Trigger::Manual && self.is_at_rest();
        let begins_step = |at: usize| match history[at].role() {
            Role::Assistant => !whole_exchanges,
            Role::User => at == 0 || history[at - 1].role() != Role::User,
            _ => false,
        };
        let owes_last_step = unanswered == history.len() && !self.is_at_rest();
        let mut first = unanswered;
        let mut tokens = size(&history[unanswered..]);
        for at in (1..unanswered).rev() {
            tokens += history[at].estimate_tokens();
            if tokens > room && !(owes_last_step && first == unanswered) {
                break;
            }
            if begins_step(at) {
                first = at;
            }
        }
        first
    }

    /// The run's task and the user's latest message, if they stand before `end`.
    fn users_words(&self, end: usize, room: u64) -> Vec<(usize, Message)> {
        let latest = self.history.iter().rposition(is_users);
        let mut places: Vec<_> = self.task.into_iter().chain(latest).collect();
        places.dedup();
        places.retain(|&at| at < end);
        let sizes = places.iter().map(|&at| self.history[at].estimate_tokens());
        let most = clip::cap(sizes, room).max(clip::SHORTEST);
        let cut = |at: usize| (at, clip::message(&self.history[at], most, self.run));
        places.into_iter().map(cut).collect()
    }
}
