//! One skill, from its `SKILL.md`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use tenon_front_matter::Document;

use crate::{IgnoredKey, files, keys, sources::Source};

pub(crate) const SKILL_FILE: &str = "SKILL.md";
const LARGEST_FILE: u64 = 1 << 20;
const NOT_UNICODE: &str = "its path is not valid Unicode";
/// The specification's limits, in characters.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;

/// Whose a skill is. Of two with one name, the earlier in this order is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// From the organisation's folder.
    Organisation,
    /// From the run's folder, or one above it in its repository.
    Project,
    /// From one of the configured `paths`.
    Configured,
    /// From one of the user's folders.
    User,
    /// Part of the program.
    Bundled,
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Organisation => "organisation",
            Self::Project => "project",
            Self::Configured => "configured",
            Self::User => "user",
            Self::Bundled => "bundled",
        })
    }
}

/// A skill that can be used.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Skill {
    /// What `load_skill` and `/NAME` take.
    pub name: String,
    /// What it is for, on one line.
    pub description: String,
    /// Whose it is.
    pub scope: Scope,
    /// Whether it is a file of `.claude/commands`, which has no files of its own.
    pub is_command: bool,
    /// Its `SKILL.md`, or the command's file, as it was found.
    pub path: PathBuf,
    /// Where its folder really is.
    pub folder: PathBuf,
    /// Whether the model is told of it.
    pub model_invocable: bool,
    /// Whether `/NAME` loads it.
    pub user_invocable: bool,
    /// Where it departs from the specification.
    pub warnings: Vec<String>,
    /// The keys of its front matter that have no effect.
    pub ignored: Vec<IgnoredKey>,
    /// The project's folder that it belongs to.
    #[serde(skip)]
    pub(crate) project: Option<PathBuf>,
    /// Where `path` really leads.
    #[serde(skip)]
    pub(crate) file: PathBuf,
    #[serde(skip)]
    pub(crate) argument_hint: Option<String>,
    /// Loading it brings hooks or disallows tools.
    #[serde(skip)]
    pub(crate) has_guards: bool,
}

/// A skill, or a folder of them, that is not used.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The skill's name, or else its folder's.
    pub name: String,
    /// The file or folder.
    pub path: String,
    /// Why it is not used.
    pub reason: String,
    /// Something needs mending, as opposed to a setting or another skill taking its place.
    pub is_fault: bool,
}

impl Skipped {
    pub(crate) fn fault(path: &Path, reason: impl ToString) -> Self {
        let is_file = path
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE));
        Self {
            name: last_name(path.parent().filter(|_| is_file).unwrap_or(path)),
            path: path.to_string_lossy().into_owned(),
            reason: reason.to_string(),
            is_fault: true,
        }
    }

    pub(crate) fn on_purpose(skill: Skill, reason: String) -> Self {
        Self {
            name: skill.name,
            path: skill.path.to_string_lossy().into_owned(),
            reason,
            is_fault: false,
        }
    }
}

impl Skill {
    /// `path` is the file as found; `file` and `folder` have no links in them.
    pub(crate) fn read(
        source: &Source,
        path: &Path,
        file: PathBuf,
        folder: PathBuf,
        presets: &[String],
    ) -> Result<Self, String> {
        if folder.to_str().is_none() {
            return Err(NOT_UNICODE.into());
        }
        let whole = read_whole(path, &file)?;
        let document = tenon_front_matter::parse(&whole);
        let Some(description) = document.text("description") else {
            return Err(match document.problem {
                Some(problem) => format!("it has no `description`; {problem}"),
                None => "it has no `description` in front matter between two `---` lines".into(),
            });
        };
        let mut skill = Self::new(source, path, file, folder, &description, &document, presets);
        let warnings = &mut skill.warnings;
        if !path.ends_with(SKILL_FILE) {
            warnings.push(format!("other agents look only for the name {SKILL_FILE}"));
        }
        let folder_name = last_name(path.parent().unwrap_or(path));
        skill.name = name(document.text("name"), &folder_name, warnings)?;
        if whole.lines().any(|line| has_comment(line, &description)) {
            warnings.push("` #` starts a comment; to keep it, quote the description".into());
        }
        Ok(skill)
    }

    /// What skills and commands have in common, which is all but the name.
    pub(crate) fn new(
        source: &Source,
        path: &Path,
        file: PathBuf,
        folder: PathBuf,
        description: &str,
        document: &Document<'_>,
        presets: &[String],
    ) -> Self {
        let mut warnings = Vec::from_iter(document.problem.clone());
        let when = document.text("when_to_use").unwrap_or_default();
        let description = format!("{description} {when}");
        if description.trim_end().chars().count() > LONGEST_DESCRIPTION {
            warnings.push(format!(
                "the description is over {LONGEST_DESCRIPTION} characters, and is cut there"
            ));
        }
        let is_manual = flag(document, "disable-model-invocation", false, &mut warnings);
        let user_invocable = flag(document, "user-invocable", true, &mut warnings);
        if is_manual && !user_invocable {
            warnings.push("neither the model nor the user may invoke it".into());
        }
        let hint = document.text("argument-hint");
        let argument_hint = match document.fields.get("argument-hint") {
            // YAML takes the usual `[file]` for a list.
            Some(Value::Array(_)) => hint.map(|hint| format!("[{hint}]")),
            _ => hint,
        };
        let mut guards = keys::DISALLOWED.iter().chain(&["hooks"]);
        Self {
            has_guards: guards.any(|key| document.text(key).is_some()),
            name: String::new(),
            description: tenon_text::one_line(description.trim_end(), LONGEST_DESCRIPTION),
            scope: source.scope,
            is_command: source.has_commands,
            path: path.to_owned(),
            folder,
            model_invocable: !is_manual,
            user_invocable,
            warnings,
            ignored: keys::ignored(document, presets),
            project: source.project.clone(),
            file,
            argument_hint,
        }
    }

