//! The methods that send something out: to the log, the user, observers or subscribers.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use tenon_core::Trust;

use super::{
    Caller, Context, Error,
    method::{Params, one_of},
};

/// How much a line of the log matters.
#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Shown only on request.
    Debug,
    /// The default.
    #[default]
    Info,
    /// Something may be wrong.
    Warn,
    /// Something is wrong.
    Error,
}

fn level<'de, D: Deserializer<'de>>(from: D) -> Result<Level, D::Error> {
    let levels = [
        ("debug", Level::Debug),
        ("info", Level::Info),
        ("warn", Level::Warn),
        ("warning", Level::Warn),
        ("error", Level::Error),
    ];
    one_of(from, &levels)
}

/// Writes to Tenon's log, under the extension's name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    message: String,
    #[serde(default, deserialize_with = "level")]
    level: Level,
}

impl Params for Log {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        let log = caller.guest.log;
        log(self.level, &caller.guest.name, &self.message);
        Ok(())
    }
}

/// Shows what the running tool is doing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Progress {
    text: String,
}

impl Params for Progress {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        caller.run()?.progress(self.text).await;
        Ok(())
    }
}

/// Announces an event that some extension defined.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Emit {
    name: String,
    #[serde(default)]
    fields: Value,
}

impl Params for Emit {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        match &caller.context {
            Context::Run(run) => Ok(run.emit_json(&self.name, self.fields)?),
            Context::Outside { .. } => Ok(caller.host()?.emit(&self.name, self.fields)?),
        }
    }
}

/// Sends data to the subscribers of one of the extension's channels.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Broadcast {
    channel: String,
    #[serde(default)]
    data: Value,
}

impl Params for Broadcast {
    type Output = ();

    async fn serve(self, caller: Caller) -> Result<(), Error> {
        caller.host()?.require(Trust::Contribute, "broadcasting")?;
        let channel = self.channel;
        let declared = caller.guest.channels.lock();
        if !declared.contains(&channel) {
            let hint = tenon_text::did_you_mean(&channel, declared.iter().map(String::as_str));
            let why = format!("the extension declares no channel `{channel}`{hint}");
            return Err(Error::BadParams(why));
        }
        if !caller.context.is_replay() {
            caller.guest.broadcaster.send(channel, self.data);
        }
        Ok(())
    }
}
