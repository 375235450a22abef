use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::json;
use tenon_core::{
    Agent, Content, Event, Image, Output, Part,
    testing::{ScriptedModel, Turn},
};
use tenon_standard::{Redact, Stall, Truncate};

use crate::support::{call, config_error, giving, results, scripted, watch};

fn small() -> Truncate {
    Truncate::default().max_bytes(1000)
}

fn lines() -> String {
    (0..900).map(|n| format!("第 {n} 行 line\n")).collect()
}

async fn cut(truncate: Truncate, output: impl Into<Output>) -> Content {
    let agent = scripted([call("big"), Turn::text("Done.")]).with_tool(giving("big", output));
    let session = agent.with(truncate).build().unwrap().session("s");
    session.run("Go").await.unwrap();
    results(&session).await.remove(0).content
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    text.split_once(start)?.1.split(end).next()
}

fn files(folder: &Path) -> Vec<fs::DirEntry> {
    fs::read_dir(folder).unwrap().flatten().collect()
}

#[tokio::test]
async fn a_result_within_the_budget_is_untouched() {
    let text = "x".repeat(50_000);
    assert_eq!(cut(Truncate::default(), &*text).await.text(), text);
    assert!(cut(Truncate::default(), text + "x").await.text().len() <= 50_000);
}

#[tokio::test]
async fn head_and_tail_are_whole_lines_and_the_note_counts_the_rest() {
    let whole = lines();
    let kept = cut(small(), lines()).await;
    let kept = kept.text();
    let (head, rest) = kept.split_once("[Truncated: ").unwrap();
    let (note, tail) = rest.split_once("]\n").unwrap();
    assert!(kept.len() <= 1000 && head.len() > 300 && tail.len() > 300);
    assert!(whole.starts_with(head) && head.ends_with('\n'));
    assert!(whole.ends_with(tail) && tail.starts_with('第'));
    let left_out = whole.len() - head.len() - tail.len();
    assert!(note.starts_with(&format!("{left_out} of {} bytes", whole.len())));
}

#[tokio::test]
async fn one_long_line_is_cut_between_characters() {
    for pad in ["", "a", "ab"] {
        let kept = cut(small(), format!("{pad}{}{pad}", "汉".repeat(5000))).await;
        let kept = kept.text();
        assert!(
            kept.len() <= 1000 && kept.matches('汉').count() > 240,
            "{kept}"
        );
    }
}

#[tokio::test]
async fn parts_share_one_budget_and_images_have_theirs() {
    let image = |bytes| Part::from(Image::new("image/png", &vec![0; bytes]));
    let mut parts = vec![Part::text("x".repeat(400)); 9];
    parts.extend([image(3000), image(3), image(6), image(9)]);
    let kept = cut(small().max_images(2, 1000), parts).await;
    assert_eq!(kept.parts()[1..], [image(3), image(6)]);
    assert!(kept.text().len() <= 1000 && kept.text().contains("[2 image(s) left out"));
}

#[tokio::test]
async fn the_model_pages_through_the_redacted_whole_with_a_tool_that_is_always_there() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::from_fn(|request| {
        let said = |message: &tenon_core::Message| message.text().into_owned();
        let Some(first) = request.messages.get(2).map(said) else {
            return call("big");
        };
        let last = said(request.messages.last().unwrap());
        let offset = between(&last, "offset=", '.').map(|offset| offset.parse::<u64>().unwrap());
        let id = between(&first, "id=\"", '"');
        let read = |offset| Turn::call("read_result", json!({ "id": id, "offset": offset }));
        offset.map_or(Turn::text("Done."), read)
    });
    let agent = Agent::builder("test")
        .model(model.clone())
        .with_tool(giving("big", lines() + "s3cret-value" + &"汉".repeat(900)))
        .with(small().spill_to(folder.path().join("results")))
        .with(Redact::default().values(["s3cret-value"]));
    let session = agent.build().unwrap().session("s");
    assert_eq!(session.run("Go").await.unwrap().text, "Done.");

    let page = |text: &str| {
        let before_note = text
            .split_once("[Truncated")
            .or(text.split_once(" bytes follow"));
        let text = before_note.map_or(text, |(before, _)| before);
        text.rsplit_once("\n[")
            .filter(|(_, n)| n.parse::<u64>().is_ok())
            .map_or(text, |(page, _)| page)
            .to_owned()
    };
    let read: String = results(&session)
        .await
        .iter()
        .map(|r| page(&r.content.text()))
        .collect();
    let [file] = &files(&folder.path().join("results"))[..] else {
        panic!("not one file")
    };
    assert_eq!(read, fs::read_to_string(file.path()).unwrap());
    assert!(read.starts_with(&(lines() + "[REDACTED:key:")));
    #[cfg(unix)]
    for path in [file.path(), folder.path().join("results")] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    session.run("Thanks").await.unwrap();
    let offered: Vec<_> = model.requests().iter().map(|r| r.tools.len()).collect();
    assert!(offered.iter().all(|count| *count == 2));
}

