//! The mock refuses in the Messages and Responses formats what their APIs refuse.

use crate::support::*;

/// Why `fields` are refused, on top of a valid request.
async fn refusal(route: &str, mut body: Value, fields: Value) -> Option<String> {
    body.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    let server = MockServer::script([Reply::text("ok")]);
    let request = tenon_http::client()
        .unwrap()
        .post(server.base_url() + route);
    let response = request
        .header("anthropic-version", "2023-06-01")
        .body(body.to_string())
        .send()
        .await
        .unwrap();
    assert_eq!(response.status() == 200, server.refusals().is_empty());
    server.refusals().pop()
}

async fn check(route: &str, valid: Value, cases: Vec<(Value, &str)>) {
    assert_eq!(refusal(route, valid.clone(), json!({})).await, None);
    for (fields, reason) in cases {
        let refusal = refusal(route, valid.clone(), fields.clone())
            .await
            .unwrap_or_default();
        assert!(refusal.contains(reason), "{fields}: {refusal:?}");
    }
}

#[tokio::test]
async fn invalid_messages_are_refused() {
    let text = json!({ "type": "text", "text": "hi" });
    let call = |id| json!({ "type": "tool_use", "id": id, "name": "f", "input": {} });
    let result = json!({ "type": "tool_result", "tool_use_id": "a", "content": "ok" });
    let turn = |said: Value, answered: Value| {
        json!({ "messages": [
        { "role": "user", "content": "hi" }, { "role": "assistant", "content": said }, { "role": "user", "content": answered },
    ] })
    };
    let marked = json!({ "type": "text", "text": "hi", "cache_control": { "type": "ephemeral" } });
    let mut valid = turn(json!([call("a")]), json!([result, text]));
    valid["model"] = "m".into();
    valid["max_tokens"] = 4096.into();
    let cases = vec![
        (
            turn(json!([call("a")]), json!([text, result])),
            "before other content",
        ),
        (
            turn(json!([call("a"), call("b")]), json!([result])),
            "have no result",
        ),
        (turn(json!([text]), json!([result])), "no call waiting"),
        (
            turn(json!([call("a"), call("a")]), json!([result, result])),
            "two calls",
        ),
        (
            turn(json!([call("functions.x:0")]), json!([])),
            "not a valid call id",
        ),
        (
            turn(json!([{ "type": "text", "text": " " }]), json!([text])),
            "text block is empty",
        ),
        (turn(json!([]), json!([text])), "missing or empty"),
        (
            turn(
                json!([{ "type": "thinking", "thinking": "hm", "signature": "" }, text]),
                json!([text]),
            ),
            "signature is invalid",
        ),
        (
            turn(
                json!([{ "type": "redacted_thinking", "data": "x" }]),
                json!([text]),
            ),
            "last block is thinking",
        ),
        (
            turn(
                json!([call("a")]),
                json!([{ "type": "tool_result", "tool_use_id": "a", "is_error": true }]),
            ),
            "error's content",
        ),
        (
            json!({ "messages": [{ "role": "user", "content": "hi" }, { "role": "assistant", "content": "hi" }] }),
            "last message",
        ),
        (
            json!({ "messages": [{ "role": "system", "content": "hi" }] }),
            "roles",
        ),
        (json!({ "system": vec![marked; 5] }), "more than four"),
        (json!({ "max_tokens": null }), "`max_tokens`"),
        (
            json!({ "stream_options": {} }),
            "`stream_options` is unknown",
        ),
        (
            json!({ "tools": [{ "name": "f", "input_schema": { "type": "object", "anyOf": [] } }] }),
            "plain object",
        ),
        (
            json!({ "thinking": { "type": "enabled", "budget_tokens": 4096 } }),
            "`budget_tokens`",
        ),
        (
            json!({ "thinking": { "type": "enabled", "budget_tokens": 1024 } }),
            "does not start with it",
        ),
        (
            json!({ "thinking": { "type": "adaptive" }, "temperature": 0.5 }),
            "`temperature`",
        ),
        (
            json!({ "thinking": { "type": "adaptive", "block_binding": {} } }),
            "beta header",
        ),
        (
            json!({ "output_config": { "format": { "schema": { "type": "object" } } } }),
            "not closed",
        ),
        (
            json!({ "output_config": { "format": { "schema": { "type": "integer", "minimum": 0 } } } }),
            "`minimum`",
        ),
    ];
    check("/messages", valid, cases).await;
}

#[tokio::test]
async fn invalid_input_is_refused() {
    let user = json!({ "role": "user", "content": "hi" });
    let call = |id: &str| json!({ "type": "function_call", "call_id": id, "name": "f", "arguments": "{}" });
    let output = json!({ "type": "function_call_output", "call_id": "a", "output": "ok" });
    let reasoning = |encrypted: Value| json!({ "type": "reasoning", "id": "r", "summary": [], "encrypted_content": encrypted });
    let valid = json!({ "model": "m", "input": [user, call("a"), output] });
    let cases = vec![
        (json!({ "input": [user, call("a")] }), "have no result"),
        (json!({ "input": [user, output] }), "no call waiting"),
        (
            json!({ "input": [user, call("a"), output, call("a"), output] }),
            "two calls",
        ),
        (
            json!({ "input": [user, call(&"x".repeat(65))] }),
            "not a valid call id",
        ),
        (
            json!({ "input": [user, reasoning(Value::Null), call("a"), output] }),
            "not stored",
        ),
        (
            json!({ "input": [user, reasoning("forged".into()), call("a"), output] }),
            "cannot be verified",
        ),
        (
            json!({ "input": [{ "type": "item_reference", "id": "r" }] }),
            "not stored",
        ),
        (
            json!({ "input": [{ "role": "assistant", "content": [{ "type": "input_text", "text": "hi" }] }] }),
            "`output_text`",
        ),
        (json!({ "input": [] }), "missing or empty"),
        (json!({ "max_output_tokens": 9 }), "under 16"),
        (json!({ "max_tokens": 99 }), "`max_tokens` is unknown"),
        (
            json!({ "tools": [{ "type": "function", "function": { "name": "f" } }] }),
            "tool name",
        ),
    ];
    check("/responses", valid, cases).await;
}

#[tokio::test]
async fn a_chat_delta_is_not_served_in_another_format() {
    let error = read_as(Api::Anthropic, deltas(json!([{ "content": "hi" }])))
        .await
        .unwrap_err();
    assert!(
        error.message.contains("for Chat Completions only"),
        "{error}"
    );
}
