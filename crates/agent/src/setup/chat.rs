//! Chat, and its bundled channel, which is on when its table is set.

use serde_json::Value;
use tenon_chat::Chat;
use tenon_core::AgentBuilder;
use tenon_onebot::OneBot;

use super::{Config, config::Layer};

const CHAT: [&str; 2] = ["ext", "chat"];
const ONEBOT: [&str; 2] = ["ext", "onebot"];

pub(super) fn key_variable(layer: &Layer) -> Option<String> {
    OneBot::key_variable(layer.get(&ONEBOT))
}

impl Config {
    pub(super) fn with_chat(&self, builder: AgentBuilder) -> AgentBuilder {
        let variables = self.setup.variables.clone();
        let onebot = OneBot::default().variables(move |name| variables(name));
        match (self.get(&ONEBOT), self.get(&CHAT)) {
            (Some(_), _) => builder.with(Chat::default()).with(onebot),
            // For a channel that the program adds.
            (None, Some(_)) => builder.with(Chat::default()),
            (None, None) => builder.with(Chat::dormant()),
        }
    }

    /// The token, if the config file itself holds it.
    pub(super) fn onebot_token(&self) -> Option<String> {
        let token = self.get(&ONEBOT)?.get("access_token");
        token.and_then(Value::as_str).map(str::to_owned)
    }
}
