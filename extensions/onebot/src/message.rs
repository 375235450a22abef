//! Reads a message in either of its formats: a string with CQ codes, or an array of segments.

use serde_json::{Map, Value, json};
use tenon_text::one_line;

use crate::event::id_in;

/// A message's segments, sorted by what a chat does with them.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Content {
    pub text: String,
    pub mentions_bot: bool,
    pub images: Vec<String>,
    pub quotes: Option<String>,
}

impl Content {
    pub fn read(message: &Value, bot: &str) -> Self {
        let mut content = Self::default();
        let add = |segment: &Value| content.add(segment, bot);
        match message {
            Value::String(text) => segments(text).iter().for_each(add),
            Value::Array(segments) => segments.iter().for_each(add),
            single => [single].into_iter().for_each(add),
        }
        content.text = content.text.trim().to_owned();
        content
    }

    fn add(&mut self, segment: &Value, bot: &str) {
        let data = &segment["data"];
        let field = |key: &str| data[key].as_str().filter(|text| !text.is_empty());
        match segment["type"].as_str().unwrap_or_default() {
            "text" => self.text += field("text").unwrap_or_default(),
            "at" => match id_in(&data["qq"]) {
                Some(id) if id == bot => self.mentions_bot = true,
                // Clients mostly put a space after it, but `@10002` before `3 pm` needs one.
                id => self.text += &format!("@{} ", id.as_deref().unwrap_or("all")),
            },
            "image" => {
                let source = field("url").or_else(|| field("file"));
                self.images.push(source.unwrap_or_default().to_owned());
            }
            "reply" => self.quotes = id_in(&data["id"]),
            "" => {}
            other => {
                let words = ["title", "content", "url"].map(field).into_iter().flatten();
                let words = words.filter(|_| matches!(other, "share" | "location" | "music"));
                let words: Vec<_> = [other].into_iter().chain(words).collect();
                self.text += &format!("[{}]", one_line(&words.join(" "), 500));
            }
        }
    }
}

/// The array form of a string message. A code that is never closed is text.
fn segments(mut rest: &str) -> Vec<Value> {
    let text = |text: &str| json!({ "type": "text", "data": { "text": unescape(text) } });
    let mut segments = Vec::new();
    while let Some((before, opened)) = rest.split_once("[CQ:")
        && let Some((code, after)) = opened.split_once(']')
    {
        let mut fields = code.split(',');
        let kind = fields.next();
        let data = fields.filter_map(|field| {
            let (key, value) = field.split_once('=')?;
            Some((
                key.to_owned(),
                unescape(&value.replace("&#44;", ",")).into(),
            ))
        });
        let data: Map<_, _> = data.collect();
        segments.extend([text(before), json!({ "type": kind, "data": data })]);
        rest = after;
    }
    segments.push(text(rest));
    segments
}

/// `&amp;` goes last, or `&amp;#91;` would be unescaped twice.
fn unescape(text: &str) -> String {
    text.replace("&#91;", "[")
        .replace("&#93;", "]")
        .replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(message: &str) -> String {
        Content::read(&message.into(), "7").text
    }

    #[test]
    fn both_formats_give_the_same_content() {
        let string = "[CQ:reply,id=-5][CQ:at,qq=7] &#91;草稿&#93;[CQ:face,id=4][CQ:at,qq=8]3 pm\
            [CQ:image,file=a.png,url=https://example.com/?a=1&#44;2&amp;b=3]";
        let array = json!([
            { "type": "reply", "data": { "id": "-5" } },
            { "type": "at", "data": { "qq": 7 } },
            { "type": "text", "data": { "text": " [草稿]" } },
            { "type": "face", "data": null },
            { "type": "at", "data": { "qq": "8" } },
            { "type": "text", "data": { "text": "3 pm" } },
            { "type": "image", "data": { "file": "a.png", "url": "https://example.com/?a=1,2&b=3" } },
        ]);
        let expected = Content {
            text: "[草稿][face]@8 3 pm".into(),
            mentions_bot: true,
            images: vec!["https://example.com/?a=1,2&b=3".into()],
            quotes: Some("-5".into()),
        };
        assert_eq!(Content::read(&string.into(), "7"), expected);
        assert_eq!(Content::read(&array, "7"), expected);
    }

    #[test]
    fn a_code_that_somebody_typed_stays_text() {
        let typed = json!({ "type": "text", "data": { "text": "[CQ:at,qq=7] &amp;" } });
        for message in [typed, "&#91;CQ:at,qq=7&#93; &amp;amp;".into()] {
            let content = Content::read(&message, "7");
            assert_eq!(content.text, "[CQ:at,qq=7] &amp;");
            assert!(!content.mentions_bot);
        }
        assert_eq!(text("&amp;#91; &#44;"), "&#91; &#44;");
    }

    #[test]
    fn a_mention_of_everyone_is_not_one_of_the_bot() {
        let content = Content::read(&"[CQ:at,qq=all]lunch".into(), "7");
        assert_eq!(
            (&*content.text, content.mentions_bot),
            ("@all lunch", false)
        );
    }

    #[test]
    fn other_segments_are_named_and_broken_ones_lose_no_text() {
        let share = "[CQ:share,title=1+1=2&#44; 对吧,url=https://example.com]";
        assert_eq!(text(share), "[share 1+1=2, 对吧 https://example.com]");
        assert_eq!(text("[CQ:record,url=https://example.com]"), "[record]");
        assert_eq!(
            text("a[CQ:]b[CQ:dice,x]c[CQ:at,qq=7"),
            "ab[dice]c[CQ:at,qq=7"
        );
        for odd in [json!(null), json!(3), json!([1, [], { "type": "text" }])] {
            assert_eq!(Content::read(&odd, "7"), Content::default());
        }
    }
}
