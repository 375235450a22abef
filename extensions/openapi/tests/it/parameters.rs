use crate::support::*;

#[tokio::test]
async fn every_style_matches_the_specifications_table() {
    let table = [
        (
            "path",
            "matrix",
            false,
            [";color=blue", ";color=blue,black", ";color=R,100,G,200"],
        ),
        (
            "path",
            "matrix",
            true,
            [";color=blue", ";color=blue;color=black", ";R=100;G=200"],
        ),
        (
            "path",
            "label",
            false,
            [".blue", ".blue,black", ".R,100,G,200"],
        ),
        (
            "path",
            "label",
            true,
            [".blue", ".blue.black", ".R=100.G=200"],
        ),
        (
            "path",
            "simple",
            false,
            ["blue", "blue,black", "R,100,G,200"],
        ),
        (
            "path",
            "simple",
            true,
            ["blue", "blue,black", "R=100,G=200"],
        ),
        (
            "header",
            "simple",
            false,
            ["blue", "blue,black", "R,100,G,200"],
        ),
        (
            "header",
            "simple",
            true,
            ["blue", "blue,black", "R=100,G=200"],
        ),
        (
            "query",
            "form",
            false,
            ["color=blue", "color=blue,black", "color=R,100,G,200"],
        ),
        (
            "query",
            "form",
            true,
            ["color=blue", "color=blue&color=black", "R=100&G=200"],
        ),
        (
            "query",
            "spaceDelimited",
            false,
            [
                "color=blue",
                "color=blue%20black",
                "color=R%20100%20G%20200",
            ],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            [
                "color=blue",
                "color=blue%7Cblack",
                "color=R%7C100%7CG%7C200",
            ],
        ),
        (
            "query",
            "deepObject",
            true,
            [
                "color=blue",
                "color%5B0%5D=blue&color%5B1%5D=black",
                "color%5BR%5D=100&color%5BG%5D=200",
            ],
        ),
        (
            "cookie",
            "form",
            false,
            ["color=blue", "color=blue,black", "color=R,100,G,200"],
        ),
        (
            "cookie",
            "form",
            true,
            ["color=blue", "color=blue; color=black", "R=100; G=200"],
        ),
    ];
    let server = Server::new().await;
    for (place, style, explode, expected) in table {
        let parameter = json!({ "name": "color", "in": place, "style": style, "explode": explode, "schema": {} });
        let path = if place == "path" { "/{color}" } else { "/" };
        let rig = Rig::new(server.api(one("get", path, json!({ "parameters": [parameter] }))));
        let values = [
            json!("blue"),
            json!(["blue", "black"]),
            json!({ "R": 100, "G": 200 }),
        ];
        for (value, expected) in values.into_iter().zip(expected) {
            rig.ok("op", json!({ "color": value })).await;
            let seen = server.last();
            let sent = seen.header("color").or(seen.header("cookie"));
            assert_eq!(
                sent.unwrap_or(seen.target.trim_start_matches(['/', '?'])),
                expected,
                "{style}"
            );
        }
    }
}

#[tokio::test]
async fn a_value_stays_a_value_wherever_it_goes() {
    let server = Server::new().await;
    let places = [
        ("id", "path"),
        ("q", "query"),
        ("x-note", "header"),
        ("c", "cookie"),
    ];
    let parameters = places.map(|(name, place)| json!({ "name": name, "in": place, "schema": {} }));
    let document = one(
        "get",
        "/files/{id}/meta#twin",
        json!({ "parameters": parameters }),
    );
    let rig = Rig::new(
        server
            .api(document)
            .base_url(format!("{}/v1/?key=1", server.url)),
    );
    rig.ok(
        "op",
        json!({ "id": "a/b c?{q}", "q": "x&y=中#", "x-note": "好", "c": "1; d=2" }),
    )
    .await;
    let seen = server.last();
    assert_eq!(
        seen.target,
        "/v1/files/a%2Fb%20c%3F%7Bq%7D/meta?key=1&q=x%26y%3D%E4%B8%AD%23"
    );
    assert_eq!(
        [seen.header("x-note"), seen.header("cookie")],
        [Some("好"), Some("c=1%3B%20d%3D2")]
    );
    rig.ok("op", json!({ "id": 5.0, "q": null })).await;
    assert_eq!(server.last().target, "/v1/files/5/meta?key=1");

    let bad = [json!(".."), json!("."), json!(""), json!(null)].map(|id| json!({ "id": id }));
    for args in bad.into_iter().chain([
        json!({ "id": 1, "x-note": "a\r\nb: c" }),
        json!({ "id": 1, "z": 1 }),
    ]) {
        assert!(rig.call("op", args.clone()).await.is_error, "{args}");
    }
    assert_eq!(server.seen.lock().len(), 2);
}

#[tokio::test]
async fn a_paths_parameters_are_inherited_and_names_that_clash_all_reach_the_server() {
    let server = Server::new().await;
    let own = [
        json!({ "name": "limit", "in": "query", "schema": { "type": "integer" } }),
        json!({ "name": "id", "in": "query", "schema": {} }),
        json!({ "name": "body", "in": "query", "content": { "application/json": { "schema": {} } } }),
    ];
    let body = json!({ "content": { "application/json": { "schema": { "type": "object" } } } });
    let mut document = one(
        "put",
        "/{id}/{undeclared}",
        json!({ "parameters": own, "requestBody": body }),
    );
    document["paths"]["/{id}/{undeclared}"]["parameters"] = json!([
        { "$ref": "#/components/parameters/id" },
        { "name": "limit", "in": "query", "required": true, "schema": { "type": "string" } },
    ]);
    document["components"] =
        json!({ "parameters": { "id": { "name": "id", "in": "path", "schema": {} } } });
    let args = json!({ "id": 1, "undeclared": 2, "id_query": 3, "limit": 4, "body_query": ["a"], "body": { "id": 5 } });
    Rig::new(server.api(document)).ok("op", args).await;
    let seen = server.last();
    assert_eq!(
        [&*seen.method, &seen.target, &seen.text()],
        ["PUT", "/1/2?limit=4&id=3&body=%5B%22a%22%5D", r#"{"id":5}"#]
    );
}

#[tokio::test]
async fn swaggers_host_and_collection_formats_are_honoured() {
    let server = Server::new().await;
    let formats = ["csv", "ssv", "tsv", "pipes", "multi"];
    let parameter =
        |name| json!({ "name": name, "in": "query", "type": "array", "collectionFormat": name });
    let mut parameters = formats.map(parameter);
    parameters[0]
        .as_object_mut()
        .unwrap()
        .remove("collectionFormat");
    let document = json!({
        "swagger": "2.0", "host": &server.url[7..], "basePath": "/v2", "schemes": ["http"],
        "paths": { "/a": { "get": { "parameters": parameters } } },
    });
    let args = formats.iter().map(|name| (*name, json!([1, 2]))).collect();
    Rig::new(Api::new(document.to_string()))
        .ok("get_a", args)
        .await;
    assert_eq!(
        server.last().target,
        "/v2/a?csv=1,2&ssv=1%202&tsv=1%092&pipes=1%7C2&multi=1&multi=2"
    );
}
