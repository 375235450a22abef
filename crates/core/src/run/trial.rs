//! What an extension's own tests need of a rehearsal: its replies, and answers to its callbacks.

use std::{collections::BTreeMap, mem::take, sync::Arc};

use serde_json::Value;

use super::{Generated, Rehearsal, Run};
use crate::{
    Call, CommandReply, Error, Message, Output, ToolResult, Trust,
    call::CallScope,
    hook::{Fault, Reply, caught},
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
}

/// What the extensions did in a [`Rehearsal`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Heard {
    /// Each hook's reply that was not a pass, in order. Those of nested chains are left out.
    pub replies: Vec<Value>,
    /// The calls that they made or tried.
    pub calls: Vec<Call>,
}

#[derive(Default)]
pub(crate) struct Trial {
    stand_ins: StandIns,
    heard: Heard,
}

impl Rehearsal {
    /// From now on, answers callbacks with these, and keeps what is [heard](Self::heard).
    pub fn stand_in(&self, stand_ins: StandIns) {
        if let Some(stage) = &self.run().live.replay {
            stage.trial.lock().get_or_insert_default().stand_ins = stand_ins;
        }
    }

    /// What the extensions did since this was last asked.
    pub fn heard(&self) -> Heard {
        self.run()
            .in_trial(|trial| take(&mut trial.heard))
            .unwrap_or_default()
    }

    /// The tools on offer, and whose each is.
    pub async fn tools(&self) -> Vec<(String, Arc<ToolSpec>)> {
        let offered = self.run().agent().0.all.toolbox.offered(self.run()).await;
        let each = offered.iter();
        each.map(|tool| (tool.host.name().to_owned(), tool.spec.clone()))
            .collect()
    }

    /// Really runs a tool, with no hooks, on this rehearsal's state. As for a model, wrong
    /// arguments and the tool's errors are error results.
    pub async fn run_tool(&self, call: &Call) -> Result<Output, Error> {
        let mut run = self.run().clone();
        let offered = run.agent().0.all.toolbox.offered(&run).await;
        let tool = offered.iter().find(|tool| tool.spec.name == call.name);
        let tool =
            tool.ok_or_else(|| Error::Invalid(format!("there is no tool `{}`", call.name)))?;
        if let Err(why) = tool.validate(&call.args) {
            return Ok(Output::error(format!("The arguments are not valid: {why}")));
        }
        run.call = Some(Arc::new(CallScope::new(call, None)));
        let work = tool
            .tool
            .execute(call.args.clone(), run.lent_to(&tool.host));
        let ran = caught(async { work.await.map_err(Fault::from) }).await;
        Ok(ran
            .flatten()
            .unwrap_or_else(|fault| Output::error(fault.message)))
    }

    /// Really runs a command on this rehearsal's state. The error is the command's own, or says
    /// that there is none.
    pub async fn run_command(&self, name: &str, line: &str) -> Result<CommandReply, String> {
        let commands = &self.run().agent().0.all.commands;
        let command = commands.iter().find(|command| command.info.name == name);
        let command = command.ok_or_else(|| format!("there is no command `{name}`"))?;
        let work = (command.execute)(line.to_owned(), self.run().lent_to(&command.host));
        let ran = caught(async { work.await.map_err(Fault::from) }).await;
        ran.flatten().map_err(|fault| fault.message)
    }
}

impl Run {
    fn in_trial<T>(&self, look: impl FnOnce(&mut Trial) -> T) -> Option<T> {
        self.live.replay.as_ref()?.trial.lock().as_mut().map(look)
    }

    pub(crate) fn hear(&self, reply: &impl Reply, last: bool) {
        if self.depth > 0 {
            return;
        }
        self.in_trial(|trial| {
            let mut reply = serde_json::to_value(reply).unwrap_or_default();
            if let (Some(keys), true) = (reply.as_object_mut(), last) {
                keys.insert("last".into(), true.into());
            }
            trial.heard.replies.push(reply);
        });
    }

    pub(super) fn tool_stand_in(
        &self,
        name: &str,
        args: &Value,
    ) -> Option<Result<ToolResult, Error>> {
        self.in_trial(|trial| {
            let call = Call::new(name, args.clone());
            trial.heard.calls.push(call.clone());
            let output = trial.stand_ins.tools.get(name)?.clone();
            let mut result = ToolResult::new(&call, output.content);
            result.is_error = output.is_error;
            let allowed = self.host.require(Trust::Intercept, "calling a tool");
            Some(allowed.map(|()| result))
        })?
    }

    pub(super) fn model_stand_in(&self) -> Option<Result<Generated, Error>> {
        let message = Message::assistant(self.in_trial(|trial| trial.stand_ins.model.clone())??);
        let allowed = self.host.require(Trust::Contribute, "calling the model");
        Some(allowed.map(|()| Generated { message, cut: None }))
    }
}
