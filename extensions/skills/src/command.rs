//! A file of `.claude/commands`, which is a skill with no folder of its own.

use std::path::{Path, PathBuf};

use tenon_kit::markdown::files_in;

use crate::{
    Listing, Skill, Skipped,
    skill::{as_one_word, read_whole},
    sources::Source,
};

/// Of a description that is taken from the text.
const LONGEST_FIRST_LINE: usize = 100;

/// Adds the commands under the source's folder. One in a subfolder is named `FOLDER:NAME`.
pub(crate) fn scan(source: &Source, presets: &[String], to: &mut Listing) {
    for found in files_in(&source.folder, &|real| source.may_lead_to(real)) {
        let inside = found
            .path
            .strip_prefix(&source.folder)
            .unwrap_or(&found.path);
        // A plugin may name a single file.
        let is_source = inside.as_os_str().is_empty();
        let own_name = found.path.file_name().filter(|_| is_source);
        let inside = own_name.map_or(inside, Path::new).with_extension("");
        let parts = inside
            .iter()
            .map(|part| as_one_word(&part.to_string_lossy()));
        let name = parts.collect::<Vec<_>>().join(":");
        let read = |file| read(source, &name, &found.path, file, presets);
        match found.real.and_then(read) {
            Ok(command) => to.skills.push(command),
            Err(why) => to.skipped.push(Skipped {
                name,
                ..Skipped::fault(&found.path, why)
            }),
        }
    }
}

fn read(
    source: &Source,
    name: &str,
    path: &Path,
    file: PathBuf,
    presets: &[String],
) -> Result<Skill, String> {
    if name.is_empty() || name.ends_with(':') {
        return Err("its name has no letter or digit".into());
    }
    let whole = read_whole(path, &file)?;
    let document = tenon_front_matter::parse(&whole);
    let mut lines = document
        .body
        .lines()
        .map(|line| line.trim_start_matches('#').trim());
    let first_line = lines.find(|line| !line.is_empty());
    let described = document.text("description");
    let first_line = first_line.map(|line| tenon_text::one_line(line, LONGEST_FIRST_LINE));
    let description = described.clone().or(first_line).ok_or("it is empty")?;
    let folder = file.parent().unwrap_or(&file).to_owned();
    let mut command = Skill::new(source, path, file, folder, &description, &document, presets);
    command.name = name.to_owned();
    // A first line does not tell the model when to use it.
    command.model_invocable &= described.is_some();
    Ok(command)
}
