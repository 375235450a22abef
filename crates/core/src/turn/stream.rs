//! One attempt: the model's pieces, through `chunk`, to viewers and into a message.

use futures_util::StreamExt;
use tokio::{task::JoinHandle, time::Instant};
use tracing::{Instrument, Span, field::Empty};

use super::{Answer, ChunkFilter, request::Attempt};
use crate::{
    Error, Event, Model, Opaque, Part, Run, clock,
    journal::{Record, UsageRecord},
    model::{Cut, Delta, ModelError, ModelErrorKind, Request, Usage, estimate_tokens},
    point::{Charge, ChunkKind, Response},
    run::Outstanding,
    trace,
};

const BYTES_A_TOKEN: u64 = 4;

/// The inner error is the model's, and may be retried.
pub(crate) async fn stream(
    run: &Run,
    attempt: Attempt,
) -> Result<Result<Answer, ModelError>, Error> {
    let mut draft = Draft::new(run, attempt.is_step);
    let mut span = Span::none();
    let streamed = match attempt.respond {
        Some(text) => Ok(draft.add(Delta::Text(text)).await?),
        None => match run.agent().model(&attempt.request.model) {
            Ok(model) => {
                let info = model.info();
                span = tracing::info_span!(
                    "chat",
                    otel.name = format!("chat {}", info.name),
                    gen_ai.operation.name = "chat",
                    gen_ai.provider.name = info.provider,
                    gen_ai.request.model = info.name,
                    gen_ai.usage.input_tokens = Empty,
                    gen_ai.usage.output_tokens = Empty,
                    gen_ai.input.messages = Empty,
                    gen_ai.output.messages = Empty,
                    "error.type" = Empty,
                );
                let input = || trace::new_messages(&attempt.request.messages);
                trace::add_content(&span, "gen_ai.input.messages", input);
                let mut meter = Meter::new(run, &*model, &attempt.request, span.clone());
                let reading = read(&*model, attempt.request, &mut draft, &mut meter);
                let read = reading.instrument(span.clone()).await;
                if let Some(charging) = meter.close() {
                    // The chain catches its hooks' panics.
                    let _ = charging.await;
                }
                read?
            }
            Err(error) => Err(error),
        },
    };
    if let Err(error) = streamed {
        trace::fail(&span, error.kind);
        draft.parts.clear();
        if draft.has_shown {
            let reason = error.message.clone();
            run.announce(Event::Discard { reason });
        }
        return Ok(Err(error));
    }
    let (mut parts, cut) = draft.finish().await?;
    if let Some(relay) = &attempt.relay {
        super::relay::unwrap_calls(&mut parts, relay);
    }
    // A `response` hook has yet to rewrite it.
    if !run.is_hooked::<Response>() {
        let output = || trace::reply(run, &parts);
        trace::add_content(&span, "gen_ai.output.messages", output);
    }
    let hidden = attempt.hidden;
    Ok(Ok(Answer { parts, cut, hidden }))
}

async fn read(
    model: &dyn Model,
    request: Request,
    draft: &mut Draft<'_>,
    meter: &mut Meter<'_>,
) -> Result<Result<(), ModelError>, Error> {
    let mut deltas = model.stream(request);
    let mut is_filtered = false;
    while let Some(delta) = deltas.next().await {
        match delta {
            Ok(Delta::Usage(usage)) => {
                meter.record.usage = usage;
                meter.record.price = model.info().price_of(usage);
            }
            Ok(Delta::Cost(cost)) => meter.record.cost = Some(cost),
            Ok(Delta::Cut(Cut::Filter)) => is_filtered = true,
            Ok(delta) => {
                meter.note(&delta);
                draft.add(delta).await?;
            }
            Err(error) => {
                meter.record.error = Some(error.clone());
                return Ok(Err(error));
            }
        }
        // A model that never waits must not keep the run from being cancelled.
        tokio::task::consume_budget().await;
    }
    let why = "the provider's content filter stopped the reply";
    meter.record.error = is_filtered.then(|| ModelError::new(ModelErrorKind::Refused, why));
    Ok(meter.record.error.clone().map_or(Ok(()), Err))
}

