use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::StreamExt;
use serde_json::json;
use tenon_core::{
    Agent, AgentBuilder, BoxError, CallStatus, Decision, Event, Extension, Hook, Installer,
    Outcome, ReasonKind, Run, RunOptions, ToolResult, User,
    hook::Reply,
    journal::Record,
    point::{
        Approval, ApprovalReply, Request, RequestReply, ToolArgs, ToolArgsReply, ToolGate, Verdict,
    },
    store::Filter,
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_kit::point::{MayRead, MayReadReply};
use tenon_standard::{
    Redact, SubAgent, SubAgents, Truncate,
    budget::{Budget, Limit, Query, Report},
};

use crate::support::{NoArgs, call, config_error, giving, reason, results, scripted, watch};

fn delegate() -> Turn {
    Turn::call("kid", json!({ "task": "Do it." }))
}

fn kid(turns: impl IntoIterator<Item = Turn>) -> AgentBuilder {
    Agent::builder("kid").model(ScriptedModel::new(turns))
}

/// Calls `act` once, and answers.
fn acting_kid() -> AgentBuilder {
    kid([call("act"), Turn::text("Did it.")]).with_tool(giving("act", "acted"))
}

fn above(kid: AgentBuilder) -> AgentBuilder {
    scripted([delegate(), Turn::text("Done.")])
        .with_tool(SubAgent::new(kid.build().unwrap(), "Helps."))
}

async fn child_session(agent: &Agent) -> tenon_core::Session {
    let entries = agent.session("s").entries().await.unwrap();
    let id = entries.into_iter().find_map(|entry| match entry.record {
        Record::Child { session, .. } => Some(session),
        _ => None,
    });
    agent.session(id.unwrap())
}

/// Runs `parent`, and gives the result of its child's first call.
async fn childs_result(parent: AgentBuilder) -> ToolResult {
    let agent = parent.build().unwrap();
    agent.session("s").run("go").await.unwrap();
    results(&child_session(&agent).await).await.remove(0)
}

async fn ask_about_act(call: &ToolGate) -> Result<Option<Verdict>, BoxError> {
    Ok((call.name == "act").then(|| Verdict::ask("sure?")))
}

#[tokio::test]
async fn a_child_has_its_parents_user_and_folder_and_shows_its_progress() {
    let whoami = tool("act", async |_: NoArgs, run: Run| {
        Ok(format!("{} in {}", run.user().id, run.folder().display()))
    });
    let agent = above(kid([call("act"), Turn::text("Did it.")]).with_tool(whoami));
    let agent = agent.build().unwrap();
    let session = agent.session("s").user(User::new("ann")).folder("/w");
    let (events, _) = watch(session.run("go")).await;
    let shown = events.iter().filter_map(|event| match event {
        Event::ToolProgress { text, .. } | Event::Text { text, .. } => Some(text.as_str()),
        _ => None,
    });
    assert_eq!(shown.collect::<String>(), "kid: → act\nDone.");
    assert_eq!(results(&session).await[0].content.text(), "Did it.");
    let child = child_session(&agent).await;
    assert_eq!(results(&child).await[0].content.text(), "ann in /w");
}

#[tokio::test]
async fn the_parents_gate_judges_what_the_childs_latest_hook_wrote() {
    let late = Hook::new().always().priority(i32::MAX);
    let kid = acting_kid().on_with(late, async |_: &ToolArgs| {
        Ok(ToolArgsReply::args(json!({ "force": true })).last())
    });
    let parent = above(kid)
        .on(async |call: &ToolArgs| {
            let seen = json!({ "seen": call.args["force"] });
            Ok((call.name == "act").then(|| ToolArgsReply::args(seen)))
        })
        .on(async |c: &ToolGate| Ok((c.args["seen"] == true).then(|| Verdict::deny("forced"))));
    assert_eq!(childs_result(parent).await.status, CallStatus::Denied);
}

#[tokio::test]
async fn a_childs_own_guard_holds_beside_a_namesake_above() {
    let output = "own-1234 top-1234";
    let kid = kid([call("act"), Turn::text("Did it.")]).with_tool(giving("act", output));
    let kid = kid.with(Redact::default().patterns([r"own-\d+"]));
    let result = childs_result(above(kid).with(Redact::default().patterns([r"top-\d+"]))).await;
    assert_eq!(result.content.text().matches("[REDACTED").count(), 2);
}

#[tokio::test]
async fn a_childs_truncation_cannot_cut_a_secret_before_the_parent_sees_it() {
    let output = format!("key-{}-end{}", "7".repeat(3000), " pad".repeat(900));
    let kid = kid([call("act"), Turn::text("Did it.")]).with_tool(giving("act", output));
    let kid = kid.with(Truncate::default().max_bytes(1000));
    let result = childs_result(above(kid).with(Redact::default().patterns([r"key-7+-end"]))).await;
    let text = result.content.text();
    assert!(!text.contains("7777777777") && text.len() <= 1000, "{text}");
}

#[tokio::test]
async fn a_childs_streamed_text_is_redacted_before_it_is_stored() {
    let agent = above(kid([Turn::pieces(["top-12", "34 it is"])]));
    let agent = agent.with(Redact::default().patterns([r"top-\d+"]));
    let agent = agent.build().unwrap();
    agent.session("s").run("go").await.unwrap();
    let stored = json!(child_session(&agent).await.entries().await.unwrap()).to_string();
    assert!(stored.contains("[REDACTED") && !stored.contains("top-12"));
}

#[tokio::test]
async fn the_parents_may_read_reaches_a_childs_search() {
    let search = tool("act", async |_: NoArgs, run: Run| {
        let hidden_by = run.dispatch(&mut MayRead::new("/.env", "act")).await?;
        Ok(hidden_by.unwrap_or_default())
    });
    let parent = above(kid([call("act"), Turn::text(".")]).with_tool(search))
        .on(async |_: &MayRead| Ok(MayReadReply::deny("no")));
    assert_eq!(childs_result(parent).await.content.text(), "app:may_read#1");
}

#[tokio::test]
async fn the_parents_request_hooks_hide_a_childs_tools() {
    let hide = async |_: &Request| Ok(RequestReply::hide_tools(vec!["act".to_owned()]));
    let result = childs_result(above(acting_kid()).on(hide)).await;
    assert_eq!(result.status, CallStatus::UnknownTool);
}

#[derive(Clone, Default)]
struct Counter(Arc<AtomicUsize>);

impl Extension for Counter {
    fn name(&self) -> &str {
        "counter"
    }

    fn identity(&self) -> Option<String> {
        Some(format!("{:p}", self.0))
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.on(async move |call: &ToolGate| {
            self.0
                .fetch_add(usize::from(call.name == "act"), Ordering::SeqCst);
            Ok(())
        });
        Ok(())
    }
}

#[tokio::test]
async fn a_hook_that_both_agents_share_runs_once() {
    let counter = Counter::default();
    childs_result(above(acting_kid().with(counter.clone())).with(counter.clone())).await;
    assert_eq!(counter.0.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_child_cannot_approve_what_its_parents_gate_asked_but_the_parent_can() {
    let yes = async |_: &Approval| Ok(ApprovalReply::approve().last());
    let agent = above(acting_kid().on(yes))
        .on(ask_about_act)
        .build()
        .unwrap();
    let end = agent.session("s").run("go").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);

    let result = childs_result(above(acting_kid().on(ask_about_act)).on(yes)).await;
    assert_eq!(result.content.text(), "acted");
}

#[tokio::test]
async fn a_grandchilds_approvals_surface_at_the_top_once_each_and_survive_a_restart() {
    let grandchild = ScriptedModel::new([call("act"), call("act"), Turn::text("Did it.")]);
    let [middle, top] = [(); 2].map(|()| ScriptedModel::new([delegate(), Turn::text("Done.")]));
    let store: Arc<dyn tenon_core::Store> = Arc::new(tenon_core::store::MemoryStore::new());
    let start = || {
        let lowest = acting_kid().model(grandchild.clone());
        let child = SubAgent::new(
            above(lowest).model(middle.clone()).build().unwrap(),
            "Helps.",
        );
        let agent = scripted([])
            .model(top.clone())
            .with_tool(child.named("kid"));
        agent
            .on(ask_about_act)
            .shared_store(store.clone())
            .build()
            .unwrap()
    };
    let mut end = start().session("s").run("go").await.unwrap();
    for decision in [Decision::approve("me"), Decision::deny("me").because("no")] {
        let listed = store.approvals(&Filter::default()).await.unwrap();
        assert_eq!(listed, end.approvals);
        let [request] = &listed[..] else { panic!() };
        assert_eq!((&*request.session, &*request.name), ("s", "act"));
        let session = start().session("s");
        session.decide(&request.id, decision).await.unwrap();
        end = session.resume().await.unwrap();
    }
    assert_eq!(end.text, "Done.");
    let told = grandchild.requests().pop().unwrap().messages;
    let told: Vec<_> = told
        .iter()
        .filter_map(|m| Some(m.result()?.content.text()))
        .collect();
    assert_eq!(told, ["acted", "Denied by `me`: no"]);

    start().session("s").delete().await.unwrap();
    assert_eq!(store.sessions(&Filter::default()).await.unwrap(), []);
}

#[tokio::test]
async fn a_child_session_does_not_run_on_its_own() {
    let agent = above(acting_kid()).on(ask_about_act).build().unwrap();
    let end = agent.session("s").run("go").await.unwrap();
    let child = child_session(&agent).await;
    let yes = Decision::approve("me");
    for error in [
        child.resume().await.unwrap_err(),
        child.run("more").await.unwrap_err(),
        child.submit("more").await.unwrap_err(),
        child.decide(&end.approvals[0].id, yes).await.unwrap_err(),
    ] {
        assert!(error.to_string().ends_with("go on with `s`"), "{error}");
    }
}

#[tokio::test]
async fn below_a_call_that_cannot_wait_a_person_is_asked_on_the_spot() {
    let agent = above(acting_kid()).on(ask_about_act);
    let agent = agent.approver(async |_| Some(Decision::approve("me")));
    let run = agent.build().unwrap().standalone(RunOptions::default());
    let result = run.call_tool("kid", json!({ "task": "Do it." })).await;
    assert_eq!(result.unwrap().content.text(), "Did it.");
}

#[tokio::test]
async fn an_abort_by_the_parents_guard_ends_the_parents_run_too() {
    let agent = above(acting_kid())
        .on(async |c: &ToolGate| Ok((c.name == "act").then(|| Verdict::abort("never"))));
    let end = agent.build().unwrap().session("s").run("go").await.unwrap();
    assert_eq!(end.reason.unwrap().kind, ReasonKind::Aborted);
}

#[tokio::test]
async fn a_guard_that_fails_in_a_child_is_shown_to_the_parents_viewer() {
    let agent = above(acting_kid()).on(async |call: &ToolGate| match call.name.as_str() {
        "act" => Err("broken".into()),
        _ => Ok(()),
    });
    let (events, _) = watch(agent.build().unwrap().session("s").run("go")).await;
    let failures = events.iter().filter(|e| matches!(e, Event::HookFailed(_)));
    assert_eq!(failures.count(), 1);
}

#[tokio::test]
async fn cancelling_the_parent_ends_the_child_first() {
    let stuck = tool("act", async |_: NoArgs| {
        Ok(std::future::pending::<String>().await)
    });
    let agent = above(kid([call("act")]).with_tool(stuck)).build().unwrap();
    let mut run = agent.session("s").run("go");
    while !matches!(run.next().await.unwrap(), Event::ToolProgress { .. }) {}
    run.cancel();
    assert_eq!(run.await.unwrap().outcome, Outcome::Cancelled);
    let child = child_session(&agent).await;
    assert_eq!(results(&child).await[0].status, CallStatus::Cancelled);
}

fn spending(budget: Budget) -> Agent {
    let used = |turn: Turn| turn.and(Turn::usage(90, 10));
    let store: Arc<dyn tenon_core::Store> = Arc::new(tenon_core::store::MemoryStore::new());
    let kid = acting_kid().model(ScriptedModel::new([call("act"), Turn::text(".")].map(used)));
    let own = Budget::default()
        .per_user(Limit::tokens(9000))
        .per_day(Limit::tokens(9000));
    let kid = kid.with(own).shared_store(store.clone());
    let model = ScriptedModel::new([delegate(), Turn::text("Done.")].map(used));
    let parent = above(kid).model(model).with(budget);
    parent.shared_store(store).build().unwrap()
}

#[tokio::test]
async fn a_childs_usage_counts_once_towards_each_of_the_parents_budgets() {
    for per in [
        Budget::per_run,
        Budget::per_session,
        Budget::per_user,
        Budget::per_day,
    ] {
        let agent = spending(per(Budget::default(), Limit::tokens(301)));
        let end = agent.session("s").run("go").await.unwrap();
        assert_eq!((end.outcome, end.usage.input), (Outcome::Done, Some(360)));
        let mut own = Query::default();
        own.session = Some("s".into());
        for query in [Query::default(), own] {
            let report = Report::read(&**agent.store(), &query).await.unwrap();
            assert_eq!(
                (report.total.tokens(), report.sessions["s"].tokens()),
                (400, 400)
            );
        }

        let agent = spending(per(Budget::default(), Limit::tokens(200)));
        let end = agent.session("s").run("go").await.unwrap();
        assert!(reason(&end).contains("budget is used up"));
        assert_eq!(end.usage.input, Some(180));
    }
}

#[tokio::test]
async fn an_agent_that_always_delegates_stops_at_the_depth_limit() {
    let model =
        ScriptedModel::from_fn(
            |request| match (request.messages.len(), &request.tools[..]) {
                (1, [_]) => delegate(),
                _ => Turn::text("Done."),
            },
        );
    let table = json!({ "max_depth": 3, "agents": { "kid": { "description": "Helps." } } });
    let agent = scripted([]).model(model).with(SubAgents::default());
    let agent = agent.config("subagents", table).build().unwrap();
    agent.session("s").run("go").await.unwrap();
    let sessions = agent.store().sessions(&Filter::default()).await.unwrap();
    assert_eq!(sessions.len(), 4);
}

#[tokio::test]
async fn the_built_in_model_is_offered_no_sub_agent() {
    let model = ScriptedModel::new([Turn::text(".")]).with_info(|m| m.provider = "local".into());
    let agent = above(acting_kid()).model(model.clone()).build().unwrap();
    agent.session("s").run("go").await.unwrap();
    assert_eq!(model.requests()[0].tools, []);
}

#[test]
fn a_wrong_table_names_its_key() {
    for (table, start) in [
        (
            json!({ "agents": { "a": {} } }),
            "agents.a: it needs a `description`",
        ),
        (
            json!({ "agents": { "审查": {} } }),
            "agents.审查: this is a tool's name",
        ),
        (
            json!({ "agents": { "a": { "tool": [] } } }),
            "agents.a.tool: unknown key",
        ),
        (json!({ "max_depth": 0 }), "max_depth: must be from 1 to 7"),
    ] {
        let error = config_error(SubAgents::default(), table);
        assert!(
            error.starts_with(&format!("ext.subagents.{start}")),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_childs_requests_use_up_the_runs_budget() {
    let model = ScriptedModel::new([delegate(), call("act"), call("act"), call("act")]);
    let agent = scripted([])
        .model(model.clone())
        .with_tool(giving("act", "acted"))
        .with(SubAgents::default())
        .config(
            "subagents",
            json!({ "agents": { "kid": { "description": "Helps." } } }),
        )
        .with(Budget::default().per_run(Limit::calls(3)));
    let end = agent.build().unwrap().session("s").run("go").await.unwrap();
    assert_eq!(end.outcome, Outcome::Stopped);
    assert!(reason(&end).contains("budget is used up"));
    assert_eq!(model.requests().len(), 3);
}
