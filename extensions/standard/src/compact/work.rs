//! One compaction, from its plan to the rebase.

use serde::{Deserialize, Serialize};
use tenon_core::{
    Error, Message, Part, Run,
    event::CustomEvent,
    model::{ModelError, ModelErrorKind},
};

use super::{
    Compact, Compacted, Compaction, Memory, SUMMARY_START, Trigger, clip,
    plan::{self, LEAST_ROOM, Material, Plan, is_users},
    size::{Size, stated_window},
    summary::Brief,
};
use tenon_kit::secrets::Redactor;

/// Fewer steps than this after a summary, long results are cut instead of asking for another.
const STEPS_BETWEEN: u32 = 4;
/// The share of the room past which a summary is not put off.
const BRIM: f64 = 0.95;
/// Times that a summary's request is made smaller after the provider refused it as too long.
const MOST_REFITS: u32 = 5;
/// A guess at a window is never so small that no summary can be asked for in it.
const SMALLEST_GUESS: u64 = 2000;

/// Why the history stays as it is.
pub(super) enum Unchanged {
    Nothing,
    Vetoed(String),
    Failed(Error),
}

impl From<Error> for Unchanged {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The journal's entry, which also says where a run's task went.
#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    event: Compacted,
    run: String,
    task: Option<usize>,
}

pub(super) struct Job<'a> {
    pub settings: &'a Compaction,
    pub run: &'a Run,
    pub trigger: Trigger,
    pub size: Size,
    /// The window to fit, known or guessed.
    pub window: u64,
    pub wishes: &'a str,
}

