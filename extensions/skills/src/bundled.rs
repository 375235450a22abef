//! How the `tenon` program sets this up.

use serde_json::Value;
use tenon_core::{BoxError, ConfigError};
use tenon_kit::bundled::{Context, Description, Unapplied, claude_settings, settings_values};

use crate::Skills;

const NO_SHELL: &str = "disableSkillShellExecution";
const OVERRIDES: &str = "skillOverrides";

/// Skills come from the project's, the user's and the organisation's folders.
pub fn description() -> Description {
    let [shared, local] = claude_settings(&[NO_SHELL, OVERRIDES]);
    Description::new("skills", "Loads Agent Skills when a task calls for them")
        .settings::<crate::provider::Config>()
        .path("paths.*")
        .project_file(shared)
        .project_file(local)
        .reads(".claude/skills")
        .reads(".claude/commands")
        .reads(".codex/skills")
        .unapplied_for_doctor(unapplied)
        .adds(|agent, context| Ok(agent.with_context_provider(skills(context))))
}

fn skills(context: &dyn Context) -> Skills {
    let program = context.program();
    let mut skills = Skills::default();
    if let Some(home) = &program.home {
        skills = skills.home(home);
    }
    skills = skills
        .user_folder(program.config_folder.join("skills"))
        .organisation_folder(program.organisation_folder.join("skills"))
        .commands_from(&program.folder)
        .distrust_project(!context.is_folder_trusted())
        // `tenon trust` pins no skill, so it cannot vouch for a link that is added later.
        .trust_links(program.trusts_all);
    skills = skills.with(|library| library.folders.user_path = moved_folders(context));
    skills = skills.with(|library| library.folders.plugins = context.plugins().to_vec());
    skills = skills.with(|library| library.has_bundled = true);
    if context.fixed_preset().is_none() {
        skills = skills.presets(context.presets());
    }
    let forbids = |(_, value): &(_, Value)| *value != Value::Bool(false);
    if settings_values(context, NO_SHELL).iter().any(forbids) {
        skills = skills.without_shell();
    }
    for (name, state) in overrides(context) {
        skills = match state.as_str() {
            Some("off") => skills.disable(name),
            Some("user-invocable-only") => skills.keep_from_model(name),
            _ => skills,
        };
    }
    skills
}

/// The user's folders, wherever `CLAUDE_CONFIG_DIR` and `CODEX_HOME` put them.
fn moved_folders(context: &dyn Context) -> Vec<(&'static str, std::path::PathBuf)> {
    let names = crate::sources::IN_HOME.into_iter();
    let moved = names.filter_map(|name| Some((name, context.program().user_path(name)?)));
    moved.collect()
}

/// The state of each skill that settings name. A project that is not trusted can only restrict.
fn overrides(context: &dyn Context) -> serde_json::Map<String, Value> {
    let mut all = serde_json::Map::new();
    for (file, value) in settings_values(context, OVERRIDES) {
        for (name, state) in value.as_object().into_iter().flatten() {
            if file.is_trusted || state == "off" || !all.contains_key(name) {
                all.insert(name.clone(), state.clone());
            }
        }
    }
    all
}

fn unapplied(context: &dyn Context) -> Result<Vec<Unapplied>, BoxError> {
    let mut table = context.table().clone();
    table.remove("enabled");
    let mut skills = skills(context);
    skills.configure(ConfigError::parse(&Value::Object(table))?)?;
    let listing = skills.library.list_without_hooks(&context.program().folder);
    let mut all = Vec::new();
    for skill in &listing.skills {
        let ignored = skill.ignored.iter();
        all.extend(ignored.map(|it| Unapplied::new(&skill.path, &it.reason).key(&it.key)));
    }
    let skipped = listing.skipped.iter();
    all.extend(skipped.map(|skipped| Unapplied::new(&skipped.path, &skipped.reason)));
    for (file, value) in settings_values(context, OVERRIDES) {
        let states = value.as_object().into_iter().flatten();
        let is_applied = |state: &Value| {
            ["on", "off", "user-invocable-only"]
                .iter()
                .any(|it| state == it)
        };
        for (name, _) in states.filter(|(_, state)| !is_applied(state)) {
            let why = "the skill is listed with its description";
            all.push(Unapplied::new(&file.path, why).key(format!("{OVERRIDES}.{name}")));
        }
    }
    Ok(all)
}
