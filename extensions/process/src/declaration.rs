//! A process's answer to `initialize`.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{ConfigError, Hook, hook::JsonPoint};
use tenon_kit::{
    host_api::{HookOptions, ToolDeclaration, any_object, time_limit},
    serving::{Channel, Page, Route, Schedule},
};

/// The version of the protocol that this host speaks.
pub(crate) const PROTOCOL: u32 = 1;

/// The lists of objects, each with the key that a bare string in it stands for.
const LISTS: [(&str, &str); 9] = [
    ("on", "point"),
    ("hooks", "point"),
    ("tools", "name"),
    ("commands", "name"),
    ("emits", "name"),
    ("points", "name"),
    ("routes", "path"),
    ("pages", "name"),
    ("channels", "name"),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Declaration {
    protocol: Option<u32>,
    pub hooks: Vec<HookDeclaration>,
    pub events: Vec<String>,
    /// Points and events alike, for a process that cannot tell another extension's apart.
    pub on: Vec<HookDeclaration>,
    pub tools: Vec<ToolDeclaration>,
    pub commands: Vec<CommandDeclaration>,
    pub follow: bool,
    pub emits: Vec<EventDeclaration>,
    pub points: Vec<JsonPoint>,
    pub routes: Vec<Route>,
    pub pages: Vec<Page>,
    pub channels: Vec<Channel>,
    pub schedules: Vec<Schedule>,
    pub chat: Option<crate::chat::ChatDeclaration>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HookDeclaration {
    pub point: String,
    /// Tells several hooks of one point apart.
    pub name: Option<String>,
    priority: Option<i32>,
    #[serde(default)]
    always: bool,
    #[serde(default, deserialize_with = "time_limit")]
    timeout: Option<Duration>,
    #[serde(default)]
    allow_progress: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandDeclaration {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default, deserialize_with = "time_limit")]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventDeclaration {
    pub name: String,
    #[serde(default = "any_object")]
    pub schema: Value,
}

impl Declaration {
    pub fn parse(mut answer: Value) -> Result<Self, String> {
        if answer.is_null() {
            return Ok(Self::default());
        }
        if !answer.is_object() {
            return Err("expected an object".into());
        }
        drop_nulls(&mut answer);
        for (list, key) in LISTS {
            let items = answer.get_mut(list).and_then(Value::as_array_mut);
            for item in items.into_iter().flatten() {
                if item.is_string() {
                    *item = json!({ key: item });
                }
                drop_nulls(item);
            }
        }
        let declared: Self = ConfigError::parse(&answer).map_err(|error| error.to_string())?;
        if let Some(other) = declared.protocol.filter(|&other| other != PROTOCOL) {
            return Err(format!("it speaks protocol {other}, and Tenon {PROTOCOL}"));
        }
        for (index, tool) in declared.tools.iter().enumerate() {
            let place = ["tools", &index.to_string()];
            tool.check()
                .map_err(|error| error.under(place).to_string())?;
        }
        distinct("tool", declared.tools.iter().map(|tool| &tool.name))?;
        distinct("page", declared.pages.iter().map(|page| &page.name))?;
        distinct(
            "channel",
            declared.channels.iter().map(|channel| &channel.name),
        )?;
        Ok(declared)
    }

    /// The parts that an agent cannot change once it is built, each as a name for messages and its
    /// settings. It is a set, since a process may list them in another order after a restart.
    pub fn fixed(&self) -> BTreeSet<(String, String)> {
        let mut all = BTreeSet::new();
        let mut add = |kind: &str, name: &str, settings: &dyn std::fmt::Debug| {
            all.insert((format!("the {kind} `{name}`"), format!("{settings:?}")));
        };
        for hook in self.hooks.iter().chain(&self.on) {
            add("hook", &hook.point, hook);
        }
        for event in &self.events {
            add("event", event, &());
        }
        for command in &self.commands {
            add("command", &command.name, &());
        }
        for event in &self.emits {
            add("own event", &event.name, &());
        }
        for point in &self.points {
            add("own point", &point.name, &());
        }
        for route in &self.routes {
            add("route", &route.path, route);
        }
        for channel in &self.channels {
            add("channel", &channel.name, channel);
        }
        for schedule in &self.schedules {
            add("schedule", &schedule.name, schedule);
        }
        add("key", "chat", &self.chat);
        add("key", "follow", &self.follow);
        all
    }
}

/// Many languages write an unset field as null.
pub(crate) fn drop_nulls(object: &mut Value) {
    if let Value::Object(fields) = object {
        fields.retain(|_, value| !value.is_null());
    }
}

fn distinct<'a>(kind: &str, mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    let twice = names.find(|&name| !seen.insert(name));
    twice.map_or(Ok(()), |name| {
        Err(format!("the {kind} `{name}` is declared twice"))
    })
}

impl HookDeclaration {
    pub fn has_options(&self) -> bool {
        self.priority.is_some() || self.always || self.timeout.is_some() || self.allow_progress
    }

    pub fn options(&self) -> Hook {
        let options = HookOptions {
            priority: self.priority,
            always: self.always,
            timeout: self.timeout,
            allow_progress: self.allow_progress,
        };
        options.to_hook()
    }
}
