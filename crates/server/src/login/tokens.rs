//! Users and their tokens. Like links and cookies, they are kept in the store, as hashes.

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tenon_agent::{
    Scope, Store, User,
    serving::{ADMIN, Refusal, RefusalKind, same_secret},
    store::{NOTICE, Space},
};

use super::secrets::{hash, random};
use crate::now;

const LONGEST_NAME: usize = 64;
/// The command line's user, and the library's default one.
const RESERVED_NAMES: [&str; 2] = ["local", "user"];

/// A user who has a token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// The user's id.
    pub name: String,
    /// The user's roles.
    pub roles: Vec<String>,
    /// When the token was made, in milliseconds since the Unix epoch.
    pub created: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredAccount {
    #[serde(flatten)]
    account: Account,
    token_hash: String,
}

/// A store's users.
#[derive(Clone)]
pub struct Logins {
    pub(super) store: Arc<dyn Store>,
    admin_hash: Option<String>,
}

pub(super) fn space(table: &str) -> Space {
    // No extension can have this name.
    Space::new(Scope::Agent, table, "server/logins")
}

pub(super) fn encode(value: &impl Serialize) -> Result<String, Refusal> {
    serde_json::to_string(value).map_err(|error| Refusal::new(500, error))
}

fn check_name(what: &str, name: &str) -> Result<(), Refusal> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
    let is_valid = (1..=LONGEST_NAME).contains(&name.chars().count()) && name.chars().all(is_plain);
    let why = || format!("{name:?} is not a {what}: use up to 64 letters, digits and _ - . @");
    is_valid
        .then_some(())
        .ok_or_else(|| Refusal::new(400, why()))
}

pub(super) fn no_such_user(name: &str) -> Refusal {
    let name = tenon_text::one_line(name, LONGEST_NAME);
    Refusal::new(
        404,
        format!("`{name}` has no token: see `tenon token list`"),
    )
}

impl Logins {
    /// The users that `store` has.
    pub fn new(store: Arc<dyn Store>) -> Self {
        let admin_hash = None;
        Self { store, admin_hash }
    }

    pub(crate) fn admin_token(mut self, token: Option<String>) -> Self {
        self.admin_hash = token.map(|token| hash(&[&token]));
        self
    }

    /// Whether the user's token came from a person, and not from [`Self::create`].
    pub(super) fn has_chosen_token(&self, user: &User) -> bool {
        self.admin_hash.is_some() && user.id == ADMIN
    }

    /// Makes a token for `name`, which cannot be had again. With `replace`, a token that the user
    /// has ends, with its logins. The user `admin` always has the role of that name.
    pub async fn create(
        &self,
        name: &str,
        mut roles: Vec<String>,
        replace: bool,
    ) -> Result<String, Refusal> {
        check_name("name", name)?;
        roles.iter().try_for_each(|role| check_name("role", role))?;
        if RESERVED_NAMES.contains(&name) {
            return Err(Refusal::new(
                400,
                format!("`{name}` is Tenon's own user: choose another name"),
            ));
        }
        roles.extend((name == ADMIN).then(|| ADMIN.to_owned()));
        roles.sort();
        roles.dedup();
        let taken = || {
            Refusal::new(
                409,
                format!("`{name}` has a token already: pass --replace for a new one"),
            )
        };
        let old_text = self.store.state(&space("users"), name).await?;
        // A damaged account is replaced without being asked.
        let old: Option<StoredAccount> = old_text
            .as_deref()
            .and_then(|text| serde_json::from_str(text).ok());
        if old.is_some() && !replace {
            return Err(taken());
        }
        let token = format!("tenon_{}", random()?);
        let token_hash = hash(&[&token]);
        self.swap("tokens", &token_hash, None, Some(&encode(&name)?))
            .await?;
        let account = Account {
            name: name.to_owned(),
            roles,
            created: now(),
        };
        let new = encode(&StoredAccount {
            account,
            token_hash,
        })?;
        if !self
            .swap("users", name, old_text.as_deref(), Some(&new))
            .await?
        {
            return Err(taken());
        }
        if let Some(old) = old {
            self.take::<String>("tokens", &old.token_hash).await?;
        }
        Ok(token)
    }

