//! A run that a tool starts in a session of its own, under the guards of the run that called it.

mod ancestors;
mod lineage;

use std::{any::Any, sync::Arc};

pub(crate) use ancestors::Ancestors;
use futures_util::future::BoxFuture;
pub(crate) use lineage::Lineage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Error, Offer, Run, RunHandle, RunOptions, UserMessage, journal::Record,
    model::ModelOptions, tool::Selection,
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
    is_unattended: bool,
    change_options: Option<fn(&mut RunOptions)>,
    carried: Option<Arc<dyn Any + Send + Sync>>,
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
            is_unattended: false,
            change_options: None,
            carried: None,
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
    pub fn max_steps(mut self, limit: u32) -> Self {
        self.max_steps = Some(limit);
        self
    }

    /// Nobody is asked on its behalf: a call that would need a person is refused.
    pub fn unattended(mut self) -> Self {
        self.is_unattended = true;
        self
    }

    /// Changes the options that it takes from its parent's run.
    pub fn change_options(mut self, change: fn(&mut RunOptions)) -> Self {
        self.change_options = Some(change);
        self
    }

    /// Gives it a value that hooks find with [`Run::carried`], in its run and in those below.
    pub fn carrying(mut self, value: impl Any + Send + Sync) -> Self {
        self.carried = Some(Arc::new(value));
        self
    }

    /// Starts or resumes its run, for the call that `parent` is working on.
    pub(crate) fn start(
        &self,
        parent: Run,
        task: UserMessage,
    ) -> BoxFuture<'_, Result<RunHandle, Error>> {
        Box::pin(async move {
            let no_call =
                || Error::Invalid("a child run belongs to a call: start it in a tool".into());
            let call = parent.call_id().ok_or_else(no_call)?;
            let id = format!("{PREFIX}{call}");
            let agent = Lineage::agent(parent.clone(), call, self);
            let mut options = parent.options().clone();
            options.output_schema = None;
            // Another model may not know the parent's effort.
            let has_own_model = self.model.is_some() || self.agent.is_some();
            options.reasoning_effort.take_if(|_| has_own_model);
            if let Some(change) = self.change_options {
                change(&mut options);
            }
            options.model = self
                .model
                .clone()
                .or(options.model.filter(|_| self.agent.is_none()));
            let limit = options.max_steps.unwrap_or(parent.limits().max_steps);
            let own = self.agent.as_ref().map(|agent| agent.limits().max_steps);
            options.max_steps = [Some(limit), own, self.max_steps]
                .into_iter()
                .flatten()
                .min();
            let session = agent.session(&id).options(options);

            let Some(resumed) = parent.resumed() else {
                parent.log(Record::Child {
                    call: call.to_owned(),
                    session: id,
                    agent: self.name.clone(),
                });
                parent.flush().await?;
                // With a key, a read-only tool that runs again after a crash picks up the same run.
                return Ok(session.run(task.key(call)));
            };
            for (approval, decision) in resumed.decisions {
                match session.decide(&approval, decision).await {
                    // It has expired, or the child has its answer already.
                    Err(Error::NoSuchApproval(_)) => {}
                    decided => decided?,
                }
            }
            Ok(session.resume())
        })
    }
}

impl Run {
    /// The values of this type that its own [`Child`] and those above are
    /// [carrying](Child::carrying), the nearest first.
    pub fn carried<T: Any>(&self) -> Vec<&T> {
        let runs = [self].into_iter().chain(Ancestors::of(self).iter());
        let values = runs.filter_map(|run| run.agent().lineage()?.child().carried.as_deref());
        values.filter_map(|value| value.downcast_ref()).collect()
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
