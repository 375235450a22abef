//! Short-lived credentials: login links' codes, cookies, and pages' tickets.

use serde::{Deserialize, Serialize};
use tenon_agent::{
    User,
    serving::{ADMIN, Refusal},
};

use super::{
    Logins,
    secrets::{hash, random},
    tokens::{encode, no_such_user, space},
};
use crate::now;

const HOUR: u64 = 3_600_000;
pub(super) const COOKIE_LIFE: u64 = 30 * 24 * HOUR;
/// A page's ticket is good for the period that it was made in, and the next.
const TICKET_PERIOD: u64 = 12 * HOUR;

/// A cookie or a link's code.
#[derive(Serialize, Deserialize)]
struct Pass {
    user: String,
    /// Ties it to the user's token, so that it ends with that. None for a link to the admin's login,
    /// whose token only the server may know.
    seal: Option<String>,
    expires: u64,
}

impl Logins {
    /// A code for `/login?code=`, which logs `name` in once, within an hour.
    pub async fn code(&self, name: &str) -> Result<String, Refusal> {
        self.issue("codes", name, HOUR, name != ADMIN).await
    }

    pub(super) async fn cookie(&self, name: &str) -> Result<String, Refusal> {
        self.issue("cookies", name, COOKIE_LIFE, true).await
    }

    pub(super) async fn forget_cookie(&self, cookie: &str) -> Result<(), Refusal> {
        self.take::<Pass>("cookies", &hash(&[cookie]))
            .await
            .map(drop)
    }

    pub(super) async fn user_of_cookie(&self, cookie: &str) -> Result<Option<User>, Refusal> {
        let pass = self.get("cookies", &hash(&[cookie])).await?;
        self.user_of_pass(pass.map(|(pass, _)| pass), cookie).await
    }

    pub(super) async fn redeem(&self, code: &str) -> Result<Option<User>, Refusal> {
        let pass = self.take("codes", &hash(&[code])).await?;
        self.user_of_pass(pass, code).await
    }

    /// The two valid tickets, newer first, which stand for a login in the addresses of a page's files.
    pub(crate) async fn tickets(
        &self,
        extension: &str,
        page: &str,
    ) -> Result<[String; 2], Refusal> {
        let key: String = loop {
            match self.get("keys", "pages").await? {
                Some((key, _)) => break key,
                None => {
                    _ = self
                        .swap("keys", "pages", None, Some(&encode(&random()?)?))
                        .await?
                }
            }
        };
        let period = now() / TICKET_PERIOD;
        let periods = [period, period.saturating_sub(1)];
        Ok(periods.map(|period| hash(&[&key, extension, page, &period.to_string()])))
    }

    /// Removes the cookies and codes that have expired.
    pub(crate) async fn sweep(&self) -> Result<(), Refusal> {
        for table in ["cookies", "codes"] {
            for key in self.store.state_keys(&space(table)).await? {
                let text = self.store.state(&space(table), &key).await?;
                let pass = text.as_deref().map(serde_json::from_str::<Pass>);
                if !matches!(pass, Some(Ok(pass)) if pass.expires > now()) {
                    self.swap(table, &key, text.as_deref(), None).await?;
                }
            }
        }
        Ok(())
    }

    async fn issue(
        &self,
        table: &str,
        name: &str,
        life: u64,
        is_sealed: bool,
    ) -> Result<String, Refusal> {
        let secret = random()?;
        let mut seal = None;
        if is_sealed {
            let (_, token_hash) = self.user(name).await?.ok_or_else(|| no_such_user(name))?;
            seal = Some(hash(&[&secret, &token_hash]));
        }
        let pass = encode(&Pass {
            user: name.to_owned(),
            seal,
            expires: now() + life,
        })?;
        self.swap(table, &hash(&[&secret]), None, Some(&pass))
            .await?;
        Ok(secret)
    }

    async fn user_of_pass(
        &self,
        pass: Option<Pass>,
        secret: &str,
    ) -> Result<Option<User>, Refusal> {
        let Some(pass) = pass.filter(|pass| pass.expires > now()) else {
            return Ok(None);
        };
        let is_intact = |token_hash: &str| {
            pass.seal
                .as_ref()
                .is_none_or(|seal| *seal == hash(&[secret, token_hash]))
        };
        let found = self.user(&pass.user).await?;
        Ok(found
            .filter(|(_, token_hash)| is_intact(token_hash))
            .map(|(user, _)| user))
    }
}
