//! `tenon trust`.

use serde_json::json;
use tenon_agent::setup::Project;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch, terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// Stop trusting it
    #[arg(long)]
    revoke: bool,
}

pub fn run(common: &Common, args: &Args) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    let mut projects = setup.projects();
    // A trusted project above this repository applies here, but is not this one to vouch for.
    let top = setup
        .folder()
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let top = top.map(|top| Project::at(top, setup.folders()));
    projects.retain(|project| {
        top.as_ref()
            .is_none_or(|top| project.root().starts_with(top.root()))
    });
    let mut report = Vec::new();
    let mut text = String::new();
    for project in &projects {
        let root = project.root().to_string_lossy();
        let mut files = Vec::new();
        if args.revoke {
            project.distrust()?;
            text += &format!("{root} is not trusted.\n");
        } else {
            project.trust()?;
            files = project.files()?;
            text += &format!("Trusted in {root}, until they change:\n");
            project
                .parts()
                .iter()
                .for_each(|part| text += &format!("  {part}\n"));
        }
        report.push(json!({ "project": root, "trusted": !args.revoke, "files": files }));
    }
    match (common.json, projects.is_empty()) {
        (true, _) => terminal::print_json(&report)?,
        (false, true) => {
            terminal::note("This project has no config, extensions or hooks to trust.")
        }
        (false, false) => terminal::print_text(&text)?,
    }
    Ok(Exit::Done)
}
