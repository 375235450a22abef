//! An extension sends the agent a message of its own.

use tenon_core::{Error, Host, Outcome, RunEnd, RunOptions, Session, Trust, User, UserMessage};

use super::{Refusal, RefusalKind, Server, Turn, mark_served};

/// What a waking extension's user id, and its sessions' ids, begin with. The colon keeps them apart
/// from every account of a server, and from the sessions that an account can make.
pub const WAKER_PREFIX: &str = "ext:";
/// That user's only role, and its runs' channel.
const ROLE: &str = "extension";

/// A message from an extension. It is outside text, from the user `ext:NAME`, who has the rights
/// and limits of a server's ordinary user.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Wake {
    /// The message.
    pub text: String,
    /// Which of the extension's sessions gets it. The default is the one named as `key`, else a new one.
    pub session: Option<String>,
    /// A message with a key that its session has seen is not run again.
    pub key: Option<String>,
    /// A preset, if not the default.
    pub model: Option<String>,
}

/// A message that was taken.
#[derive(Debug)]
#[non_exhaustive]
pub struct Woken {
    /// Its session's whole id.
    pub session: String,
    /// Its run, whose failure is announced whether or not this is kept.
    pub turn: Turn,
}

impl Wake {
    /// A message of `text`, for a new session.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// The whole id of its session, if the extension of `host` sends it.
    pub(crate) fn session_id(&self, host: &Host) -> Result<String, Error> {
        host.require(Trust::Intercept, "waking the agent")?;
        let prefix = format!("{WAKER_PREFIX}{}:", host.name());
        let name = self.session.clone().or_else(|| self.key.clone());
        let name = name.unwrap_or_else(Session::new_id);
        let name = name.strip_prefix(&prefix).unwrap_or(&name);
        Session::check_id(name)?;
        Ok(format!("{prefix}{name}"))
    }

    /// Sends it, which takes `intercept`. In a server this returns once the message is stored.
    /// Elsewhere nothing else would carry the run on, so it returns once that has ended or waits.
    pub async fn send(self, host: &Host) -> Result<Woken, Refusal> {
        let session = self.session_id(host)?;
        let user = User::new(format!("{WAKER_PREFIX}{}", host.name())).with_role(ROLE);
        let server = host.service::<Server>();
        let mut options = match &server {
            Some(server) => server.options(user, ROLE).await?,
            None => options_without_server(user),
        };
        options.typed_lines = Some(0);
        options.model = self.model;
        let mut message = UserMessage::new(self.text);
        message.key = self.key;
        let turn = match server {
            Some(server) => server.send(&session, options, message).await?,
            None => {
                let own = host.agent()?.session(&session).options(options);
                let end = match own.run(message).await {
                    Err(Error::Failed(end)) => *end,
                    ended => ended?,
                };
                report_if_unanswered(host, &end);
                let turn = Turn::new(async { Ok(end) });
                return Ok(Woken { session, turn });
            }
        };
        let watching = tokio::spawn(watch(host.clone(), turn));
        let crashed = |error| Err(Refusal::of(RefusalKind::Failed, error));
        let turn = Turn::new(async move { watching.await.unwrap_or_else(crashed) });
        Ok(Woken { session, turn })
    }
}

fn options_without_server(user: User) -> RunOptions {
    let mut options = RunOptions::default();
    options.user = user;
    options.channel = Some(ROLE.into());
    options.folder = std::env::current_dir().ok();
    mark_served(&mut options);
    options
}

async fn watch(host: Host, turn: Turn) -> Result<RunEnd, Refusal> {
    let ended = turn.end().await;
    match &ended {
        Ok(end) => report_if_unanswered(&host, end),
        // The message is stored, and is taken up when the server or its store is back.
        Err(refusal) if refusal.kind() == RefusalKind::Unavailable => {}
        Err(refusal) => host.report("wake", refusal.clone(), "message not answered"),
    }
    ended
}

/// Nobody reads such a session, so a spent budget or a model that is down would go unnoticed.
fn report_if_unanswered(host: &Host, end: &RunEnd) {
    if matches!(end.outcome, Outcome::Failed | Outcome::Stopped) {
        let why = end.reason.as_ref().map_or("", |reason| &reason.message);
        let error = format!("session `{}`: {why}", end.session);
        host.report("wake", error, "message not answered");
    }
}
