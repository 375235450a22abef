//! Listing and searching sessions.

use std::{cmp::Reverse, collections::HashSet};

use axum::extract::State;
use tenon_agent::{
    Message, Role,
    serving::Refusal,
    store::{Filter, SessionSummary},
};

use super::sessions::{ListedSession, NUMBER, listed, messages};
use crate::{
    app::{App, Shared},
    login::Caller,
    owners,
    wire::{ApiError, ApiResult, Query, api_error, json},
};

const USUAL_LIMIT: usize = 100;
const LONGEST_SEARCH: usize = 200;
/// The store searches this many sessions at once, so that runs get their turns in between.
const SEARCHED_AT_ONCE: usize = 100;
/// The characters of a snippet before the match, and in all.
const BEFORE_MATCH: usize = 24;
const SNIPPET: usize = 120;

/// The one user whom a request is about: `user` if an admin gives it, and for others themselves.
pub(super) fn wanted_user(caller: &Caller, query: &Query) -> Result<Option<String>, ApiError> {
    let named = query.0.get("user").filter(|user| !user.is_empty());
    if caller.is_admin() {
        Ok(named.cloned())
    } else if named.is_none_or(|user| *user == caller.user.id) {
        Ok(Some(caller.user.id.clone()))
    } else {
        Err(api_error(403, "only an admin may name another `user`"))
    }
}

pub(super) async fn list(State(app): Shared, caller: Caller, query: Query) -> ApiResult {
    let limit = query.get("limit", NUMBER)?.unwrap_or(USUAL_LIMIT);
    let offset: usize = query.get("offset", NUMBER)?.unwrap_or(0);
    let words = query.0.get("q").map_or("", String::as_str);
    if words.chars().count() > LONGEST_SEARCH {
        let why = format!("`q` has at most {LONGEST_SEARCH} characters");
        return Err(api_error(400, why));
    }
    let search = Search {
        app: &app,
        caller: &caller,
        user: wanted_user(&caller, &query)?,
        words: words.split_whitespace().map(str::to_lowercase).collect(),
    };
    let found = search.latest(offset.saturating_add(limit)).await?;
    Ok(json(&found.get(offset..).unwrap_or_default()))
}

struct Search<'a> {
    app: &'a App,
    caller: &'a Caller,
    user: Option<String>,
    /// In lower case. A session must have each, in its title or in a message.
    words: Vec<String>,
}

impl Search<'_> {
    /// At most `most` sessions, the one changed last first.
    async fn latest(&self, most: usize) -> Result<Vec<ListedSession>, Refusal> {
        let shared = self.shared_with_admins().await?;
        let mut filter = Filter::default();
        filter.user.clone_from(&self.user);
        let mut limit = most;
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while found.len() < most {
            filter.limit = Some(limit);
            let mut page = self.app.store.sessions(&filter).await?;
            let is_last = page.len() < limit;
            let oldest = page.last().filter(|_| !is_last).map(|it| it.updated);
            page.extend(
                shared
                    .iter()
                    .filter(|it| Some(it.updated) >= oldest)
                    .cloned(),
            );
            page.sort_by_key(|session| Reverse(session.updated));
            page.retain(|session| session.digest.parent.as_ref().is_none_or(String::is_empty));
            page.retain(|session| seen.insert(session.id.clone()));
            for some in page.chunks(SEARCHED_AT_ONCE) {
                for session in self.candidates(some).await? {
                    found.extend(self.check(session).await?);
                    if found.len() == most {
                        return Ok(found);
                    }
                }
            }
            if is_last {
                break;
            }
            limit = limit.saturating_mul(4);
        }
        Ok(found)
    }

    /// The user's sessions that the store lists under an admin.
    async fn shared_with_admins(&self) -> Result<Vec<SessionSummary>, Refusal> {
        let mut sessions = Vec::new();
        if let Some(user) = &self.user {
            let store = &self.app.store;
            for id in store.state_keys(&owners::shared_with_admins(user)).await? {
                sessions.extend(store.session(&id).await?);
            }
        }
        Ok(sessions)
    }

    /// Those of `sessions` that the store does not rule out.
    async fn candidates<'s>(
        &self,
        sessions: &'s [SessionSummary],
    ) -> Result<Vec<&'s SessionSummary>, Refusal> {
        let mut sessions = Vec::from_iter(sessions);
        for word in &self.words {
            let ids = sessions.iter().map(|session| session.id.clone()).collect();
            let ids = self.app.store.may_mention(ids, word).await?;
            sessions.retain(|session| ids.contains(&session.id) || is_in_title(session, word));
        }
        Ok(sessions)
    }

    /// The session, if it is the user's and has all the words.
    async fn check(&self, session: &SessionSummary) -> Result<Option<ListedSession>, Refusal> {
        let owner = owners::owner(&*self.app.store, &session.id).await?;
        // One with no owner is for admins only.
        let last_user = session.digest.user.as_ref();
        let last_user = last_user.filter(|_| self.caller.is_admin());
        if self.user.is_some() && self.user.as_ref() != owner.as_ref().or(last_user) {
            return Ok(None);
        }
        let mut found = listed(self.app, session.clone(), owner);
        let mut words = self.words.clone();
        words.retain(|word| !is_in_title(session, word));
        if words.is_empty() {
            return Ok(Some(found));
        }
        let messages = match messages(self.app, self.caller, &session.id).await {
            Ok(messages) => messages,
            Err(refusal) => {
                // If the store still answers, this journal is damaged, and the others can be found.
                self.app.store.session(&session.id).await?;
                tracing::warn!("a search leaves out session `{}`: {refusal}", session.id);
                return Ok(None);
            }
        };
        let said = Vec::from_iter(messages.iter().filter(|it| is_said(it)).map(Message::text));
        for word in &words {
            let Some(snippet) = said.iter().find_map(|text| snippet(text, word)) else {
                return Ok(None);
            };
            found.snippet.get_or_insert(snippet);
        }
        Ok(Some(found))
    }
}

fn is_in_title(session: &SessionSummary, word: &str) -> bool {
    session.digest.title.to_lowercase().contains(word)
}

/// Whether a person or the model said it, and not a tool or an extension.
fn is_said(message: &Message) -> bool {
    matches!(message.role(), Role::User | Role::Assistant) && message.extension().is_none()
}

/// The text around `word`, if it is there.
fn snippet(text: &str, word: &str) -> Option<String> {
    let lower = text.to_lowercase();
    let before = lower[..lower.find(word)?].chars().count();
    let skipped = before.saturating_sub(BEFORE_MATCH);
    let rest = String::from_iter(text.chars().skip(skipped).take(2 * SNIPPET));
    let mark = if skipped > 0 { "…" } else { "" };
    Some(format!("{mark}{}", tenon_text::one_line(&rest, SNIPPET)))
}
