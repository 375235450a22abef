//! What a compaction keeps, and what it sums up. Every size here is in estimated tokens.

use tenon_core::{Message, Role, Run};

use super::{Compaction, Trigger, clip, is_summary};

/// The room that a plan assumes if the window leaves less.
pub(super) const MIN_ROOM: u64 = 400;
const MIN_SUMMARY_TOKENS: u64 = 80;
const MAX_SUMMARY_TOKENS: u64 = 3000;
/// The size of the fixed text before and after a summary.
const PREFACE_TOKENS: u64 = 70;

/// Decides what to keep of a history of whole steps.
pub(super) struct Planner<'a> {
    pub settings: &'a Compaction,
    pub history: &'a [Message],
    /// The index of the message that began this run.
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
    /// The size of what the summary replaces, without carried messages and earlier summaries.
    pub new_tokens: u64,
}

pub(super) fn size(messages: &[Message]) -> u64 {
    messages.iter().map(Message::estimate_tokens).sum()
}

pub(super) fn is_from_user(message: &Message) -> bool {
    message.role() == Role::User && message.extension().is_none()
}

/// The size to compact to. It leaves room for some steps before the next compaction.
fn target(room: u64) -> u64 {
    room.max(MIN_ROOM) / 4 * 3
}

impl Planner<'_> {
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
        let room = room.max(MIN_ROOM);
        let summary_tokens = (room / 8).clamp(MIN_SUMMARY_TOKENS, MAX_SUMMARY_TOKENS);
        let mut left = target(room).saturating_sub(summary_tokens + PREFACE_TOKENS);

        // What the model has not answered yet is never summed up.
        let is_question = |message: &&Message| message.role() == Role::User;
        let mut unanswered = history.len() - history.iter().rev().take_while(is_question).count();
        unanswered += usize::from(history.get(unanswered).is_some_and(is_summary));
        if size(&history[unanswered..]) > left {
            // Unless it was too long to be answered, and the user has moved on.
            unanswered = unanswered.max(history.iter().rposition(is_from_user).unwrap_or(0));
        }
        let mut words = self.user_messages(unanswered, left / 2);
        let asked = history[unanswered..].iter().filter(|m| is_from_user(m));
        let written = words
            .iter()
            .map(|(_, message)| message)
            .chain(asked.clone());
        left = left.saturating_sub(written.map(Message::estimate_tokens).sum());

        let mut pins = Vec::new();
        let mut dropped = Vec::new();
        let mut pin_room = left / 5 * 4;
        for pin in self.pins() {
            let messages = self.carry(&[&pin]);
            let tokens: u64 = messages.iter().map(|(_, m)| m.estimate_tokens()).sum();
            if tokens <= pin_room {
                pin_room -= tokens;
                left -= tokens;
                pins.push(pin);
            } else {
                dropped.push(pin);
            }
        }

        let is_pinned = |m: &Message| pins.iter().any(|pin| history[pin.at] == *m);
        let fit = |from: usize| {
            // The user's messages and the pins in this range were already subtracted from `left`.
            let set_aside = history[from..]
                .iter()
                .filter(|m| is_from_user(m) || is_pinned(m));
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
        if self.trigger == Trigger::Manual && self.is_answered() {
            // Their answers go into the summary, so these messages would look like new questions.
            words.clear();
        }
        let mut carried = words;
        let old_pins: Vec<_> = pins.iter().filter(|pin| pin.start() < cut).collect();
        carried.extend(self.carry(&old_pins));
        carried.sort_by_key(|(at, _)| *at);
        let is_new = |(at, message): &(usize, &Message)| {
            !is_summary(message) && !carried.iter().any(|(kept, m)| kept == at && m == *message)
        };
        let new_tokens = history[..cut].iter().enumerate().filter(is_new);
        dropped.retain(|pin| pin.start() < cut);
        Plan {
            cut,
            new_tokens: new_tokens
                .map(|(_, message)| message.estimate_tokens())
                .sum(),
            carried,
            recent,
            dropped: dropped.iter().map(|pin| pin.label(history)).collect(),
            summary_tokens,
        }
    }

    fn is_answered(&self) -> bool {
        let last = self.history.last();
        last.is_some_and(|last| last.role() == Role::Assistant)
    }

    /// The index from which the latest whole steps fit `room`. An unfinished run keeps its last
    /// step, whatever its size.
    fn first_recent(&self, room: u64, unanswered: usize) -> usize {
        let history = self.history;
        let whole_exchanges = self.trigger == Trigger::Manual && self.is_answered();
        let begins_step = |at: usize| match history[at].role() {
            Role::Assistant => !whole_exchanges,
            Role::User => at == 0 || history[at - 1].role() != Role::User,
            _ => false,
        };
        let must_keep_last_step = unanswered == history.len() && !self.is_answered();
        let mut first = unanswered;
        let mut tokens = size(&history[unanswered..]);
        for at in (1..unanswered).rev() {
            tokens += history[at].estimate_tokens();
            if tokens > room && !(must_keep_last_step && first == unanswered) {
                break;
            }
            if begins_step(at) {
                first = at;
            }
        }
        first
    }

    /// The run's task and the user's latest message, if they stand before `end`.
    fn user_messages(&self, end: usize, room: u64) -> Vec<(usize, Message)> {
        let latest = self.history.iter().rposition(is_from_user);
        let mut places: Vec<_> = self.task.into_iter().chain(latest).collect();
        places.dedup();
        places.retain(|&at| at < end);
        let sizes = places.iter().map(|&at| self.history[at].estimate_tokens());
        let most = clip::cap(sizes, room).max(clip::MIN_TOKENS);
        let cut = |at: usize| (at, clip::message(&self.history[at], most, self.run));
        places.into_iter().map(cut).collect()
    }
}
