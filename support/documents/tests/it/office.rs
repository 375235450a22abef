//! Word, Excel and PowerPoint files.

use tenon_documents::{Kind, Text, text_of};

use crate::archive::{office, zip};

fn text(file: &[u8]) -> String {
    Text::from(Kind::Office.read(file).unwrap()).content
}

fn run(text: &str) -> String {
    format!("<w:r><w:t>{text}</w:t></w:r>")
}

fn paragraph(properties: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{properties}</w:pPr>{}</w:p>", run(text))
}

fn word(body: &str, parts: &[(&str, &str, &str, &str)]) -> Vec<u8> {
    office(
        &format!("<w:document><w:body>{body}</w:body></w:document>"),
        parts,
    )
}

#[test]
fn word_has_its_notes_and_insertions_but_not_what_is_deleted_or_hidden() {
    let body = format!(
        r#"<w:p>{}{}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{}</w:ins>
        <w:moveFrom>{gone}</w:moveFrom><w:r><w:rPr><w:vanish/></w:rPr><w:t>unseen</w:t></w:r>
        <w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="7"/><w:commentReference w:id="7"/></w:r>
        <mc:AlternateContent><mc:Choice>{boxed}</mc:Choice><mc:Fallback>{boxed}</mc:Fallback></mc:AlternateContent></w:p>"#,
        run("R&amp;D pa"),
        run("ys &#x4e2d; "),
        run("45"),
        gone = run("moved"),
        boxed = format_args!("<w:txbxContent>{}</w:txbxContent>", paragraph("", "Boxed")),
    );
    let notes = format!(
        r#"<n><w:footnote w:id="7">{}</w:footnote></n>"#,
        paragraph("", "Days.")
    );
    let comments = format!(
        r#"<c><w:comment w:id="7" w:author="Li">{}</w:comment></c>"#,
        paragraph("", "Sure?")
    );
    let header = format!("<w:hdr>{}</w:hdr>", paragraph("", "Draft"));
    let parts = [
        ("f", "main", "footnotes", &*notes),
        ("c", "main", "comments", &comments),
        ("h", "main", "header", &header),
    ];
    assert_eq!(
        text(&word(&body, &parts)),
        "[The document has tracked changes, shown as if accepted.]\n[Header: Draft]\n\n\
         R&D pays 中 45[^1]\n\n[^1]: Days.\n\n[Comment by Li: Sure?]\n\nBoxed"
    );
}

