//! The input is a message with CQ codes, a JSON event, and a list of segments: one to a line, with
//! tabs between its type and each `key=value`.
#![no_main]

use serde_json::{Map, Value, json};
use tenon_onebot::fuzzing::{content, hears};

const BOT: &str = "7";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = &*String::from_utf8_lossy(input);
    let read = content(&text.into(), BOT);
    assert!(read["mentions_bot"] == false || text.contains("[CQ:at,"));
    // A control character is shown as an escape.
    assert!(read["text"].as_str().unwrap().len() <= 6 * text.len());

    // What somebody typed is never a code.
    let typed = json!({ "text": text.trim(), "mentions_bot": false, "images": [], "quotes": null });
    assert_eq!(content(&escape(text).into(), BOT), typed);

    let (codes, segments): (String, Vec<_>) = text.split('\n').map(both_forms).unzip();
    assert_eq!(content(&codes.into(), BOT), content(&segments.into(), BOT));

    if let Ok(event) = serde_json::from_str::<Value>(text) {
        let is_own = event["user_id"] == 7 || event["user_id"] == BOT;
        assert!(!(hears(&event, BOT) && is_own));
    }
});

fn both_forms(line: &str) -> (String, Value) {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let Some((kind, fields)) = line.split_once('\t').filter(|(kind, _)| is_name(kind)) else {
        return (
            escape(line),
            json!({ "type": "text", "data": { "text": line } }),
        );
    };
    let mut code = format!("[CQ:{kind}");
    let mut data = Map::new();
    let fields = fields.split('\t').filter_map(|field| field.split_once('='));
    for (key, value) in fields.filter(|(key, _)| is_name(key)) {
        code += &format!(",{key}={}", escape(value).replace(',', "&#44;"));
        data.insert(key.into(), value.into());
    }
    (code + "]", json!({ "type": kind, "data": data }))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('[', "&#91;")
        .replace(']', "&#93;")
}