#[tokio::test]
async fn a_session_reads_no_other_sessions_file() {
    let folder = tempfile::tempdir().unwrap();
    let truncate = || small().spill_to(folder.path());
    let theirs = cut(truncate(), lines()).await;
    let args = json!({ "id": between(&theirs.text(), "id=\"", '"') });
    let turns = [
        call("big"),
        Turn::call("read_result", args),
        Turn::text("Done."),
    ];
    let agent = scripted(turns)
        .with_tool(giving("big", lines()))
        .with(truncate());
    let session = agent.build().unwrap().session("other");
    session.run("Go").await.unwrap();
    let refused = results(&session).await.remove(1);
    assert!(refused.is_error && refused.content.text().contains("no result with that id"));
}

#[tokio::test]
async fn a_deleted_sessions_files_go_with_it_and_an_ended_ones_stay() {
    let folder = tempfile::tempdir().unwrap();
    let turns = [call("long"), Turn::text("Done.")];
    let agent = scripted([turns.clone(), turns].concat())
        .with_tool(giving("long", lines()))
        .with(small().spill_to(folder.path()));
    let agent = agent.build().unwrap();
    for id in ["deleted", "ended"] {
        agent.session(id).run("Go").await.unwrap();
    }
    assert_eq!(files(folder.path()).len(), 2);
    agent.session("deleted").delete().await.unwrap();
    agent.session("ended").end();
    let [kept] = &files(folder.path())[..] else {
        panic!("expected one file");
    };
    let note = results(&agent.session("ended")).await.remove(0).content;
    let id = between(&note.text(), "id=\"", '"').unwrap().to_owned();
    assert!(kept.file_name().to_string_lossy().starts_with(&id));
}

#[tokio::test]
async fn old_results_are_pruned_and_other_files_are_not() {
    let folder = tempfile::tempdir().unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(8 * 24 * 3600);
    for name in ["0.result.txt", "notes.txt"] {
        let file = fs::File::create(folder.path().join(name)).unwrap();
        file.set_modified(long_ago).unwrap();
    }
    cut(small().spill_to(folder.path()), lines()).await;
    assert!(!folder.path().join("0.result.txt").exists());
    assert_eq!(files(folder.path()).len(), 2);
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_is_reported_and_the_result_still_arrives() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (sender, reports) = std::sync::mpsc::channel();
    let agent = scripted([call("big"), Turn::text("Done.")])
        .with_tool(giving("big", lines()))
        .with(small().spill_to(file.path()))
        .observe(&["hook_failed"], move |seen| {
            Ok(sender.send(json!(seen).to_string())?)
        });
    let (events, _) = watch(agent.build().unwrap().session("s").run("Go")).await;
    let is_cut =
        |e: &Event| matches!(e, Event::ToolResult(r) if r.content.text().contains("ask for less"));
    assert!(events.iter().any(is_cut));
    assert!(
        reports
            .recv_timeout(Duration::from_secs(60))
            .unwrap()
            .contains("cannot write to")
    );
}

#[tokio::test]
async fn a_replay_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let agent = scripted([])
        .with(small().spill_to(folder.path()))
        .build()
        .unwrap();
    let event = json!({ "name": "big", "content": lines() });
    let replayed = agent
        .rehearsal("s")
        .dispatch("tool_output", &event)
        .await
        .unwrap();
    assert!(
        replayed.event["content"]
            .as_str()
            .unwrap()
            .contains("[Truncated")
    );
    assert!(files(folder.path()).is_empty());
}

#[tokio::test]
async fn equal_results_stay_equal_so_that_a_stall_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    let agent = scripted(vec![call("big"); 9]).with_tool(giving("big", lines()));
    let agent = agent
        .with(small().spill_to(folder.path()))
        .with(Stall::default());
    assert_eq!(
        agent
            .build()
            .unwrap()
            .session("s")
            .run("Go")
            .await
            .unwrap()
            .steps,
        6
    );
    assert_eq!(files(folder.path()).len(), 1);
}

#[test]
fn a_budget_with_no_room_for_the_note_is_refused() {
    let error = config_error(Truncate::default(), json!({ "max_bytes": 10 }));
    assert!(
        error.contains("ext.truncate.max_bytes: must be at least 1000"),
        "{error}"
    );
}

#[tokio::test]
async fn a_kept_result_is_searched_for_the_offsets_of_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::from_fn(|request| {
        let last = request.messages.last().unwrap().result();
        let text = last.map(|it| it.content.text()).unwrap_or_default();
        match between(&text, "id=\"", '"') {
            Some(id) => Turn::call("read_result", json!({ "id": id, "find": " 450 行 LINE" })),
            None if last.is_none() => call("big"),
            None => Turn::text(text),
        }
    });
    let agent = Agent::builder("test").model(model);
    let agent = agent.with_tool(giving("big", lines()));
    let agent = agent.with(small().spill_to(folder.path())).build().unwrap();
    let offset = lines().find("第 450").unwrap();
    let found = agent.session("s").run("Go").await.unwrap().text;
    assert_eq!(found, format!("offset {offset}: 第 450 行 line\n"));
}
