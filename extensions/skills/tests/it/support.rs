use std::{
    fs,
    path::{Path, PathBuf},
};

pub use serde_json::json;
pub use tenon_core::{
    Agent, AgentBuilder, Outcome, RunOptions, Session,
    model::Request,
    testing::{ScriptedModel, Turn},
};
pub use tenon_skills::{Library, Listing, Scope, Skills};

/// A repository in `project/` and a user's home in `home/`.
pub struct World {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    /// Where runs work, from `root`.
    pub folder: &'static str,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("project/.git")).unwrap();
        Self {
            _folder: folder,
            root,
            folder: "project",
        }
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.place(path), content).unwrap();
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.root.join(target), self.place(path)).unwrap();
    }

    /// A skill that is named after `folder`. Further fields may follow the description.
    pub fn skill_at(&self, folder: &str, description: &str, body: &str) {
        let name = Path::new(folder).file_name().unwrap().display();
        let text = format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n");
        self.write(&format!("{folder}/SKILL.md"), text);
    }

    pub fn skill(&self, name: &str, description: &str, body: &str) {
        self.skill_at(&format!("project/.agents/skills/{name}"), description, body);
    }

    pub fn skills(&self) -> Skills {
        let skills = Skills::default().home(self.root.join("home"));
        skills.commands_from(self.root.join(self.folder))
    }

    pub fn agent(&self, model: &ScriptedModel) -> AgentBuilder {
        let agent = Agent::builder("test").model(model.clone());
        agent.with_context_provider(self.skills())
    }

    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.folder = Some(self.root.join(self.folder));
        options
    }

    pub fn session(&self, agent: AgentBuilder) -> Session {
        agent.build().unwrap().session("s").options(self.options())
    }

    pub async fn list(&self, skills: Skills) -> Listing {
        let agent = Agent::builder("test").model(ScriptedModel::new([]));
        let agent = agent.with_context_provider(skills).build().unwrap();
        let (_, library) = agent.contributions::<Library>().next().unwrap();
        let run = agent.standalone(self.options());
        library.list(&run).await.unwrap()
    }

    /// The last request of a run in which the model makes these calls.
    pub async fn run(&self, message: &str, calls: impl IntoIterator<Item = Turn>) -> Request {
        let model = ScriptedModel::new(calls.into_iter().chain([Turn::text("Done.")]));
        let end = self.session(self.agent(&model)).run(message).await.unwrap();
        assert_eq!(end.outcome, Outcome::Done, "{end:?}");
        model.requests().pop().unwrap()
    }
}

pub fn load(name: &str) -> Turn {
    Turn::call("load_skill", json!({ "name": name }))
}

pub fn read(name: &str, path: &str) -> Turn {
    Turn::call("read_skill_file", json!({ "name": name, "path": path }))
}

pub fn results(request: &Request) -> Vec<String> {
    let results = request.messages.iter().filter_map(|m| m.result());
    results.map(|r| r.content.text().into_owned()).collect()
}

pub fn tools(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| &*tool.name).collect()
}

/// The system prompt and every message.
pub fn sent(request: &Request) -> String {
    let texts = request.messages.iter().map(|m| match m.result() {
        Some(result) => result.content.text().into_owned(),
        None => m.text().to_string(),
    });
    let texts: Vec<_> = texts.collect();
    format!("{}\n{}", request.instructions, texts.join("\n"))
}

pub fn names(listing: &Listing) -> Vec<&str> {
    listing.skills.iter().map(|skill| &*skill.name).collect()
}

#[track_caller]
pub fn reason<'a>(listing: &'a Listing, name: &str) -> &'a str {
    let skipped = listing.skipped.iter().find(|skipped| skipped.name == name);
    &skipped.unwrap_or_else(|| panic!("{listing:#?}")).reason
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in {text}");
}