/// Journals an attempt's usage however it ends, cancellation included.
struct Meter<'a> {
    run: &'a Run,
    record: Box<UsageRecord>,
    started: Instant,
    span: Span,
    /// The request and the reply's rough length, kept only for `charge` hooks.
    charged: Option<(Request, u64)>,
    /// The bytes of calls that are not yet whole.
    partial_calls: u64,
    has_output: bool,
    is_closed: bool,
}

impl<'a> Meter<'a> {
    fn new(run: &'a Run, model: &dyn Model, request: &Request, span: Span) -> Self {
        let info = model.info();
        let unfinished = ModelError::new(ModelErrorKind::Other, "the run ended before the reply");
        let record = Box::new(UsageRecord {
            model: request.model.clone(),
            provider: info.provider.clone(),
            name: info.name.clone(),
            purpose: request.purpose.clone(),
            user: run.user().id.clone(),
            usage: Usage::default(),
            price: info.price,
            cost: None,
            error: Some(unfinished),
            broke_off: false,
            millis: 0,
        });
        Self {
            run,
            record,
            started: Instant::now(),
            span,
            charged: run.is_hooked::<Charge>().then(|| (request.clone(), 0)),
            partial_calls: 0,
            has_output: false,
            is_closed: false,
        }
    }

    fn note(&mut self, delta: &Delta) {
        self.has_output = true;
        match delta {
            Delta::PartialCalls(bytes) => self.partial_calls = *bytes as u64,
            Delta::Call(_) => self.partial_calls = 0,
            _ => {}
        }
        if let Some((_, written)) = &mut self.charged {
            *written += match delta {
                Delta::Text(text) | Delta::Thinking(text) => estimate_tokens(text),
                Delta::Call(call) => call.estimate_tokens(),
                _ => 0,
            };
        }
    }

    fn close(&mut self) -> Option<JoinHandle<()>> {
        if std::mem::replace(&mut self.is_closed, true) {
            return None;
        }
        self.record.millis = clock::millis(self.started.elapsed());
        self.record.broke_off = self.has_output && self.record.error.is_some();
        // A provider's error may quote the key, and `charge` hooks get this too.
        self.run.mask_noting("the model's error", &mut *self.record);
        let Usage { input, output, .. } = self.record.usage;
        self.span.record("gen_ai.usage.input_tokens", input);
        self.span.record("gen_ai.usage.output_tokens", output);
        self.run.log(Record::Usage(self.record.clone()));
        self.run
            .announce_once_stored(Event::Usage(self.record.clone()));
        let charge = self.charged.take().map(|(request, written)| {
            let written = written + self.partial_calls.div_ceil(BYTES_A_TOKEN);
            let estimate = || Usage::new(request.estimate_tokens(), written);
            Charge {
                record: (*self.record).clone(),
                estimate: input.and(output).is_none().then(estimate),
                spending: None,
            }
        });
        Outstanding(self.run).charge(&self.record, charge)
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

/// The message so far.
struct Draft<'a> {
    run: &'a Run,
    parts: Vec<Part>,
    cut: Option<Cut>,
    /// One for text and one for thinking. An extension's own call has none: nobody is shown it.
    filters: Option<(ChunkFilter, ChunkFilter)>,
    /// The part that more thinking joins, until a signature closes it.
    thinking: Option<usize>,
    /// The hooks' changes to thinking, when the last signature came.
    changes_when_signed: u64,
    shows_text: bool,
    shows_thinking: bool,
    has_shown: bool,
}

impl<'a> Draft<'a> {
    fn new(run: &'a Run, is_step: bool) -> Self {
        let filter = |kind| ChunkFilter::new(run, kind);
        let shows_thinking = is_step && !run.is_hooked::<Response>();
        Self {
            run,
            parts: Vec::new(),
            cut: None,
            filters: is_step.then(|| (filter(ChunkKind::Text), filter(ChunkKind::Thinking))),
            thinking: None,
            changes_when_signed: 0,
            shows_text: shows_thinking && !run.withholds_text(),
            shows_thinking,
            has_shown: false,
        }
    }

