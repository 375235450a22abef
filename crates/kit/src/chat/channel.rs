//! What a platform does for the agent.

use std::sync::Arc;

use tenon_core::{BoxError, Image, Installer, Trust, async_trait};

use super::{Conversation, Event, Quoted};
use crate::serving::{Server, WAKER_PREFIX};

/// A chat platform. Each reload makes a new one, so keep connections in [`Server::shared`].
#[async_trait]
pub trait Channel: Send + Sync + 'static {
    /// Its runs' `channel`, and the start of its sessions' ids.
    fn name(&self) -> &str;

    /// What its users' ids begin with, before a colon: `qq` gives `qq:10001`.
    fn realm(&self) -> &str {
        self.name()
    }

    /// The most characters in one message. Longer replies are split.
    fn max_chars(&self) -> usize;

    /// Sends one message, and returns once the platform has it. It must set its own time limit.
    async fn send(
        &self,
        to: &Conversation,
        message: Outgoing,
        server: &Server,
    ) -> Result<(), SendError>;

    /// The message that another quotes. It must be one of this conversation.
    async fn quoted(&self, _in: &Conversation, _id: &str, _: &Server) -> Result<Quoted, BoxError> {
        Err("this channel cannot look up a message".into())
    }

    /// The picture behind one of a message's `images`. That is a stranger's text: never open it as
    /// a file, nor fetch it from a private address.
    async fn image(&self, _source: &str) -> Result<Image, BoxError> {
        Err("this channel has no images".into())
    }

    /// The same, for a platform that needs its connection for it.
    async fn fetch_image(
        &self,
        _in: &Conversation,
        source: &str,
        _: &Server,
    ) -> Result<Image, BoxError> {
        self.image(source).await
    }

    /// The content of one of a message's `files`. Its source needs the same care as an image's.
    async fn fetch_file(
        &self,
        _in: &Conversation,
        _source: &str,
        _: &Server,
    ) -> Result<Vec<u8>, BoxError> {
        Err("this channel has no files".into())
    }
}

/// One message to send.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Outgoing {
    /// Plain text within the limit. Whatever looks like the platform's markup must stay text.
    #[non_exhaustive]
    Text {
        /// The text.
        text: String,
        /// The id of the message that it answers, in a group.
        reply_to: Option<String>,
    },
    /// A picture.
    Image(Image),
}

impl Outgoing {
    /// A text, which answers the message `reply_to` if there is one.
    pub fn text(text: impl Into<String>, reply_to: Option<String>) -> Self {
        let text = text.into();
        Self::Text { text, reply_to }
    }
}

/// Why a message was not sent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum SendError {
    /// There is no connection. The message waits for one.
    Offline,
    /// The connection broke before the platform confirmed. It is sent again, a few times at most.
    Interrupted,
    /// Sending it again would not help, or might repeat it. It is dropped and reported.
    Failed(String),
}

/// The contribution that [`add_channel`] makes.
pub struct Platform(Arc<dyn Channel>);

impl Platform {
    /// Its channel.
    pub fn channel(&self) -> &Arc<dyn Channel> {
        &self.0
    }
}

/// A service of the extension `chat`: its `receive`, for a platform that does not depend on it.
pub struct Intake(pub fn(&Server, Conversation, Event));

/// A picture, of the type that its bytes show.
pub fn image_from(bytes: &[u8]) -> Result<Image, BoxError> {
    let media_type =
        Image::media_type_of(bytes).ok_or("it is not a PNG, JPEG, GIF or WebP image")?;
    Ok(Image::new(media_type, bytes))
}

/// Adds a platform to the agent, which also needs the extension `chat`. It takes `intercept`.
pub fn add_channel(ext: &mut Installer, channel: impl Channel) -> Result<(), BoxError> {
    ext.host().require(Trust::Intercept, "a chat channel")?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    for name in [channel.name(), channel.realm()] {
        if name.is_empty() || !name.chars().all(is_plain) {
            let why = format!("{name:?} cannot name a channel: use letters, digits, `-` and `_`");
            return Err(why.into());
        }
        if WAKER_PREFIX.strip_suffix(':') == Some(name) {
            return Err(
                format!("`{name}` is kept for extensions, and cannot name a channel").into(),
            );
        }
    }
    ext.contribute(Platform(Arc::new(channel)));
    Ok(())
}
