//! What is not covered, and that it is said.

use std::path::Path;

use serde_json::json;
use tenon_core::{
    Decision, Outcome, Run,
    journal::Record,
    point::{ToolGate, Verdict},
};
use tenon_kit::point::Undoable;

use crate::support::*;

const PROJECT: &str = "git init -q; printf 'build\\nsmall\\n*.log\\n' > .gitignore; \
    mkdir build small src; for n in $(seq 300); do echo $n > build/$n; done; git add -f build/7; \
    echo key > small/key; echo a > src/a; echo short > short.log; seq 300000 > long.log";

async fn failures(rig: &Rig) -> Vec<String> {
    let entries = rig.session().entries().await.unwrap().into_iter();
    let failures = entries.filter_map(|entry| match entry.record {
        Record::HookFailed(failure) => Some(failure.to_string()),
        _ => None,
    });
    failures.collect()
}

#[tokio::test]
async fn small_ignored_files_and_tracked_ones_are_covered_and_the_rest_is_named() {
    let rig = Rig::new(PROJECT);
    rig.run([sh("rm -r small *.log build/[78]")]).await;
    let report = rig.undo().await;
    assert_eq!(report.restored, ["build/7", "short.log", "small/key"]);
    assert_eq!(left(&report), ["build/8", "long.log"]);
    assert_eq!(failures(&rig).await, [""; 0]);
}

#[tokio::test]
async fn an_uncovered_file_that_was_put_aside_and_brought_back_stays() {
    let rig = Rig::new(&format!("{PROJECT}; sleep 0.1"));
    let before = rig.text("long.log");
    rig.run([
        sh("tar cf aside.tar long.log build; rm -r long.log build"),
        sh("tar xf aside.tar; rm aside.tar"),
    ])
    .await;
    rig.undo().await;
    assert!(rig.text("long.log") == before && rig.has("build/8"));
}

#[tokio::test]
async fn filling_a_small_ignored_folder_does_not_uncover_it() {
    let rig = Rig::new(PROJECT);
    rig.run([sh("cp build/* small"), sh("rm small/key")]).await;
    assert_eq!(rig.undo().await.restored, ["small/key"]);
}

#[tokio::test]
async fn a_run_cannot_have_the_user_s_files_ignored_but_can_its_own() {
    let rig = Rig::configured(
        &format!("{PROJECT}; {MANY_FILES}; seq 300000 > data; sleep 0.1"),
        json!({ "expendable": ["many", "data", "earlier", "later"] }),
    );
    let rules = "build\nmany\ndata\nearlier\nlater\n";
    rig.run([
        put(".gitignore", "many\ndata\nbuild\n"),
        sh("cp -r many earlier"),
    ])
    .await;
    rig.run([put(".gitignore", rules), sh("cp -r many later")])
        .await;
    rig.run([sh("rm data {many,earlier,later,build}/9")]).await;
    assert_eq!(rig.undo().await.restored, ["data", "many/9"]);

    rig.sh("echo '# Mine now.' >> .gitignore");
    rig.run([sh("rm many/9 src/a")]).await;
    assert_eq!(rig.undo().await.restored, ["src/a"]);
}

#[tokio::test]
async fn what_is_moved_out_of_an_uncovered_folder_is_not_removed() {
    let rig = Rig::new(&format!(
        "{PROJECT}; git rm -qf --cached build/7; sleep 0.1"
    ));
    rig.run([sh(
        "mv build/1 only; cp build/2 copy; mv src/a b; echo more >> b",
    )])
    .await;
    let report = rig.undo().await;
    assert_eq!(left(&report), ["only"]);
    assert_eq!(report.removed, ["b", "copy"]);
    assert_eq!(report.force_from, None);
    let forced = Request::rewind(1, Rewound::Files).force(true);
    assert_eq!(left(&rig.try_undo(forced).await.unwrap()), ["only"]);
    assert_eq!(rig.text("only"), "1\n");
}

#[tokio::test]
async fn ignored_data_is_covered_where_a_build_of_its_size_is_not() {
    let rig = Rig::new(&format!(
        "{PROJECT}; printf 'data\n*.db\nmade\napp\n' >> .gitignore; cp -r build data; \
         cp -r build made; touch made/CACHEDIR.TAG; cp long.log app.db; install long.log app"
    ));
    rig.run([sh("rm {data,made,build}/9 app.db app")]).await;
    assert_eq!(rig.undo().await.restored, ["app.db", "data/9"]);
}

