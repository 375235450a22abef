//! `tenon ext test`.

mod compare;
mod file;
mod keys;
mod play;

use std::path::Path;

use file::{Case, CaseFile, key_of};
use play::{Mismatch, Player};
use serde::Serialize;
use serde_json::Value;
use tenon_agent::setup::{Found, Owner, Setup};

use super::{bench::Bench, places, target};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    launch,
    terminal::{self, Style, line},
};

const LONGEST_LINE: usize = 2000;

#[derive(Serialize)]
struct Tested {
    extension: String,
    name: String,
    file: String,
    line: usize,
    ok: bool,
    #[serde(flatten)]
    mismatch: Option<Mismatch>,
}

struct Runner<'a> {
    setup: &'a Setup,
    json: bool,
    tested: Vec<Tested>,
}

pub async fn run(common: &Common, setup: &Setup, target: Option<&Path>) -> Result<Exit, Failure> {
    let extensions = target::resolve(common, setup, target)?;
    let mut runner = Runner {
        setup,
        json: common.json,
        tested: Vec::new(),
    };
    let mut broken = None;
    for found in &extensions {
        if let Err(failure) = runner.extension(found).await {
            broken = Some(failure.report());
        }
    }
    let failed = runner.tested.iter().filter(|case| !case.ok).count();
    let passed = runner.tested.len() - failed;
    if common.json {
        terminal::print_json(&runner.tested)?;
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

impl Runner<'_> {
    async fn extension(&mut self, found: &Found) -> Result<(), Failure> {
        let path = places::cases_of(&found.path);
        let file = places::is_there(&path).then(|| CaseFile::read(&path));
        let Some(file) = file.transpose()?.filter(|file| !file.cases.case.is_empty()) else {
            let name = &found.name;
            let path = path.display();
            terminal::warn(format!("`{name}` has no cases: they go in {path}"));
            return Ok(());
        };
        let mut extensions = Vec::new();
        for other in &file.cases.with {
            let other = target::whole(&path.with_file_name(other))?;
            extensions.push(target::read(&other, Owner::Project)?);
        }
        extensions.push(found.clone());
        for (index, case) in file.cases.case.iter().enumerate() {
            let mismatch = self
                .case(&extensions, &found.name, &file, index, case)
                .await?;
            let step = mismatch.iter().flat_map(|mismatch| mismatch.step.clone());
            let key: Vec<_> = key_of(index).into_iter().chain(step).collect();
            let tested = Tested {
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
                terminal::print(&show(&tested))?;
            }
            self.tested.push(tested);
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
        let mut bench = Bench::new(self.setup)?;
        extensions
            .iter()
            .for_each(|found| bench.configure(&found.name, Default::default()));
        let mut config = file.cases.config.clone();
        config.extend(case.config.clone().unwrap_or_default());
        let mut settings_key = case.config.as_ref().map_or(Vec::new(), |_| key_of(index));
        settings_key.push("config".into());
        let has_settings = !config.is_empty();
        bench.configure(name, config);
        let agent = bench.build(extensions).await.map_err(|failure| {
            let path = file.path.display();
            let line = file.line_of(&settings_key);
            if has_settings {
                Failure::usage(format!("{path}:{line}: with this config: {failure}"))
            } else {
                failure
            }
        })?;
        let mut player = Player::new(&agent, name);
        let played = player.play(&file.cases, case, bench.work.path());
        let played = launch::then_unload(&agent, played).await;
        played.map_err(|error| file.locate(&error.under(key_of(index))))
    }
}

fn show(case: &Tested) -> String {
    let colour = terminal::takes_colour(&std::io::stdout());
    let title = line(&format!("{}: {}", case.extension, case.name), LONGEST_LINE);
    let Some(mismatch) = &case.mismatch else {
        return format!("{}    {title}\n", Style::Good.paint_if(colour, "ok"));
    };
    let mut lines = vec![format!("{}:{}", case.file, case.line)];
    lines.extend(mismatch.why.iter().map(|why| line(why, LONGEST_LINE)));
    for difference in &mismatch.differences {
        let shown = |value: &Value| match value {
            Value::Null => "nothing".to_owned(),
            value => value.to_string(),
        };
        lines.push(difference.key.clone());
        lines.push(format!("  expected: {}", shown(&difference.expected)));
        lines.push(format!("  actual:   {}", shown(&difference.actual)));
    }
    let heading = format!("{}  {title}\n", Style::Bad.paint_if(colour, "FAIL"));
    let indented = |text: &String| format!("      {}\n", tenon_text::printable(text));
    heading + &lines.iter().map(indented).collect::<String>()
}