    async fn add(&mut self, delta: Delta) -> Result<(), Error> {
        if matches!(&delta, Delta::Text(text) | Delta::Thinking(text) if text.is_empty()) {
            return Ok(());
        }
        let is_thinking = self
            .filters
            .as_ref()
            .is_some_and(|(_, thinking)| thinking.is_open);
        if is_thinking && matches!(delta, Delta::Text(_) | Delta::Call(_) | Delta::Signature(_)) {
            self.add_thinking(String::new(), true).await?;
        }
        match delta {
            Delta::Text(text) => self.add_text(text, false).await?,
            Delta::Thinking(text) => self.add_thinking(text, false).await?,
            Delta::Signature(signature) => self.sign(signature),
            Delta::Call(call) => self.parts.push(Part::Call(call)),
            Delta::Opaque(opaque) => self.parts.push(Part::Opaque(opaque)),
            Delta::Cut(cut) => self.cut = Some(cut),
            Delta::PartialCalls(_) | Delta::Usage(_) | Delta::Cost(_) => {}
        }
        Ok(())
    }

    async fn add_text(&mut self, mut text: String, done: bool) -> Result<(), Error> {
        if let Some((filter, _)) = &mut self.filters {
            text = filter.pass(text, done).await?;
        }
        if text.is_empty() {
            return Ok(());
        }
        // What was held to the end belongs to the text before it, though calls came between.
        let reach = if done { self.parts.len() } else { 1 };
        let mut latest = self.parts.iter_mut().rev().take(reach);
        match latest.find(|part| matches!(part, Part::Text { .. })) {
            Some(Part::Text { text: so_far }) => so_far.push_str(&text),
            _ => self.parts.push(Part::text(&text)),
        }
        if self.shows_text {
            self.has_shown = true;
            self.run.announce(Event::Text { text });
        }
        Ok(())
    }

    async fn add_thinking(&mut self, mut text: String, done: bool) -> Result<(), Error> {
        if let Some((_, filter)) = &mut self.filters {
            text = filter.pass(text, done).await?;
        }
        if text.is_empty() {
            return Ok(());
        }
        if let Part::Thinking { text: so_far, .. } = self.open_thinking() {
            so_far.push_str(&text);
        }
        if self.shows_thinking {
            self.has_shown = true;
            self.run.announce(Event::Thinking { text });
        }
        Ok(())
    }

    fn open_thinking(&mut self) -> &mut Part {
        let at = *self.thinking.get_or_insert_with(|| {
            let text = String::new();
            let signature = None;
            self.parts.push(Part::Thinking { text, signature });
            self.parts.len() - 1
        });
        &mut self.parts[at]
    }

    fn thinking_changes(&self) -> u64 {
        self.filters
            .as_ref()
            .map_or(0, |(_, filter)| filter.changes())
    }

    fn sign(&mut self, given: Opaque) {
        let changes = self.thinking_changes();
        if std::mem::replace(&mut self.changes_when_signed, changes) == changes
            && let Part::Thinking { signature, .. } = self.open_thinking()
        {
            *signature = Some(given);
        }
        self.thinking = None;
    }

    async fn finish(mut self) -> Result<(Vec<Part>, Option<Cut>), Error> {
        self.add_thinking(String::new(), true).await?;
        self.add_text(String::new(), true).await?;
        // A provider's own data may repeat the reasoning as it was.
        if self.thinking_changes() > 0 {
            self.parts.retain(|part| !matches!(part, Part::Opaque(_)));
        }
        Ok((std::mem::take(&mut self.parts), self.cut))
    }
}

impl Drop for Draft<'_> {
    /// Cancelling a run drops its future, and this with it.
    fn drop(&mut self) {
        let is_step = self.filters.is_some();
        if is_step && self.run.owner().cancel.is_cancelled() {
            self.run.set_stopped_answer(std::mem::take(&mut self.parts));
        }
    }
}
