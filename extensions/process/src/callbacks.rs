//! What a process can have the host do for it.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tenon_core::{
    ConfigError, Host, Message, Run, Scope, State, Trust,
    model::{ModelOptions, Request},
};

use crate::{
    declaration::{Declaration, drop_nulls},
    peer::{Peer, loggable},
    tokens::Owners,
    wire::Refusal,
};

const METHODS: &str = "state_get state_set state_remove state_swap state_keys log progress \
    call_tool generate emit broadcast record records history dispatch tools_changed";

/// What a token stands for.
pub(crate) enum Context {
    Run(Run),
    Outside(Owners),
}

impl Default for Context {
    fn default() -> Self {
        Self::Outside(Owners::default())
    }
}

/// Reads a callback's params into variables of the same names.
macro_rules! read {
    ($params:expr => $($(#[$meta:meta])* $field:ident: $type:ty),*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Params { $($(#[$meta])* $field: $type),* }
        let Params { $($field),* } = parse($params)?;
    };
}

/// Whether a callback may take long. Those run side by side; the others, in the order sent.
pub(crate) fn is_slow(method: &str) -> bool {
    matches!(method, "call_tool" | "generate" | "dispatch")
}

pub(crate) async fn serve(
    peer: &Peer,
    context: &Context,
    method: &str,
    params: Value,
) -> Result<Value, Refusal> {
    let caller = Caller {
        peer,
        context,
        method,
    };
    match method {
        "state_get" => {
            read!(params => key: String, scope: Option<Scope>);
            Ok(caller.state(scope)?.get(&key).await?.unwrap_or_default())
        }
        "state_set" => {
            read!(params => key: String, #[serde(default)] value: Value, scope: Option<Scope>);
            // Null is how a process reads "no value", so it is how it writes that too.
            match value {
                Value::Null => result(caller.state(scope)?.remove(&key).await?),
                value => result(caller.state(scope)?.set(&key, value).await?),
            }
        }
        "state_remove" => {
            read!(params => key: String, scope: Option<Scope>);
            result(caller.state(scope)?.remove(&key).await?)
        }
        "state_swap" => {
            read!(params => key: String, old: Option<Value>, new: Option<Value>, scope: Option<Scope>);
            let state = caller.state(scope)?;
            result(state.replace(&key, old.as_ref(), new.as_ref()).await?)
        }
        "state_keys" => {
            read!(params => scope: Option<Scope>);
            result(caller.state(scope)?.keys().await?)
        }
        "log" => {
            read!(params => message: String, #[serde(default)] level: Level);
            level.log(&peer.name, &loggable(&message));
            Ok(Value::Null)
        }
        "progress" => {
            read!(params => text: String);
            caller.run()?.progress(text).await;
            Ok(Value::Null)
        }
        "call_tool" => {
            read!(params => name: String, args: Option<Value>);
            let args = args.unwrap_or_else(|| json!({}));
            let called = caller.run()?.call_tool(&name, args).await?;
            let mut called_json = result(&called)?;
            called_json["text"] = called.content.text().into();
            Ok(called_json)
        }
        "generate" => generate(caller.run()?, params).await,
        "emit" => {
            read!(params => name: String, #[serde(default)] fields: Value);
            match context {
                Context::Run(run) => result(run.emit_json(&name, fields)?),
                Context::Outside(_) => result(caller.host()?.emit(&name, fields)?),
            }
        }
        "broadcast" => {
            read!(params => channel: String, #[serde(default)] data: Value);
            caller.broadcast(channel, data)
        }
        "record" => {
            read!(params => kind: String, #[serde(default)] data: Value);
            result(caller.run()?.record(&kind, data)?)
        }
        "records" => {
            read!(params => kind: String);
            Ok(caller.run()?.records(&kind).into())
        }
        "history" => {
            read!(params => last: Option<usize>);
            let history = caller.run()?.history();
            result(&history[history.len().saturating_sub(last.unwrap_or(usize::MAX))..])
        }
        "dispatch" => {
            read!(params => point: String, event: Value);
            let (event, outcome) = caller.run()?.dispatch_json(&point, &event).await?;
            Ok(json!({ "event": event, "outcome": outcome }))
        }
        "tools_changed" => {
            read!(params => tools: Vec<Value>);
            caller.host()?.require(Trust::Intercept, "offering tools")?;
            let declared = Declaration::parse(json!({ "tools": tools })).map_err(bad_params)?;
            if !caller.is_replay() {
                peer.offer(declared.tools);
            }
            Ok(Value::Null)
        }
        _ => {
            let hint = tenon_text::did_you_mean(method, METHODS.split(' '));
            let why = format!("there is no callback `{method}`{hint}");
            Err(Refusal::new(Refusal::UNKNOWN_METHOD, why))
        }
    }
}

struct Caller<'a> {
    peer: &'a Peer,
    context: &'a Context,
    method: &'a str,
}

impl Caller<'_> {
    fn host(&self) -> Result<&Host, Refusal> {
        let early = "the extension is not installed yet: wait for the event `loaded`";
        self.peer
            .host
            .get()
            .ok_or_else(|| Refusal::new(Refusal::FAILED, early))
    }

    fn run(&self) -> Result<&Run, Refusal> {
        let Context::Run(run) = self.context else {
            let why = format!(
                "`{}` needs a hook's, tool's or command's token",
                self.method
            );
            return Err(Refusal::new(Refusal::BAD_TOKEN, why));
        };
        Ok(run)
    }

    fn is_replay(&self) -> bool {
        matches!(self.context, Context::Run(run) if run.is_replay())
    }

    fn state(&self, scope: Option<Scope>) -> Result<State, Refusal> {
        let scope = scope.unwrap_or(Scope::Session);
        let owners = match self.context {
            Context::Run(run) => return Ok(run.state(scope)),
            Context::Outside(owners) => owners,
        };
        let host = self.host()?;
        let owner = match scope {
            Scope::Agent => Some(host.agent_name()),
            Scope::User => owners.user.as_deref(),
            _ => owners.session.as_deref(),
        };
        let owner = owner.ok_or_else(|| {
            let scope = scope.name();
            let why = format!("no {scope} here: quote a token that has one, or use scope `agent`");
            Refusal::new(Refusal::BAD_TOKEN, why)
        })?;
        Ok(host.state(scope, owner))
    }

    fn broadcast(&self, channel: String, data: Value) -> Result<Value, Refusal> {
        self.host()?.require(Trust::Contribute, "broadcasting")?;
        let declared = self.peer.channels.get().map_or(&[][..], Vec::as_slice);
        if !declared.contains(&channel) {
            let hint = tenon_text::did_you_mean(&channel, declared.iter().map(String::as_str));
            let why = format!("`initialize` declared no channel `{channel}`{hint}");
            return Err(bad_params(why));
        }
        if !self.is_replay() {
            self.peer.broadcaster.send(channel, data);
        }
        Ok(Value::Null)
    }
}

async fn generate(run: &Run, params: Value) -> Result<Value, Refusal> {
    read!(params =>
        prompt: Option<String>,
        #[serde(default)] messages: Vec<Message>,
        purpose: Option<String>,
        #[serde(default)] instructions: String,
        #[serde(default)] model: String,
        #[serde(default)] options: ModelOptions
    );
    let prompt = prompt.map(Message::user);
    let messages: Vec<_> = messages.into_iter().chain(prompt).collect();
    if messages.is_empty() {
        return Err(bad_params("give a `prompt`, or `messages`".into()));
    }
    let purpose = purpose.unwrap_or_else(|| run.host().name().to_owned());
    let mut request = Request::new(purpose, messages);
    request.instructions = instructions;
    request.model = model;
    request.options = options;
    let answer = run.generate(request).await?;
    Ok(json!({ "text": answer.message.text(), "message": answer.message, "cut": answer.cut }))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Debug,
    #[default]
    Info,
    #[serde(alias = "warning")]
    Warn,
    Error,
}

impl Level {
    fn log(self, extension: &str, message: &str) {
        match self {
            Self::Debug => tracing::debug!(extension, "{message}"),
            Self::Info => tracing::info!(extension, "{message}"),
            Self::Warn => tracing::warn!(extension, "{message}"),
            Self::Error => tracing::error!(extension, "{message}"),
        }
    }
}

fn parse<T: DeserializeOwned>(mut params: Value) -> Result<T, Refusal> {
    drop_nulls(&mut params);
    ConfigError::parse(&params).map_err(|error| bad_params(error.to_string()))
}

fn bad_params(why: String) -> Refusal {
    Refusal::new(Refusal::BAD_PARAMS, why)
}

fn result(value: impl Serialize) -> Result<Value, Refusal> {
    serde_json::to_value(value).map_err(|error| Refusal::new(Refusal::FAILED, error.to_string()))
}
