//! WebSockets: the channels of `/ws`, and extensions' own endpoints.

mod endpoint;
mod hub;
mod logs;
mod news;
mod relay;
mod socket;

use axum::extract::{FromRequestParts, Request, WebSocketUpgrade};
pub(crate) use endpoint::{connect_endpoint, endpoint};
pub(crate) use hub::{Audience, Hub};
pub use logs::{LogLine, Logs};
pub(crate) use news::{Failure, News};
pub(crate) use relay::{Item, Relay};
pub(crate) use socket::connect;

use crate::wire::{Fault, fault};

pub(crate) const SYSTEM: &str = "system";
const BOT: &str = "bot";
const LOGS: &str = "logs";
/// The library's default is 128 KiB for each connection.
const READ_BUFFER: usize = 8 << 10;

async fn upgrade(request: Request, longest: usize) -> Result<WebSocketUpgrade, Fault> {
    let upgrade = WebSocketUpgrade::from_request_parts(&mut request.into_parts().0, &()).await;
    let upgrade =
        upgrade.map_err(|error| fault(400, format!("this is for WebSockets: {error}")))?;
    Ok((upgrade.read_buffer_size(READ_BUFFER))
        .max_message_size(longest)
        .max_frame_size(longest))
}
