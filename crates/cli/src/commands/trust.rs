//! `tenon trust`.

use serde_json::json;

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
    // A project above this repository may apply here, but is not trusted from here.
    let top = setup
        .folder()
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let top = top.map(|top| setup.project_at(top));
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
            for part in project.parts() {
                text += &format!("  {part}\n");
            }
        }
        report.push(json!({ "project": root, "trusted": !args.revoke, "files": files }));
    }
    if projects.is_empty() && !common.json {
        terminal::note("This project has no config, extensions or hooks to trust.");
    }
    common.print(&report.into(), &text)?;
    Ok(Exit::Done)
}
