use std::fs;

use crate::support::*;

const BY_HAND: &str = "\u{feff}---\r\nname: user\r\ndescription: Mine: all of it\r\ntags:\r\n- a\r\n---\r\n\
    Some prose.\r\n\r\n* Likes tea,\r\n  with milk.\r\n* Has a cat.\r\n\r\n```\r\n- code\r\n```\r\n";

#[tokio::test]
async fn a_change_and_its_undoing_leave_every_other_byte_as_it_was() {
    let rig = Rig::new();
    rig.write("SKILL.md", BY_HAND);
    assert_eq!(rig.entries(), ["Likes tea, with milk.", "Has a cat."]);
    let agent = rig.agent();
    say(&agent, "s", "No tea").await;
    assert!(rig.last("step").instructions.contains("Some prose."));
    rig.curate(&agent, "REMOVE 1").await;
    let expected = BY_HAND.replace("* Likes tea,\r\n  with milk.\r\n", "");
    assert_eq!(rig.read("SKILL.md"), expected);
    rig.folder().undo().unwrap().unwrap();
    assert_eq!(rig.read("SKILL.md"), BY_HAND);
}

#[tokio::test]
async fn an_edit_made_while_the_curator_thinks_is_kept() {
    let rig = Rig::new();
    rig.write("SKILL.md", "- Lives in Paris.\n- Has a cat.\n");
    let agent = rig.agent();
    say(&agent, "s", "I have moved, and have a dog now").await;
    for (edited, answer) in [
        (
            "- Lives in Nice.\n- Has a cat.\n",
            "REPLACE 1: Lives in Lyon.\nADD: Lost.",
        ),
        (
            "- New.\n- Lives in Nice.\n- Has a cat.\n",
            "REPLACE 2: Has a dog.",
        ),
    ] {
        let path = rig.path("SKILL.md");
        rig.answer_with(move || {
            fs::write(path, edited)
                .map(|()| Turn::text(answer))
                .unwrap()
        });
    }
    consolidate(&agent).await;
    assert!(whole(&rig.last("memory")).contains("1. [by hand] Lives in Nice."));
    assert_eq!(rig.entries(), ["New.", "Lives in Nice.", "Has a dog."]);
    assert!(rig.read("SKILL.md").starts_with("---\nname: \"user\"\n"));
}

#[tokio::test]
async fn undo_goes_back_a_change_at_a_time_and_keeps_edits_made_by_hand() {
    let rig = Rig::new();
    let agent = rig.agent();
    for answer in [
        "ADD: Lives in Paris.\nADD: Has a cat.",
        "REPLACE 1: Lives in Lyon.\nADD go: Run make.",
    ] {
        say(&agent, "s", "News").await;
        rig.curate(&agent, answer).await;
    }
    assert!(
        rig.read("SKILL.md")
            .ends_with(")\n\n## Pages\n\n- [go](go.md)\n")
    );
    rig.write(
        "SKILL.md",
        rig.read("SKILL.md").replace("a cat", "two cats"),
    );

    rig.folder().undo().unwrap().unwrap();
    assert_eq!(rig.entries(), ["Lives in Paris.", "Has two cats."]);
    assert!(!rig.path("go.md").exists() && !rig.read("SKILL.md").contains("## Pages"));
    assert_eq!(rig.folder().undo().unwrap().unwrap().skipped.len(), 1);
    assert!(rig.folder().undo().unwrap().is_none());

    say(&agent, "s", "Go on").await;
    assert_eq!(rig.curate(&agent, "ADD: Lives in Lyon.").await.refused, 1);
    assert_eq!(rig.entries(), ["Has two cats."]);
}

#[tokio::test]
async fn an_entry_deleted_by_hand_does_not_come_back_from_its_session() {
    let rig = Rig::new();
    let agent = rig.agent();
    rig.call(
        &agent.session("s"),
        "I like tea",
        "remember",
        json!({ "text": "Likes tea." }),
    )
    .await;
    rig.write("SKILL.md", "");
    assert_eq!(rig.curate(&agent, "ADD: Likes tea.").await.refused, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_at_once_lose_nothing_and_the_history_is_bounded() {
    let rig = Rig::new();
    let mut writers = tokio::task::JoinSet::new();
    for writer in 0..3 {
        let run = rig.agent().standalone(Default::default());
        writers.spawn(async move {
            for n in 0..20 {
                let args = json!({ "text": format!("Fact {writer}x{n}.") });
                assert!(!run.call_tool("remember", args).await.unwrap().is_error);
            }
        });
    }
    writers.join_all().await;
    let contents = rig.folder().contents().unwrap();
    assert_eq!((rig.entries().len(), contents.versions), (60, 50));
}

#[cfg(unix)]
#[tokio::test]
async fn a_change_that_stopped_between_two_files_is_seen_whole_and_then_finished() {
    let rig = Rig::new();
    let agent = rig.agent();
    say(&agent, "s", "News").await;
    // This link becomes unreadable once `a.md` is written, which stops the change where a kill could.
    std::os::unix::fs::symlink("a.md/x", rig.path("b.md")).unwrap();
    let stopped = rig
        .curate(&agent, "ADD: One.\nADD a: Two.\nADD b: Three.")
        .await;
    assert_eq!(stopped.problems.len(), 1);
    assert!(rig.path("a.md").exists() && !rig.path("b.md").exists());
    assert_eq!((rig.entries().len(), rig.pending()), (3, 0));

    fs::remove_file(rig.path("b.md")).unwrap();
    rig.write(".tenon-a1B2c3", "- Left by a kill.");
    rig.write("a.md", rig.read("a.md") + "- By hand.\n");
    consolidate(&agent).await;
    assert_eq!(rig.entries(), ["One.", "Two.", "By hand.", "Three."]);
    assert!(!rig.stored().contains("Left by a kill."));
    assert!(rig.read("b.md").contains("Three.") && rig.requests("memory").len() == 1);
}

#[tokio::test]
async fn a_page_that_is_not_text_is_named_and_never_overwritten() {
    let rig = Rig::new();
    let gbk = b"- \xC4\xE3\xBA\xC3";
    let utf16 = "\u{feff}- 喜欢茶\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    rig.write("SKILL.md", Vec::from_iter(utf16));
    rig.write("old.md", gbk);
    let args = json!({ "text": "More.", "page": "old" });
    let result = rig
        .call(&rig.agent().session("s"), "Hi", "remember", args)
        .await;
    assert!(result.contains("old.md: line 1 is not UTF-8"), "{result}");
    assert!(rig.last("step").instructions.contains("喜欢茶"));
    assert_eq!(fs::read(rig.path("old.md")).unwrap(), gbk);
    assert!(rig.folder().contents().unwrap().problems[0].contains("old.md"));
}

#[tokio::test]
async fn state_that_is_newer_or_damaged_stops_writes_and_not_reads() {
    for (ledger, expected) in [(r#"{"format": 2}"#, "upgrade Tenon"), ("{", "damaged")] {
        let rig = Rig::new();
        rig.write("SKILL.md", "- Likes tea.");
        rig.write(".state/ledger.json", ledger);
        let agent = rig.agent();
        say(&agent, "s", "Hi").await;
        assert!(rig.last("step").instructions.contains("Likes tea."));
        let error = Curator::of(&agent)
            .unwrap()
            .consolidate("user")
            .await
            .unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(
            (rig.read(".state/ledger.json"), rig.pending()),
            (ledger.into(), 1)
        );
    }
}
