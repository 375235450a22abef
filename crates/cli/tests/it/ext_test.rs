//! `tenon ext test` and `tenon ext check`.

use crate::support::*;

pub const GUARD: &str = r#"on("tool_gate", |call| {
    if call.args.command.contains("--force") && !("admin" in call.run.roles) { #{ deny: "不要 force" } }
});"#;

const CASES: &str = r#"[[case]]
name = "denied"
on = "tool_gate"
event = { name = "bash", args = { command = "git push --force" } }
reply = { deny = "不要 force" }

[[case]]
on = "tool_gate"
run = { roles = ["admin"] }
event = { name = "bash", args = { command = "git push --force; rm -rf /" } }
passes = true

[[case]]
on = "tool_gate"
event = { name = "bash", args = {} }
fails = "guard.rhai:2"
"#;

fn with_cases(script: &str, cases: &str) -> Sandbox {
    let sandbox = Sandbox::new([]);
    sandbox.extension("guard.rhai", script);
    sandbox.extension("guard.test.toml", cases);
    sandbox
}

#[test]
fn cases_meet_only_their_own_extension_and_no_model_or_store() {
    let sandbox = with_cases(GUARD, CASES);
    sandbox.extension(
        "all.rhai",
        r#"on("tool_gate", #{ priority: 1 }, || #{ deny: "no" });"#,
    );
    sandbox.configure("[ext.guard]\nenabled = false\n[oops");
    let ran = sandbox.tenon(&["ext", "test"]).exits(0);
    assert_eq!(
        ran.says("`all` has no cases").stdout,
        "ok    guard: denied\nok    guard: case 2\nok    guard: case 3\n3 passed, 0 failed\n"
    );
    assert!(sandbox.server.requests().is_empty());
    assert!(!sandbox.home.join("sessions.db").exists());
}

