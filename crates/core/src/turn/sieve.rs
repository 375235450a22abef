//! One stream's way through the `chunk` chain.

use std::{mem::take, time::Duration};

use crate::{
    Run,
    hook::{HookFailed, Point},
    journal::{HookRecord, Record},
    point::{Chunk, ChunkKind},
};

/// Keeps what each hook holds back, and journals once what each changed.
pub(crate) struct Sieve {
    run: Run,
    kind: ChunkKind,
    hooks: Vec<Tally>,
    pub is_open: bool,
}

#[derive(Clone, Default)]
struct Tally {
    held: String,
    changed: u64,
    took: Duration,
}

impl Sieve {
    pub fn new(run: &Run, kind: ChunkKind) -> Self {
        let mut run = run.lent_to(run.host());
        let hooks = vec![Tally::default(); run.lineup::<Chunk>().len()];
        // A call's scope keeps its sieve, which must not keep the scope.
        run.call = run.call.map(|call| call.namesake());
        Self {
            run,
            kind,
            hooks,
            is_open: false,
        }
    }

    /// Gives what may be shown and stored now. With `done`, that is all that was held.
    pub async fn pass(&mut self, text: String, done: bool) -> Result<String, HookFailed> {
        let was_open = std::mem::replace(&mut self.is_open, !done);
        if self.hooks.is_empty() || (text.is_empty() && !was_open) {
            return Ok(text);
        }
        let run = &self.run;
        let kind = self.kind;
        let mut chunk = Chunk { kind, text, done };
        let links = run.lineup::<Chunk>();
        for (at, tally) in self.hooks.iter_mut().enumerate() {
            let Some(link) = links.get(at) else { break };
            if chunk.text.is_empty() && !done {
                break;
            }
            chunk.text.insert_str(0, &take(&mut tally.held));
            let (answer, took) = link.ask(&chunk, run).await;
            tally.took += took;
            let reply = answer
                .map_err(|fault| link.report(&chunk, fault, run))?
                .reply;
            if reply.text.is_some() || reply.hold.is_some() {
                let before = chunk.text.clone();
                tally.held = chunk.split(reply);
                tally.changed += u64::from(before.strip_prefix(&chunk.text) != Some(&tally.held));
            }
        }
        Ok(chunk.text)
    }

    /// How many pieces the hooks have changed.
    pub fn changes(&self) -> u64 {
        self.hooks.iter().map(|tally| tally.changed).sum()
    }
}

impl Drop for Sieve {
    fn drop(&mut self) {
        let links = self.run.lineup::<Chunk>();
        for (link, tally) in links
            .starting_at(0)
            .zip(&self.hooks)
            .filter(|(_, tally)| tally.changed > 0)
        {
            let keys = vec!["text".into()];
            let mut record = HookRecord::new(&link.seat.name, Chunk::NAME, keys, tally.took);
            record.pieces = Some(tally.changed);
            record.call = self.run.call_id().map(str::to_owned);
            self.run.log(Record::Hook(record));
        }
    }
}
