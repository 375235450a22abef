//! One transport type for every kind of server, so that `rmcp`'s service is compiled only once.

use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        AuthClient, StreamableHttpClientTransport, Transport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpError,
    },
};
use tenon_http::reqwest;
use tokio::process::{ChildStdin, ChildStdout};

use super::dispatcher::Dispatcher;

pub(super) type Pipes = AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>;
pub(super) type Http = StreamableHttpClientTransport<AuthClient<reqwest::Client>>;

pub(super) enum Channel {
    Pipes(Box<Pipes>),
    Http(Http),
}

pub(super) struct ServerTransport {
    pub channel: Channel,
    pub dispatcher: Arc<Dispatcher>,
}

impl Transport<RoleClient> for ServerTransport {
    /// A pipe's error becomes the variant `Io`.
    type Error = StreamableHttpError<reqwest::Error>;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        match &mut self.channel {
            Channel::Pipes(pipes) => pipes.send(message).err_into().left_future(),
            Channel::Http(http) => http.send(message).right_future(),
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = match &mut self.channel {
            Channel::Pipes(pipes) => pipes.receive().await?,
            Channel::Http(http) => http.receive().await?,
        };
        // Handled as it is read: a handler would get it in a task of its own, which may run only
        // after the answer that followed it.
        if let ServerJsonRpcMessage::Notification(message) = &message {
            self.dispatcher.notify(&message.notification);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        match &mut self.channel {
            Channel::Pipes(pipes) => Ok(pipes.close().await?),
            Channel::Http(http) => Transport::close(http).await,
        }
    }
}
