//! The [`Model`] that runs on a thread of its own.

use std::{fmt, path::PathBuf, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use tenon_core::model::{
    Delta, Model, ModelError, ModelErrorKind, ModelInfo, ModelStream, Request,
};
use tenon_kit::Variables;
use tokio::sync::{Mutex, mpsc};

use crate::{
    Progress, Source,
    chat::Chat,
    engine::Engine,
    error::Result,
    hub::Hub,
    progress::{Callback, Monitor},
    weights,
};

/// The default model's window, which hooks may want to know before the model is loaded.
const DEFAULT_WINDOW: u64 = 8192;

/// A Llama-architecture model that runs on this machine's CPU.
///
/// Making one costs nothing: the first request, or [`prepare`](Self::prepare), downloads, quantises
/// and loads it, on a thread of its own. Clones share the loaded model, and requests take turns.
#[derive(Clone)]
pub struct LocalModel {
    info: ModelInfo,
    source: Source,
    cache: PathBuf,
    hub: Hub,
    progress: Option<Callback>,
    chat: Arc<Mutex<Option<Chat>>>,
}

impl LocalModel {
    /// A model that keeps its quantised weights under `cache`, or under `$HF_HOME/tenon` if that
    /// variable is set.
    pub fn new(source: Source, cache: impl Into<PathBuf>) -> Self {
        let mut info = ModelInfo::new("local", source.to_string());
        info.context_window = (source == Source::default()).then_some(DEFAULT_WINDOW);
        Self {
            info,
            source,
            cache: cache.into(),
            hub: Hub::default(),
            progress: None,
            chat: Arc::default(),
        }
    }

    /// Reports slow work to `callback`, from the worker's thread and often, so keep it quick.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Limits a prompt and its reply to `tokens`. The model's own limit holds if it is lower.
    pub fn context_window(mut self, tokens: u64) -> Self {
        self.info.context_window = Some(tokens);
        self
    }

    /// Reads the `HF_*` and proxy variables through `variable` instead of from the process.
    pub fn variables(
        mut self,
        variable: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.hub.variables = Variables::new(variable);
        self
    }

    /// Does the first request's one-time work now. Dropping the future stops that work, and the
    /// next attempt resumes the download.
    pub async fn prepare(&self) -> std::result::Result<(), ModelError> {
        self.start(None).try_for_each(async |_| Ok(())).await
    }

    /// Nothing happens until the stream is polled, and dropping it cancels the worker.
    fn start(&self, request: Option<Request>) -> ModelStream {
        let model = self.clone();
        let started = async move {
            request.as_ref().map(Chat::check).transpose()?;
            let mut chat = model.chat.clone().lock_owned().await;
            let monitor = Monitor {
                callback: model.progress.clone(),
                ..Monitor::default()
            };
            let cancel_on_drop = monitor.cancel.clone().drop_guard();
            let (sender, receiver) = mpsc::unbounded_channel();
            let work = move || {
                // A send fails only after the stream was dropped, which the worker sees in `monitor`.
                let send = |delta| drop(sender.send(Ok(Some(delta))));
                let outcome = model.work(&mut chat, request.as_ref(), &monitor, &send);
                let _ = sender.send(outcome.map(|()| None).map_err(ModelError::from));
            };
            let thread = std::thread::Builder::new().name("tenon-local".to_owned());
            thread
                .spawn(work)
                .map_err(|cause| failure(&format!("could not start: {cause}")))?;
            let deltas = stream::try_unfold((receiver, cancel_on_drop), async |mut state| {
                let next = state.0.recv().await.ok_or_else(|| failure("crashed"))??;
                Ok(next.map(|delta| (delta, state)))
            });
            Ok::<_, ModelError>(deltas)
        };
        stream::once(started).try_flatten().boxed()
    }

    fn work(
        &self,
        chat: &mut Option<Chat>,
        request: Option<&Request>,
        monitor: &Monitor,
        send: &dyn Fn(Delta),
    ) -> Result<()> {
        let chat = match chat {
            Some(chat) => chat,
            None => {
                let gguf = weights::open(&self.source, &self.cache, &self.hub, monitor)?;
                chat.insert(Chat::new(Engine::load(gguf, monitor)?))
            }
        };
        request.map_or(Ok(()), |request| {
            chat.reply(request, self.info.context_window, monitor, send)
        })
    }
}

fn failure(what: &str) -> ModelError {
    ModelError::new(
        ModelErrorKind::Other,
        format!("the local model's thread {what}"),
    )
}

impl Model for LocalModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Request) -> ModelStream {
        self.start(Some(request))
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalModel")
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}
