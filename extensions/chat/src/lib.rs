//! An agent in group and private chats.
//!
//! [`Chat`] is all that does not depend on the platform: whom to answer, sessions, commands,
//! quotas, approvals, and replies that wait for a connection. A platform is a [`Channel`], which
//! sends, and some code that hands what it receives to [`receive`].
//!
//! ```
//! use tenon_chat::{Channel, Conversation, Incoming, Outgoing, Person, SendError};
//! use tenon_core::{BoxError, Extension, Installer, async_trait};
//! use tenon_kit::serving::Server;
//!
//! struct Pager;
//!
//! #[async_trait]
//! impl Channel for Pager {
//!     fn name(&self) -> &str {
//!         "pager"
//!     }
//!
//!     fn max_chars(&self) -> usize {
//!         160
//!     }
//!
//!     async fn send(&self, to: &Conversation, it: Outgoing, _: &Server) -> Result<(), SendError> {
//!         println!("to {}: {it:?}", to.id);
//!         Ok(())
//!     }
//! }
//!
//! impl Extension for Pager {
//!     fn name(&self) -> &str {
//!         "pager"
//!     }
//!
//!     fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
//!         tenon_chat::add_channel(ext, self)
//!     }
//! }
//!
//! fn on_page(server: &Server, number: &str, id: &str, text: &str) {
//!     let conversation = Conversation::private("pager", "desk", number);
//!     tenon_chat::receive(server, conversation, Incoming::new(id, Person::new(number), text));
//! }
//!
//! let agent = tenon_core::Agent::builder("helper").with(tenon_chat::Chat::default()).with(Pager);
//! ```

mod answer;
mod approvals;
pub mod bundled;
mod commands;
mod conversation;
mod extension;
mod handler;
mod intake;
mod outbox;
mod phrases;
mod points;
mod prompt;
mod questions;
mod queues;
mod quota;
mod recent;
mod sessions;
mod settings;
mod split;

use std::time::{Duration, SystemTime};

pub use extension::Chat;
pub use outbox::connected;
pub use points::{Poke, PokeReply, ShouldRespond, ShouldRespondReply};
pub use queues::receive;
use serde_json::{Value, json};
pub use tenon_kit::chat::{
    Attachment, Channel, Conversation, Event, Incoming, Outgoing, Person, Quoted, SendError,
    add_channel,
};
use tenon_kit::serving::Server;

/// The role of everyone who writes in a chat.
pub const USER_ROLE: &str = "chat";
/// The role of those in `[ext.chat] admins`. It is not the server's `admin`, which has a shell.
pub const ADMIN_ROLE: &str = "chat-admin";

/// Sends an event of type `kind`, with these further fields, on the admins' channel `bot`.
pub fn notify_admins(server: &Server, channel: &str, kind: &str, fields: Value) {
    let mut event = json!({ "at": now(), "channel": channel, "type": kind });
    if let (Some(event), Value::Object(fields)) = (event.as_object_mut(), fields) {
        event.extend(fields);
    }
    server.notify_admins(event);
}

/// Milliseconds since the Unix epoch.
fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}

fn since(time: u64) -> Duration {
    Duration::from_millis(now().saturating_sub(time))
}
