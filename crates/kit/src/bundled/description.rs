//! What an extension says about itself.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use schemars::JsonSchema;
use serde_json::Value;
use tenon_core::{AgentBuilder, BoxError, ConfigError, schema_of};

use super::{Context, Equipment, Program, ProjectFile, Unapplied};

type Add = dyn Fn(AgentBuilder, &mut dyn Context) -> Result<AgentBuilder, BoxError> + Send + Sync;
type Query<T> = fn(&dyn Context) -> Result<T, BoxError>;
type ReadTool = fn(&Value, &Program) -> Result<Equipment, ConfigError>;
type Pins = fn(&Value, &Path) -> Vec<PathBuf>;

/// All that a program needs to list an extension, guard its secrets and make it.
///
/// A [`ConfigError`] from one of its functions has a key that starts inside the extension's table,
/// and is reported with its file and line.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Description {
    /// Its name, and that of its `[ext.NAME]` table.
    pub name: String,
    /// What it does, in one line.
    pub summary: String,
    /// Whether it is off until its table is set. A script or a process may then take its name.
    pub needs_table: bool,
    /// What an empty table lacks, in words that follow "it needs".
    pub needs_settings: Option<String>,
    /// The Cargo feature that this build lacks to use it.
    pub missing_feature: Option<&'static str>,
    /// Whether an agent has an extension of this name. If not, the agent is not given its table.
    pub is_in_agent: bool,
    /// Gives the JSON Schema of its table, from which the console makes a form.
    pub schema: Option<fn() -> Value>,
    /// The keys of its table that the program must act on.
    pub keys: Vec<Key>,
    /// The files that it reads in projects.
    pub project_files: Vec<ProjectFile>,
    /// The names of its tools that a server keeps for admins. `*` at the end is any text.
    pub admin_tools: &'static [&'static str],
    /// Other agents' files and folders that it reads by itself, by their paths from a project's root.
    pub reads: Vec<&'static str>,
    /// Gives what it sees of other agents' files and does not apply. It is asked whenever the config
    /// is read, while the extension is on.
    pub unapplied: Query<Vec<Unapplied>>,
    /// The same for what is never a guard and takes time to find. Only a full report asks it.
    pub unapplied_for_doctor: Query<Vec<Unapplied>>,
    /// The kinds of tool that it serves in agent files.
    pub tool_kinds: Vec<(&'static str, ReadTool)>,
    /// Gives, from its table, more variables that hold credentials. The table is null if unset.
    pub secret_variables: fn(&Value) -> Vec<String>,
    /// Works out more values to redact. It is asked only while the extension is on.
    pub find_secrets: Query<Vec<String>>,
    /// Gives a folder that the model must not write. It is asked only while the extension is on.
    pub protected_folder: Query<Option<PathBuf>>,
    /// Gives, from its table in a project's config and that project's root, the files to pin with
    /// the config: those that it runs, or that say where a credential goes.
    pub pins: Option<Pins>,
    /// Puts it on an agent. This is called for a disabled one too, so that the agent can list it.
    pub add: Arc<Add>,
}

/// Some keys of an extension's table, and what they hold.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Key {
    /// Names with dots between them, where `*` is any name or index: `servers.*.token`.
    pub pattern: String,
    /// What they hold.
    pub role: Role,
}

/// What a key holds. A list of texts counts as each of them.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Role {
    /// A secret.
    Secret,
    /// The name of a variable that holds a secret.
    SecretVariable,
    /// A path from the config file that sets it.
    Path,
    /// The same for the texts that the function accepts. Others, such as URLs, stay as they are.
    PathIf(fn(&str) -> bool),
    /// A path from the root of the project that sets it, or else from the working folder. One that
    /// exists only beside the config file is taken from there.
    ProjectPath,
    /// The path of an agent file, for the sub-agent that is named by the table around the key.
    AgentFile,
    /// Names of tools, which must be loaded.
    ToolNames,
    /// A table that, if the organisation sets it, no other layer can add to.
    Indivisible,
    /// A setting that only the user or the organisation may make, and no project.
    NotFromProject,
}

