//! CSV and notebooks.

use serde_json::json;
use tenon_documents::{Kind, Text};
use tenon_text::encoding_rs::GBK;

fn text(kind: Kind, file: impl AsRef<[u8]>) -> String {
    Text::from(kind.read(file.as_ref()).unwrap()).content
}

#[test]
fn csv_gives_one_table_however_it_was_saved() {
    let table = "| 名称 | 价格 |\n|---|---|\n| 水壶, 大号 | 1,50 |\n| 茶杯 | 007 |";
    let commas = "名称,价格\n\"水壶,\n大号\",\"1,50\"\n茶杯,007\n";
    let utf16 = format!("\u{feff}{commas}");
    for file in [
        commas.into(),
        format!("\u{feff}{}", commas.replace('\n', "\r\n")).into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        GBK.encode(commas).0.into_owned(),
        "名称;价格;\n水壶, 大号;1,50;\n;;\n\n茶杯;007;".into(),
        "名称\t价格\n水壶, 大号\t1,50\n茶杯\t007".into(),
        "sep=^\n名称^价格\n水壶, 大号^1,50\n茶杯^007".into(),
    ] {
        assert_eq!(text(Kind::Csv, &file), table, "{}", file.escape_ascii());
    }
    assert_eq!(
        text(Kind::Csv, "x,x\na,b\nc,d").lines().nth(2),
        Some("| a | b |")
    );
    let lines = &Kind::Csv.read(b"a,b\n\"x\ny\",1\n\n\nz,2").unwrap().parts[0].rows;
    assert_eq!(lines[..4], [1, 1, 2, 6]);
}

#[test]
fn a_title_is_no_header_and_a_second_table_has_its_own() {
    let file = "Stock\nDate,2024-03-05\n\nItem,Count,Shelf,Room\ncup,1,a,b\n\nmug,2,a,b\n\nStaff\nName,Age\nLi,30";
    assert_eq!(
        text(Kind::Csv, file),
        "Stock\n\nDate 2024-03-05\n\n| Item | Count | Shelf | Room |\n|---|---|---|---|\n\
         | cup | 1 | a | b |\n| mug | 2 | a | b |\n\nStaff\n\n| Name | Age |\n|---|---|\n| Li | 30 |"
    );
}

#[test]
fn a_notebook_is_its_cells_and_their_outputs_without_base64() {
    let picture = "QUJD".repeat(5000);
    let outputs = json!([
        {"text": ["10%\r", "100%\n"]},
        {"data": {"image/png": picture, "text/plain": "<Figure>", "application/json": {"a": 1}}},
        {"ename": "KeyError", "evalue": "k", "traceback": ["\u{1b}[0;31mKeyError\u{1b}[0m: k"]},
    ]);
    let notebook = json!({"metadata": {"language_info": {"name": "python"}}, "cells": [
        {"cell_type": "markdown", "source": format!("![](data:image/png;base64,{picture}) 图"), "attachments": {"a": picture}},
        {"cell_type": "code", "source": ["x = '```'\n", "draw()"], "outputs": outputs},
    ]});
    assert_eq!(
        text(
            Kind::Notebook,
            format!("\u{feff}{notebook:#}").replace("\"a\": 1", "\"a\": NaN")
        ),
        "[Cell 1]\n![](data:image/png;base64,…) 图\n\n[Cell 2]\n````python\nx = '```'\ndraw()\n````\n\
         ```output\n100%\n<Figure>\n[image/png is not shown]\nKeyError: k\n```"
    );
}
