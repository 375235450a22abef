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
