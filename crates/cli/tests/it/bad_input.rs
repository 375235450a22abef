use crate::support::*;

#[test]
fn a_wrong_flag_or_session_gets_one_line() {
    let sandbox = Sandbox::new([]);
    let cases: [(&[&str], &[&str]); 14] = [
        (&["run", "--sesion", "s"], &["--sesion", "--session"]),
        (&["run", "--max-steps", "0", "Go."], &["--max-steps"]),
        (&["run", "--approve", "yes", "Go."], &["ask, all, none"]),
        (&["run", "--continue", "--session", "s"], &["--continue"]),
        (&["run", "--session", "../x", "Go."], &["not a session id"]),
        (&["run", "--session", "a\nb", "Go."], &["not a session id"]),
        (&["run", "--session", "nobody"], &["no session `nobody`"]),
        (&["run", "--continue"], &["no session in this folder"]),
        (
            &["run", "--model", "mian", "Go."],
            &["did you mean `main`?"],
        ),
        (&["run"], &["give a prompt"]),
        (&["run", " "], &["empty"]),
        (&["approve", "ap_1"], &["no approval `ap_1`"]),
        (&["tool", "call", "bash", "[1]"], &["not a JSON object"]),
        (&["sesions"], &["sessions"]),
    ];
    for (args, texts) in cases {
        sandbox.tenon(args).refuses(texts);
    }
    sandbox
        .piping(&["run", "Go."], b"\x89PNG\r\n\x1a\n\0\0\xff")
        .refuses(&["piped input"]);
    assert_eq!(sandbox.tenon(&["sessions", "--json"]).json(), json!([]));
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn a_wrong_config_gets_its_file_and_line() {
    let sandbox = Sandbox::new([]);
    let cases = [
        (
            "contex_window = 5",
            "config.toml:6:",
            "did you mean `context_window`?",
        ),
        (
            "context_window = \"big\"",
            "config.toml:6:",
            "context_window",
        ),
        (
            "api_key_env = \"sk-abc\"",
            "config.toml:6:",
            "name of a variable",
        ),
        (
            "fallback = [\n\"nobody\"]",
            "config.toml:7:",
            "no model `nobody`",
        ),
        ("name = \"twice\"", "config.toml:6:", "duplicate"),
        ("\nnot toml", "config.toml:7:", "="),
        (
            "[limits]\nhook_timeout = \"soon\"",
            "config.toml:7:",
            "hook_timeout",
        ),
        (
            "[limits]\nmax_steps = 0",
            "config.toml:7:",
            "more than zero",
        ),
        ("[limts]", "config.toml:6:", "did you mean `limits`?"),
        (
            "[ext.permisions]",
            "config.toml:6:",
            "did you mean `permissions`?",
        ),
        (
            "[ext.permissions]\ndenny = []",
            "config.toml:7:",
            "did you mean `deny`?",
        ),
        (
            "[ext.permissions]\ndeny = [\"glob\",\n\"bash(\"]",
            "config.toml:8:",
            "bash(",
        ),
        (
            "[ext.permissions]\ndeny = ['read_file(secrets\\key)']",
            "config.toml:7:",
            "write `/` between folders",
        ),
        (
            "[limits]\ncolour = 1",
            "config.toml:7:",
            "`colour`; the keys are `",
        ),
        (
            "[ext.redact]\npatterns = [\"(\"]",
            "config.toml:7:",
            "patterns",
        ),
        ("[ext.retry]\nenabled = \"no\"", "config.toml:7:", "enabled"),
        ("[models.other]\nname = \"x\"", "config.toml:6:", "base_url"),
    ];
    for (more, place, cause) in cases {
        sandbox.configure(more);
        sandbox.tenon(&["run", "Go."]).refuses(&[place, cause]);
    }
}

#[test]
fn a_broken_extension_stops_the_start() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("guard.rhai", "\non(\"tool_gaet\", |call| {});");
    sandbox
        .tenon(&["run", "Go."])
        .refuses(&["guard.rhai:2", "did you mean `tool_gate`?"]);
    sandbox.extension("guard.rhai", "on(");
    sandbox.tenon(&["run", "Go."]).refuses(&["guard.rhai:1"]);
    sandbox.configure("[ext.guard]\nenabled = false");
    sandbox.tenon(&["tool", "list"]).exits(0);
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let sandbox = Sandbox::new([]);
    let path = sandbox.home.join("sessions.db");
    let junk = "not a database ".repeat(100);
    put(&path, &junk);
    sandbox.tenon(&["run", "Go."]).exits(1).says("sessions.db");
    assert_eq!(std::fs::read_to_string(path).unwrap(), junk);
}
