//! How the `tenon` program sets this up.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_core::{AgentBuilder, BoxError};
use tenon_kit::bundled::{Context, Description, Plugin, ProjectFile, SeenFile, Unapplied};

use crate::{CommandHooks, HookFile, formats, handler::Dialect};

const SETTINGS: [&str; 3] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
];
const CODEX_CONFIG: &str = ".codex/config.toml";
const WITH_FRONT_MATTER: [&str; 5] = [
    ".tenon/skills/*/SKILL.md",
    ".agents/skills/*/SKILL.md",
    ".claude/skills/*/SKILL.md",
    ".claude/commands/**/*.md",
    ".claude/agents/**/*.md",
];

/// Hooks come from trusted projects and the machine's managed settings, and with `user = true` from
/// the user's own settings. Those of the user's skills and agents come with them.
pub fn description() -> Description {
    let files = SETTINGS.map(settings_file).into_iter();
    let files = files.chain([codex_config()]);
    let files = files.chain(WITH_FRONT_MATTER.map(markdown_file));
    let description = Description::new("command-hooks", "Runs Claude Code's and Codex's hooks");
    files
        .fold(description, Description::project_file)
        .reads(Plugin::HOOKS)
        .unapplied(|context| Ok([users_hooks_that_are_off(context)?, of_plugins(context)].concat()))
        .unapplied_for_doctor(front_matter_that_is_not_run)
        .adds(add)
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    let mut files = Vec::new();
    for seen in context.seen_files() {
        files.push(placed(context, seen)?);
    }
    for plugin in context.plugins() {
        files.extend(HookFile::of_plugin(plugin)?);
    }
    let has_files = !files.is_empty();
    let program = context.program();
    let mut hooks = CommandHooks::new(files)
        .hide_env(&context.guarded().variables)
        .explaining_refusals()
        .in_replay(program.replays_commands)
        .transcripts_on_disk(program.saves);
    if has_files {
        hooks = hooks.env(context.command_variables());
    }
    Ok(agent.with(hooks))
}

/// The file's hooks, in the project that the program found it in.
fn placed(context: &dyn Context, seen: &SeenFile) -> Result<HookFile, BoxError> {
    // A skill with wrong hooks is refused when it is used, and stops nothing else.
    let mut file = match HookFile::parse(&seen.path, &seen.bytes) {
        Err(error) if is_markdown(&seen.path) => HookFile::unreadable(&error),
        parsed => parsed?,
    };
    let roots = context.project_roots();
    let root = roots.iter().rfind(|root| {
        Some(&root.applies_at) == seen.project.as_ref() && seen.path.starts_with(&root.path)
    });
    let root = root.map(|root| &root.path).or(seen.project.as_ref());
    file.set_project(root.map(PathBuf::as_path));
    file.withhold(&seen.unpinned_scripts);
    if let Some((root, worktree)) = root.zip(seen.project.as_ref()).filter(|(a, b)| a != b) {
        file.move_to_worktree(root, worktree);
    }
    Ok(file)
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}

fn settings_file(name: &'static str) -> ProjectFile {
    ProjectFile {
        check: |path, bytes| Ok(HookFile::parse(path, bytes)?.warnings().to_vec()),
        scripts: |path, bytes, root| {
            HookFile::parse(path, bytes).map_or(Vec::new(), |file| file.scripts(root))
        },
        is_irrelevant: Some(has_no_hooks),
        pinned_part: Some(without_permissions),
        keys: &["hooks", "disableAllHooks"],
        user_key: Some("user"),
        ..ProjectFile::new(name)
    }
}

/// Codex keeps its model and much else in the same file, so only the hooks are pinned.
fn codex_config() -> ProjectFile {
    ProjectFile {
        is_irrelevant: Some(|path, bytes| {
            let text = tenon_text::decode(bytes);
            text.is_ok_and(|text| !text.contains("hooks")) || has_no_hooks(path, bytes)
        }),
        pinned_part: Some(|bytes| hooks_alone(bytes, formats::from_toml)),
        keys: &["hooks"],
        ..settings_file(CODEX_CONFIG)
    }
}

