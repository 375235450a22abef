use crate::support::*;

#[tokio::test]
async fn linked_files_and_folders_load_once_even_in_a_cycle() {
    let world = World::new();
    world.skill_at("project/shared/tea", "Tea.", "Boil.");
    world.write("project/shared/tea/notes/a.md", "Green.");
    world.link("project/shared/tea/notes/up", "project/shared/tea");
    world.link("project/shared/tea/b.md", "project/shared/tea/notes/a.md");
    world.link("project/.agents/skills/tea", "project/shared/tea");
    world.link("project/.agents/skills/again", "project/.agents/skills");
    world.link("project/.agents/skills/knot", "project/.agents/skills/knot");
    world.link("project/.claude/skills", "project/.agents/skills");
    world.skill_at("dotfiles/milk", "Milk.", "Pour.");
    world.link(
        "home/.agents/skills/milk/SKILL.md",
        "dotfiles/milk/SKILL.md",
    );

    let listing = world.list(world.skills()).await;
    assert_eq!(
        (names(&listing), listing.skipped.len()),
        (vec!["tea", "milk"], 1)
    );
    has(reason(&listing, "knot"), "leads nowhere");
    let calls = [
        load("tea"),
        read("tea", "b.md"),
        load("milk"),
        read("milk", "SKILL.md"),
    ];
    let results = results(&world.run("Hi", calls).await);
    has(
        &results[0],
        "<skill_files>\nb.md\nnotes/a.md\n</skill_files>",
    );
    assert_eq!(results[1], "Green.");
    has(&results[2], "Pour.");
    has(&results[3], "Pour.");
}

#[tokio::test]
async fn a_projects_link_to_the_users_files_is_not_followed_unless_it_is_trusted() {
    for (link, target, skipped) in [
        ("project/.agents/skills/diary", "private/diary", "diary"),
        (
            "project/.agents/skills/x/SKILL.md",
            "private/diary/SKILL.md",
            "x",
        ),
        ("project/.agents/skills", "private", "skills"),
        ("project/.claude", "private/kept", "skills"),
        (
            "project/.agents/skills/diary",
            "project/.git/diary",
            "diary",
        ),
        ("project/listed/diary", "private/diary", "diary"),
    ] {
        let world = World::new();
        for folder in ["private", "private/kept/skills", "project/.git"] {
            world.skill_at(&format!("{folder}/diary"), "Private.", "");
        }
        world.write("project/listed/.keep", "");
        world.link(link, target);
        let skills = world.skills().path(".git/../listed");
        let listing = world.list(skills.clone()).await;
        assert_eq!(names(&listing), [""; 0], "{link}");
        has(reason(&listing, skipped), "leads out of the project");
        assert_eq!(
            names(&world.list(skills.trust_links(true)).await),
            ["diary"]
        );
    }
}

#[tokio::test]
async fn a_project_may_link_to_what_the_user_has_chosen_as_skills() {
    let world = World::new();
    world.skill_at("team/tea", "Tea.", "");
    world.link("project/.claude/skills/tea", "team/tea");
    let listing = world.list(world.skills().path("../team")).await;
    assert_eq!((names(&listing), listing.skipped.len()), (vec!["tea"], 0));
}

#[tokio::test]
async fn a_home_that_is_kept_in_git_is_not_all_one_project() {
    let mut world = World::new();
    world.folder = "home/download";
    world.write("home/.git/HEAD", "");
    world.skill_at("home/diary", "Private.", "");
    world.link("home/download/.agents/skills/diary", "home/diary");
    has(
        reason(&world.list(world.skills()).await, "diary"),
        "leads out",
    );
}

#[tokio::test]
async fn no_path_leaves_the_skills_folder_or_tells_what_is_outside() {
    let world = World::new();
    world.skill("tea", "Tea.", "");
    world.write("project/.agents/skills/tea-2/key", "PRIVATE");
    world.write("project/.agents/skills/tea/.git/config", "PRIVATE");
    world.write("private/key", "PRIVATE");
    world.link("project/.agents/skills/tea/file", "private/key");
    world.link("project/.agents/skills/tea/folder", "private");
    world.link("project/.agents/skills/tea/dangling", "private/none");
    let absolute = world.root.join("private/key");
    let paths = [
        "../tea-2/key",
        "../none",
        "file",
        "folder",
        "folder/key",
        "folder/../private/key",
        "dangling",
        ".git/config",
        absolute.to_str().unwrap(),
    ];
    let calls = paths.map(|path| read("tea", path));
    let request = world
        .run("Hi", calls.into_iter().chain([load("tea")]))
        .await;
    for result in &results(&request)[..paths.len()] {
        has(result, "leads outside the files of the skill `tea`");
    }
    lacks(&sent(&request), "PRIVATE");
    lacks(&sent(&request), "<skill_files>");
}

#[tokio::test]
async fn a_skill_that_becomes_a_link_during_a_run_is_not_read() {
    let world = std::sync::Arc::new(World::new());
    world.skill("tea", "Tea.", "");
    world.skill_at("private/tea", "Tea.", "PRIVATE");
    let own = world.clone();
    let model = ScriptedModel::from_fn(move |request| {
        if !results(request).is_empty() {
            return Turn::text("Done.");
        }
        std::fs::remove_dir_all(own.root.join("project/.agents/skills/tea")).unwrap();
        own.link("project/.agents/skills/tea", "private/tea");
        load("tea").and(read("tea", "SKILL.md"))
    });
    world.session(world.agent(&model)).run("Hi").await.unwrap();
    let request = model.requests().pop().unwrap();
    has(&results(&request)[0], "replaced by a link");
    lacks(&sent(&request), "PRIVATE");
}
