//! What an agent file's tool comes to.

use tenon_core::{AgentBuilder, Offer};

/// The tools that one entry of an agent file's `tools` offers, and what supplies them.
#[must_use]
pub struct Equipment {
    offers: Vec<Offer>,
    add: Box<dyn Fn(AgentBuilder) -> AgentBuilder + Send + Sync>,
}

impl Equipment {
    /// The model is offered these tools.
    pub fn offering(offers: impl IntoIterator<Item = Offer>) -> Self {
        Self {
            offers: offers.into_iter().collect(),
            add: Box::new(|builder| builder),
        }
    }

    /// Puts on the agent what supplies them.
    pub fn adding(
        mut self,
        add: impl Fn(AgentBuilder) -> AgentBuilder + Send + Sync + 'static,
    ) -> Self {
        self.add = Box::new(add);
        self
    }

    /// What the model is offered.
    pub fn offers(&self) -> &[Offer] {
        &self.offers
    }

    /// Gives `builder` what supplies the tools.
    pub fn add_to(&self, builder: AgentBuilder) -> AgentBuilder {
        (self.add)(builder)
    }
}
