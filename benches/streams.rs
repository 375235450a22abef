//! From a reply's bytes to its deltas, in each wire format, with no socket.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use serde_json::{Value, json};
use tenon_core::model::Delta;
use tenon_models::{Anthropic, ChatCompletions, Responses};

const DELTAS: usize = 10_000;
const URL: &str = "http://127.0.0.1/v1";

fn stream(before: &[Value], delta: Value, after: &[Value]) -> String {
    let events = before
        .iter()
        .chain(std::iter::repeat_n(&delta, DELTAS))
        .chain(after);
    let event = |data: &Value| match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    events.map(event).collect()
}

fn streams(c: &mut Criterion) {
    let mut group = c.benchmark_group("deltas");
    group.throughput(Throughput::Elements(DELTAS as u64));
    let mut measure = |name: &str, bytes: String, read: &dyn Fn(&[u8]) -> Vec<Delta>| {
        let is_text = |delta: &&Delta| matches!(delta, Delta::Text(text) if text == "the ");
        assert_eq!(
            read(bytes.as_bytes()).iter().filter(is_text).count(),
            DELTAS
        );
        group.bench_function(name, |b| b.iter(|| read(bytes.as_bytes())));
    };

    let model = ChatCompletions::builder(URL, "m").build().unwrap();
    let chunk = |delta: Value, finish: Value| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice] })
    };
    let bytes = stream(
        &[],
        chunk(json!({ "content": "the " }), Value::Null),
        &[chunk(json!({}), json!("stop"))],
    );
    measure("chat-completions", bytes, &|bytes| {
        model.read_stream(bytes).unwrap()
    });

    let model = Anthropic::builder(URL, "m").build().unwrap();
    let start = json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } });
    let delta = json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "the " } });
    let bytes = stream(&[start], delta, &[json!({ "type": "message_stop" })]);
    measure("anthropic", bytes, &|bytes| {
        model.read_stream(bytes).unwrap()
    });

    let model = Responses::builder(URL, "m").build().unwrap();
    let delta = json!({
        "type": "response.output_text.delta", "item_id": "msg_1", "output_index": 0, "content_index": 0, "delta": "the ",
    });
    let end = json!({ "type": "response.completed", "response": { "status": "completed", "output": [] } });
    measure("responses", stream(&[], delta, &[end]), &|bytes| {
        model.read_stream(bytes).unwrap()
    });
}

criterion_group!(benches, streams);
criterion_main!(benches);