impl Description {
    /// An extension that is on by default, and so far adds nothing.
    pub fn new(name: &str, summary: &str) -> Self {
        Self {
            name: name.to_owned(),
            summary: summary.to_owned(),
            needs_table: false,
            needs_settings: None,
            missing_feature: None,
            is_in_agent: true,
            schema: None,
            keys: Vec::new(),
            project_files: Vec::new(),
            admin_tools: &[],
            reads: Vec::new(),
            unapplied: |_| Ok(Vec::new()),
            unapplied_for_doctor: |_| Ok(Vec::new()),
            tool_kinds: Vec::new(),
            secret_variables: |_| Vec::new(),
            find_secrets: |_| Ok(Vec::new()),
            protected_folder: |_| Ok(None),
            pins: None,
            add: Arc::new(|agent, _| Ok(agent)),
        }
    }

    /// Sets how it is [put on an agent](Self#structfield.add).
    pub fn adds(
        mut self,
        add: impl Fn(AgentBuilder, &mut dyn Context) -> Result<AgentBuilder, BoxError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.add = Arc::new(add);
        self
    }

    /// Leaves it off until its table is set.
    pub fn needs_table(mut self) -> Self {
        self.needs_table = true;
        self
    }

    /// The same, when an empty table is not enough: it needs `what`.
    pub fn needs_settings(mut self, what: &str) -> Self {
        self.needs_settings = Some(what.to_owned());
        self.needs_table()
    }

    /// It is a table that the program reads, and no part of an agent.
    pub fn outside_agent(mut self) -> Self {
        self.is_in_agent = false;
        self
    }

    /// Its table is read as a `T`, whose fields' doc comments explain them in the console's form.
    pub fn settings<T: JsonSchema>(mut self) -> Self {
        self.schema = Some(schema_of::<T>);
        self
    }

    /// Says what the keys that fit `pattern` hold.
    pub fn key(mut self, pattern: &str, role: Role) -> Self {
        let pattern = pattern.to_owned();
        self.keys.push(Key { pattern, role });
        self
    }

    /// These keys hold a secret or, if they end in `_env`, name a variable that does.
    pub fn secret(self, pattern: &str) -> Self {
        if pattern.ends_with("_env") {
            self.key(pattern, Role::SecretVariable)
        } else {
            self.key(pattern, Role::Secret)
        }
    }

    /// These keys hold a path from the config file that sets it.
    pub fn path(self, pattern: &str) -> Self {
        self.key(pattern, Role::Path)
    }

    /// Sets [`secret_variables`](Self#structfield.secret_variables).
    pub fn secret_variables(mut self, find: fn(&Value) -> Vec<String>) -> Self {
        self.secret_variables = find;
        self
    }

    /// Sets [`find_secrets`](Self#structfield.find_secrets).
    pub fn find_secrets(mut self, find: Query<Vec<String>>) -> Self {
        self.find_secrets = find;
        self
    }

    /// Sets [`protected_folder`](Self#structfield.protected_folder).
    pub fn protected_folder(mut self, find: Query<Option<PathBuf>>) -> Self {
        self.protected_folder = find;
        self
    }

    /// Sets [`pins`](Self#structfield.pins).
    pub fn pins(mut self, find: Pins) -> Self {
        self.pins = Some(find);
        self
    }

    /// It reads this file in projects.
    pub fn project_file(mut self, file: ProjectFile) -> Self {
        self.project_files.push(file);
        self
    }

    /// Sets [`admin_tools`](Self#structfield.admin_tools). While it is off, a tool that takes one of
    /// these names in its stead is for admins too, though it may not say what it does.
    pub fn admin_tools(mut self, names: &'static [&'static str]) -> Self {
        self.admin_tools = names;
        self
    }

    /// It reads this file or folder of another agent's, which is then not reported as unapplied.
    pub fn reads(mut self, name: &'static str) -> Self {
        self.reads.push(name);
        self
    }

    /// Sets [`unapplied`](Self#structfield.unapplied).
    pub fn unapplied(mut self, find: Query<Vec<Unapplied>>) -> Self {
        self.unapplied = find;
        self
    }

    /// Sets [`unapplied_for_doctor`](Self#structfield.unapplied_for_doctor).
    pub fn unapplied_for_doctor(mut self, find: Query<Vec<Unapplied>>) -> Self {
        self.unapplied_for_doctor = find;
        self
    }

    /// It serves agent files' tools of this `kind`. An error's key starts inside the tool's entry.
    pub fn tool_kind(mut self, kind: &'static str, read: ReadTool) -> Self {
        self.tool_kinds.push((kind, read));
        self
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Description({})", self.name)
    }
}