#[test]
fn word_has_headings_and_clauses_numbered_as_they_are_shown() {
    let styles = r#"<s><w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>
        <w:style w:styleId="own"><w:basedOn w:val="1"/><w:pPr><w:numPr><w:numId w:val="4"/></w:numPr></w:pPr></w:style></s>"#;
    let numbering = r#"<n><w:abstractNum w:abstractNumId="0">
        <w:lvl w:ilvl="0"><w:start w:val="10"/><w:numFmt w:val="chineseCounting"/><w:lvlText w:val="第%1章"/></w:lvl>
        <w:lvl w:ilvl="1"><w:start w:val="1"/><w:isLgl/><w:lvlText w:val="%1.%2"/></w:lvl>
        <w:lvl w:ilvl="2"><w:start w:val="4"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="(%3)"/></w:lvl>
        </w:abstractNum><w:num w:numId="4"><w:abstractNumId w:val="0"/></w:num></n>"#;
    let chapter = paragraph(r#"<w:pStyle w:val="own"/>"#, "总则");
    let item = |level| {
        paragraph(
            &format!(r#"<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="4"/></w:numPr>"#),
            "x",
        )
    };
    let body = [chapter.clone(), item(1), item(1), item(2), chapter, item(1)].concat();
    let parts = [
        ("s", "main", "styles", styles),
        ("n", "main", "numbering", numbering),
    ];
    assert_eq!(
        text(&word(&body, &parts)).replace("\n\n", "/"),
        "# 第十章 总则/  10.1 x/  10.2 x/    (iv) x/# 第十一章 总则/  11.1 x"
    );
}

#[test]
fn a_merged_cell_of_a_word_table_stands_in_each_of_its_rows() {
    let cell = |properties: &str, text| {
        format!(
            "<w:tc><w:tcPr>{properties}</w:tcPr>{}</w:tc>",
            paragraph("", text)
        )
    };
    let rows = [
        cell(r#"<w:gridSpan w:val="2"/>"#, "Stock"),
        cell("", "Kind") + &cell("", "Count"),
        cell(r#"<w:vMerge w:val="restart"/>"#, "a|b") + &cell("", "1"),
        cell("<w:vMerge/>", "") + &cell("", "2"),
        "<w:trPr><w:del/></w:trPr>".to_owned() + &cell("", "gone"),
    ];
    let body = format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", rows.join("</w:tr><w:tr>"));
    let table = "\nStock\n\n| Kind | Count |\n|---|---|\n| a\\|b | 1 |\n| a\\|b | 2 |";
    assert!(text(&word(&body, &[])).ends_with(table));
}

#[test]
fn raised_figures_and_struck_text_keep_their_meaning() {
    let styled = |format: &str, text: &str| format!("<w:r>{format}<w:t>{text}</w:t></w:r>");
    let raised = r#"<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>"#;
    let runs = [
        run("10"),
        styled(raised, "-3"),
        run(" 1"),
        styled(raised, "st"),
        styled("<w:rPr><w:strike/></w:rPr>", "30"),
        styled(r#"<w:rPr><w:strike w:val="false"/></w:rPr>"#, "45"),
        styled(r#"<a:rPr baseline="30000" strike="noStrike"/>"#, "2"),
    ]
    .concat();
    let expected = "10⁻³ 1st~~30~~45²";
    assert_eq!(text(&word(&format!("<w:p>{runs}</w:p>"), &[])), expected);
    let sheet = format!(r#"<row><c t="inlineStr"><is>{runs}</is></c></row>"#);
    assert!(text(&workbook("", &sheet, &[])).contains(expected));
}

fn workbook(settings: &str, sheet: &str, more: &[(&str, &str, &str, &str)]) -> Vec<u8> {
    let main = format!(
        r#"<workbook>{settings}<sheets><sheet name="价格" sheetId="1" r:id="one"/></sheets></workbook>"#
    );
    let sheet = format!("<worksheet>{sheet}</worksheet>");
    office(
        &main,
        &[&[("one", "main", "worksheet", &*sheet)], more].concat(),
    )
}

/// `format` is a code, or the number of a built-in one.
fn shown(settings: &str, format: &str, value: &str) -> String {
    let id = format
        .parse()
        .ok()
        .filter(|_| format.len() < 3)
        .unwrap_or(200);
    let styles = format!(
        r#"<s><numFmts><numFmt numFmtId="200" formatCode='{format}'/></numFmts><cellXfs><xf/><xf numFmtId="{id}"/></cellXfs></s>"#
    );
    let sheet = format!(r#"<row><c s="1">{value}</c></row>"#);
    let text = text(&workbook(
        settings,
        &sheet,
        &[("s", "main", "styles", &styles)],
    ));
    text.lines()
        .nth(1)
        .unwrap()
        .trim_matches(['|', ' '])
        .to_owned()
}

#[test]
fn dates_and_numbers_read_as_they_are_shown() {
    for (format, stored, expected) in [
        ("0", "0.30000000000000004", "0.3"),
        ("0", "310101199001011", "310101199001011"),
        ("14", "45356", "2024-03-05"),
        ("22", "45356.5", "2024-03-05 12:00"),
        ("31", "45356", "2024年3月5日"),
        ("yyyy\\年m\\月d\\日;@", "45356", "2024年3月5日"),
        ("[$-804]yyyy年m月d日", "45356", "2024年3月5日"),
        ("[$-409]d\\-mmm\\-yy;@", "45356", "5-Mar-24"),
        ("[h]:mm", "1.5", "36:00"),
        ("10", "0.1234", "12.34%"),
        ("2", "2.675", "2.68"),
        ("2", "1.005", "1.01"),
        ("1", "2.5", "3"),
        ("000000", "123", "000123"),
        ("[$¥-804]#,##0.00", "1234.5", "¥1,234.50"),
        ("#,##0.00\\ [$€-407]", "-1234.5", "-1,234.50 €"),
        ("\"$\"#,##0_);[Red]\\(\"$\"#,##0\\)", "-1200", "($1,200)"),
        (
            "_ * #,##0.00_ ;_ * \\-#,##0.00_ ;_ * \"-\"??_ ;_ @_ ",
            "-9876.5",
            "-9,876.50",
        ),
        ("0.0\"万元\"", "12.34", "12.3万元"),
        ("General\"kg\"", "12.5", "12.5kg"),
        ("0.0,,\"M\"", "2500000", "2.5M"),
        ("#,##0,\"K\"", "1234567", "1,235K"),
        ("#,##0,,", "-1500000", "-2"),
        ("[>999999]0,,\"M\";0,\"K\"", "999999", "1000K"),
        ("0.00000000", "5525882872.48", "5525882872.48"),
        ("1", "-0.4", "0"),
        ("2", "1E+20", "100000000000000000000"),
        ("22", "45356.999999", "2024-03-06 0:00"),
        ("m月d日 aaaa", "45356", "3月5日 星期二"),
        ("[$-804]aaa;@", "45354", "日"),
        ("[DBNum2][$-804]General", "1234", "1234"),
        ("0!.0,\"万\"", "123456", "12.3万"),
        ("11", "12345", "1.23E+04"),
    ] {
        assert_eq!(
            shown("", format, &format!("<v>{stored}</v>")),
            expected,
            "{format}"
        );
    }
    assert_eq!(
        shown(r#"<workbookPr date1904="true"/>"#, "14", "<v>43894</v>"),
        "2024-03-05"
    );
}

#[test]
fn a_formula_gives_its_value_or_else_itself() {
    assert_eq!(shown("", "2", "<f>A2*2</f><v>0</v>"), "0.00");
    assert_eq!(shown("", "2", "<f>A2*2</f><v/>"), "=A2*2");
    assert_eq!(
        shown(
            r#"<calcPr fullCalcOnLoad="1"/>"#,
            "2",
            "<f>A2*2</f><v>0</v>"
        ),
        "=A2*2"
    );
}

#[test]
fn a_sheet_keeps_its_title_its_merged_names_its_notes_and_its_rows_numbers() {
    let strings =
        "<sst><si><r><t>Sa</t></r><r><t>les_x000D_</t></r><rPh><t>no</t></rPh></si></sst>";
    let name = |at, text| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let sheet = format!(
        r#"<row r="1">{}</row><row r="3">{}<c r="C3" t="s"><v>0</v></c></row><row>{}{}</row>
        <row>{}<c><v>1</v></c><c r="XFD5" t="b"><v>1</v></c></row><row r="6"><c r="C6" t="e"><v>#N/A</v></c></row>
        <mergeCell ref="B1:XFD1"/><mergeCell ref="B3:B4"/><mergeCell ref="C3:XFD3"/><mergeCell ref="B5:B1048576"/>"#,
        name("B1", "Report"),
        name("B3", "City"),
        name("C4", "Q1"),
        name("XFD4", "Q2"),
        name("B5", "北京"),
    );
    let notes = r#"<c><comment ref="C5"><text><r><t>Guess</t></r></text></comment></c>"#;
    let file = workbook(
        "",
        &sheet,
        &[
            ("t", "main", "sharedStrings", strings),
            ("c", "one", "comments", notes),
        ],
    );
    assert_eq!(
        text(&file),
        "[Sheet 价格]\nReport\n\n| City | Sales Q1 | Sales Q2 |\n|---|---|---|\n\
         | 北京 | 1 [Note: Guess] | TRUE |\n| 北京 | #N/A |  |"
    );
    assert_eq!(
        Kind::Office.read(&file).unwrap().parts[0].rows[2..6],
        [3, 3, 5, 6]
    );
}

#[test]
fn slides_come_in_their_own_order_with_notes_and_charts() {
    let shape = |role, text| {
        format!(
            r#"<p:sp><p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"#
        )
    };
    let main = r#"<p:presentation><p:sldIdLst><p:sldId id="256" r:id="b"/><p:sldId r:id="a" id="257"/></p:sldIdLst></p:presentation>"#;
    let first = format!(
        "<p:sld>{}{}{}</p:sld>",
        shape("body", "Point"),
        shape("title", "Plan"),
        shape("sldNum", "1")
    );
    let notes = format!("<p:notes>{}</p:notes>", shape("body", "Smile"));
    let chart = r#"<c><ser><tx><v>Growth</v></tx><cat><pt idx="0"><v>East</v></pt></cat>
        <val><formatCode>0%</formatCode><pt idx="0"><v>0.25</v></pt></val></ser></c>"#;
    let parts = [
        (
            "a",
            "main",
            "slide",
            r#"<p:sld show="0"><c:chart r:id="c"/></p:sld>"#,
        ),
        ("b", "main", "slide", &first),
        ("n", "b", "notesSlide", &notes),
        ("c", "a", "chart", chart),
    ];
    assert_eq!(
        text(&office(main, &parts)),
        "[Slide 1]\n# Plan\n\nPoint\n\nNotes: Smile\n\n\
         [Slide 2 is hidden.]\nChart:\n\n|  | Growth |\n|---|---|\n| East | 25% |"
    );
}

#[tokio::test]
async fn what_cannot_be_read_says_why() {
    let compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
    let stream = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    let good = word(&paragraph("", "x"), &[]);
    for (file, cause) in [
        (compound.iter().copied().chain(stream).collect(), "password"),
        (compound, "old Office format"),
        (
            zip(&[("content.xml".into(), String::new())]),
            "OpenDocument",
        ),
        (
            zip(&[("a.txt".into(), String::new())]),
            "ZIP archive, but not",
        ),
        (good[..good.len() / 2].to_vec(), "cut short"),
        (word("<w:p>", &[]), "in its part in/main.xml"),
        (word(&"<a>".repeat(100_000), &[]), "nests too deeply"),
        (
            office(
                "<!DOCTYPE d [<!ENTITY e SYSTEM 'file:///x'>]><document>&e;</document>",
                &[],
            ),
            "entity",
        ),
    ] {
        let error = text_of("a.docx", file, crate::LONG).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn unpacking_is_bounded_even_where_one_part_is_used_again_and_again() {
    let slides = r#"<p:sldId r:id="a"/>"#.repeat(1000);
    let main = format!("<p:presentation><p:sldIdLst>{slides}</p:sldIdLst></p:presentation>");
    let slide = format!("<p:sld/>{}", " ".repeat(4 << 20));
    let file = office(&main, &[("a", "main", "slide", &slide)]);
    assert_eq!(
        Kind::Office.read(&file).unwrap_err(),
        "it unpacks to more than 256 MB"
    );
}

#[test]
fn an_error_that_quotes_the_document_is_one_short_line() {
    let long = "x".repeat(5000);
    let entity = word(&run(&format!("&\u{1b}{long};")), &[]);
    let notebook = format!(r#"{{"cells": "{long}"}}"#).into_bytes();
    for (kind, bytes) in [(Kind::Office, entity), (Kind::Notebook, notebook)] {
        let why = kind.read(&bytes).unwrap_err();
        assert!(why.len() < 600 && !why.contains(char::is_control), "{why}");
    }
}
