//! Keeps the secrets in an extension's settings off screens, without losing them in an edit.

use serde_json::{Map, Value};

const MASK: &str = "********";
/// How a word in the name of a secret ends.
const SECRET_ENDINGS: [&str; 11] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "auth",
    "authorization",
    "credential",
    "cookie",
    "webhook",
];
const SECRET_WORDS: [&str; 3] = ["pat", "pass", "pwd"];
/// A name that ends in one of these only says where the secret is.
const POINTERS: [&str; 3] = ["env", "file", "path"];

fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let is_secret = |word: &&str| {
        let singular = word.trim_end_matches('s');
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| singular.ends_with(end))
    };
    words.iter().any(is_secret) && !words.last().is_some_and(|last| POINTERS.contains(last))
}

/// True for an address with a password or a key, for `--token=…`, or `Authorization: …`.
fn holds_a_secret(text: &str) -> bool {
    let authority = text
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next());
    let login = authority.and_then(|authority| authority.rsplit_once('@'));
    let is_named = |part: &str| {
        let name = part.split_once(['=', ':']).map(|(name, _)| name);
        name.is_some_and(|name| !name.contains(' ') && names_a_secret(name))
    };
    login.is_some_and(|(login, _)| login.contains(':')) || text.split(['?', '&']).any(is_named)
}

/// `table`, with a mask in the place of each text that is or holds a secret. Those are the texts
/// under the extension's `declared` keys, in which `*` is any name or index, and any that look it.
pub(super) fn masked(table: &Map<String, Value>, declared: &[Vec<String>]) -> Map<String, Value> {
    let mut shown = fields(table, false);
    for (name, value) in &mut shown {
        for key in declared {
            mask_declared(name, value, key);
        }
    }
    shown
}

/// Masks what `key` leads to, if it begins with the `name` that `value` has.
fn mask_declared(name: &str, value: &mut Value, key: &[String]) {
    let rest = match key {
        // Such a key holds the name of a variable.
        [last] if last.ends_with("_env") => return,
        [first, rest @ ..] if first == "*" || first == name => rest,
        [] => key,
        _ => return,
    };
    match value {
        Value::Object(table) => {
            for (name, inner) in table {
                mask_declared(name, inner, rest);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                mask_declared(&index.to_string(), item, rest);
            }
        }
        _ if rest.is_empty() => *value = mask(value, true),
        _ => {}
    }
}

fn fields(table: &Map<String, Value>, are_secret: bool) -> Map<String, Value> {
    let field = |(key, value): (&String, &Value)| {
        let shown = match value {
            Value::Object(inner) => fields(inner, key == "headers").into(),
            _ => mask(value, are_secret || names_a_secret(key)),
        };
        (key.clone(), shown)
    };
    table.iter().map(field).collect()
}

fn mask(value: &Value, is_secret: bool) -> Value {
    let is_variable =
        |text: &str| text.contains("${") && text.ends_with('}') && !text.contains(":-");
    match value {
        Value::String(text) if text.is_empty() => value.clone(),
        Value::String(text) if is_secret && !is_variable(text) || holds_a_secret(text) => {
            MASK.into()
        }
        Value::Object(table) => fields(table, false).into(),
        Value::Array(items) => {
            let before = [&Value::Null].into_iter().chain(items).map(Value::as_str);
            let is_its_flag =
                |text: &str| text.starts_with('-') && !text.contains('=') && names_a_secret(text);
            let item = |(item, before): (_, Option<_>)| {
                mask(item, is_secret || before.is_some_and(is_its_flag))
            };
            items.iter().zip(before).map(item).collect()
        }
        _ => value.clone(),
    }
}

/// Puts `old`'s secret wherever `table` still has the mask that `shown` has.
pub(super) fn unmask(
    table: &mut Map<String, Value>,
    shown: &Map<String, Value>,
    old: &Map<String, Value>,
) -> Result<(), String> {
    let shown = Value::from(shown.clone());
    let old = Value::from(old.clone());
    table
        .iter_mut()
        .try_for_each(|(key, value)| restore(key, value, &shown[key], &old[key]))
}

fn restore(key: &str, value: &mut Value, shown: &Value, old: &Value) -> Result<(), String> {
    match value {
        Value::String(text) if text == MASK && shown == MASK => value.clone_from(old),
        Value::String(text) if text == MASK => {
            return Err(format!(
                "`{key}` has a mask where no secret was: type its value again"
            ));
        }
        Value::Object(table) => {
            for (key, value) in table {
                restore(key, value, &shown[key], &old[key])?;
            }
        }
        Value::Array(items) => {
            // Once an item is added or removed, a position no longer tells which secret it was.
            let has_moved = shown
                .as_array()
                .is_none_or(|shown| shown.len() != items.len());
            let shown = if has_moved { &Value::Null } else { shown };
            for (at, item) in items.iter_mut().enumerate() {
                restore(key, item, &shown[at], &old[at])?;
            }
        }
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn table(value: Value) -> Map<String, Value> {
        value.as_object().cloned().unwrap()
    }

    #[test]
    fn secrets_are_masked_wherever_they_stand_and_come_back_unchanged() {
        let real = table(json!({
            "access_token": "S3", "apiKey": "S3", "tokens": ["S3"], "oauth": { "client_secret": "S3" },
            "env": { "GITHUB_PAT": "S3" }, "headers": { "X-Mine": "S3", "X-Other": "${V:-S3}" },
            "url": "https://example.com/mcp?api_key=S3", "database": "postgres://ann:S3@db/x",
            "args": ["--api-key", "S3", "--token=S3", "Authorization: Bearer S3", "serve"],
        }));
        let mut shown = masked(&real, &[]);
        assert!(!json!(shown).to_string().contains("S3"), "{shown:?}");
        assert_eq!(
            shown["args"],
            json!(["--api-key", MASK, MASK, MASK, "serve"])
        );
        unmask(&mut shown, &masked(&real, &[]), &real).unwrap();
        assert_eq!(shown, real);

        let mut moved = table(json!({ "args": ["--api-key", MASK, MASK] }));
        let refused = unmask(&mut moved, &masked(&real, &[]), &real);
        assert!(refused.unwrap_err().contains("`args`"));
    }

    #[test]
    fn a_declared_key_is_masked_whatever_its_name() {
        let keys = ["pin", "sites.*.code", "ring", "pin_env"];
        let keys = keys.map(|key| key.split('.').map(String::from).collect());
        let with = |secret: &str| {
            table(json!({
                "pin": secret, "sites": [{ "code": secret, "name": "a" }], "ring": { "a": [secret] },
                "pin_env": "PIN", "code": "plain",
            }))
        };
        let mut shown = masked(&with("S3"), &keys);
        assert_eq!(shown, with(MASK));
        unmask(&mut shown, &with(MASK), &with("S3")).unwrap();
        assert_eq!(shown, with("S3"));
    }

    #[test]
    fn other_settings_are_shown() {
        let plain = table(json!({
            "api_key_env": "MY_KEY", "key_file": "a.pem", "max_tokens": 5, "keywords": ["hi"],
            "auth": { "type": "bearer", "env": "T" }, "headers": { "X-Key": "Bearer ${KEY}" },
            "url": "https://ann@example.com:8/a?b=c", "instructions": "Mind the key: be brief.",
            "deny": ["read_file(**/*.key)"],
        }));
        assert_eq!(masked(&plain, &[]), plain);
    }
}
