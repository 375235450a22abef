//! What a server gets from a process.

use serde_json::json;
use tenon_core::User;
use tenon_kit::serving::{HttpRequest, Web};

use crate::support::{Fixture, assert_has};

#[tokio::test]
async fn routes_pages_and_channels_are_handed_on_with_a_handle() {
    let fixture = Fixture::new(json!({
        "routes": [{ "method": "POST", "path": "/items" }],
        "pages": [{ "name": "items", "title": "条目", "module": "page.js" }],
        "channels": [{ "name": "items", "snapshot": true }, "quiet"],
    }))
    .on("snapshot", json!([["reply", [1]]]))
    .on(
        "http",
        json!([
            ["notify", "broadcast", { "channel": "items", "data": 2 }],
            ["call", "broadcast", { "channel": "itmes" }],
            ["reply", { "status": 201, "body": { "id": 2 } }],
        ]),
    );
    fixture.manifest("permissions.console = true");
    let agent = fixture.agent().await;
    let user = User::new("ann");
    let (_, web) = agent.contributions::<Web>().next().unwrap();
    assert_eq!(
        (&*web.routes[0].path, web.pages[0].title.as_deref()),
        ("/items", Some("条目"))
    );
    assert_eq!(
        web.snapshot("items", &user).await.unwrap(),
        Some(json!([1]))
    );
    assert_eq!(web.snapshot("quiet", &user).await.unwrap(), None);
    assert!(web.snapshot("other", &user).await.is_err());

    let mut broadcasts = web.subscribe();
    let mut request = HttpRequest::new("POST", "/items", user);
    request.body = vec![0xFF];
    request.headers = [("Cookie", "login"), ("Accept", "*/*")]
        .map(|(k, v)| (k.into(), v.into()))
        .into();
    let response = web.http(request).await.unwrap();
    assert_eq!(
        (response.status, &*response.body),
        (201, &br#"{"id":2}"#[..])
    );
    assert_eq!(response.headers["content-type"], "application/json");
    assert_eq!(*broadcasts.try_recv().unwrap().data, 2);
    assert_has(&fixture.notes("outcomes")[0], "did you mean `items`?");
    let sent = fixture.receives("http").await;
    assert_eq!(sent["headers"], json!({ "accept": "*/*" }));
    assert_eq!([&sent["user"], &sent["body_base64"]], ["ann", "/w=="]);
}

#[tokio::test]
async fn a_module_page_needs_a_permission_that_is_shown() {
    let fixture = Fixture::new(json!({ "pages": [{ "name": "items", "module": "page.js" }] }));
    let error = fixture.start().await.unwrap_err();
    assert_has(&error, "`console = true`");
    assert_has(&error, "`iframe`");

    fixture.manifest("permissions.console = true");
    let process = fixture.start().await.unwrap();
    assert_has(&process.manifest().permissions, "scripts in the console");

    let framed = Fixture::new(json!({ "pages": [{ "name": "items", "iframe": "page.html" }] }));
    framed.start().await.unwrap();
}

#[tokio::test]
async fn a_webhook_needs_a_permission_that_is_shown() {
    let route = json!({ "method": "POST", "path": "/push", "webhook": true });
    let fixture = Fixture::new(json!({ "routes": [route] }));
    fixture.manifest("permissions.webhooks = ['/other']");
    assert_has(
        fixture.start().await.unwrap_err(),
        r#"webhooks = ["/push"]"#,
    );

    fixture.manifest("permissions.webhooks = ['/push']");
    let process = fixture.start().await.unwrap();
    assert_has(
        &process.manifest().permissions,
        "no login, at the server's webhook /push",
    );
}

#[tokio::test]
async fn a_schedule_wakes_the_agent_through_the_processs_own_hooks() {
    let declared = json!({ "schedules": [{ "name": "news", "when": "1h" }], "hooks": ["input"] });
    let wake = json!({ "text": "Go", "session": "a", "wait": true });
    let fixture = Fixture::new(declared).on("schedule", json!([["call", "wake", wake]]));
    let agent = fixture.agent().await;
    let (_, web) = agent.contributions::<Web>().next().unwrap();
    web.fire("news", 7).await.unwrap();
    assert_eq!(fixture.receives("schedule").await["due"], 7);
    assert_eq!(
        fixture.receives("hook").await["event"]["run"]["user"],
        "ext:guest"
    );
    assert_has(
        &fixture.notes("outcomes")[0],
        r#""session":"ext:guest:a","outcome":"done","text":"Done.""#,
    );
}
