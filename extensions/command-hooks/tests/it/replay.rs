use serde_json::json;
use tenon_audit::{ReplayOptions, explain, replay};
use tenon_core::testing::{ScriptedModel, Turn};
use tenon_permissions::Permissions;

use crate::support::*;

#[tokio::test]
async fn a_replay_runs_commands_only_when_asked() {
    let project = Project::new();
    let allow = json!({ "decision": "approve" });
    let agent = |denied: &str, in_replay| {
        let command = format!("tee -a seen | grep -q {denied} && exit 2; echo '{allow}'");
        let hooks = project.claude(on("PreToolUse", "", &[&command]));
        let calls = ["listing", "removal"].map(|command| Turn::call("bash", bash(command)));
        let model = ScriptedModel::new(calls.into_iter().chain([Turn::text("Done.")]));
        let builder = project.builder(hooks.in_replay(in_replay), &model);
        builder.with(Permissions::default()).build().unwrap()
    };
    let session = agent("removal", false).session("s1").folder(&project.path);
    session.run("go").await.unwrap();
    let entries = session.entries().await.unwrap();
    let timeline = explain(&entries).render(false);
    assert!(
        timeline.contains("command-hooks: PreToolUse `tee -a seen")
            && timeline.contains("` blocked")
    );

    // What the command denies now, whether it may run, and what comes of that.
    let cases = [
        ("listing", false, (false, false, 2)),
        ("removal", true, (false, true, 4)),
        ("listing", true, (true, true, 6)),
    ];
    for (denied, in_replay, expected) in cases {
        let today = agent(denied, in_replay);
        let report = replay(&today, "s1", &entries, ReplayOptions::default()).await;
        let is_whole = report.not_replayable.is_empty();
        let found = (report.differs(), is_whole, project.seen().len());
        assert_eq!(found, expected, "{}", report.render(false));
    }
}
