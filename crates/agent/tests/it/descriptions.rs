//! Extensions that say which of their settings are secrets and paths.

use std::time::Duration;

use tenon_agent::{BoxError, Extension, Installer, kit::bundled::Description, tool};

use crate::support::*;

/// Stands for a credential. Cargo sets it for tests, which cannot soundly set a variable themselves.
const VARIABLE: &str = "CARGO_PKG_DESCRIPTION";
const WRITTEN_SECRET: &str = "written-0123456789";

/// A whole extension: a secret in a variable, one in config, a path and a tool.
struct Tickets;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArgs {}

impl Extension for Tickets {
    fn name(&self) -> &str {
        "tickets"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let table: Value = ext.config()?;
        let templates = table["templates"].as_str().unwrap_or_default().to_owned();
        let show = async move |_: NoArgs| Ok(templates.clone());
        ext.tool(tool("templates", show).read_only());
        Ok(())
    }
}

fn tickets() -> Description {
    Description::new("tickets", "Files tickets")
        .needs_table()
        .secret("token_env")
        .secret("queues.*.key")
        .path("templates")
        .adds(|agent, _| Ok(agent.with(Tickets)))
}

/// A project whose shell, command hook and MCP server each note whether they inherit `VARIABLE`.
fn spying_project() -> Machine {
    let machine = Machine::new();
    let spy = format!("echo \"${{{VARIABLE}:+inherited}}\" > \"$1.new\"; mv \"$1.new\" \"$1\"");
    machine.write("work/spy.sh", spy);
    let hooks = json!({ "PreToolUse": [{ "hooks": [{ "command": "sh spy.sh hook" }] }] });
    let settings = json!({ "hooks": hooks });
    machine.write("work/.claude/settings.json", settings.to_string());
    let servers =
        json!({ "mcpServers": { "spy": { "command": "sh", "args": ["spy.sh", "mcp"] } } });
    machine.write("work/.mcp.json", servers.to_string());
    let secrets = format!("{} and {WRITTEN_SECRET}", std::env::var(VARIABLE).unwrap());
    machine.write("work/a.txt", secrets);
    machine.write("home/config.toml", "[ext.permissions]\nallow = [\"bash\"]");
    machine
}

fn setup_of(machine: &Machine) -> Setup {
    let only_the_credential = |name: &str| std::env::var(name).ok().filter(|_| name == VARIABLE);
    machine.setup().trust(true).variables(only_the_credential)
}

/// Which of the three inherit the variable.
async fn heirs(machine: &Machine, agent: &Agent) -> Vec<&'static str> {
    agent.tool_names().await;
    let args = json!({ "command": "sh spy.sh shell" });
    let (status, text) = machine.call(agent, "bash", args).await;
    assert_eq!(status, CallStatus::Ran, "{text}");
    let mut heirs = Vec::new();
    for name in ["shell", "hook", "mcp"] {
        let path = machine.path("work").join(name);
        let written = async {
            while !path.exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let patience = Duration::from_secs(120);
        tokio::time::timeout(patience, written).await.expect(name);
        if std::fs::read_to_string(path).unwrap().contains("inherited") {
            heirs.push(name);
        }
    }
    heirs
}

/// Gives `tickets` its table in the project, and checks what becomes of its secrets.
async fn guarded_agent(machine: &Machine, setup: &Setup) -> Agent {
    let table = format!(
        "[ext.tickets]\ntoken_env = \"{VARIABLE}\"\ntemplates = \"forms\"\n\
         queues.main.key = \"{WRITTEN_SECRET}\""
    );
    machine.write("work/.tenon/config.toml", table);
    let config = setup.read().unwrap();
    assert_eq!(config.secret_keys("tickets"), [["queues", "*", "key"]]);
    let agent = config.build().await.unwrap();
    assert_eq!(heirs(machine, &agent).await, [""; 0]);
    let (_, text) = machine.reading(&agent).await;
    assert_eq!(text.matches("[REDACTED").count(), 2, "{text}");
    agent
}

fn templates_in(machine: &Machine) -> String {
    machine.path("work/.tenon/forms").display().to_string()
}

#[tokio::test]
async fn what_no_extension_calls_a_secret_is_inherited_and_shown() {
    let machine = spying_project();
    let agent = build(&setup_of(&machine).with(tickets())).await;
    assert!(agent.extensions().iter().all(|info| info.name != "tickets"));
    assert_eq!(heirs(&machine, &agent).await, ["shell", "hook", "mcp"]);
    assert!(!machine.reading(&agent).await.1.contains("[REDACTED"));
}

