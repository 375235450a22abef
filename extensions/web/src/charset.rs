//! Bytes to text, in the order of precedence that browsers use.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};

/// The standard says 1,024, but browsers honour a later `<meta>` by starting again.
const PRESCAN: usize = 64 << 10;

/// By the BOM, the `Content-Type` header if there is one, what the markup declares, and else by
/// the look of the bytes.
pub fn decode(bytes: &[u8], content_type: &str, is_markup: bool) -> String {
    let encoding = labelled(&content_type.to_ascii_lowercase(), "charset")
        .or_else(|| is_markup.then(|| declared(bytes)).flatten())
        .unwrap_or_else(|| guess(bytes));
    encoding.decode(bytes).0.into_owned()
}

fn labelled(text: &str, key: &str) -> Option<&'static Encoding> {
    text.split(key).skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?;
        let value = value.trim_start().trim_start_matches(['"', '\'']);
        let mut parts = value.split(|c: char| c.is_whitespace() || "\"';/".contains(c));
        Encoding::for_label(parts.next()?.as_bytes())
    })
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN)]).to_ascii_lowercase();
    let mut parts = start.split("<!--");
    let first = parts.next();
    let after_comments = parts.filter_map(|part| Some(part.split_once("-->")?.1));
    let pieces = first
        .into_iter()
        .chain(after_comments)
        .flat_map(|part| part.split('<'));
    let mut tags = pieces.filter_map(|piece| piece.split('>').next());
    let is_meta = |tag: &&str| {
        tag.starts_with("meta") && (!tag.contains("content") || tag.contains("http-equiv"))
    };
    let in_meta = tags
        .clone()
        .filter(is_meta)
        .find_map(|tag| labelled(tag, "charset"));
    let encoding =
        in_meta.or_else(|| labelled(tags.find(|t| t.starts_with("?xml"))?, "encoding"))?;
    // A declaration that could be read as ASCII is not in UTF-16.
    Some(if encoding == X_USER_DEFINED {
        WINDOWS_1252
    } else {
        encoding.output_encoding()
    })
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // A body may have been cut inside a character.
    let label = tenon_text::guess_encoding(bytes, false);
    Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8)
}

#[cfg(test)]
mod tests {
    use encoding_rs::GBK;

    use super::*;

    #[test]
    fn a_short_text_and_one_with_a_damaged_byte_are_guessed_right() {
        for text in ["退款", "// 密码\nkey = 1", "会议在3楼"] {
            assert_eq!(decode(&GBK.encode(text).0, "", false), text);
        }
        assert_eq!(decode(b"caf\xe9 cr\xe8me", "", false), "café crème");
        let text = "今天的天气很好，我们一起去公园散步吧。";
        let damaged = [text.as_bytes(), b"\xff", text.as_bytes()].concat();
        assert_eq!(decode(&damaged, "", false), format!("{text}\u{fffd}{text}"));
    }

    #[test]
    fn the_bom_beats_the_header_which_beats_the_markup_which_beats_a_guess() {
        let text = "今天的天气很好，我们一起去公园散步吧。";
        let gbk = |before: &str| [before.as_bytes(), &encoding_rs::GBK.encode(text).0].concat();
        let equiv = "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>";
        for (bytes, header) in [
            (
                format!("\u{feff}{text}").into_bytes(),
                "text/html; charset=gbk",
            ),
            (gbk("<meta charset=utf-8>"), "text/html; Charset=\"GBK\""),
            (
                gbk(&format!("<!-- <meta charset=big5> -->{equiv}")),
                "text/html; charset=x",
            ),
            (format!("<meta charset=utf-16>{text}").into_bytes(), ""),
            (gbk("<p>"), "text/html"),
        ] {
            assert!(decode(&bytes, header, true).ends_with(text), "{header}");
        }
        assert_eq!(
            decode(b"\x93a\x94", "text/plain; charset=iso-8859-1", false),
            "“a”"
        );
    }
}
