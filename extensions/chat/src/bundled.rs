//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Chat;

/// Chat is dormant until it has a table or a channel.
pub fn description() -> Description {
    Description::new("chat", "Answers in group and private chats")
        .settings::<crate::settings::Settings>()
        .adds(|agent, context| {
            Ok(if context.table_of("chat").is_some() {
                agent.with(Chat::default())
            } else {
                agent.with(Chat::dormant())
            })
        })
}
