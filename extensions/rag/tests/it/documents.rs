//! Office files, CSV and notebooks, and the tables in any file.

#[path = "../../../../support/documents/tests/it/archive.rs"]
mod archive;

use super::*;

#[tokio::test]
async fn a_late_row_has_its_header_and_a_source_names_its_sheet_slide_or_cell() {
    let library = Library::new();
    let agent = library.builder(keywords_only()).build().unwrap();
    let rows = |last: &str, row: fn(&str) -> String| -> String {
        let parts = (2..400).map(|n| format!("part{n}"));
        let names = ["Item".to_owned()]
            .into_iter()
            .chain(parts)
            .chain([last.to_owned()]);
        names.map(|name| row(&name)).collect()
    };
    library.write("docs/a.csv", rows("gimbal", |name| format!("{name};x\r\n")));
    let html = rows("sextant", |name| {
        format!("<tr><th>{name}</th><th>x</th></tr>\n")
    });
    library.write("docs/a.html", format!("<table>{html}</table>"));
    let cells = rows("capstan", |name| {
        format!(r#"<row><c t="str"><v>{name}</v></c><c t="str"><v>x</v></c></row>"#)
    });
    let book = r#"<workbook><sheet name="库存" r:id="s"/></workbook>"#;
    let sheet = format!("<worksheet>{cells}</worksheet>");
    library.write(
        "docs/a.xlsx",
        archive::office(book, &[("s", "main", "worksheet", &sheet)]),
    );
    let talk =
        r#"<presentation><sldIdLst><sldId r:id="a"/><sldId r:id="b"/></sldIdLst></presentation>"#;
    let slide = "<sld><txBody><p><t>Mind the rudder</t></p></txBody></sld>";
    let slides = [
        ("a", "main", "slide", "<sld/>"),
        ("b", "main", "slide", slide),
    ];
    library.write("docs/a.pptx", archive::office(talk, &slides));
    library.write("docs/~$a.pptx", [0; 9]);
    let cell = |source| json!({ "cell_type": "code", "source": source });
    library.write(
        "docs/a.ipynb",
        json!({ "cells": [cell("a()"), cell("hoist()")] }).to_string(),
    );
    assert_eq!(index(&agent).await.0.skipped, []);

    let run = agent.standalone(RunOptions::default());
    for (query, source) in [
        ("gimbal", "400\n| Item | x |\n|---|---|\n| "),
        ("sextant", "400\n| Item | x |"),
        ("capstan", "400 (Sheet 库存)\n| Item | x |\n|---|---|\n| "),
        ("rudder", "a.pptx, slide 2\n"),
        ("hoist", "a.ipynb, cell 2\n"),
    ] {
        let text = search(&agent, query).await.text(&run, 600);
        assert!(text.contains(source) && text.contains(query), "{text}");
    }
}
