use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use crate::support::*;

#[tokio::test]
#[ignore = "needs Python with FastAPI"]
async fn a_real_fastapi_app_is_called_through_its_generated_document() {
    let python = std::env::var("TENON_TEST_FASTAPI_PYTHON").expect("set TENON_TEST_FASTAPI_PYTHON");
    let mut app = Command::new(python);
    app.args(["-c", include_str!("fastapi_app.py")]).env_clear();
    // It ends when its stdin closes, so also if this test fails.
    let mut app = app
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(app.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let api = Api::new(format!("http://127.0.0.1:{port}/openapi.json")).auth(Auth::api_key("K"));
    let rig = Rig::new(api);
    let call = async |name, args| serde_json::from_str::<Value>(&rig.ok(name, args).await).unwrap();

    let tree =
        json!({ "id": 2, "name": "根", "children": [{ "id": 3, "name": null, "children": [] }] });
    let saved = call(
        "save_trees__id__put",
        json!({ "id": 1, "tag": ["a b", "c"], "body": tree }),
    )
    .await;
    assert_eq!(
        saved,
        json!({ "id": 1, "tag": ["a b", "c"], "tree": tree, "key_fits": true })
    );
    let form = call("log_in_login_post", json!({ "body": { "user": "a&b" } })).await;
    assert_eq!(form, "a&b");
    let file = json!({ "filename": "笔记.txt", "text": "你好" });
    let upload = call(
        "upload_files_post",
        json!({ "body": { "file": file, "note": "n" } }),
    )
    .await;
    assert_eq!(upload, json!(["笔记.txt", "你好", "n"]));
    let missing = rig.call("missing_missing_get", json!({})).await;
    assert_eq!(
        missing.content.text(),
        "HTTP 404 Not Found\n{\"detail\":\"gone\"}"
    );
    assert_eq!(rig.failures().await, "");
    app.wait().unwrap();
}
