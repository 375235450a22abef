//! Which encoding a page or a file is in, by the order of precedence that browsers use.

use tenon_text::{
    charset_of, decode_as, detect_encoding,
    encoding_rs::{Encoding, WINDOWS_1252, X_USER_DEFINED},
};

/// How far to look for a declaration. The standard says 1,024, but browsers honour a later one too.
const PRESCAN_BYTES: usize = 64 << 10;

/// What is known of a document besides its bytes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Origin<'a> {
    /// Its `Content-Type` header; empty if it has none.
    pub content_type: &'a str,
    /// The host that sent it.
    pub host: Option<&'a str>,
    /// Whether it is HTML or XML, which can declare their own encoding.
    pub is_markup: bool,
}

/// Decodes by the byte order mark, else the header, else the markup's declaration, else detection.
/// The bytes may end inside a character, as a download that was cut does.
pub fn decode(bytes: &[u8], origin: Origin<'_>) -> String {
    let encoding = charset_of(origin.content_type)
        .or_else(|| origin.is_markup.then(|| declared(bytes)).flatten())
        .unwrap_or_else(|| detect_encoding(bytes, false, origin.host));
    decode_as(bytes, encoding).text.into_owned()
}

/// Decodes a file that should be text, and ends its lines with LF.
pub fn decode_text(bytes: &[u8], origin: Origin<'_>) -> Result<String, String> {
    let text = decode(bytes, origin);
    let is_junk = |c: &char| matches!(c, '\u{1}'..='\u{7}' | '\u{e}'..='\u{19}' | '\u{fffd}');
    if text.contains('\0') || text.chars().filter(is_junk).count() > 1 + text.len() / 100 {
        return Err("it is neither text nor a PDF or an Office file (UTF-16 text needs its byte order mark)".into());
    }
    Ok(tenon_text::unix_lines(&text))
}

/// The encoding that a `<meta>` or `<?xml` tag outside comments names.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = &bytes[..bytes.len().min(PRESCAN_BYTES)];
    let start = String::from_utf8_lossy(start).to_ascii_lowercase();
    let mut parts = start.split("<!--");
    let before_comments = parts.next();
    let after_comments = parts.filter_map(|part| Some(part.split_once("-->")?.1));
    let mut tags = before_comments
        .into_iter()
        .chain(after_comments)
        .flat_map(|part| part.split('<'))
        .filter_map(|piece| piece.split('>').next());
    // Without `http-equiv`, a `content` is only a description that may mention a charset.
    let is_declaration = |tag: &&str| {
        tag.starts_with("meta") && (!tag.contains("content") || tag.contains("http-equiv"))
    };
    let encoding = tags
        .clone()
        .filter(is_declaration)
        .find_map(|tag| encoding_after(tag, "charset"))
        .or_else(|| encoding_after(tags.find(|tag| tag.starts_with("?xml"))?, "encoding"))?;
    // As the HTML standard says. A declaration that could be read as ASCII is not in UTF-16.
    Some(if encoding == X_USER_DEFINED {
        WINDOWS_1252
    } else {
        encoding.output_encoding()
    })
}

fn encoding_after(tag: &str, key: &str) -> Option<&'static Encoding> {
    tag.split(key).skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?;
        let value = value.trim_start().trim_start_matches(['"', '\'']);
        let mut parts = value.split(|c: char| c.is_whitespace() || "\"';/".contains(c));
        Encoding::for_label(parts.next()?.as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use tenon_text::encoding_rs::GBK;

    use super::*;

    const TEXT: &str = "今天的天气很好，我们一起去公园散步吧。";

    fn page(bytes: &[u8], content_type: &str) -> String {
        let origin = Origin {
            content_type,
            host: None,
            is_markup: true,
        };
        decode(bytes, origin)
    }

    #[test]
    fn a_damaged_byte_in_declared_text_and_a_cut_character_spoil_only_themselves() {
        let damaged = [TEXT.as_bytes(), b"\xff", TEXT.as_bytes()].concat();
        assert_eq!(
            page(&damaged, "text/plain; charset=utf-8"),
            format!("{TEXT}\u{fffd}{TEXT}")
        );
        assert_eq!(page(&TEXT.as_bytes()[..7], ""), "今天\u{fffd}");
    }

    #[test]
    fn a_short_text_and_one_with_a_damaged_byte_are_guessed_right() {
        for text in ["退款", "// 密码\nkey = 1", "会议在3楼"] {
            assert_eq!(page(&GBK.encode(text).0, ""), text);
        }
        assert_eq!(page(b"caf\xe9 cr\xe8me", ""), "café crème");
        let damaged = [TEXT.as_bytes(), b"\xff", TEXT.as_bytes()].concat();
        assert_eq!(page(&damaged, ""), format!("{TEXT}\u{fffd}{TEXT}"));
    }

    #[test]
    fn the_bom_beats_the_header_which_beats_the_markup_which_beats_a_guess() {
        let gbk = |before: &str| [before.as_bytes(), &GBK.encode(TEXT).0].concat();
        let equiv = "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>";
        for (bytes, header) in [
            (
                format!("\u{feff}{TEXT}").into_bytes(),
                "text/html; charset=gbk",
            ),
            (gbk("<meta charset=utf-8>"), "text/html; Charset=\"GBK\""),
            (
                gbk(&format!("<!-- <meta charset=big5> -->{equiv}")),
                "text/html; charset=x",
            ),
            (format!("<meta charset=utf-16>{TEXT}").into_bytes(), ""),
            (gbk("<p>"), "text/html"),
        ] {
            assert!(page(&bytes, header).ends_with(TEXT), "{header}");
        }
        assert_eq!(page(b"\x93a\x94", "text/plain; charset=iso-8859-1"), "“a”");
    }
}
