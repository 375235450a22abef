//! The method that sends the agent a message.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_core::Outcome;

use super::{Caller, Context, Error, method::Params};
use crate::serving::{Refusal, WAKER_PREFIX, Wake};

/// Sends the agent a message under the extension's own name, as outside text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WakeAgent {
    text: String,
    /// Which of the extension's sessions gets it. The default is the one named as `key`, else a new one.
    session: Option<String>,
    /// A message with a key that its session has seen is not run again.
    key: Option<String>,
    /// A preset, if not the default.
    model: Option<String>,
    /// Returns when the run has ended or waits, with its outcome and text.
    #[serde(default)]
    wait: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct WakeResult {
    session: String,
    outcome: Option<Outcome>,
    text: Option<String>,
}

impl Params for WakeAgent {
    type Output = WakeResult;

    async fn serve(self, caller: Caller) -> Result<WakeResult, Error> {
        let host = caller.host()?;
        let mut wake = Wake::new(self.text);
        wake.session = self.session;
        wake.key = self.key;
        wake.model = self.model;
        let session = wake.session_id(host)?;
        if is_in_woken_run(&caller.context) {
            let why = "a woken run cannot wake another, or they would never end: \
                skip the runs whose `channel` is `extension`, and chain messages with `wait`";
            return Err(Error::BadParams(why.into()));
        }
        wake.session = Some(session.clone());
        let mut end = None;
        if !caller.context.is_replay() {
            let woken = wake.send(host).await.map_err(refused)?;
            if let Context::Run(run) = &caller.context {
                run.record("woke", json!({ "session": session }))?;
            }
            if self.wait {
                end = Some(woken.turn.end().await.map_err(refused)?);
            }
        }
        Ok(WakeResult {
            session,
            outcome: end.as_ref().map(|end| end.outcome),
            text: end.map(|end| end.text),
        })
    }
}

fn is_in_woken_run(context: &Context) -> bool {
    let is_wakers = |id: &String| id.starts_with(WAKER_PREFIX);
    match context {
        Context::Run(run) => is_wakers(&run.user().id),
        Context::Outside { owners, .. } => owners.user.iter().chain(&owners.session).any(is_wakers),
    }
}

fn refused(refusal: Refusal) -> Error {
    tenon_core::Error::Invalid(refusal.message).into()
}
