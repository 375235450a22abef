//! The tools, each on offer only when it has something to give.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{
    Audience, BoxError, Effects, Output, Returns, Run, Tool, ToolKind, ToolProfile, ToolSource,
    async_trait, schema_of,
};

use crate::{Library, Listing, Scope, Skill, invoke, load, search};

pub(crate) const LOAD: &str = "load_skill";
pub(crate) const READ: &str = "read_skill_file";
const FIND: &str = "find_skills";

pub(crate) struct Tools {
    library: Arc<Library>,
    /// `find_skills` is last, and is offered only if the catalogue had to be shortened.
    all: [Arc<dyn Tool>; 3],
}

impl Tools {
    pub fn new(library: Arc<Library>) -> Self {
        let tool = |kind| -> Arc<dyn Tool> {
            Arc::new(SkillTool {
                kind,
                library: library.clone(),
            })
        };
        let all = [Kind::Load, Kind::Read, Kind::Find].map(tool);
        Self { library, all }
    }
}

#[derive(Default)]
struct NeedsSearch(std::sync::OnceLock<bool>);

#[async_trait]
impl ToolSource for Tools {
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let listing = self.library.of_run(run).await?;
        if usable(&listing, run).next().is_none() {
            return Ok(Vec::new());
        }
        if usable(&listing, run).all(|skill| skill.scope == Scope::Bundled) {
            return Ok(self.all[..1].to_vec());
        }
        let is_shortened = || {
            self.library
                .catalog(&listing.advertised(), run)
                .is_shortened
        };
        let searches = *run.run_scratch::<NeedsSearch>().0.get_or_init(is_shortened);
        Ok(self.all[..2 + usize::from(searches)].to_vec())
    }
}

/// A skill that is kept from the model is open to it once the user has invoked it in the session.
fn usable<'a>(listing: &'a Listing, run: &Run) -> impl Iterator<Item = &'a Skill> {
    listing
        .skills
        .iter()
        .filter(move |skill| skill.model_invocable || invoke::was_invoked(run, skill))
}

#[derive(Deserialize, JsonSchema)]
struct LoadArgs {
    /// The skill's name.
    name: String,
    /// What would follow `/NAME`, if it takes any.
    arguments: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    /// The skill's name.
    name: String,
    /// From the skill's folder.
    path: String,
    /// The first line, from 1.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct FindArgs {
    /// Words about the task. Empty lists every skill.
    query: String,
    /// How many matches to pass over.
    offset: Option<usize>,
}

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Read,
    Find,
}

struct SkillTool {
    kind: Kind,
    library: Arc<Library>,
}

impl SkillTool {
    /// Only the exact name, since that is what permission rules were given.
    async fn skill(&self, name: &str, run: &Run) -> Result<Skill, BoxError> {
        let listing = self.library.of_run(run).await?;
        if let Some(skill) = usable(&listing, run).find(|skill| skill.name == name) {
            return Ok(skill.clone());
        }
        let name = tenon_text::one_line(name, 130);
        if listing.skills.iter().any(|skill| skill.name == name) {
            return Err(format!("only the user can invoke this skill, with /{name}").into());
        }
        let known = usable(&listing, run).map(|skill| skill.name.as_str());
        let hint = tenon_text::did_you_mean(&name, known);
        Err(format!("there is no skill `{name}`{hint}").into())
    }
}

#[async_trait]
impl Tool for SkillTool {
    fn name(&self) -> &str {
        match self.kind {
            Kind::Load => LOAD,
            Kind::Read => READ,
            Kind::Find => FIND,
        }
    }

    fn description(&self) -> &str {
        match self.kind {
            Kind::Load => "Gives a skill's instructions, its folder and the names of its files.",
            Kind::Read => "Reads a text file of a skill, or lists a folder in it.",
            Kind::Find => "Searches the names and descriptions of all skills, best match first.",
        }
    }

    fn parameters(&self) -> Value {
        match self.kind {
            Kind::Load => schema_of::<LoadArgs>(),
            Kind::Read => schema_of::<ReadArgs>(),
            Kind::Find => schema_of::<FindArgs>(),
        }
    }

    fn profile(&self) -> ToolProfile {
        // A skill's files were put there for every user of the agent.
        let reader = ToolProfile::new(ToolKind::ReadsFiles)
            .returns(Returns::Document)
            .audience(Audience::Everyone);
        match self.kind {
            Kind::Load => reader.title("Load skill").summary("{name}"),
            Kind::Read => reader.title("Read skill file").summary("{name} {path}"),
            Kind::Find => ToolProfile::default()
                .title("Find skills")
                .summary("{query}"),
        }
    }

    fn read_only(&self, _: &Value) -> bool {
        true
    }

    /// `load_skill` declares no path, so that a rule's pattern matches the skill's name. Its file
    /// has passed `may_read`.
    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let Kind::Read = self.kind else {
            return Ok(Effects::default());
        };
        let args = ReadArgs::deserialize(args)?;
        let skill = self.skill(&args.name, run).await?;
        Ok(Effects::default().read(load::locate(&skill, &args.path)?))
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let text = match self.kind {
            Kind::Load => {
                let args = LoadArgs::deserialize(args)?;
                let skill = self.skill(&args.name, &run).await?;
                // After a bare `/NAME` they are empty. A model that gives none may only want to read.
                let is_nested = run.parent().is_none() && run.info().depth > 0;
                let arguments = args.arguments.as_deref().or(is_nested.then_some(""));
                load::skill(&self.library, &skill, arguments, &run).await?
            }
            Kind::Read => {
                let args = ReadArgs::deserialize(args)?;
                let skill = self.skill(&args.name, &run).await?;
                load::file(&skill, &args.path, args.offset.unwrap_or(1), &run).await?
            }
            Kind::Find => {
                let args = FindArgs::deserialize(args)?;
                let listing = self.library.of_run(&run).await?;
                search::page(&listing.advertised(), &args.query, args.offset.unwrap_or(0))
            }
        };
        Ok(text.into())
    }
}
