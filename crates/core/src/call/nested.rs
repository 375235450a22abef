//! A call that a tool, a hook or the program makes.

use std::sync::Arc;

use super::{Clearance, Closing, Pending, close::close_one, execute, in_batch};
use crate::{
    Call, Error, Run, Source, ToolResult, agent_loop, clock,
    journal::{OpenCall, Record},
};
use futures_util::future::BoxFuture;

pub(crate) fn nested(run: &Run, mut call: Call) -> BoxFuture<'_, Result<ToolResult, Error>> {
    Box::pin(async move {
        run.check_halt()?;
        let toolbox = &run.agent().0.all.toolbox;
        toolbox.wait_for(Some(&call.name), run).await;
        let tools = toolbox.enabled(run).await;
        if let Some(tool) = tools.iter().find(|tool| tool.spec.name == call.name) {
            tool.coerce(&mut call.args);
        }
        let caller = run.host().name().to_owned();
        call.id = clock::new_id("call_");
        run.log(Record::NestedCall {
            call: Box::new(call.clone()),
            caller: caller.clone(),
            parent: run.call_id().map(str::to_owned),
            depth: run.depth,
        });
        let _abandoned = Abandoned(run, call.id.clone());
        let batch = Arc::new([in_batch(&call)]);
        let mut call = Pending::new(run, OpenCall::new(call), &tools, batch);
        call.caller = Some(caller);
        let cleared = agent_loop::clear(run, &mut call).await;
        if !matches!(call.clearance, Clearance::Refused(_)) {
            cleared?;
        }
        let result = execute(run, call).await?.journal(run);
        let source = result.as_ref().and_then(|result| result.source);
        if let Some(outer) = &run.call
            && source.is_some_and(Source::is_outside)
        {
            outer.mix_in_outside();
        }
        let is_leased = run.journal().lock().is_leased;
        if !is_leased {
            run.flush().await?;
        }
        result.ok_or_else(|| Error::Invalid("a nested call cannot wait".into()))
    })
}

/// Gives the call its result if its caller stops awaiting it.
struct Abandoned<'a>(&'a Run, String);

impl Drop for Abandoned<'_> {
    fn drop(&mut self) {
        close_one(self.0, &self.1, &Closing::Cancelled);
    }
}
