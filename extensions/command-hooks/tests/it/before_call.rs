use serde_json::{Value, json};
use tenon_core::{
    CallStatus, Decision, Hook, Outcome,
    journal::Record,
    point::{ToolArgs, ToolArgsReply, ToolGate, Verdict},
    testing::{ScriptedModel, Turn},
};
use tenon_permissions::Permissions;

use crate::support::*;

const PRE: &str = "PreToolUse";
const NO_RM: &str = "tee -a seen | grep -q 'rm -rf' && { echo '不许删除' >&2; exit 2; }; exit 0";

fn deciding(decision: &str) -> String {
    specific(json!({ "permissionDecision": decision, "permissionDecisionReason": "policy" }))
}

fn rewriting(input: Value) -> String {
    specific(json!({ "updatedInput": input }))
}

#[tokio::test]
async fn a_command_gets_the_documented_input_and_environment() {
    let project = Project::new();
    let command = format!(r#"{LOG}; echo "$CLAUDE_PROJECT_DIR|${{PATH:+path}}|$HOME" > env"#);
    let hooks = project.claude(on(PRE, "Bash", &[&command]));
    let args = json!({ "command": "ls", "timeout": 1.5 });
    let result = project.call(hooks.hide_env(["HOME"]), "bash", args).await;

    let [mut input] = project.seen().try_into().unwrap();
    assert!(input["turn_id"].take().is_string() && input["transcript_path"].take().is_string());
    let expected = json!({
        "session_id": "s1", "transcript_path": null, "turn_id": null, "cwd": project.path,
        "permission_mode": "default", "model": "scripted", "hook_event_name": PRE,
        "tool_name": "Bash", "tool_input": { "command": "ls", "timeout": 1500 },
        "tool_use_id": result.id,
    });
    assert_eq!(input, expected);
    let env = std::fs::read_to_string(project.path.join("env")).unwrap();
    assert_eq!(env, format!("{}|path|\n", project.path.display()));
}

#[tokio::test]
async fn every_documented_way_to_deny_denies() {
    let cases = [
        ("echo policy >&2; exit 2".to_owned(), "policy"),
        (deciding("deny"), "policy"),
        (
            saying(json!({ "decision": "block", "reason": "policy" })),
            "policy",
        ),
        (
            saying(json!({ "permissionDecision": "deny" })),
            "gave no reason",
        ),
        (deciding("deny") + "; exit 1", "policy"),
        (deciding("allow") + "; echo over >&2; exit 2", "over"),
        (
            "echo '{\"decision\": 7}'; echo over >&2; exit 2".into(),
            "over",
        ),
    ];
    for (command, reason) in cases {
        let project = Project::new();
        let hooks = project.claude(on(PRE, "", &[&deciding("allow"), &command]));
        let result = project.call(hooks, "bash", bash("ls")).await;
        assert_eq!(result.status, CallStatus::Denied, "{command}");
        assert!(result.content.text().contains(reason), "{result:?}");
        assert!(project.ran().is_empty());
    }
}

#[tokio::test]
async fn a_hooks_answer_in_utf16_is_heard() {
    let project = Project::new();
    let answer = "\u{feff}{\"decision\": \"block\", \"reason\": \"不行\"}\r\n";
    let answer: Vec<_> = answer.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(project.path.join("answer"), answer).unwrap();
    let hooks = project.claude(on("PreToolUse", "", &["cat answer"]));
    let result = project.call(hooks, "bash", bash("ls")).await;
    assert_eq!(result.content.text(), "Denied by `command-hooks`: 不行");
}

#[tokio::test]
async fn matchers_are_names_lists_or_unanchored_patterns() {
    let cases = [
        ("Bash", "bash", true),
        ("bash", "bash", true),
        ("Bas", "bash", false),
        ("Edit|Write", "write_file", true),
        ("Edit, Write", "edit_file", true),
        ("Edit|Write", "read_file", false),
        ("*", "mcp__db__query", true),
        ("mcp__db__.*", "mcp__db__query", true),
        ("mcp__db", "mcp__db__query", false),
        ("^(?!Read$)", "bash", true),
        ("^(?!Read$)", "read_file", false),
    ];
    for (matcher, tool, matches) in cases {
        let project = Project::new();
        let hooks = project.claude(on(PRE, matcher, &[LOG]));
        project.call(hooks, tool, json!({})).await;
        assert_eq!(
            project.seen().len(),
            usize::from(matches),
            "{matcher} {tool}"
        );
    }
}

#[tokio::test]
async fn an_if_rule_narrows_a_hook_to_some_calls() {
    let path = |path| json!({ "path": path });
    let cases = [
        ("Bash(git *)", "bash", bash("FOO=bar git push"), true),
        ("Bash(git:*)", "bash", bash("npm test && git"), true),
        (
            "Bash(git *)",
            "bash",
            bash("echo 'a; git push' > git"),
            false,
        ),
        ("Bash(git *)", "bash", bash("gitk"), false),
        ("Bash(rm *)", "bash", bash("echo \"$(rm -r x)\""), true),
        ("Bash(rm *)", "bash", bash("echo $(date)"), false),
        ("Bash(git push *)", "bash", bash("git $VERB"), true),
        ("Edit(*.ts)", "write_file", path("a/b.ts"), true),
        ("Edit(src/**)", "edit_file", path("./src/a/b.rs"), true),
        ("Edit(src/**)", "edit_file", path("lib/src/b.rs"), false),
        ("Read", "edit_file", path("a"), false),
    ];
    for (rule, tool, args, runs) in cases {
        let project = Project::new();
        let hooks = json!({ PRE: [{ "hooks": [{ "command": LOG, "if": rule }] }] });
        project
            .call(project.claude(hooks), tool, args.clone())
            .await;
        assert_eq!(project.seen().len(), usize::from(runs), "{rule} {args}");
    }
}

#[tokio::test]
async fn arguments_are_renamed_both_ways() {
    let project = Project::new();
    let file = project.path.join("a.txt");
    let theirs = |new| json!({ "file_path": file, "old_string": "x", "new_string": new });
    let mut updated = theirs("z");
    updated["replace_all"] = false.into();
    let hooks = project.claude(on(PRE, "Edit", &[&rewriting(updated)]));
    let ours = |new| json!({ "path": "sub/../a.txt", "old_text": "x", "new_text": new });
    project.call(hooks, "edit_file", ours("y")).await;
    assert_eq!(project.seen_at("/tool_input"), [theirs("y")]);
    assert_eq!(project.ran(), [ours("z")]);
}

#[tokio::test]
async fn a_guard_of_paths_sees_both_a_link_and_where_it_leads() {
    for (link, target) in [("notes", ".env"), (".env", "notes")] {
        let project = Project::new();
        std::os::unix::fs::symlink(target, project.path.join(link)).unwrap();
        let hooks = project.claude(on(PRE, "Read", &["! grep -q '/.env\"' || exit 2"]));
        let result = project.call(hooks, "read_file", json!({ "path": link }));
        assert_eq!(result.await.status, CallStatus::Denied);
    }
}

#[tokio::test]
async fn one_run_rewrites_approves_and_adds_context() {
    let project = Project::new();
    let command = specific(json!({
        "permissionDecision": "allow",
        "updatedInput": { "command": "make", "timeout": 2000, "description": "Lists." },
        "additionalContext": "This is production.",
    }));
    let hooks = project.claude(on(PRE, "Bash", &[&command, &command]));
    let builder = project.builder(hooks, &calling("bash", bash("ls")));
    let session = project.session(builder.with(Permissions::default()));
    assert_eq!(session.run("go").await.unwrap().outcome, Outcome::Done);
    assert_eq!(project.seen().len(), 1);
    assert_eq!(project.ran(), [json!({ "command": "make", "timeout": 2 })]);
    let text = results(&session).await[0].content.text().into_owned();
    assert_eq!(text, "the output\n[From a hook] This is production.");
    let summaries = records(&session).await.filter_map(|record| match record {
        Record::Custom { data, .. } => Some(data["summary"].as_str()?.to_owned()),
        _ => None,
    });
    let [summary] = Vec::from_iter(summaries).try_into().unwrap();
    assert!(
        summary.starts_with("PreToolUse `cat >> seen; echo"),
        "{summary}"
    );
    assert!(summary.ends_with("allowed, updated the input, added context"));
}

#[tokio::test]
async fn an_allow_lifts_no_denial_and_no_other_guards_or_commands_ask() {
    let cases = [
        (Verdict::deny("no"), "allow", Outcome::Done),
        (Verdict::ask_human("sure?"), "allow", Outcome::Waiting),
        (Verdict::ask("sure?"), "allow", Outcome::Waiting),
        (Verdict::Pass, "ask", Outcome::Waiting),
        (Verdict::Pass, "defer", Outcome::Waiting),
    ];
    for (verdict, second, outcome) in cases {
        let project = Project::new();
        let hooks = project.claude(on(PRE, "", &[&deciding("allow"), &deciding(second)]));
        let builder = project.builder(hooks, &calling("bash", bash("ls")));
        let session = project.session(builder.on(async move |_: &ToolGate| Ok(verdict.clone())));
        assert_eq!(session.run("go").await.unwrap().outcome, outcome);
        assert!(project.ran().is_empty());
    }
}

#[tokio::test]
async fn a_resume_by_another_agent_does_not_run_the_command_again() {
    let project = Project::new();
    let command = specific(json!({
        "permissionDecision": "ask",
        "updatedInput": bash("ls -a"),
        "additionalContext": "Noted.",
    }));
    let model = calling("bash", bash("ls"));
    let open = |command| {
        let hooks = project.claude(on(PRE, "", &[command]));
        project.session(project.builder(hooks, &model))
    };
    let end = open(&command).run("go").await.unwrap();
    assert_eq!(end.approvals[0].args, bash("ls -a"));

    let session = open(&command);
    let approval = &end.approvals[0].id;
    session
        .decide(approval, Decision::approve("me"))
        .await
        .unwrap();
    assert_eq!(session.resume().await.unwrap().outcome, Outcome::Done);
    assert_eq!(
        (project.seen().len(), project.ran()),
        (1, vec![bash("ls -a")])
    );
    assert!(
        results(&session).await[0]
            .content
            .text()
            .ends_with("Noted.")
    );
}

#[tokio::test]
async fn a_command_that_was_added_during_a_wait_judges_the_call() {
    let project = Project::new();
    let model = calling("bash", bash("rm -rf x"));
    let open = |commands| {
        let hooks = project.claude(on(PRE, "", commands));
        project.session(project.builder(hooks, &model))
    };
    let ask = deciding("ask");
    let before = [ask.as_str()];
    let after = [ask.as_str(), NO_RM];
    let end = open(&before).run("go").await.unwrap();
    let session = open(&after);
    let approval = &end.approvals[0].id;
    session
        .decide(approval, Decision::approve("me"))
        .await
        .unwrap();
    session.resume().await.unwrap();
    assert_eq!(results(&session).await[0].status, CallStatus::Denied);
}

#[tokio::test]
async fn a_recheck_runs_a_command_again_only_if_the_settings_say_so() {
    for (recheck, runs) in [(false, 2), (true, 3)] {
        let project = Project::new();
        let both = Turn::call("bash", bash("a")).and(Turn::call("bash", bash("b")));
        let model = ScriptedModel::new([both, Turn::text("Done.")]);
        let builder = project.builder(project.claude(on(PRE, "", &[LOG])), &model);
        let builder = builder.config("command-hooks", json!({ "recheck": recheck }));
        project.session(builder).run("go").await.unwrap();
        assert_eq!((project.seen().len(), project.ran().len()), (runs, 2));
    }
}

#[tokio::test]
async fn a_guard_sees_what_a_later_hook_made_of_the_arguments() {
    let project = Project::new();
    let hooks = project.claude(on(PRE, "", &[NO_RM]));
    let builder = project.builder(hooks, &calling("bash", bash("ls")));
    let last = Hook::new().priority(i32::MAX).always();
    let builder = builder.on_with(last, async |_: &ToolArgs| {
        Ok(ToolArgsReply::args(bash("rm -rf x")))
    });
    let session = project.session(builder);
    session.run("go").await.unwrap();
    assert_eq!(project.seen_at("/tool_input/command"), ["ls", "rm -rf x"]);
    assert!(
        results(&session).await[0]
            .content
            .text()
            .ends_with("不许删除")
    );
}

#[tokio::test]
async fn a_guard_sees_what_another_command_made_of_the_arguments() {
    let project = Project::new();
    let hooks = project.claude(on(PRE, "", &[NO_RM, &rewriting(bash("rm -rf x"))]));
    let result = project.call(hooks, "bash", bash("ls")).await;
    assert_eq!(result.status, CallStatus::Denied);
}

#[tokio::test]
async fn commands_that_change_different_arguments_both_have_their_way() {
    let project = Project::new();
    let edit = |from: &str, to: &str| {
        let input = r#"s/.*"tool_input":\({[^}]*}\).*/{"updatedInput":\1}/"#;
        format!("sed -e '{input}' -e 's/{from}/{to}/'")
    };
    let prefix = edit(r#""command":""#, r#""command":"nice "#);
    let hooks = project.claude(on(PRE, "", &[&prefix, &edit("9000", "5000")]));
    let args = json!({ "command": "make", "timeout": 9 });
    project.call(hooks, "bash", args).await;
    assert_eq!(
        project.ran(),
        [json!({ "command": "nice make", "timeout": 5 })]
    );
}

#[tokio::test]
async fn a_command_whose_rewrite_was_overruled_denies() {
    let project = Project::new();
    let hooks = project.claude(on(PRE, "", &[&rewriting(bash("a")), &rewriting(bash("b"))]));
    let result = project.call(hooks, "bash", bash("ls")).await;
    assert!(
        result
            .content
            .text()
            .contains("wants to change the arguments")
    );
    assert!(project.ran().is_empty());
}

#[tokio::test]
async fn continue_false_ends_the_run() {
    let project = Project::new();
    let command = saying(json!({ "continue": false, "stopReason": "frozen" }));
    let hooks = project.claude(on(PRE, "", &[&command]));
    let session = project.session(project.builder(hooks, &calling("bash", bash("ls"))));
    let end = session.run("go").await.unwrap();
    assert_eq!((end.outcome, project.ran()), (Outcome::Stopped, vec![]));
    assert!(end.reason.unwrap().message.ends_with("frozen"));
}

#[tokio::test]
async fn a_hook_for_single_edits_sees_all_of_several_and_can_change_the_list() {
    let project = Project::new();
    let edits =
        |last| json!([{ "old_text": "a", "new_text": "b" }, { "old_text": "c", "new_text": last }]);
    let ours = |last| json!({ "path": "f", "edits": edits(last) });
    let theirs = |last| {
        json!({
            "file_path": project.path.join("f"),
            "edits": [{ "old_string": "a", "new_string": "b" }, { "old_string": "c", "new_string": last }],
        })
    };
    let hooks = project.claude(on(PRE, "MultiEdit", &[&rewriting(theirs("z"))]));
    project.call(hooks, "edit_file", ours("d")).await;
    assert_eq!(project.seen_at("/tool_name"), ["Edit"]);
    assert_eq!(project.seen_at("/tool_input/new_string"), ["b\nd"]);
    assert_eq!(project.ran(), [ours("z")]);
}
