//! Puts a call's further requests before the gates, which saw only its first URL.

use serde_json::Value;
use tenon_core::{Effects, Run, Tool, point::ToolGate};
use url::Url;

use crate::download::host_of;

pub(crate) struct Gates<'a> {
    pub run: &'a Run,
    pub tool: &'a dyn Tool,
    pub args: &'a Value,
    /// The URL that the gates have allowed already.
    pub first_url: &'a Url,
}

impl Gates<'_> {
    pub async fn check(&self, url: &Url) -> Result<(), String> {
        if url == self.first_url || !self.run.is_hooked::<ToolGate>() {
            return Ok(());
        }
        let mut args = self.args.clone();
        args["url"] = url.as_str().into();
        let effects = Effects::default().host(host_of(url));
        let asks = self.run.recheck(self.tool, args, effects).await;
        let asks = asks.map_err(|error| error.to_string())?;
        // An approval of the call covers its whole host.
        match asks.first() {
            Some(ask) if host_of(url) != host_of(self.first_url) => Err(format!(
                "it needs approval ({}): fetch that URL in a call of its own",
                ask.reason
            )),
            _ => Ok(()),
        }
    }
}
