//! What an agent's extensions have registered.

use std::{
    any::Any,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Command, CommandSource, Follower, Host, Task};
use crate::{
    BoxError, Event, Model, RunEnd,
    event::Observer,
    hook::{Chains, Injector, Services},
    mask::Mask,
    tool::{Selection, Toolbox},
};

pub(super) type FinallyHandler = dyn for<'a> Fn(&'a RunEnd, &'a Injector<'a>) -> BoxFuture<'a, Result<(), BoxError>>
    + Send
    + Sync;

pub(crate) struct Finally {
    pub host: Host,
    pub handler: Box<FinallyHandler>,
}

/// All that an agent's extensions have registered.
#[derive(Default)]
pub(crate) struct Registered {
    pub chains: Chains,
    pub toolbox: Toolbox,
    pub selection: Option<Selection>,
    /// By extension: its identity and its table.
    pub identities: HashMap<String, (String, Value)>,
    pub commands: Vec<Command>,
    pub command_sources: Vec<(Host, Arc<dyn CommandSource>)>,
    pub models: HashMap<String, Arc<dyn Model>>,
    pub finally: Vec<Finally>,
    pub followers: Vec<Arc<Follower>>,
    /// Each custom event's name and schema.
    pub events: Vec<(String, Value)>,
    pub contributions: Vec<(Host, Box<dyn Any + Send + Sync>)>,
    /// The extensions that would let a tool's progress show what they keep from its result.
    pub hides_output: Vec<String>,
    pub masks: Vec<Arc<Mask>>,
    pub services: Services,
    pub observers: Vec<Observer>,
    pub tasks: parking_lot::Mutex<Vec<Task>>,
    pub(super) hook_count: usize,
}

impl Registered {
    /// The extensions without which a run that began under them does not resume, sorted.
    pub(crate) fn guards(&self) -> Vec<String> {
        let masking = self.masks.iter().map(|mask| mask.extension.as_str());
        let names: BTreeSet<_> = self.chains.guards().chain(masking).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    /// Scripts hook points and observe events with one function, so the two share their names.
    pub(super) fn check_unused(&self, name: &str) -> Result<(), String> {
        if self.chains.names().any(|known| known == name) {
            return Err(format!("there is a point `{name}` already"));
        }
        if self.event_names().any(|known| known == name) {
            return Err(format!("there is an event `{name}` already"));
        }
        Ok(())
    }

    pub(super) fn event_names(&self) -> impl Iterator<Item = &str> {
        let custom = self.events.iter().map(|(name, _)| name.as_str());
        Event::NAMES.iter().copied().chain(custom)
    }
}
