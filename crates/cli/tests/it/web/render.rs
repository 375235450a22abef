use std::fs;

use super::*;

/// Renders, and checks that Chromium leaves no process and no file.
fn render(sandbox: &Sandbox, url: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let args = json!({ "url": url, "render": true }).to_string();
    let mut command = sandbox.command(&["tool", "call", "web_fetch", &args]);
    let ran = ran(command.env("TMPDIR", folder.path()));
    wait_until("Chromium is gone", || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut lines = processes.filter_map(|p| fs::read_to_string(p.path().join("cmdline")).ok());
        !lines.any(|line| line.contains(folder.path().to_str().unwrap()))
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    ran
}

#[test]
#[ignore = "needs Chromium"]
fn scripts_run_and_reach_only_what_a_fetch_may() {
    let inner = Site::of([("/", html("secret"))]);
    let script = format!(
        "<meta charset=utf-8><p id=p></p><iframe src='{url}'></iframe><link rel=preconnect href='{url}'>\
         <script>alert(1); new WebSocket('ws://{host}'); fetch('{url}'); fetch('/away');\
         new Worker('/worker'); window.open('{url}');\
         fetch('/data', {{ method: 'POST', body: 'asked' }}).then(r => r.text()).then(t => p.append(t))</script>",
        url = inner.url("/"),
        host = inner.host,
    );
    let worker = format!("fetch('{}')", inner.url("/"));
    let site = Site::of([
        (
            "/",
            answer("302 Found", "location: /app\r\nset-cookie: seen=1", ""),
        ),
        ("/app", html(script)),
        (
            "/worker",
            answer("200 OK", "content-type: text/javascript", worker),
        ),
        ("/data", html("脚本写的")),
        ("/away", redirect(&inner.url("/"))),
    ]);
    let sandbox = allowing(&[&site], "timeout = \"120s\"");
    let (header, content) = page(render(&sandbox, &site.url("/")));
    assert_eq!(content.trim(), "脚本写的");
    assert!(
        header.contains(&site.url("/app")) && header.contains("loopback"),
        "{header}"
    );
    let requests = site.requests();
    let is_post = |request: &String| request.ends_with("asked") && request.contains("seen=1");
    assert!(requests.iter().any(is_post), "{requests:#?}");
    fails(render(&sandbox, &site.url("/away")), "allow_hosts");
    assert_eq!(inner.requests(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn an_endless_script_ends_at_the_time_limit() {
    let site = Site::of([("/", html("<script>for (;;) {}</script>"))]);
    fails(
        render(&allowing(&[&site], "timeout = \"10s\""), &site.url("/")),
        "within 10s",
    );
}
