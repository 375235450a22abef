//! The way in for `fuzz/`.

use serde_json::{Value, json};

use crate::{connection::Connections, event, message::Content};

/// What the bot `bot` makes of a message in either format.
pub fn content(message: &Value, bot: &str) -> Value {
    let Content {
        text,
        mentions_bot,
        images,
        quotes,
        ..
    } = Content::read(message, bot);
    json!({ "text": text, "mentions_bot": mentions_bot, "images": images, "quotes": quotes })
}

/// Whether the bot `bot` acts on an event.
pub fn hears(event: &Value, bot: &str) -> bool {
    event::parse_event(event, bot, &Connections::default()).is_some()
}
