//! A call that a tool, a hook or the program makes.

use std::sync::Arc;

use super::{Closing, Pending, Standing, close::close_one, execute, in_batch};
use crate::{
    Call, Error, Run, ToolResult, agent_loop, clock,
    journal::{OpenCall, Record},
};

pub(crate) async fn nested(run: &Run, mut call: Call) -> Result<ToolResult, Error> {
    run.check_halt()?;
    let toolbox = &run.agent().0.all.toolbox;
    toolbox.wait_for(Some(&call.name), run).await;
    let tools = toolbox.enabled(run).await;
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
    if !matches!(call.standing, Standing::Refused(_)) {
        cleared?;
    }
    let result = execute(run, call).await?.journal(run);
    if !run.holds_session() {
        run.flush().await?;
    }
    result.ok_or_else(|| Error::Invalid("a nested call cannot wait".into()))
}

/// Gives the call its result if its caller stops awaiting it.
struct Abandoned<'a>(&'a Run, String);

impl Drop for Abandoned<'_> {
    fn drop(&mut self) {
        close_one(self.0, &self.1, &Closing::Cancelled);
    }
}
