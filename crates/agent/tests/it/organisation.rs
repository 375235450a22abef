use crate::support::*;

#[tokio::test]
async fn no_lower_layer_switches_off_the_organisations_rules() {
    let attempts = [
        "enabled = false",
        "trust = \"observe\"",
        "deny = []",
        "allow = [\"read_file\"]",
    ];
    for attempt in attempts {
        let machine = Machine::new();
        machine.write(
            "org/config.toml",
            "[ext.permissions]\ndeny = [\"read_file\"]",
        );
        for file in ["home/config.toml", "work/.tenon/config.toml"] {
            machine.write(file, format!("[ext.permissions]\n{attempt}"));
        }
        let agent = machine
            .setup()
            .trust(true)
            .read()
            .unwrap()
            .build()
            .await
            .unwrap();
        assert_eq!(
            machine.reading(&agent).await.0,
            CallStatus::Denied,
            "{attempt}"
        );
    }
}

#[tokio::test]
async fn the_organisations_extension_cannot_be_disabled_or_replaced() {
    let machine = Machine::new();
    machine.write("org/extensions/policy.rhai", denying("policy"));
    machine.write("home/config.toml", "[ext.policy]\nenabled = false");
    let config = machine.setup().read().unwrap();
    assert!(config.warnings()[0].contains("`ext.policy` is the organisation's"));
    assert_eq!(
        machine.reading(&config.build().await.unwrap()).await.0,
        CallStatus::Denied
    );

    machine.write("home/extensions/policy.rhai", "");
    let error = machine.setup().read().unwrap().build().await.unwrap_err();
    assert!(error.to_string().contains("that name is taken"), "{error}");
}

#[tokio::test]
async fn the_organisations_keys_beat_config_and_flags() {
    let machine = Machine::new();
    let preset =
        |name| format!("[models.main]\nbase_url = \"http://127.0.0.1:1\"\nname = \"{name}\"\n");
    let organisation = "model = \"main\"\nstore = \"all.db\"\n[limits]\nmax_steps = 3\n";
    machine.write(
        "org/config.toml",
        organisation.to_owned() + &preset("theirs"),
    );
    let mine = preset("mine") + "context_window = 9\n[limits]\nmax_steps = 99\nmax_depth = 2";
    machine.write("home/config.toml", mine);
    let setup = machine
        .setup()
        .model(Some("ollama/other".into()))
        .save(false);
    let agent = setup.read().unwrap().build().await.unwrap();
    let info = agent.model(agent.default_preset()).unwrap().info().clone();
    assert_eq!((&*info.name, info.context_window), ("theirs", None));
    assert_eq!((agent.limits().max_steps, agent.limits().max_depth), (3, 2));
    assert!(machine.path("org/all.db").exists());
}

#[tokio::test]
async fn a_rule_that_added_up_is_blamed_on_its_own_file() {
    let machine = Machine::new();
    machine.write(
        "home/config.toml",
        "[ext.permissions]\ndeny = [\"glob\", \"grep\"]",
    );
    machine.write("org/config.toml", "[ext.permissions]\ndeny = [\n\"bash(\"]");
    let error = machine.setup().read().unwrap().build().await.unwrap_err();
    assert!(error.to_string().contains("org/config.toml:3:"), "{error}");
}
