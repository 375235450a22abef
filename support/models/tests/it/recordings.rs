//! Replies recorded from llama.cpp and Ollama.

use crate::support::*;

/// The recording's answer, which must not depend on the size of its packets.
async fn replay(bytes: &[u8]) -> Answer {
    let whole = read(Reply::raw(bytes)).await.unwrap();
    for size in [1, 7, 200] {
        let mut split = read(packets(bytes.chunks(size))).await.unwrap();
        // It names the server's port.
        split.signature.clone_from(&whole.signature);
        assert_eq!(split, whole);
    }
    whole
}

fn call(id: &str) -> Call {
    let mut call = Call::new("read_file", json!({ "path": "notes.txt" }));
    call.provider_id = Some(id.into());
    call
}

#[tokio::test]
async fn llama_text_is_read_with_its_usage() {
    let expected = Answer {
        text: "Hello, I'm here to assist you with any questions or concerns you may have".into(),
        usage: usage(24, 16, Some(0)),
        cut: Some(Cut::Length),
        ..Answer::default()
    };
    assert_eq!(
        replay(include_bytes!("recordings/llama-chat-text.sse")).await,
        expected
    );
}

#[tokio::test]
async fn llama_reasoning_is_kept_out_of_the_answer() {
    let answer = replay(include_bytes!("recordings/llama-chat-reasoning.sse")).await;
    assert_eq!(answer.thinking, "\nThe sky is blue because of a");
    assert_eq!(answer.text, "\n\nThe Earth's atmosphere scatters sunlight");
    assert_eq!((answer.usage, answer.cut), (None, Some(Cut::Length)));
}

#[tokio::test]
async fn llama_calls_are_whole_except_the_one_cut_off() {
    let answer = replay(include_bytes!("recordings/llama-chat-toolcall.sse")).await;
    let whole = [
        "slnbq7NbB1eK5oOzzCdKsrJqrCC4j11T",
        "OZXD7haRWS0aqugHXm2KDrJrKaS4YEKG",
    ]
    .map(call);
    assert_eq!(answer.calls[..2], whole);
    assert_eq!(answer.brief_calls()[2..], ["read_file!"]);
    assert_eq!(
        answer.calls[2].wire_id(),
        "x2flpZAUd9be74aeCm4rx4jjxaCp1Sju"
    );
    assert_eq!((answer.text.as_str(), answer.cut), ("", Some(Cut::Length)));
}

#[tokio::test]
async fn an_ollama_call_is_read_with_its_usage() {
    let expected = Answer {
        calls: vec![call("call_dogruehk")],
        usage: usage(297, 33, None),
        ..Answer::default()
    };
    assert_eq!(
        replay(include_bytes!("recordings/ollama-chat-toolcall.sse")).await,
        expected
    );
}

#[tokio::test]
async fn llama_overflow_is_typed_and_quoted() {
    let server = MockServer::script([Reply::status(
        400,
        include_bytes!("recordings/llama-overflow-400.json"),
    )]);
    let error = ask(&builder(&server).build().unwrap(), hello())
        .await
        .unwrap_err();
    let message = format!(
        "model `main`: the request is too long for the model (status 400 from {}/chat/completions): \
         request (3022 tokens) exceeds the available context size (1024 tokens), try increasing it; \
         shorten the conversation, or use a model with a larger window",
        server.base_url()
    );
    assert_eq!(
        error,
        ModelError::new(Kind::Overflow, message).with_status(400)
    );
}

/// As [`replay`], in another format.
async fn replay_as(api: Api, bytes: &[u8]) -> Answer {
    let sizes = [bytes.len(), 1, 7, 200];
    let server = MockServer::script(sizes.map(|size| packets(bytes.chunks(size))));
    let model = model(api, &server, "small");
    let whole = ask(&model, hello()).await.unwrap();
    for _ in 1..sizes.len() {
        assert_eq!(ask(&model, hello()).await.unwrap(), whole);
    }
    whole
}

const GREETING: &str = "Hello, I'm here to assist you with any questions or concerns you may have";

#[tokio::test]
async fn llama_messages_text_is_read_with_its_usage() {
    let expected = Answer {
        text: GREETING.into(),
        usage: usage(1, 16, Some(23)),
        cut: Some(Cut::Length),
        ..Answer::default()
    };
    assert_eq!(
        replay_as(
            Api::Anthropic,
            include_bytes!("recordings/llama-messages-text.sse")
        )
        .await,
        expected
    );
}

#[tokio::test]
async fn llama_messages_thinking_stops_after_the_text_and_has_no_signature() {
    let expected = Answer {
        thinking: "\nThe sky is blue because of a".into(),
        text: "\n\nThe Earth's atmosphere scatters sunlight".into(),
        usage: usage(1, 20, Some(17)),
        cut: Some(Cut::Length),
        ..Answer::default()
    };
    assert_eq!(
        replay_as(
            Api::Anthropic,
            include_bytes!("recordings/llama-messages-reasoning.sse")
        )
        .await,
        expected
    );
}

#[tokio::test]
async fn llama_messages_calls_start_with_no_input_and_overlap() {
    let answer = replay_as(
        Api::Anthropic,
        include_bytes!("recordings/llama-messages-toolcall.sse"),
    )
    .await;
    assert_eq!(
        answer.brief_calls(),
        [r#"read_file {"path":"notes.txt"}"#, "read_file!"]
    );
    assert_eq!(
        answer.calls.iter().map(Call::wire_id).collect::<Vec<_>>(),
        [
            "Bw39ZIWmKsOSTkJb8zzIOjcrSpuH54k9",
            "5smvZl1Bhevc6PbNPNyG13A5J7rjKzxn"
        ]
    );
    assert_eq!(
        (answer.usage, answer.cut),
        (usage(1, 40, Some(306)), Some(Cut::Length))
    );
}

#[tokio::test]
async fn ollama_messages_corrects_its_input_count_at_the_end() {
    let expected = Answer {
        text: "Hello! I'm here to".into(),
        usage: usage(24, 6, None),
        cut: Some(Cut::Length),
        ..Answer::default()
    };
    assert_eq!(
        replay_as(
            Api::Anthropic,
            include_bytes!("recordings/ollama-messages-text.sse")
        )
        .await,
        expected
    );
}

#[tokio::test]
async fn llama_responses_text_is_read_once_with_its_usage() {
    let expected = Answer {
        text: GREETING.into(),
        usage: usage(1, 16, Some(23)),
        ..Answer::default()
    };
    assert_eq!(
        replay_as(
            Api::Responses,
            include_bytes!("recordings/llama-responses-text.sse")
        )
        .await,
        expected
    );
}

#[tokio::test]
async fn a_llama_responses_call_is_read_without_an_index_or_item_id() {
    let answer = replay_as(
        Api::Responses,
        include_bytes!("recordings/llama-responses-toolcall.sse"),
    )
    .await;
    assert_eq!(answer.brief_calls(), [r#"read_file {"path":"notes.txt"}"#]);
    assert_eq!(
        answer.calls[0].wire_id(),
        "fc_3AHFrf9T6tpB6LFwC8qppZMCUtCP6Qoq"
    );
    assert_eq!((answer.usage, answer.cut), (usage(1, 35, Some(306)), None));
}
