use futures_util::StreamExt;

use crate::support::*;

fn hi() -> String {
    delta(json!({ "content": "hi" }))
}

fn counts() -> String {
    event(json!({ "choices": [], "usage": { "prompt_tokens": 5, "completion_tokens": 2 } }))
}

#[tokio::test]
async fn every_split_of_the_bytes_gives_the_same_answer() {
    let stream = [
        "\u{feff}: hello\n\n",
        &delta(json!({ "content": "<think>想</think>你🙂" })),
        "event: ping\ndata: alive\n\n",
        "data:{\"choices\":\ndata: [{\"delta\":{\"content\":\"\\u597d\\n\"}}]}\n\n",
        &counts(),
        DONE,
    ]
    .concat();
    let expected = Answer {
        text: "你🙂好\n".into(),
        thinking: "想".into(),
        usage: usage(5, 2, None),
        ..Answer::default()
    };
    for line_end in ["\n", "\r\n", "\r"] {
        let bytes = stream.replace('\n', line_end).into_bytes();
        let mut replies: Vec<_> = (0..bytes.len())
            .map(|at| packets([&bytes[..at], &bytes[at..]]))
            .collect();
        replies.push(packets(bytes.chunks(1)));
        let server = MockServer::script(replies);
        let model = builder(&server).build().unwrap();
        for at in 0..=bytes.len() {
            assert_eq!(
                ask(&model, hello()).await.unwrap(),
                expected,
                "split at {at}"
            );
        }
    }
}

#[tokio::test]
async fn events_after_a_long_page_of_something_else_fail_wherever_it_is_split() {
    let body = ["x".repeat(17_000), "\n".into(), hi(), DONE.into()].concat();
    for at in [16_000, 16_500] {
        let (head, tail) = body.as_bytes().split_at(at);
        let error = read(packets([head, tail])).await.unwrap_err();
        assert_eq!(error.kind, Kind::Protocol, "split at {at}");
    }
}

#[tokio::test]
async fn empty_and_null_fields_are_read_past_and_usage_is_kept() {
    let nulls = json!({ "role": null, "content": null, "tool_calls": null, "reasoning": null, "refusal": null, "reasoning_details": null });
    let stream = [
        event(json!({ "choices": [], "prompt_filter_results": [{}] })),
        event(json!({ "choices": null, "usage": null, "error": null })),
        event(json!({ "choices": [null, { "delta": null, "finish_reason": "" }], "error": {} })),
        delta(nulls),
        delta(
            json!({ "tool_calls": [null, { "index": null, "id": null, "type": null, "function": null }] }),
        ),
        "data:\n\n".into(),
        hi(),
        finish("stop"),
        counts(),
        event(json!({ "choices": [], "usage": { "prompt_tokens": null } })),
        DONE.into(),
    ];
    let answer = read(Reply::raw(stream.concat())).await.unwrap();
    assert_eq!(
        answer,
        Answer {
            text: "hi".into(),
            usage: usage(5, 2, None),
            ..Answer::default()
        }
    );
}

#[tokio::test]
async fn cached_tokens_are_counted_apart_and_what_is_missing_is_unknown() {
    let mut written = usage(10, 7, Some(60));
    written.as_mut().unwrap().cache_write = Some(30);
    let mut only_input = Usage::default();
    only_input.input = Some(100);
    let cases = [
        (
            json!({ "prompt_tokens_details": { "cached_tokens": 60 } }),
            usage(40, 7, Some(60)),
        ),
        (
            json!({ "prompt_cache_hit_tokens": 60, "prompt_tokens_details": { "cached_tokens": 60 } }),
            usage(40, 7, Some(60)),
        ),
        (json!({ "cached_tokens": 60 }), usage(40, 7, Some(60))),
        (
            json!({ "prompt_tokens_details": { "cached_tokens": 60, "cache_write_tokens": 30 } }),
            written,
        ),
        (
            json!({ "prompt_tokens_details": null, "total_tokens": 150 }),
            usage(100, 50, None),
        ),
        (json!({ "completion_tokens": null }), Some(only_input)),
        (json!({ "prompt_tokens": 0, "completion_tokens": 0 }), None),
    ];
    for (changes, expected) in cases {
        let mut usage = json!({ "prompt_tokens": 100, "completion_tokens": 7 });
        usage
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        for chunk in [
            json!({ "usage": usage }),
            json!({ "choices": [{ "usage": usage }] }),
        ] {
            let answer = read(Reply::text("hi").and_raw(event(chunk))).await.unwrap();
            assert_eq!(answer.usage, expected, "{usage}");
        }
    }
}

