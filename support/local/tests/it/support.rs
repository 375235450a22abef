use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
};

use futures_util::TryStreamExt;
use serde_json::{Map, json};
use tenon_core::{
    Call, Message, Model, Part, Role, ToolResult,
    model::{Cut, Delta, ModelError, Request, ToolSpec, Usage},
};
use tenon_local::{LocalModel, Progress, Source, Stage};
use tokio::sync::Notify;

/// A model that sees these variables and none of the process's.
pub fn model_with(source: Source, cache: &Path, variables: &[(&str, &str)]) -> LocalModel {
    let variables = variables.iter();
    let variables: Vec<_> = variables
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    LocalModel::new(source, cache).variables(move |wanted| {
        let found = variables.iter().find(|(name, _)| name == wanted);
        found.map(|(_, value)| value.clone())
    })
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub cut: Option<Cut>,
    pub usage: Usage,
}

impl Reply {
    pub fn read(&self) -> u64 {
        self.usage.input.unwrap()
    }

    pub fn reused(&self) -> u64 {
        self.usage.cache_read.unwrap()
    }
}

pub async fn ask(model: &LocalModel, request: Request) -> Result<Reply, ModelError> {
    let mut reply = Reply::default();
    let mut stream = model.stream(request);
    while let Some(delta) = stream.try_next().await? {
        match delta {
            Delta::Text(text) => reply.text += &text,
            Delta::Call(call) => reply.calls.push(call),
            Delta::Cut(cut) => reply.cut = Some(cut),
            Delta::Usage(usage) => reply.usage = usage,
            other => panic!("unexpected {other:?}"),
        }
    }
    Ok(reply)
}

/// A request for a short reply, with no tools.
pub fn question(text: &str) -> Request {
    let mut request = Request::new(Request::STEP, vec![Message::user(text)]);
    request.options.max_tokens = Some(24);
    request
}

/// A request that offers the workspace's tools.
pub fn task(text: &str) -> Request {
    let tool = |name, description, required: &[&str], optional: &[(&str, &str)]| {
        let needed = required
            .iter()
            .map(|name| (name.to_string(), json!({"type": "string"})));
        let optional = optional
            .iter()
            .map(|(name, kind)| (name.to_string(), json!({"type": [kind, "null"]})));
        let properties: Map<_, _> = needed.chain(optional).collect();
        let schema = json!({"type": "object", "required": required, "properties": properties});
        Arc::new(ToolSpec::new(name, description, schema))
    };
    let mut request = question(text);
    request.options.max_tokens = Some(100);
    request.tools = vec![
        tool(
            "read_file",
            "Reads a text file or an image.",
            &["path"],
            &[("offset", "integer"), ("limit", "integer")],
        ),
        tool(
            "write_file",
            "Creates a file, or replaces all of it.",
            &["path", "content"],
            &[],
        ),
        tool(
            "edit_file",
            "Replaces one exact piece of text in a file.",
            &["path", "old_text", "new_text"],
            &[],
        ),
        tool(
            "bash",
            "Runs a shell command in the working folder.",
            &["command"],
            &[("timeout", "integer")],
        ),
        tool(
            "grep",
            "Searches the contents of files for a regular expression.",
            &["pattern"],
            &[("path", "string")],
        ),
        tool(
            "glob",
            "Lists the files whose paths match a pattern.",
            &["pattern"],
            &[],
        ),
    ];
    request
}

pub fn followed_by(request: &Request, more: impl IntoIterator<Item = Message>) -> Request {
    let mut next = request.clone();
    next.messages = request.messages.iter().cloned().chain(more).collect();
    next
}

/// The request of the next step.
pub fn with_result(request: &Request, call: &Call, result: ToolResult) -> Request {
    let called = Message::new(Role::Assistant, vec![Part::Call(call.clone())]);
    followed_by(request, [called, Message::tool(result)])
}

pub type Reports = Arc<Mutex<Vec<Progress>>>;

pub fn watched(model: LocalModel) -> (LocalModel, Reports) {
    let reports = Reports::default();
    let seen = reports.clone();
    (
        model.on_progress(move |progress| seen.lock().unwrap().push(progress)),
        reports,
    )
}

/// The stages reported since the last call, each of which must have completed.
pub fn stages(reports: &Reports) -> Vec<Stage> {
    let reports = std::mem::take(&mut *reports.lock().unwrap());
    let stages = reports.chunk_by(|a, b| a.stage == b.stage).map(|run| {
        let last = run.last().unwrap();
        assert_eq!(last.done, last.total, "{last:?}");
        last.stage
    });
    stages.collect()
}

/// Holds a model's worker at the first report that `at` accepts, until the pause is dropped.
pub struct Pause {
    reached: Arc<Notify>,
    _release: mpsc::Sender<()>,
}

impl Pause {
    pub fn new(
        model: LocalModel,
        at: impl Fn(Progress) -> bool + Send + Sync + 'static,
    ) -> (LocalModel, Self) {
        let (release, released) = mpsc::channel();
        let reached = Arc::new(Notify::new());
        let released = Mutex::new(released);
        let pause = Self {
            reached: reached.clone(),
            _release: release,
        };
        let model = model.on_progress(move |progress| {
            if at(progress) {
                reached.notify_one();
                let _ = released.lock().unwrap().recv();
            }
        });
        (model, pause)
    }

    pub async fn reached(&self) {
        self.reached.notified().await;
    }

    /// Runs `work` up to the pause, drops it there, and lets the worker go on.
    pub async fn abandon(self, work: impl Future) {
        tokio::select! {
            _ = work => panic!("the work ended before the pause"),
            () = self.reached() => {}
        }
    }
}

/// Every file under `folder`, sorted.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect();
    files.sort();
    files
}

/// The one file under `folder` whose name ends so.
#[track_caller]
pub fn only_file(folder: &Path, end: &str) -> PathBuf {
    let mut files = files_in(folder);
    files.retain(|file| file.to_string_lossy().ends_with(end));
    assert_eq!(files.len(), 1, "{files:?}");
    files.remove(0)
}

#[track_caller]
pub fn assert_says(error: &ModelError, words: &str) {
    assert!(error.message.contains(words), "no {words:?} in: {error}");
}
