//! `tenon worker`.

use std::time::Duration;

use serde_json::json;
use tenon_agent::CancellationToken;
use tenon_server::Service;

use super::{daemon, listen};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Signals,
    log,
};

/// How long Temporal gets to hear of the last runs' ends. It takes over what it does not hear of.
const LAST_REPORTS: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Answer /healthz and /metrics on this address
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    agent: daemon::AgentFlags,
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    log::as_a_service(common.json);
    let mut signals = Signals::new()?;
    let (setup, settings) = args.agent.setup(common)?;
    let settings = settings.ok_or_else(|| {
        Failure::usage(
            "a worker gets its runs through Temporal: add `[ext.temporal]` to the config",
        )
    })?;
    let (listener, token) = match &args.listen {
        Some(address) => listen::open(address)
            .await
            .map(|(listener, token)| (Some(listener), token))?,
        None => (None, None),
    };
    let address = listener.as_ref().map(|listener| listener.local_addr());
    let url = address
        .transpose()
        .map_err(Failure::failed)?
        .map(|address| format!("http://{address}"));
    let queue = settings.task_queue.clone();
    let at = settings.address.clone();
    let temporal = daemon::connect(settings, &mut signals).await?;
    let starting = Service::builder(setup).admin_token(token).start_worker();
    let worker = daemon::start(starting, &mut signals).await?;
    let json = json!({ "temporal": at, "task_queue": queue, "url": url });
    let mut text = format!("Tenon is working on the queue `{queue}`, through Temporal at {at}");
    if let Some(url) = url {
        text += &format!("\nMetrics are at {url}/metrics");
    }
    common.print(&json, &text)?;

    let stopping = CancellationToken::new();
    let stopped = CancellationToken::new();
    let polling = async {
        let _stops_the_rest = stopping.drop_guard_ref();
        let given_up = async {
            stopped.cancelled().await;
            tokio::time::sleep(LAST_REPORTS).await;
        };
        tokio::select! {
            worked = temporal.work(worker.clone(), stopping.cancelled()) => worked,
            () = given_up => Ok(()),
        }
    };
    let running = async {
        let _ends_the_polling = stopped.drop_guard_ref();
        let stop = async {
            stopping.run_until_cancelled(daemon::stop(signals)).await;
            stopping.cancel();
        };
        worker.clone().run(listener, stop).await
    };
    let (polled, ran) = tokio::join!(polling, running);
    polled.map_err(Failure::failed)?;
    ran.map(|()| Exit::Done).map_err(Failure::failed)
}