impl Job<'_> {
    pub async fn compact(mut self) -> Result<Compacted, Unchanged> {
        let run = self.run;
        let whole = run.history();
        let is_open = whole
            .last()
            .is_some_and(|last| last.calls().next().is_some());
        let history = &whole[..whole.len() - usize::from(is_open)];
        let material = Material {
            settings: self.settings,
            history,
            task: self.task(history),
            trigger: self.trigger,
            run,
        };
        let (mut plan, shortened) = self.choose(&material).ok_or(Unchanged::Nothing)?;
        let mut event = Compact::new(
            self.trigger,
            history[..plan.cut].to_vec().into(),
            self.wishes.to_owned(),
        );
        let outcome = run.dispatch(&mut event).await?;
        if let Some(why) = outcome.veto {
            return Err(Unchanged::Vetoed(why));
        }
        let summary = match (outcome.summary, shortened) {
            (Some(summary), None) => summary,
            (Some(summary), _) if plan.news > 0 => summary,
            (_, Some(short)) => return Ok(self.rebase(history, short, material.task, 0)?),
            (None, None) => self.ask(&material, &mut plan).await?,
        };
        let task = material
            .task
            .and_then(|task| match task.checked_sub(plan.cut) {
                Some(among_recent) => Some(1 + plan.carried.len() + among_recent),
                None => Some(1 + plan.carried.iter().position(|(at, _)| *at == task)?),
            });
        let messages = [self.summary_message(&summary, &plan.dropped)].into_iter();
        let messages = messages.chain(plan.carried.into_iter().map(|(_, message)| message));
        let messages = messages.chain(plan.recent).collect();
        let compacted = self.rebase(history, messages, task, plan.cut)?;
        run.run_scratch::<Memory>().lock().summarised_at = Some(run.info().step);
        Ok(compacted)
    }

    fn room(&self) -> u64 {
        self.size.room(self.window, self.settings.threshold)
    }

    /// The plan, and a history that will do with no summary, unless neither is worth making.
    fn choose(&self, material: &Material<'_>) -> Option<(Plan, Option<Vec<Message>>)> {
        let room = self.room();
        let trigger = self.trigger;
        let mut plan = material.plan(room, true);
        let last = self.run.run_scratch::<Memory>().lock().summarised_at;
        let is_soon = last.is_some_and(|last| self.run.info().step < last + STEPS_BETWEEN);
        let is_little = plan.news < room.max(LEAST_ROOM) / 8;
        if trigger != Trigger::Manual
            && (is_soon || is_little)
            && let Some(short) = material.shortened(room)
        {
            return Some((plan, Some(short)));
        }
        if plan.news == 0 && trigger != Trigger::Auto {
            plan = material.plan(room, false);
        }
        let frees =
            plan.news + plan::size(&material.history[plan.cut..]) - plan::size(&plan.recent);
        let is_futile = last.is_some() && frees < room / 8;
        let can_wait = is_soon && !self.size.is_past(self.window, BRIM);
        let waits = trigger == Trigger::Auto && (is_futile || can_wait);
        (plan.cut > 0 && frees > 0 && !waits).then_some((plan, None))
    }

    async fn ask(&mut self, material: &Material<'_>, plan: &mut Plan) -> Result<String, Error> {
        let preset = self.settings.model.as_deref();
        let known = self
            .run
            .run_scratch::<Memory>()
            .lock()
            .gauge
            .window(preset, self.run);
        let mut window = match (preset, known) {
            (Some(_), Some(own)) => own,
            _ => self
                .window
                .max(SMALLEST_GUESS)
                .min(known.unwrap_or(u64::MAX)),
        };
        let mut refits = 0;
        loop {
            let request_tokens = (window as f64 * 0.72 / self.size.scale) as u64;
            let brief = Brief {
                preset: preset.unwrap_or_default(),
                wishes: self.wishes,
                request_tokens,
                summary_tokens: plan.summary_tokens.min(request_tokens / 6),
            };
            let old = &material.history[..plan.cut];
            let refusal = match brief.write(old, self.run).await {
                Ok(summary) => return Ok(clip::text(&summary, brief.longest()).into_owned()),
                Err(Error::Model(error)) if is_overflow(&error) && refits < MOST_REFITS => error,
                Err(error) => return Err(error),
            };
            let sent = self.size.scaled(plan::size(old).min(request_tokens));
            let stated = stated_window(&refusal.message).filter(|&stated| stated < window);
            if stated.is_none() && sent < SMALLEST_GUESS / 2 {
                return Err(refusal.into());
            }
            window = stated.unwrap_or(sent * 2 / 3);
            refits = refits + 1;
            // What the summary's model could not take, the step's cannot either.
            if preset.is_none() && self.trigger == Trigger::Overflow && window < self.window {
                self.window = window;
                let smaller = material.plan(self.room(), true);
                if smaller.news > 0 {
                    *plan = smaller;
                }
            }
        }
    }

    /// Where the message that began this run is now.
    fn task(&self, history: &[Message]) -> Option<usize> {
        let last = self.run.records(Compacted::NAME).pop();
        let last = last.and_then(|entry| serde_json::from_value::<Entry>(entry).ok());
        let task = match last.filter(|entry| entry.run == self.run.id()) {
            Some(entry) => entry.task,
            None => (self.run.earlier_messages()..history.len()).find(|&at| is_users(&history[at])),
        };
        task.filter(|&at| history.get(at).is_some_and(is_users))
    }

    fn summary_message(&self, summary: &str, dropped: &[String]) -> Message {
        let redactor = self.run.host().service::<Redactor>();
        let summary = redactor.map_or(summary.into(), |redactor| redactor.mask(summary, self.run));
        let mut text = format!(
            "{SUMMARY_START}\n\n{summary}\n\n[End of the summary. Messages that were kept follow; \
             go on from where it left off.]"
        );
        if !dropped.is_empty() {
            let calls = tenon_text::one_line(&dropped.join("; "), 300);
            text += &format!("\n[There was no room for these results: {calls}]");
        }
        self.run.own_message(vec![Part::text(text)])
    }

    fn rebase(
        &self,
        old: &[Message],
        mut new: Vec<Message>,
        task: Option<usize>,
        summarised: usize,
    ) -> Result<Compacted, Error> {
        let run = self.run;
        let size = self.size;
        let freed = size.scaled(plan::size(old).saturating_sub(plan::size(&new)));
        let estimated = size.fixed + size.scaled(plan::size(&new));
        let event = Compacted {
            trigger: self.trigger,
            summarised,
            tokens_before: size.used,
            tokens_after: estimated.max(size.used.saturating_sub(freed)),
        };
        // The journal need not repeat the messages that stay as they are.
        let pairs = old.iter().rev().zip(new.iter().rev());
        let mut same = pairs.take_while(|(old, new)| old == new).count();
        while same > 0 && old[old.len() - same].result().is_some() {
            same -= 1;
        }
        new.truncate(new.len() - same);
        run.rebase(old.len() - same, new)?;
        run.run_scratch::<Memory>().lock().gauge.forget_history();
        let entry = Entry {
            event,
            run: run.id().to_owned(),
            task,
        };
        run.record(Compacted::NAME, &entry)?;
        run.emit(&entry.event)?;
        Ok(entry.event)
    }
}

pub(super) fn is_overflow(error: &ModelError) -> bool {
    error.kind == ModelErrorKind::Overflow
}
