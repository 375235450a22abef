//! How the `tenon` program sets this up.

use tenon_kit::bundled::Description;

use crate::Chat;

/// Chat is dormant until it or its bundled channel has a table. Its own table alone is for a
/// channel that the program adds.
pub fn description() -> Description {
    Description::new("chat", "Answers in group and private chats").adds(|agent, context| {
        let is_set = |name| context.table_of(name).is_some();
        Ok(if is_set("chat") || is_set("onebot") {
            agent.with(Chat::default())
        } else {
            agent.with(Chat::dormant())
        })
    })
}
