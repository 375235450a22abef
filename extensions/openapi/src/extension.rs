//! The extension: its APIs, each loaded once.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, Extension, Host, Installer, Run, Tool, ToolSource, async_trait,
};
use tenon_http::reqwest::{Client, Url, header::HeaderMap, redirect::Policy};
use tenon_kit::Variables;
use tokio::task::JoinHandle;

use crate::{Api, documents::Documents, names, operation, tool::OperationTool};

const MAX_NAME_LENGTH: usize = 32;
/// How long a step waits for a document that is being fetched. Later steps get its tools.
const FETCH_WAIT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_PROBLEMS: usize = 5;
/// So that a warning is not cut.
const SUBJECTS_IN_A_WARNING: usize = 15;
const MAX_WARNINGS: usize = 60;

type Tools = Vec<Arc<dyn Tool>>;

/// Tools named `API__OPERATION`, for the APIs given here and in `[ext.openapi.apis]`.
#[derive(Clone, Default)]
#[must_use]
pub struct OpenApi {
    name: Option<String>,
    apis: BTreeMap<String, Api>,
    variables: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    apis: BTreeMap<String, Api>,
}

impl OpenApi {
    /// Adds an API. `name` begins its tools' names.
    pub fn api(mut self, name: impl Into<String>, api: Api) -> Self {
        self.apis.insert(name.into(), api);
        self
    }

    /// Names the extension, for an agent that has more than one.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Reads credentials through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }
}

impl Extension for OpenApi {
    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("openapi")
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        self.apis.extend(ext.config::<Table>()?.apis);
        for (name, api) in self.apis {
            let source = Source::open(&name, api, self.variables.clone(), ext.host());
            ext.tool_source(source.map_err(|error| error.under(["apis", &name]))?);
        }
        Ok(())
    }
}

/// What one API's tools share.
pub(crate) struct Service {
    pub name: String,
    pub api: Api,
    pub base_url: Option<Url>,
    pub headers: HeaderMap,
    variables: Variables,
    client: OnceLock<Result<Client, String>>,
}

