use tenon_kit::point::{MayRead, MayReadReply};

use crate::support::*;

#[tokio::test]
async fn a_loaded_skill_has_its_instructions_its_folder_and_the_names_of_its_files() {
    let world = World::new();
    world.skill(
        "tea",
        "Tea.\ncompatibility: A kettle.",
        "Run ${CLAUDE_SKILL_DIR}/scripts/boil.sh",
    );
    for file in ["scripts/boil.sh", "说明.md", ".env"] {
        world.write(&format!("project/.agents/skills/tea/{file}"), "Unread.");
    }
    let folder = world.root.join("project/.agents/skills/tea");
    let expected = format!(
        "<skill name=\"tea\">\nCompatibility: A kettle.\n\nRun {0}/scripts/boil.sh\n\n\
         This skill's folder: {0}\n\
         Its paths start there. Read a file with read_skill_file; run a script by its full path.\n\
         <skill_files>\n说明.md\nscripts/boil.sh\n</skill_files>\n</skill>",
        folder.display()
    );
    assert_eq!(results(&world.run("Hi", [load("tea")]).await), [expected]);
}

#[tokio::test]
async fn a_call_that_cannot_be_served_is_told_why() {
    let world = World::new();
    world.skill("tea", "Tea.", "");
    world.write("project/.agents/skills/tea/logo.png", b"\x89PNG\0");
    let past_end = json!({ "name": "tea", "path": "SKILL.md", "offset": 99 });
    let past_end = Turn::call("read_skill_file", past_end);
    let calls = [
        load("tae"),
        read("tea", "none"),
        read("tea", "logo.png"),
        past_end,
    ];
    let results = results(&world.run("Hi", calls).await);
    has(&results[0], "did you mean `tea`?");
    has(&results[1], "no such file");
    has(&results[2], "not UTF-8 or UTF-16 text");
    has(&results[3], "only 5 lines");
}

#[tokio::test]
async fn a_long_file_comes_in_pages_and_a_long_list_by_folder() {
    let world = World::new();
    world.skill("tea", "Tea.", "");
    let line = |n| format!("{n:099}\n");
    world.write(
        "project/.agents/skills/tea/long",
        (1..=500).map(line).collect::<String>(),
    );
    (0..120).for_each(|n| world.write(&format!("project/.agents/skills/tea/a/{n}"), ""));
    world.write("project/.agents/skills/tea/b/last", "");
    let rest = json!({ "name": "tea", "path": "long", "offset": 401 });
    let rest = Turn::call("read_skill_file", rest);
    let calls = [read("tea", "long"), rest, load("tea"), read("tea", "b")];
    let results = results(&world.run("Hi", calls).await);
    assert!(results[0].ends_with("0400\n[The file has 500 lines. For more, give offset 401.]"));
    assert_eq!(results[1], (401..=500).map(line).collect::<String>());
    has(&results[2], "[There are more.");
    has(&results[3], "\nb/last\n");
}

#[tokio::test]
async fn what_a_may_read_hook_hides_is_neither_listed_nor_read() {
    let world = World::new();
    world.skill("private", "Hidden.", "Hidden.");
    world.skill("tea", "Tea.", "");
    world.write("project/.agents/skills/tea/private", "Hidden.");
    let calls = [
        load("tea"),
        read("tea", "private"),
        load("private"),
        Turn::text("Done."),
    ];
    let model = ScriptedModel::new(calls);
    let agent = world.agent(&model).on(async |file: &MayRead| {
        let is_private = file.path.iter().rev().take(2).any(|name| name == "private");
        Ok(is_private.then(|| MayReadReply::deny("private")))
    });
    world.session(agent).run("/private").await.unwrap();
    let request = model.requests().pop().unwrap();
    lacks(&sent(&request), "Hidden.");
    lacks(&results(&request)[0], "<skill_files>");
    has(&results(&request)[1], "does not let it be read");
}
