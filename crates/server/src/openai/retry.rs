//! Gives a request that is sent again the session of its first attempt, so that no effect is repeated.

use std::sync::Arc;

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tenon_agent::{
    Outcome, Reason, RunOptions, Scope, Store, User, UserMessage,
    journal::Record,
    serving::Refusal,
    store::{Space, StoreError},
};
use tenon_runtime::{Turn, parse_command};

use super::client::{Client, Habits};
use crate::{app::App, now, wire::header_text};

/// No extension can have this name.
pub(super) const NAMESPACE: &str = "server/v1";
/// How long after its session's last change a retry can come. OpenAI's libraries wait ten minutes.
const RETRY_WINDOW_MS: u64 = 15 * 60 * 1000;
const KEPT_MS: u64 = 24 * 3600 * 1000;
const ASK_FOR_REPORT: &str = "[The connection broke and your work was stopped. Answer now, \
    without tools. Say what was done, what may have been done, and what was not.]";

/// What a request has in common with its retries.
pub(super) struct Fingerprint {
    hash: String,
    has_key: bool,
    is_retry: bool,
}

/// The latest request with some fingerprint.
#[derive(Serialize, Deserialize)]
struct Seen {
    session: String,
    at: u64,
}

pub(super) fn retry_count(headers: &HeaderMap) -> u32 {
    let count = header_text(headers, "x-stainless-retry-count");
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// The key of a session's first message, and of those that follow a cancel.
pub(super) fn message_key(number: usize) -> String {
    format!("v1-{number}")
}

fn space() -> Space {
    Space::new(Scope::Agent, "", NAMESPACE)
}

impl Fingerprint {
    pub fn of(user: &User, headers: &HeaderMap, body: &Value) -> Self {
        let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
        let hash = Sha256::new()
            .chain_update(&user.id)
            .chain_update("\n")
            .chain_update(key.map_or(&[][..], |key| key.as_bytes()))
            .chain_update("\n")
            .chain_update(body.to_string());
        Self {
            hash: format!("{:x}", hash.finalize()),
            has_key: key.is_some(),
            is_retry: retry_count(headers) > 0,
        }
    }

    /// Only a request that says so is a retry: the same words may well be sent twice.
    pub async fn earlier_session(&self, app: &App) -> Result<Option<String>, StoreError> {
        if !self.has_key && !self.is_retry {
            return Ok(None);
        }
        let stored = app.store.state(&space(), &self.hash).await?;
        let Some(seen) = stored.as_deref().and_then(parse) else {
            return Ok(None);
        };
        let session = app.store.session(&seen.session).await?;
        let session = session.filter(|session| {
            let is_recent = now().saturating_sub(session.updated) < RETRY_WINDOW_MS;
            self.has_key || is_recent || session.digest.is_running()
        });
        Ok(session.map(|session| session.id))
    }

    pub async fn remember(&self, app: &App, session: &str) -> Result<(), Refusal> {
        let seen = Seen {
            session: session.to_owned(),
            at: now(),
        };
        let text = serde_json::to_string(&seen).map_err(|error| Refusal::new(500, error))?;
        Ok(overwrite(&*app.store, &space(), &self.hash, &text).await?)
    }
}

fn parse(text: &str) -> Option<Seen> {
    serde_json::from_str(text).ok()
}

pub(super) async fn overwrite(
    store: &dyn Store,
    space: &Space,
    key: &str,
    new: &str,
) -> Result<(), StoreError> {
    let mut old = None;
    while !store
        .swap_state(space, key, old.as_deref(), Some(new))
        .await?
    {
        old = store.state(space, key).await?;
    }
    Ok(())
}

pub(crate) async fn forget_old_requests(store: &dyn Store) -> Result<(), StoreError> {
    let space = space();
    for hash in store.state_keys(&space).await? {
        let stored = store.state(&space, &hash).await?;
        let seen = stored.as_deref().and_then(parse);
        if seen.is_none_or(|seen| now().saturating_sub(seen.at) > KEPT_MS) {
            store
                .swap_state(&space, &hash, stored.as_deref(), None)
                .await?;
        }
    }
    Ok(())
}

/// The answer to a retry, from its first attempt's session. None if that came to nothing and had
/// no effect, so that the request can begin anew.
pub(super) async fn rejoin(
    app: &Arc<App>,
    session: &str,
    habits: Habits,
    mut options: RunOptions,
    mut message: UserMessage,
) -> Result<Option<(Client, Turn)>, Refusal> {
    let mut client = Client::retrying(app, session, habits).await?;
    let mut number = 0;
    loop {
        let keyed = message.key(message_key(number));
        let turn = client.send(options.clone(), keyed.clone()).await?;
        if !turn.is_repeat() {
            return Ok(Some((client, turn)));
        }
        let end = turn.end().await?;
        let had_no_run = end.reason == Some(Reason::duplicate());
        if end.outcome != Outcome::Cancelled && !had_no_run {
            // The same events once more, this time for the client.
            let turn = client.send(options, keyed).await?;
            return Ok(Some((client, turn)));
        }
        if had_no_run && parse_command(keyed.text.trim_start()).is_some() {
            let why = "the command has run already, and its reply is not kept";
            return Err(Refusal::new(409, why));
        }
        if !has_had_effects(app, session).await? {
            client.answered();
            return Ok(None);
        }
        // With tools, the model might do again what the cancel cut off.
        options.tools = Some(Vec::new());
        message = ASK_FOR_REPORT.into();
        number += 1;
    }
}

async fn has_had_effects(app: &App, session: &str) -> Result<bool, StoreError> {
    let entries = app.store.read(session, 0).await?;
    let mut records = entries.iter().map(|entry| &entry.record);
    Ok(records.any(|record| matches!(record, Record::CallStarted { .. })))
}
