//! What an extension's own tests need of a rehearsal: its replies, and answers to its callbacks.

use std::{collections::BTreeMap, mem::take, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Rehearsal;
use crate::{
    Call, CommandReply, Error, Output,
    call::CallScope,
    hook::{Fault, catch_panic},
    model::ToolSpec,
};

/// What callbacks get in a [`Rehearsal`], which otherwise refuses them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct StandIns {
    /// The result of calling each of these tools.
    pub tools: BTreeMap<String, Output>,
    /// The model's answer.
    pub model: Option<String>,
    /// What the user types at each question, in order. An empty line declines.
    pub answers: Vec<String>,
}

/// What the extensions did in a [`Rehearsal`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Activity {
    /// Each hook's reply that was not a pass, in order. Those of nested chains are left out.
    pub replies: Vec<Value>,
    /// The calls that they made or tried.
    pub calls: Vec<Call>,
    /// A callback was refused, because nothing stands in for it.
    pub lacked_stand_in: bool,
}

impl Rehearsal {
    /// From now on, answers callbacks with these, and keeps the extensions' [`Activity`].
    pub fn stand_in(&self, stand_ins: StandIns) {
        self.state.test.lock().get_or_insert_default().0 = stand_ins;
    }

    /// What the extensions did since this was last asked.
    pub fn take_activity(&self) -> Activity {
        let mut test = self.state.test.lock();
        test.as_mut()
            .map(|(_, activity)| take(activity))
            .unwrap_or_default()
    }

    /// The tools on offer, and whose each is.
    pub fn tools(&self) -> BoxFuture<'_, Vec<(String, Arc<ToolSpec>)>> {
        Box::pin(async move {
            let offered = self.run().agent().0.all.toolbox.offered(self.run()).await;
            let each = offered.iter();
            each.map(|tool| (tool.host.name().to_owned(), tool.spec.clone()))
                .collect()
        })
    }

    /// Really runs a tool, with no hooks, on this rehearsal's state. As for a model, wrong
    /// arguments and the tool's errors are error results.
    pub fn run_tool<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Output, Error>> {
        Box::pin(async move {
            let mut run = self.run().clone();
            let offered = run.agent().0.all.toolbox.offered(&run).await;
            let tool = offered.iter().find(|tool| tool.spec.name == call.name);
            let tool =
                tool.ok_or_else(|| Error::Invalid(format!("there is no tool `{}`", call.name)))?;
            let mut args = call.args.clone();
            tool.coerce(&mut args);
            if let Err(why) = tool.validate(&args) {
                return Ok(Output::error(format!("The arguments are not valid: {why}")));
            }
            run.call = Some(Arc::new(CallScope::new(call, None)));
            let work = tool.tool.execute(args, run.for_extension(&tool.host));
            let ran = catch_panic(async { work.await.map_err(Fault::from) }).await;
            Ok(ran
                .flatten()
                .unwrap_or_else(|fault| Output::error(fault.message)))
        })
    }

    /// Really runs a command on this rehearsal's state. The error is the command's own, or says
    /// that there is none.
    pub fn run_command<'a>(
        &'a self,
        name: &'a str,
        line: &'a str,
    ) -> BoxFuture<'a, Result<CommandReply, String>> {
        Box::pin(async move {
            let commands = &self.run().agent().0.all.commands;
            let command = commands.iter().find(|command| command.info.name == name);
            let command = command.ok_or_else(|| format!("there is no command `{name}`"))?;
            let reply = command.run(line, self.run()).await;
            reply.map_err(|fault| fault.message)
        })
    }
}