#[tokio::test]
async fn a_file_that_grew_too_large_is_set_aside_and_restored() {
    let rig = Rig::configured("echo a > a", json!({ "max_file_mb": 1 }));
    rig.run([sh("seq 300000 >> a")]).await;
    has(rig.undo().await, "a.before-undo");
    assert_eq!(rig.sh("cat a; tail -1 a.before-undo"), "a\n300000\n");
}

#[tokio::test]
async fn a_guard_learns_what_could_not_be_put_back() {
    let guard = async |call: &ToolGate, run: Run| {
        let words: Vec<_> = call.args["line"].as_str().unwrap().split(' ').collect();
        let mut asked = Undoable::new(vec![run.folder().join(Path::new(words[1]))]);
        if words.len() > 2 {
            asked = asked.without_ignored();
        }
        Ok(run.dispatch(&mut asked).await?.why_not().map(Verdict::ask))
    };
    let setup = format!("{PROJECT}; git rm -qf --cached build/7; ln -s build link; touch ../out");
    let rig = Rig::with(&setup, |agent| agent.on(guard));
    for (line, why) in [
        (": src", None),
        (": small", None),
        (": missing", None),
        (": link", None),
        (": . tracked", None),
        (": link/", Some("`build` is large")),
        (": build/3", Some("`build` is large")),
        (
            ": .",
            Some("`build` is large, and git ignores it (and 1 more not covered)"),
        ),
        (": ../out", Some("outside the workspace")),
        (": ..", Some("outside the workspace")),
    ] {
        let end = rig.run([sh(line)]).await;
        let asked = end.approvals.first().map(|it| it.asks[0].reason.as_str());
        assert_eq!(asked.is_some(), why.is_some(), "{line}: {asked:?}");
        has(asked.unwrap_or_default(), why.unwrap_or_default());
        rig.session().cancel().await.unwrap();
    }
}

#[tokio::test]
async fn a_file_tool_asks_before_it_replaces_what_is_too_large() {
    let rig = Rig::configured("seq 300000 > big", json!({ "max_file_mb": 1 }));
    let end = rig.run([put("big", "small")]).await;
    has(
        &end.approvals[0].asks[0].reason,
        "`big` is larger than max_file_mb",
    );
}

#[tokio::test]
async fn a_checkpoint_that_runs_out_of_time_or_room_says_so_once() {
    for (table, why) in [
        (json!({ "time_limit": "1ns" }), "time_limit"),
        (json!({ "max_store_mb": 2 }), "does not fit"),
    ] {
        let rig = Rig::configured("seq 300000 > big", table);
        rig.run([sh("true"), sh("true")]).await;
        rig.run([sh("rm big")]).await;
        let failures = failures(&rig).await;
        assert_eq!(failures.len(), 1, "{failures:?}");
        has(&failures[0], why);
        assert_eq!(left(&rig.undo().await), ["big"]);
    }
}

#[tokio::test]
async fn when_a_checkpoint_fails_that_is_said_and_each_change_asks() {
    let rig = Rig::new("echo a > a; touch ../store");
    let session = rig.session();
    let mut end = rig.run([sh("rm a"), put("b", "b")]).await;
    for path in ["a", "b"] {
        assert_eq!(rig.has(path), path == "a");
        has(&end.approvals[0].asks[0].reason, "the checkpoint failed");
        let yes = Decision::approve("sam");
        session.decide(&end.approvals[0].id, yes).await.unwrap();
        end = session.resume().await.unwrap();
    }
    assert_eq!(end.outcome, Outcome::Done);
    assert!(rig.has("b") && !rig.has("a"));
    let error = rig.try_undo(Request::latest()).await.unwrap_err();
    has(error, "A checkpoint failed");
}

#[tokio::test]
async fn a_call_does_not_run_unasked_when_the_store_breaks_in_the_middle_of_a_run() {
    let rig = Rig::new("echo a > a");
    let breaks = user("rm -r ../store; touch ../store");
    let end = rig.run([sh("true"), breaks, sh("rm a"), sh("rm a")]).await;
    assert!(rig.has("a"));
    has(&end.approvals[0].asks[0].reason, "the checkpoint failed");
}
