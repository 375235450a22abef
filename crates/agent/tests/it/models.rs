use crate::support::*;

fn with_variables(setup: Setup, variables: &[(&'static str, &str)]) -> Setup {
    let variables: std::collections::HashMap<_, _> = variables
        .iter()
        .map(|&(name, value)| (name, value.to_owned()))
        .collect();
    setup.variables(move |name| variables.get(name).cloned())
}

#[tokio::test]
async fn ollama_needs_no_config_and_gets_no_one_elses_key() {
    let machine = Machine::new();
    let server = MockServer::script([Reply::text("Hello.")]);
    let url = server.base_url();
    let variables = [("OLLAMA_HOST", &*url), ("OPENAI_API_KEY", "the-key")];
    let setup = with_variables(machine.setup(), &variables);
    let setup = setup.model(Some("ollama/hf.co/some/model:8b".into()));
    machine.run(&build(&setup).await).await;
    let request = server.requests().remove(0);
    assert_eq!(request.body["model"], "hf.co/some/model:8b");
    assert_eq!(request.header("authorization"), None);
}

#[tokio::test]
async fn a_preset_sends_its_own_settings_and_only_its_own_key() {
    let machine = Machine::new();
    let server = MockServer::script([Reply::text("ok")]);
    let preset = "temperature = 0.25\nheaders_env = { x-team = \"TEAM\" }\nbody = { seed = 7 }";
    machine.configure(&server, preset);
    let variables = [("OPENAI_API_KEY", "k"), ("TEAM", "blue")];
    let setup = with_variables(machine.setup(), &variables);
    machine.run(&build(&setup).await).await;
    let request = server.requests().remove(0);
    assert_eq!(request.body["temperature"], 0.25);
    assert_eq!(request.body["seed"], 7);
    assert_eq!(request.header("x-team"), Some("blue"));
    assert_eq!(request.header("authorization"), None);
}

#[tokio::test]
async fn a_key_alone_is_enough_for_each_provider() {
    for provider in tenon_agent::models::providers::PROVIDERS
        .iter()
        .filter(|it| it.needs_key)
    {
        let machine = Machine::new();
        let server = MockServer::script([Reply::text("Hello.")]);
        let url = server.base_url();
        let variables = [
            (provider.key_variables[0], "the-key"),
            (provider.base_url_variables[0], &*url),
        ];
        let setup = with_variables(machine.setup(), &variables);
        let config = setup.read().unwrap();
        let usable = config.usable_models();
        assert!(usable.len() > 3 && usable.iter().all(|name| name.starts_with(provider.name)));
        assert!(
            config
                .model_info(&usable[0])
                .unwrap()
                .context_window
                .is_some()
        );
        assert_eq!(machine.run(&build(&setup).await).await, "Hello.");
        let headers = server.requests().remove(0).headers;
        assert!(
            headers.iter().any(|(_, value)| value.ends_with("the-key")),
            "{}",
            provider.name
        );
    }
}

#[tokio::test]
async fn anthropics_token_and_workspace_go_in_their_own_headers() {
    let machine = Machine::new();
    let server = MockServer::script([Reply::text("Hello.")]);
    let url = server.base_url();
    let variables = [
        ("ANTHROPIC_BASE_URL", &*url),
        ("ANTHROPIC_AUTH_TOKEN", "token"),
        ("ANTHROPIC_WORKSPACE_ID", "w1"),
    ];
    machine
        .run(&build(&with_variables(machine.setup(), &variables)).await)
        .await;
    let request = server.requests().remove(0);
    let sent =
        ["authorization", "anthropic-workspace-id", "x-api-key"].map(|it| request.header(it));
    assert_eq!(sent, [Some("Bearer token"), Some("w1"), None]);
}

#[tokio::test]
async fn a_commands_key_is_kept_until_it_is_refused() {
    let machine = Machine::new();
    let server = MockServer::script([
        Reply::text("One."),
        Reply::error(401, "expired"),
        Reply::text("Two."),
    ]);
    machine.configure(
        &server,
        r#"api_key_command = "printf x >> count; cat count""#,
    );
    let agent = build(&machine.setup()).await;
    machine.run(&agent).await;
    assert_eq!(machine.run(&agent).await, "Two.");
    let requests = server.requests();
    let keys: Vec<_> = requests
        .iter()
        .map(|it| it.header("authorization").unwrap())
        .collect();
    assert_eq!(keys, ["Bearer x", "Bearer x", "Bearer xx"]);
    assert!(machine.path("home/count").exists());
}

#[tokio::test]
async fn a_key_command_that_never_stops_printing_fails_the_run() {
    let machine = Machine::new();
    machine.configure(&MockServer::script([]), r#"api_key_command = "yes""#);
    let agent = build(&machine.setup()).await;
    let error = agent.session("s").run("Hi.").await.unwrap_err();
    assert!(error.to_string().contains("more than 1 MiB"), "{error}");
}

#[tokio::test]
async fn a_project_cannot_set_a_key_command() {
    let machine = Machine::new();
    machine.configure(&MockServer::script([]), "");
    machine.write(
        "work/.tenon/config.toml",
        "[models.main]\napi_key_command = './key.sh'",
    );
    assert_refused(
        &machine.setup().trust(true),
        &["api_key_command", "only your own config"],
    )
    .await;
}

#[tokio::test]
async fn a_preset_overrides_the_catalogue() {
    let machine = Machine::new();
    let preset = "[models.own]\nprovider = 'openai'\nname = 'gpt-6-sol'\ntakes_images = false\nmax_output = 9\n\
        price = { input = 1 }\nprice_tiers = [{ above = 150000, price = { input = 3 } }]";
    machine.write("home/config.toml", preset);
    let setup = with_variables(machine.setup(), &[("OPENAI_API_KEY", "k")]);
    let info = setup.read().unwrap().model_info("own").unwrap();
    assert_eq!((info.takes_images, info.max_output), (false, Some(9)));
    assert_eq!(
        (info.context_window, info.cheap_window),
        (Some(922_000), Some(150_000))
    );
    assert_eq!(info.price.unwrap().input, Some(1.0));
}
