//! `tenon ext list`.

use serde::Serialize;
use serde_json::{Value, json};
use tenon_agent::{
    Agent, Trust,
    hook::HookInfo,
    setup::{Config, Owner, Setup, Standing},
};
use tenon_text::one_line;

use super::{check, locations, source::Origin};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, table},
};

const MAX_CELL: usize = 1000;

#[derive(Serialize)]
struct Row {
    name: String,
    /// Unknown until it is loaded.
    trust: Option<Trust>,
    source: Option<String>,
    owner: Option<Owner>,
    enabled: bool,
    status: &'static str,
    error: Option<String>,
    origin: Option<Origin>,
    hooks: Vec<Value>,
    tools: Vec<String>,
    commands: Vec<String>,
    /// The Cargo feature that this build lacks for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_feature: Option<&'static str>,
}

impl Row {
    fn new(name: &str, source: Option<String>, status: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            trust: None,
            source,
            owner: None,
            enabled: status == "enabled",
            status,
            error: None,
            origin: None,
            hooks: Vec::new(),
            tools: Vec::new(),
            commands: Vec::new(),
            missing_feature: None,
        }
    }
}

pub async fn run(common: &Common, setup: &Setup) -> Result<Exit, Failure> {
    let mut config = launch::config(&check::without_storage(setup).skip_changed()).await?;
    let found = config.found().to_vec();
    let loaded = config.build_what_loads(&found).await;
    for (_, error) in &loaded.broken {
        terminal::error(error);
    }
    let agent = loaded.agent?;
    let mut rows = rows_of(&agent).await;
    let chains = chains(&agent).await;
    agent.shutdown().await;
    rows.extend(bundled_outside(&agent, &config));
    for installed in locations::installed(setup) {
        let source = installed.path.display().to_string();
        let error = loaded.broken.iter().find(|(f, _)| f.path == installed.path);
        let is_found = found.iter().any(|found| found.path == installed.path);
        let not_loaded = match (error, is_found) {
            (Some(_), _) => Some("broken"),
            (None, true) => None,
            _ if installed.location.standing()? == Standing::Untrusted => Some("untrusted"),
            _ => Some("changed"),
        };
        rows.extend(not_loaded.map(|status| Row::new(&installed.name, None, status)));
        let row = match not_loaded {
            Some(_) => rows.last_mut(),
            None => rows.iter_mut().find(|row| row.name == installed.name),
        };
        if let Some(row) = row {
            row.source = Some(source);
            row.owner = Some(installed.location.owner);
            row.error = error.map(|(_, error)| error.to_string());
            row.origin = Origin::of(&installed.path);
        }
    }
    if common.json {
        terminal::print_json(&rows)?
    } else {
        terminal::print(&[extension_table(&rows), chains].join("\n"))?
    }
    Ok(if loaded.broken.is_empty() {
        Exit::Done
    } else {
        Exit::Usage
    })
}

async fn rows_of(agent: &Agent) -> Vec<Row> {
    let tools = agent.rehearsal("").tools().await;
    let points = agent.points();
    let mut rows = Vec::new();
    for info in agent.extensions() {
        let status = if info.enabled { "enabled" } else { "disabled" };
        let mut row = Row::new(&info.name, info.source.clone(), status);
        row.trust = Some(info.trust).filter(|_| info.enabled || info.source.is_none());
        for point in &points {
            let own = (1..)
                .zip(&point.hooks)
                .filter(|(_, h)| h.extension == info.name);
            row.hooks.extend(own.map(|(position, hook)| {
                json!({
                    "point": point.name, "position": position,
                    "priority": hook.priority, "always": hook.always,
                })
            }));
        }
        let own = tools.iter().filter(|(owner, _)| *owner == info.name);
        row.tools = own.map(|(_, tool)| tool.name.clone()).collect();
        let own = agent.commands().filter(|c| c.extension == info.name);
        row.commands = own.map(|command| command.name.clone()).collect();
        rows.push(row);
    }
    rows
}

/// The bundled extensions that `agent` does not list, such as those that have no table yet.
fn bundled_outside(agent: &Agent, config: &Config) -> Vec<Row> {
    let mut rows = Vec::new();
    for bundled in config.bundled() {
        if agent.extensions().iter().any(|it| it.name == bundled.name) {
            continue;
        }
        let status = match bundled.missing_feature {
            Some(_) => "unavailable",
            None if config.is_on(&bundled.name) => "enabled",
            None => "disabled",
        };
        let mut row = Row::new(&bundled.name, None, status);
        row.missing_feature = bundled.missing_feature;
        rows.push(row);
    }
    rows
}

fn extension_table(rows: &[Row]) -> String {
    let extensions = rows.iter().map(|row| {
        let mut source = row.source.clone().unwrap_or("bundled".into());
        if let Some(origin) = &row.origin {
            let commit = origin.commit.iter().map(|id| format!(" at {id:.12}"));
            source += &format!(" (from {}{})", origin.source, commit.collect::<String>());
        }
        if let Some(feature) = row.missing_feature {
            source += &format!(" (needs the Cargo feature `{feature}`)");
        }
        let trust = row.trust.map_or("-".into(), |trust| trust.to_string());
        vec![row.name.clone(), trust, row.status.into(), source]
    });
    section(&["EXTENSION", "TRUST", "STATUS", "SOURCE"], extensions).unwrap_or_default()
}

/// Each chain in its real order, then the tools and the commands, as text that is safe for a
/// terminal.
async fn chains(agent: &Agent) -> String {
    let tools = agent.rehearsal("").tools().await;
    let chains = agent.points().into_iter().filter_map(|point| {
        let hooks: Vec<_> = point.hooks.iter().map(describe_hook).collect();
        (!hooks.is_empty()).then(|| vec![point.name, hooks.join(" → ")])
    });
    let tools = tools
        .iter()
        .map(|(owner, tool)| vec![tool.name.clone(), owner.clone()]);
    let commands = agent.commands().map(|command| {
        let description = one_line(&command.description, 100);
        vec![
            format!("/{}", command.name),
            command.extension.clone(),
            description,
        ]
    });
    let sections = [
        section(&["POINT", "HOOKS, IN ORDER (PRIORITY)"], chains),
        section(&["TOOL", "EXTENSION"], tools),
        section(&["COMMAND", "EXTENSION", "DESCRIPTION"], commands),
    ];
    let sections: Vec<_> = sections.into_iter().flatten().collect();
    sections.join("\n")
}

fn describe_hook(hook: &HookInfo) -> String {
    let always = if hook.always { ", always" } else { "" };
    format!("{} ({}{always})", hook.extension, hook.priority)
}

/// `None` if there are no rows.
fn section(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<String> {
    let rows: Vec<_> = rows.collect();
    (!rows.is_empty()).then(|| table::format_table(headings, &rows, MAX_CELL))
}
