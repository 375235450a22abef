//! What an extension can have the core do for it. A hook's clock stops meanwhile.
//!
//! The body of an `async fn` is compiled again in each crate that awaits it, so the large ones
//! here return a boxed future.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Asker, Run};
use crate::{
    Ask, BoxError, Call, Child, Effects, Error, Message, Role, RunHandle, Source, Tool, ToolResult,
    Trust, UserMessage, agent_loop, call,
    history::check_pairing,
    hook::Point,
    journal::Record,
    model::{Cut, Request, ToolSpec},
    point::{Input, ToolGate, inform},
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
        let (run, _pause) = self.begin_callback(Trust::Contribute, "running a point's hooks")?;
        Ok(run.ask(event).await)
    }

    /// Puts the running call of `tool` before the gates again, when it turns out to touch more than
    /// they saw, as after a redirect. It gives what they ask. A denial, an abort or a failed gate is
    /// an error, and the run goes on.
    pub fn recheck<'a>(
        &'a self,
        tool: &'a dyn Tool,
        args: Value,
        effects: Effects,
    ) -> BoxFuture<'a, Result<Vec<Ask>, BoxError>> {
        Box::pin(async move {
            let profile = tool.profile();
            let asker = Asker::Gates(effects.without_preview());
            let mut event = ToolGate {
                id: self.call_id().unwrap_or_default().to_owned(),
                name: tool.name().to_owned(),
                read_only: tool.read_only(&args),
                args,
                kind: profile.kind,
                profile: profile.into(),
                spec: None,
                effects,
                batch: Arc::default(),
                recheck: true,
                caller: None,
                outside_seen: false,
                origins: Default::default(),
                only_reads: None,
            };
            inform(&mut event, self)
                .await
                .map_err(|failure| call::Refusal::from(&*failure).message)?;
            let (run, _pause) = self.begin_callback(Trust::Contribute, "running the gates")?;
            let outcome = run.asking_as(asker, false).ask(&mut event).await;
            match outcome.refusal {
                Some(refusal) => Err(refusal.message.into()),
                None => Ok(outcome.asks),
            }
        })
    }

    /// Passes `message` through the `input` hooks, and stores nothing. It gives the message as they
    /// left it, or `None` if one of them refused, ignored or answered it, or failed.
    pub fn screen_input(
        &self,
        message: UserMessage,
    ) -> BoxFuture<'_, Result<Option<UserMessage>, Error>> {
        Box::pin(async move {
            let mut event = Input {
                text: message.text,
                attachments: message.attachments,
            };
            let outcome = self.dispatch(&mut event).await?;
            let is_accepted = outcome.refused.is_none() && outcome.answer.is_none();
            Ok(is_accepted.then_some(UserMessage {
                text: event.text,
                attachments: event.attachments,
                key: message.key,
            }))
        })
    }

    /// [`Run::dispatch`] by name, in JSON. It gives the final event and the outcome. A failed hook of a
    /// [`JsonPoint`](crate::hook::JsonPoint) is an error, unless the point skips those.
    pub fn dispatch_json<'a>(
        &'a self,
        point: &'a str,
        event: &'a Value,
    ) -> BoxFuture<'a, Result<(Value, Value), Error>> {
        Box::pin(async move {
            let (run, _pause) =
                self.begin_callback(Trust::Contribute, "running a point's hooks")?;
            let mut levels = self.agent().levels().iter();
            let defined = levels.find_map(|level| level.all.chains.named(point).ok());
            let chain = defined.map_or_else(|| self.agent().0.all.chains.named(point), Ok);
            let chain = chain.map_err(Error::Invalid)?;
            let dispatched = chain.dispatch_json(event, &run).await;
            let done = dispatched.map_err(Error::Invalid)?;
            done.failure.map_or(
                Ok((done.event, done.outcome)),
                |failure| Err(failure.into()),
            )
        })
    }

    /// The tools on offer now.
    pub fn tools(&self) -> BoxFuture<'_, Result<Vec<Arc<ToolSpec>>, Error>> {
        Box::pin(async move {
            let (run, _pause) = self.begin_callback(Trust::Observe, "listing tools")?;
            if self.session().is_empty() {
                self.agent().0.all.toolbox.wait_for(None, &run).await;
            }
            let offered = self.agent().0.all.toolbox.offered(&run).await;
            let mut specs: Vec<_> = offered.iter().map(|tool| tool.spec.clone()).collect();
            self.masker().apply_to_tools(&mut specs);
            Ok(specs)
        })
    }

    /// Calls a tool through the same hooks as the model's calls. It takes `intercept`. A refusal
    /// is a result too: see its `status`.
    pub async fn call_tool(&self, name: &str, args: Value) -> Result<ToolResult, Error> {
        let call = Call::new(name, args);
        if let Some(result) = self
            .rehearsal()
            .and_then(|state| state.tool_stand_in(&call))
        {
            self.host.require(Trust::Intercept, "calling a tool")?;
            return Ok(result);
        }
        self.refuse_in_replay("calling a tool")?;
        let (run, _pause) = self.begin_callback(Trust::Intercept, "calling a tool")?;
        call::nested(&run, call).await
    }

    /// Calls the model, for a purpose of the extension's own. It passes `request` and
    /// `model_failed`, and its usage is journaled. It takes `contribute`.
    pub fn generate(&self, request: Request) -> BoxFuture<'_, Result<Generated, Error>> {
        Box::pin(async move {
            if let Some(message) = self.rehearsal().and_then(|state| state.model_stand_in()) {
                self.host.require(Trust::Contribute, "calling the model")?;
                return Ok(Generated { message, cut: None });
            }
            self.refuse_in_replay("calling the model")?;
            let (run, _pause) = self.begin_callback(Trust::Contribute, "calling the model")?;
            if request.purpose.is_empty() || request.purpose == Request::STEP {
                let why = "an extension's model call needs a purpose of its own, such as `summary`";
                return Err(Error::Invalid(why.into()));
            }
            check_pairing(&request.messages).map_err(Error::Invalid)?;
            let attempts = Attempts::of_extension(&run, request);
            let answer = agent_loop::ask_model(&run, attempts).await;
            run.flush().await?;
            Ok(answer?.into_generated())
        })
    }

    /// From a tool: has `child` work on `task`, in the session that belongs to this call. It takes
    /// `intercept`.
    ///
    /// The child has this run's user, folder, store and cancellation, and its usage counts here
    /// too. Each of its chains ends with this run's guards. If it ends as `waiting`, return its
    /// approvals in a [`Suspend`](crate::Suspend); when the tool is executed again, this hands it
    /// the answers and resumes it.
    pub async fn child(
        &self,
        child: &Child,
        task: impl Into<UserMessage>,
    ) -> Result<RunHandle, Error> {
        self.refuse_in_replay("a child run")?;
        let (parent, _pause) = self.begin_callback(Trust::Intercept, "a child run")?;
        child.start(parent, task.into()).await
    }

    /// Shows more of what the running tool is doing, through the `chunk` hooks. It is not stored.
    pub async fn progress(&self, text: impl Into<String>) {
        if let Some(call) = self.call.as_ref().filter(|_| self.agent().shows_progress()) {
            call.progress(self, text.into()).await;
        }
    }

    /// Puts `messages` in place of the history's first `replaced` messages, which must be whole
    /// steps. The journal keeps what they replace. It takes `intercept`.
    pub fn rebase(&self, replaced: usize, messages: Vec<Message>) -> Result<(), Error> {
        self.host.require(Trust::Intercept, "rebasing")?;
        let invalid = |why: &str| Error::Invalid(format!("cannot rebase: {why}"));
        check_pairing(&messages).map_err(|why| invalid(&why))?;
        let mut journal = self.journal().lock();
        if !journal.is_leased && !self.is_replay() {
            return Err(invalid("this work does not hold the session"));
        }
        let kept = journal.view.whole_steps().get(replaced..);
        let kept = kept.ok_or_else(|| invalid("the history has fewer finished messages"))?;
        check_pairing(kept).map_err(|_| invalid("the cut parts a call from its result"))?;
        journal.log(Record::Rebase {
            extension: self.host.name().to_owned(),
            replaced,
            messages: messages.into_iter().map(disowned).collect(),
        });
        Ok(())
    }

    /// Starts the new session `id` from this one's finished steps. It takes `intercept`.
    pub async fn fork(&self, id: &str) -> Result<(), Error> {
        self.refuse_in_replay("forking")?;
        let (_, _pause) = self.begin_callback(Trust::Intercept, "forking")?;
        let fork = self.view(|view| view.fork(self.session(), None));
        self.agent().session(id).start_with(fork).await
    }

    /// Stores now what has been recorded.
    pub fn save(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let _pause = self.pause_clock();
            self.flush().await
        })
    }

    fn refuse_in_replay(&self, what: &str) -> Result<(), Error> {
        match self.rehearsal() {
            Some(rehearsal) => Err(Error::Invalid(rehearsal.refuse(what))),
            None => Ok(()),
        }
    }

    /// Checks trust and depth. It gives a handle one level deeper, and a pause of the hook's clock.
    fn begin_callback(&self, trust: Trust, what: &str) -> Result<(Self, impl Send + use<>), Error> {
        self.host.require(trust, what)?;
        self.check_not_waiting()?;
        let limit = self.limits().max_depth;
        if self.depth >= limit {
            let why = format!("{what} would nest more than {limit} deep (limits.max_depth)");
            return Err(Error::Invalid(why));
        }
        let mut run = self.for_extension(&self.host);
        run.depth += 1;
        run.asking = None;
        Ok((run, self.pause_clock()))
    }
}

/// Text that a rebase puts in the user's turn under nobody's name must not pass for the user's.
fn disowned(message: Message) -> Message {
    let is_unsigned = message.author().is_none() && message.extension().is_none();
    if message.role() == Role::User && is_unsigned && message.source().is_none() {
        message.with_source(Source::Mixed)
    } else {
        message
    }
}
