//! A process's answer to `initialize`.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, json};
use tenon_core::{ConfigError, Hook, hook::JsonPoint};
use tenon_kit::serving::{Channel, Page, Route};

/// The version of the protocol that this host speaks.
pub(crate) const PROTOCOL: u32 = 1;

/// The lists of objects, each with the key that a bare string in it stands for.
const LISTS: [(&str, &str); 8] = [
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
    pub tools: Vec<ToolDeclaration>,
    pub commands: Vec<CommandDeclaration>,
    pub follow: bool,
    pub emits: Vec<EventDeclaration>,
    pub points: Vec<JsonPoint>,
    pub routes: Vec<Route>,
    pub pages: Vec<Page>,
    pub channels: Vec<Channel>,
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
    #[serde(default, deserialize_with = "time")]
    timeout: Option<Duration>,
    #[serde(default)]
    allow_progress: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolDeclaration {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default = "any_object")]
    pub parameters: Value,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default)]
    pub requires_approval: bool,
    #[serde(default)]
    pub effects: bool,
    #[serde(default)]
    pub overrides: bool,
    #[serde(default, deserialize_with = "time")]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandDeclaration {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default, deserialize_with = "time")]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventDeclaration {
    pub name: String,
    #[serde(default = "any_object")]
    pub schema: Value,
}

fn any_object() -> Value {
    json!({ "type": "object", "properties": {} })
}

/// Seconds, or a text such as `500ms`.
fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let value = Value::deserialize(from)?;
    let time = match value.as_f64() {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => humantime_serde::deserialize(value).ok(),
    };
    match time {
        Some(time) if !time.is_zero() => Ok(Some(time.min(YEAR))),
        _ => Err(D::Error::custom(
            "expected seconds above zero, or a time such as \"500ms\"",
        )),
    }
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
        distinct("tool", declared.tools.iter().map(|tool| &tool.name))?;
        distinct("page", declared.pages.iter().map(|page| &page.name))?;
        distinct("channel", declared.channels.iter().map(|it| &it.name))?;
        Ok(declared)
    }

    /// All that an agent cannot change once it is built, in no order that a language's sets could
    /// disturb. Each entry is what to call it, and all of its settings.
    pub fn fixed(&self) -> BTreeSet<(String, String)> {
        let mut all = BTreeSet::new();
        let mut add = |kind: &str, name: &str, whole: &dyn std::fmt::Debug| {
            all.insert((format!("the {kind} `{name}`"), format!("{whole:?}")));
        };
        self.hooks.iter().for_each(|it| add("hook", &it.point, it));
        self.events.iter().for_each(|it| add("event", it, &()));
        self.commands
            .iter()
            .for_each(|it| add("command", &it.name, &()));
        self.emits
            .iter()
            .for_each(|it| add("own event", &it.name, &()));
        self.points
            .iter()
            .for_each(|it| add("own point", &it.name, &()));
        self.routes.iter().for_each(|it| add("route", &it.path, it));
        self.channels
            .iter()
            .for_each(|it| add("channel", &it.name, it));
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
    pub fn options(&self) -> Hook {
        let mut hook = Hook::new();
        if let Some(priority) = self.priority {
            hook = hook.priority(priority);
        }
        if let Some(timeout) = self.timeout {
            hook = hook.timeout(timeout);
        }
        if self.always {
            hook = hook.always();
        }
        if self.allow_progress {
            hook = hook.allow_progress();
        }
        hook
    }
}
