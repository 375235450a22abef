use crate::support::*;

fn rig(server: &Server, body: Value, schemas: Value) -> Rig {
    let body = json!({ "content": { "application/json": { "schema": body } } });
    let mut document = one("post", "/", json!({ "requestBody": body }));
    document["components"] = json!({ "schemas": schemas });
    Rig::new(server.api(document))
}

fn named(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[tokio::test]
async fn each_dialect_becomes_plain_json_schema() {
    let cases = [
        (
            json!({ "type": "string", "nullable": true, "enum": ["a", 1] }),
            json!({ "type": ["string", "null"], "enum": ["a", "1", null] }),
        ),
        (
            json!({ "nullable": true, "allOf": [named("Id")] }),
            json!({ "type": ["integer", "null"], "readOnly": null }),
        ),
        (
            json!({ "type": ["number", "odd"], "minimum": 1, "exclusiveMinimum": true, "maxItems": -1 }),
            json!({ "type": "number", "exclusiveMinimum": 1 }),
        ),
        (
            json!({ "maximum": "1000", "minimum": "low", "multipleOf": "0.5", "maxLength": " 3", "minLength": "1.5" }),
            json!({ "maximum": 1000, "multipleOf": 0.5, "maxLength": 3 }),
        ),
        (
            json!({ "type": "array", "required": true, "xml": {}, "pattern": "(?<" }),
            json!({ "type": "array", "description": "Pattern: (?<", "items": {} }),
        ),
        (
            json!({ "oneOf": [{ "const": 1 }, true] }),
            json!({ "anyOf": [{ "const": 1 }, {}] }),
        ),
        (
            json!({ "allOf": [
                { "properties": { "id": named("Id"), "a": { "type": "string" } }, "required": ["id", "a", "a"] },
                { "properties": { "a": { "maxLength": 3 }, "b": {} }, "required": ["a", "b"] },
            ] }),
            json!({ "properties": { "a": { "type": "string", "maxLength": 3 }, "b": {} }, "required": ["a", "b"] }),
        ),
    ];
    let server = Server::new().await;
    for (given, mut expected) in cases {
        expected
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        let rig = rig(
            &server,
            given,
            json!({ "Id": { "type": "integer", "readOnly": true } }),
        );
        assert_eq!(rig.arguments().await["body"], expected);
    }
}

#[tokio::test]
async fn a_recursive_schema_is_cut_and_still_takes_deep_values() {
    let server = Server::new().await;
    let node =
        json!({ "type": "object", "properties": { "next": named("Node"), "self": named("Loop") } });
    let rig = rig(
        &server,
        named("Node"),
        json!({ "Node": node, "Loop": named("Loop") }),
    );
    assert_eq!(
        rig.arguments().await["body"]["properties"]["next"]["type"],
        "object"
    );
    rig.ok(
        "op",
        json!({ "body": { "next": { "next": { "next": {} } } } }),
    )
    .await;
    assert_eq!(
        rig.call("op", json!({ "body": { "next": 1 } }))
            .await
            .status,
        CallStatus::Invalid
    );
}

#[tokio::test]
async fn references_that_multiply_stay_bounded() {
    let server = Server::new().await;
    let in_properties: fn(Value) -> Value = |next| json!({ "properties": Value::from_iter((0..10).map(|n| (n.to_string(), next.clone()))) });
    for level in [in_properties, |next| json!({ "allOf": vec![next; 10] })] {
        let schemas = (0..100).map(|n| (n.to_string(), level(named((n + 1) % 100))));
        let arguments = rig(&server, named(0), schemas.collect()).arguments().await;
        assert!(arguments.to_string().len() < 20_000);
    }
}

#[tokio::test]
async fn a_reference_to_nothing_is_reported_and_takes_any_value() {
    let rig = rig(&Server::new().await, named("Gone"), json!({}));
    assert_eq!(rig.arguments().await["body"], json!({}));
    rig.names().await;
    assert_eq!(
        rig.failures()
            .await
            .matches("#/components/schemas/Gone, which is not there")
            .count(),
        1
    );
}
