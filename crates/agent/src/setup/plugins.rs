//! The Claude Code plugins among the extensions that were found.

use tenon_kit::bundled::{Plugin, Unapplied};

use super::{Config, Found, Owner, SetupError, other_agents::survey::Survey};

impl Found {
    /// Whether it is a Claude Code plugin.
    pub fn is_plugin(&self) -> bool {
        let has = |name: &str| self.path.join(name).symlink_metadata().is_ok();
        has(Plugin::MANIFEST) && !has(super::discover::MANIFEST)
    }
}

impl Config {
    pub(super) fn plugin(&self, found: &Found) -> Result<Plugin, SetupError> {
        let mut plugin = Plugin::read(&found.path).map_err(SetupError::from_display)?;
        plugin.data = self.data_folder(found);
        if found.owner == Owner::Project {
            let holds_it = |root: &&std::path::Path| found.path.starts_with(root);
            let mut roots = self.projects.iter().map(|project| project.root());
            let root = roots.rfind(holds_it).unwrap_or(&self.setup.folder);
            plugin.project = Some(root.to_owned());
        }
        Ok(plugin)
    }

    /// Those that are on. One that cannot be read is left out here, and stops the build in its turn.
    pub(super) fn plugins_among(&self, extensions: &[Found]) -> Vec<Plugin> {
        let on = extensions.iter().filter(|it| !self.is_disabled(&it.name));
        let plugins = on.filter(|it| it.is_plugin());
        plugins.flat_map(|it| self.plugin(it)).collect()
    }

    pub(super) fn plugins(&self) -> &[Plugin] {
        self.plugins.get_or_init(|| self.plugins_among(&self.found))
    }

    pub(super) fn unapplied_of_plugins(&self, survey: &Survey) -> Vec<Unapplied> {
        let mut all = Vec::new();
        for plugin in self.plugins() {
            all.extend(plugin.unapplied.iter().cloned());
            if !survey.is_read(Plugin::HOOKS) {
                let why = "no extension that runs hooks is on";
                let files = plugin.hooks.iter();
                all.extend(files.map(|(path, _)| Unapplied::new(path, why).guard()));
            }
        }
        all
    }
}
