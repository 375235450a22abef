use crate::support::*;

fn start(index: u64, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn piece(index: u64, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(index: u64) -> Value {
    json!({ "type": "content_block_stop", "index": index })
}

fn end(reason: &str, usage: Value) -> Value {
    json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage })
}

fn stream(events: Value) -> Reply {
    Reply::raw(named_events(events))
}

async fn read(reply: Reply) -> Result<Answer, ModelError> {
    read_as(Api::Anthropic, reply).await
}

#[tokio::test]
async fn signed_thinking_goes_back_in_its_place() {
    let reply = Reply::reasoning("one")
        .and_text("So.")
        .and_call("look", "{}")
        .and_reasoning("")
        .and_call("list", "");
    let (messages, refusals) = sent_after(Api::Anthropic, reply).await;
    let blocks = messages[1]["content"].as_array().unwrap();
    let kinds: Vec<_> = blocks.iter().map(|block| &block["type"]).collect();
    assert_eq!(
        kinds,
        ["thinking", "text", "tool_use", "thinking", "tool_use"]
    );
    assert_eq!(
        [&blocks[0]["thinking"], &blocks[3]["thinking"]],
        ["one", ""]
    );
    assert_eq!(refusals, [""; 0]);
}

#[tokio::test]
async fn thinking_cut_off_before_its_signature_is_left_out() {
    let reply = Reply::text("So.")
        .and_reasoning("cut")
        .finish_reason("length");
    let answer = read(reply.clone()).await.unwrap();
    assert_eq!(
        (answer.thinking.as_str(), answer.signature, answer.cut),
        ("cut", None, Some(Cut::Length))
    );
    let (messages, refusals) = sent_after(Api::Anthropic, reply).await;
    assert_eq!(
        messages[1]["content"],
        json!([{ "type": "text", "text": "So." }])
    );
    assert_eq!(refusals, [""; 0]);
}

#[tokio::test]
async fn a_signature_covers_its_own_block_alone_and_redacted_thinking_goes_back() {
    let redacted = json!({ "type": "redacted_thinking", "data": "abc" });
    let reply = stream(json!([
        start(0, json!({ "type": "thinking", "thinking": "unsigned" })),
        stop(0),
        start(1, json!({ "type": "thinking" })),
        piece(1, json!({ "thinking": "signed" })),
        piece(1, json!({ "signature": "s" })),
        piece(1, json!({ "signature": "ig" })),
        stop(1),
        start(2, redacted.clone()),
        stop(2),
        start(3, json!({ "type": "text", "text": "So." })),
        stop(3),
        end("end_turn", Value::Null),
    ]));
    let expected = json!([{ "type": "thinking", "thinking": "signed", "signature": "sig" }, redacted, { "type": "text", "text": "So." }]);
    assert_eq!(
        sent_after(Api::Anthropic, reply).await.0[1]["content"],
        expected
    );
}

#[tokio::test]
async fn altered_thinking_and_another_claude_models_are_left_out() {
    let server = MockServer::answering(|_| Reply::reasoning("a thought").and_call("look", "{}"));
    let mut history = vec![Message::user("hi")];
    step(
        &model(Api::Anthropic, &server, "claude-opus-5"),
        &mut history,
    )
    .await;
    ask(
        &model(Api::Anthropic, &server, "claude-sonnet-5"),
        request(history.clone()),
    )
    .await
    .unwrap();
    for signature in [
        None,
        Some(Opaque::new("elsewhere", json!({ "signature": "s" }))),
    ] {
        let mut parts = history[1].parts().to_vec();
        parts[0] = Part::Thinking {
            text: "a thought".into(),
            signature,
        };
        history[1] = Message::new(Role::Assistant, parts);
        ask(
            &model(Api::Anthropic, &server, "claude-opus-5"),
            request(history.clone()),
        )
        .await
        .unwrap();
    }
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !request.body.to_string().contains("a thought"))
    );
}

#[tokio::test]
async fn cumulative_counts_are_never_summed() {
    let first = json!({ "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1 });
    let mut expected = usage(10, 7, Some(60)).unwrap();
    expected.cache_write = Some(30);
    for last in [
        json!({ "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 7 }),
        json!({ "input_tokens": null, "output_tokens": 7 }),
        json!({ "input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 7 }),
    ] {
        let reply = stream(json!([
            { "type": "message_start", "message": { "usage": first } },
            { "type": "message_delta", "delta": { "stop_reason": null }, "usage": { "output_tokens": 4 } },
            end("end_turn", last),
        ]));
        assert_eq!(read(reply).await.unwrap().usage, Some(expected));
    }
}

#[tokio::test]
async fn an_overloaded_event_after_text_is_retryable_like_a_529() {
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    for event in [named_events(json!([overloaded])), event(overloaded)] {
        let error = read(Reply::text("so far").and_raw(event))
            .await
            .unwrap_err();
        assert!(
            error.kind == Kind::Overloaded && error.is_retryable(),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn anthropics_wording_decides_the_kind() {
    for (status, message, kind) in [
        (
            400,
            "prompt is too long: 210000 tokens > 200000 maximum",
            Kind::Overflow,
        ),
        (
            400,
            "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000",
            Kind::Overflow,
        ),
        (413, "Request exceeds the maximum size", Kind::Overflow),
        (400, "Your credit balance is too low", Kind::Quota),
        (
            400,
            "You have reached your specified API usage limits.",
            Kind::Quota,
        ),
        (402, "no", Kind::Quota),
        (403, "no", Kind::Auth),
        (404, "model: small", Kind::NotFound),
    ] {
        for reply in [
            Reply::error(status, message),
            Reply::default().and_error(status, message),
        ] {
            assert_eq!(read(reply).await.unwrap_err().kind, kind, "{message}");
        }
    }
}

#[tokio::test]
async fn overlapping_calls_are_joined_by_index_and_unknown_blocks_are_passed_over() {
    let call = |id| json!({ "type": "tool_use", "id": id, "name": id });
    let json = |index, text| {
        piece(
            index,
            json!({ "type": "input_json_delta", "partial_json": text }),
        )
    };
    let reply = stream(json!([
        start(0, call("a")), start(1, call("b")), start(2, json!({ "type": "server_tool_use" })),
        json(1, "{\"n\":"), json(0, "{\"n\":"), json(2, "{}"), json(0, "1}"), json(1, "2}"),
        { "type": "a_new_event" }, stop(1),
        start(3, json!({ "type": "tool_use", "id": "c", "name": "c", "input": { "n": 3 } })),
        start(4, call("d")), stop(0), stop(3),
        end("end_turn", Value::Null),
    ]));
    assert_eq!(
        read(reply).await.unwrap().brief_calls(),
        [r#"a {"n":1}"#, r#"b {"n":2}"#, r#"c {"n":3}"#, "d {}"]
    );
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let call = json!({ "type": "tool_use", "id": "a", "name": "write", "input": { "path": "a" } });
    let message = json!({
        "content": [{ "type": "thinking", "thinking": "hm", "signature": "s" }, { "type": "text", "text": "So." }, call, call],
        "stop_reason": "max_tokens", "usage": { "input_tokens": 5, "output_tokens": 2 },
    });
    let answer = read(Reply::status(200, message.to_string())).await.unwrap();
    assert_eq!(
        (answer.thinking.as_str(), answer.text.as_str(), answer.usage),
        ("hm", "So.", usage(5, 2, None))
    );
    // The last looks whole only because the server closed it up.
    assert_eq!(answer.brief_calls(), [r#"write {"path":"a"}"#, "write!"]);
    assert!(answer.signature.is_some());
}
