use serde_json::json;
use tenon_core::{Image, Part};

use crate::support::*;

#[tokio::test]
async fn a_file_is_read_by_any_spelling_of_its_path() {
    let project = Project::new();
    project.put("文档/说 明.txt", "你好\n").link("link", "文档");
    let absolute = project.path("文档/说 明.txt");
    for path in [
        "文档/说 明.txt",
        "./link/../link/说 明.txt",
        absolute.to_str().unwrap(),
    ] {
        assert_eq!(
            project
                .ok("read_file", json!({"path": path, "limit": null}))
                .await,
            "你好\n"
        );
    }
}

#[tokio::test]
async fn offset_and_limit_choose_lines() {
    let project = Project::new();
    project.put("f", "a\nb\nc\nd").put("empty", "");
    let read = |offset, limit| json!({"path": "f", "offset": offset, "limit": limit});
    let middle = "b\nc\n[Lines 2 to 3 of 4 are shown. Go on with offset=4.]";
    assert_eq!(project.ok("read_file", read(2, 2)).await, middle);
    assert_eq!(project.ok("read_file", read(0, 4)).await, "a\nb\nc\nd");
    has(
        &project.error("read_file", read(5, 1)).await,
        "it has 4 line(s)",
    );
    has(&project.error("read_file", read(-1, 1)).await, "offset");
    assert_eq!(
        project.ok("read_file", json!({"path": "empty"})).await,
        "[The file is empty.]"
    );
}

#[tokio::test]
async fn the_model_gets_numbered_lines_and_the_length_within_the_budget() {
    let model = calling([
        ("read_file", json!({"path": "f"})),
        ("read_file", json!({"path": "f", "offset": "3"})),
        ("read_file", json!({"path": "blank"})),
    ]);
    let project = Project::of(builder(&model));
    project
        .put("f", "a\r\n\n三")
        .put("blank", "\n".repeat(90_000));
    let results = project.results().await;
    let [whole, end, blank] = [0, 1, 2].map(|index| results[index].content.text());
    assert_eq!(whole, "1\ta\r\n2\t\n3\t三");
    assert_eq!(end, "3\t三\n[The file has 3 lines.]");
    has(&blank, " of 90000 are shown");
    assert!(blank.len() < 48_000);
}

#[tokio::test]
async fn following_the_notes_gives_every_byte_once_and_splits_no_word() {
    let project = Project::new();
    let lines: String = (0..9000).map(|n| format!("第{n}行\n")).collect();
    let words = "sk-0123456789abcdef ".repeat(6000);
    let whole = format!("{lines}{}\n{words}\n{lines}", "汉😀".repeat(20_000));
    project.put("f", &whole);
    let mut args = json!({"path": "f"});
    let mut read = String::new();
    loop {
        let page = project.ok("read_file", args).await;
        let Some((text, remark)) = page.split_once('[') else {
            break read += &page;
        };
        let column = number_after(remark, "column=");
        read += if column.is_some() {
            text.strip_suffix('\n').unwrap()
        } else {
            text
        };
        assert!(read.ends_with(['\n', ' ', '汉', '😀']));
        args = json!({"path": "f", "offset": number_after(remark, "offset="), "column": column});
    }
    assert!(read == whole);
}

#[tokio::test]
async fn text_is_decoded_and_a_guess_is_owned_up_to() {
    let project = Project::new();
    let read = async |bytes: &[u8]| {
        project
            .put("f", bytes)
            .ok("read_file", json!({"path": "f"}))
            .await
    };
    let long = "这个项目的配置文件放在根目录下面，请不要随便修改它。\n".repeat(3);
    for text in ["你好\n", "// 联通\n", "名称=测试，版本=一\n", &long] {
        assert_eq!(read(format!("\u{feff}{text}").as_bytes()).await, text);
        assert_eq!(read(&utf16(text, u16::to_le_bytes)).await, text);
        assert_eq!(read(&utf16(text, u16::to_be_bytes)).await, text);
        assert_eq!(
            read(&gbk(text)).await,
            format!("{text}[The file is not UTF-8. It was read as GBK.]")
        );
    }
    has(
        &read(b"Herr M\xFCller trinkt Kaffee im Caf\xE9.").await,
        "Müller trinkt Kaffee im Café",
    );
    let stray = read(&["你好".as_bytes(), b"\xFF"].concat()).await;
    assert_eq!(
        stray,
        "你好\u{FFFD}\n[Bytes that are not UTF-8 are shown as \u{FFFD}.]"
    );
}

#[tokio::test]
async fn an_image_is_told_by_its_content() {
    let project = Project::new();
    let png = [&b"\x89PNG\r\n\x1a\n"[..], &[0; 100_000]].concat();
    project
        .put("shot", &png)
        .put("huge.png", png.repeat(40))
        .put("fake.gif", "GIF89a is a format");
    let result = project.call("read_file", json!({"path": "shot"})).await;
    assert!(result.content.parts() == [Part::from(Image::new("image/png", &png))]);
    has(
        &project
            .error("read_file", json!({"path": "huge.png"}))
            .await,
        "scale it down",
    );
    assert_eq!(
        project.ok("read_file", json!({"path": "fake.gif"})).await,
        "GIF89a is a format"
    );
}

#[tokio::test]
async fn what_is_not_a_text_file_is_refused_with_the_cause() {
    let project = Project::new();
    project
        .put("data", b"a\0b")
        .put("doc", "%PDF-1.7")
        .put("dir/f", "")
        .fifo("pipe")
        .link("loop", "loop");
    for (path, cause) in [
        ("data", "binary"),
        ("doc", "PDF"),
        ("dir", "folder"),
        ("pipe", "pipe"),
        ("/dev/zero", "device"),
        ("loop", "loop of them"),
        ("gone", "cannot read `gone`: No such file"),
        ("a\0b", "NUL"),
        (&"a".repeat(100_000), "at most 4096"),
    ] {
        has(
            &project.error("read_file", json!({"path": path})).await,
            cause,
        );
    }
}

#[cfg(feature = "documents")]
#[tokio::test]
async fn a_notebook_is_read_as_cells_and_cannot_be_overwritten_from_them() {
    use tenon_core::testing::{ScriptedModel, Turn};
    let model = ScriptedModel::new([
        Turn::call("read_file", json!({"path": "a.ipynb"})),
        Turn::call("write_file", json!({"path": "a.ipynb", "content": "{}"})),
        Turn::text("Done."),
    ]);
    let cell = json!({"cell_type": "code", "source": ["draw()"], "outputs": []});
    let notebook = json!({"nbformat": 4, "metadata": {}, "cells": [cell]}).to_string();
    let project = Project::of(builder(&model));
    let results = project.put("a.ipynb", &notebook).results().await;
    let shown = results[0].content.text();
    assert!(shown.contains("draw()") && !shown.contains("cell_type"));
    has(&results[1].content.text(), "would be lost");
    assert_eq!(project.text("a.ipynb"), notebook);
}
