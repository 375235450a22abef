//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::OneBot;

/// The channel is on when its table is set.
pub fn description() -> Description {
    Description::new("onebot", "Connects chat to QQ, through OneBot v11")
        .needs_settings("a token: set `access_token_env` in [ext.onebot]")
        .secret("access_token")
        .secret("access_token_env")
        .adds(|agent, context| {
            Ok(agent.with(OneBot::default().variables(context.program().lookup())))
        })
}