#[tokio::test]
async fn a_finish_reason_or_the_end_marker_is_enough() {
    let stop = hi() + &finish("stop");
    for reply in [
        Reply::raw(hi() + DONE),
        Reply::raw(hi() + "data: [DONE]"),
        Reply::raw(hi() + DONE + "data: junk\n\n"),
        Reply::raw(hi() + DONE).and_hang(),
        Reply::raw(stop.clone()),
        Reply::raw(stop.trim_end()),
        Reply::raw(stop.replace("\n\n", "\n")),
        Reply::raw(stop.clone() + "data: {\"usa"),
        Reply::raw(stop.clone()).and_disconnect(),
        Reply::raw(stop.clone()).and_hang(),
    ] {
        let server = MockServer::script([reply.clone()]);
        let model = builder(&server)
            .idle_timeout(Duration::from_secs(1))
            .build()
            .unwrap();
        assert_eq!(
            ask(&model, hello()).await.map(|answer| answer.text),
            Ok("hi".into()),
            "{reply:?}"
        );
    }
}

#[tokio::test]
async fn a_stream_that_just_stops_is_a_retryable_failure() {
    for (reply, kind) in [
        (Reply::raw(""), Kind::Incomplete),
        (Reply::raw(": waiting\n\n"), Kind::Incomplete),
        (Reply::raw(hi()), Kind::Incomplete),
        (Reply::raw(hi() + &counts()), Kind::Incomplete),
        (Reply::raw(hi() + "data: {\"choi"), Kind::Incomplete),
        (Reply::raw(hi() + "data: [DO"), Kind::Incomplete),
        (Reply::status(200, "{\"choices\":["), Kind::Incomplete),
        (Reply::call("f", "{}").and_disconnect(), Kind::Network),
    ] {
        let error = read(reply).await.unwrap_err();
        assert!(error.kind == kind && error.is_retryable(), "{error:?}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let call = json!({ "function": { "name": "f", "arguments": "" } });
    let body = json!({
        "choices": [{ "message": { "content": "hi", "reasoning_content": "hm", "tool_calls": [call, call] } }],
        "usage": { "prompt_tokens": 5, "completion_tokens": 2 },
    });
    let pretty = format!("\n\n{body:#}");
    for reply in [
        Reply::status(200, body.to_string()),
        packets(pretty.as_bytes().chunks(1)),
        packets(format!("\n\u{feff}\r\n{body}").as_bytes().chunks(2)),
        Reply::raw(event(body) + DONE),
    ] {
        let answer = read(reply).await.unwrap();
        assert_eq!(
            (answer.text.as_str(), answer.thinking.as_str()),
            ("hi", "hm")
        );
        assert_eq!(answer.brief_calls(), ["f {}", "f {}"]);
        assert_eq!(answer.usage, usage(5, 2, None));
    }
}

#[tokio::test]
async fn content_in_parts_is_text() {
    let reply = deltas(json!([{ "content": [{ "type": "text", "text": "a" }] }, { "content": 1 }]));
    assert_eq!(read(reply).await.unwrap().text, "a1");
}

#[tokio::test]
async fn text_arrives_before_the_reply_ends() {
    let server = MockServer::script([Reply::text("early").and_hang()]);
    let mut stream = builder(&server).build().unwrap().stream(hello());
    assert_eq!(stream.next().await, Some(Ok(Delta::Text("early".into()))));
}

#[tokio::test]
async fn requests_share_a_connection() {
    let server = MockServer::answering(|_| Reply::text("hi").usage(1, 1));
    let model = builder(&server).build().unwrap();
    for _ in 0..20 {
        ask(&model, hello()).await.unwrap();
    }
    // A busy machine may lose a few.
    assert!(server.connections() < 10, "{}", server.connections());
}

#[tokio::test]
async fn a_chunk_that_starts_and_ends_like_the_last_is_still_read_whole() {
    let wrapped = |inside: &str| {
        format!("data: {{\"choices\":[{{\"delta\":{{\"content\":{inside}}}}}]}}\n\n")
    };
    let insides = [
        r#""a""#,
        r#""\u597d\"""#,
        r#""b","reasoning":"why""#,
        "null",
        "7",
        r#""c""#,
    ];
    let stream = insides.map(wrapped).concat() + &finish("stop") + DONE;
    let server = MockServer::script([Reply::raw(stream)]);
    let answer = ask(&builder(&server).build().unwrap(), hello()).await;
    let answer = answer.unwrap();
    assert_eq!(answer.text, "a好\"b7c");
    assert_eq!(answer.thinking, "why");
}

#[tokio::test]
async fn a_flood_of_deltas_keeps_its_order_and_its_failure() {
    let pieces = Vec::from_iter((0..20_000).map(|number| format!("{number} ")));
    let flood = || Reply::pieces(pieces.clone());
    let server = MockServer::script([flood().and_call("look", "{}"), flood().and_disconnect()]);
    let model = builder(&server).build().unwrap();
    let answer = ask(&model, hello()).await.unwrap();
    assert!(answer.text == pieces.concat());
    assert_eq!(answer.calls.len(), 1);
    ask(&model, hello()).await.unwrap_err();
}
