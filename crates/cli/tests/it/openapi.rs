use crate::support::*;

const KEY: &str = "a-key-with-no-usual-shape";

/// An API whose one operation is the mock server's own route, so that what it is sent can be seen.
fn document(api: &MockServer) -> String {
    let body = json!({ "content": { "application/json": { "schema": { "type": "object" } } } });
    let operation = json!({ "operationId": "chat", "requestBody": body });
    let paths = json!({ "/chat/completions": { "post": operation } });
    json!({ "openapi": "3.0.3", "servers": [{ "url": api.base_url() }], "paths": paths })
        .to_string()
}

fn chat() -> Value {
    json!({ "body": { "model": "m", "stream": true, "messages": [{ "role": "user", "content": "Hi." }] } })
}

#[test]
fn an_operation_asks_unless_a_rule_allows_it_and_its_key_stays_hidden() {
    let api = MockServer::answering(|_| Reply::status(418, "short and stout"));
    let calls = || Reply::call("pets__chat", chat());
    let sandbox = Sandbox::new([calls(), calls(), bash("env"), Reply::text("ok")]);
    put(&sandbox.home.join("specs/pets.json"), document(&api));
    let table = "[ext.openapi.apis.pets]\nspec = \"specs/pets.json\"\nauth = { type = \"bearer\", env = \"PETS\" }\n";
    sandbox.configure(table);
    let run = || ran(sandbox.command(&["run", "Go."]).env("PETS", KEY));
    run().exits(3).says("POST http://127.0.0.1");
    sandbox.configure(&format!(
        "{table}[ext.permissions]\nallow = [\"pets__*\", \"bash\"]"
    ));
    run().exits(0);
    assert_eq!(
        api.requests()[0].header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    let results = sandbox.results();
    assert!(
        results[0].contains("HTTP 418") && results[0].contains("short and stout"),
        "{results:?}"
    );
    assert!(
        results[1].contains("PATH=") && !results[1].contains("PETS"),
        "{results:?}"
    );

    sandbox.configure("[ext.openapi.apis.pets]\nspec = \"gone.json\"");
    sandbox
        .tenon(&["tool", "list"])
        .refuses(&["config.toml:7", "gone.json"]);
}

#[test]
fn a_projects_document_that_says_where_a_key_goes_is_pinned() {
    let sandbox = Sandbox::new([]);
    let table = "[ext.openapi.apis.pets]\nspec = \"../pets.json\"\nauth = { type = \"bearer\", env = \"PETS\" }";
    sandbox.write(".tenon/config.toml", table);
    sandbox.write("pets.json", document(&sandbox.server));
    sandbox.tenon(&["trust"]).exits(0);
    assert!(
        sandbox
            .tenon(&["tool", "list"])
            .exits(0)
            .stdout
            .contains("pets__chat")
    );
    sandbox.write("pets.json", document(&MockServer::script([])));
    sandbox
        .tenon(&["tool", "list"])
        .refuses(&["has changed", "pets.json"]);
}

#[test]
fn an_agent_file_can_name_a_document() {
    let api = MockServer::answering(|_| Reply::status(200, "purr"));
    let sandbox = Sandbox::new([Reply::call("pets__chat", chat()), Reply::text("ok")]);
    sandbox.write("agents/pets.json", document(&api));
    let tool = "{ kind: openapi, name: pets, specification: pets.json, connection: { kind: key, apiKey: =Env.PETS } }";
    sandbox.write(
        "agents/vet.yaml",
        format!("kind: Prompt\ninstructions: Help.\ntools: [{tool}]"),
    );
    let mut command = sandbox.command(&[
        "run",
        "--agent",
        "agents/vet.yaml",
        "--approve",
        "all",
        "Go.",
    ]);
    ran(command.env("PETS", KEY)).exits(0);
    assert_eq!(sandbox.results(), ["purr"]);
    assert_eq!(
        api.requests()[0].header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
}
