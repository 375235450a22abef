//! Which encoding a text is in, when nothing says.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8};

/// With fewer bytes beyond ASCII than this, statistics cannot tell Chinese from its neighbours.
const FEW: usize = 60;
const SAMPLE: usize = 1 << 20;

/// The label of the encoding, such as `UTF-8` or `GBK`, by the byte order mark or else by the look
/// of the bytes. Unless they are the whole text, they may end inside a character.
pub fn guess_encoding(bytes: &[u8], is_whole: bool) -> &'static str {
    if let Some((marked, _)) = Encoding::for_bom(bytes) {
        return marked.name();
    }
    let is_only_cut = std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none());
    if is_mostly_utf8(bytes) || (is_only_cut && !is_whole) {
        return UTF_8.name();
    }
    if is_a_few_chinese_characters(bytes) {
        return GBK.name();
    }
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(16)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(
        &rest[..rest.len().min(SAMPLE)],
        is_whole && rest.len() <= SAMPLE,
    );
    detector.guess(None, Utf8Detection::Deny).name()
}

/// A stray byte does not make a UTF-8 file something else.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if std::str::from_utf8(bytes).is_ok() {
        return true;
    }
    let mut good = 0;
    let mut bad = 0;
    for chunk in bytes.utf8_chunks() {
        // Two bytes of GBK are often valid UTF-8 by chance; three rarely are.
        let weight = |c: char| [0, 1, 4, 4][c.len_utf8() - 1];
        good += chunk.valid().chars().map(weight).sum::<usize>();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= 4 * bad
}

fn is_a_few_chinese_characters(bytes: &[u8]) -> bool {
    let runs = || bytes.split(u8::is_ascii);
    let is_common = |pair: &[u8]| matches!(pair, [0xA1..=0xA3 | 0xB0..=0xD7, 0xA1..=0xFE]);
    runs().map(<[u8]>::len).sum::<usize>() < FEW && runs().all(|run| run.chunks(2).all(is_common))
}
