//! `/ws`: subscribing to channels.

use std::{sync::Arc, time::Duration};

use axum::extract::{
    Request, State,
    ws::{Message, WebSocket},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_agent::serving::{Refusal, Web};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    BOT, LOGS, SYSTEM,
    hub::{Client, Queued},
};
use crate::{
    api::call_extension,
    app::{App, Shared},
    login::Caller,
    wire::{ApiResult, ErrorBody},
};

const LONGEST_REQUEST: usize = 16 << 10;
/// Keeps proxies from closing a quiet connection, and finds one whose peer is gone.
pub(super) const PING: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Command {
    Subscribe { channel: String },
    Unsubscribe { channel: String },
    Ping,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Reply {
    Pong,
    Subscribed {
        channel: String,
    },
    Unsubscribed {
        channel: String,
    },
    Snapshot {
        channel: String,
        data: Value,
    },
    Error {
        channel: Option<String>,
        #[serde(flatten)]
        error: ErrorBody,
    },
}

pub(crate) async fn connect(State(app): Shared, caller: Caller, request: Request) -> ApiResult {
    let upgrade = super::upgrade(request, LONGEST_REQUEST).await?;
    let place = app.shares.take_stream()?;
    Ok(upgrade.on_upgrade(async move |socket| {
        let _place = place;
        let (client, queue) = Client::new(caller.user.clone());
        let connection = Connection {
            app: &app,
            caller: &caller,
            client: &client,
        };
        tokio::select! {
            _ = connection.serve(socket, queue) => {}
            () = client.dropped.cancelled() => {}
            () = app.runtime.closed().cancelled_owned() => {}
            () = caller.clone().revoked(app.clone()) => {}
        }
        app.hub.unsubscribe(None, &client);
    }))
}

struct Connection<'a> {
    app: &'a App,
    caller: &'a Caller,
    client: &'a Arc<Client>,
}

impl Connection<'_> {
    async fn serve(
        &self,
        mut socket: WebSocket,
        mut queue: UnboundedReceiver<Queued>,
    ) -> Result<(), axum::Error> {
        loop {
            tokio::select! {
                Some((text, _room)) = queue.recv() => socket.send(Message::Text(text)).await?,
                () = tokio::time::sleep(PING) => socket.send(Message::Ping(Default::default())).await?,
                message = socket.recv() => {
                    let replies = match message {
                        Some(Ok(Message::Text(text))) => self.answer(text.as_bytes()).await,
                        Some(Ok(Message::Binary(bytes))) => self.answer(&bytes).await,
                        Some(Ok(_)) => continue,
                        Some(Err(error)) => return socket.send(super::close_frame(&error)).await,
                        None => return Ok(()),
                    };
                    for reply in replies {
                        socket.send(Message::text(json!(reply).to_string())).await?;
                    }
                }
            }
        }
    }

    async fn answer(&self, text: &[u8]) -> Vec<Reply> {
        let refuse = |channel, why: Refusal| {
            let error = ErrorBody::from(&why);
            vec![Reply::Error { channel, error }]
        };
        match serde_json::from_slice(text) {
            Err(why) => refuse(None, Refusal::new(400, why)),
            Ok(Command::Ping) => vec![Reply::Pong],
            Ok(Command::Unsubscribe { channel }) => {
                self.app.hub.unsubscribe(Some(&channel), self.client);
                vec![Reply::Unsubscribed { channel }]
            }
            Ok(Command::Subscribe { channel }) => match self.subscribe(&channel).await {
                Ok(snapshot) => {
                    let snapshot = snapshot.map(|data| Reply::Snapshot {
                        channel: channel.clone(),
                        data,
                    });
                    let subscribed = Reply::Subscribed { channel };
                    [subscribed].into_iter().chain(snapshot).collect()
                }
                Err(why) => {
                    self.app.hub.unsubscribe(Some(&channel), self.client);
                    refuse(Some(channel), why)
                }
            },
        }
    }

    /// Subscribes first, so that nothing falls between the snapshot and the broadcasts.
    async fn subscribe(&self, channel: &str) -> Result<Option<Value>, Refusal> {
        let app = self.app;
        let user = &self.caller.user;
        let current = app.agents.fresh().await;
        app.rates.count(user, &current.settings)?;
        let join = |is_for_admins: bool| {
            if is_for_admins {
                self.caller.check_admin()?;
            }
            app.hub.subscribe(channel, self.client);
            Ok::<_, Refusal>(())
        };
        match channel {
            LOGS => join(true).map(|()| Some(json!(app.logs.latest()))),
            BOT => join(true).map(|()| Some(json!(*app.activity.bot_events.lock()))),
            SYSTEM => join(false).map(|()| {
                Some(json!({
                    "version": env!("CARGO_PKG_VERSION"), "started": app.started,
                    "generation": current.generation, "running": app.runtime.running(),
                }))
            }),
            _ => {
                let (extension, name) = channel.split_once('/').unwrap_or_default();
                let found = current
                    .agent
                    .contributions::<Web>()
                    .find_map(|(host, web)| {
                        let declared =
                            web.channels.iter().find(|declared| declared.name == name)?;
                        (host.name() == extension).then_some((host, web, declared.admin))
                    });
                let (host, web, is_for_admins) = found.ok_or_else(|| undeclared(channel))?;
                join(is_for_admins)?;
                call_extension(host, "snapshot", self.caller, web.snapshot(name, user)).await
            }
        }
    }
}

fn undeclared(channel: &str) -> Refusal {
    let channel = tenon_text::one_line(channel, 200);
    let why = format!(
        "nobody declares a channel `{channel}`: there are system, bot, logs and EXTENSION/NAME"
    );
    Refusal::new(404, why)
}
