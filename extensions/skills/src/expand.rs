//! A skill's text with its arguments, its commands' output and the files that it mentions.
//!
//! Commands and files are found in the text as it was written, so nothing in an argument or in a
//! command's output is expanded. Each is a call like the model's own, and passes the same gates.

use std::path::{Path, PathBuf};

use serde_json::json;
use tenon_core::{BoxError, CallStatus, Run};
use tenon_kit::markdown::{Kind, Piece, longest_name, mentions, pieces};

use crate::{
    Skill,
    arguments::{Target, Values, check_size, is_script},
};

const SHELL: &str = "bash";
const READER: &str = "read_file";
const MOST_COMMANDS: usize = 50;
const LONGEST_COMMAND: usize = 16 << 10;
const MOST_FILES: usize = 20;
/// Each is looked for on disk under several names.
const MOST_MENTIONS: usize = 200;

/// What a skill's file says, as it is on disk now.
pub(crate) struct Template<'a> {
    pub skill: &'a Skill,
    pub text: &'a str,
    /// Its `arguments`.
    pub names: Vec<String>,
    /// Why its commands are not run.
    pub no_commands: Option<&'static str>,
}

impl Template<'_> {
    pub async fn expand(self, arguments: Option<&str>, run: &Run) -> Result<String, BoxError> {
        let pieces = pieces(self.text);
        let values = Values::new(arguments, self.names.clone(), self.variables(run), &pieces);
        let mut text = String::new();
        let mut commands = 0;
        let mut before = "";
        for piece in &pieces {
            match command(before, piece) {
                None => text += &values.fill(piece.text, Target::Prompt)?,
                Some(command) => {
                    if piece.kind == Kind::Span {
                        text.pop();
                    }
                    commands += 1;
                    text += &self.output(command, commands, &values, run).await?;
                    if piece.kind == Kind::Block {
                        text.push('\n');
                    }
                }
            }
            check_size(&text)?;
            before = piece.text;
        }
        for path in self.files(&pieces, &values, run)? {
            text += &attached(&path, run).await?;
        }
        Ok(text)
    }

    fn project<'a>(&'a self, run: &'a Run) -> &'a Path {
        let repository = run.folder().ancestors().find(|at| at.join(".git").exists());
        let project = self.skill.project.as_deref().or(repository);
        project.unwrap_or(run.folder())
    }

    fn variables(&self, run: &Run) -> Vec<(&'static str, String)> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let folder = &self.skill.folder;
        let mut variables = vec![
            ("CLAUDE_SKILL_DIR", text(folder)),
            ("CLAUDE_PROJECT_DIR", text(self.project(run))),
            ("CLAUDE_SESSION_ID", run.session().to_owned()),
        ];
        let plugin = self.skill.plugin_folder();
        variables.extend(plugin.map(|root| ("CLAUDE_PLUGIN_ROOT", text(root))));
        variables
    }

    /// What stands in the place of the `number`th command.
    async fn output(
        &self,
        command: &str,
        number: usize,
        values: &Values,
        run: &Run,
    ) -> Result<String, BoxError> {
        let shown = tenon_text::one_line(command, 200);
        let not_run = |why: &str| {
            let error = format!("/{} did not run `{shown}`: {why}", self.skill.name);
            run.report_failure("expansion", error, "the model is told", "");
            Ok(format!("[`{shown}` was not run: {why}]"))
        };
        if let Some(why) = self.no_commands {
            return not_run(why);
        }
        if number > MOST_COMMANDS || command.len() > LONGEST_COMMAND {
            return not_run("there are too many commands, or it is too long");
        }
        if !is_offered(SHELL, run).await? {
            return not_run("this agent has no shell");
        }
        let line = match values.fill(command, Target::Shell) {
            Ok(line) => line,
            Err(why) => return not_run(&why),
        };
        let result = run.call_tool(SHELL, json!({ "command": line })).await?;
        let output = result.content.text();
        match result.status {
            CallStatus::Ran | CallStatus::Withheld => Ok(output.trim_end().to_owned()),
            _ => not_run(&output),
        }
    }

    /// The files that the text mentions with `@`. An argument may be a part of the name.
    fn files(
        &self,
        pieces: &[Piece<'_>],
        values: &Values,
        run: &Run,
    ) -> Result<Vec<PathBuf>, String> {
        let folders = [run.folder(), self.project(run), &self.skill.folder];
        let locate = |name: &str| {
            let mut paths = folders.iter().map(|folder| folder.join(name));
            paths.find(|path| path.is_file())
        };
        let mut files = Vec::new();
        let prose = pieces.iter().filter(|piece| piece.kind == Kind::Prose);
        for mention in prose
            .flat_map(|piece| mentions(piece.text))
            .take(MOST_MENTIONS)
        {
            let mention = values.fill(&mention, Target::Prompt)?;
            let mention = &mention[..mention.floor_char_boundary(4096)];
            let file = longest_name(mention, |name| locate(name).is_some()).and_then(locate);
            files.extend(file.filter(|file| !files.contains(file)));
            if files.len() == MOST_FILES {
                break;
            }
        }
        Ok(files)
    }
}

/// The command in `piece`: a block that is fenced with ```` ```! ````, or a span after a `!` that
/// begins a word.
fn command<'a>(before: &str, piece: &Piece<'a>) -> Option<&'a str> {
    if is_script(piece) {
        let (_, lines) = piece.text.trim_end().split_once('\n')?;
        let (lines, fence) = lines.rsplit_once('\n')?;
        return fence.trim_start().starts_with("```").then_some(lines);
    }
    let previous = before.strip_suffix('!')?.chars().next_back();
    // Chinese text has no space after its punctuation.
    let begins_word = previous.is_none_or(|c| c.is_whitespace() || c == '：');
    let inside = piece.text.strip_prefix('`')?.strip_suffix('`')?;
    (piece.kind == Kind::Span && begins_word && !inside.starts_with('`')).then_some(inside)
}

/// A nested call could reach a tool that a sub-agent was not given.
async fn is_offered(tool: &str, run: &Run) -> Result<bool, BoxError> {
    let offered = run.tools().await?;
    Ok(offered
        .iter()
        .any(|spec| run.real_tool_name(&spec.name) == tool))
}

async fn attached(path: &Path, run: &Run) -> Result<String, BoxError> {
    let path = path
        .strip_prefix(run.folder())
        .unwrap_or(path)
        .to_string_lossy();
    if !is_offered(READER, run).await? {
        return Ok(format!(
            "\n\n[{path} is not attached: this agent cannot read files.]"
        ));
    }
    let result = run.call_tool(READER, json!({ "path": path })).await?;
    let text = result.content.text();
    Ok(if result.is_error {
        format!("\n\n[{path} is not attached. {text}]")
    } else {
        format!("\n\n<file path={path:?}>\n{}\n</file>", text.trim_end())
    })
}