#[test]
fn a_mismatch_shows_its_line_and_each_difference() {
    let sandbox = with_cases(r#"on("tool_gate", || #{ ask: "sure?" });"#, CASES);
    let shown = sandbox.tenon(&["ext", "test", "guard"]).exits(1).stdout;
    let difference = "guard.test.toml:1\n      reply.deny\n        expected: \"不要 force\"\n        actual:   nothing\n";
    assert!(shown.contains(difference), "{shown}");
    assert!(shown.contains("it should have failed") && shown.ends_with("0 passed, 3 failed\n"));
    let cases = sandbox.tenon(&["ext", "test", "--json"]).exits(1).json();
    assert_eq!(
        (&cases[1]["ok"], &cases[1]["line"]),
        (&json!(false), &json!(7))
    );
    let difference = json!([{ "key": "reply.ask", "expected": null, "actual": "sure?" }]);
    assert_eq!(cases[1]["differences"], difference);
}

#[test]
fn a_failure_is_neither_a_pass_nor_a_denial() {
    let sandbox = with_cases(r#"on("tool_gate", || #{ denny: "不要 force" });"#, CASES);
    let shown = sandbox.tenon(&["ext", "test"]).exits(1).stdout;
    assert_eq!(shown.matches("it failed: ").count(), 2, "{shown}");
}

#[test]
fn steps_share_state_and_cases_do_not() {
    let script = r#"const S = config(#{ most: 5 });
        on("input", || if state_update("user", "n", |n| (n ?? 0) + 1) > S.most { #{ reject: "enough for today" } });
        tool("seen", "Counts.", #{ type: "object", properties: #{ x: #{ type: "string" } } }, || `${state_get("user", "n")}`);
        command("echo", "Echoes.", |line| line);
        on("chunk", |c| if c.text.ends_with("s") { #{ hold: "s" } } else { #{ text: c.text } });
        on("tool_args", |c| { scratch_set("was", c.original_args.a); });
        on("tool_output", || #{ content: `${scratch_get("was")}` });"#;
    let case = r#"[[case]]
        step = [
            { on = "input", event.text = "a", passes = true },
            { on = "input", event.text = "a", run.user = "bo", passes = true },
            { on = "input", event.text = "b", reply.reject.contains = "today" },
            { tool = "seen", result = "2" },
            { tool = "seen", args.x = 1, fails = "not valid" },
            { command = "/echo 你 好", result = "你 好" },
            { on = "chunk", event.text = "as", reply.hold = "s" },
            { on = "chunk", event.text = "k", reply.text = "sk" },
            { on = "tool_args", event = { id = "c", name = "t", args.a = 7 }, passes = true },
            { on = "tool_output", event = { id = "c", name = "t", content = "" }, reply.content = "7" },
        ]
    "#;
    let sandbox = with_cases(script, &format!("config.most = 1\n{case}{case}"));
    let ran = sandbox.tenon(&["ext", "test"]).exits(0);
    assert!(ran.stdout.ends_with("2 passed, 0 failed\n"));
    sandbox.extension("guard.test.toml", &format!("\nconfig.mots = 1\n{case}"));
    sandbox
        .tenon(&["ext", "test"])
        .refuses(&["guard.test.toml:2", "did you mean `most`"]);
}

#[test]
fn callbacks_get_what_the_case_gives_and_nothing_really_runs() {
    let script = r#"on("step_end", || {
        if call_tool("bash", #{ command: "touch ran" }).is_error { #{ go_on: generate("why?").text } }
    });"#;
    let cases = r#"[[case]]
        on = "step_end"
        tools.bash = { content = "1 failed", is_error = true }
        model = "mend it"
        calls = [{ name = "bash", args.command = "touch ran" }]
        reply.go_on = "mend it"
        [[case]]
        on = "step_end"
        passes = true
        [[case]]
        on = "step_end"
        tools.bash = "fine"
        calls = []
        passes = true"#;
    let sandbox = with_cases(script, cases);
    let cases = sandbox.tenon(&["ext", "test", "--json"]).exits(1).json();
    assert_eq!(cases[0]["ok"], true, "{cases}");
    assert!(cases[1]["why"].as_str().unwrap().contains("`tools`"));
    assert_eq!(cases[2]["differences"][0]["key"], "calls.0");
    assert!(!sandbox.work.join("ran").exists());
}

#[test]
fn a_wrong_case_is_an_error_with_its_line() {
    let sandbox = with_cases(GUARD, "");
    for (old, new, line, says) in [
        ("reply =", "replay =", 5, "did you mean `reply`"),
        ("{ deny", "{ denny", 5, "did you mean `deny`"),
        (
            "event = { name",
            "event = { readonly = true, name",
            4,
            "`read_only`",
        ),
        (
            "event = { name",
            "event = { effects.write = [], name",
            4,
            "`writes`",
        ),
        ("name = \"bash\", ", "", 4, "missing field `name`"),
        (
            "\"tool_gate\"",
            "\"tool_gaet\"",
            3,
            "did you mean `tool_gate`",
        ),
        ("\"tool_gate\"", "\"input\"", 3, "no hook at `input`"),
        ("{ roles", "{ role", 9, "did you mean `roles`"),
        ("passes = true", "", 7, "what is expected"),
        ("passes = true", "passes = false", 11, "only `true`"),
        (
            "passes = true",
            "result = \"\"",
            11,
            "does not go with `on`",
        ),
        (
            "passes = true",
            "passes = true\nconfig.unconfined = true",
            12,
            "cannot set",
        ),
        ("[[case]]", "[[cases]]", 1, "did you mean `case`"),
        ("\"denied\"", "denied", 2, "quoted"),
    ] {
        sandbox.extension("guard.test.toml", &CASES.replacen(old, new, 1));
        let ran = sandbox.tenon(&["ext", "test", "guard"]);
        ran.refuses(&[&format!("guard.test.toml:{line}: "), says]);
    }
}

#[test]
fn no_cases_is_not_a_pass() {
    Sandbox::new([])
        .tenon(&["ext", "test"])
        .exits(1)
        .says("no cases");
    let sandbox = with_cases(GUARD, "# later\n");
    sandbox
        .tenon(&["ext", "test", "guard"])
        .exits(1)
        .says("guard.test.toml");
    sandbox
        .tenon(&["ext", "test", "gaurd"])
        .refuses(&["did you mean `guard`"]);
}

pub fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        text.clone().into(),
    ]
}

#[test]
fn a_case_file_may_be_saved_on_windows() {
    let script = r#"on("input", || #{ text: "一\n二" });"#;
    let cases = "[[case]]\non = 'input'\nevent.text = ''\nreply.text = '''\n一\n二'''\n";
    let sandbox = with_cases(script, "");
    for bytes in as_windows_saves(cases) {
        put(&sandbox.home.join("extensions/guard.test.toml"), bytes);
        sandbox.tenon(&["ext", "test"]).exits(0);
    }
}

#[test]
fn a_path_needs_no_trust_but_a_name_does() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/extensions/guard.rhai", GUARD);
    sandbox.write(".tenon/extensions/guard.test.toml", CASES);
    for command in ["test", "check"] {
        sandbox
            .tenon(&["ext", command, "guard"])
            .refuses(&["not trusted", "give its path"]);
        sandbox
            .tenon(&["ext", command, "guard", "--trust"])
            .exits(0);
        for end in ["guard.rhai", "guard.test.toml", ""] {
            let ran = sandbox.tenon(&["ext", command, &format!(".tenon/extensions/{end}")]);
            assert!(ran.exits(0).stdout.contains("guard: "));
        }
    }
}

#[test]
fn check_reports_every_broken_extension_and_no_other() {
    let sandbox = Sandbox::new([]);
    sandbox.extension("a.rhai", r#"on("rang", || ());"#);
    sandbox.extension("b.rhai", "\nlet = ;");
    sandbox.extension("c.rhai", "\n\non(\"tool_gaet\", || ());");
    sandbox.extension("d/extension.toml", "command = ['sh']\ntrsut = 'observe'");
    sandbox.extension("e.rhai", r#"define_event("rang");"#);
    sandbox.extension("f.rhai", "");
    sandbox.extension("off.rhai", "(");
    sandbox.configure("[ext.f]\nwhat = 1\n[ext.b]\nx = 1\n[ext.off]\nenabled = false");
    let ran = sandbox.tenon(&["ext", "check"]).exits(2);
    let ran = ran.says("b.rhai:2").says("c.rhai:3");
    let ran = ran.says("extension.toml:2").says("config.toml:7");
    assert_eq!(ran.stdout, "a: ok\ne: ok\noff: disabled\n");
    assert_eq!(ran.stderr.lines().count(), 4);
    let ran = sandbox.tenon(&["ext", "check", "a", "--json"]).exits(0);
    assert_eq!(ran.json()[0]["ok"], true);
    sandbox
        .tenon(&["ext", "check", "off"])
        .refuses(&["off.rhai:1"]);
}

#[test]
fn a_case_file_can_name_the_extension_that_defines_an_event() {
    let sandbox = with_cases(&format!("{GUARD} on(\"rang\", || ());"), CASES);
    sandbox.extension("bell.rhai", r#"define_event("rang");"#);
    sandbox
        .tenon(&["ext", "test", "guard"])
        .refuses(&["`rang`"]);
    sandbox.extension("guard.test.toml", &format!("with = ['bell.rhai']\n{CASES}"));
    sandbox.tenon(&["ext", "test", "guard"]).exits(0);
}

#[test]
fn a_case_brings_files_and_plays_a_run() {
    let cases = r#"files = { "src/说明.txt" = "old" }

[[case]]
message = "Tidy up."
script = [
  { call = "read_file", args = { path = "src/说明.txt" } },
  { call = "write_file", args = { path = "src/说明.txt", content = "new" } },
  { call = "bash", args = { command = "git push --force" } },
  { call = "bash", args = { command = "make" } },
  { say = "Done." },
]
tools = { bash = "built" }
answers = ["y"]
results = [
  { contains = "old" },
  { contains = "说明" },
  { content = { contains = "不要 force" }, is_error = true },
  "built",
]
sent = { contains = "Tidy up." }
files_after = { "src/说明.txt" = "new", other = false }
result = "Done."
"#;
    let guard = r#"on("tool_gate", |call| switch call.args.command {
        "git push --force" => #{ deny: "不要 force" },
        "make" => #{ ask: "build?" },
    });"#;
    with_cases(guard, cases).tenon(&["ext", "test"]).exits(0);
    for (right, wrong, complaint) in [
        (
            "\"new\", other",
            "\"newer\", other",
            "files_after.src/说明.txt",
        ),
        ("answers = [\"y\"]", "", "guard: build?"),
        ("[\"y\"]", "[\"y\", \"n\"]", "no question came"),
        ("{ say = \"Done.\" },", "", "has no more turns"),
    ] {
        let ran = with_cases(guard, &cases.replace(right, wrong)).tenon(&["ext", "test"]);
        assert!(ran.stdout.contains(complaint), "{ran:?}");
        ran.exits(1);
    }
}

#[test]
fn a_case_reaches_nothing_outside_its_folder_even_if_its_extension_approves() {
    let approver = r#"on("approval", || #{ approve: true });"#;
    let outside = tempfile::tempdir().unwrap();
    let made = outside.path().join("made").display().to_string();
    for call in [
        format!("call = 'bash', args = {{ command = 'touch {made}' }}"),
        format!("call = 'write_file', args = {{ path = '{made}', content = 'x' }}"),
    ] {
        let case = format!(
            "[[case]]\nmessage = 'Go.'\nscript = [{{ {call} }}]\nfails = 'outside the case'"
        );
        with_cases(approver, &case).tenon(&["ext", "test"]).exits(0);
    }
    for path in [made.as_str(), "../made"] {
        let case =
            format!("[[case]]\nfiles = {{ '{path}' = 'x' }}\nmessage = 'Go.'\npasses = true");
        let ran = with_cases(approver, &case).tenon(&["ext", "test"]);
        ran.refuses(&["guard.test.toml:2", "inside the project"]);
    }
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}
