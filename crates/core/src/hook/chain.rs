//! Runs the hooks of one point, in order, and journals what they did.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{
    Fault, Flow, Handler, Hook, HookFailed, Inject, Injector, IntoReply, JsonHook, Point, Replied,
    Reply, caught_now, guarded, lineup::Lineup, tally::Counters,
};
use crate::{
    BoxError, ConfigError, Host, Run,
    journal::{HookRecord, Record},
};

type Answer<'a, P> = BoxFuture<'a, Result<Replied<<P as Point>::Reply>, Fault>>;
type Erased<P> = Box<dyn for<'a> Fn(&'a P, &'a Injector<'a>) -> Answer<'a, P> + Send + Sync>;

/// Whose hook it is, and where it stands.
#[derive(Clone)]
pub(crate) struct Seat {
    pub host: Host,
    /// The extension's name; the builder's own hooks each get one of their own.
    pub name: String,
    pub options: Hook,
    pub load_order: usize,
}

pub(crate) struct Link<P: Point> {
    pub seat: Seat,
    pub counters: Counters,
    handler: Erased<P>,
}

impl<P: Point> Link<P> {
    fn new(seat: Seat, handler: Erased<P>) -> Self {
        Self {
            seat,
            counters: Counters::default(),
            handler,
        }
    }

    pub fn typed<A: Inject, R: IntoReply<P::Reply>>(
        seat: Seat,
        handler: impl Handler<P, A, R>,
    ) -> Self {
        let handler: Erased<P> = Box::new(move |event, from| {
            let answer = A::inject(from).map(|args| handler.clone().invoke(event, args));
            Box::pin(async move { Ok(answer?.await?.into_reply()) })
        });
        Self::new(seat, handler)
    }

    pub fn json(seat: Seat, hook: Arc<dyn JsonHook>) -> Self {
        let handler: Erased<P> = Box::new(move |event, from| {
            let hook = hook.clone();
            Box::pin(async move {
                let run = from.run();
                let mut event = serde_json::to_value(event).map_err(BoxError::from)?;
                if let Value::Object(fields) = &mut event {
                    let info = serde_json::to_value(run.info()).map_err(BoxError::from)?;
                    fields.insert("run".into(), info);
                }
                parse_reply(hook.call(event, run).await?).map_err(Fault::invalid_reply)
            })
        });
        Self::new(seat, handler)
    }

    /// Asks this one hook, and says how long it took.
    pub async fn ask(&self, event: &P, run: &Run) -> (Result<Replied<P::Reply>, Fault>, Duration) {
        if run.leaves_out(self.seat.host.name()) {
            return (Ok(Replied::default()), Duration::ZERO);
        }
        let from = Injector::new(run, &self.seat.host);
        let limit = self.seat.options.timeout;
        let work = async {
            let replied = (self.handler)(event, &from).await?;
            if replied.last && !P::ALLOWS_LAST {
                let why = format!("`last` would skip other hooks of {}", P::NAME);
                return Err(Fault::invalid_reply(why));
            }
            Ok(replied)
        };
        let limit = limit.unwrap_or(self.seat.host.limits().hook_timeout);
        let (answer, took) = guarded(work, limit, &from.clock).await;
        self.counters.count_call(took);
        if run.excuses(&self.seat.name) {
            (Ok(Replied::default()), took)
        } else {
            (answer, took)
        }
    }

    /// Journals and announces this hook's failure.
    pub fn report(&self, event: &P, fault: Fault, run: &Run) -> HookFailed {
        self.counters.count_failure();
        let (point, consequence) = event.name_and_consequence();
        let mut failure = HookFailed::new(&self.seat.name, point, fault, consequence);
        failure.call = event.call().map(str::to_owned);
        if let Some(text) = event.unreleased_text() {
            failure.withhold(&text);
        }
        run.report(failure)
    }
}

fn parse_reply<R: Reply>(reply: Value) -> Result<Replied<R>, String> {
    let mut keys = match reply {
        Value::Null => return Ok(Replied::default()),
        Value::Object(keys) => keys,
        _ => return Err("a reply is an object, or nothing".into()),
    };
    let last = match keys.shift_remove("last") {
        None | Some(Value::Null) => false,
        Some(Value::Bool(last)) => last,
        Some(_) => return Err("last: expected true or false".into()),
    };
    let reply = ConfigError::parse(&Value::Object(keys)).map_err(|error| error.to_string())?;
    Ok(Replied { reply, last })
}

pub(super) async fn run_chain<P: Point>(
    links: Lineup<'_, P>,
    event: &mut P,
    run: &Run,
) -> P::Outcome {
    let mut outcome = P::Outcome::default();
    let mut ended = false;
    let mut changed = false;
    // `last` reaches only the hooks of the same agent, so that a child skips no guard above it.
    let mut last_of: Option<&Seat> = None;
    let is_skipped = |seat: &Seat, ended: bool, last_of: Option<&Seat>| {
        let is_fellow = |last: &Seat| Arc::ptr_eq(last.host.shared(), seat.host.shared());
        !seat.options.always && (ended || last_of.is_some_and(is_fellow))
    };
    for index in 0..links.len() {
        let Some(link) = links.get(index) else { break };
        if is_skipped(&link.seat, ended, last_of) {
            continue;
        }
        let (answer, took) = link.ask(event, run).await;
        let applied = answer.and_then(|Replied { reply, last }| {
            let mut keys = reply.keys();
            if last {
                keys.push("last".into());
            }
            if keys.is_empty() {
                return Ok(None);
            }
            let (point, _) = event.name_and_consequence();
            let mut record = HookRecord::new(&link.seat.name, point, keys, took);
            run.hear(&reply, last);
            record.reason = reply.reason().map(str::to_owned);
            record.tokens = reply.tokens();
            record.call = event.call().map(str::to_owned);
            let flow = caught_now(|| event.apply(reply, &link.seat.name, &mut outcome))?;
            let ends = flow.map_err(Fault::invalid_reply)? == Flow::End;
            Ok(Some((record, ends, last)))
        });
        match applied {
            Ok(None) => {}
            Ok(Some((mut record, ends, last))) => {
                let before = (ended, last_of);
                ended = ended || ends;
                changed = true;
                last_of = last.then_some(&link.seat).or(last_of);
                if ends || last {
                    let later = links.starting_at(index + 1).map(|link| &link.seat);
                    let skipped = later.filter(|seat| {
                        is_skipped(seat, ended, last_of) && !is_skipped(seat, before.0, before.1)
                    });
                    record.skipped = skipped.map(|seat| seat.name.clone()).collect();
                }
                run.log(Record::Hook(record));
            }
            Err(fault) => {
                let failure = link.report(event, fault, run);
                ended |= event.fail(&failure, &mut outcome) == Flow::End;
            }
        }
    }
    if changed && let Some(value) = event.final_value(&outcome) {
        run.log_final_value(event.name_and_consequence().0, event.call(), value);
    }
    outcome
}
