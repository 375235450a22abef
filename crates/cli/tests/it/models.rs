use crate::support::*;

fn unconfigured() -> Sandbox {
    let sandbox = Sandbox::with(MockServer::answering(|_| Reply::text("Hello.")));
    std::fs::remove_dir_all(&sandbox.home).unwrap();
    sandbox
}

#[test]
fn a_providers_usual_key_is_enough() {
    let providers = [
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "openai/"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "anthropic/"),
        ("DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "deepseek/"),
        ("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "openrouter/"),
        ("GEMINI_API_KEY", "GEMINI_BASE_URL", "gemini/"),
        ("DASHSCOPE_API_KEY", "DASHSCOPE_BASE_URL", "qwen/"),
        ("MOONSHOT_API_KEY", "MOONSHOT_BASE_URL", "kimi/"),
    ];
    for (key, base_url, provider) in providers {
        let sandbox = unconfigured();
        let mut command = sandbox.command(&["run", "Hi."]);
        command
            .env(key, "the-key")
            .env(base_url, sandbox.server.base_url());
        assert_eq!(
            ran(&mut command).exits(0).says(provider).says(key).stdout,
            "Hello.\n"
        );
        let headers = sandbox.server.requests().remove(0).headers;
        assert!(
            headers.iter().any(|(_, value)| value.ends_with("the-key")),
            "{headers:?}"
        );
    }
}

#[test]
fn a_provider_without_its_key_is_refused_before_anything_is_stored() {
    let sandbox = unconfigured();
    sandbox
        .tenon(&["run", "--model", "deepseek/x", "Hi."])
        .refuses(&["DEEPSEEK_API_KEY"]);
    assert_eq!(sandbox.tenon(&["sessions", "--json"]).json(), json!([]));
}

#[test]
fn a_failing_preset_falls_back_to_another_api() {
    let sandbox = Sandbox::with(MockServer::answering(|_| Reply::error(401, "revoked")));
    let backup = MockServer::script([Reply::text("From the backup.")]);
    let preset = format!(
        "api = \"anthropic\"\nbase_url = \"{}\"\nname = \"b\"",
        backup.base_url()
    );
    sandbox.configure(&format!(
        "fallback = [\"backup\"]\n[models.backup]\n{preset}"
    ));
    assert_eq!(
        sandbox
            .tenon(&["run", "Hi."])
            .exits(0)
            .says("backup")
            .stdout,
        "From the backup.\n"
    );
}

#[cfg(feature = "local")]
#[test]
fn with_nothing_set_it_says_that_it_uses_the_built_in_model() {
    let ran = unconfigured().tenon(&["run", "Hi."]).exits(1);
    ran.says("SmolLM2")
        .says("trying Tenon out")
        .says("OPENAI_API_KEY")
        .says("HF_HUB_OFFLINE");
}

#[cfg(feature = "local")]
#[test]
#[ignore = "downloads 3.4 GB, and runs for minutes"]
fn the_readmes_first_command_works_with_an_empty_home_and_no_key() {
    let repository = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let readme = std::fs::read_to_string(repository.join("README.md")).unwrap();
    let line = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo run --release -- run "));
    let sandbox = unconfigured();
    let mut command = sandbox.command(&["run", line.unwrap().trim_matches('\'')]);
    let is_for_the_network = |(name, _): &(String, String)| {
        name == "HF_ENDPOINT" || name.starts_with("SSL_") || name.to_uppercase().ends_with("_PROXY")
    };
    command
        .env_remove("HF_HUB_OFFLINE")
        .envs(std::env::vars().filter(is_for_the_network));
    let ran = ran(command.current_dir(repository))
        .exits(0)
        .says("→ read_file Cargo.toml");
    assert!(
        ran.stdout.contains(env!("CARGO_PKG_RUST_VERSION")),
        "{ran:#?}"
    );
}

#[test]
#[ignore = "needs a model server"]
fn a_session_moves_between_the_apis_of_a_real_server() {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
    let url = variable("TENON_TEST_BASE_URL");
    let name = variable("TENON_TEST_MODEL");
    let sandbox = Sandbox::new([]);
    let apis = ["chat-completions", "anthropic", "responses"];
    let preset = |api| {
        format!(
            "[models.{api}]\napi = \"{api}\"\nbase_url = \"{url}\"\nname = \"{name}\"\nmax_tokens = 24\ntemperature = 0.0\n"
        )
    };
    sandbox.configure(&(apis.map(preset).concat() + "[ext.workspace]\nenabled = false"));
    for api in apis {
        let ran = sandbox.tenon(&[
            "run",
            "--json",
            "--session",
            "s",
            "--model",
            api,
            "Say hello.",
        ]);
        let end = ran.exits(0).events().pop().unwrap();
        assert!(
            end["text"] != "" && end["usage"]["output"].as_u64() > Some(0),
            "{end}"
        );
    }
}
