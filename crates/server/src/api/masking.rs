//! Keeps the secrets in an extension's settings off screens, without losing them in an edit.

use std::collections::HashMap;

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
/// Lists under these names say what to look for, so `password=*` in one is no secret.
const RULE_LISTS: [&str; 5] = ["allow", "ask", "deny", "patterns", "rules"];

fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let is_secret = |word: &&str| {
        let singular = word.trim_end_matches('s');
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| singular.ends_with(end))
    };
    words.iter().any(is_secret) && !words.last().is_some_and(|last| POINTERS.contains(last))
}

/// True for an address with a password, unless that is a wildcard.
fn holds_a_login(text: &str) -> bool {
    let authority = text
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next());
    let login = authority.and_then(|authority| authority.rsplit_once('@'));
    let password = login.and_then(|(login, _)| login.split_once(':'));
    password.is_some_and(|(_, password)| !is_pattern(password))
}

/// True for `*`, `.+`, `\S+` or `[^ ]*`, which stand for any secret and are none.
fn is_pattern(text: &str) -> bool {
    let text = text.trim_matches(['(', ')', ' ']);
    let is_class = text.starts_with(['\\', '[']) && text.ends_with(['*', '+', '}']);
    is_class || text.chars().all(|c| "*.+?…".contains(c))
}

/// True for an address with a password or a key, for `--token=…`, or `Authorization: …`.
fn holds_a_secret(text: &str) -> bool {
    let is_named = |part: &str| {
        part.split_once(['=', ':']).is_some_and(|(name, value)| {
            !name.contains(' ') && names_a_secret(name) && !is_pattern(value)
        })
    };
    holds_a_login(text) || text.split(['?', '&']).any(is_named)
}

/// `table`, with a mask in the place of each text that is or holds a secret. Those are the texts
/// under the extension's `declared` keys, in which `*` is any name or index, and any that look it.
pub(super) fn masked(table: &Map<String, Value>, declared: &[Vec<String>]) -> Map<String, Value> {
    let mut shown = fields(table, false);
    for (name, value) in &mut shown {
        for key in declared {
            mask_declared(name, value, key);
        }
        number_in_lists(value);
    }
    shown
}

/// Where a list has several masks, numbers them, so that each keeps its secret when it is moved.
fn number_in_lists(value: &mut Value) {
    match value {
        Value::Object(table) => table.values_mut().for_each(number_in_lists),
        Value::Array(_) => {
            let mut masks = texts_in(value);
            masks.retain(|text| **text == MASK);
            if masks.len() > 1 {
                for (number, mask) in (1..).zip(masks) {
                    *mask = format!("{MASK}{number}");
                }
            }
        }
        _ => {}
    }
}

fn texts_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts_in).collect(),
        Value::Object(table) => table.values_mut().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

fn is_mask(text: &str) -> bool {
    text.trim_end_matches(|c: char| c.is_ascii_digit()) == MASK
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
            Value::Array(rules) if RULE_LISTS.contains(&key.as_str()) => {
                rules.iter().map(mask_rule).collect()
            }
            _ => mask(value, are_secret || names_a_secret(key)),
        };
        (key.clone(), shown)
    };
    table.iter().map(field).collect()
}

fn mask_rule(rule: &Value) -> Value {
    match rule {
        Value::String(text) if !holds_a_login(text) => rule.clone(),
        _ => mask(rule, false),
    }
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
    if let Value::Object(table) = value {
        return table
            .iter_mut()
            .try_for_each(|(key, value)| restore(key, value, &shown[key], &old[key]));
    }
    let mut shown = shown.clone();
    let mut old = old.clone();
    // The two have the same shape. In a list, a mask may have gone to any other place.
    let pairs = texts_in(&mut shown).into_iter().zip(texts_in(&mut old));
    let secrets: HashMap<_, _> = pairs.map(|(mask, secret)| (&*mask, &*secret)).collect();
    for text in texts_in(value).into_iter().filter(|text| is_mask(text)) {
        let unknown = || format!("`{key}` has a mask where no secret was: type its value again");
        text.clone_from(secrets.get(&*text).ok_or_else(unknown)?);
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
        let args = json!(["--api-key", "********1", "********2", "********3", "serve"]);
        assert_eq!(shown["args"], args);
        unmask(&mut shown, &masked(&real, &[]), &real).unwrap();
        assert_eq!(shown, real);

        let mut moved = table(json!({ "args": ["--api-key", MASK, MASK] }));
        let refused = unmask(&mut moved, &masked(&real, &[]), &real);
        assert!(refused.unwrap_err().contains("`args`"));
    }

    #[test]
    fn a_mask_that_is_moved_in_its_list_keeps_its_own_secret() {
        let real = table(json!({
            "args": ["--read-token", "R", "--admin-token", "A"],
            "sites": [{ "name": "a", "token": "1" }, { "name": "b", "token": "2" }],
        }));
        let shown = masked(&real, &[]);
        let mut edited = table(json!({
            "args": ["-v", "--admin-token", shown["args"][3], "--read-token", shown["args"][1]],
            "sites": [shown["sites"][1]],
        }));
        unmask(&mut edited, &shown, &real).unwrap();
        let expected = json!({
            "args": ["-v", "--admin-token", "A", "--read-token", "R"],
            "sites": [{ "name": "b", "token": "2" }],
        });
        assert_eq!(edited, table(expected));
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
            "deny": ["read_file(**/*.key)", "bash(*password=*)", "web_fetch(https://*:*@*)"],
            "patterns": ["password=\\S+", "(?i)token:\\s*\\w{8}x"], "block": ["secret=.*", "token="],
        }));
        assert_eq!(masked(&plain, &[]), plain);
    }
}
