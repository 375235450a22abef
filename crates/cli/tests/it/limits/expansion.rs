//! Small inputs that nest deeply, or that would grow without bound.

use super::*;

const DEEP: usize = 100_000;
const SPEC: &str = "[ext.openapi.apis.a]\nspec = \"spec\"";

#[test]
fn toml_is_refused_however_it_nests() {
    // The parser bounds the parts of a key, and tables in tables, but not the two together.
    let both = format!("{{{}a = ", "a.".repeat(20)).repeat(70) + "1" + &"}".repeat(70);
    let sandbox = answering();
    for value in ["[".repeat(DEEP), "{a = ".repeat(DEEP), both] {
        let why = "nested more than 64 deep";
        sandbox.configure(&format!("x = {value}"));
        sandbox.capped(&RUN).refuses(&["config.toml:6:", why]);
        sandbox.configure("");
        sandbox.extension("a/extension.toml", &format!("limits = {value}"));
        sandbox.capped(&RUN).refuses(&["extension.toml:1:", why]);
        std::fs::remove_dir_all(sandbox.home.join("extensions")).unwrap();
        sandbox.write("b.rhai", "");
        sandbox.write("b.test.toml", format!("x = {value}"));
        sandbox
            .capped(&["ext", "test", "./b.rhai"])
            .refuses(&["b.test.toml:1:", why]);
    }
}

#[test]
fn a_long_key_is_not_copied_for_each_value_under_it() {
    let sandbox = answering();
    let key = "k".repeat(300_000);
    let values = "1,".repeat(15_000);
    sandbox.write("a.yaml", format!("kind: Prompt\n? {key}\n: [{values}]"));
    sandbox
        .capped(&["run", "--agent", "a.yaml", "Go."])
        .refuses(&["a.yaml", "kkk"]);
    sandbox.configure(&format!("{key} = [{values}]"));
    sandbox
        .capped(&RUN)
        .refuses(&["config.toml:", "longer than 1024 bytes"]);
    sandbox.configure(&format!("x = [{}]", "1,".repeat(100_000)));
    sandbox
        .capped(&RUN)
        .refuses(&["config.toml:6:", "over 100000 values"]);
}

#[test]
fn deep_json_scripts_and_variables_are_refused() {
    let sandbox = answering();
    let nested = format!("{}true{}", "${A:-".repeat(DEEP), "}".repeat(DEEP));
    let servers = json!({ "mcpServers": { "a": { "command": nested } } });
    sandbox.write(".mcp.json", servers.to_string());
    sandbox.capped(&RUN).exits(0).says("over 100 variables");
    sandbox.write(".mcp.json", "[".repeat(DEEP));
    sandbox
        .capped(&RUN)
        .refuses(&[".mcp.json", "recursion limit"]);
    sandbox.write(".mcp.json", "");
    for (script, why) in [
        ("(".repeat(DEEP), "exceeds maximum complexity"),
        ("let a = 1;".repeat(DEEP), "over 5000 variables"),
        (
            (0..DEEP).map(|n| format!("fn f{n}() {{}}")).collect(),
            "over 5000 functions",
        ),
        (
            "let a = []; loop { a = [a] }".into(),
            "nested more than 256 deep",
        ),
        (
            "let a = \"a\"; loop { a += a }".into(),
            "over the memory limit",
        ),
    ] {
        sandbox.extension("a.rhai", &script);
        sandbox.capped(&RUN).refuses(&["a.rhai:1", why]);
    }
}

#[test]
fn yaml_aliases_are_counted_as_what_they_stand_for() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let text = "x".repeat(10_000);
    let bomb = format!("a0: &a0 {text}\n{}", (1..15).map(level).collect::<String>());
    let why = "too large once its aliases are expanded";
    let sandbox = answering();
    sandbox.write("a.yaml", format!("kind: Prompt\n{bomb}"));
    sandbox
        .capped(&["run", "--agent", "a.yaml", "Go."])
        .refuses(&["a.yaml", why]);
    sandbox.configure(WIKI);
    let page = format!("---\ndescription: A.\n{bomb}---\n");
    sandbox.write("wiki/a.md", &page);
    sandbox.write(".agents/skills/a/SKILL.md", &page);
    for args in [["wiki", "check"], ["skills", "--json"]] {
        let ran = sandbox.capped(&args);
        assert!(ran.stdout.contains(why), "{ran:?}");
    }
    sandbox.configure(SPEC);
    put(
        &sandbox.home.join("spec"),
        format!("openapi: 3.0.0\n{bomb}"),
    );
    sandbox.capped(&RUN).refuses(&["spec", why]);
}

/// Its operations, `op0` and on, each take the schema `s0`.
fn spec(operations: usize, schemas: impl IntoIterator<Item = Value>) -> String {
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/s/0" } } } });
    let path = |n| {
        let post = json!({ "operationId": format!("op{n}"), "requestBody": body });
        (format!("/{n}"), json!({ "post": post }))
    };
    let paths = Value::from_iter((0..operations).map(path));
    json!({ "openapi": "3.0.0", "paths": paths, "s": Value::from_iter(schemas) }).to_string()
}

/// An object whose `count` properties are each the schema `next`.
fn fan(count: usize, next: usize) -> Value {
    let property = |n| (format!("p{n}"), json!({ "$ref": format!("#/s/{next}") }));
    json!({ "type": "object", "properties": Value::from_iter((0..count).map(property)) })
}

#[test]
fn a_schema_that_grows_through_refs_is_cut_and_an_api_that_does_is_refused() {
    let sandbox = answering();
    let path = sandbox.home.join("spec");
    // With `..`, which a `$ref` drops from the document's address.
    sandbox.configure(&SPEC.replace("\"spec", "\"../home/spec"));
    let body = || {
        assert_eq!(sandbox.capped(&RUN).exits(0).stderr, "");
        let request = sandbox.server.requests().pop().unwrap().body;
        let mut tools = request["tools"].as_array().unwrap().iter();
        let tool = tools.find(|tool| tool["function"]["name"] == "a__op0");
        tool.unwrap()["function"]["parameters"]["properties"]["body"].clone()
    };
    put(&path, spec(1, (1..30).map(|next| fan(10, next))));
    let cut = &body()["properties"]["p9"]["properties"]["p9"];
    assert_eq!(*cut, json!({ "type": "object" }));
    let choices = json!({ "enum": Vec::from_iter(0..100_000) });
    put(&path, spec(1, [fan(900, 1), choices]));
    assert_eq!(body(), json!({ "type": "object" }));

    let long = json!({ "type": "string", "default": "x".repeat(1_000_000) });
    put(&path, spec(5000, [long]));
    sandbox
        .capped(&RUN)
        .refuses(&["over 4000000 values", "`include`"]);
    sandbox.configure(&format!("{SPEC}\ninclude = [\"op0\"]"));
    assert_eq!(body()["type"], "string");
}

#[test]
fn deep_html_is_indexed_as_its_text() {
    let sandbox = answering();
    sandbox.configure(RAG);
    sandbox.write(
        "docs/a.html",
        "<div>".repeat(DEEP) + "Quinces ripen in October.",
    );
    let found = sandbox.capped(&["rag", "search", "quinces"]).exits(0);
    assert!(found.stdout.contains("ripen in October"), "{found:?}");
}
