//! What holds in all three formats, and across them.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures_util::StreamExt;
use tenon_core::{
    Agent, Content,
    model::{ModelInfo, ModelStream},
};

use crate::support::*;

#[tokio::test]
async fn one_script_gives_the_same_answer_in_every_format() {
    let reply = Reply::reasoning("Let me ")
        .and_reasoning("想.")
        .and_text("On ")
        .and_text("it.\n")
        .and_call("look", json!({ "at": "你好" }))
        .and_call("list", "")
        .and_call("look", "{oops")
        .usage(100, 7)
        .cached(60, 30);
    let mut counts = usage(10, 7, Some(60)).unwrap();
    counts.cache_write = Some(30);
    for &api in Api::ALL {
        let answer = read_as(api, reply.clone()).await.unwrap();
        assert_eq!(
            (answer.thinking.as_str(), answer.text.as_str()),
            ("Let me 想.", "On it.\n"),
            "{api:?}"
        );
        assert_eq!(
            answer.brief_calls(),
            [r#"look {"at":"你好"}"#, "list {}", "look!"],
            "{api:?}"
        );
        assert_eq!(answer.calls[1].wire_id(), "call_1_2");
        assert_eq!((answer.usage, answer.cut), (Some(counts), None), "{api:?}");
    }
}

#[tokio::test]
async fn counts_that_were_not_given_are_unknown() {
    for &api in Api::ALL {
        for reply in [Reply::text("hi"), Reply::text("hi").usage(0, 0)] {
            assert_eq!(read_as(api, reply).await.unwrap().usage, None, "{api:?}");
        }
    }
}

#[tokio::test]
async fn a_reply_that_ends_inside_a_call_has_said_how_much_of_it_came() {
    for &api in Api::ALL {
        for length in [10, 50_000] {
            let call = Reply::call("look", "x".repeat(length));
            let server = MockServer::script([call.and_disconnect()]);
            let deltas = model(api, &server, "small").stream(hello());
            let deltas: Vec<_> = deltas.collect().await;
            let told = Ok(Delta::PartialCalls(length));
            assert!(deltas.contains(&told), "{api:?}: {deltas:?}");
        }
        // One that is cancelled gets no further delta.
        let call = Reply::call("look", "x".repeat(50_000));
        let server = MockServer::script([call.and_hang()]);
        let mut deltas = model(api, &server, "small").stream(hello());
        while deltas.next().await.unwrap().unwrap() != Delta::PartialCalls(50_000) {}
    }
}

#[tokio::test]
async fn a_call_that_is_cut_off_never_runs_and_leaves_a_valid_history() {
    for &api in Api::ALL {
        for arguments in ["", r#"{"at":"#] {
            let calls = Reply::call("list", "{}").and_call("look", arguments);
            let filtered = read_as(api, calls.clone().finish_reason("content_filter")).await;
            assert_eq!(filtered.unwrap_err().kind, Kind::Refused);
            let reply = calls.finish_reason("length");
            let answer = read_as(api, reply.clone()).await.unwrap();
            assert_eq!(answer.brief_calls(), ["list {}", "look!"], "{api:?}");
            assert!(
                answer.calls[1]
                    .malformed
                    .as_ref()
                    .unwrap()
                    .contains("cut off")
            );
            assert_eq!(answer.cut, Some(Cut::Length));
            assert_eq!(sent_after(api, reply).await.1, [""; 0]);
        }
    }
}

#[tokio::test]
async fn an_error_in_the_stream_is_of_the_same_kind_as_its_status() {
    for &api in Api::ALL {
        for (status, kind) in [
            (529, Kind::Overloaded),
            (429, Kind::RateLimit),
            (500, Kind::Server),
            (400, Kind::InvalidRequest),
        ] {
            let late = Reply::text("so far")
                .and_call("look", "{}")
                .and_error(status, "boom");
            for reply in [
                Reply::error(status, "boom"),
                Reply::default().and_error(status, "boom"),
                late,
            ] {
                let error = read_as(api, reply).await.unwrap_err();
                assert_eq!(error.kind, kind, "{api:?} {error}");
                assert!(
                    error.message.starts_with("model `main`: ") && error.message.contains("boom")
                );
            }
        }
    }
}

#[tokio::test]
async fn what_is_no_reply_is_never_an_empty_success() {
    for &api in Api::ALL {
        for (reply, kind) in [
            (Reply::raw(""), Kind::Incomplete),
            (Reply::raw(": ping\n\n"), Kind::Incomplete),
            (Reply::text("so far").and_disconnect(), Kind::Network),
            (Reply::status(200, "<title>Sign in</title>"), Kind::Protocol),
            (Reply::status(200, "{}"), Kind::Protocol),
            (Reply::raw("data: boom\n\n"), Kind::Protocol),
            (
                Reply::status(200, r#"{"error":{"message":"boom"}}"#),
                Kind::Server,
            ),
            (
                Reply::text("so far").and_raw("data: {\"error\":{\"message\":\"boom\"}}\n\n"),
                Kind::Server,
            ),
        ] {
            assert_eq!(
                read_as(api, reply.clone()).await.unwrap_err().kind,
                kind,
                "{api:?} {reply:?}"
            );
        }
    }
    for api in [Api::Anthropic, Api::Responses] {
        let other_format = Reply::raw(delta(json!({ "content": "hi" })) + DONE);
        assert_eq!(
            read_as(api, other_format).await.unwrap_err().kind,
            Kind::Protocol
        );
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_is_whole_or_a_retryable_failure() {
    let recordings: [(Api, &[u8]); 2] = [
        (
            Api::Anthropic,
            include_bytes!("recordings/ollama-messages-text.sse"),
        ),
        (
            Api::Responses,
            include_bytes!("recordings/llama-responses-toolcall.sse"),
        ),
    ];
    for (api, bytes) in recordings {
        let server =
            MockServer::script((0..=bytes.len()).rev().map(|end| Reply::raw(&bytes[..end])));
        let model = model(api, &server, "small");
        let whole = ask(&model, hello()).await.unwrap();
        for end in (0..bytes.len()).rev() {
            match ask(&model, hello()).await {
                Ok(answer) => assert_eq!(answer, whole, "{api:?} cut at {end}"),
                Err(error) => assert_eq!(
                    error.kind,
                    Kind::Incomplete,
                    "{api:?} cut at {end}: {error}"
                ),
            }
        }
    }
}

#[tokio::test]
async fn text_arrives_before_the_reply_ends() {
    for &api in Api::ALL {
        let server = MockServer::script([Reply::text("early").and_hang()]);
        let first = model(api, &server, "small").stream(hello()).next().await;
        assert_eq!(first, Some(Ok(Delta::Text("early".into()))));
    }
}

#[tokio::test]
async fn the_key_goes_in_its_header_and_in_no_error() {
    for (api, header, value) in [
        (Api::Anthropic, "x-api-key", "sk-secret-1"),
        (Api::Responses, "authorization", "Bearer sk-secret-1"),
    ] {
        let server = MockServer::script([Reply::error(401, "sk-secret-1 is wrong")]);
        let model = api
            .builder(server.base_url(), "small")
            .api_key("sk-secret-1")
            .key_variable("MY_KEY");
        let error = ask(&model.build().unwrap(), hello()).await.unwrap_err();
        assert_eq!(server.requests()[0].header(header), Some(value));
        assert!(
            error.kind == Kind::Auth
                && error.message.contains("MY_KEY")
                && !error.message.contains("secret"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn extra_fields_cannot_replace_what_the_hooks_saw() {
    for (api, field) in [
        (Api::Anthropic, "system"),
        (Api::Anthropic, "tools"),
        (Api::Responses, "instructions"),
        (Api::Responses, "previous_response_id"),
    ] {
        let refused = api
            .builder("http://127.0.0.1:1", "small")
            .body_field(field, "x")
            .build();
        assert!(refused.err().unwrap().to_string().contains(field));
        let mut request = hello();
        request.options.extra.insert(field.into(), "x".into());
        assert_eq!(
            sent_as(api, "small", json!({}), request).await.get(field),
            None
        );
    }
}

#[tokio::test]
async fn ids_that_the_next_provider_refuses_are_mapped_in_call_and_result() {
    let long = "x".repeat(70);
    let mut history = vec![Message::user("hi")];
    // The first comes again in a later message, as Kimi's do; the next two are equal once cleaned.
    for (at, id) in [
        "functions.x:0",
        "functions.x:0",
        "functions_x_0",
        &long,
        &(long.clone() + "y"),
    ]
    .into_iter()
    .enumerate()
    {
        let mut call = look(&format!("ours_{at}"));
        call.provider_id = Some(id.into());
        let result = Message::tool(ToolResult::new(&call, "ok"));
        history.extend([
            Message::new(Role::Assistant, vec![Part::Call(call)]),
            result,
        ]);
    }
    for &api in Api::ALL {
        // The mock checks that each id is valid, and paired.
        let body = sent_as(api, "small", json!({}), request(history.clone())).await;
        assert!(!body.to_string().contains(&long[..41]), "{api:?}");
    }
    assert_eq!(
        history[1].calls().next().unwrap().wire_id(),
        "functions.x:0"
    );
}

#[tokio::test]
async fn a_provider_gets_its_own_ids_and_thinking_back_and_nobody_elses() {
    for &from in Api::ALL {
        for &to in Api::ALL {
            let server = MockServer::script([
                Reply::reasoning("a private thought").and_call("look", "{}"),
                Reply::text("ok"),
            ]);
            let mut history = vec![Message::user("hi")];
            step(&model(from, &server, "small"), &mut history).await;
            // As after a restart.
            let mut history: Vec<Message> = serde_json::from_value(json!(history)).unwrap();
            step(&model(to, &server, "small"), &mut history).await;
            let body = server.requests()[1].body.to_string();
            assert_eq!(
                body.contains("a private thought"),
                from == to,
                "{from:?} to {to:?}"
            );
            assert!(from != to || body.contains("call_1_1"));
        }
    }
}

#[tokio::test]
async fn a_message_is_encoded_once() {
    for (api, prefix, suffix) in [
        (Api::Anthropic, "anthropic ", ""),
        (Api::Responses, "responses ", " false"),
    ] {
        let server = MockServer::answering(|_| Reply::text("ok"));
        let message = Message::user("hi");
        ask(
            &model(api, &server, "small"),
            request(vec![message.clone()]),
        )
        .await
        .unwrap();
        let host = server.base_url().split('/').nth(2).unwrap().to_owned();
        let cached = message.encoded(&format!("{prefix}{host}/small{suffix}"), |_| {
            panic!("encoded again")
        });
        assert!(String::from_utf8_lossy(&cached).contains("\"hi\""));
    }
}

#[tokio::test]
async fn a_session_can_change_provider_at_any_step() {
    let replies = [
        Reply::text("Done."),
        Reply::text(" \n"),
        Reply::default(),
        Reply::reasoning("cut").finish_reason("length"),
        Reply::reasoning("only thought"),
        Reply::call("no such.tool", "[1]"),
        Reply::reasoning("hm")
            .and_text("Looking.")
            .and_call("look", "{}")
            .and_call("look", "{"),
        Reply::reasoning("one")
            .and_call("look", "{}")
            .and_reasoning("two")
            .and_call("look", "{}"),
    ];
    let servers = [1, 2].map(|seed| {
        let replies = replies.clone();
        let random = std::sync::Mutex::new(fastrand::Rng::with_seed(seed));
        MockServer::answering(move |_| random.lock().unwrap().choice(&replies).unwrap().clone())
    });
    let mut models = Vec::new();
    for server in &servers {
        models.extend(Api::ALL.iter().map(|&api| model(api, server, "small")));
        models.extend(
            ["claude-haiku-4-5", "claude-sonnet-5-5"]
                .map(|name| model(Api::Anthropic, server, name)),
        );
    }
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut history = vec![Message::user("hi")];
        let few = [(); 3].map(|()| random.choice(&models).unwrap());
        for _ in 0..15 {
            let mut request = request(history.clone());
            request.tools.extend(random.bool().then(|| tool("look")));
            request
                .notes
                .extend(random.bool().then(|| "It is noon.".to_owned()));
            request.options.reasoning_effort = random.bool().then(|| "high".into());
            step_with(random.choice(few).unwrap(), request, &mut history).await;
            let said = [vec![Part::text("")], vec![Part::text("more")], vec![png()]];
            history.extend(
                said.get(random.usize(..6))
                    .map(|parts| Message::new(Role::User, parts.clone())),
            );
        }
    }
    assert!(servers.iter().all(|server| server.refusals().is_empty()));
}

/// Keeps each request, with the history as the loop shares it.
struct Keeping(Arc<dyn Model>, Arc<Mutex<Vec<Request>>>);

impl Model for Keeping {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    fn stream(&self, request: Request) -> ModelStream {
        self.1.lock().unwrap().push(request.clone());
        self.0.stream(request)
    }
}

#[tokio::test]
async fn a_history_that_grew_step_by_step_is_sent_as_one_that_is_encoded_afresh() {
    for &api in Api::ALL {
        let replies = AtomicUsize::new(0);
        let server = MockServer::answering(move |_| match replies.fetch_add(1, Relaxed) % 5 {
            3 => Reply::text("Seen."),
            4 => Reply::reasoning("Nothing to say."),
            _ => Reply::call("look", json!({})).and_call("look", json!({})),
        });
        let mut model = api.builder(server.base_url(), "small");
        if api == Api::Responses {
            model = model.body_field("prompt_cache_options", json!({ "mode": "explicit" }));
        }
        let model = model.build().unwrap();
        let kept = Arc::default();
        let look = tenon_core::tool("look", async |_: serde_json::Map<String, Value>| {
            let image = Image::new("image/png", b"picture").into();
            Ok(Content::from(vec![Part::text("长".repeat(3000)), image]))
        });
        let agent = Agent::builder("a").model(Keeping(model.clone(), Arc::clone(&kept)));
        let session = agent.with_tool(look).build().unwrap().session("s");
        for _ in 0..8 {
            session.run("Look.").await.ok();
        }
        let sent = server.requests();
        let kept = kept.lock().unwrap().clone();
        assert!(sent.len() >= 20 && sent.len() == kept.len(), "{api:?}");
        for (shared, sent) in kept.into_iter().zip(sent).rev() {
            let mut afresh = shared.clone();
            afresh.messages = shared.messages.to_vec().into();
            for request in [afresh, shared] {
                ask(&model, request).await.ok();
                let again = server.requests().pop().unwrap();
                assert!(again.body == sent.body, "{api:?}");
            }
        }
    }
}
