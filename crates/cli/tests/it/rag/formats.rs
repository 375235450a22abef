//! Each kind of file, and where in it a passage is.

use super::{found, index, library};
use crate::support::*;

fn pdf(pages: &[&str]) -> String {
    let font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
    let kids: Vec<_> = (0..pages.len())
        .map(|n| format!("{} 0 R", 3 + 2 * n))
        .collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!(
            "<</Type/Pages/Kids[{}]/Count {}>>",
            kids.join(" "),
            pages.len()
        ),
    ];
    for text in pages {
        let content = format!("BT /F 12 Tf 20 50 Td ({text}) Tj ET");
        let next = objects.len() + 2;
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 99]{font}/Contents {next} 0 R>>"
        ));
        objects.push(format!(
            "<</Length {}>>\nstream\n{content}\nendstream",
            content.len()
        ));
    }
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = String::new();
    let size = objects.len() + 1;
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!(
        "trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF",
        file.len()
    );
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}")
}

#[test]
fn every_format_and_encoding_is_found_with_its_lines_or_page() {
    let sandbox = library([], "embeddings = { enabled = false }");
    let utf16: Vec<u8> = "\u{feff}one\r\n会议室 kettle\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    sandbox.write("docs/wide.txt", utf16);
    sandbox.write("docs/gbk.txt", b"\xb7\xa2\xc6\xb1\xcc\xa7\xcd\xb7\r\n");
    sandbox.write(
        "docs/front.md",
        "\u{feff}---\r\ntitle: Zoo\r\n---\r\n\r\n# Otters\r\nThey swim.\r\n",
    );
    sandbox.write("docs/lib.rs", "use std::io;\n\nfn parseInvoiceTotal() {}\n");
    sandbox.write(
        "docs/manual.PDF",
        pdf(&["Welcome aboard", "Grease the winch monthly"]),
    );
    let page = "<html><head><title>Site</title>\n<script>var hidden = 'gizmo';</script></head>\n<body><h1>Intro</h1>\n\
                <p>Hello.</p>\n<h2>Bees &amp; wasps</h2>\n<p>They make <a href='/x'>honey</a>\nin summer.</p>\n</body>";
    sandbox.write("docs/page.html", page);
    assert_eq!(index(&sandbox)["skipped"], json!([]));
    for (query, file, place, text) in [
        ("kettle", "wide.txt", json!([1, 2]), "one\n会议室 kettle"),
        ("发票", "gbk.txt", json!([1, 1]), "发票抬头"),
        ("zoo", "front.md", json!([5, 6]), "They swim."),
        (
            "invoice total",
            "lib.rs",
            json!([1, 3]),
            "fn parseInvoiceTotal",
        ),
        ("winch", "manual.PDF", json!(2), "Grease the winch"),
        ("honey", "page.html", json!([5, 7]), "Bees & wasps"),
    ] {
        let best = found(&sandbox, query).remove(0);
        assert_eq!((&*best.0, &best.1), (file, &place), "{query}");
        assert!(best.2.contains(text), "{best:?}");
    }
    assert_eq!(found(&sandbox, "gizmo"), []);
    assert_eq!(found(&sandbox, "title:(winch AND -\"")[0].0, "manual.PDF");
}

#[test]
fn an_unreadable_file_is_named_each_time_and_ignored_ones_are_left_out() {
    let sandbox = library(
        [],
        "exclude = [\"drafts/\"]\nembeddings = { enabled = false }",
    );
    sandbox.write("docs/broken.pdf", "%PDF-1.4 junk");
    sandbox.write("docs/data.bin", b"\x00\x01\x02\xff");
    sandbox.write("docs/.gitignore", "*.log");
    for name in [
        "docs/.env",
        "docs/a.log",
        "docs/drafts/a.md",
        "docs/a.png",
        "private.txt",
    ] {
        sandbox.write(name, "walrus");
    }
    std::os::unix::fs::symlink("../private.txt", sandbox.work.join("docs/link.txt")).unwrap();
    std::os::unix::fs::symlink(".", sandbox.work.join("docs/loop")).unwrap();
    for read in [3, 0] {
        let ran = sandbox.tenon(&["rag", "index"]).exits(0);
        assert_eq!(
            ran.stdout,
            format!("Files: 3 ({read} read, 0 removed, 3 skipped). Passages: 4.\n")
        );
        ran.says("docs/broken.pdf: it is not a valid PDF")
            .says("docs/data.bin: it is neither text")
            .says("docs/link.txt: it is a link");
    }
    assert_eq!(found(&sandbox, "walrus"), []);
}
