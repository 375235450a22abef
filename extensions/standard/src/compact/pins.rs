//! What must survive a compaction: some tools' results, and some extensions' messages.

use tenon_core::{Call, Message, Part, Role};

use super::plan::Planner;

pub(super) struct Pin<'a> {
    /// For a result: its call, and the index of the message that made the call.
    call: Option<(&'a Call, usize)>,
    /// The index of the result or the message in the history.
    pub at: usize,
}

impl Pin<'_> {
    /// The index of its first message.
    pub fn start(&self) -> usize {
        self.call.map_or(self.at, |(_, called)| called)
    }

    /// Its name in the summary's note about what did not fit.
    pub fn label(&self, history: &[Message]) -> String {
        match self.call {
            Some((call, _)) => format!("{} {}", call.name, call.args),
            None => heading(&history[self.at]),
        }
    }
}

fn heading(message: &Message) -> String {
    message.text().lines().next().unwrap_or_default().to_owned()
}

impl Planner<'_> {
    /// Everything that must survive, the latest first.
    pub(super) fn pins(&self) -> Vec<Pin<'_>> {
        let mut pins = self.pinned_results();
        let mut headings = std::collections::HashSet::new();
        for (at, message) in self.history.iter().enumerate().rev() {
            let is_kept = |by: &str| self.settings.keep_messages.iter().any(|kept| kept == by);
            if message.extension().is_some_and(is_kept) && headings.insert(heading(message)) {
                let place = pins.iter().position(|pin| pin.at < at);
                pins.insert(place.unwrap_or(pins.len()), Pin { call: None, at });
            }
        }
        pins
    }

    fn pinned_results(&self) -> Vec<Pin<'_>> {
        let mut pins: Vec<Pin<'_>> = Vec::new();
        for (called, message) in self.history.iter().enumerate().rev() {
            for call in message.calls().collect::<Vec<_>>().into_iter().rev() {
                let latest_only = self.settings.keep_latest.contains(&call.name);
                if !latest_only && !self.settings.keep_results.contains(&call.name) {
                    continue;
                }
                let mut results = self.history[called + 1..].iter().map_while(Message::result);
                let Some(after) = results.position(|r| r.id == call.id && !r.is_error) else {
                    continue;
                };
                let pin = Pin {
                    call: Some((call, called)),
                    at: called + 1 + after,
                };
                let length = |pin: &Pin<'_>| self.history[pin.at].estimate_tokens();
                let is_same = |(other, _): (&Call, usize)| {
                    other.name == call.name && (latest_only || other.args == call.args)
                };
                match pins.iter_mut().find(|pin| pin.call.is_some_and(is_same)) {
                    None => pins.push(pin),
                    // A repeated call may only have answered "already loaded", so a much longer
                    // earlier result is kept instead.
                    Some(later) if !latest_only && length(&pin) > 2 * length(later) => *later = pin,
                    Some(_) => {}
                }
            }
        }
        pins
    }

    /// The messages of `pins` with their indexes, without the other calls and results of those
    /// steps.
    pub(super) fn carry(&self, pins: &[&Pin<'_>]) -> Vec<(usize, Message)> {
        let pinned = || pins.iter().filter_map(|pin| pin.call);
        let mut steps: Vec<_> = pinned().map(|(_, called)| called).collect();
        steps.sort_unstable();
        steps.dedup();
        let stays = |part: &&Part| match part {
            Part::Call(call) => pinned().any(|(kept, _)| kept.id == call.id),
            _ => true,
        };
        let calls = steps.into_iter().map(|at| {
            let parts = self.history[at].parts().iter().filter(stays);
            (at, Message::new(Role::Assistant, parts.cloned().collect()))
        });
        let results = pins
            .iter()
            .map(|pin| (pin.at, self.history[pin.at].clone()));
        calls.chain(results).collect()
    }
}
