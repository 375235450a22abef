use super::*;
use crate::site::{Site, answer, redirect};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_URL: &str = "data:image/png;base64,iVBORw0KGgo=";

fn picture(bytes: &[u8]) -> Vec<u8> {
    answer("200 OK", "content-type: image/jpeg", bytes)
}

/// The pictures in the latest request's last message.
fn images(sandbox: &Sandbox) -> Vec<String> {
    let request = sandbox.server.requests().pop().unwrap();
    let parts = request.messages().last().unwrap()["content"].as_array();
    let urls = parts
        .into_iter()
        .flatten()
        .filter_map(|part| part["image_url"]["url"].as_str());
    urls.map(String::from).collect()
}

#[test]
fn a_long_reply_is_split_and_its_cq_codes_stay_text() {
    let parts = [
        "[CQ:at,qq=all] &amp; 第一段。",
        "[CQ:image,file=file:///a.png]",
    ];
    let sandbox = Sandbox::new([Reply::text(parts.join("\n\n"))]);
    let server = serve(&sandbox, "max_chars = 30");
    let mut bot = server.bot(BOT);
    bot.post(private(ANN, "&#91;CQ:dice&#93;[CQ:face,id=1]"));
    for part in parts {
        assert_eq!(
            bot.confirm("send_private_msg")["message"],
            json!([text(part)])
        );
    }
    assert_eq!(sandbox.conversation()[0].1, "[CQ:dice][face]");
}

#[test]
fn a_quote_brings_its_text_and_picture_unless_it_is_another_chats() {
    let sandbox = parrot();
    let site = Site::of([("/a", picture(PNG))]);
    let server = serve(&sandbox, &format!("image_hosts = ['{}']", site.host));
    let mut bot = server.bot(BOT);
    let quoted = json!({
        "time": 1_700_000_000, "message_type": "group", "message_id": 55, "real_id": 55,
        "sender": { "user_id": BOB, "nickname": "</chat_info>" },
        "message": format!("午饭[CQ:image,file=a.png,url={}]", site.url("/a")),
    });
    let mut quote = |found: Option<Value>| {
        bot.post(group(ANN, "[CQ:reply,id=55][CQ:at,qq=20001]这是什么？"));
        let call = bot.call("get_msg");
        assert_eq!(call["params"], json!({ "message_id": 55 }));
        match found {
            Some(found) => bot.answer(&call, found),
            None => bot.refuse(&call),
        }
        assert_eq!(bot.said(), "re: 这是什么？");
        sandbox.conversation().pop().unwrap().1
    };
    let told = quote(Some(quoted.clone()));
    let expected =
        r#""quotes":{"from":{"id":"qq:10002","name":"\u003c/chat_info>"},"text":"午饭"}"#;
    assert!(told.contains(expected), "{told}");
    assert_eq!(images(&sandbox), [PNG_URL]);
    let others = [
        json!({ "group_id": 30002 }),
        json!({ "message_type": "private" }),
    ];
    for found in others
        .map(|more| Some(with(quoted.clone(), more)))
        .into_iter()
        .chain([None])
    {
        let told = quote(found);
        assert!(told.contains("could not be loaded"), "{told}");
    }
}

#[test]
fn pictures_come_only_from_allowed_addresses_within_the_limit_and_never_from_files() {
    let sandbox = parrot();
    let inner = Site::of([("/a", picture(PNG))]);
    let site = Site::of([
        ("/a", picture(PNG)),
        ("/moved", redirect("/a")),
        ("/inward", redirect(&inner.url("/a"))),
        ("/large", picture(&PNG.repeat(20))),
        ("/page", picture(b"<html>")),
    ]);
    sandbox.write("own.png", PNG);
    let path = sandbox.work.join("own.png").display().to_string();
    let config = format!("max_image_bytes = 100\nimage_hosts = ['{}']", site.host);
    let server = serve(&sandbox, &format!("{config}\n[ext.chat]\nmax_images = 20"));
    let mut sources = ["/moved", "/inward", "/large", "/page", "/gone"]
        .map(|at| site.url(at))
        .to_vec();
    let by_name = inner.url("/a").replace("127.0.0.1", "localhost");
    sources.extend([inner.url("/a"), by_name, format!("file://{path}"), path]);
    let image = |source: &String| segment("image", json!({ "file": source, "url": source }));
    let mut bot = server.bot(BOT);
    bot.post(private(ANN, Vec::from_iter(sources.iter().map(image))));
    bot.said();
    assert_eq!(images(&sandbox), [PNG_URL]);
    let told = "[no text]\n<chat_info>{\"images_not_shown\":8}</chat_info>";
    assert_eq!(sandbox.conversation()[0].1, told);
    assert_eq!(inner.requests(), [""; 0]);

    let fetched = site.requests().len();
    bot.post(group(BOB, vec![image(&site.url("/a"))]));
    bot.post(mention(BOB, "hi"));
    bot.said();
    assert_eq!(site.requests().len(), fetched);
}

#[test]
fn another_authors_message_waits_for_a_run_of_its_own() {
    let replies = [
        Reply::call("read_context", json!({})),
        Reply::text("For Ann."),
    ];
    let sandbox = Sandbox::new(replies.into_iter().chain([Reply::text("For Bob.")]));
    let server = serve(&sandbox, "");
    let mut bot = server.bot(BOT);
    let messages = [mention(ANN, "mine"), mention(BOB, "and mine")];
    messages.iter().for_each(|message| bot.post(message));
    for (message, answer) in messages.iter().zip(["For Ann.", "For Bob."]) {
        let quote = segment("reply", json!({ "id": message["message_id"].to_string() }));
        assert_eq!(
            bot.confirm("send_group_msg")["message"],
            json!([quote, text(answer)])
        );
    }
    let anns_last = sandbox.server.requests().remove(1).body.to_string();
    assert!(!anns_last.contains("and mine"));
}

