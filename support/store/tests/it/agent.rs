//! Whole runs on the store.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tenon_core::{
    Agent, Decision, Outcome,
    store::Filter,
    testing::{ScriptedModel, Turn},
    tool,
};

use crate::support::Scratch;

/// Pays out.
#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Pay {
    account: u64,
    amount: f64,
}

fn agent(scratch: &Scratch, turn: Turn, paid: &Arc<Mutex<Vec<Pay>>>) -> Agent {
    let paid = paid.clone();
    let pay = tool("pay", async move |args: Pay| {
        paid.lock().push(args);
        Ok("paid".to_owned())
    });
    let builder = Agent::builder("clerk").model(ScriptedModel::new([turn]));
    let builder = builder.with_tool(pay.requires_approval());
    builder.store(scratch.open()).build().unwrap()
}

#[tokio::test]
async fn an_approval_outlasts_a_reopening_and_the_call_runs_once_with_its_exact_arguments() {
    let scratch = Scratch::new();
    let paid = Arc::default();
    let account = u64::MAX;
    let amount = 51.248178375505404;
    let call = Turn::call("pay", json!({ "account": account, "amount": amount }));
    let first = agent(&scratch, call, &paid);
    let end = first.session("账单").run("付款").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);
    drop(first);

    let second = agent(&scratch, Turn::hang(), &paid);
    let waiting = second.store().approvals(&Filter::default()).await.unwrap();
    assert_eq!(waiting, end.approvals);
    let session = second.session("账单");
    let yes = Decision::approve("ann");
    session.decide(&waiting[0].id, yes).await.unwrap();
    drop((session, second));

    let third = agent(&scratch, Turn::text("Done."), &paid);
    assert_eq!(third.session("账单").resume().await.unwrap().text, "Done.");
    assert_eq!(*paid.lock(), [Pay { account, amount }]);
    let digest = third.store().session("账单").await.unwrap().unwrap().digest;
    assert_eq!(digest.title, "付款");
    assert_eq!(digest.outcome, Some(Outcome::Done));
    assert_eq!(digest.approvals, []);
}

#[tokio::test]
async fn a_run_is_cancelled_through_another_store() {
    let scratch = Scratch::new();
    let paid = Arc::default();
    let running = agent(&scratch, Turn::hang(), &paid);
    let other = agent(&scratch, Turn::hang(), &paid);
    let (end, cancelled) = tokio::join!(running.session("s").run("Wait."), async {
        other.store().watch("s", 0).await.unwrap();
        other.session("s").cancel().await.unwrap()
    });
    assert!(cancelled);
    assert_eq!(end.unwrap().outcome, Outcome::Cancelled);
}
