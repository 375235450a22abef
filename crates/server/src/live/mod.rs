//! WebSockets: the channels of `/ws`, and extensions' own endpoints.

mod activity;
mod endpoint;
mod hub;
mod logs;
mod relay;
mod socket;

use std::collections::VecDeque;

pub(crate) use activity::{Activity, Failure, SystemEvent};
use axum::extract::{
    FromRequestParts, Request, WebSocketUpgrade,
    ws::{CloseFrame, Message, close_code},
};
pub(crate) use endpoint::{connect_endpoint, endpoint};
pub(crate) use hub::{Audience, Hub};
pub use logs::{LogLine, Logs};
pub(crate) use relay::{Relay, Relayed};
pub(crate) use socket::connect;

use crate::wire::{ApiError, api_error};

pub(crate) const SYSTEM: &str = "system";
const BOT: &str = "bot";
const LOGS: &str = "logs";
/// The library's default is 128 KiB for each connection.
const READ_BUFFER: usize = 8 << 10;

/// Adds `new`, and drops the oldest beyond `most`.
fn push_bounded<T>(latest: &mut VecDeque<T>, new: T, most: usize) {
    latest.push_back(new);
    latest.drain(..latest.len().saturating_sub(most));
}

/// Tells a peer why what it sent could not be read.
fn close_frame(error: &axum::Error) -> Message {
    // A frame that closes has room for 123 bytes of reason.
    let mut reason = error.to_string();
    reason.truncate(reason.floor_char_boundary(123));
    // Axum hides the error's type.
    let code = if reason.contains("too long") {
        close_code::SIZE
    } else {
        close_code::PROTOCOL
    };
    let reason = reason.into();
    Message::Close(Some(CloseFrame { code, reason }))
}

async fn upgrade(request: Request, longest: usize) -> Result<WebSocketUpgrade, ApiError> {
    let upgrade = WebSocketUpgrade::from_request_parts(&mut request.into_parts().0, &()).await;
    let upgrade =
        upgrade.map_err(|error| api_error(400, format!("this is for WebSockets: {error}")))?;
    Ok(upgrade
        .read_buffer_size(READ_BUFFER)
        .max_message_size(longest)
        .max_frame_size(longest))
}
