//! Offering a model only some of an agent's tools, perhaps in other words.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;

use super::LoadedTool;
use crate::{
    model::{Request, ToolSpec},
    point::matches_any,
};

/// A tool that a model is offered. However it is presented, hooks and people see its real name,
/// and its arguments must fit its own schema too.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Offer {
    tool: String,
    name: Option<String>,
    description: Option<String>,
    parameters: Option<Value>,
}

impl Offer {
    /// The tool of this name, whenever it is there. A name that ends in `*` offers all that begin
    /// so, as they are.
    pub fn tool(name: impl Into<String>) -> Self {
        Self {
            tool: name.into(),
            name: None,
            description: None,
            parameters: None,
        }
    }

    /// What the model calls it.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// What the model is told that it does.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// The JSON Schema that the model is given.
    pub fn parameters(mut self, parameters: Value) -> Self {
        self.parameters = Some(parameters);
        self
    }

    fn present(&self, real: &Arc<LoadedTool>) -> Arc<LoadedTool> {
        let mut spec = ToolSpec::new(
            self.name.as_ref().unwrap_or(&real.spec.name),
            self.description.as_ref().unwrap_or(&real.spec.description),
            self.parameters
                .as_ref()
                .unwrap_or(&real.spec.parameters)
                .clone(),
        );
        spec.profile = real.spec.profile.clone();
        if spec == *real.spec {
            real.clone()
        } else {
            LoadedTool::alias_of(real, spec)
        }
    }
}

/// The real tool, and how it is presented: kept so that its schema is compiled once.
type Presented = Mutex<Option<(Arc<LoadedTool>, Arc<LoadedTool>)>>;

pub(crate) struct Selection(Vec<(Offer, Presented)>);

impl Selection {
    pub fn new(offers: impl IntoIterator<Item = Offer>) -> Self {
        Self(offers.into_iter().map(|o| (o, Mutex::default())).collect())
    }

    /// The name of the tool that is offered as `name`.
    pub(crate) fn real_name<'a>(&'a self, name: &'a str) -> &'a str {
        let mut offers = self.0.iter().map(|(offer, _)| offer);
        let renamed = offers.find(|offer| offer.name.as_deref() == Some(name));
        renamed.map_or(name, |offer| &offer.tool)
    }

    /// A tool that a `request` hook hides is hidden under its other names too.
    pub fn hide_aliases(&self, request: &mut Request, hidden: &mut Vec<String>) {
        let offers = self
            .0
            .iter()
            .filter(|(offer, _)| matches_any(hidden, &offer.tool));
        let aliases: Vec<_> = offers.filter_map(|(offer, _)| offer.name.clone()).collect();
        request.tools.retain(|tool| !aliases.contains(&tool.name));
        hidden.extend(aliases);
    }

    /// Those of `tools` that it offers. Of two offers under one name, the first counts.
    pub(super) fn among(&self, tools: &[Arc<LoadedTool>]) -> Vec<Arc<LoadedTool>> {
        let mut chosen: Vec<Arc<LoadedTool>> = Vec::new();
        for (offer, cached) in &self.0 {
            let pattern = std::slice::from_ref(&offer.tool);
            for real in tools.iter().filter(|t| matches_any(pattern, &t.spec.name)) {
                let mut tool = real.clone();
                if real.spec.name == offer.tool {
                    let mut cached = cached.lock();
                    cached.take_if(|(of, _)| !Arc::ptr_eq(of, real));
                    let (_, presented) = cached.get_or_insert_with(|| (tool, offer.present(real)));
                    tool = presented.clone();
                }
                if !chosen.iter().any(|other| other.spec.name == tool.spec.name) {
                    chosen.push(tool);
                }
            }
        }
        chosen
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offers = self.0.iter().map(|(offer, _)| offer);
        f.debug_list().entries(offers).finish()
    }
}
