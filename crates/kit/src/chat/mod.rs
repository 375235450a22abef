//! What a chat platform and the extension `chat` say to each other.

mod channel;
mod conversation;
mod event;

pub use channel::{Channel, Intake, Outgoing, Platform, SendError, add_channel, image_from};
pub use conversation::Conversation;
pub use event::{Attachment, Event, Incoming, Person, Quoted};
