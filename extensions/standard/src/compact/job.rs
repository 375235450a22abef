//! One compaction, from its plan to the rebase.

use serde::{Deserialize, Serialize};
use tenon_core::{
    Error, Message, Part, Run,
    event::CustomEvent,
    model::{ModelError, ModelErrorKind},
};

use super::{
    Compact, Compacted, Compaction, SUMMARY_START, SharedState, Trigger, clip,
    plan::{self, MIN_ROOM, Plan, Planner, is_from_user},
    size::{Size, stated_window},
    summary::Summarizer,
};
use tenon_kit::secrets::Redactor;

/// Within this many steps of a summary, long results are cut instead of asking for another summary.
const STEPS_BETWEEN: u32 = 4;
/// The share of the room past which a summary is not put off.
const NEARLY_FULL: f64 = 0.95;
/// Times that a summary's request is made smaller after the provider refused it as too long.
const MAX_RETRIES: u32 = 5;
/// A smaller window would have no room for the request for a summary.
const MIN_GUESSED_WINDOW: u64 = 2000;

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

/// The journal's entry. It also has the new index of the message that began the run.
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
    pub focus: &'a str,
}

impl Job<'_> {
    pub async fn compact(mut self) -> Result<Compacted, Unchanged> {
        let run = self.run;
        let whole = run.history();
        let is_open = whole
            .last()
            .is_some_and(|last| last.calls().next().is_some());
        let history = &whole[..whole.len() - usize::from(is_open)];
        let planner = Planner {
            settings: self.settings,
            history,
            task: self.task(history),
            trigger: self.trigger,
            run,
        };
        let (mut plan, shortened) = self.choose(&planner).ok_or(Unchanged::Nothing)?;
        let mut event = Compact::new(
            self.trigger,
            history[..plan.cut].to_vec().into(),
            self.focus.to_owned(),
        );
        let outcome = run.dispatch(&mut event).await?;
        if let Some(why) = outcome.veto {
            return Err(Unchanged::Vetoed(why));
        }
        let summary = match (outcome.summary, shortened) {
            (Some(summary), None) => summary,
            (Some(summary), _) if plan.new_tokens > 0 => summary,
            (_, Some(short)) => return Ok(self.rebase(history, short, planner.task, 0)?),
            (None, None) => self.ask_for_summary(&planner, &mut plan).await?,
        };
        let task = planner
            .task
            .and_then(|task| match task.checked_sub(plan.cut) {
                Some(among_recent) => Some(1 + plan.carried.len() + among_recent),
                None => Some(1 + plan.carried.iter().position(|(at, _)| *at == task)?),
            });
        let messages = [self.summary_message(&summary, &plan.dropped)].into_iter();
        let messages = messages.chain(plan.carried.into_iter().map(|(_, message)| message));
        let messages = messages.chain(plan.recent).collect();
        let compacted = self.rebase(history, messages, task, plan.cut)?;
        run.run_scratch::<SharedState>().lock().summarised_at = Some(run.info().step);
        Ok(compacted)
    }

    fn room(&self) -> u64 {
        self.size.room(self.window, self.settings.threshold)
    }

    /// The plan, and a shortened history if cutting long results is enough. `None` if compacting
    /// would not help.
    fn choose(&self, planner: &Planner<'_>) -> Option<(Plan, Option<Vec<Message>>)> {
        let room = self.room();
        let trigger = self.trigger;
        let mut plan = planner.plan(room, true);
        let last = self.run.run_scratch::<SharedState>().lock().summarised_at;
        let is_soon = last.is_some_and(|last| self.run.info().step < last + STEPS_BETWEEN);
        let is_little = plan.new_tokens < room.max(MIN_ROOM) / 8;
        if trigger != Trigger::Manual
            && (is_soon || is_little)
            && let Some(short) = planner.shortened(room)
        {
            return Some((plan, Some(short)));
        }
        if plan.new_tokens == 0 && trigger != Trigger::Auto {
            plan = planner.plan(room, false);
        }
        let frees =
            plan.new_tokens + plan::size(&planner.history[plan.cut..]) - plan::size(&plan.recent);
        let frees_too_little = last.is_some() && frees < room / 8;
        let can_wait = is_soon && !self.size.is_past(self.window, NEARLY_FULL);
        let waits = trigger == Trigger::Auto && (frees_too_little || can_wait);
        (plan.cut > 0 && frees > 0 && !waits).then_some((plan, None))
    }

    async fn ask_for_summary(
        &mut self,
        planner: &Planner<'_>,
        plan: &mut Plan,
    ) -> Result<String, Error> {
        let preset = self.settings.model.as_deref();
        let state = self.run.run_scratch::<SharedState>();
        let known = state.lock().counter.window(preset, self.run);
        let mut window = match (preset, known) {
            (Some(_), Some(own)) => own,
            _ => self
                .window
                .max(MIN_GUESSED_WINDOW)
                .min(known.unwrap_or(u64::MAX)),
        };
        let mut retries = 0;
        loop {
            let request_tokens = (window as f64 * 0.72 / self.size.scale) as u64;
            let summarizer = Summarizer {
                preset: preset.unwrap_or_default(),
                focus: self.focus,
                request_tokens,
                summary_tokens: plan.summary_tokens.min(request_tokens / 6),
            };
            let old = &planner.history[..plan.cut];
            let refusal = match summarizer.write(old, self.run).await {
                Ok(summary) => return Ok(clip::text(&summary, summarizer.longest()).into_owned()),
                Err(Error::Model(error)) if is_overflow(&error) && retries < MAX_RETRIES => error,
                Err(error) => return Err(error),
            };
            let sent = self.size.scaled(plan::size(old).min(request_tokens));
            let stated = stated_window(&refusal.message).filter(|&stated| stated < window);
            if stated.is_none() && sent < MIN_GUESSED_WINDOW / 2 {
                return Err(refusal.into());
            }
            window = stated.unwrap_or(sent * 2 / 3);
            retries += 1;
            // The step uses the same model, so its request must fit the smaller window too.
            if preset.is_none() && self.trigger == Trigger::Overflow && window < self.window {
                self.window = window;
                let smaller = planner.plan(self.room(), true);
                if smaller.new_tokens > 0 {
                    *plan = smaller;
                }
            }
        }
    }

    /// The current index of the message that began this run.
    fn task(&self, history: &[Message]) -> Option<usize> {
        let last = self.run.last_record(Compacted::NAME);
        let last = last.and_then(|entry| serde_json::from_value::<Entry>(entry).ok());
        let task = match last.filter(|entry| entry.run == self.run.id()) {
            Some(entry) => entry.task,
            None => {
                (self.run.earlier_messages()..history.len()).find(|&at| is_from_user(&history[at]))
            }
        };
        task.filter(|&at| history.get(at).is_some_and(is_from_user))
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
        run.run_scratch::<SharedState>()
            .lock()
            .counter
            .forget_history();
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
