//! `web_fetch` and `web_search`, against servers of the tests' own.

mod render;
mod search;
mod site;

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
    // Only a helper process that works can say this.
    fails(
        get(&allowing(&[&site], ""), &site.url("/garbage")),
        "not a valid PDF",
    );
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
