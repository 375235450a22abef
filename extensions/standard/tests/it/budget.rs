use std::sync::Arc;

use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, Child, FnTool, Outcome, Run, RunEnd, Store, User,
    model::{Delta, ModelErrorKind, Request, Usage},
    point::{Input, InputReply, RequestReply},
    store::MemoryStore,
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_standard::{
    Budget, Compaction, Fallback,
    budget::{BudgetWarning, Limit, Query, Report, Total},
};

use crate::support::{NoArgs, call, config_error, events_of, giving, reason, watch};

fn priced(model: ScriptedModel, price: Value) -> ScriptedModel {
    model.with_info(|info| info.price = serde_json::from_value(price).unwrap())
}

/// Each reply has 1,100 tokens, and costs 0.1.
pub fn repeating(turn: Turn) -> ScriptedModel {
    let model = ScriptedModel::from_fn(move |_| turn.clone().and(Turn::usage(1000, 100)));
    priced(model, json!({ "input": 50.0, "output": 500.0 }))
}

pub fn agent(model: &ScriptedModel, store: &Arc<dyn Store>, limits: Value) -> AgentBuilder {
    Agent::builder("test")
        .model(model.clone())
        .shared_store(store.clone())
        .with_tool(giving("work", "ok"))
        .with(Budget::default())
        .config("budget", limits)
}

pub fn store() -> Arc<dyn Store> {
    Arc::new(MemoryStore::new())
}

pub async fn ask(agent: AgentBuilder, session: &str, user: &str) -> RunEnd {
    let session = agent.build().unwrap().session(session);
    session.user(User::new(user)).run("Go.").await.unwrap()
}

pub async fn report(store: &Arc<dyn Store>) -> Report {
    Report::read(&**store, &Query::default()).await.unwrap()
}

#[tokio::test]
async fn a_run_stops_before_the_request_after_its_limit() {
    for (limit, how) in [
        (json!(0.8), "0.8000 of 0.8000"),
        (json!({ "tokens": 8000, "money": 5 }), "8800 of 8000 tokens"),
        (json!({ "calls": 8 }), "8 of 8 calls"),
    ] {
        let model = repeating(call("work"));
        let store = store();
        let agent = || agent(&model, &store, json!({ "per_run": limit }));
        let end = ask(agent(), "s", "ann").await;
        let why = format!("this run's budget is used up: {how} spent (ext.budget.per_run)");
        assert_eq!(reason(&end), format!("stopped by `budget`: {why}"));
        assert_eq!(model.requests().len(), 8);
        assert_eq!(ask(agent(), "s", "ann").await.steps, 8);
    }
}

#[tokio::test]
async fn each_limit_covers_its_own_scope_across_agents() {
    let turns = [
        ("a", "ann"),
        ("a", "ann"),
        ("a", "ann"),
        ("b", "ann"),
        ("c", "bob"),
    ];
    for (key, expected) in [
        ("per_run", [true, true, true, true, true]),
        ("per_session", [true, true, false, true, true]),
        ("per_user", [true, true, false, false, true]),
        ("per_day", [true, true, false, false, false]),
    ] {
        let model = repeating(Turn::text("Hi."));
        let store = store();
        for ((session, user), done) in turns.into_iter().zip(expected) {
            let end = ask(agent(&model, &store, json!({ key: 0.2 })), session, user).await;
            assert_eq!(end.outcome == Outcome::Done, done, "{key}: {end:?}");
        }
    }
}

