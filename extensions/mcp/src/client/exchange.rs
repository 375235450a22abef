//! One request, with the progress and the questions that the server sends before its answer.

use std::{sync::Arc, time::Duration};

use rmcp::{
    RoleClient, ServiceError,
    model::ProgressNotificationParam,
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Map, Value, json};
use tokio::{
    runtime::Handle,
    sync::RwLock,
    time::{Instant, sleep, sleep_until},
};

use super::{Connection, Method, attend::Caller, dispatcher::Incoming, with_exit_report};
use crate::{Error, error::Kind, offer::content::items};

const MAX_ROUNDS: usize = 20;
const URL_ELICITATION_REQUIRED: i32 = -32042;
/// The pause before asking again, if the server wants another round but no input.
const PAUSE: Duration = Duration::from_millis(250);
/// Keeps a deadline within what the clock can count.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Tells the server to stop if the request is given up.
struct InFlight {
    request: Option<RequestHandle<RoleClient>>,
    cancelling: Arc<RwLock<()>>,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if let Some(request) = self.request.take()
            && let Ok(runtime) = Handle::try_current()
        {
            let cancelling = self.cancelling.clone().try_read_owned();
            runtime.spawn(async move {
                let _ = request.cancel(Some("the call was given up".into())).await;
                drop(cancelling);
            });
        }
    }
}

impl Connection {
    /// Sends a request, and repeats it with the user's answers for as long as the server needs
    /// input.
    pub(super) async fn ask(
        &self,
        method: Method,
        params: &Value,
        caller: &Caller,
    ) -> Result<Value, Error> {
        let mut next = params.clone();
        for round in 0..MAX_ROUNDS {
            let result = match self.exchange(method, &next, caller).await {
                Ok(result) if result["resultType"] == "input_required" => result,
                Err(error) if round == 0 && visited_pages(&error, caller).await => continue,
                Err(error) => return Err(with_exit_report(error, self.process.as_ref()).await),
                done => return done,
            };
            next = params.clone();
            let mut answers = Map::new();
            for (key, wanted) in result["inputRequests"].as_object().into_iter().flatten() {
                if wanted["method"] != "elicitation/create" {
                    let why = format!("it needs {}, which Tenon does not offer", wanted["method"]);
                    return Err(Error::new(why));
                }
                answers.insert(key.clone(), caller.elicit(&wanted["params"]).await);
            }
            if answers.is_empty() {
                sleep(PAUSE).await
            } else {
                next["inputResponses"] = answers.into();
            }
            if let Some(state) = result.get("requestState") {
                next["requestState"] = state.clone();
            }
        }
        let why = format!("it still asked for more input after {MAX_ROUNDS} rounds");
        Err(Error::new(why))
    }

    async fn exchange(
        &self,
        method: Method,
        params: &Value,
        caller: &Caller,
    ) -> Result<Value, Error> {
        let limit = caller.context.entry.call_limit().min(MAX_TIMEOUT);
        let (mut signals, identify) = self.dispatcher.listen(&caller.session);
        let options = PeerRequestOptions::no_options();
        let sent = self
            .peer
            .send_request_with_option(method.request(params)?, options);
        let mut in_flight = InFlight {
            request: None,
            cancelling: self.cancelling.clone(),
        };
        let request = in_flight.request.insert(sent.await?);
        identify(request.id.clone());
        let mut deadline = Instant::now() + limit;
        let answer = loop {
            let signal = tokio::select! {
                biased;
                Some(signal) = signals.recv() => signal,
                answer = &mut request.rx => break answer,
                () = sleep_until(deadline) => return Err(timed_out(limit)),
            };
            match signal {
                Incoming::Progress(other) if other.progress_token != request.progress_token => {
                    continue;
                }
                Incoming::Progress(progress) => {
                    let line = caller.context.secrets.mask(progress_line(&progress));
                    caller.progress(line);
                }
                Incoming::Question(question, answer) => {
                    let _ = answer.send(caller.elicit(&question).await);
                }
            }
            deadline = Instant::now() + limit;
        };
        in_flight.request = None;
        let result = answer.unwrap_or(Err(ServiceError::TransportClosed))?;
        Ok(serde_json::to_value(result).unwrap_or_default())
    }
}

fn timed_out(limit: Duration) -> Error {
    let limit = humantime_serde::re::humantime::format_duration(limit);
    Error::new(format!(
        "it gave no answer or progress for {limit}, and was told to stop; its `timeout` sets this"
    ))
}

fn progress_line(progress: &ProgressNotificationParam) -> String {
    let total = progress.total.map(|total| format!("/{total}"));
    let message = progress.message.as_deref().unwrap_or_default();
    let line = format!(
        "{}{} {message}",
        progress.progress,
        total.unwrap_or_default()
    );
    format!("{}\n", line.trim_end())
}

/// If `error` wants the user to visit some pages first, asks them to. True if they accepted all.
async fn visited_pages(error: &Error, caller: &Caller) -> bool {
    let Kind::Rpc(URL_ELICITATION_REQUIRED, data) = &error.kind else {
        return false;
    };
    let pages = items(data, "elicitations");
    for page in pages {
        if caller.elicit(page).await["action"] != json!("accept") {
            return false;
        }
    }
    !pages.is_empty()
}
