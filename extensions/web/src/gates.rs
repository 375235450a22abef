//! Puts a call's further requests before the gates, which saw only its first URL.

use serde_json::{Value, json};
use tenon_core::{Effects, Run, point::ToolGate};
use url::Url;

use crate::download::host_of;

pub(crate) struct Gates<'a> {
    pub run: &'a Run,
    pub tool: &'a str,
    pub args: &'a Value,
    /// What the call was cleared for.
    pub cleared: &'a Url,
}

impl Gates<'_> {
    pub async fn check(&self, url: &Url) -> Result<(), String> {
        if url == self.cleared || !self.run.is_hooked::<ToolGate>() {
            return Ok(());
        }
        let outcome = self.ask(url).await;
        let outcome = outcome.map_err(|error| format!("cannot ask the gates: {error}"))?;
        if !outcome["refusal"].is_null() {
            let why = outcome["refusal"]["message"].as_str();
            return Err(why.unwrap_or("a gate denied it").to_owned());
        }
        // An approval of the call stands for its host.
        match outcome["asks"][0]["reason"].as_str() {
            Some(why) if url.host() != self.cleared.host() || url.port() != self.cleared.port() => {
                Err(format!(
                    "it needs approval ({why}): fetch that URL in a call of its own"
                ))
            }
            _ => Ok(()),
        }
    }

    async fn ask(&self, url: &Url) -> Result<Value, tenon_core::BoxError> {
        let mut args = self.args.clone();
        args["url"] = url.as_str().into();
        let mut event: ToolGate = serde_json::from_value(json!({
            "id": self.run.call_id().unwrap_or_default(),
            "name": self.tool,
            "args": args,
            "read_only": true,
            "effects": Effects::default().host(host_of(url)),
            "recheck": true,
        }))?;
        Ok(serde_json::to_value(self.run.dispatch(&mut event).await?)?)
    }
}