    /// Makes the admin's token, if there is none yet.
    pub async fn first_admin_token(&self) -> Result<Option<String>, Refusal> {
        if self.admin_hash.is_some() {
            return Ok(None);
        }
        match self.create(ADMIN, Vec::new(), false).await {
            Err(refusal) if refusal.kind() == RefusalKind::Conflict => Ok(None),
            made => made.map(Some),
        }
    }

    /// Ends the user's token and logins. Their sessions stay.
    pub async fn revoke(&self, name: &str) -> Result<(), Refusal> {
        let stored = self.take::<StoredAccount>("users", name).await?;
        let stored = stored.ok_or_else(|| no_such_user(name))?;
        self.take::<String>("tokens", &stored.token_hash)
            .await
            .map(drop)
    }

    /// Those who have a stored token, by name.
    pub async fn accounts(&self) -> Result<Vec<Account>, Refusal> {
        let mut accounts = Vec::new();
        for name in self.store.state_keys(&space("users")).await? {
            let stored = self.get::<StoredAccount>("users", &name).await?;
            accounts.extend(stored.map(|(stored, _)| stored.account));
        }
        Ok(accounts)
    }

    pub(crate) async fn user_of_token(&self, token: &str) -> Result<Option<User>, Refusal> {
        let given = hash(&[token]);
        let name = if self
            .admin_hash
            .as_ref()
            .is_some_and(|real| same_secret(&given, real))
        {
            Some(ADMIN.to_owned())
        } else {
            self.get("tokens", &given).await?.map(|(name, _)| name)
        };
        let Some(name) = name else { return Ok(None) };
        let found = self.user(&name).await?;
        Ok(found
            .filter(|(_, real)| same_secret(&given, real))
            .map(|(user, _)| user))
    }

    /// The user, and the hash of their token.
    pub(super) async fn user(&self, name: &str) -> Result<Option<(User, String)>, Refusal> {
        if let Some(token_hash) = self.admin_hash.as_ref().filter(|_| name == ADMIN) {
            return Ok(Some((
                User::new(ADMIN).with_role(ADMIN),
                token_hash.clone(),
            )));
        }
        Ok(self
            .get::<StoredAccount>("users", name)
            .await?
            .map(|(stored, _)| {
                let roles = stored.account.roles.into_iter();
                (
                    roles.fold(User::new(name), User::with_role),
                    stored.token_hash,
                )
            }))
    }

    /// The value, and its stored text for a later swap. One that is damaged counts as missing.
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        table: &str,
        key: &str,
    ) -> Result<Option<(T, String)>, Refusal> {
        let Some(text) = self.store.state(&space(table), key).await? else {
            return Ok(None);
        };
        let Ok(value) = serde_json::from_str(&text) else {
            let row = match table {
                "users" => format!(
                    "the account of `{}`",
                    tenon_text::one_line(key, LONGEST_NAME)
                ),
                _ => format!("one of the {table}"),
            };
            tracing::warn!(target: NOTICE, "{row} is damaged in the store, and lets nobody in: make it again");
            return Ok(None);
        };
        Ok(Some((value, text)))
    }

    /// Of two who take the same key, one gets it.
    pub(super) async fn take<T: DeserializeOwned>(
        &self,
        table: &str,
        key: &str,
    ) -> Result<Option<T>, Refusal> {
        while let Some((value, text)) = self.get(table, key).await? {
            if self.swap(table, key, Some(&text), None).await? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    pub(super) async fn swap(
        &self,
        table: &str,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Refusal> {
        Ok(self.store.swap_state(&space(table), key, old, new).await?)
    }
}
