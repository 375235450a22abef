//! `web_fetch` and `web_search`, against servers of the tests' own.

mod render;
mod search;
pub mod site;

use std::io::Write;

use self::site::{Site, answer, html, redirect};
use crate::support::*;

/// A sandbox that may reach `sites`; `more` stands in `[ext.web]`.
fn allowing(sites: &[&Site], more: &str) -> Sandbox {
    let hosts: Vec<_> = sites.iter().map(|site| &site.host).collect();
    let sandbox = Sandbox::new([]);
    sandbox.configure(&format!("[ext.web]\nallow_hosts = {hosts:?}\n{more}"));
    sandbox
}

fn fetch(sandbox: &Sandbox, args: Value) -> Ran {
    sandbox.tenon(&["tool", "call", "web_fetch", &args.to_string()])
}

fn get(sandbox: &Sandbox, url: &str) -> Ran {
    fetch(sandbox, json!({ "url": url }))
}

/// The header and the content.
#[track_caller]
fn page(ran: Ran) -> (String, String) {
    let ran = ran.exits(0);
    let (header, content) = ran.stdout.split_once("\n\n").unwrap();
    (header.into(), content.into())
}

#[track_caller]
fn fails(ran: Ran, why: &str) {
    let ran = ran.exits(1);
    assert!(
        ran.stdout.contains(why) || ran.stderr.contains(why),
        "no {why:?} in {ran:#?}"
    );
}

/// A PDF of one page. `page` ends the page's dictionary, whose parent is object 2.
fn pdf(page: &str, content: &str) -> Vec<u8> {
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".to_owned(),
        format!("<</Type/Page/Contents 4 0 R{page}>>"),
        format!(
            "<</Length {}>>\nstream\n{content}\nendstream",
            content.len()
        ),
    ];
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = String::new();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!(
        "trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{}\n%%EOF",
        file.len()
    );
    format!("{file}xref\n0 5\n0000000000 65535 f \n{table}{trailer}").into()
}

#[test]
fn a_page_in_gbk_is_markdown_under_its_title_final_url_and_status() {
    let site = Site::of([
        ("/old", redirect("/new")),
        (
            "/new",
            html(b"<meta charset=gbk><title>\xc4\xe3\n\n\xba\xc3</title><a href=x>\xba\xc3</a>"),
        ),
    ]);
    let (header, content) = page(get(&allowing(&[&site], ""), &site.url("/old")));
    let url = site.url("/new");
    assert_eq!(
        header,
        format!("Title: 你 好\nURL: {url}\nStatus: 200\nType: text/html")
    );
    assert_eq!(content.trim(), format!("[好]({})", site.url("/x")));
}

#[test]
fn json_and_pdf_are_read_and_other_answers_are_explained() {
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
    let sandbox = allowing(&[&site], "");
    let get = |path| get(&sandbox, &site.url(path));
    assert_eq!(page(get("/json")).1.trim(), "{\"a\": \"<b>\"}");
    assert_eq!(page(get("/pdf")).1.trim(), "Hello PDF");
    fails(get("/png"), "image/png");
    fails(get("/gone"), "Status: 410\n\nmoved house");
    fails(get("/loop"), "more than 10 times");
}

#[test]
fn a_pdf_that_breaks_the_parser_is_an_error() {
    let site = Site::of([
        (
            "/panics",
            answer("200 OK", "x: y", pdf("/Parent 2 0 R", "Tj")),
        ),
        (
            "/own-parent",
            answer("200 OK", "x: y", pdf("/Parent 3 0 R", "")),
        ),
        (
            "/garbage",
            answer("200 OK", "content-type: application/pdf", "nothing"),
        ),
    ]);
    for path in ["/panics", "/own-parent", "/garbage"] {
        fails(get(&allowing(&[&site], ""), &site.url(path)), "cannot read");
    }
}

#[test]
fn the_parts_of_a_long_page_add_up_and_come_from_one_request() {
    let text = "长".repeat(20_000);
    let site = Site::of([("/", answer("200 OK", "content-type: text/plain", &text))]);
    let part = |offset: usize| {
        Reply::call(
            "web_fetch",
            json!({ "url": site.url("/"), "offset": offset }),
        )
    };
    let sandbox = Sandbox::new([part(0), part(13_333), part(20_000), Reply::text("Read.")]);
    sandbox.configure("[ext.web]\nallow_hosts = [\"127.0.0.1\"]");
    sandbox.tenon(&["run", "Read it."]).exits(0);
    let results = sandbox.results();
    assert!(results[0].contains("go on with offset=13333\n\n") && results[0].len() < 48_000);
    let content = |index: usize| results[index].split_once("\n\n").unwrap().1.to_owned();
    assert_eq!(content(0) + &content(1), text);
    assert!(results[2].contains("past the end"));
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn an_endless_body_and_a_compression_bomb_are_cut_at_the_limit() {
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
        let (header, content) = page(get(&allowing(&[&site], "max_bytes = 5000"), &site.url("/")));
        assert!(header.contains("size limit of 5000 bytes"), "{header}");
        assert_eq!(content.trim(), "a".repeat(5000));
    }
}

#[test]
fn a_silent_server_ends_at_the_time_limit() {
    let site = Site::new(|_, stream| _ = std::io::copy(stream, &mut std::io::sink()));
    fails(
        get(&allowing(&[&site], "timeout = \"1s\""), &site.url("/")),
        "within 1s",
    );
}

#[test]
fn loopback_is_refused_under_any_name_and_at_any_hop() {
    let inner = Site::of([("/", html("secret"))]);
    let outer = Site::of([
        ("/", redirect(&inner.url("/"))),
        ("/file", redirect("file:///none")),
    ]);
    let sandbox = allowing(&[&outer], "");
    for name in [
        "127.0.0.1",
        "localhost",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        fails(
            get(&sandbox, &inner.url("/").replace("127.0.0.1", name)),
            "allow_hosts",
        );
    }
    fails(get(&sandbox, &outer.url("/")), "is a loopback address");
    fails(get(&sandbox, &outer.url("/file")), "only http and https");
    assert_eq!(inner.requests(), [""; 0]);
}

#[test]
fn host_rules_hold_for_the_call_and_for_its_redirects() {
    let inner = Site::of([("/", html("secret"))]);
    let outer = Site::of([("/", redirect(&inner.url("/"))), ("/own", redirect("/"))]);
    for (list, why) in [
        ("deny", "Denied by `permissions`"),
        ("ask", "needs approval"),
    ] {
        let rule = format!(
            "[ext.permissions]\n{list} = [\"web_fetch({})\"]",
            inner.host
        );
        let sandbox = allowing(&[&inner, &outer], &rule);
        fails(get(&sandbox, &outer.url("/own")), why);
        assert_ne!(get(&sandbox, &inner.url("/")).code, Some(0));
    }
    assert_eq!(inner.requests(), [""; 0]);
}

#[test]
fn wrong_settings_are_named() {
    for (setting, why) in [
        ("allow_hosts = [\"http://a\"]", "is not a host"),
        ("timeout = \"0s\"", "more than zero"),
        ("search = \"searxng\"", "needs a `base_url`"),
        ("search = { provder = \"brave\" }", "provider"),
    ] {
        let sandbox = Sandbox::new([]);
        sandbox.configure(&format!("[ext.web]\n{setting}"));
        sandbox
            .tenon(&["tool", "list"])
            .refuses(&["config.toml:7", why]);
    }
}
