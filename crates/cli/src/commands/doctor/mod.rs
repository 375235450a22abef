//! `tenon doctor`: checks the set-up, and says how to fix what is wrong.

mod damage;
#[cfg(feature = "mcp")]
mod mcp;
mod models;
#[cfg(feature = "postgres")]
mod postgres;
mod settings;
mod system;
mod temporal;

use serde::Serialize;
use tenon_text::one_line;

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, Style},
};

#[derive(clap::Args)]
pub struct Args {
    /// Send nothing to the models' servers, and try neither MCP servers nor Temporal
    #[arg(long)]
    offline: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Skipped,
    Warning,
    Error,
}

#[derive(Serialize)]
struct Finding {
    /// What was checked, such as `config` or `model main`.
    name: String,
    status: Status,
    message: String,
    fix: Option<String>,
}

impl Status {
    fn finding(self, name: &str, message: impl ToString) -> Finding {
        Finding {
            name: name.to_owned(),
            status: self,
            message: message.to_string(),
            fix: None,
        }
    }
}

impl Finding {
    fn fix(self, fix: impl Into<String>) -> Self {
        let fix = Some(fix.into());
        Self { fix, ..self }
    }
}

/// Shows each finding as it comes, since some take a while.
struct Report {
    json: bool,
    secrets: Vec<String>,
    findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> Result<(), Failure> {
        for mut finding in findings {
            // A server or an extension may quote a key in its error.
            for secret in &self.secrets {
                finding.message = finding.message.replace(secret, "[key]");
            }
            if !self.json {
                terminal::print(&show(&finding))?;
            }
            self.findings.push(finding);
        }
        Ok(())
    }
}

fn show(finding: &Finding) -> String {
    let (style, word) = match finding.status {
        Status::Ok => (Style::GREEN, "ok     "),
        Status::Skipped => (Style::DIM, "skipped"),
        Status::Warning => (Style::YELLOW, "warning"),
        Status::Error => (Style::RED, "error  "),
    };
    let word = style.paint_if(terminal::takes_colour(&std::io::stdout()), word);
    let text = one_line(&format!("{}: {}", finding.name, finding.message), 4000);
    let fix = finding.fix.iter();
    let fix: String = fix
        .map(|fix| format!("         → {}\n", one_line(fix, 4000)))
        .collect();
    format!("{word}  {text}\n{fix}")
}

pub async fn run(common: &Common, args: &Args) -> Result<Exit, Failure> {
    Interrupt::listen()?
        .or_cancel(run_checks(common, args))
        .await?
}

async fn run_checks(common: &Common, args: &Args) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    let (config, findings) = settings::config(&setup);
    let keys = models::keys_that_are_set(config.as_ref());
    let mut report = Report {
        json: common.json,
        secrets: models::secrets(&keys),
        findings: Vec::new(),
    };
    report.add(findings)?;
    report.add(settings::projects(common, &setup, config.as_ref()))?;
    report.add(models::keys(&keys))?;
    if let Some(config) = &config {
        report.add(models::presets(config, args.offline).await)?;
        report.add(settings::extensions(&setup).await)?;
        #[cfg(feature = "mcp")]
        report.add(mcp::servers(config, args.offline).await)?;
        let store = system::store(config, &setup).await;
        let is_usable = store.status != Status::Error;
        report.add([store])?;
        if is_usable {
            report.add(damage::sessions(config).await)?;
        }
        report.add([system::sandbox(config)])?;
        report.add(temporal::connection(config, args.offline).await)?;
    } else {
        let names = ["models", "extensions", "store"];
        report.add(names.map(|name| Status::Skipped.finding(name, "this needs the config")))?;
    }
    report.add([system::confinement(), system::shell().await])?;
    let count = |status| {
        report
            .findings
            .iter()
            .filter(|f| f.status == status)
            .count()
    };
    let errors = count(Status::Error);
    let warnings = count(Status::Warning);
    let totals = match errors + warnings {
        0 => "\nNothing is wrong.".to_owned(),
        _ => format!("\nErrors: {errors}. Warnings: {warnings}."),
    };
    common.print(&serde_json::json!(report.findings), &totals)?;
    Ok(if errors == 0 {
        Exit::Done
    } else {
        Exit::Failed
    })
}
