//! The input is a notebook if it starts with `{`, an Office file if with `@`, and otherwise CSV.
//! An Office file is written as its parts, each under a line of `@` and its name.
#![no_main]

use std::io::{Cursor, Write};

use tenon_documents::{Document, Kind, Label, Text};
use tenon_fuzz::assert_readable;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = &*String::from_utf8_lossy(input);
    let read = match text.as_bytes().first() {
        Some(b'@') => Kind::Office.read(&archive(&text[1..])),
        Some(b'{') => Kind::Notebook.read(input),
        _ => {
            check_word(text);
            return check_csv(input);
        }
    };
    match read {
        Ok(document) => check(document),
        Err(why) => assert_readable(&why),
    }
});

fn archive(parts: &str) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::STORE);
    for (name, xml) in parts.split("\n@").filter_map(|it| it.split_once('\n')) {
        if archive.start_file(name, options).is_ok() {
            archive.write_all(xml.as_bytes()).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

/// A Word file gives back the text that was typed into it.
fn check_word(typed: &str) {
    let typed = typed.replace('\r', "");
    let escaped = typed.replace('&', "&amp;").replace('<', "&lt;");
    let relations = r#"<R><R Id="m" Type="officeDocument" Target="m"/></R>"#;
    let body = escaped.replace('\n', "</t><br/><t>");
    let parts = format!("_rels/.rels\n{relations}\n@m\n<document><p><t>{body}</t></p></document>");
    let document = Kind::Office.read(&archive(&parts)).unwrap();
    assert_eq!(document.parts[0].text, typed.trim());
}

fn check(document: Document) {
    for (part, place) in document.parts.iter().zip(1..) {
        match &part.label {
            Some(Label::Slide(number) | Label::Cell(number)) => assert_eq!(*number, place),
            Some(label) => assert_readable(&label.to_string()),
            None => {}
        }
        // What a sheet has drawn on it comes after its rows.
        let lines = part.text.lines().take(part.rows.len().saturating_sub(1));
        check_tables(&Vec::from_iter(lines));
        assert!(part.rows.is_sorted());
    }
    _ = Text::from(document);
}

/// No value adds a column or a row.
fn check_tables(lines: &[&str]) {
    let bars = |line: &str| line.matches('|').count() - line.matches("\\|").count();
    for table in lines.split(|line| line.is_empty()) {
        assert!(
            table.iter().all(|line| bars(line) == bars(table[0])),
            "{table:?}"
        );
    }
}

fn check_csv(bytes: &[u8]) {
    let document = match Kind::Csv.read(bytes) {
        Ok(document) => document,
        Err(why) => return assert_readable(&why),
    };
    let part = &document.parts[0];
    assert!(part.rows.len() >= part.text.lines().count());
    check(document);
}
