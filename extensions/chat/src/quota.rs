//! How much a user and a group may ask in a period, which begins with their first message.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenon_core::{BoxError, State, User, model::Usage};

use crate::{ADMIN_ROLE, conversation::Address, extension::Chats, now, since};

const METERS: &str = "quotas";

#[derive(Default, Serialize, Deserialize)]
struct Meter {
    since: u64,
    messages: u64,
    tokens: u64,
    /// Saying it once is enough: a bot that answers every refusal can be made to flood a group.
    was_told: bool,
}

struct Limit {
    key: String,
    is_groups: bool,
    messages: u64,
    tokens: u64,
}

/// The limits on one user in one conversation. They hold across bots; admins have none.
pub(crate) struct Quota {
    meters: State,
    period: Duration,
    limits: Vec<Limit>,
}

/// A quota that is used up.
pub(crate) struct Spent {
    pub is_groups: bool,
    pub is_news: bool,
    pub renews_in: Duration,
}

impl Chats {
    pub fn quota(&self, address: &Address, user: &User) -> Quota {
        let settings = &self.settings.quota;
        let mut limits = vec![Limit {
            key: format!("user:{}", user.id),
            is_groups: false,
            messages: settings.user_messages,
            tokens: settings.user_tokens,
        }];
        limits.extend(address.conversation.group_id().map(|group| Limit {
            key: format!("group:{}:{group}", address.realm),
            is_groups: true,
            messages: settings.group_messages,
            tokens: settings.group_tokens,
        }));
        limits.retain(|it| !user.has_role(ADMIN_ROLE) && (it.messages > 0 || it.tokens > 0));
        Quota {
            meters: self.table(METERS),
            period: settings.period,
            limits,
        }
    }
}

impl Quota {
    /// Takes a message from each quota, or from none.
    pub async fn take(&self) -> Result<Option<Spent>, BoxError> {
        let is_over = |used: u64, most: u64| most > 0 && used >= most;
        for (taken, limit) in self.limits.iter().enumerate() {
            let mut spent = None;
            let taking = self.change(limit, |meter| {
                let is_spent =
                    is_over(meter.messages, limit.messages) || is_over(meter.tokens, limit.tokens);
                spent = is_spent.then(|| Spent {
                    is_groups: limit.is_groups,
                    is_news: !meter.was_told,
                    renews_in: self.period.saturating_sub(since(meter.since)),
                });
                meter.was_told = is_spent;
                meter.messages += u64::from(!is_spent);
            });
            taking.await?;
            if spent.is_some() {
                self.give_back(&self.limits[..taken]).await?;
                return Ok(spent);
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
            let add = |meter: &mut Meter| meter.tokens = meter.tokens.saturating_add(tokens);
            self.change(limit, add).await?;
        }
        Ok(())
    }

    async fn give_back(&self, limits: &[Limit]) -> Result<(), BoxError> {
        for limit in limits {
            let undo = |meter: &mut Meter| meter.messages = meter.messages.saturating_sub(1);
            self.change(limit, undo).await?;
        }
        Ok(())
    }

    async fn change(&self, limit: &Limit, mut how: impl FnMut(&mut Meter)) -> Result<(), BoxError> {
        let changing = self.meters.update(&limit.key, |meter: Option<Meter>| {
            let running = meter.filter(|meter| since(meter.since) < self.period);
            let mut meter = running.unwrap_or_else(|| Meter {
                since: now(),
                ..Meter::default()
            });
            how(&mut meter);
            meter
        });
        Ok(changing.await.map(drop)?)
    }
}
