//! One pass over a user's waiting exchanges. The model has no tools: its answer is only ever read
//! as edits to that user's folder.

use tenon_core::{
    BoxError, Part, Run,
    model::{Request, estimate_tokens},
};

use super::{
    Consolidated, Job, answer,
    edit::{Edit, apply, blocklist, edits},
    prompt::{CuratorPrompt, INSTRUCTIONS, batch_length},
};
use crate::{
    exchange::Exchange,
    folder::{Changed, MemoryFolder, WorkingCopy},
    memory::Memory,
};

const PURPOSE: &str = "memory";
const MAX_TOKENS: u64 = 12_000;
const MIN_TOKENS: u64 = 600;
/// After this many unusable answers, an exchange no longer holds up the later ones.
pub(super) const MAX_FAILURES: u32 = 3;
/// How often a batch is tried while the memory keeps changing under the curator.
const MAX_ROUNDS: usize = 3;

enum Round {
    Done(Vec<Changed>),
    Unusable(String),
    /// An entry that it would change has been edited meanwhile.
    Conflict,
    /// A session has been deleted meanwhile.
    SessionDeleted,
}

pub(super) struct Pass<'a> {
    pub memory: &'a Memory,
    pub run: &'a Run,
    pub folder: MemoryFolder,
    pub report: Consolidated,
}

impl Pass<'_> {
    pub async fn work(&mut self, job: &Job) -> Result<(), BoxError> {
        let (mut pending, _) = Exchange::load_pending(&self.folder, &self.memory.host).await?;
        pending.retain(|exchange| job.covers(self.memory, exchange));
        while let Some(first) = pending.first() {
            let preset = super::preset_for(self.memory, first);
            let window = self.run.model_info(preset.as_deref())?.context_window;
            let room =
                (window.unwrap_or(u64::MAX) / 2).saturating_sub(estimate_tokens(INSTRUCTIONS));
            let room = room.clamp(MIN_TOKENS, MAX_TOKENS);
            let batch: Vec<_> = pending.drain(..batch_length(&pending, room)).collect();
            let preset = preset.unwrap_or_default();
            let may_go_on = self.process_batch(batch, &preset, room).await?;
            if !may_go_on {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether later exchanges may be read. They wait for a failed batch, since they may
    /// correct it.
    async fn process_batch(
        &mut self,
        batch: Vec<Exchange>,
        preset: &str,
        room: u64,
    ) -> Result<bool, BoxError> {
        for _ in 0..MAX_ROUNDS {
            match self.round(&batch, preset, room).await? {
                Round::Conflict => continue,
                Round::SessionDeleted => {}
                Round::Done(changes) => {
                    self.report.runs += batch.len();
                    self.report.changes.extend(changes);
                }
                Round::Unusable(why) => return self.count_failure(batch, &why).await,
            }
            return Ok(true);
        }
        Err("the memory kept changing while the curator worked".into())
    }

    async fn count_failure(&mut self, batch: Vec<Exchange>, why: &str) -> Result<bool, BoxError> {
        let session = batch.first().map(|first| first.session.as_str());
        let session = session.unwrap_or_default();
        let why = self.memory.secrets.mask(why, self.run)?;
        self.report.problems.push(format!(
            "the curator's answer about session {session} is of no use, and changed nothing: {why}"
        ));
        let is_set_aside = batch.iter().all(|one| one.failures + 1 >= MAX_FAILURES);
        let count = |folder: &MemoryFolder| {
            batch.into_iter().try_for_each(|mut exchange| {
                exchange.failures += 1;
                folder.save_exchange(&exchange)
            })
        };
        self.folder.run_blocking(count).await?;
        Ok(is_set_aside)
    }

    async fn round(
        &mut self,
        batch: &[Exchange],
        preset: &str,
        room: u64,
    ) -> Result<Round, BoxError> {
        let copy = self.folder.run_blocking(MemoryFolder::read).await?;
        let prompt = CuratorPrompt::new(
            &copy,
            batch,
            &blocklist(&copy, batch),
            room,
            self.memory.max_tokens,
        );
        let text = self.memory.secrets.mask(&prompt.text, self.run)?;
        let mut request = Request::new(PURPOSE, vec![self.run.own_message(vec![Part::text(text)])]);
        preset.clone_into(&mut request.model);
        INSTRUCTIONS.clone_into(&mut request.instructions);
        let answer = self.run.generate(request).await?;
        if answer.cut.is_some() {
            return Ok(Round::Unusable("it was cut off".into()));
        }
        // Masked first, since an error quotes a part of it.
        let text = self.memory.secrets.mask(&answer.message.text(), self.run)?;
        let commands = answer::parse(&text, prompt.entries.len());
        let mut edits = match commands.and_then(|all| edits(all, &prompt.entries, batch)) {
            Ok(edits) => edits,
            Err(why) => return Ok(Round::Unusable(why)),
        };
        for edit in std::mem::take(&mut edits) {
            let text = match &edit {
                Edit::Add(page, new) => format!("{page}\n{}", new.text),
                Edit::Replace(old, new) => format!("{}\n{}", old.item, new.text),
                Edit::Remove(old) => old.item.clone(),
                Edit::Move(old, page) => format!("{page}\n{}", old.item),
            };
            // An old entry's secret, which a person wrote in, would be copied to the ledger.
            if self.memory.secrets.found_in(&text, self.run)? {
                self.report.refused += 1
            } else {
                edits.push(edit)
            }
        }
        let (wanted, _) = Exchange::load_pending(&self.folder, &self.memory.host).await?;
        if !batch
            .iter()
            .all(|own| wanted.iter().any(|other| other.file == own.file))
        {
            return Ok(Round::SessionDeleted);
        }
        let batch = batch.to_vec();
        let run = self.run.id().to_owned();
        let decide = move |copy: &mut WorkingCopy| Ok(apply(copy, &edits, &batch, &run));
        let applied = self.folder.run_blocking(|folder| folder.change(decide));
        let Some((changes, refused)) = applied.await? else {
            return Ok(Round::Conflict);
        };
        self.report.refused += refused;
        Ok(Round::Done(changes))
    }
}