#[tokio::test]
async fn a_new_limit_counts_what_was_spent_before_it_once() {
    for key in ["per_session", "per_user", "per_day"] {
        let model = repeating(Turn::text("Hi."));
        let store = store();
        ask(agent(&model, &store, json!({})), "s", "ann").await;
        for _ in 0..4 {
            ask(agent(&model, &store, json!({ key: 0.3 })), "s", "ann").await;
        }
        assert_eq!(model.requests().len(), 3, "{key}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_side_by_side_get_no_call_beyond_the_limit() {
    let model = repeating(call("work"));
    let store = store();
    let limits = json!({ "per_user": { "calls": 100 }, "per_day": { "calls": 25 } });
    let runs = (0..8).map(|n| {
        let agent = agent(&model, &store, limits.clone()).build().unwrap();
        tokio::spawn(async move { agent.session(n.to_string()).run("Go.").await })
    });
    futures_util::future::join_all(runs).await;
    assert_eq!(model.requests().len(), 25);
}

#[tokio::test]
async fn a_summary_is_counted_and_refused_like_any_request() {
    let model = repeating(Turn::text("Hi."));
    let store = store();
    let agent = agent(&model, &store, json!({ "per_session": 0.3 }));
    let session = agent
        .with(Compaction::default())
        .build()
        .unwrap()
        .session("s");
    session.run("One.").await.unwrap();
    session.command("compact", "").await.unwrap();
    session.run("Two.").await.unwrap();
    let refused = session.command("compact", "").await.unwrap_err();
    assert!(
        refused.to_string().contains("budget is used up"),
        "{refused}"
    );
    assert_eq!(report(&store).await.total.cost_text(), "0.3000");
}

fn delegating(child: Child) -> FnTool {
    tool("delegate", async move |_: NoArgs, run: Run| {
        Ok(run.child(&child, "Help.").await?.await?.outcome.to_string())
    })
}

#[tokio::test]
async fn a_sub_agent_counts_once_against_its_parents_limits() {
    for key in ["per_run", "per_session", "per_user", "per_day"] {
        for has_own_budget in [false, true] {
            let parent = repeating(call("delegate"));
            let child = repeating(call("work"));
            let store = store();
            let mut own = json!({});
            if has_own_budget {
                own = json!({ "per_run": 9, "per_session": 9, "per_user": 9, "per_day": 9 });
            }
            let helper = Child::of(agent(&child, &store, own).build().unwrap());
            let agent = agent(&parent, &store, json!({ key: 0.5 })).with_tool(delegating(helper));
            let end = ask(agent, "s", "ann").await;
            assert!(reason(&end).contains("0.5000 of 0.5000"), "{key}: {end:?}");
            assert_eq!((parent.requests().len(), child.requests().len()), (1, 4));

            let all = report(&store).await;
            assert_eq!((all.total.calls, all.sessions["s"].calls), (5, 5));
            let mut one = Query::default();
            one.session = Some("s".into());
            assert_eq!(Report::read(&*store, &one).await.unwrap().total.calls, 5);
        }
    }
}

#[tokio::test]
async fn a_cancelled_request_counts_what_it_had_used() {
    let model = ScriptedModel::new([Turn::usage(900, 1).and(Turn::hang())]);
    let store = store();
    let agent = || agent(&model, &store, json!({ "per_day": { "tokens": 500 } }));
    let session = agent().build().unwrap().session("a");
    let cancel = async {
        while model.requests().is_empty() {
            tokio::task::yield_now().await;
        }
        session.cancel().await.unwrap()
    };
    let ((_, end), _) = tokio::join!(watch(session.run("Go.")), cancel);
    assert_eq!(end.outcome, Outcome::Cancelled);
    assert!(reason(&ask(agent(), "b", "ann").await).contains("901 of 500 tokens"));
}

#[tokio::test]
async fn a_money_limit_refuses_a_model_of_unknown_price() {
    let model = priced(repeating(Turn::text("Hi.")), json!({ "input": 1.0 }));
    let end = ask(agent(&model, &store(), json!({ "per_run": 1 })), "s", "ann").await;
    assert!(reason(&end).contains("price of model"), "{end:?}");
    assert_eq!(model.requests().len(), 0);
}

#[tokio::test]
async fn unknown_counts_are_estimated_with_one_warning() {
    let model = ScriptedModel::from_fn(|_| call("work"));
    let model = priced(model, json!({ "input": 1000.0, "output": 1000.0 }));
    let agent = agent(&model, &store(), json!({ "per_run": 1 }));
    let (events, end) = watch(agent.build().unwrap().session("s").run("Go.")).await;
    assert!(reason(&end).contains("used up") && end.steps > 3, "{end:?}");
    let warnings = events_of::<BudgetWarning>(&events);
    assert!(warnings.len() == 1 && warnings[0].message.contains("counts are unknown"));
}

#[tokio::test]
async fn no_hook_skips_the_budget_and_an_answer_without_a_model_is_free() {
    use tenon_core::hook::Reply;
    let model = repeating(Turn::text("Hi."));
    let store = store();
    let agent = || agent(&model, &store, json!({ "per_day": { "calls": 0 } }));
    let skipping = agent().on(async |_: &Request| Ok(RequestReply::default().last()));
    assert_eq!(ask(skipping, "a", "ann").await.outcome, Outcome::Stopped);
    let cached = agent().on(async |_: &Request| Ok(RequestReply::respond("Cached.")));
    assert_eq!(ask(cached, "b", "ann").await.text, "Cached.");
}

#[tokio::test]
async fn a_replay_spends_nothing() {
    let model = repeating(Turn::text("Hi."));
    let store = store();
    let agent = || agent(&model, &store, json!({ "per_day": { "calls": 1 } }));
    let built = agent().build().unwrap();
    let request = json!({ "model": built.default_preset() });
    let rehearsed = built.rehearsal("s").dispatch("request", &request).await;
    assert_eq!(rehearsed.unwrap().records, []);
    assert_eq!(ask(agent(), "s", "ann").await.outcome, Outcome::Done);
}

#[test]
fn without_a_limit_there_is_no_hook() {
    let hooks = |budget: Budget| {
        let points = crate::support::scripted([])
            .with(budget)
            .build()
            .unwrap()
            .points();
        points.iter().map(|point| point.hooks.len()).sum::<usize>()
    };
    assert_eq!(hooks(Budget::default()), 0);
    assert_eq!(
        hooks(Budget::default().per_run(Limit::calls(3).and(2.5))),
        2
    );
}

#[test]
fn a_wrong_limit_is_named() {
    for (limit, why) in [
        (json!(-1), "per_day: an amount of money must be"),
        (json!("$5"), "expected an amount of money"),
        (json!({ "token": 5 }), "`tokens`"),
        (json!({ "calls": 1.5 }), "per_day.calls: "),
    ] {
        let error = config_error(Budget::default(), json!({ "per_day": limit }));
        assert!(error.contains(why), "{error}");
    }
}

#[tokio::test]
async fn each_request_is_priced_by_the_model_that_served_it() {
    let down = ScriptedModel::new([Turn::error(ModelErrorKind::Quota, "no credit")]);
    let mut usage = Usage::new(1000, 100);
    usage.cache_read = Some(10_000);
    usage.cache_write = Some(2000);
    let backup = ScriptedModel::new([Turn::text("Hi.").and(Turn::deltas([Delta::Usage(usage)]))]);
    let price = json!({ "input": 3.0, "output": 15.0, "cache_read": 0.3, "cache_write": 3.75 });
    let agent = Agent::builder("test")
        .default_preset("main")
        .install(|ext| {
            ext.model("main", down)
                .model("backup", priced(backup, price));
            ext.model("cheap", repeating(Turn::text("The gist.")));
        });
    let agent = agent.with(Fallback::new([("main", ["backup"])]));
    let agent = agent
        .with(Compaction::default().model("cheap"))
        .build()
        .unwrap();
    agent.session("s").run("Go.").await.unwrap();
    agent.session("s").command("compact", "").await.unwrap();
    let report = report(agent.store()).await;
    let costs = ["main", "backup", "cheap"].map(|preset| report.models[preset].cost_text());
    assert_eq!(costs, ["0.0000", "0.0150", "0.1000"]);
    assert_eq!((report.total.calls, report.total.is_partial()), (3, false));
}

#[tokio::test]
async fn what_is_missing_is_unknown_and_never_zero() {
    let total = async |turns: Vec<Turn>, price: Value| -> Total {
        let model = priced(ScriptedModel::new(turns), price);
        let store = store();
        watch(
            agent(&model, &store, json!({}))
                .build()
                .unwrap()
                .session("s")
                .run("Go."),
        )
        .await;
        report(&store).await.total
    };
    let price = json!({ "input": 1.0, "output": 1.0 });
    let hi = || Turn::text("Hi.");
    let unpriced = total(vec![hi().and(Turn::usage(5, 1))], Value::Null).await;
    assert_eq!(
        (unpriced.cost, unpriced.input, &*unpriced.cost_text()),
        (None, Some(5), "unknown")
    );
    let uncounted = json!(total(vec![hi()], price.clone()).await);
    assert_eq!([&uncounted["cost"], &uncounted["input"]], [&Value::Null; 2]);
    let some = total(
        vec![call("work").and(Turn::usage(5, 1)), hi()],
        price.clone(),
    )
    .await;
    assert_eq!(
        (&*some.cost_text(), some.uncounted),
        ("0.0000060 + unknown", 1)
    );
    let broken = hi().and(Turn::error(ModelErrorKind::Incomplete, "cut off"));
    assert!(total(vec![broken], price).await.is_partial());
    let free = total(vec![hi()], json!({ "input": 0.0, "output": 0.0 })).await;
    assert_eq!(free.cost_text(), "0.0000");
}

#[tokio::test]
async fn the_report_counts_the_inbox_but_no_fork_and_outlives_a_deletion() {
    let model = repeating(Turn::text("Hi."));
    let store = store();
    let agent = || agent(&model, &store, json!({ "per_user": 0.2 }));
    let screening = agent().on(async |_: &Input, run: Run| {
        run.generate(Request::new("screen", vec![])).await?;
        Ok(InputReply::default())
    });
    let session = screening.build().unwrap().session("s");
    session.submit("Go.").await.unwrap();
    assert_eq!(report(&store).await.total.calls, 1);
    session.resume().await.unwrap();
    session.fork("copy").await.unwrap();
    let report_now = report(&store).await;
    assert_eq!((report_now.total.calls, report_now.sessions.len()), (2, 1));
    session.delete().await.unwrap();
    assert_eq!(report(&store).await, report_now);
    assert_eq!(ask(agent(), "t", "user").await.outcome, Outcome::Stopped);
}

#[tokio::test]
async fn sessions_that_are_not_stored_spend_a_users_and_the_days_budget() {
    for key in ["per_user", "per_day"] {
        let model = repeating(Turn::text("Hello."));
        let store = store();
        let limits = json!({ key: { "tokens": 3000 } });
        let unsaved = || {
            let store = store.clone();
            let memory = MemoryStore::in_place_of(move || Ok(store.clone()));
            agent(&model, &(Arc::new(memory) as _), limits.clone())
        };
        ask(agent(&model, &store, json!({})), "before", "ann").await;
        for expected in [Outcome::Done, Outcome::Done, Outcome::Stopped] {
            assert_eq!(ask(unsaved(), "unsaved", "ann").await.outcome, expected);
        }
        let end = ask(agent(&model, &store, limits.clone()), "after", "ann").await;
        assert!(reason(&end).contains("3300 of 3000 tokens"), "{key}");
        assert_eq!(store.session("unsaved").await.unwrap(), None);
    }
}

#[tokio::test]
async fn the_lasting_store_is_opened_only_for_those_budgets_and_its_failure_lifts_none() {
    let broken = || Err(tenon_core::store::StoreError::Failed("disk full".into()));
    let store: Arc<dyn Store> = Arc::new(MemoryStore::in_place_of(broken));
    let model = repeating(Turn::text("Hello."));
    let own = json!({ "per_run": 1, "per_session": 1 });
    assert_eq!(
        ask(agent(&model, &store, own), "s", "ann").await.text,
        "Hello."
    );
    let daily = agent(&model, &store, json!({ "per_day": 1 }));
    let (_, end) = watch(daily.build().unwrap().session("s").run("Go.")).await;
    assert!(reason(&end).contains("disk full"), "{end:?}");
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_reported_cost_holds_a_budget_with_no_price() {
    let dear = |_: &Request| {
        call("work")
            .and(Turn::usage(10, 1))
            .and(Turn::deltas([Delta::Cost(0.6)]))
    };
    let model = ScriptedModel::from_fn(dear).with_info(|info| info.reports_cost = true);
    let agent = agent(&model, &store(), json!({ "per_run": 1.0 }))
        .build()
        .unwrap();
    let end = agent.session("s").run("Go.").await.unwrap();
    assert_eq!((end.outcome, model.requests().len()), (Outcome::Stopped, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_in_one_process_gets_exactly_the_days_calls() {
    let model = repeating(call("work"));
    let limits = json!({ "per_day": { "calls": 90 } });
    let agent = agent(&model, &store(), limits).build().unwrap();
    let runs = (0..40).map(|n| tokio::spawn(agent.session(n.to_string()).run("Go.").ended()));
    for end in futures_util::future::join_all(runs).await {
        let reason = end.unwrap().unwrap().reason.unwrap();
        assert!(reason.message.contains("90 of 90 calls"), "{reason}");
    }
    assert_eq!(model.requests().len(), 90);
}

#[tokio::test]
async fn arguments_that_never_became_a_call_are_estimated_too() {
    use tenon_core::model::Delta;
    let begun = Turn::deltas([Delta::PartialCalls(100), Delta::PartialCalls(40_000)]);
    let model = ScriptedModel::new([begun.and(Turn::error(ModelErrorKind::Network, "broken"))]);
    let limits = json!({ "per_day": { "tokens": 10_000 } });
    let agent = agent(&model, &store(), limits).build().unwrap();
    agent.session("broken").run("Go.").await.unwrap_err();
    let end = agent.session("next").run("Go.").await.unwrap();
    let told = "of 10000 tokens spent, with estimates";
    assert!(reason(&end).contains(told), "{end:?}");
}

#[tokio::test]
async fn a_damaged_sum_is_made_again_and_still_holds() {
    use tenon_core::{Scope, store::Space};
    let store = store();
    let reply = || Turn::text("Hi.").and(Turn::usage(300, 0));
    let model = ScriptedModel::new([reply(), reply()]);
    let limits = json!({ "per_user": { "tokens": 500 } });
    let agent = agent(&model, &store, limits).build().unwrap();
    agent.session("first").run("Go.").await.unwrap();
    let space = Space::new(Scope::User, "user", "budget");
    let key = store.state_keys(&space).await.unwrap().pop().unwrap();
    let old = store.state(&space, &key).await.unwrap();
    let damaging = store.swap_state(&space, &key, old.as_deref(), Some("{x"));
    assert!(damaging.await.unwrap());

    assert_eq!(
        agent.session("second").run("Go.").await.unwrap().text,
        "Hi."
    );
    let end = agent.session("third").run("Go.").await.unwrap();
    assert!(reason(&end).contains("600 of 500 tokens"), "{end:?}");
}

#[tokio::test]
async fn a_reply_that_breaks_off_is_estimated_and_one_that_never_began_is_free() {
    use ModelErrorKind::{Network, Overloaded, Server};
    let limits = json!({ "per_day": { "tokens": 500 } });
    for kind in [Network, Server, Overloaded] {
        let failure = || Turn::error(kind, "broken");
        let begun = Turn::text("word ".repeat(1000)).and(failure());
        let model = ScriptedModel::new([failure(), begun]);
        let agent = agent(&model, &store(), limits.clone()).build().unwrap();
        for session in ["refused", "broken"] {
            agent.session(session).run("Go.").await.unwrap_err();
        }
        let end = agent.session("next").run("Go.").await.unwrap();
        assert!(reason(&end).contains("used up"), "{end:?}");
        assert_eq!(model.requests().len(), 2);
    }
}