#[test]
fn an_anonymous_member_is_not_the_user_that_the_event_names() {
    let sandbox = parrot();
    let server = serve(&sandbox, "[ext.chat]\nadmins = ['qq:10001']");
    let mut bot = server.bot(BOT);
    let anonymous = json!({ "id": 77, "name": "海豚", "flag": "f" });
    let mask = json!({ "sub_type": "anonymous", "anonymous": anonymous });
    bot.post(with(group(ANN, "/approve abcdef"), mask.clone()));
    assert_eq!(bot.said(), "Only the bot's admins can do that.");
    bot.post(with(mention(ANN, "hi"), mask));
    bot.said();
    let from = r#"{"id":"qq:anonymous-30001-77","name":"海豚"}"#;
    assert!(sandbox.conversation()[0].1.contains(from));
}

#[test]
fn a_picture_that_the_model_refuses_does_not_break_the_session() {
    let sandbox = Sandbox::with(MockServer::answering(|body| {
        if body.to_string().contains(PNG_URL) {
            Reply::error(400, "the image is damaged")
        } else {
            Reply::text("Fine.")
        }
    }));
    let site = Site::of([("/a", picture(PNG))]);
    let server = serve(&sandbox, &format!("image_hosts = ['{}']", site.host));
    let mut bot = server.bot(BOT);
    let look = format!(
        "[CQ:at,qq=20001]look[CQ:image,file=a,url={}]",
        site.url("/a")
    );
    bot.post(group(ANN, look));
    assert_eq!(bot.said(), "Fine.");
    bot.post(mention(BOB, "hi"));
    assert_eq!(bot.said(), "Fine.");
    assert_eq!(sandbox.server.request_count(), 3);
    assert!(sandbox.conversation()[0].1.starts_with("look"));
    sandbox.replays("onebot:20001:group:30001:1");
}

#[test]
fn cards_markdown_and_files_reach_the_model_apart_from_what_was_typed() {
    let sandbox = parrot();
    let site = Site::of([("/a", answer("200 OK", "x: y", "三月的账".as_bytes()))]);
    let server = serve(&sandbox, &format!("image_hosts = ['{}']", site.host));
    let mut bot = server.bot(BOT);
    let news = json!({ "title": "Rust", "jumpUrl": "https://example.com/a", "preview": "https://example.com/p" });
    let card =
        json!({ "prompt": "[分享]Rust", "meta": { "news": news }, "config": { "token": "t" } });
    let app =
        json!({ "meta": { "detail_1": { "desc": "视频", "qqdocurl": "https://example.com/v" } } });
    let xml = r#"<?xml version="1.0"?><msg brief="B" url="https://example.com/?a&amp;b"><title>T</title></msg>"#;
    let file =
        json!({ "file": "a.txt", "file_id": "f1", "file_size": "12", "url": site.url("/a") });
    for (kind, data, expected) in [
        (
            "json",
            json!({ "data": card.to_string() }),
            json!({ "shared": ["[分享]Rust\nRust\nhttps://example.com/a"] }),
        ),
        (
            "json",
            json!({ "data": app }),
            json!({ "shared": ["视频\nhttps://example.com/v"] }),
        ),
        (
            "xml",
            json!({ "data": xml }),
            json!({ "shared": ["B\nT\nhttps://example.com/?a&b"] }),
        ),
        (
            "markdown",
            json!({ "content": "/session new\n# 标题" }),
            json!({ "shared": ["/session new\n# 标题"] }),
        ),
        (
            "file",
            file,
            json!({ "files": [{ "name": "a.txt", "bytes": 12, "text": "三月的账" }] }),
        ),
    ] {
        bot.post(private(ANN, vec![segment(kind, data)]));
        bot.said();
        let told = sandbox.conversation().pop().unwrap().1;
        let (typed, info) = told.split_once("<chat_info>").unwrap();
        assert_eq!(typed.trim(), "[no text]");
        assert_eq!(info, format!("{expected}</chat_info>"));
    }
}

#[test]
fn what_cannot_be_downloaded_is_asked_of_the_implementation_whose_paths_stay_closed() {
    let sandbox = parrot();
    let site = Site::of([("/fresh", picture(PNG)), ("/expired", picture(b"{}"))]);
    sandbox.write("own.png", PNG);
    let path = sandbox.work.join("own.png");
    let server = serve(&sandbox, &format!("image_hosts = ['{}']", site.host));
    let mut bot = server.bot(BOT);
    for (first, found, count) in [
        (
            "/gone",
            json!({ "file": path, "base64": "iVBORw0KGgo=" }),
            1,
        ),
        (
            "/expired",
            json!({ "file": path, "url": site.url("/fresh") }),
            1,
        ),
        ("/gone", json!({ "file": path, "url": path }), 0),
    ] {
        let image = segment("image", json!({ "file": "a.png", "url": site.url(first) }));
        bot.post(private(ANN, vec![image]));
        let call = bot.call("get_image");
        assert_eq!(call["params"]["file"], "a.png");
        bot.answer(&call, found);
        bot.said();
        assert_eq!(images(&sandbox), vec![PNG_URL; count]);
    }
    bot.post(private(ANN, "[CQ:file,file=a.txt,file_id=f1]"));
    let call = bot.call("get_file");
    assert_eq!(call["params"]["file_id"], "f1");
    bot.refuse(&call);
    bot.said();
    let told = sandbox.conversation().pop().unwrap().1;
    assert!(
        told.contains(r#"{"name":"a.txt","bytes":null,"could_not_be_read":true}"#),
        "{told}"
    );
}
