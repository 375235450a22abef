//! The encoding of a document that declares none, according to `chardetng`.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// The most bytes that are looked at, after any leading ASCII.
const SAMPLE_BYTES: usize = 1 << 20;

/// The likeliest encoding, to pass to [`decode_as`](crate::decode_as), where a byte order mark
/// overrides it. Unless `bytes` are the whole document, they may end inside a character.
///
/// `host` is where a page came from: its top-level domain favours that country's encodings. A few
/// characters are too few to tell GBK from its neighbours, and one invalid byte rules out UTF-8.
pub fn detect_encoding(bytes: &[u8], is_whole: bool, host: Option<&str>) -> &'static Encoding {
    // The detector gives the same answer for valid UTF-8, but far more slowly.
    match std::str::from_utf8(bytes) {
        Err(error) if is_whole || error.error_len().is_some() => {}
        _ => return UTF_8,
    }
    let end = bytes
        .len()
        .min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], is_whole && end == bytes.len());
    // The detector panics on a domain with upper case or anything beyond ASCII.
    let domain = host
        .and_then(|host| host.rsplit('.').next())
        .filter(|domain| domain.is_ascii())
        .map(str::to_ascii_lowercase);
    detector.guess(domain.as_deref().map(str::as_bytes), Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, GBK, SHIFT_JIS, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_short_sentence_is_enough_to_tell_the_encoding() {
        for (encoding, text) in [
            (UTF_8, "你好"),
            (GBK, "请用中文回答。"),
            (BIG5, "請用中文回答。"),
            (SHIFT_JIS, "設定ファイル"),
            (WINDOWS_1252, "It’s John’s book."),
            (WINDOWS_1252, "café crème"),
        ] {
            let (bytes, ..) = encoding.encode(text);
            assert_eq!(detect_encoding(&bytes, true, None), encoding, "{text}");
        }
    }

    #[test]
    fn the_start_of_a_document_may_end_inside_a_character() {
        let cut = &"你好".as_bytes()[..5];
        assert_eq!(detect_encoding(cut, false, None), UTF_8);
        assert_ne!(detect_encoding(cut, true, None), UTF_8);
    }

    #[test]
    fn a_host_decides_what_is_too_short_to_tell_and_any_host_is_accepted() {
        let (greeting, ..) = GBK.encode("你好\n");
        assert_eq!(detect_encoding(&greeting, true, Some("A.CN")), GBK);
        let (sentence, ..) = GBK.encode("请用中文回答。");
        for host in ["", "a.", "例子.中国", "[::1]", "10.0.0.1"] {
            assert_eq!(detect_encoding(&sentence, true, Some(host)), GBK, "{host}");
        }
    }
}
