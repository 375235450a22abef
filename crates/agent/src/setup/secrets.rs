//! Gathers what the model must not see or write, from the presets, the store and every extension.

use std::cell::OnceCell;

use serde_json::Value;
use tenon_kit::bundled::{Description, Guarded, Role};

use super::{
    Config, Found, SetupError, config::pattern, context::ExtensionContext, load::Prepared,
    other_agents::env,
};

/// A shorter value, such as `ollama`, is a stand-in; hiding it would garble ordinary text.
const SHORTEST_SECRET: usize = 8;
/// Where the key for a collector of traces is given.
const COLLECTOR_KEYS: [&str; 2] = [
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
];

impl Config {
    /// The variables that hold credentials, set or not.
    pub fn key_variables(&self) -> Vec<String> {
        self.credentials(&[]).variables
    }

    /// The keys in `[ext.NAME]` that the extension says hold a secret. Each is a list of names, in
    /// which `*` is any name or index.
    pub fn secret_keys(&self, name: &str) -> Vec<Vec<String>> {
        let found = self.found.iter().filter(|found| found.name == name);
        let declared: Vec<_> = found
            .map(|found| Prepared::new(found).description)
            .collect();
        let descriptions = self.description(name).into_iter().chain(&declared);
        descriptions
            .flat_map(|description| &description.keys)
            .filter(|key| matches!(key.role, Role::Secret))
            .map(|key| key.pattern.split('.').map(str::to_owned).collect())
            .collect()
    }

    /// What can be told from config and variables alone. An extension's secrets count even while it
    /// is off. Scripts and processes that are not among `prepared` are looked at here.
    pub(super) fn credentials(&self, prepared: &[Prepared]) -> Guarded {
        let mut variables = self.presets.key_variables();
        variables.extend(self.store_variables());
        variables.extend(COLLECTOR_KEYS.map(String::from));
        let mut written: Vec<_> = self.presets.file_keys().collect();
        written.extend(self.store_secrets());

        let is_prepared = |found: &Found| prepared.iter().any(|it| it.found.path == found.path);
        let others: Vec<_> = self
            .found
            .iter()
            .filter(|found| !is_prepared(found) && self.has_settings(&found.name))
            .map(Prepared::new)
            .collect();
        let declared = prepared.iter().chain(&others).map(|it| &it.description);
        for description in self.setup.bundled().iter().chain(declared) {
            self.read_secrets(description, &mut variables, &mut written);
        }

        let from_variables = variables.iter().filter_map(|v| self.setup.variable(v));
        let mut credentials: Vec<_> = from_variables.chain(written).collect();
        credentials.retain(|secret| secret.len() >= SHORTEST_SECRET);
        let folders = &self.setup.folders;
        let own_folders = [&folders.config, &folders.data, &folders.organisation];
        let admin_tools = self.setup.bundled().iter().flat_map(|it| it.admin_tools);
        Guarded {
            variables,
            redacted: credentials.clone(),
            credentials,
            folders: own_folders.into_iter().cloned().collect(),
            admin_tools: admin_tools.copied().collect(),
        }
    }

    fn read_secrets(
        &self,
        description: &Description,
        variables: &mut Vec<String>,
        written: &mut Vec<String>,
    ) {
        let whole = self.get(&["ext", &description.name]);
        variables.extend((description.secret_variables)(
            whole.unwrap_or(&Value::Null),
        ));
        let Some(table) = self.keys.ext.get(&description.name) else {
            return;
        };
        for key in &description.keys {
            let list = match key.role {
                Role::SecretVariable => &mut *variables,
                Role::Secret => &mut *written,
                _ => continue,
            };
            let texts = pattern::texts(table, &key.pattern).into_iter();
            list.extend(texts.map(|(_, text)| text.to_owned()));
        }
    }

    /// The credentials, with the secrets and folders that the extensions work out.
    pub(super) fn guarded(&self, prepared: &[Prepared]) -> Result<Guarded, SetupError> {
        let known = OnceCell::from(self.credentials(prepared));
        let mut secrets = env::secrets(self.project_files.seen(env::READER));
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        let mut folders = Vec::new();
        for description in self.bundled().filter(|it| self.is_enabled(it)) {
            let context = ExtensionContext::new(self, description, &known);
            let locate = |error| context.locate(error);
            secrets.extend((description.find_secrets)(&context).map_err(locate)?);
            folders.extend((description.protected_folder)(&context).map_err(locate)?);
        }
        let mut guarded = known.into_inner().unwrap_or_default();
        guarded.redacted.splice(..0, secrets);
        guarded.folders.extend(folders);
        Ok(guarded)
    }
}
