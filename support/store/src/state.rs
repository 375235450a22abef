//! Extensions' stored values, as either database has them.

use serde::de::IgnoredAny;
use tenon_core::{
    Scope,
    store::{Damage, Space},
};

pub(crate) fn space(scope: &str, owner: String, extension: String) -> Result<Space, String> {
    let mut scopes = [Scope::Session, Scope::User, Scope::Agent].into_iter();
    match scopes.find(|known| known.name() == scope) {
        Some(scope) => Ok(Space::new(scope, owner, extension)),
        None => Err(format!("it has state of the unknown scope `{scope}`")),
    }
}

/// What is wrong with a row of the table `state`: its scope, owner, extension, key and value.
pub(crate) fn damage(row: [&[u8]; 5]) -> Option<Damage> {
    let [scope, owner, extension, key, value] = row;
    // No extension has a slash in its name. Those rows are Tenon's own, and may be plain text.
    let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    if extension.contains(&b'/') || str::from_utf8(value).is_ok_and(is_json) {
        return None;
    }
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let space = space(&text(scope), text(owner), text(extension)).ok()?;
    let key = text(key);
    Some(Damage::State { space, key })
}
