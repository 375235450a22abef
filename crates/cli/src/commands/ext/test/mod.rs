//! `tenon ext test`.

mod compare;
mod file;
mod keys;
mod run_case;
mod scripted;
mod stand_ins;

use std::path::Path;

use file::{Case, CaseFile, Files, key_of};
use run_case::{CaseRunner, Mismatch};
use serde::Serialize;
use serde_json::Value;
use stand_ins::StandIns;
use tenon_agent::{
    ConfigError,
    setup::{Found, Owner, Setup},
};
use tenon_text::one_line;

use super::{isolated::IsolatedSetup, locations, target};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, Style},
};

const MAX_LINE: usize = 2000;

#[derive(Serialize)]
struct CaseResult {
    extension: String,
    name: String,
    file: String,
    line: usize,
    ok: bool,
    #[serde(flatten)]
    mismatch: Option<Mismatch>,
}

struct Suite<'a> {
    setup: &'a Setup,
    json: bool,
    results: Vec<CaseResult>,
}

pub async fn run(common: &Common, setup: &Setup, target: Option<&Path>) -> Result<Exit, Failure> {
    let extensions = target::resolve(common, setup, target)?;
    let mut suite = Suite {
        setup,
        json: common.json,
        results: Vec::new(),
    };
    let mut broken = None;
    for found in &extensions {
        if let Err(failure) = suite.extension(found).await {
            broken = Some(failure.report());
        }
    }
    let failed = suite.results.iter().filter(|case| !case.ok).count();
    let passed = suite.results.len() - failed;
    if common.json {
        terminal::print_json(&suite.results)?;
    } else if passed + failed > 0 {
        terminal::print_text(&format!("{passed} passed, {failed} failed"))?;
    }
    match broken {
        Some(exit) => Ok(exit),
        None if failed > 0 => Ok(Exit::Failed),
        None if passed > 0 => Ok(Exit::Done),
        None => Err(Failure::failed(
            "there are no cases, so nothing was tested. `tenon ext new NAME` writes an example",
        )),
    }
}

impl Suite<'_> {
    async fn extension(&mut self, found: &Found) -> Result<(), Failure> {
        let path = locations::cases_file(&found.path);
        let file = locations::exists_or_is_link(&path).then(|| CaseFile::read(&path));
        let Some(file) = file.transpose()?.filter(|file| !file.cases.case.is_empty()) else {
            let name = &found.name;
            let path = path.display();
            terminal::warn(format!("`{name}` has no cases: they go in {path}"));
            return Ok(());
        };
        let mut extensions = Vec::new();
        for other in &file.cases.with {
            let other = target::absolute(&path.with_file_name(other))?;
            extensions.push(target::read(&other, Owner::Project)?);
        }
        extensions.push(found.clone());
        for (index, case) in file.cases.case.iter().enumerate() {
            let mismatch = self
                .case(&extensions, &found.name, &file, index, case)
                .await?;
            let step = mismatch.iter().flat_map(|mismatch| mismatch.step.clone());
            let key: Vec<_> = key_of(index).into_iter().chain(step).collect();
            let result = CaseResult {
                extension: found.name.clone(),
                name: case
                    .name
                    .clone()
                    .unwrap_or_else(|| format!("case {}", index + 1)),
                file: path.display().to_string(),
                line: file.line_of(&key),
                ok: mismatch.is_none(),
                mismatch,
            };
            if !self.json {
                terminal::print(&show(&result))?;
            }
            self.results.push(result);
        }
        Ok(())
    }

    async fn case(
        &self,
        extensions: &[Found],
        name: &str,
        file: &CaseFile,
        index: usize,
        case: &Case,
    ) -> Result<Option<Mismatch>, Failure> {
        let stand_ins = StandIns::default();
        let mut isolated = if case.is_scripted() {
            let stand_ins = stand_ins.clone();
            IsolatedSetup::with(self.setup, move |agent| stand_ins.add_to(agent))?
        } else {
            IsolatedSetup::new(self.setup)?
        };
        let folder = isolated.work.path().to_owned();
        write_files(&file.cases.files, &folder).map_err(|error| file.locate(&error))?;
        let written = write_files(&case.files, &folder);
        written.map_err(|error| file.locate(&error.under(key_of(index))))?;
        for found in extensions {
            isolated.configure(&found.name, Default::default());
        }
        let mut config = file.cases.config.clone();
        config.extend(case.config.clone().unwrap_or_default());
        let mut settings_key = case.config.as_ref().map_or(Vec::new(), |_| key_of(index));
        settings_key.push("config".into());
        let has_settings = !config.is_empty();
        isolated.configure(name, config);
        let agent = isolated.build(extensions).await.map_err(|failure| {
            let line = file.line_of(&settings_key);
            if has_settings {
                Failure::bad_line(&file.path, line, format!("with this config: {failure}"))
            } else {
                failure
            }
        })?;
        let outcome = async {
            if case.is_scripted() {
                return scripted::play(&agent, &stand_ins, &file.cases, case, &folder).await;
            }
            let mut runner = CaseRunner::new(&agent, name);
            runner.run(&file.cases, case, &folder).await
        };
        let outcome = launch::then_shut_down(&agent, outcome).await;
        outcome.map_err(|error| file.locate(&error.under(key_of(index))))
    }
}

fn write_files(files: &Files, folder: &Path) -> Result<(), ConfigError> {
    for (name, text) in files {
        let path = folder.join(name);
        let made = std::fs::create_dir_all(path.parent().unwrap_or(folder));
        let written = made.and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| ConfigError::new(["files", name], error.to_string()))?;
    }
    Ok(())
}

fn show(case: &CaseResult) -> String {
    let colour = terminal::takes_colour(&std::io::stdout());
    let title = one_line(&format!("{}: {}", case.extension, case.name), MAX_LINE);
    let Some(mismatch) = &case.mismatch else {
        return format!("{}    {title}\n", Style::GREEN.paint_if(colour, "ok"));
    };
    let mut lines = vec![format!("{}:{}", case.file, case.line)];
    lines.extend(mismatch.why.iter().map(|why| one_line(why, MAX_LINE)));
    for difference in &mismatch.differences {
        let shown = |value: &Value| match value {
            Value::Null => "nothing".to_owned(),
            value => value.to_string(),
        };
        lines.push(difference.key.clone());
        lines.push(format!("  expected: {}", shown(&difference.expected)));
        lines.push(format!("  actual:   {}", shown(&difference.actual)));
    }
    let heading = format!("{}  {title}\n", Style::RED.paint_if(colour, "FAIL"));
    let indented = |text: &String| format!("      {}\n", tenon_text::printable(text));
    heading + &lines.iter().map(indented).collect::<String>()
}
