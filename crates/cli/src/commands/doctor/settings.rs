//! The config, project trust and the extensions.

use tenon_agent::setup::{Config, Owner, Project, Setup, Standing};

use super::{Finding, Status};
use crate::{args::Common, commands::ext};

const MEND_CONFIG: &str = "mend that, then run `tenon doctor` again";

/// A project that has changed is left out here, so that the other checks can go on.
pub fn config(setup: &Setup) -> (Option<Config>, Vec<Finding>) {
    let config = match setup.clone().skip_changed().read() {
        Ok(config) => config,
        Err(error) => {
            return (
                None,
                vec![Status::Error.of("config", error).fix(MEND_CONFIG)],
            );
        }
    };
    let folders = setup.folders();
    let files = [&folders.config, &folders.organisation].map(|f| f.join("config.toml"));
    let there = files.iter().filter(|file| file.exists());
    let there: Vec<_> = there.map(|file| file.display().to_string()).collect();
    let mut findings = vec![if there.is_empty() {
        Status::Ok.of(
            "config",
            format!("none is needed; yours would be {}", files[0].display()),
        )
    } else {
        Status::Ok.of("config", there.join(", "))
    }];
    // Those about trust are the next check's.
    let warnings = config
        .warnings()
        .iter()
        .filter(|w| !w.contains("`tenon trust`"));
    findings.extend(warnings.map(|warning| Status::Warning.of("config", warning)));
    (Some(config), findings)
}

pub fn projects(common: &Common, setup: &Setup) -> Vec<Finding> {
    let judge = |project: &Project| {
        let root = project.root().display();
        let fix = format!("look at those files, then run `tenon trust` in {root}");
        match project.standing() {
            Ok(Standing::Trusted) => Status::Ok.of("project", format!("{root} is trusted")),
            Ok(_) if common.trust => {
                Status::Ok.of("project", format!("{root} is loaded by --trust"))
            }
            Ok(Standing::Changed(files)) => {
                let why = format!(
                    "{root} has changed since it was trusted: {}",
                    files.join(", ")
                );
                Status::Error.of("project", why).fix(fix)
            }
            Ok(_) => {
                let why = format!(
                    "{root} is not trusted, so these are skipped: {}",
                    project.parts().join(", ")
                );
                Status::Warning.of("project", why).fix(fix)
            }
            Err(error) => Status::Error.of("project", error).fix(fix),
        }
    };
    match setup.projects().as_slice() {
        [] => vec![Status::Ok.of(
            "project",
            "it has no config, extensions or hooks of its own",
        )],
        projects => projects.iter().map(judge).collect(),
    }
}

pub async fn extensions(setup: &Setup) -> Vec<Finding> {
    let failed = |error| Status::Error.of("extensions", error).fix(MEND_CONFIG);
    let mut config = match ext::unstored(setup).skip_changed().read() {
        Ok(config) => config,
        Err(error) => return vec![failed(error)],
    };
    let found = config.found().to_vec();
    let loaded = config.build_what_loads(&found).await;
    let mut findings = Vec::new();
    for (found, error) in &loaded.broken {
        let name = &found.name;
        let fix = match found.owner {
            Owner::Organisation => "it is the organisation's: tell whoever looks after it".into(),
            _ => format!(
                "mend it and try `tenon ext check {name}`, or run `tenon ext disable {name}`"
            ),
        };
        findings.push(
            Status::Error
                .of(&format!("extension {name}"), error)
                .fix(fix),
        );
    }
    findings.push(loaded.agent.map_or_else(failed, |agent| {
        let (on, off): (Vec<_>, Vec<_>) = agent.extensions().iter().partition(|e| e.enabled);
        let off: Vec<_> = off.iter().map(|info| info.name.as_str()).collect();
        Status::Ok.of(
            "extensions",
            if off.is_empty() {
                format!("{} load", on.len())
            } else {
                format!("{} load; disabled: {}", on.len(), off.join(", "))
            },
        )
    }));
    findings
}
