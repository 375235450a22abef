use serde_json::{Value, json};

use crate::support::*;

async fn grep(project: &Project, mut options: Value) -> String {
    options["pattern"] = "hit".into();
    project.ok("grep", options).await
}

#[tokio::test]
async fn context_is_shown_once_and_goes_with_its_match_from_page_to_page() {
    let project = Project::new();
    project.put("a", "1\nhit\n3\nhit\n5\n6\n7\nhit\n");
    project.put("b", utf16("hit\r\n二", u16::to_le_bytes));
    assert_eq!(
        grep(&project, json!({"context": 1})).await,
        "a-1-1\na:2:hit\na-3-3\na:4:hit\na-5-5\n--\na-7-7\na:8:hit\n--\nb:1:hit\nb-2-二\n"
    );
    assert_eq!(
        grep(&project, json!({"context": 1, "offset": 1, "limit": 1})).await,
        "a-3-3\na:4:hit\na-5-5\n[There are more. Narrow the search, or go on with offset=2.]"
    );
    let wide = format!("{}\n", "x ".repeat(300)).repeat(200);
    project.put("c", format!("{wide}hit\n{wide}"));
    let options = json!({"context": 9999, "path": "c"});
    has(&grep(&project, options).await, "c:201:hit");
}

#[tokio::test]
async fn files_and_counts_are_listed_up_to_a_limit() {
    let project = Project::new();
    project
        .put("a", "hit hit\nhit")
        .put("b", "miss")
        .put("c", "hit");
    assert_eq!(grep(&project, json!({"files_only": true})).await, "a\nc\n");
    assert_eq!(
        grep(&project, json!({"count": true, "limit": 2})).await,
        "a:2\nc:1\n[3 line(s) match, in 2 file(s).]"
    );
    let more = "[There are more. Narrow the search, or go on with offset=1.]";
    let options = json!({"count": true, "limit": 1});
    assert_eq!(grep(&project, options).await, format!("a:2\n{more}"));
    let listed = project.ok("glob", json!({"pattern": "*", "limit": 1}));
    assert_eq!(listed.await, format!("a\n{more}"));
}

#[tokio::test]
async fn a_link_that_was_not_followed_is_named_unless_it_is_hidden() {
    let project = Project::with(hiding_secrets);
    project
        .put("../far/plan", "hit")
        .put("../secret/key", "hit");
    project.link("book", "../far").link("keys", "../secret");
    for (tool, pattern) in [("grep", "hit"), ("glob", "**/plan"), ("glob", "*/plan")] {
        let told = project.ok(tool, json!({"pattern": pattern})).await;
        has(&told, "[1 link(s) were not followed: book. ");
    }
    has(&grep(&project, json!({"path": "book"})).await, "plan:1:hit");
}
