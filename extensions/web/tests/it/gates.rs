//! Each redirect goes before the gates.

use tenon_core::{
    BoxError, Decision, Outcome,
    point::{ToolGate, Verdict},
};
use tenon_permissions::Permissions;

use super::*;

#[tokio::test]
async fn host_rules_hold_for_the_call_and_for_its_redirects() {
    let inner = Site::of([("/", html("secret"))]);
    let outer = Site::of([("/", redirect(&inner.url("/"))), ("/own", redirect("/"))]);
    let rule = format!("web_fetch({})", inner.host);
    for (rules, why) in [
        (
            Permissions::default().deny(&rule),
            "Denied by `permissions`",
        ),
        (Permissions::default().ask(&rule), "needs approval"),
    ] {
        let agent = allowing(&[&inner, &outer], json!({}))
            .with(rules)
            .build()
            .unwrap();
        fails(get(&agent, &outer.url("/own")).await, why);
        assert!(get(&agent, &inner.url("/")).await.is_error);
    }
    assert_eq!(inner.requests(), [""; 0]);
}

#[tokio::test]
async fn a_gate_that_denies_aborts_fails_or_asks_stops_a_redirect_and_the_run_goes_on() {
    type Gate = fn() -> Result<Verdict, BoxError>;
    let gates: [(Gate, &str); 6] = [
        (|| Ok(Verdict::deny("not there")), "not there"),
        (|| Ok(Verdict::abort("not there")), "not there"),
        (|| Err("out of order".into()), "failed"),
        (|| panic!("out of order"), "failed"),
        (|| Ok(Verdict::ask("new host")), "needs approval (new host)"),
        (|| Ok(Verdict::ask_human("new host")), "needs approval"),
    ];
    let inner = Site::of([("/", html("secret"))]);
    let outer = Site::of([("/", redirect(&inner.url("/")))]);
    for (gate, why) in gates {
        let fetch = Turn::call("web_fetch", json!({ "url": outer.url("/") }));
        let model = ScriptedModel::new([fetch, Turn::text("Done.")]);
        let url = inner.url("/");
        let agent = allowing(&[&inner, &outer], json!({}))
            .model(model.clone())
            .on(async move |call: &ToolGate| {
                if call.recheck && call.name == "web_fetch" && call.args["url"] == url {
                    gate()
                } else {
                    Ok(Verdict::Pass)
                }
            })
            .build()
            .unwrap();
        let end = agent.session("s").run("Read it.").await.unwrap();
        assert_eq!(end.outcome, Outcome::Done, "{why}");
        let result = results(&model).remove(0);
        assert!(result.contains(why), "{result}");
    }
    assert_eq!(inner.requests(), [""; 0]);
}

#[tokio::test]
async fn an_approval_covers_a_redirect_within_its_host() {
    let site = Site::of([("/old", redirect("/new")), ("/new", html("moved"))]);
    let agent = allowing(&[&site], json!({}))
        .on(async |_: &ToolGate| Ok(Verdict::ask("any page")))
        .approver(async |_| Some(Decision::approve("me")))
        .build()
        .unwrap();
    assert!(text(get(&agent, &site.url("/old")).await).ends_with("moved"));
}
