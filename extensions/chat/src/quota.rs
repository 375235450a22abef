//! How much a user and a group may ask in a period, which begins with their first message.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenon_core::{BoxError, State, User, model::Usage};

use crate::{ADMIN_ROLE, conversation::Address, extension::ChatState, now, since};

const COUNTERS: &str = "quotas";

#[derive(Default, Serialize, Deserialize)]
struct Counter {
    since: u64,
    messages: u64,
    tokens: u64,
    /// Saying it once is enough: a bot that answers every refusal can be made to flood a group.
    was_told: bool,
}

struct Limit {
    key: String,
    is_group_quota: bool,
    messages: u64,
    tokens: u64,
}

/// The limits on one user in one conversation. They hold across bots; admins have none.
pub(crate) struct Quota {
    counters: State,
    period: Duration,
    limits: Vec<Limit>,
}

/// A quota that is used up.
pub(crate) struct Exhausted {
    pub is_group_quota: bool,
    /// Nobody has been told so yet.
    pub is_first_time: bool,
    pub renews_in: Duration,
}

impl ChatState {
    pub fn quota(&self, address: &Address, user: &User) -> Quota {
        let settings = &self.settings.quota;
        let mut limits = vec![Limit {
            key: format!("user:{}", user.id),
            is_group_quota: false,
            messages: settings.user_messages,
            tokens: settings.user_tokens,
        }];
        limits.extend(address.conversation.group_id().map(|group| Limit {
            key: format!("group:{}:{group}", address.realm),
            is_group_quota: true,
            messages: settings.group_messages,
            tokens: settings.group_tokens,
        }));
        limits.retain(|it| !user.has_role(ADMIN_ROLE) && (it.messages > 0 || it.tokens > 0));
        Quota {
            counters: self.table(COUNTERS),
            period: settings.period,
            limits,
        }
    }
}

impl Quota {
    /// Takes a message from each quota, or from none.
    pub async fn take(&self) -> Result<Option<Exhausted>, BoxError> {
        let is_over = |used: u64, most: u64| most > 0 && used >= most;
        for (taken, limit) in self.limits.iter().enumerate() {
            let mut exhausted = None;
            let taking = self.change(limit, |counter| {
                let is_exhausted = is_over(counter.messages, limit.messages)
                    || is_over(counter.tokens, limit.tokens);
                exhausted = is_exhausted.then(|| Exhausted {
                    is_group_quota: limit.is_group_quota,
                    is_first_time: !counter.was_told,
                    renews_in: self.period.saturating_sub(since(counter.since)),
                });
                counter.was_told = is_exhausted;
                counter.messages += u64::from(!is_exhausted);
            });
            taking.await?;
            if exhausted.is_some() {
                self.give_back(&self.limits[..taken]).await?;
                return Ok(exhausted);
            }
        }
        Ok(None)
    }

    pub async fn refund(&self) -> Result<(), BoxError> {
        self.give_back(&self.limits).await
    }

    pub async fn count_tokens(&self, used: &Usage) -> Result<(), BoxError> {
        let counts = [used.input, used.output, used.cache_read, used.cache_write];
        let tokens = counts.into_iter().flatten().fold(0, u64::saturating_add);
        for limit in self.limits.iter().filter(|it| it.tokens > 0 && tokens > 0) {
            let add =
                |counter: &mut Counter| counter.tokens = counter.tokens.saturating_add(tokens);
            self.change(limit, add).await?;
        }
        Ok(())
    }

    async fn give_back(&self, limits: &[Limit]) -> Result<(), BoxError> {
        for limit in limits {
            let undo =
                |counter: &mut Counter| counter.messages = counter.messages.saturating_sub(1);
            self.change(limit, undo).await?;
        }
        Ok(())
    }

    async fn change(
        &self,
        limit: &Limit,
        mut how: impl FnMut(&mut Counter),
    ) -> Result<(), BoxError> {
        let changing = self
            .counters
            .update(&limit.key, |counter: Option<Counter>| {
                let running = counter.filter(|counter| since(counter.since) < self.period);
                let mut counter = running.unwrap_or_else(|| Counter {
                    since: now(),
                    ..Counter::default()
                });
                how(&mut counter);
                counter
            });
        Ok(changing.await.map(drop)?)
    }
}
