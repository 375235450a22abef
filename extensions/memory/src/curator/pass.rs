//! One pass over a user's waiting exchanges. The model has no tools: its answer is only ever read
//! as edits to that user's folder.

use tenon_core::{
    BoxError, Part, Run,
    model::{Request, estimate_tokens},
};

use super::{
    Consolidated, Job, answer,
    brief::{Brief, INSTRUCTIONS, batch_length},
    edit::{Edit, apply, barred, edits},
};
use crate::{
    exchange::Exchange,
    folder::{Changed, Draft, MemoryFolder},
    memory::Memory,
};

const PURPOSE: &str = "memory";
const MOST_TOKENS: u64 = 12_000;
const LEAST_TOKENS: u64 = 600;
/// After this many unusable answers, an exchange no longer holds up the later ones.
pub(super) const MOST_FAILURES: u32 = 3;
/// For a memory that changes under the curator each time.
const MOST_ROUNDS: usize = 3;

enum Round {
    Done(Vec<Changed>),
    Unusable(String),
    /// An entry that it would change has been edited meanwhile.
    Overtaken,
    /// A session has been deleted meanwhile.
    Withdrawn,
}

pub(super) struct Pass<'a> {
    pub memory: &'a Memory,
    pub run: &'a Run,
    pub folder: MemoryFolder,
    pub report: Consolidated,
}

impl Pass<'_> {
    pub async fn work(&mut self, job: &Job) -> Result<(), BoxError> {
        let (mut pending, _) = Exchange::still_wanted(&self.folder, &self.memory.host).await?;
        pending.retain(|exchange| job.covers(self.memory, exchange));
        while let Some(first) = pending.first() {
            let preset = super::preset_for(self.memory, first);
            let window = self.run.model_info(preset.as_deref())?.context_window;
            let room =
                (window.unwrap_or(u64::MAX) / 2).saturating_sub(estimate_tokens(INSTRUCTIONS));
            let room = room.clamp(LEAST_TOKENS, MOST_TOKENS);
            let batch: Vec<_> = pending.drain(..batch_length(&pending, room)).collect();
            if !self
                .settle(batch, &preset.unwrap_or_default(), room)
                .await?
            {
                break;
            }
        }
        Ok(())
    }

    /// Says whether later exchanges may go on. They wait for a failed one, which they may correct.
    async fn settle(
        &mut self,
        batch: Vec<Exchange>,
        preset: &str,
        room: u64,
    ) -> Result<bool, BoxError> {
        for _ in 0..MOST_ROUNDS {
            match self.round(&batch, preset, room).await? {
                Round::Overtaken => continue,
                Round::Withdrawn => {}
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
        let is_set_aside = batch.iter().all(|one| one.failures + 1 >= MOST_FAILURES);
        let count = |folder: &MemoryFolder| {
            batch.into_iter().try_for_each(|mut exchange| {
                exchange.failures += 1;
                folder.save_exchange(&exchange)
            })
        };
        self.folder.off_thread(count).await?;
        Ok(is_set_aside)
    }

    async fn round(
        &mut self,
        batch: &[Exchange],
        preset: &str,
        room: u64,
    ) -> Result<Round, BoxError> {
        let draft = self.folder.off_thread(MemoryFolder::read).await?;
        let brief = Brief::new(
            &draft,
            batch,
            &barred(&draft, batch),
            room,
            self.memory.max_tokens,
        );
        let text = self.memory.secrets.mask(&brief.text, self.run)?;
        let mut request = Request::new(PURPOSE, vec![self.run.own_message(vec![Part::text(text)])]);
        preset.clone_into(&mut request.model);
        INSTRUCTIONS.clone_into(&mut request.instructions);
        let answer = self.run.generate(request).await?;
        if answer.cut.is_some() {
            return Ok(Round::Unusable("it was cut off".into()));
        }
        // Masked first, since an error quotes a part of it.
        let text = self.memory.secrets.mask(&answer.message.text(), self.run)?;
        let commands = answer::parse(&text, brief.entries.len());
        let mut edits = match commands.and_then(|all| edits(all, &brief.entries, batch)) {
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
            if self.memory.secrets.are_in(&text, self.run)? {
                self.report.refused += 1
            } else {
                edits.push(edit)
            }
        }
        let (wanted, _) = Exchange::still_wanted(&self.folder, &self.memory.host).await?;
        if !batch
            .iter()
            .all(|own| wanted.iter().any(|other| other.file == own.file))
        {
            return Ok(Round::Withdrawn);
        }
        let batch = batch.to_vec();
        let run = self.run.id().to_owned();
        let decide = move |draft: &mut Draft| Ok(apply(draft, &edits, &batch, &run));
        let applied = self.folder.off_thread(|folder| folder.change(decide));
        let Some((changes, refused)) = applied.await? else {
            return Ok(Round::Overtaken);
        };
        self.report.refused += refused;
        Ok(Round::Done(changes))
    }
}
