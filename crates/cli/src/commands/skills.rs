//! `tenon skills`.

use serde::Serialize;
use tenon_agent::{
    setup::Setup,
    skills::{Library, Listing, Scope, Skill, Skipped},
};
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, table},
};

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Row<'a> {
    Loaded(&'a Skill),
    Skipped(&'a Skipped),
}

pub async fn run(common: &Common) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = launch::setup(common)?;

    // The whole agent, since any of its guards may hide a skill.
    let agent = launch::agent(&setup, &interrupt).await?;
    let work = async {
        let off = || Failure::usage("skills are off: [ext.skills] has `enabled = false`");
        let (_, library) = agent.contributions::<Library>().next().ok_or_else(off)?;
        let run = agent.standalone(launch::options(&setup));
        let listing = library.list(&run).await;
        let failed = |error| Failure::failed(format!("cannot list the skills: {error}"));
        let mut listing = listing.map_err(failed)?;
        // It tells what was found in folders, and a script may count on that.
        listing.skills.retain(|skill| skill.scope != Scope::Bundled);
        for skill in &mut listing.skills {
            skill.description = run.mask(&skill.description).into_owned();
        }
        Ok::<_, Failure>(listing)
    };
    let listing = launch::then_shut_down(&agent, interrupt.or_cancel(work)).await??;
    if common.json {
        let loaded = listing.skills.iter().map(Row::Loaded);
        let rows = loaded.chain(listing.skipped.iter().map(Row::Skipped));
        terminal::print_json(&rows.collect::<Vec<_>>())?;
    } else {
        print(&listing, &setup)?;
    }
    Ok(Exit::Done)
}

fn print(listing: &Listing, setup: &Setup) -> Result<(), Failure> {
    if listing.skills.is_empty() {
        terminal::note(&format!(
            "There are no skills. Add one as .agents/skills/NAME/SKILL.md here, or in {}.",
            setup.folders().config.join("skills").display()
        ));
    } else {
        let rows: Vec<_> = listing.skills.iter().map(row).collect();
        table::print_table(&["NAME", "FROM", "INVOKED BY", "DESCRIPTION"], &rows)?;
    }
    let here = format!("{}{}", setup.folder().display(), std::path::MAIN_SEPARATOR);
    let entry = |path: &str, text: &str| {
        let path = path.strip_prefix(&here).unwrap_or(path);
        format!("  {}\n", one_line(&format!("{path}: {text}"), 1000))
    };
    let warnings = listing.skills.iter().flat_map(|skill| {
        skill
            .warnings
            .iter()
            .map(|warning| entry(&skill.path.to_string_lossy(), warning))
    });
    let skipped = listing
        .skipped
        .iter()
        .map(|skipped| entry(&skipped.path, &skipped.reason));
    let sections: [(_, String); 2] = [
        ("Warnings", warnings.collect()),
        ("Skipped", skipped.collect()),
    ];
    for (heading, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
        terminal::print(&format!("\n{heading}:\n{entries}"))?;
    }
    Ok(())
}

fn row(skill: &Skill) -> Vec<String> {
    let invokers = match (skill.model_invocable, skill.user_invocable) {
        (true, true) => "model, user",
        (true, false) => "model",
        (false, true) => "user",
        (false, false) => "nobody",
    };
    vec![
        skill.name.clone(),
        skill.scope.to_string(),
        invokers.into(),
        one_line(&skill.description, 70),
    ]
}
