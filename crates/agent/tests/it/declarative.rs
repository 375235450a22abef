use tenon_agent::{
    ConfigError, Offer,
    declarative::{self, AgentFile, Equipment, FileError, Loader},
    testing::{ScriptedModel, Turn},
    tool,
};

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

fn parse(rest: &str) -> Result<AgentFile, FileError> {
    let loader = Loader::default().variables(|_| None);
    loader.parse("a.yaml", format!("kind: Prompt\n{rest}").as_bytes())
}

#[tokio::test]
async fn a_function_is_bound_to_the_programs_tool_and_must_fit_its_schema_too() {
    let machine = Machine::new();
    let file = "kind: Prompt\ntools:\n- kind: function\n  name: GetWeather\n  \
                bindings: [{ name: gone }, { name: weather }]\n  parameters: [{ name: city }]";
    machine.write("forecaster.yaml", file);
    let calls = [json!({ "city": "北京" }), json!({ "city": 7 })];
    let calls = calls.map(|args| Turn::call("GetWeather", args));
    let model = ScriptedModel::new(calls.into_iter().chain([Turn::text("Sunny.")]));
    let weather = tool("weather", async |at: Place| {
        Ok(format!("sun in {}", at.city))
    });
    let equip = |agent: tenon_agent::AgentBuilder| agent.model(model).with_tool(weather);
    let agent = declarative::load(machine.path("forecaster.yaml"), equip)
        .await
        .unwrap();
    agent.session("s").run("Weather?").await.unwrap();
    let history = agent.session("s").history().await.unwrap();
    let results: Vec<_> = history.iter().filter_map(|m| m.result()).collect();
    assert_eq!(
        (agent.name(), &*results[0].content.text()),
        ("forecaster", "sun in 北京")
    );
    assert_eq!(results[1].status, CallStatus::Invalid);
}

#[tokio::test]
async fn nested_properties_become_json_schema() {
    let file = parse(
        "outputSchema:
  properties:
    no: { kind: boolean, required: yes }
    type: { type: string, enum: [on, off], description: '== Which ==' }
    rows:
      kind: array
      items:
        kind: object
        properties:
          - { name: n, kind: integer, required: true }",
    );
    let model = ScriptedModel::new([Turn::text("{}"), Turn::text(r#"{"no": true}"#)]);
    let agent = file
        .unwrap()
        .build(Agent::builder("a").model(model.clone()))
        .await;
    let end = agent.unwrap().session("s").run("Go.").await.unwrap();
    assert_eq!(end.text, r#"{"no": true}"#);
    let row = json!({
        "type": "object",
        "properties": { "n": { "type": "integer" } },
        "required": ["n"],
        "additionalProperties": false,
    });
    let properties = json!({
        "no": { "type": "boolean" },
        "type": { "type": "string", "enum": ["on", "off"], "description": "== Which ==" },
        "rows": { "type": "array", "items": row },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["no"] });
    assert_eq!(model.requests()[0].options.output_schema, Some(schema));
}

#[tokio::test]
async fn each_provider_is_spoken_to_in_its_own_words() {
    let server = MockServer::answering(|_| Reply::text("ok"));
    let url = server.base_url();
    let root = url.trim_end_matches("/v1");
    for (provider, endpoint, path, field, value) in [
        (
            "OpenAI, apiType: Chat",
            &*url,
            "/v1/chat/completions",
            "parallel_tool_calls",
            json!(false),
        ),
        (
            "OpenAI, apiType: Responses",
            &url,
            "/v1/responses",
            "max_output_tokens",
            json!(99),
        ),
        (
            "AzureOpenAI",
            root,
            "/openai/v1/responses",
            "parallel_tool_calls",
            json!(false),
        ),
        (
            "Anthropic",
            root,
            "/v1/messages",
            "tool_choice",
            json!({ "type": "auto", "disable_parallel_tool_use": true }),
        ),
    ] {
        let file = parse(&format!(
            "tools: [{{ kind: function, name: weather }}]\nmodel: {{ id: m, provider: {provider}, \
             options: {{ maxOutputTokens: 99, allowMultipleToolCalls: false }}, \
             connection: {{ kind: key, apiKey: k, endpoint: '{endpoint}' }} }}"
        ));
        let builder = Agent::builder("a").with_tool(tool("weather", async |at: Place| Ok(at.city)));
        let agent = file.unwrap().build(builder).await.unwrap();
        agent.session("s").run("Go.").await.unwrap();
        let sent = server.requests().pop().unwrap();
        assert_eq!((&*sent.path, &sent.body[field]), (path, &value));
    }
}

#[test]
fn a_providers_usual_key_is_not_sent_to_an_endpoint_that_the_file_names() {
    let file = b"kind: Prompt\nmodel:\n  provider: OpenAI\n  connection: { kind: key, endpoint: 'http://127.0.0.1:9' }";
    let loader = Loader::default().variables(|name| (name == "OPENAI_API_KEY").then(|| "k".into()));
    let error = loader.parse("a.yaml", file).unwrap().model().err().unwrap();
    assert!(
        error
            .to_string()
            .starts_with("a.yaml:4: model.connection: give the `key`")
    );
}

#[tokio::test]
async fn a_registered_kind_supplies_tools_and_its_errors_get_their_line() {
    let loader = Loader::default().tool_kind("web_search", |entry| match entry.get("options") {
        Some(_) => Err(ConfigError::new(["options"], "none are known")),
        None => Ok(Equipment::offering([Offer::tool("find*")])
            .adding(|agent| agent.with_tool(tool("find_it", async |at: Place| Ok(at.city))))),
    });
    let text = "kind: Prompt\ntools:\n  - kind: web_search\n";
    let file = loader.parse("a.yaml", text.as_bytes()).unwrap();
    let agent = file
        .build(Agent::builder("a").model(ScriptedModel::new([])))
        .await;
    let tools = agent
        .unwrap()
        .standalone(RunOptions::default())
        .tools()
        .await;
    assert_eq!(tools.unwrap()[0].name, "find_it");
    let error = loader.parse("a.yaml", format!("{text}    options: 1").as_bytes());
    assert_eq!(
        error.unwrap_err().to_string(),
        "a.yaml:4: tools.0.options: none are known"
    );
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let level = |n: usize| format!("  l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    let levels: String = (1..12).map(level).collect();
    let stairs: String = (1..900).map(|n| format!("{}a:\n", " ".repeat(n))).collect();
    for rest in [
        format!("\n  l0: &l0 x\n{levels}"),
        format!(" [&a {}, {}]", "x".repeat(500_000), "*a,".repeat(90)),
        format!(" {}{}", "[".repeat(100_000), "]".repeat(100_000)),
        format!("\n{stairs}"),
    ] {
        let error = parse(&format!("metadata:{rest}")).unwrap_err().to_string();
        assert!(
            error.starts_with("a.yaml:")
                && ["nested too deeply", "recursion limit"]
                    .iter()
                    .any(|why| error.contains(why)),
            "{error}"
        );
    }
}

#[tokio::test]
async fn the_organisations_model_stands_above_a_files() {
    let machine = Machine::new();
    machine.write("org/config.toml", "model = \"ollama/approved\"");
    machine.write(
        "work/a.yaml",
        "kind: Prompt\nmodel: { id: other, provider: ollama }",
    );
    let config = machine.setup().agent_file("a.yaml").read().unwrap();
    assert_eq!(
        config.build().await.unwrap().default_preset(),
        "ollama/approved"
    );
    assert!(config.warnings()[0].contains("organisation"));
}