    pub(crate) fn has_folder(&self) -> bool {
        !self.is_command && self.scope != Scope::Bundled
    }

    /// The folder of the plugin that it is part of.
    pub(crate) fn plugin_folder(&self) -> Option<&Path> {
        let mut above = self.folder.ancestors();
        above.find(|at| at.join(".claude-plugin").is_dir())
    }

    /// Where the scripts are that it may tell the model to run.
    pub(crate) fn shown_folder(&self) -> Option<&Path> {
        let own = self.has_folder().then_some(self.folder.as_path());
        self.plugin_folder()
            .filter(|it| it.parent().is_some_and(|it| it.ends_with("extensions")))
            .or(own)
    }

    /// Whether `/name` means it, if nothing has that very name. Other agents go by a skill's folder,
    /// and by a command's file alone.
    pub(crate) fn is_also_called(&self, name: &str) -> bool {
        if self.is_command || self.name.contains(':') {
            self.name.rsplit(':').next() == Some(name)
        } else {
            self.path
                .parent()
                .is_some_and(|folder| last_name(folder) == name)
        }
    }
}

/// The text of the file that was found at `path`, and really is at `file`.
pub(crate) fn read_whole(path: &Path, file: &Path) -> Result<String, String> {
    if path.to_str().is_none() || file.to_str().is_none() {
        return Err(NOT_UNICODE.into());
    }
    files::text(file, LARGEST_FILE).map_err(|error| error.to_string())
}

/// Whether `line` gives `description`, and then something that YAML drops: `Fixes bug #12`.
fn has_comment(line: &str, description: &str) -> bool {
    let value = line.strip_prefix("description:").map(str::trim_start);
    let rest = value.and_then(|value| value.strip_prefix(description));
    rest.is_some_and(|rest| rest.trim_start().starts_with('#'))
}

fn last_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// A value that is neither yes nor no counts as the opposite of `default`, since an author who
/// wanted the default would not have written the key.
fn flag(document: &Document<'_>, key: &str, default: bool, warnings: &mut Vec<String>) -> bool {
    match document
        .text(key)
        .map(|text| text.to_lowercase())
        .as_deref()
    {
        None => default,
        Some("true" | "yes" | "on" | "1") => true,
        Some("false" | "no" | "off" | "0") => false,
        Some(_) => {
            warnings.push(format!(
                "`{key}` is not true or false; taken as {}",
                !default
            ));
            !default
        }
    }
}

fn name(given: Option<String>, folder: &str, warnings: &mut Vec<String>) -> Result<String, String> {
    let candidates = [given.as_deref().unwrap_or_default(), folder].map(as_one_word);
    let name = candidates
        .into_iter()
        .find(|name| !name.is_empty())
        .ok_or("neither its `name` nor its folder's has a letter or a digit")?;
    match given {
        None => warnings.push("it has no `name`, so its folder's is used".into()),
        Some(given) if given != name => {
            let given = tenon_text::one_line(&given, 80);
            warnings.push(format!(
                "`{given}` cannot follow a slash, so `{name}` is used"
            ));
        }
        Some(_) if name != folder => warnings.push("its name is not its folder's".into()),
        Some(_) => {}
    }
    let is_plain = |c: char| c == '-' || c.is_alphanumeric() && !c.is_uppercase();
    if !name.chars().all(is_plain) || name.split('-').any(str::is_empty) {
        warnings.push("a name should be lower-case letters and digits, with single hyphens".into());
    }
    if name.chars().count() > LONGEST_NAME {
        warnings.push(format!("its name is over {LONGEST_NAME} characters"));
    }
    Ok(name)
}

/// What can be typed after a slash, and can stand in a tag or a list with no escaping.
pub(crate) fn as_one_word(name: &str) -> String {
    let is_gap = |c: char| {
        if c.is_ascii() {
            !c.is_ascii_alphanumeric() && !"-_.:+".contains(c)
        } else {
            c.is_whitespace() || tenon_text::printable(&c.to_string()).starts_with('\\')
        }
    };
    let words: Vec<_> = name.split(is_gap).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(2 * LONGEST_NAME).collect();
    if name.contains(char::is_alphanumeric) {
        name
    } else {
        String::new()
    }
}
