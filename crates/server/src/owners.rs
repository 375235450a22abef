//! Whose a session is.
//!
//! A session belongs to whoever first sent it a message through the API. That is kept in the
//! session's own state, and so is deleted with it. One with no owner, such as the command line's or
//! a chat's, is for admins only.

use std::sync::Arc;

use tenon_agent::{
    Scope, Session, Store, User,
    serving::{ADMIN, Refusal},
    store::{SessionSummary, Space, StoreError},
};

/// No extension can have this name.
const NAMESPACE: &str = "server/owners";
const OWNER: &str = "owner";

fn space(session: &str) -> Space {
    Space::new(Scope::Session, session, NAMESPACE)
}

/// A store lists a session under its latest run's user. These are a user's sessions that an admin
/// has written in too.
pub(crate) fn shared_with_admins(user: &str) -> Space {
    Space::new(Scope::User, user, NAMESPACE)
}

/// The same error for a session that is not there and for another user's, so that neither shows.
pub(crate) fn unknown(id: &str) -> Refusal {
    Refusal::new(404, format!("you have no session `{id}`"))
}

pub(crate) async fn owner(store: &dyn Store, id: &str) -> Result<Option<String>, StoreError> {
    store.state(&space(id), OWNER).await
}

/// The session, if `user` may read it. A sub-agent's belongs to its outermost parent's owner.
pub(crate) async fn readable(
    store: &Arc<dyn Store>,
    id: &str,
    user: &User,
) -> Result<SessionSummary, Refusal> {
    Session::check_id(id)?;
    let session = store.session(id).await?.ok_or_else(|| unknown(id))?;
    if user.has_role(ADMIN) {
        return Ok(session);
    }
    let mut root = id.to_owned();
    let mut parent = session.digest.parent.clone();
    while let Some(above) = parent.filter(|above| !above.is_empty() && *above != root) {
        parent = store
            .session(&above)
            .await?
            .and_then(|above| above.digest.parent);
        root = above;
    }
    let is_own = owner(&**store, &root).await?.as_ref() == Some(&user.id);
    is_own.then_some(session).ok_or_else(|| unknown(id))
}

/// Checks that `user` may write in the session, which becomes theirs if it is new.
pub(crate) async fn claim(store: &Arc<dyn Store>, id: &str, user: &User) -> Result<(), Refusal> {
    Session::check_id(id)?;
    let is_admin = user.has_role(ADMIN);
    let mut owned_by = owner(&**store, id).await?;
    if owned_by.is_none() && store.session(id).await?.is_none() {
        if id.contains(':') && !is_admin {
            let why = "an id with a colon is kept for chat channels and sub-agents: use another";
            return Err(Refusal::new(400, why));
        }
        // Those ids get no owner here, so that nobody can claim one before its channel does.
        if id.contains(':')
            || store
                .swap_state(&space(id), OWNER, None, Some(&user.id))
                .await?
        {
            return Ok(());
        }
        owned_by = owner(&**store, id).await?;
    }
    match owned_by {
        Some(owner) if owner == user.id => Ok(()),
        Some(owner) if is_admin => {
            store
                .swap_state(&shared_with_admins(&owner), id, None, Some(""))
                .await?;
            Ok(())
        }
        None if is_admin => Ok(()),
        _ => Err(unknown(id)),
    }
}

/// Makes `user` the owner of a new session whose id the server chose.
pub(crate) async fn assign(store: &dyn Store, id: &str, user: &User) -> Result<(), Refusal> {
    let is_new = store
        .swap_state(&space(id), OWNER, None, Some(&user.id))
        .await?;
    is_new.then_some(()).ok_or_else(|| unknown(id))
}
