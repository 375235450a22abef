//! What an extension can have the host do for it. A hook's clock stops meanwhile.

use std::sync::Arc;

use serde_json::Value;

use super::Run;
use crate::{
    Call, Error, Message, ToolResult, Trust, agent_loop, call,
    history::check_pairing,
    hook::Point,
    journal::Record,
    model::{Cut, Request, ToolSpec},
    turn::Attempts,
};

/// What [`Run::generate`] gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Generated {
    /// The model's message. Its calls, if it has any, are not run.
    pub message: Message,
    /// Why it was cut short.
    pub cut: Option<Cut>,
}

impl Run {
    /// Runs the chain of a point, usually one that the extension defined. The hooks' changes are
    /// left in `event`.
    pub async fn dispatch<P: Point>(&self, event: &mut P) -> Result<P::Outcome, Error> {
        let (run, _pause) = self.deeper(Trust::Contribute, "running a point's hooks")?;
        Ok(run.ask(event).await)
    }

    /// Puts the running call of `tool` before the gates again, when it turns out to touch more than
    /// they saw, as after a redirect. It gives what they ask; a denial or a failed gate is an error.
    pub async fn recheck(
        &self,
        tool: &dyn crate::Tool,
        args: Value,
        effects: crate::Effects,
    ) -> Result<Vec<crate::Ask>, crate::BoxError> {
        let profile = tool.profile();
        let mut event = crate::point::ToolGate {
            id: self.call_id().unwrap_or_default().to_owned(),
            name: tool.name().to_owned(),
            read_only: tool.read_only(&args),
            args,
            kind: profile.kind,
            profile: profile.into(),
            effects,
            batch: Default::default(),
            recheck: true,
            caller: None,
        };
        let outcome = self.dispatch(&mut event).await?;
        if let Some(reason) = outcome.abort {
            self.halt(Error::Stopped(reason));
        }
        match outcome.refusal {
            Some(refusal) => Err(refusal.message.into()),
            None => Ok(outcome.asks),
        }
    }

    /// [`Run::dispatch`] by name, in JSON. It gives the final event and the outcome. A failed hook of a
    /// [`JsonPoint`](crate::hook::JsonPoint) is an error, unless the point skips those.
    pub async fn dispatch_json(&self, point: &str, event: &Value) -> Result<(Value, Value), Error> {
        let (run, _pause) = self.deeper(Trust::Contribute, "running a point's hooks")?;
        let mut levels = self.agent().levels().iter();
        let defined = levels.find_map(|level| level.all.chains.named(point).ok());
        let chain = defined.map_or_else(|| self.chains().named(point), Ok);
        let chain = chain.map_err(Error::Invalid)?;
        let dispatched = chain.dispatch_json(event, &run).await;
        let done = dispatched.map_err(Error::Invalid)?;
        done.failure.map_or(
            Ok((done.event, done.outcome)),
            |failure| Err(failure.into()),
        )
    }

    /// The tools on offer now.
    pub async fn tools(&self) -> Result<Vec<Arc<ToolSpec>>, Error> {
        let (run, _pause) = self.deeper(Trust::Observe, "listing tools")?;
        if self.session().is_empty() {
            self.agent().0.all.toolbox.wait_for(None, &run).await;
        }
        let offered = self.agent().0.all.toolbox.offered(&run).await;
        Ok(offered.iter().map(|tool| tool.spec.clone()).collect())
    }

    /// Calls a tool through the same hooks as the model's calls. It takes `intercept`. A refusal
    /// is a result too: see its `status`.
    pub async fn call_tool(&self, name: &str, args: Value) -> Result<ToolResult, Error> {
        if let Some(result) = self.tool_stand_in(name, &args) {
            return result;
        }
        self.refuse_in_replay("calling a tool")?;
        let (run, _pause) = self.deeper(Trust::Intercept, "calling a tool")?;
        Box::pin(call::nested(&run, Call::new(name, args))).await
    }

    /// Calls the model, for a purpose of the extension's own. It passes `request` and
    /// `model_failed`, and its usage is journaled. It takes `contribute`.
    pub async fn generate(&self, request: Request) -> Result<Generated, Error> {
        if let Some(answer) = self.model_stand_in() {
            return answer;
        }
        self.refuse_in_replay("calling the model")?;
        let (run, _pause) = self.deeper(Trust::Contribute, "calling the model")?;
        if request.purpose.is_empty() || request.purpose == Request::STEP {
            let why = "an extension's model call needs a purpose of its own, such as `summary`";
            return Err(Error::Invalid(why.into()));
        }
        check_pairing(&request.messages).map_err(Error::Invalid)?;
        let attempts = Attempts::of_extension(&run, request);
        let answer = Box::pin(agent_loop::ask_model(&run, attempts)).await;
        run.flush().await?;
        Ok(answer?.into_generated())
    }

    /// Puts `messages` in place of the history's first `replaced` messages, which must be whole
    /// steps. The journal keeps what they replace. It takes `intercept`.
    pub fn rebase(&self, replaced: usize, messages: Vec<Message>) -> Result<(), Error> {
        self.host.require(Trust::Intercept, "rebasing")?;
        let invalid = |why: &str| Error::Invalid(format!("cannot rebase: {why}"));
        check_pairing(&messages).map_err(|why| invalid(&why))?;
        let mut journal = self.live.journal.lock();
        if !journal.is_leased && !self.is_replay() {
            return Err(invalid("this work does not hold the session"));
        }
        let kept = journal.view.whole_steps().get(replaced..);
        let kept = kept.ok_or_else(|| invalid("the history has fewer finished messages"))?;
        check_pairing(kept).map_err(|_| invalid("the cut parts a call from its result"))?;
        journal.log(Record::Rebase {
            extension: self.host.name().to_owned(),
            replaced,
            messages,
        });
        Ok(())
    }

    /// Starts the new session `id` from this one's finished steps. It takes `intercept`.
    pub async fn fork(&self, id: &str) -> Result<(), Error> {
        self.refuse_in_replay("forking")?;
        let (_, _pause) = self.deeper(Trust::Intercept, "forking")?;
        let messages = self.view(|view| view.whole_steps().to_vec());
        let fork = self.agent().session(id);
        fork.start_from(self.session(), messages).await
    }

    /// Stores now what has been recorded.
    pub async fn save(&self) -> Result<(), Error> {
        let _pause = self.clock.as_ref().map(|clock| clock.pause());
        self.flush().await
    }

    pub(crate) fn refuse_in_replay(&self, what: &str) -> Result<(), Error> {
        if !self.is_replay() {
            return Ok(());
        }
        let why = format!("{what} is not done in a replay");
        self.cannot_replay(&why);
        Err(Error::Invalid(why))
    }

    pub(crate) fn deeper(
        &self,
        trust: Trust,
        what: &str,
    ) -> Result<(Self, impl Send + use<>), Error> {
        self.host.require(trust, what)?;
        let most = self.limits().max_depth;
        if self.depth >= most {
            let why = format!("{what} would nest more than {most} deep (limits.max_depth)");
            return Err(Error::Invalid(why));
        }
        let mut run = self.lent_to(&self.host);
        run.depth += 1;
        Ok((run, self.clock.as_ref().map(|clock| clock.pause())))
    }
}
