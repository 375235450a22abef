//! Runs the hooks of one point, in order, and journals what they did.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

use super::{AnyDispatch, Fault, Flow, Hooks, Link, catch_panic_sync, erased::AnyReply};
use crate::{
    Run,
    journal::{HookRecord, Record},
};

/// Which of a chain's remaining hooks no longer run.
#[derive(Clone, Copy, Default)]
struct Skipping<'a> {
    /// A reply or a failure has ended the chain.
    all: bool,
    /// The hook that said `last`. That reaches only the hooks of the same agent, so that a child
    /// skips no guard above it.
    after: Option<&'a Link>,
}

impl Skipping<'_> {
    fn skips(self, link: &Link) -> bool {
        let is_same_agent = |last: &Link| Arc::ptr_eq(last.host.shared(), link.host.shared());
        !link.options.always && (self.all || self.after.is_some_and(is_same_agent))
    }
}

impl<'a> Hooks<'a> {
    /// Boxed, so that it is compiled once, and a run's future has no room for it.
    pub fn run(self, dispatch: &'a mut dyn AnyDispatch, run: &'a Run) -> BoxFuture<'a, ()> {
        Box::pin(run_chain(self, dispatch, run))
    }
}

async fn run_chain(hooks: Hooks<'_>, dispatch: &mut dyn AnyDispatch, run: &Run) {
    let mut skipping = Skipping::default();
    let mut changed = false;
    for index in 0..hooks.len() {
        let Some(link) = hooks.get(index).filter(|link| !skipping.skips(link)) else {
            continue;
        };
        let (answer, took) = link.ask(dispatch, run).await;
        // Its verdict comes when it is run again. The others go on, since one may deny the call.
        if let Some(question) = run.take_gates_question() {
            let (point, _) = dispatch.name_and_consequence();
            let keys = vec!["ask".into(), "human_only".into()];
            let mut record = HookRecord::new(&link.name, point, keys, took);
            record.call = dispatch.call().map(str::to_owned);
            record.reason = Some(question);
            run.log(Record::Hook(record));
            continue;
        }
        let Some(answer) = answer.transpose() else {
            continue;
        };
        let is_last = answer.as_ref().is_ok_and(|reply| reply.last);
        match answer.and_then(|reply| apply(reply, link, took, dispatch, run)) {
            Ok((mut record, flow)) => {
                changed = true;
                let before = skipping;
                skipping.all |= flow == Flow::End;
                skipping.after = is_last.then_some(link).or(before.after);
                if flow == Flow::End || is_last {
                    let later = hooks.iter().skip(index + 1);
                    let skipped = later.filter(|link| skipping.skips(link) && !before.skips(link));
                    record.skipped = skipped.map(|link| link.name.clone()).collect();
                }
                run.log(Record::Hook(record));
            }
            Err(fault) => {
                let failure = link.report(dispatch, fault, run);
                skipping.all |= dispatch.fail(&failure) == Flow::End;
            }
        }
    }
    if changed && let Some(value) = dispatch.final_value() {
        let (point, _) = dispatch.name_and_consequence();
        run.log_final_value(point, dispatch.call(), value);
    }
}

fn apply(
    reply: AnyReply,
    link: &Link,
    took: Duration,
    dispatch: &mut dyn AnyDispatch,
    run: &Run,
) -> Result<(HookRecord, Flow), Fault> {
    if let Some(rehearsal) = run.rehearsal().filter(|_| run.depth == 0) {
        rehearsal.note_reply(|| dispatch.reply_json(&reply), reply.last);
    }
    let (point, _) = dispatch.name_and_consequence();
    let mut record = HookRecord::new(&link.name, point, Vec::new(), took);
    record.call = dispatch.call().map(str::to_owned);
    let flow = catch_panic_sync(|| dispatch.apply(reply.value, &mut record))?;
    record.keys.extend(reply.last.then(|| "last".into()));
    Ok((record, flow.map_err(Fault::invalid_reply)?))
}
