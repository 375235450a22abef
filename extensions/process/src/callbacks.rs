//! Serves the requests that a process makes of its host.

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{ConfigError, Trust};
use tenon_kit::host_api::{Caller, Context, Error, METHODS, Method, Timing};

use crate::{
    declaration::{Declaration, drop_nulls},
    peer::Peer,
    wire::RpcError,
};

/// It changes the process's declaration, so it belongs to this protocol and not to the host API.
const TOOLS_CHANGED: &str = "tools_changed";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolsChanged {
    tools: Vec<Value>,
}

/// For work that has no request to fail, such as an observer's.
const REPORT_FAILURE: &str = "report_failure";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    work: String,
    message: String,
}

/// Whether a callback may take long. Those run side by side; the others, in the order sent.
pub(crate) fn is_slow(name: &str) -> bool {
    Method::named(name).is_some_and(|method| method.timing == Timing::Slow)
}

pub(crate) async fn serve(
    peer: &Peer,
    context: &Context,
    name: &str,
    mut params: Value,
) -> Result<Value, RpcError> {
    drop_nulls(&mut params);
    let caller = Caller {
        guest: peer.guest.clone(),
        context: context.clone(),
    };
    let result = match Method::named(name) {
        None if name == REPORT_FAILURE => report_failure(peer, &params),
        Some(method) => async { method.call(caller, &params)?.await }.await,
        None if name == TOOLS_CHANGED => change_tools(peer, &caller, &params),
        None if name == crate::chat::RECEIVE => crate::chat::receive(&caller, &params),
        None => {
            let names = METHODS.iter().map(|method| method.name);
            let hint =
                tenon_text::did_you_mean(name, names.chain([TOOLS_CHANGED, crate::chat::RECEIVE]));
            let why = format!("there is no callback `{name}`{hint}");
            return Err(RpcError::new(RpcError::UNKNOWN_METHOD, why));
        }
    };
    result.map_err(|error| explain(name, &error))
}

fn change_tools(peer: &Peer, caller: &Caller, params: &Value) -> Result<Value, Error> {
    let ToolsChanged { tools } = ConfigError::parse(params)?;
    caller.host()?.require(Trust::Intercept, "offering tools")?;
    let declared = Declaration::parse(json!({ "tools": tools })).map_err(Error::BadParams)?;
    if !caller.context.is_replay() {
        peer.set_tools(declared.tools);
    }
    Ok(Value::Null)
}

fn report_failure(peer: &Peer, params: &Value) -> Result<Value, Error> {
    let Failure { work, message } = ConfigError::parse(params)?;
    peer.report(&tenon_text::one_line(&work, 100), &message, "not done");
    Ok(Value::Null)
}

fn explain(name: &str, error: &Error) -> RpcError {
    match error {
        Error::BadParams(why) => RpcError::new(RpcError::BAD_PARAMS, why),
        Error::NotInstalled => {
            let why = format!("{error}: wait for the event `loaded`");
            RpcError::new(RpcError::FAILED, why)
        }
        Error::NeedsRun => {
            let why = format!("`{name}` needs a hook's, tool's or command's token");
            RpcError::new(RpcError::BAD_TOKEN, why)
        }
        Error::NoOwner(scope) => {
            let scope = scope.name();
            let why = format!("no {scope} here: quote a token that has one, or use scope `agent`");
            RpcError::new(RpcError::BAD_TOKEN, why)
        }
        Error::Agent(tenon_core::Error::Untrusted(_)) => {
            RpcError::new(RpcError::UNTRUSTED, error.to_string())
        }
        Error::Agent(tenon_core::Error::Waiting) => {
            RpcError::new(RpcError::WAITING, error.to_string())
        }
        Error::Agent(_) | Error::Json(_) => RpcError::new(RpcError::FAILED, error.to_string()),
    }
}
