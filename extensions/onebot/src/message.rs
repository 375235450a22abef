//! Reads a message in either of its formats: a string with CQ codes, or an array of segments.

use serde_json::{Map, Value, json};
use tenon_chat::Attachment;
use tenon_text::one_line;

use crate::{cards, event::id_in};

/// A message's segments, sorted by what a chat does with them.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Content {
    pub text: String,
    pub mentions_bot: bool,
    pub images: Vec<String>,
    pub files: Vec<Attachment>,
    /// Cards and Markdown, which their sender did not type.
    pub shared: Vec<String>,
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
        // An implementation would open a path or an address too, and a stranger may have chosen it.
        let plain_name = || field("file").filter(|name| !name.contains(['/', '\\', ':']));
        match segment["type"].as_str().unwrap_or_default() {
            "text" => self.text += field("text").unwrap_or_default(),
            "at" => match id_in(&data["qq"]) {
                Some(id) if id == bot => self.mentions_bot = true,
                // Clients mostly put a space after it, but `@10002` before `3 pm` needs one.
                id => self.text += &format!("@{} ", id.as_deref().unwrap_or("all")),
            },
            "image" => {
                let url = field("url").or_else(|| field("file"));
                self.images.push(source(url, plain_name()));
            }
            "file" => {
                let name = field("name")
                    .or_else(|| field("file_name"))
                    .or_else(|| field("file"));
                let id = field("file_id").or_else(|| field("id")).or_else(plain_name);
                let mut file = Attachment::new(name.unwrap_or_default(), source(field("url"), id));
                let size = id_in(&data["file_size"]).or_else(|| id_in(&data["size"]));
                file.size = size.and_then(|size| size.parse().ok());
                self.files.push(file);
            }
            "reply" => self.quotes = id_in(&data["id"]),
            "" => {}
            kind => {
                let shared = match kind {
                    "json" => cards::from_json(&data["data"]),
                    "xml" => cards::from_xml(field("data").unwrap_or_default()),
                    "markdown" => field("content")
                        .or_else(|| field("data"))
                        .unwrap_or_default()
                        .into(),
                    "share" | "location" | "music" => {
                        cards::lines(["title", "content", "url"].into_iter().filter_map(field))
                    }
                    _ => String::new(),
                };
                if shared.is_empty() {
                    self.text += &format!("[{}]", one_line(kind, 500));
                } else {
                    self.shared.push(shared);
                }
            }
        }
    }
}

/// Where a picture or a file is: its URL, and what the implementation knows it by.
fn source(url: Option<&str>, id: Option<&str>) -> String {
    let url = url.unwrap_or_default().replace('\n', "");
    format!("{url}\n{}", id.unwrap_or_default())
}

pub(crate) fn split_source(source: &str) -> (&str, &str) {
    source.split_once('\n').unwrap_or((source, ""))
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
            images: vec!["https://example.com/?a=1,2&b=3\na.png".into()],
            quotes: Some("-5".into()),
            ..Content::default()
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
        let content = Content::read(&share.into(), "7");
        assert_eq!(content.shared, ["1+1=2, 对吧\nhttps://example.com"]);
        assert_eq!(text("[CQ:json,data={][CQ:xml,data=<]"), "[json][xml]");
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