/// The text of a skill needs no trust, so only its hooks are pinned.
fn markdown_file(name: &'static str) -> ProjectFile {
    ProjectFile {
        check: |_, _| Ok(Vec::new()),
        is_irrelevant: Some(|path, bytes| {
            tenon_text::decode(bytes).is_err() || has_no_hooks(path, bytes)
        }),
        pinned_part: Some(|bytes| hooks_alone(bytes, formats::from_front_matter)),
        keys: &[],
        user_key: None,
        reads_all_copies: true,
        ..settings_file(name)
    }
}

fn has_no_hooks(path: &Path, bytes: &[u8]) -> bool {
    let file = HookFile::parse(path, bytes);
    file.is_ok_and(|file| file.is_empty() && file.warnings().is_empty())
}

/// Other agents keep adding to `permissions` in their settings, which is pinned apart.
fn without_permissions(bytes: &[u8]) -> Vec<u8> {
    let Ok(Value::Object(mut settings)) = serde_json::from_slice(bytes) else {
        return bytes.to_vec();
    };
    settings.shift_remove("permissions");
    Value::Object(settings).to_string().into_bytes()
}

fn hooks_alone(bytes: &[u8], to_json: fn(&str) -> Result<String, formats::Problem>) -> Vec<u8> {
    let text = tenon_text::decode(bytes).ok();
    match text.and_then(|text| to_json(&tenon_text::unix_lines(&text)).ok()) {
        // Line breaks only say where the hooks are in the file.
        Some(json) => json.replace('\n', "").into_bytes(),
        None => bytes.to_vec(),
    }
}

fn users_hooks_that_are_off(context: &dyn Context) -> Result<Vec<Unapplied>, BoxError> {
    let choice = context.table().get("user").and_then(Value::as_bool);
    if choice == Some(true) {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    let names = SETTINGS.into_iter().chain([CODEX_CONFIG]);
    for path in names.filter_map(|name| context.program().user_path(name)) {
        let bytes = tenon_text::read_bytes(&path, tenon_text::LARGEST_WRITTEN).unwrap_or_default();
        let has_guards = match HookFile::parse(&path, &bytes) {
            Ok(file) if file.is_empty() && file.warnings().is_empty() => continue,
            Ok(file) => file.has_guards(),
            Err(_) => String::from_utf8_lossy(&bytes).contains("PreToolUse"),
        };
        let why = match choice {
            None => {
                "your own hooks run only with `user = true` in [ext.command-hooks]. To leave them off without this message, set `user = false`"
            }
            Some(_) => "[ext.command-hooks] has `user = false`",
        };
        let mut unapplied = Unapplied::new(path, why).key("hooks");
        unapplied.is_guard = has_guards && choice.is_none();
        found.push(unapplied);
    }
    Ok(found)
}

/// The hooks of plugins that are not run. Any may be a guard.
fn of_plugins(context: &dyn Context) -> Vec<Unapplied> {
    let mut found = Vec::new();
    for (path, bytes) in context.plugins().iter().flat_map(|it| &it.hooks) {
        let file = HookFile::parse_as(path, bytes, Dialect::Claude);
        for why in file.iter().flat_map(HookFile::warnings) {
            let mut unapplied = Unapplied::new(path, why);
            unapplied.is_guard = String::from_utf8_lossy(bytes).contains("PreToolUse");
            found.push(unapplied);
        }
    }
    found
}

/// A session is told the same when it uses the skill or the agent.
fn front_matter_that_is_not_run(context: &dyn Context) -> Result<Vec<Unapplied>, BoxError> {
    let mut found = Vec::new();
    for seen in context
        .seen_files()
        .iter()
        .filter(|it| is_markdown(&it.path))
    {
        let problems = match HookFile::parse(&seen.path, &seen.bytes) {
            Ok(file) => file.warnings().to_vec(),
            Err(error) => vec![error.to_string()],
        };
        let unapplied = |why| Unapplied::new(&seen.path, why).key("hooks");
        found.extend(problems.into_iter().map(unapplied));
    }
    Ok(found)
}
