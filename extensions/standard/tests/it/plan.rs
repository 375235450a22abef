use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    Agent, AgentBuilder, Audience, BoxError, Decision, Event, Extension, Installer, Message,
    Outcome, Returns, Run, ToolKind, ToolProfile,
    point::{StepEnd, ToolGate, Verdict},
    testing::{ScriptedModel, Turn},
    tool,
};
use tenon_standard::{PhaseEnd, PhaseEndReply, PhaseStart, PhaseStartReply, Plan, PlanUpdated};

use crate::support::{call, events_of, giving, results, scripted, watch};

#[derive(Deserialize, schemars::JsonSchema)]
struct Edit {
    path: String,
}

fn plan(steps: &[(&str, &str)]) -> Turn {
    let step = |(phase, status): &(&str, &str)| json!({ "phase": phase, "status": status });
    let steps: Vec<_> = steps.iter().map(step).collect();
    Turn::call("update_plan", json!({ "steps": steps }))
}

fn edit(path: &str) -> Turn {
    Turn::call("edit_file", json!({ "path": path }))
}

fn planning(turns: impl IntoIterator<Item = Turn>) -> AgentBuilder {
    let edit = tool("edit_file", async |args: Edit| match args.path.as_str() {
        "missing" => Err("no such file".into()),
        _ => Ok("edited"),
    });
    scripted(turns)
        .with(Plan::default())
        .with_tool(edit.with_profile(ToolProfile::new(ToolKind::WritesFiles)))
        .with_tool(giving("bash", "ok").with_profile(ToolProfile::new(ToolKind::RunsCommands)))
}

async fn current(agent: &Agent) -> Value {
    json!(Plan::of(&agent.session("s")).await.unwrap())
}

#[tokio::test]
async fn a_phase_ends_with_what_its_calls_did() {
    let agent = planning([
        plan(&[("修改", "in_progress"), ("Test", "pending")]),
        edit("a").and(edit("./a")).and(edit("missing")),
        call("bash"),
        edit("b")
            .and(plan(&[("修改", "done"), ("Test", "in_progress")]))
            .and(call("bash")),
        plan(&[("修改", "done"), ("Test", "done"), ("Tell", "done")]),
        Turn::text("Done."),
    ]);
    let agent = agent.build().unwrap();
    let (events, _) = watch(agent.session("s").run("go")).await;
    let plans = events_of::<PlanUpdated>(&events);
    let last = json!([
        { "phase": "修改", "status": "done", "verb": "edited", "object": "2 files" },
        { "phase": "Test", "status": "done", "verb": "ran", "object": "1 command" },
        { "phase": "Tell", "status": "done" },
    ]);
    assert_eq!((plans.len(), json!(plans[2].steps)), (3, last.clone()));
    assert_eq!(current(&agent).await, last);
}

#[tokio::test]
async fn a_call_is_described_by_its_tools_profile() {
    let reader = ToolProfile::new(ToolKind::ReadsFiles);
    let outside = ToolProfile::new(ToolKind::ReachesOutside);
    let document = reader.clone().returns(Returns::Document);
    for (profile, argument, expected) in [
        (document.clone(), "path", ["read", "1 file"]),
        (
            document.audience(Audience::Everyone),
            "path",
            ["made", "1 call"],
        ),
        (
            reader.returns(Returns::Matches),
            "path",
            ["ran", "1 search"],
        ),
        (
            outside.clone().returns(Returns::Matches),
            "query",
            ["ran", "1 search"],
        ),
        (
            outside.clone().returns(Returns::Document),
            "url",
            ["fetched", "1 page"],
        ),
        (outside, "path", ["made", "1 call"]),
        (
            ToolProfile::new(ToolKind::WritesFiles),
            "page",
            ["made", "1 call"],
        ),
    ] {
        let work = tool("work", async |_: serde_json::Map<String, Value>| Ok("ok"));
        let agent = planning([
            plan(&[("Do", "in_progress")]),
            Turn::call("work", json!({ argument: "a" })),
            plan(&[("Do", "done")]),
            Turn::text("Done."),
        ]);
        let agent = agent.with_tool(work.with_profile(profile)).build().unwrap();
        agent.session("s").run("go").await.unwrap();
        let step = &current(&agent).await[0];
        assert_eq!([&step["verb"], &step["object"]], expected);
    }
}

#[tokio::test]
async fn entries_that_the_first_release_stored_still_count() {
    let step = json!({ "title": "Fix", "phase": "Fix", "status": "in_progress" });
    let earlier = Agent::builder("test").model(ScriptedModel::new([Turn::text("Begun.")]));
    let earlier = earlier.with(Stored(vec![
        (
            "deed",
            json!({ "kind": "edit", "path": "/of an earlier phase" }),
        ),
        ("plan", json!({ "steps": [step], "deeds_settled": 1 })),
        ("deed", json!({ "kind": "read", "path": "/a" })),
    ]));
    let earlier = earlier.build().unwrap();
    earlier.session("s").run("go").await.unwrap();
    let later = planning([plan(&[("Fix", "done")]), Turn::text("Done.")]);
    let later = later.shared_store(earlier.store().clone()).build().unwrap();
    later.session("s").run("go on").await.unwrap();
    assert_eq!(current(&later).await[0]["verb"], "read");
}

