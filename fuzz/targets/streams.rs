//! The input is a reply's body, which each of the three clients reads, and also a model's answer.
#![no_main]

use std::{
    collections::VecDeque,
    convert::Infallible,
    pin::Pin,
    sync::{Arc, LazyLock},
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::StreamExt;
use http_body::Frame;
use serde_json::json;
use tenon_core::{
    Message, Model,
    model::{Delta, ModelError, Request},
};
use tenon_fuzz::{assert_readable, block_on, split};
use tenon_http::reqwest::Body;
use tenon_models::{Api, fuzzing::answer_with};

const KEY: &str = "sk-fuzzed";

static MODELS: LazyLock<[Arc<dyn Model>; 3]> = LazyLock::new(|| {
    [Api::ChatCompletions, Api::Anthropic, Api::Responses].map(|api| {
        let builder = api.builder("http://127.0.0.1:0/v1", "small");
        builder.api_key(KEY).build().unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let packets = split(body);
    for model in &*MODELS {
        let whole = read(model, &[body]);
        assert_eq!(whole, read(model, &packets), "split into {packets:?}");
        check(&whole, body.len());
    }
    if let Ok(answer) = str::from_utf8(body)
        && answer.len() < 200
    {
        let characters = answer.split_inclusive(|_| true);
        assert_eq!(sides([answer].into_iter()), sides(characters));
    }
});

fn check(reply: &[Result<Delta, ModelError>], size: usize) {
    let mut written = 0;
    for (index, delta) in reply.iter().enumerate() {
        let is_last = index + 1 == reply.len();
        match delta {
            Ok(Delta::Text(text) | Delta::Thinking(text)) => written += text.len(),
            Ok(Delta::Call(call)) => {
                assert!(call.args.is_object(), "{call:?}");
                assert!(call.malformed.is_some() || !call.name.is_empty());
            }
            Ok(Delta::Cut(_)) => assert!(is_last),
            Ok(_) => {}
            Err(error) => {
                assert!(is_last && !error.message.contains(KEY), "{error:?}");
                assert_readable(&error.message);
            }
        }
    }
    // A byte that is not UTF-8 becomes three, and a number may be spelled out.
    assert!(written <= 5 * size, "{written} bytes from {size}");
}

/// The reasoning and the text of an answer that Chat Completions streams in these pieces.
fn sides<'a>(pieces: impl Iterator<Item = &'a str>) -> (String, String) {
    let event =
        |piece| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":{piece}}}}}]}}\n\n");
    let body = pieces.map(|piece| event(json!(piece))).collect::<String>() + "data: [DONE]";
    let mut reasoning = String::new();
    let mut text = String::new();
    for delta in read(&MODELS[0], &[body.as_bytes()]) {
        match delta {
            Ok(Delta::Thinking(more)) => reasoning += &more,
            Ok(Delta::Text(more)) => text += &more,
            other => panic!("{other:?}"),
        }
    }
    (reasoning, text)
}

fn read(model: &impl Model, packets: &[&[u8]]) -> Vec<Result<Delta, ModelError>> {
    let packets = Packets(packets.iter().map(|p| Bytes::copy_from_slice(p)).collect());
    answer_with(http::Response::new(Body::wrap(packets)).into());
    let request = Request::new(Request::STEP, Vec::<Message>::new());
    block_on(model.stream(request).collect())
}

struct Packets(VecDeque<Bytes>);

impl http_body::Body for Packets {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|packet| Ok(Frame::data(packet))))
    }
}
