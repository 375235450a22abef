//! When to compact: near the window's end, after an overflow, and when asked.

use tenon_core::{
    BoxError, Error, ReasonKind, Role, Run,
    point::{ModelFailed, ModelFailedReply, Request, RequestReply},
};

use super::{
    Compacted, Compaction, SharedState, Trigger,
    job::{Job, Unchanged, is_overflow},
    plan::MIN_ROOM,
    size::{Size, stated_window},
};

/// Steps to wait after a failure or a veto. Each further one in a row doubles it.
const FIRST_PAUSE: u32 = 4;
/// Every model in use has this much room beside the system prompt and the tools.
const SAFE_ROOM: u64 = 4000;
/// The window that a manual compaction assumes, until a provider says otherwise.
const DEFAULT_WINDOW: u64 = 128_000;

impl Compaction {
    /// Compacts at `context`, so that later hooks there see the new history.
    pub(super) async fn before_step(&self, run: &Run) {
        let state = run.run_scratch::<SharedState>();
        let has_seen_a_request = state.lock().counter.has_seen_a_request();
        if has_seen_a_request {
            self.compact_if_due(run).await;
        }
    }

    /// Only here are the system prompt, the tools and this step's attachments known.
    pub(super) async fn before_request(&self, request: &Request, run: &Run) -> RequestReply {
        if request.purpose != Request::STEP || run.is_replay() {
            return RequestReply::default();
        }
        run.run_scratch::<SharedState>()
            .lock()
            .counter
            .measure_request(request);
        if self.compact_if_due(run).await {
            RequestReply::messages(run.history())
        } else {
            RequestReply::default()
        }
    }

    async fn compact_if_due(&self, run: &Run) -> bool {
        let state = run.run_scratch::<SharedState>();
        let step = run.info().step;
        if !self.auto || step < state.lock().paused_until {
            return false;
        }
        let size = state.lock().counter.measure(run);
        let Some(window) = size.window.filter(|&w| size.is_past(w, self.threshold)) else {
            return false;
        };
        if size.room(window, self.threshold) < MIN_ROOM / 2 {
            if !std::mem::replace(&mut state.lock().has_reported_no_room, true) {
                let why = too_little_room(size, window);
                run.report_failure("compact", why, "not compacted", "");
            }
            return false;
        }
        match self.job(run, Trigger::Auto, size, window).compact().await {
            Ok(_) => state.lock().failures_in_a_row = 0,
            Err(Unchanged::Nothing) => return false,
            Err(unchanged) => {
                back_off(run, &unchanged);
                return false;
            }
        }
        true
    }

    pub(super) async fn after_failure(&self, failed: &ModelFailed, run: &Run) -> ModelFailedReply {
        if !is_overflow(&failed.error) || failed.purpose != Request::STEP || failed.retrying {
            return ModelFailedReply::default();
        }
        if run.is_replay() {
            run.cannot_replay("a summary takes a model");
            return ModelFailedReply::default();
        }
        let state = run.run_scratch::<SharedState>();
        let this = Some((run.info().step, failed.model.clone(), run.history().len()));
        if state.lock().recovered == this {
            return ModelFailedReply::note("it is still too long after compaction");
        }
        let (size, window) = overflowed(failed, run);
        let done = self
            .job(run, Trigger::Overflow, size, window)
            .compact()
            .await;
        let Err(unchanged) = done else {
            let length = run.history().len();
            state.lock().recovered = this.map(|(step, model, _)| (step, model, length));
            return ModelFailedReply::retry_ms(0u64);
        };
        back_off(run, &unchanged);
        ModelFailedReply::note(match unchanged {
            // A hook stopped the summary's request. It will stop the retry too, so the run ends
            // with that hook's reason.
            Unchanged::Failed(Error::Stopped(why)) if why.kind == ReasonKind::Stopped => {
                state.lock().recovered = this;
                return ModelFailedReply::retry_ms(0u64);
            }
            Unchanged::Failed(error) => format!("compaction failed: {error}"),
            Unchanged::Vetoed(why) => format!("not compacted: {why}"),
            Unchanged::Nothing => format!(
                "there is nothing to compact: the system prompt and tools take about {} tokens, \
                 and the messages {}",
                size.fixed,
                size.used.saturating_sub(size.fixed)
            ),
        })
    }

    pub(super) async fn command(&self, focus: &str, run: &Run) -> Result<String, BoxError> {
        let size = run.run_scratch::<SharedState>().lock().counter.measure(run);
        let window = size.window.unwrap_or(DEFAULT_WINDOW);
        let mut job = self.job(run, Trigger::Manual, size, window);
        job.focus = focus.trim();
        match job.compact().await {
            Ok(Compacted {
                summarised,
                tokens_before: before,
                tokens_after: after,
                ..
            }) => Ok(format!(
                "Compacted {summarised} messages into a summary: from about {before} tokens to \
                 {after}."
            )),
            Err(Unchanged::Nothing) => Ok("There is nothing to compact yet.".into()),
            Err(Unchanged::Vetoed(why)) => Ok(format!("Not compacted: {why}")),
            Err(Unchanged::Failed(error)) => Err(format!("not compacted: {error}").into()),
        }
    }

    fn job<'a>(&'a self, run: &'a Run, trigger: Trigger, size: Size, window: u64) -> Job<'a> {
        Job {
            settings: self,
            run,
            trigger,
            size,
            window,
            focus: "",
        }
    }
}

/// The size of the request that was refused, and a window that the next is sure to fit.
fn overflowed(failed: &ModelFailed, run: &Run) -> (Size, u64) {
    let state = run.run_scratch::<SharedState>();
    let counter = &mut state.lock().counter;
    let size = counter.measure(run);
    let stated = stated_window(&failed.error.message);
    let known = counter.window(Some(&failed.model), run);
    // If the request seemed to fit a window, that window or the estimate is wrong, so the window is
    // ignored.
    let exceeded = stated
        .into_iter()
        .chain(known)
        .min()
        .filter(|&w| w < size.used);
    let at_most = exceeded.unwrap_or(size.used);
    if at_most >= size.fixed + SAFE_ROOM / 2 {
        counter.learn_window(&failed.model, at_most);
    }
    let answered = run
        .history()
        .iter()
        .rposition(|message| message.role() == Role::Assistant);
    let accepted = size.fixed + size.scaled(counter.up_to(answered.unwrap_or(0)));
    let half = size.fixed + (size.used.saturating_sub(size.fixed) / 2).min(SAFE_ROOM);
    (size, exceeded.unwrap_or(accepted.max(half)))
}

/// Reports a failure, and keeps the next steps from trying again at once.
fn back_off(run: &Run, unchanged: &Unchanged) {
    if let Unchanged::Failed(error) = unchanged {
        run.report_failure("compact", error.clone(), "not compacted", "");
    }
    let state = run.run_scratch::<SharedState>();
    let mut state = state.lock();
    let pause = FIRST_PAUSE << state.failures_in_a_row.min(10);
    state.paused_until = run.info().step + pause;
    state.failures_in_a_row += 1;
}

fn too_little_room(size: Size, window: u64) -> String {
    format!(
        "the system prompt and tools take about {} of the window's {window} tokens, which leaves \
         too little for a summary: use fewer tools, or a model with a larger `context_window`",
        size.fixed
    )
}
