//! What each SDK does by itself. The suite in `tenon-agent` holds what all languages share.

use futures_util::future::join_all;
use serde_json::json;
use tenon_core::{Agent, CallStatus, User};
use tenon_kit::serving::{HttpRequest, Web};

use crate::support::{Fixture, assert_has, call, until, work};

macro_rules! on_each_sdk {
    ($($behaviour:ident)*) => {
        mod python {
            $(#[tokio::test]
            #[ignore = "needs python3"]
            async fn $behaviour() {
                super::$behaviour(super::guest("python3", "main.py", include_str!("sdk/guest.py"))).await;
            })*
        }
        mod typescript {
            $(#[tokio::test]
            #[ignore = "needs node"]
            async fn $behaviour() {
                super::$behaviour(super::guest("node", "main.ts", include_str!("sdk/guest.ts"))).await;
            })*
        }
    };
}

on_each_sdk! {
    a_mistake_fails_one_hook_and_printing_fails_none
    a_handler_that_waits_holds_up_no_other
    a_handler_that_is_given_up_on_is_told
    updates_side_by_side_lose_nothing
    a_tools_schema_checks_its_calls
    tools_come_and_go
    an_observers_failure_is_announced_beside_endless_background_work
    a_route_gets_and_gives_exact_bytes
    an_error_at_the_top_level_serves_nothing
}

fn guest(program: &str, file: &str, source: &str) -> Fixture {
    let fixture = Fixture::new(json!({}));
    fixture.write(
        "extension.toml",
        &format!("command = {}", json!([program, file])),
    );
    fixture.write(file, source);
    fixture
}

async fn text_of(agent: &Agent, tool: &str) -> String {
    let result = call(agent, tool, json!({})).await;
    result.content.text().into_owned()
}

async fn a_mistake_fails_one_hook_and_printing_fails_none(fixture: Fixture) {
    let agent = fixture.agent().await;
    let pid = text_of(&agent, "pid").await;
    for (how, status, says) in [
        ("print", CallStatus::Denied, "printed"),
        ("surrogate", CallStatus::Denied, "half "),
        ("raise", CallStatus::HookFailed, "Error: boom (main."),
        ("exit", CallStatus::HookFailed, ""),
        ("typo", CallStatus::HookFailed, ""),
        ("odd", CallStatus::HookFailed, "TypeError"),
        ("huge", CallStatus::HookFailed, "over 16 MiB"),
        ("unawaited", CallStatus::HookFailed, "write `await`"),
    ] {
        let result = call(&agent, "work", json!({ "how": how })).await;
        assert_eq!(result.status, status, "{how}");
        if status == CallStatus::Denied {
            assert_has(result.content.text(), says);
        } else {
            until(|| {
                fixture
                    .failures()
                    .into_iter()
                    .find(|it| it.error.contains(says))
            })
            .await;
        }
    }
    assert_eq!(work(&agent).await.status, CallStatus::Ran);
    assert_eq!(text_of(&agent, "pid").await, pid);
}

async fn a_handler_that_waits_holds_up_no_other(fixture: Fixture) {
    let agent = fixture.agent().await;
    let texts = join_all(["wait", "release"].map(|tool| text_of(&agent, tool))).await;
    assert_eq!(texts, ["released", "the secret is 7f3a9c1e"]);
}

async fn a_handler_that_is_given_up_on_is_told(fixture: Fixture) {
    let agent = fixture.agent().await;
    // So that the event loop is running, and the next call reaches its handler.
    text_of(&agent, "release").await;
    assert_has(text_of(&agent, "forever").await, "no answer within");
    until(|| fixture.data.join("cancelled").exists().then_some(())).await;
}

async fn updates_side_by_side_lose_nothing(fixture: Fixture) {
    let agent = fixture.agent().await;
    let mut counts = join_all((0..9).map(|_| text_of(&agent, "count"))).await;
    counts.sort();
    assert_eq!(counts.concat(), "123456789");
}

async fn a_tools_schema_checks_its_calls(fixture: Fixture) {
    let agent = fixture.agent().await;
    for (args, status) in [
        (json!({ "text": "a", "tags": ["b"] }), CallStatus::Ran),
        (json!({ "text": "a", "tags": [], "n": 1 }), CallStatus::Ran),
        (json!({ "text": "a" }), CallStatus::Invalid),
        (json!({ "text": "a", "tags": [{}] }), CallStatus::Invalid),
        (
            json!({ "text": "a", "tags": [], "n": 0.5 }),
            CallStatus::Invalid,
        ),
    ] {
        assert_eq!(
            call(&agent, "typed", args.clone()).await.status,
            status,
            "{args}"
        );
    }
}

#[tokio::test]
#[ignore = "needs node"]
async fn a_librarys_schema_fills_in_defaults_and_makes_its_own_checks() {
    let fixture = guest("node", "main.ts", include_str!("sdk/guest.ts"));
    let agent = fixture.agent().await;
    assert_eq!(text_of(&agent, "sized").await, r#"{"size":3}"#);
    let refused = call(&agent, "sized", json!({ "size": 0 })).await;
    assert_has(refused.content.text(), "size: too small");
}

async fn tools_come_and_go(fixture: Fixture) {
    let agent = fixture.agent().await;
    assert_eq!(text_of(&agent, "swap").await, "");
    assert_eq!(text_of(&agent, "later").await, "late");
    assert!(call(&agent, "swap", json!({})).await.is_error);
}

async fn an_observers_failure_is_announced_beside_endless_background_work(fixture: Fixture) {
    let agent = fixture.agent().await;
    agent.session("s1").run("Go.").await.unwrap();
    assert_has(fixture.failure("run_end").await.error, "observed badly");
    while text_of(&agent, "started").await != "true" {
        assert_eq!(fixture.failures().len(), 1);
    }
    agent.shutdown().await;
}

async fn a_route_gets_and_gives_exact_bytes(fixture: Fixture) {
    let agent = fixture.agent().await;
    let (_, web) = agent.contributions::<Web>().next().unwrap();
    for body in [&b"\xFF\x00"[..], "{\"茶\": 1}\r\n".as_bytes(), b""] {
        let mut request = HttpRequest::new("POST", "/echo/tea", User::new("ann"));
        request.body = body.into();
        let response = web.http(request).await.unwrap();
        assert_eq!((response.status, &*response.body), (201, body));
        assert_eq!(response.headers["x-name"], "tea");
    }
    let snapshot = web.snapshot("news", &User::new("ann")).await.unwrap();
    assert_eq!(snapshot, Some(json!(["ann"])));
}

async fn an_error_at_the_top_level_serves_nothing(fixture: Fixture) {
    let is_python = fixture.folder.join("main.py").exists();
    let (file, endings) = if is_python {
        (
            "main.py",
            ["nowhere()", "import nowhere", "sys.exit('nowhere')"],
        )
    } else {
        (
            "main.ts",
            [
                "nowhere();",
                "import 'nowhere';",
                "await Promise.reject('nowhere');",
            ],
        )
    };
    let source = std::fs::read_to_string(fixture.folder.join(file)).unwrap();
    for ending in endings {
        fixture.write(file, &format!("{source}\n{ending}\n"));
        assert_has(fixture.start().await.unwrap_err(), "nowhere");
    }
}
