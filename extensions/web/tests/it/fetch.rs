use super::{site::pdf, *};

/// The header and the content.
#[track_caller]
fn page(result: ToolResult) -> (String, String) {
    let text = text(result);
    let (header, content) = text.split_once("\n\n").unwrap();
    (header.into(), content.into())
}

#[tokio::test]
async fn a_page_in_gbk_is_markdown_under_its_title_final_url_and_status() {
    let site = Site::of([
        ("/old", redirect("/new")),
        (
            "/new",
            html(b"<meta charset=gbk><title>\xc4\xe3\n\n\xba\xc3</title><a href=x>\xba\xc3</a>"),
        ),
    ]);
    let agent = allowing(&[&site], json!({})).build().unwrap();
    let (header, content) = page(get(&agent, &site.url("/old")).await);
    let url = site.url("/new");
    assert_eq!(
        header,
        format!("Title: 你 好\nURL: {url}\nStatus: 200\nType: text/html")
    );
    assert_eq!(content.trim(), format!("[好]({})", site.url("/x")));
}

#[tokio::test]
async fn json_and_pdf_are_read_and_other_answers_are_explained() {
    let font = "/Parent 2 0 R/MediaBox[0 0 612 792]\
        /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
    let site = Site::of([
        (
            "/json",
            answer(
                "200 OK",
                "content-type: application/json",
                "{\"a\": \"<b>\"}",
            ),
        ),
        (
            "/pdf",
            answer(
                "200 OK",
                "x: y",
                pdf(font, "BT /F 12 Tf 72 700 Td (Hello PDF) Tj ET"),
            ),
        ),
        (
            "/png",
            answer("200 OK", "content-type: image/png", b"\x89PNG\0\0"),
        ),
        ("/gone", answer("410 Gone", "x: y", "moved house")),
        ("/loop", redirect("/loop")),
    ]);
    let agent = allowing(&[&site], json!({})).build().unwrap();
    let get = async |path| get(&agent, &site.url(path)).await;
    assert_eq!(page(get("/json").await).1.trim(), "{\"a\": \"<b>\"}");
    assert_eq!(page(get("/pdf").await).1.trim(), "Hello PDF");
    fails(get("/png").await, "image/png");
    fails(get("/gone").await, "Status: 410\n\nmoved house");
    fails(get("/loop").await, "more than 10 times");
}

#[tokio::test]
async fn documents_are_read_and_a_later_part_of_a_table_names_its_columns() {
    let table = format!("名称;价格\n{}", "水壶;12,50\n".repeat(4000));
    let table = tenon_text::encoding_rs::GBK.encode(&table).0;
    let notebook = r#"{"cells": [{"cell_type": "raw", "source": "Hello"}]}"#;
    let site = Site::of([
        (
            "/export",
            answer("200 OK", "content-type: text/csv; charset=gbk", table),
        ),
        (
            "/a.ipynb",
            answer("200 OK", "content-type: text/plain", notebook),
        ),
        ("/b.ipynb", answer("404 Not Found", "x: y", "no such file")),
        (
            "/old",
            answer("200 OK", "x: y", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
        ),
    ]);
    let agent = allowing(&[&site], json!({})).build().unwrap();
    let get = async |path| get(&agent, &site.url(path)).await;
    assert_eq!(page(get("/a.ipynb").await).1.trim(), "[Cell 1]\nHello");
    fails(get("/b.ipynb").await, "no such file");
    fails(get("/old").await, "old Office format");
    let later = json!({ "url": site.url("/export"), "offset": 40_000 });
    let run = agent.standalone(Default::default());
    let part = run.call_tool("web_fetch", later).await.unwrap();
    assert!(
        part.content
            .text()
            .contains("Table's header: | 名称 | 价格 |\n")
    );
}

#[tokio::test]
async fn the_parts_of_a_long_page_add_up_and_come_from_one_request() {
    let text = "长".repeat(20_000);
    let site = Site::of([("/", answer("200 OK", "content-type: text/plain", &text))]);
    let part = |offset: usize| {
        Turn::call(
            "web_fetch",
            json!({ "url": site.url("/"), "offset": offset }),
        )
    };
    let model = ScriptedModel::new([part(0), part(13_333), part(20_000), Turn::text("Read.")]);
    let agent = builder(json!({ "allow_hosts": ["127.0.0.1"] }))
        .model(model.clone())
        .build()
        .unwrap();
    agent.session("s").run("Read it.").await.unwrap();
    let results = results(&model);
    assert!(results[0].contains("go on with offset=13333\n\n") && results[0].len() < 48_000);
    let content = |index: usize| results[index].split_once("\n\n").unwrap().1.to_owned();
    assert_eq!(content(0) + &content(1), text);
    assert!(results[2].contains("past the end"));
    assert_eq!(site.requests().len(), 1);
}

#[tokio::test]
async fn an_endless_body_and_a_compression_bomb_are_cut_at_the_limit() {
    let endless = Site::new(|_, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n");
        while stream.write_all(b"8\r\naaaaaaaa\r\n").is_ok() {}
    });
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    bomb.write_all(&[b'a'; 1 << 20]).unwrap();
    let bomb = Site::of([(
        "/",
        answer("200 OK", "content-encoding: gzip", bomb.finish().unwrap()),
    )]);
    for site in [endless, bomb] {
        let agent = allowing(&[&site], json!({ "max_bytes": 5000 }))
            .build()
            .unwrap();
        let (header, content) = page(get(&agent, &site.url("/")).await);
        assert!(header.contains("size limit of 5000 bytes"), "{header}");
        assert_eq!(content.trim(), "a".repeat(5000));
    }
}

#[tokio::test]
async fn a_silent_server_ends_at_the_time_limit() {
    let site = Site::new(|_, stream| _ = std::io::copy(stream, &mut std::io::sink()));
    let agent = allowing(&[&site], json!({ "timeout": "1s" }))
        .build()
        .unwrap();
    fails(get(&agent, &site.url("/")).await, "within 1s");
}

#[tokio::test]
async fn loopback_is_refused_under_any_name_and_at_any_hop() {
    let inner = Site::of([("/", html("secret"))]);
    let outer = Site::of([
        ("/", redirect(&inner.url("/"))),
        ("/file", redirect("file:///none")),
    ]);
    let agent = allowing(&[&outer], json!({})).build().unwrap();
    for name in [
        "127.0.0.1",
        "localhost",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        fails(
            get(&agent, &inner.url("/").replace("127.0.0.1", name)).await,
            "allow_hosts",
        );
    }
    fails(get(&agent, &outer.url("/")).await, "is a loopback address");
    fails(
        get(&agent, &outer.url("/file")).await,
        "only http and https",
    );
    assert_eq!(inner.requests(), [""; 0]);
}

#[tokio::test]
async fn rendering_says_so_if_there_is_no_chromium() {
    let site = Site::of([]);
    let agent = allowing(&[&site], json!({ "chromium": "/none/chromium" }))
        .build()
        .unwrap();
    let args = json!({ "url": site.url("/"), "render": true });
    fails(
        call(&agent, "web_fetch", args).await,
        "there is no Chromium",
    );
}
