//! Passes one stream, piece by piece, through the `chunk` hooks.

use std::{mem::take, time::Duration};

use crate::{
    Run,
    hook::{Dispatch, HookFailed, Hooks, Point},
    journal::{HookRecord, Record},
    point::{Chunk, ChunkKind, ChunkReply},
};

/// Keeps what each hook holds back, and journals once what each changed.
pub(crate) struct ChunkFilter {
    run: Run,
    kind: ChunkKind,
    hooks: Vec<HookState>,
    /// More of the stream may follow, so hooks may be holding text back.
    pub is_open: bool,
}

#[derive(Clone, Default)]
struct HookState {
    held: String,
    changed: u64,
    took: Duration,
}

impl ChunkFilter {
    pub fn new(run: &Run, kind: ChunkKind) -> Self {
        let mut run = run.for_extension(run.host());
        let hooks = vec![HookState::default(); Hooks::of::<Chunk>(&run).len()];
        // A call's scope keeps its filter, which must not keep the scope.
        run.call = run.call.map(|call| call.detached());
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
        let links = Hooks::of::<Chunk>(run);
        for (at, state) in self.hooks.iter_mut().enumerate() {
            let Some(link) = links.get(at) else { break };
            if chunk.text.is_empty() && !done {
                break;
            }
            chunk.text.insert_str(0, &take(&mut state.held));
            let dispatch = Dispatch::new(&mut chunk);
            let (answer, took) = link.ask(&dispatch, run).await;
            state.took += took;
            let reply = answer.map_err(|fault| link.report(&dispatch, fault, run))?;
            if let Some(reply) = reply.and_then(|reply| reply.value.downcast::<ChunkReply>().ok()) {
                let before = chunk.text.clone();
                state.held = chunk.split(*reply);
                state.changed += u64::from(before.strip_prefix(&chunk.text) != Some(&state.held));
            }
        }
        Ok(chunk.text)
    }

    /// How many pieces the hooks have changed.
    pub fn changes(&self) -> u64 {
        self.hooks.iter().map(|state| state.changed).sum()
    }
}

impl Drop for ChunkFilter {
    fn drop(&mut self) {
        let links = Hooks::of::<Chunk>(&self.run);
        for (link, state) in links
            .iter()
            .zip(&self.hooks)
            .filter(|(_, state)| state.changed > 0)
        {
            let keys = vec!["text".into()];
            let mut record = HookRecord::new(&link.name, Chunk::NAME, keys, state.took);
            record.pieces = Some(state.changed);
            record.call = self.run.call_id().map(str::to_owned);
            self.run.log(Record::Hook(record));
        }
    }
}
