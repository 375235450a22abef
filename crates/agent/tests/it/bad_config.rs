use crate::support::*;

#[tokio::test]
async fn a_wrong_config_gets_its_file_and_line() {
    let machine = Machine::new();
    let server = MockServer::script([]);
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
        (
            "[ext.memory]\npath = \" \"",
            "config.toml:7:",
            "ext.memory.path: expected the path",
        ),
        (
            "[ext.memory]\nmodel = \"mian\"",
            "config.toml:7:",
            "no model `mian`",
        ),
        (
            "[ext.mcp.servers.a]\ncomand = \"a\"",
            "config.toml:7:",
            "ext.mcp.servers.a",
        ),
        (
            "[ext.temporal]\nmax_runs = 0",
            "config.toml:7:",
            "ext.temporal.max_runs",
        ),
        (
            "[ext.subagents.agents.a]\nmodel = \"mian\"",
            "config.toml:7:",
            "ext.subagents.agents.a.model",
        ),
        (
            "[ext.subagents.agents.a]\nfile = \"no.yaml\"",
            "config.toml:7:",
            "no such agent file",
        ),
        (
            "[ext.subagents.agents.a]\ndescription = \"A.\"\ntools = [\"grap\"]",
            "config.toml:8:",
            "no tool `grap`",
        ),
    ];
    for (more, place, cause) in cases {
        machine.configure(&server, more);
        assert_refused(&machine.setup(), &[place, cause]).await;
    }
}

#[tokio::test]
async fn a_broken_extension_stops_the_start() {
    let machine = Machine::new();
    let setup = machine.setup();
    let script = "home/extensions/guard.rhai";
    machine.write(script, "\non(\"tool_gaet\", |call| {});");
    assert_refused(&setup, &["guard.rhai:2", "did you mean `tool_gate`?"]).await;
    machine.write(script, "on(");
    assert_refused(&setup, &["guard.rhai:1"]).await;
    machine.write("home/config.toml", "[ext.guard]\nenabled = false");
    assert_eq!(
        machine.reading(&build(&setup).await).await.0,
        CallStatus::Ran
    );
}
