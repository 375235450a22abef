use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
pub use serde_json::{Value, json};
pub use tenon_core::{
    Agent, AgentBuilder, User,
    model::Request,
    testing::{ScriptedModel, Turn},
};
pub use tenon_memory::{Consolidated, Curator, MemoryFolder, SkillMemory};

type Answer = Box<dyn FnOnce() -> Turn + Send>;

/// A folder, and a model that says "OK." to a step and "NOTHING" as the curator unless told more.
pub struct Rig {
    pub root: tempfile::TempDir,
    pub model: ScriptedModel,
    steps: Arc<Mutex<VecDeque<Turn>>>,
    answers: Arc<Mutex<VecDeque<Answer>>>,
}

impl Rig {
    pub fn new() -> Self {
        let steps = Arc::new(Mutex::new(VecDeque::new()));
        let answers = Arc::new(Mutex::new(VecDeque::<Answer>::new()));
        let next_steps = steps.clone();
        let next_answers = answers.clone();
        let model = ScriptedModel::from_fn(move |request| match &*request.purpose {
            "memory" => next_answers
                .lock()
                .pop_front()
                .map_or(Turn::text("NOTHING"), |f| f()),
            _ => next_steps.lock().pop_front().unwrap_or(Turn::text("OK.")),
        });
        Self {
            root: tempfile::tempdir().unwrap(),
            model,
            steps,
            answers,
        }
    }

    pub fn memory(&self) -> SkillMemory {
        SkillMemory::new(self.root.path())
    }

    pub fn with(&self, memory: SkillMemory) -> AgentBuilder {
        let builder = Agent::builder("helper").model(self.model.clone());
        builder.with_context_provider(memory)
    }

    /// With a curator that works only when it is asked to.
    pub fn builder(&self) -> AgentBuilder {
        self.with(self.memory().every(0))
    }

    pub fn agent(&self) -> Agent {
        self.builder().build().unwrap()
    }

    pub fn step(&self, turn: Turn) {
        self.steps.lock().push_back(turn);
    }

    pub fn answer_with(&self, answer: impl FnOnce() -> Turn + Send + 'static) {
        self.answers.lock().push_back(Box::new(answer));
    }

    pub fn answer(&self, text: &str) {
        let turn = Turn::text(text);
        self.answer_with(|| turn);
    }

    /// Has the curator answer with `text`, for the default user.
    pub async fn curate(&self, agent: &Agent, text: &str) -> Consolidated {
        self.answer(text);
        consolidate(agent).await
    }

    /// Has the model make a call in a run that begins with `said`, and gives its result.
    pub async fn call(
        &self,
        session: &tenon_core::Session,
        said: &str,
        name: &str,
        args: Value,
    ) -> String {
        self.step(Turn::call(name, args));
        assert_eq!(session.run(said).await.unwrap().text, "OK.");
        self.last("step").messages.last().unwrap().text().into()
    }

    pub fn requests(&self, purpose: &str) -> Vec<Request> {
        let all = self.model.requests().into_iter();
        all.filter(|request| request.purpose == purpose).collect()
    }

    pub fn last(&self, purpose: &str) -> Request {
        self.requests(purpose).pop().unwrap()
    }

    pub fn folder(&self) -> MemoryFolder {
        MemoryFolder::new(self.root.path(), "user")
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder().path().join(file)
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn entries(&self) -> Vec<String> {
        let pages = self.folder().contents().unwrap().pages.into_iter();
        pages
            .flat_map(|page| page.entries)
            .map(|entry| entry.text)
            .collect()
    }

    pub fn pending(&self) -> usize {
        self.folder().contents().unwrap().pending
    }

    /// The content of every file.
    pub fn stored(&self) -> String {
        fn under(path: &Path) -> String {
            match fs::read_dir(path) {
                Ok(items) => items.map(|item| under(&item.unwrap().path())).collect(),
                Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
            }
        }
        under(self.root.path())
    }
}

pub async fn say(agent: &Agent, session: &str, text: &str) {
    agent.session(session).run(text).await.unwrap();
}

pub async fn consolidate(agent: &Agent) -> Consolidated {
    Curator::of(agent)
        .unwrap()
        .consolidate("user")
        .await
        .unwrap()
}

/// All the text of a request.
pub fn whole(request: &Request) -> String {
    let texts = request.messages.iter().map(|message| message.text());
    texts.fold(request.instructions.clone(), |all, text| all + "\n" + &text)
}

pub fn tool_names(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| &*tool.name).collect()
}

/// A tool that always gives `text`.
pub fn giving(name: &str, text: &'static str) -> tenon_core::FnTool {
    tenon_core::tool(name, async move |_: serde_json::Map<String, Value>| {
        Ok(text)
    })
}

pub async fn until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed().as_secs() < 120,
            "gave up waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
