//! Skills, from the project's, the user's and the organisation's folders.

use serde_json::{Map, Value};
use tenon_skills::Skills;

use super::Config;

impl Config {
    pub(super) fn skills(&self) -> Skills {
        let setup = &self.setup;
        let folders = &self.setup.folders;
        folders
            .home
            .iter()
            .fold(Skills::default(), Skills::home)
            .user_folder(folders.config.join("skills"))
            .organisation_folder(folders.organisation.join("skills"))
            .commands_from(&setup.folder)
            // `tenon trust` pins no skill, so it cannot vouch for a link that is added later.
            .trust_links(setup.trusts_all)
    }

    /// Takes each of `paths` from the file that names it.
    pub(super) fn place_skills(&self, table: Option<&mut Map<String, Value>>) {
        let base = self.merged.folder_of(&["ext", "skills", "paths"]);
        let paths = table.and_then(|table| table.get_mut("paths")?.as_array_mut());
        for path in paths.into_iter().flatten() {
            if let Some(given) = path.as_str() {
                let placed = self.setup.folders.expand(base, given.as_ref());
                *path = placed.to_string_lossy().into();
            }
        }
    }
}