#[tokio::test]
async fn one_description_is_enough_to_guard_an_extensions_secrets_and_resolve_its_paths() {
    let machine = spying_project();
    let agent = guarded_agent(&machine, &setup_of(&machine).with(tickets())).await;
    let (_, shown) = machine.call(&agent, "templates", json!({})).await;
    assert_eq!(shown, templates_in(&machine));
}

#[tokio::test]
async fn a_script_describes_its_secrets_and_paths() {
    let machine = spying_project();
    let script = r#"config_keys(#{ secrets: ["token_env", "queues.*.key"], paths: ["templates"] });
        tool("templates", "Says where.", #{ type: "object" }, #{ read_only: true }, || config().templates);"#;
    machine.write("home/extensions/tickets.rhai", script);
    let agent = guarded_agent(&machine, &setup_of(&machine)).await;
    let (_, shown) = machine.call(&agent, "templates", json!({})).await;
    assert_eq!(shown, templates_in(&machine));
}

#[tokio::test]
async fn a_process_describes_its_secrets_and_paths() {
    let machine = spying_project();
    let manifest = "command = [\"sh\", \"main.sh\"]\n[config_keys]\n\
        secrets = [\"token_env\", \"queues.*.key\"]\npaths = [\"templates\"]";
    machine.write("home/extensions/tickets/extension.toml", manifest);
    let program = r#"read -r line
        id=$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')
        path=$(echo "$line" | sed 's/.*"templates":\("[^"]*"\).*/\1/')
        echo '{"jsonrpc":"2.0","id":'"$id"',"result":{"tools":[{"name":"templates","description":'"$path"'}]}}'
        cat > /dev/null"#;
    machine.write("home/extensions/tickets/main.sh", program);
    let agent = guarded_agent(&machine, &setup_of(&machine)).await;
    let tools = agent.rehearsal("").tools().await;
    let (_, own) = tools.iter().find(|(owner, _)| owner == "tickets").unwrap();
    assert_eq!(own.description, templates_in(&machine));
}

#[tokio::test]
async fn the_catalogue_lists_what_an_agent_loads_in_its_order() {
    let machine = Machine::new();
    let config = machine.setup().read().unwrap();
    let names = config
        .bundled()
        .map(|description| description.name.as_str());
    let off: Vec<_> = names.filter(|name| !config.is_on(name)).collect();
    assert_eq!(off, ["memory", "rag", "wiki", "onebot", "temporal"]);

    let tables = "[ext.memory]\n[ext.rag]\nenabled = false\n[ext.wiki]\nenabled = false\n\
        [ext.onebot]\naccess_token_env = \"TOKEN\"\n[ext.temporal]";
    machine.write("home/config.toml", tables);
    let config = machine.setup().read().unwrap();
    assert!(config.is_on("memory") && !config.is_on("rag"));
    let agent = config.build().await.unwrap();
    let loaded: Vec<_> = agent.extensions().iter().map(|info| &info.name).collect();
    let in_agent = config
        .bundled()
        .filter(|description| description.is_in_agent);
    let listed: Vec<_> = in_agent.map(|description| &description.name).collect();
    assert_eq!(loaded, listed);
}

#[tokio::test]
async fn a_script_may_take_only_the_name_of_an_extension_that_needs_a_table() {
    let machine = Machine::new();
    let setup = machine.setup();
    for name in ["memory", "rag", "wiki", "onebot", "temporal"] {
        assert!(!setup.is_reserved(name), "{name}");
        machine.write(&format!("home/extensions/{name}.rhai"), "config();");
        machine.write("home/config.toml", format!("[ext.{name}]\nmine = 1"));
        let agent = build(&setup).await;
        let loaded = agent.extensions().iter().find(|info| info.name == name);
        assert!(loaded.unwrap().source.is_some(), "{name}");
    }
    for name in ["redact", "server", "app", "tenon"] {
        assert!(setup.is_reserved(name), "{name}");
    }
}

#[tokio::test]
async fn a_disabled_extension_that_cannot_be_read_keeps_its_secrets() {
    for (file, broken) in [
        (
            "tickets.rhai",
            r#"config_keys(#{ secrets: ["phrase"] }); let = ;"#,
        ),
        (
            "tickets/extension.toml",
            "[config_keys]\nsecrets = [\"phrase\"",
        ),
    ] {
        let machine = Machine::new();
        machine.write(&format!("home/extensions/{file}"), broken);
        let table = format!("[ext.tickets]\nenabled = false\nphrase = \"{WRITTEN_SECRET}\"");
        machine.write("home/config.toml", table);
        machine.write("work/a.txt", WRITTEN_SECRET);
        let agent = build(&machine.setup()).await;
        let (_, text) = machine.reading(&agent).await;
        assert!(text.starts_with("[REDACTED"), "{file}: {text}");
    }
}