impl Service {
    pub fn new(name: &str, api: Api, variables: Variables) -> Result<Arc<Self>, ConfigError> {
        Ok(Arc::new(Self {
            name: name.to_owned(),
            base_url: api.checked_base_url()?,
            headers: api.checked_headers()?,
            client: OnceLock::new(),
            api,
            variables,
        }))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn client(&self) -> Result<&Client, String> {
        // Credentials in other headers than `Authorization` would follow a redirect anywhere.
        let same_origin = Policy::custom(|attempt| {
            let stays = attempt
                .previous()
                .iter()
                .all(|url| url.origin() == attempt.url().origin());
            if stays && attempt.previous().len() <= 10 {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let client = self.client.get_or_init(|| {
            let builder = tenon_http::builder().map(|b| b.redirect(same_origin).referer(false));
            let builder = builder.map(|builder| builder.timeout(self.api.time_limit()));
            builder
                .and_then(tenon_http::build)
                .map_err(|error| error.to_string())
        });
        client.as_ref().map_err(String::clone)
    }

    pub fn tools(
        self: &Arc<Self>,
        documents: &Documents,
    ) -> Result<(Tools, Vec<String>), ConfigError> {
        let mut problems = Vec::new();
        // Problems quote the document, which a stranger may have written.
        let shown = |why: String| tenon_text::one_line(&why, 1000);
        let wrong = |why| ConfigError::new(["spec"], shown(why));
        let mut outlines = operation::outlines(documents, &mut problems).map_err(wrong)?;
        names::assign(&self.name, &mut outlines, &mut problems);
        self.api.filter(&mut outlines)?;
        let operations = operation::complete(documents, outlines, &mut problems).map_err(wrong)?;
        let tools: Vec<_> = operations
            .into_iter()
            .map(|one| OperationTool::new(one, self))
            .collect();
        for auth in &self.api.auth {
            let mut used = tools.iter().flat_map(OperationTool::credentials);
            if !used.any(|used| used.auth.env == auth.env) {
                problems.push(format!(
                    "no operation takes {}: give its `header`, `query` or `cookie`",
                    auth.env
                ));
            }
        }
        problems.extend(tools.is_empty().then(|| "it has no operations".into()));
        let mut problems: Vec<_> = problems.into_iter().map(shown).collect();
        problems.sort();
        problems.dedup();
        Ok((
            tools.into_iter().map(|tool| Arc::new(tool) as _).collect(),
            problems,
        ))
    }
}

struct Source {
    service: Arc<Service>,
    host: Host,
    loaded: Arc<OnceLock<Tools>>,
    /// Reported when the tools are next listed, since no observer exists while the agent is built.
    problems: Arc<Mutex<Vec<String>>>,
    fetching: Mutex<Option<Fetching>>,
}

struct Fetching {
    began: Instant,
    task: JoinHandle<()>,
    finished: tokio::sync::watch::Receiver<()>,
}

impl Drop for Fetching {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Source {
    fn open(name: &str, api: Api, variables: Variables, host: Host) -> Result<Self, ConfigError> {
        if !(1..=MAX_NAME_LENGTH).contains(&name.len()) || !name.chars().all(names::is_plain) {
            let why = "an API's name has up to 32 ASCII letters, digits, `_` and `-`";
            return Err(ConfigError::new([""; 0], why));
        }
        let documents =
            Documents::open(&api.spec).map_err(|why| ConfigError::new(["spec"], why))?;
        let service = Service::new(name, api, variables)?;
        let (tools, problems) = documents
            .is_complete()
            .then(|| service.tools(&documents))
            .transpose()?
            .unzip();
        Ok(Self {
            service,
            host,
            loaded: Arc::new(tools.map_or_else(OnceLock::new, OnceLock::from)),
            problems: Arc::new(problems.unwrap_or_default().into()),
            fetching: Mutex::default(),
        })
    }

    /// Waits for the fetch, starting one if need be, until it has been going for `max_wait`.
    async fn fetch(&self, max_wait: Duration) {
        if self.loaded.get().is_some() {
            return;
        }
        let (began, mut finished) = {
            let mut fetching = self.fetching.lock();
            fetching.take_if(|last| last.task.is_finished() && last.began.elapsed() > RETRY_DELAY);
            let fetching = fetching.get_or_insert_with(|| self.begin());
            (fetching.began, fetching.finished.clone())
        };
        let _ = tokio::time::timeout(max_wait.saturating_sub(began.elapsed()), finished.changed())
            .await;
    }

    fn begin(&self) -> Fetching {
        let service = self.service.clone();
        let loaded = self.loaded.clone();
        let all_problems = self.problems.clone();
        let (running, finished) = tokio::sync::watch::channel(());
        let task = tokio::spawn(async move {
            let fetched = async {
                let mut documents = Documents::open(&service.api.spec)?;
                documents.fetch(service.client()?).await;
                service.tools(&documents).map_err(|error| error.to_string())
            };
            match fetched.await {
                Ok((tools, problems)) => {
                    loaded.get_or_init(|| tools);
                    all_problems.lock().extend(problems);
                }
                Err(why) => all_problems.lock().push(why),
            }
            drop(running);
        });
        Fetching {
            began: Instant::now(),
            task,
            finished,
        }
    }
}

/// The first few problems with their causes, and then what each of the others is about.
fn warnings(problems: &[String]) -> Vec<String> {
    let (first, others) = problems.split_at(problems.len().min(MAX_PROBLEMS));
    let subjects = others.iter().filter_map(|it| it.split(": ").next());
    let subjects = Vec::from_iter(subjects);
    let mut warnings = vec![first.join("; ")];
    let groups = subjects.chunks(SUBJECTS_IN_A_WARNING).take(MAX_WARNINGS);
    warnings.extend(groups.map(|group| group.join("; ")));
    let unnamed = others
        .len()
        .checked_sub(SUBJECTS_IN_A_WARNING * MAX_WARNINGS);
    warnings.extend(
        unnamed
            .filter(|&more| more > 0)
            .map(|more| format!("{more} more")),
    );
    warnings
}

#[async_trait]
impl ToolSource for Source {
    async fn tools(&self, _: &Run) -> Result<Tools, BoxError> {
        self.fetch(FETCH_WAIT.min(self.host.limits().hook_timeout / 2))
            .await;
        let tools = self.loaded.get();
        let problems = std::mem::take(&mut *self.problems.lock());
        if !problems.is_empty() {
            let consequence = if tools.is_some() {
                "the rest is on offer"
            } else {
                "its tools are not on offer"
            };
            for warning in warnings(&problems) {
                let why = format!("API `{}`: {warning}", self.service.name);
                self.host.report("tools", why, consequence);
            }
        }
        Ok(tools.cloned().unwrap_or_default())
    }

    async fn wait_for(&self, tool: Option<&str>, _: &Run) {
        let is_own = |tool: &str| {
            tool.strip_prefix(&self.service.name)
                .is_some_and(|rest| rest.starts_with("__"))
        };
        if tool.is_none_or(is_own) {
            self.fetch(self.service.api.time_limit()).await;
        }
    }
}
