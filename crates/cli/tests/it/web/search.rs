use super::*;

const KEY: &str = "search-key-of-the-test";
const FOUND: &str = "1. A & B\n   https://a.example/?x=1\n   About it.";
const RESULTS: &str =
    r#"{"results": [{"title": "A & B", "url": "https://a.example/?x=1", "content": "About it."}]}"#;

fn configure(sandbox: &Sandbox, provider: &str, site: &Site, more: &str) {
    let url = site.url("");
    sandbox.configure(&format!(
        "[ext.web.search]\nprovider = {provider:?}\nbase_url = {url:?}\n{more}"
    ));
}

fn service(status: &str, body: &str) -> Site {
    let bytes = answer(status, "x: y", body);
    Site::new(move |_, stream| _ = stream.write_all(&bytes))
}

#[test]
fn a_search_key_is_kept_from_the_shell_and_redacted() {
    let sandbox = Sandbox::new([bash("echo \"<$FINDER>\"; cat key"), Reply::text("Done.")]);
    configure(
        &sandbox,
        "tavily",
        &Site::of([]),
        "api_key_env = \"FINDER\"",
    );
    sandbox.write("key", KEY);
    ran(sandbox
        .command(&["run", "--approve", "all", "Go."])
        .env("FINDER", KEY))
    .exits(0);
    let result = &sandbox.results()[0];
    assert!(result.contains("<>") && !result.contains(KEY), "{result}");
}

#[test]
fn an_agent_file_can_ask_for_search() {
    let site = service("200 OK", RESULTS);
    let sandbox = Sandbox::new([
        Reply::call("web_search", json!({ "query": "a" })),
        Reply::text("Done."),
    ]);
    configure(&sandbox, "searxng", &site, "");
    sandbox.write(
        "finder.yaml",
        "kind: Prompt\nname: finder\ntools:\n  - kind: web_search\n",
    );
    sandbox
        .tenon(&["run", "--agent", "finder.yaml", "Go."])
        .exits(0);
    assert_eq!(sandbox.results(), [FOUND]);
}
