use std::fs;

use tempfile::TempDir;

use crate::support::*;

/// `api/main.json` with these paths, among other files.
fn spread(paths: Value, files: &[(String, Value)]) -> (TempDir, Api) {
    let root = tempfile::tempdir().unwrap();
    let main = root.path().join("api/main.json");
    fs::create_dir(root.path().join("api")).unwrap();
    let document = json!({ "openapi": "3.0.0", "paths": paths });
    fs::write(&main, document.to_string()).unwrap();
    for (name, content) in files {
        fs::write(root.path().join(name), content.to_string()).unwrap();
    }
    (root, Api::new(main.to_str().unwrap()))
}

fn operation(id: &str) -> Value {
    let page = json!({ "name": "page", "in": "query", "schema": { "type": "integer" } });
    json!({ "operationId": id, "tags": [id], "parameters": [page] })
}

#[tokio::test]
async fn each_of_thousands_of_operations_may_be_in_a_file_of_its_own() {
    let item = |n| json!({ "get": { "$ref": format!("{n}.json") } });
    let paths = (0..2100).map(|n| (format!("/{n}"), item(n))).collect();
    let file = |n| (format!("api/{n}.json"), operation(&format!("op{n}")));
    let (_root, api) = spread(paths, &Vec::from_iter((0..2100).map(file)));
    let rig = Rig::new(api.include("tag:op999"));
    assert_eq!(rig.names().await, ["api__op999"]);
    assert_eq!(rig.arguments().await["page"]["type"], "integer");
    assert_eq!(rig.failures().await, "");
}

#[tokio::test]
async fn every_operation_that_cannot_be_resolved_is_named() {
    let targets = ["gone.json", "#/nothing", "#/openapi", "#/paths/~13/get"];
    let item = |n: usize| json!({ "get": { "$ref": targets[n % 4] } });
    let mut paths: Value = (0..200).map(|n| (format!("/{n}"), item(n))).collect();
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "gone.json" } } } });
    let open = json!({ "requestBody": body });
    paths["/open"] = json!({ "put": open, "post": open, "patch": open });
    let (_root, api) = spread(paths, &[]);
    let rig = Rig::new(api);
    assert_eq!(rig.names().await.len(), 3);
    let warnings = rig.failures().await;
    assert!((0..200).all(|n| warnings.contains(&format!("get /{n} is skipped"))));
    assert_eq!(warnings.matches("/open has an argument without").count(), 3);
    assert!(warnings.contains("gone.json: No such file"), "{warnings}");
}

#[cfg(unix)]
#[tokio::test]
async fn no_reference_leaves_the_documents_folder() {
    let other = tempfile::NamedTempFile::new().unwrap();
    fs::write(&other, operation("far").to_string()).unwrap();
    let absolute = other.path().to_str().unwrap();
    let as_url = format!("file://{absolute}");
    let targets = [
        "../api.json",
        "%2e%2e/api.json",
        "..%2Fapi.json",
        "link/api.json",
        absolute,
        &as_url,
    ];
    let item = |n: usize| json!({ "get": { "$ref": targets[n] } });
    let paths = (0..targets.len()).map(|n| (format!("/{n}"), item(n)));
    let (root, api) = spread(paths.collect(), &[("api.json".into(), operation("near"))]);
    std::os::unix::fs::symlink("..", root.path().join("api/link")).unwrap();
    let rig = Rig::new(api);
    assert_eq!(rig.names().await, [""; 0]);
    let warnings = rig.failures().await;
    assert!(warnings.contains("outside the main document's folder"));
}
