//! A run that a tool starts in a session of its own, under the guards of the run that called it.

mod lineage;

use std::sync::Arc;

pub(crate) use lineage::Lineage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Error, Offer, Run, RunHandle, Trust, UserMessage, journal::Record, model::ModelOptions,
    tool::Selection,
};

/// How a child session's id begins. Such a session runs only under its parent.
pub(crate) const PREFIX: &str = "child:";

/// Who does a child run: see [`Run::child`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Child {
    agent: Option<Agent>,
    name: String,
    instructions: Option<String>,
    model: Option<String>,
    model_options: Option<ModelOptions>,
    selection: Option<Arc<Selection>>,
    max_steps: Option<u32>,
}

impl Child {
    /// Another agent, with its own model, tools and hooks.
    pub fn of(agent: Agent) -> Self {
        let child = Self::like_parent(agent.name());
        let agent = Some(agent);
        Self { agent, ..child }
    }

    /// The parent's own agent, under another name.
    pub fn like_parent(name: impl Into<String>) -> Self {
        Self {
            agent: None,
            name: name.into(),
            instructions: None,
            model: None,
            model_options: None,
            selection: None,
            max_steps: None,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Replaces the agent's instructions, and with them its sampling and output settings.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Its preset. The default is the other agent's own, or else the parent run's.
    pub fn model(mut self, preset: impl Into<String>) -> Self {
        self.model = Some(preset.into());
        self
    }

    /// Replaces the agent's sampling and output settings.
    pub fn model_options(mut self, options: ModelOptions) -> Self {
        self.model_options = Some(options);
        self
    }

    /// Offers the model only these of the agent's tools.
    pub fn offer_only(mut self, offers: impl IntoIterator<Item = Offer>) -> Self {
        self.selection = Some(Arc::new(Selection::new(offers)));
        self
    }

    /// Lowers its limit on steps.
    pub fn max_steps(mut self, most: u32) -> Self {
        self.max_steps = Some(most);
        self
    }
}

/// The call that a child run works for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Parent {
    /// Its session; empty outside any.
    pub session: String,
    /// Its run.
    pub run: String,
    /// Its id.
    pub call: String,
    /// How many runs stand above the child, from 1.
    pub generation: u32,
}

impl Run {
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
        let (parent, _pause) = self.deeper(Trust::Intercept, "a child run")?;
        let no_call = || Error::Invalid("a child run belongs to a call: start it in a tool".into());
        let call = self.call_id().ok_or_else(no_call)?;
        let id = format!("{PREFIX}{call}");
        let agent = Lineage::agent(parent, call, child);
        let mut options = self.options().clone();
        options.output_schema = None;
        options.model = child
            .model
            .clone()
            .or(options.model.filter(|_| child.agent.is_none()));
        let most = options.max_steps.unwrap_or(self.limits().max_steps);
        let own = child.agent.as_ref().map(|agent| agent.limits().max_steps);
        options.max_steps = [Some(most), own, child.max_steps]
            .into_iter()
            .flatten()
            .min();
        let session = agent.session(&id).options(options);

        let Some(resumed) = self.resumed() else {
            self.log(Record::Child {
                call: call.to_owned(),
                session: id,
                agent: child.name.clone(),
            });
            self.flush().await?;
            // With a key, a read-only tool that runs again after a crash picks up the same run.
            return Ok(session.run(task.into().key(call)));
        };
        for (approval, decision) in resumed.decisions {
            match session.decide(&approval, decision).await {
                // It has expired, or the child has its answer already.
                Err(Error::NoSuchApproval(_)) => {}
                decided => decided?,
            }
        }
        Ok(session.resume())
    }

    /// The call that this run works for, if it is a child.
    pub fn parent(&self) -> Option<&Parent> {
        self.agent().lineage().map(|lineage| &lineage.link)
    }

    /// The outermost run of this extension's agent that this one works for; else this one. What is
    /// counted per run or per session belongs there, so that children count towards it.
    pub fn outermost(&self) -> Self {
        let is_own = |run: &&Self| Arc::ptr_eq(run.agent().shared(), self.host().shared());
        match self.ancestors().filter(is_own).last() {
            Some(outermost) => outermost.held_as(self),
            None => self.clone(),
        }
    }
}
