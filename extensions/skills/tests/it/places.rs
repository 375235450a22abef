use crate::support::*;

#[tokio::test]
async fn of_skills_with_one_name_the_first_by_precedence_is_used_and_the_rest_are_named() {
    let mut world = World::new();
    world.folder = "project/app";
    let places = [
        "organisation",
        "project/app/.tenon/skills",
        "project/app/.agents/skills",
        "project/app/.claude/skills",
        "project/.tenon/skills",
        "extra",
        "own",
        "home/.agents/skills",
        "home/.claude/skills",
    ];
    for place in places.iter().chain(&[".agents/skills"]) {
        world.skill_at(&format!("{place}/tea"), place, "");
    }
    let at = |name: &str| world.root.join(name);
    let skills = world.skills().user_folder(at("own")).path(at("extra"));
    let skills = skills.organisation_folder(at("organisation"));
    for (gone, place) in places.iter().enumerate() {
        let listing = world.list(skills.clone()).await;
        assert_eq!(listing.skills[0].description, *place);
        let shadowed = listing.skipped.iter();
        let shadowed = shadowed.filter(|skipped| skipped.reason.contains("shadowed by"));
        assert_eq!(shadowed.count(), places.len() - gone - 1);
        std::fs::remove_dir_all(at(place)).unwrap();
    }
    // The last lies above the repository.
    assert_eq!(names(&world.list(skills).await), [""; 0]);
}

#[tokio::test]
async fn skills_may_be_grouped_but_are_not_looked_for_inside_a_skill_or_among_clutter() {
    let world = World::new();
    for folder in [
        "drinks/hot/tea",
        "drinks/hot/tea/example",
        "node_modules/x",
        ".old/y",
    ] {
        world.skill(folder, "About.", "");
    }
    let listing = world.list(world.skills()).await;
    assert_eq!((names(&listing), listing.skipped.len()), (vec!["tea"], 0));
}

#[tokio::test]
async fn in_the_home_folder_the_users_skills_are_still_the_users() {
    let mut world = World::new();
    world.folder = "home";
    world.skill_at("home/.claude/skills/tea", "About.", "");
    let listing = world.list(world.skills()).await;
    assert_eq!(
        (listing.skills[0].scope, listing.skipped.len()),
        (Scope::User, 0)
    );
}

#[tokio::test]
async fn a_disabled_skill_is_left_out_wherever_it_is() {
    let world = World::new();
    world.skill("tea", "About.", "");
    world.skill_at("home/.agents/skills/tea", "About.", "");
    let listing = world.list(world.skills().disable("tea")).await;
    assert_eq!(names(&listing), [""; 0]);
    has(reason(&listing, "tea"), "`disable`");
}
