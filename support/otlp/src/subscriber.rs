//! Keeps each open span, and hands it to the sender when its last handle is dropped.

use std::{
    cell::RefCell,
    collections::HashMap,
    fmt::Debug,
    sync::atomic::{AtomicU64, Ordering},
    time::{Instant, SystemTime},
};

use parking_lot::Mutex;
use tracing::{
    Event, Metadata, Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
};
use tracing_core::span::Current;

use crate::{
    Sender,
    context::Context,
    protobuf::{Span, Value},
};

thread_local! {
    /// The spans that this thread is in, the innermost last.
    static ENTERED: RefCell<Vec<Id>> = const { RefCell::new(Vec::new()) };
}

/// A subscriber that exports Tenon's spans, and leaves all events to a log.
pub struct Traced {
    log: Box<dyn Subscriber + Send + Sync>,
    sender: Sender,
    open: Mutex<HashMap<Id, Open>>,
    last_id: AtomicU64,
}

struct Open {
    metadata: &'static Metadata<'static>,
    handles: usize,
    opened: Instant,
    span: Span,
}

impl Traced {
    /// `log` gets no spans.
    pub fn new(log: impl Subscriber + Send + Sync, sender: Sender) -> Self {
        Self {
            log: Box::new(log),
            sender,
            open: Mutex::default(),
            last_id: AtomicU64::new(0),
        }
    }

    fn add_fields(&self, span: &mut Span, fields: Fields) {
        for (name, value) in fields.0 {
            match (name, value) {
                ("otel.name", Value::Text(name)) => span.name = name,
                ("began_micros_ago", Value::Integer(micros)) => {
                    let nanos = micros.unsigned_abs().saturating_mul(1000);
                    span.start = span.start.saturating_sub(nanos);
                }
                ("traceparent", _) => {}
                (name, mut value) => {
                    if let Value::Text(text) = &mut value {
                        let longest = self.sender.settings().longest_value;
                        *text = tenon_text::shortened(text, longest).into_owned();
                    }
                    span.has_failed |= name == "error.type";
                    span.is_client |= name == "gen_ai.provider.name";
                    span.attributes.retain(|(earlier, _)| *earlier != name);
                    span.attributes.push((name, value));
                }
            }
        }
    }
}

fn innermost() -> Option<Id> {
    let found = ENTERED.try_with(|entered| entered.borrow().last().cloned());
    found.ok().flatten()
}

impl Subscriber for Traced {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.is_span() {
            metadata.target().starts_with("tenon")
        } else {
            self.log.enabled(metadata)
        }
    }

    fn event(&self, event: &Event<'_>) {
        self.log.event(event);
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let settings = self.sender.settings();
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        let around = || innermost().filter(|_| attributes.is_contextual());
        let around = attributes.parent().cloned().or_else(around);
        let around = around.and_then(|id| Some(self.open.lock().get(&id)?.span.context));
        let parent = around.or_else(|| fields.traceparent()).or(settings.parent);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut span = Span {
            context: settings.sampler.below(parent),
            parent: parent.map(|parent| parent.span),
            name: attributes.metadata().name().to_owned(),
            is_client: false,
            has_failed: false,
            start: now.as_nanos() as u64,
            end: now.as_nanos() as u64,
            attributes: Vec::new(),
        };
        self.add_fields(&mut span, fields);
        let id = Id::from_u64(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let open = Open {
            metadata: attributes.metadata(),
            handles: 1,
            opened: Instant::now(),
            span,
        };
        self.open.lock().insert(id.clone(), open);
        id
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let mut fields = Fields::default();
        values.record(&mut fields);
        if let Some(open) = self.open.lock().get_mut(id) {
            self.add_fields(&mut open.span, fields);
        }
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, id: &Id) {
        _ = ENTERED.try_with(|entered| entered.borrow_mut().push(id.clone()));
    }

    fn exit(&self, id: &Id) {
        _ = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let at = entered.iter().rposition(|other| other == id);
            at.map(|at| entered.remove(at))
        });
    }

    fn current_span(&self) -> Current {
        let known = |id: Id| {
            Some(Current::new(
                id.clone(),
                self.open.lock().get(&id)?.metadata,
            ))
        };
        innermost().and_then(known).unwrap_or_else(Current::none)
    }

    fn clone_span(&self, id: &Id) -> Id {
        if let Some(open) = self.open.lock().get_mut(id) {
            open.handles += 1;
        }
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        let mut all = self.open.lock();
        if let Some(open) = all.get_mut(&id).filter(|open| open.handles > 1) {
            open.handles -= 1;
            return false;
        }
        let closed = all.remove(&id);
        drop(all);
        if let Some(mut closed) = closed.filter(|open| open.span.context.is_sampled) {
            closed.span.end += closed.opened.elapsed().as_nanos() as u64;
            self.sender.add(closed.span);
        }
        true
    }
}

#[derive(Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn traceparent(&self) -> Option<Context> {
        self.0.iter().find_map(|field| match field {
            ("traceparent", Value::Text(header)) => Context::parse(header),
            _ => None,
        })
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), Value::Text(value.to_owned())));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.push((field.name(), Value::Integer(value)));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record_i64(field, value.try_into().unwrap_or(i64::MAX));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
