//! Compares an actual value with the expected one.

use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Such as `reply.args.command`.
    pub key: String,
    /// Null for nothing.
    pub expected: Value,
    pub actual: Value,
}

pub fn differences(key: &str, expected: &Value, actual: &Value) -> Vec<Difference> {
    let child_key = |part: &dyn std::fmt::Display| format!("{key}.{part}");
    let is_match = match (expected, actual) {
        (Value::Object(matcher), Value::String(text)) if matcher.keys().eq(["contains"]) => matcher
            ["contains"]
            .as_str()
            .is_some_and(|part| text.contains(part)),
        // A tool's result may be written as its content alone.
        (_, Value::Object(result))
            if result.keys().eq(["content", "is_error"])
                && !expected.is_null()
                && expected.get("is_error").is_none() =>
        {
            let mut whole = match expected.get("content") {
                Some(_) => expected.clone(),
                None => json!({ "content": expected }),
            };
            whole["is_error"] = false.into();
            return differences(key, &whole, actual);
        }
        (Value::Object(wanted), Value::Object(got)) => {
            let extra = got.keys().filter(|key| !wanted.contains_key(*key));
            let each = wanted.keys().chain(extra);
            let each =
                each.flat_map(|key| differences(&child_key(key), &expected[key], &actual[key]));
            return each.collect();
        }
        (Value::Array(wanted), Value::Array(got)) => {
            let each = 0..wanted.len().max(got.len());
            return each
                .flat_map(|n| differences(&child_key(&n), &expected[n], &actual[n]))
                .collect();
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        // A reply's `omit: true` is read as an empty reason.
        (Value::Bool(true), Value::String(reason)) => {
            reason.is_empty() && key.rsplit_once('.').is_some_and(|(of, _)| of == "reply")
        }
        _ => expected == actual,
    };
    if is_match {
        return Vec::new();
    }
    vec![Difference {
        key: key.to_owned(),
        expected: expected.clone(),
        actual: actual.clone(),
    }]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(expected: Value, actual: Value) -> Vec<String> {
        let found = differences("reply", &expected, &actual).into_iter();
        found.map(|difference| difference.key).collect()
    }

    #[test]
    fn a_missing_a_changed_and_an_extra_key_all_differ() {
        let expected = json!({ "args": { "a": 1, "b": [1, 2], "c": 1.0 } });
        let actual = json!({ "args": { "b": [1, 3, 4], "c": 1 }, "last": true });
        assert_eq!(
            keys(expected, actual),
            [
                "reply.args.a",
                "reply.args.b.1",
                "reply.args.b.2",
                "reply.last"
            ]
        );
    }

    #[test]
    fn short_forms_match_only_what_they_stand_for() {
        let result = |is_error| json!({ "result": { "content": "hit", "is_error": is_error } });
        assert_eq!(keys(json!({ "result": "hit" }), result(false)), [""; 0]);
        assert_eq!(
            keys(json!({ "result": "hit" }), result(true)),
            ["reply.result.is_error"]
        );
        assert_eq!(
            keys(json!({ "omit": true }), json!({ "omit": "" })),
            [""; 0]
        );
        assert_eq!(
            keys(json!({ "omit": true }), json!({ "omit": "x" })),
            ["reply.omit"]
        );
        assert_eq!(keys(json!({ "contains": "力" }), json!("强力")), [""; 0]);
        assert_eq!(keys(json!({ "contains": "弱" }), json!("强力")), ["reply"]);
    }
}
