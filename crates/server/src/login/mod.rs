//! Who is asking.

mod guesses;
mod next;
mod page;
mod passes;
mod secrets;
mod tokens;

use std::{sync::Arc, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Uri, request::Parts, uri::Authority},
};
pub(crate) use guesses::{Guesses, Peer};
pub(crate) use next::login_address;
pub(crate) use page::{log_in, log_out, show};
use tenon_agent::{
    User,
    serving::{ADMIN, Refusal},
};
pub use tokens::{Account, Logins};

use crate::{
    app::App,
    shares::Place,
    wire::{ApiError, api_error, header_text},
};

const COOKIE: &str = "tenon_login";
/// How long a stream or a socket may outlive its login.
const RECHECK: Duration = Duration::from_secs(5);

#[derive(Clone)]
enum Credential {
    Token(String),
    Cookie(String),
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub user: User,
    credential: Credential,
    /// A stream or a socket keeps its caller, and so this.
    pub place: Option<Place>,
}

impl Credential {
    async fn user(&self, logins: &Logins) -> Result<Option<User>, Refusal> {
        match self {
            Self::Token(token) => logins.user_of_token(token).await,
            Self::Cookie(cookie) => logins.user_of_cookie(cookie).await,
        }
    }
}

/// A browser keeps one cookie of a name for all the ports of a host, so the name has the port.
fn cookie_name(app: &App, headers: &HeaderMap) -> String {
    let port_of_host = || {
        header_text(headers, "host")?
            .parse::<Authority>()
            .ok()?
            .port_u16()
    };
    // A proxy may leave the port out of `Host`.
    let public_port = || {
        let current = app.agents.current();
        current
            .settings
            .public_url
            .as_ref()?
            .parse::<Uri>()
            .ok()?
            .port_u16()
    };
    match port_of_host().or_else(public_port) {
        Some(port) => format!("{COOKIE}_{port}"),
        None => COOKIE.to_owned(),
    }
}

fn cookie(app: &App, headers: &HeaderMap) -> Option<String> {
    let own = cookie_name(app, headers);
    let lines = headers.get_all("cookie").iter();
    let mut pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs.find_map(|pair| {
        let (name, value) = str::from_utf8(pair).ok()?.trim().split_once('=')?;
        (name == own).then(|| value.to_owned())
    })
}

/// A token that Tenon made cannot be guessed, so it is accepted even from an address that is locked
/// out. Behind a proxy, all users share one address.
async fn try_token(app: &App, peer: Peer, token: &str) -> Result<Option<User>, Refusal> {
    let user = app.logins.user_of_token(token).await?;
    if user
        .as_ref()
        .is_none_or(|user| app.logins.has_chosen_token(user))
    {
        app.guesses.count(peer, token, user.is_some())?;
    }
    Ok(user)
}

impl Caller {
    pub async fn of(app: &App, peer: Peer, headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let bearer = header_text(headers, "authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = bearer.map(|(_, token)| Credential::Token(token.trim().to_owned()));
        let Some(credential) = token.or_else(|| cookie(app, headers).map(Credential::Cookie))
        else {
            return Ok(None);
        };
        let user = match &credential {
            Credential::Token(token) => try_token(app, peer, token).await?,
            Credential::Cookie(_) => credential.user(&app.logins).await?,
        };
        Ok(user.map(|user| Self {
            user,
            credential,
            place: None,
        }))
    }

    pub fn is_admin(&self) -> bool {
        self.user.has_role(ADMIN)
    }

    pub fn check_admin(&self) -> Result<(), Refusal> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Refusal::new(403, "this is for admins only"))
    }

    /// Whether the login is no longer good. A store that is down says nothing either way.
    pub async fn is_revoked(&self, app: &App) -> bool {
        let now = self.credential.user(&app.logins).await;
        now.is_ok_and(|user| user.as_ref() != Some(&self.user))
    }

    /// Returns once the login is no longer good.
    pub async fn revoked(self, app: Arc<App>) {
        loop {
            tokio::time::sleep(RECHECK).await;
            if self.is_revoked(&app).await {
                return;
            }
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| api_error(401, "log in first"))
    }
}
