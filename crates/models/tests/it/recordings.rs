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
