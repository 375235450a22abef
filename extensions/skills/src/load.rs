//! What the model is given of a skill and of its files.

use std::{
    io,
    path::{Path, PathBuf},
};

use tenon_core::{BoxError, Run};
use tenon_kit::{markdown::is_inside, resolve_path};
use tokio::task::spawn_blocking;

use crate::{
    Library, NAME, Scope, Skill, active, built_in,
    expand::Template,
    files,
    library::hidden_by,
    skill::{SKILL_FILE, read_whole},
    tools::READ,
};

const MOST_LISTED: usize = 100;
const LARGEST_FILE: u64 = 16 << 20;
/// Under the usual budget for a result, so that a page is not cut again.
const PAGE_BYTES: usize = 40_000;

/// Escapes `</skill…`, so that `text` cannot close the tags that it is put between.
pub(crate) fn escape_closing_tags(text: &str) -> String {
    let mut pieces = text.split("</");
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let start = piece.trim_start().get(..5);
        let closes = start.is_some_and(|start| start.eq_ignore_ascii_case("skill"));
        safe.extend([if closes { "<\\/" } else { "</" }, piece]);
    }
    safe
}

/// Its instructions as they are on disk now, expanded. Its front matter takes effect.
async fn instructions(
    library: &Library,
    skill: &Skill,
    arguments: Option<&str>,
    run: &Run,
) -> Result<String, BoxError> {
    if skill.scope == Scope::Bundled {
        return Ok(built_in::instructions(arguments));
    }
    let own = skill.clone();
    let whole = spawn_blocking(move || read_whole(&own.path, &own.file)).await??;
    let document = tenon_front_matter::parse(&whole);
    library.mark_source(&[skill], run);
    active::begin(skill, &document, &library.presets, run)?;
    active::start_hooks(skill, &document, run).await?;
    let no_commands = match document.text("shell") {
        _ if library.forbids_shell => Some("settings forbid commands in skills"),
        Some(shell) if shell != "bash" => Some("it is not written for bash"),
        _ => None,
    };
    let template = Template {
        skill,
        text: document.body.trim_start_matches('\n').trim_end(),
        names: document.words("arguments").unwrap_or_default(),
        no_commands,
    };
    let body = template.expand(arguments, run).await?;
    Ok(match document.text("compatibility") {
        Some(needs) => format!("Compatibility: {needs}\n\n{body}"),
        None => body,
    })
}

/// The instructions, the folder and the names of the files.
pub(crate) async fn skill(
    library: &Library,
    skill: &Skill,
    arguments: Option<&str>,
    run: &Run,
) -> Result<String, BoxError> {
    let name = &skill.name;
    let instructions = instructions(library, skill, arguments, run).await;
    let instructions = instructions.map_err(|why| format!("cannot load `{name}`: {why}"))?;
    let instructions = escape_closing_tags(&instructions);
    if !skill.has_folder() {
        return Ok(format!("<skill name=\"{name}\">\n{instructions}\n</skill>"));
    }
    let folder = skill.folder.to_string_lossy();
    let mut text = format!(
        "<skill name=\"{name}\">\n{instructions}\n\nThis skill's folder: {}\n",
        escape_closing_tags(&tenon_text::printable(&folder))
    );
    let files = names(skill, &skill.folder, run).await?;
    if !files.is_empty() {
        text += &format!(
            "Its paths start there. Read a file with {READ}; run a script by its full path.\n\
             <skill_files>\n{files}</skill_files>\n"
        );
    }
    Ok(text + "</skill>")
}

/// The files under `start` that may be shown, one to a line.
async fn names(skill: &Skill, start: &Path, run: &Run) -> Result<String, BoxError> {
    let folder = skill.folder.clone();
    let start = start.to_owned();
    let list = move || files::list(&folder, &start, MOST_LISTED);
    let (files, has_more) = spawn_blocking(list).await?;
    let mut lines = String::new();
    for file in files
        .iter()
        .filter(|file| !file.name.eq_ignore_ascii_case(SKILL_FILE))
    {
        let found = unresolved_path(skill, &file.name);
        if hidden_by(run, NAME, &found, &file.real).await?.is_none() {
            lines += &escape_closing_tags(&tenon_text::printable(&file.name).replace('\n', "\\n"));
            lines.push('\n');
        }
    }
    if has_more {
        lines += &format!("[There are more. {READ} lists a folder that it is given.]\n");
    }
    Ok(lines)
}

fn unresolved_path(skill: &Skill, path: &str) -> PathBuf {
    skill.path.parent().unwrap_or(&skill.folder).join(path)
}

/// Where `path` really leads. The error is the same whether or not anything is there.
pub(crate) fn locate(skill: &Skill, path: &str) -> Result<PathBuf, String> {
    if skill.is_command {
        return Err(format!("`{}` is a command, and has no files", skill.name));
    }
    if !skill.has_folder() {
        return Err(format!("`{}` has no files", skill.name));
    }
    let real = resolve_path(&skill.folder, Path::new(path));
    if real == resolve_path(&skill.folder, &skill.path) {
        return Ok(skill.file.clone());
    }
    if is_inside(&skill.folder, &real) {
        Ok(real)
    } else {
        Err(format!(
            "`{}` leads outside the files of the skill `{}`",
            tenon_text::one_line(path, 200),
            skill.name
        ))
    }
}

/// A page of a text file from line `first` on, or the files in a folder.
pub(crate) async fn file(
    skill: &Skill,
    path: &str,
    first: usize,
    run: &Run,
) -> Result<String, BoxError> {
    let real = locate(skill, path)?;
    let cannot = |why: String| format!("cannot read `{}`: {why}", tenon_text::one_line(path, 200));
    if let Some(guard) = hidden_by(run, READ, &unresolved_path(skill, path), &real).await? {
        return Err(cannot(format!("`{guard}` does not let it be read")).into());
    }
    if real.is_dir() {
        let files = names(skill, &real, run).await?;
        return Ok(format!("<skill_files>\n{files}</skill_files>"));
    }
    let place = real.display().to_string();
    let text = spawn_blocking(move || files::text(&real, LARGEST_FILE)).await?;
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "the skill has no such file; the path `.` lists them".into(),
        io::ErrorKind::InvalidData => {
            format!("it is not UTF-8 or UTF-16 text. Other tools find it at {place}")
        }
        _ => error.to_string(),
    });
    Ok(text.and_then(|text| page(&text, first)).map_err(cannot)?)
}

fn page(text: &str, first: usize) -> Result<String, String> {
    let lines = text.split_inclusive('\n');
    let count = lines.clone().count();
    if count == 0 {
        return Ok("[The file is empty.]".into());
    }
    if first > count {
        return Err(format!("it has only {count} lines"));
    }
    let mut page = String::new();
    for (line, number) in lines.zip(1..).skip(first.saturating_sub(1)) {
        if !page.is_empty() && page.len() + line.len() > PAGE_BYTES {
            page += &format!("[The file has {count} lines. For more, give offset {number}.]");
            break;
        }
        page += line;
    }
    Ok(page)
}
