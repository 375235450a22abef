//! PDFs whose fonts have predefined encodings.

use tenon_documents::pdf;
use tenon_text::encoding_rs::{BIG5, EUC_KR, GB18030, GBK, SHIFT_JIS};

/// Two pages that share their content and inherit their fonts. `text` is shown directly, and by a form.
fn file(encoding: &str, ordering: &str, text: &[u8]) -> Vec<u8> {
    let hex: String = text.iter().map(|byte| format!("{byte:02x}")).collect();
    let stream = |keys: &str, text: String| {
        format!(
            "<<{keys}/Length {}>>\nstream\n{text}\nendstream",
            text.len()
        )
    };
    let fonts = "/Font<</F 6 0 R/L<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>";
    let page = "<</Type/Page/Parent 2 0 R/Contents 5 0 R>>";
    crate::pdf_of(&[
        "<</Type/Catalog/Pages 2 0 R>>",
        &format!(
            "<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2/MediaBox[0 0 595 842]/Resources<<{fonts}/XObject<</X 7 0 R>>>>>>"
        ),
        page,
        page,
        &stream(
            "",
            format!(
                "/F 12 Tf q BT /L 12 Tf 50 800 Td (Latin) Tj ET Q BT 50 700 Td [<{hex}>] TJ ET /X Do"
            ),
        ),
        &format!(
            "<</Type/Font/Subtype/Type0/BaseFont/Song/Encoding/{encoding}/DescendantFonts[<</FontDescriptor<<>>\
             /CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})>>>>]>>"
        ),
        &stream(
            &format!("/Subtype/Form/Resources<<{fonts}>>"),
            format!("BT /F 12 Tf 50 600 Td <{hex}> Tj ET"),
        ),
    ])
}

#[test]
fn text_in_a_predefined_encoding_is_read() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let mixed = "食堂 3F，供应饺子。";
    for (encoding, ordering, codes, text) in [
        ("GBK-EUC-H", "GB1", GBK.encode(mixed).0.into_owned(), mixed),
        ("GB-EUC-V", "GB1", GBK.encode("一日").0.into_owned(), "一日"),
        (
            "GBK2K-H",
            "GB1",
            GB18030.encode("a㐀中").0.into_owned(),
            "a㐀中",
        ),
        ("UniGB-UCS2-H", "GB1", utf16(mixed), mixed),
        ("UniGB-UTF16-H", "GB1", utf16("𠂇中"), "𠂇中"),
        (
            "ETen-B5-H",
            "CNS1",
            BIG5.encode("臺灣 1").0.into_owned(),
            "臺灣 1",
        ),
        (
            "90ms-RKSJ-H",
            "Japan1",
            SHIFT_JIS.encode("東京の辻").0.into_owned(),
            "東京の辻",
        ),
        (
            "KSCms-UHC-H",
            "Korea1",
            EUC_KR.encode("서울").0.into_owned(),
            "서울",
        ),
        // With no table of its own. In this collection, CID 34 is `A` and 940 the first ideograph.
        ("Identity-H", "GB1", vec![0, 34, 3, 172], "A啊"),
    ] {
        let read = pdf::to_text(&file(encoding, ordering, &codes)).unwrap();
        let page = format!("Latin\n{text}\n{text}");
        let expected = format!("[Page 1]\n{page}\n[Page 2]\n{page}");
        assert_eq!(read.content.replace("\n\n", "\n"), expected, "{encoding}");
    }
}
