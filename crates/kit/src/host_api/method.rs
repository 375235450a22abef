//! The table of methods.

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned},
};
use serde_json::Value;
use tenon_core::ConfigError;

use super::{Caller, Error, output, run, state, user, wake};

/// Every method of the host.
pub static METHODS: &[Method] = &[
    Method::new::<state::Get>("state_get", Timing::InOrder),
    Method::new::<state::Set>("state_set", Timing::InOrder),
    Method::new::<state::Remove>("state_remove", Timing::InOrder),
    Method::new::<state::Swap>("state_swap", Timing::InOrder),
    Method::new::<state::Keys>("state_keys", Timing::InOrder),
    Method::new::<state::ScratchGet>("scratch_get", Timing::Immediate),
    Method::new::<state::ScratchSet>("scratch_set", Timing::InOrder),
    Method::new::<state::Record>("record", Timing::InOrder),
    Method::new::<state::Records>("records", Timing::Immediate),
    Method::new::<run::Info>("run_info", Timing::Immediate),
    Method::new::<run::History>("history", Timing::Immediate),
    Method::new::<run::CallTool>("call_tool", Timing::Slow),
    Method::new::<run::Generate>("generate", Timing::Slow),
    Method::new::<run::Dispatch>("dispatch", Timing::Slow),
    Method::new::<wake::WakeAgent>("wake", Timing::Slow),
    Method::new::<user::Confirm>("confirm", Timing::Slow),
    Method::new::<user::Choose>("choose", Timing::Slow),
    Method::new::<user::AskText>("ask_text", Timing::Slow),
    Method::new::<user::Notify>("notify", Timing::InOrder),
    Method::new::<user::SetStatus>("set_status", Timing::InOrder),
    Method::new::<output::Log>("log", Timing::Immediate),
    Method::new::<output::Progress>("progress", Timing::InOrder),
    Method::new::<output::Emit>("emit", Timing::InOrder),
    Method::new::<output::Broadcast>("broadcast", Timing::InOrder),
];

/// A method's parameters, and its work.
pub(super) trait Params: DeserializeOwned + JsonSchema + Send + 'static {
    type Output: Serialize + JsonSchema;

    fn serve(self, caller: Caller) -> impl Future<Output = Result<Self::Output, Error>> + Send;
}

/// How a binding may schedule a method.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// It changes nothing in the agent, and its future is ready when first polled.
    Immediate,
    /// It is quick, and later calls may depend on it.
    InOrder,
    /// It may take long or call the guest in turn, so it may run beside others.
    Slow,
}

type Pending = BoxFuture<'static, Result<Value, Error>>;

/// One thing that a guest can ask of its host.
pub struct Method {
    /// Its name in every language.
    pub name: &'static str,
    /// How it may be scheduled.
    pub timing: Timing,
    params: fn(SchemaGenerator) -> Schema,
    result: fn(SchemaGenerator) -> Schema,
    start: fn(Caller, &Value) -> Result<Pending, ConfigError>,
}

impl Method {
    const fn new<P: Params>(name: &'static str, timing: Timing) -> Self {
        Self {
            name,
            timing,
            params: SchemaGenerator::into_root_schema_for::<P>,
            result: SchemaGenerator::into_root_schema_for::<P::Output>,
            start: start::<P>,
        }
    }

    /// The method of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.name == name)
    }

    /// The JSON Schema of its parameters, whose description says what the method does.
    pub fn params_schema(&self) -> Value {
        (self.params)(SchemaGenerator::default()).into()
    }

    /// The JSON Schema of its result.
    pub fn result_schema(&self) -> Value {
        (self.result)(SchemaGenerator::default()).into()
    }

    /// Checks `params` now, and does the work when the future is polled.
    pub fn call(&self, caller: Caller, params: &Value) -> Result<Pending, Error> {
        Ok((self.start)(caller, params)?)
    }
}

fn start<P: Params>(caller: Caller, params: &Value) -> Result<Pending, ConfigError> {
    let params: P = ConfigError::parse(params)?;
    Ok(Box::pin(async move {
        Ok(serde_json::to_value(params.serve(caller).await?)?)
    }))
}

/// Deserialises one of `choices` by its name, and suggests the nearest for a wrong one.
pub(super) fn one_of<'de, D: Deserializer<'de>, T: Copy>(
    from: D,
    choices: &[(&str, T)],
) -> Result<T, D::Error> {
    let given = String::deserialize(from)?;
    let found = choices.iter().find(|(name, _)| *name == given);
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let hint = tenon_text::did_you_mean(&given, names.iter().copied());
        let names = names.join("`, `");
        de::Error::custom(format!("`{given}` is not one of `{names}`{hint}"))
    })
}