/// Writes these entries under the name of the extension `plan`.
struct Stored(Vec<(&'static str, Value)>);

impl Extension for Stored {
    fn name(&self) -> &str {
        "plan"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        ext.on(async move |_: &StepEnd, run: Run| {
            for (kind, data) in &self.0 {
                run.record(kind, data)?;
            }
            Ok(())
        });
        Ok(())
    }
}

#[tokio::test]
async fn hooks_rename_a_phase_once_and_reword_its_end() {
    let agent = planning([
        plan(&[("Fix", "in_progress")]),
        plan(&[("Fix", "in_progress")]).and(edit("a")),
        plan(&[("Fix", "done")]),
        Turn::text("Done."),
    ])
    .on(async |s: &PhaseStart| Ok(PhaseStartReply::phase(format!("{}. {}", s.number, s.phase))))
    .on(async |e: &PhaseEnd| {
        Ok(PhaseEndReply::new(
            "mended",
            format!("{} in {}", e.object, e.phase),
        ))
    });
    let agent = agent.build().unwrap();
    agent.session("s").run("go").await.unwrap();
    assert_eq!(
        current(&agent).await,
        json!([{ "phase": "1. Fix", "status": "done", "verb": "mended", "object": "1 file in 1. Fix" }])
    );
}

#[tokio::test]
async fn a_failed_phase_hook_is_reported_and_the_plan_stands() {
    let agent = planning([plan(&[("Fix", "in_progress")]), Turn::text("Done.")])
        .on(async |_: &PhaseStart| Ok(PhaseStartReply::phase(" ")));
    let agent = agent.build().unwrap();
    let (events, _) = watch(agent.session("s").run("go")).await;
    assert!(events.iter().any(|e| matches!(e, Event::HookFailed(_))));
    assert_eq!(current(&agent).await[0]["phase"], "Fix");
}

#[tokio::test]
async fn a_plan_and_its_count_survive_a_resume_by_another_agent() {
    let gate = async |c: &ToolGate| Ok((c.args["path"] == "b").then(|| Verdict::ask("sure?")));
    let first = planning([plan(&[("Fix", "in_progress")]), edit("a"), edit("b")]);
    let first = first.on(gate).build().unwrap();
    let end = first.session("s").run("go").await.unwrap();
    assert_eq!(end.outcome, Outcome::Waiting);

    let second = planning([plan(&[("Fix", "done")]), Turn::text("Done.")]).on(gate);
    let second = second.shared_store(first.store().clone()).build().unwrap();
    let session = second.session("s");
    let yes = Decision::approve("me");
    session.decide(&end.approvals[0].id, yes).await.unwrap();
    session.resume().await.unwrap();
    assert_eq!(current(&second).await[0]["object"], "2 files");
}

#[tokio::test]
async fn a_nameless_step_is_refused_and_changes_nothing() {
    let turns = [("Fix", "pending"), (" \n", "done")].map(|step| plan(&[step]));
    let agent = planning(turns.into_iter().chain([Turn::text("Done.")]));
    let agent = agent.build().unwrap();
    agent.session("s").run("go").await.unwrap();
    let refusal = results(&agent.session("s")).await.remove(1).content;
    assert_eq!(refusal.text(), "step 1 has no name: the plan is unchanged");
    assert_eq!(current(&agent).await[0]["phase"], "Fix");
}

#[tokio::test]
async fn the_model_is_reminded_of_a_plan_that_left_its_history() {
    let turns = [plan(&[("Fix", "in_progress")]), call("x"), Turn::text(".")];
    let model = ScriptedModel::new(turns);
    let agent = planning([]).model(model.clone());
    let agent = agent.on(async |end: &StepEnd, run: Run| {
        if end.step == 2 {
            run.rebase(run.history().len(), vec![Message::user("summary")])?;
        }
        Ok(())
    });
    agent.build().unwrap().session("s").run("go").await.unwrap();
    let notes: Vec<_> = model.requests().iter().map(|r| r.notes.concat()).collect();
    let reminder = "Your plan, as you last gave it to `update_plan`:\n- [in_progress] Fix";
    assert_eq!(notes, ["", "", reminder]);
}

#[tokio::test]
async fn the_built_in_model_is_not_offered_the_tool() {
    let model = ScriptedModel::new([Turn::text(".")]).with_info(|m| m.provider = "local".into());
    let agent = scripted([]).model(model.clone()).with(Plan::default());
    agent.build().unwrap().session("s").run("go").await.unwrap();
    assert_eq!(model.requests()[0].tools, []);
}
