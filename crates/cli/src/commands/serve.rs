//! `tenon serve`.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use serde_json::json;
use tenon_agent::serving::ADMIN;
use tenon_server::Service;

use super::{daemon, ext::ConfigEditor, listen};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Signals,
    log, terminal,
};

pub const USUAL_ADDRESS: &str = "127.0.0.1:8420";

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. A port alone is on loopback, and port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = USUAL_ADDRESS)]
    listen: String,
    #[command(flatten)]
    agent: daemon::AgentFlags,
    /// Serve the console from this folder, instead of the built-in one
    #[arg(long, value_name = "DIR")]
    console: Option<PathBuf>,
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    let logs = log::as_a_service(common.json);
    let mut signals = Signals::new()?;
    if let Some(folder) = args.console.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Failure::usage(format!(
            "--console: {} is not a folder",
            folder.display()
        )));
    }
    let (listener, token) = listen::open(&args.listen).await?;
    let address = listener.local_addr().map_err(Failure::failed)?;
    let (setup, temporal) = args.agent.setup(common)?;
    let mut builder = Service::builder(setup.clone())
        .admin_token(token)
        .logs(logs)
        .console(args.console)
        .editor(ConfigEditor(setup));
    if let Some(settings) = temporal {
        let queue = settings.task_queue.clone();
        let at = settings.address.clone();
        builder = builder.carrier(daemon::connect(settings, &mut signals).await?);
        tracing::info!("runs go to the workers of the queue `{queue}`, through Temporal at {at}");
    }
    let service = daemon::start(builder.start(), &mut signals).await?;
    if let Err(failure) = announce(common, &service, address).await {
        service.abandon().await;
        return Err(failure);
    }
    let stop = daemon::stop(signals);
    service.run(listener, stop).await.map_err(Failure::failed)?;
    Ok(Exit::Done)
}

async fn announce(
    common: &Common,
    service: &Service,
    mut address: SocketAddr,
) -> Result<(), Failure> {
    let public = service.settings().public_url;
    if !address.ip().is_loopback() && !public.as_ref().is_some_and(|url| url.starts_with("https:"))
    {
        terminal::warn(format!(
            "{address} is open to other machines, over plain HTTP: put a TLS proxy in front"
        ));
    }
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let token = service.logins().first_admin_token().await?;
    let url = format!("http://{address}");
    let login = super::token::link(
        public.as_ref().unwrap_or(&url),
        &service.logins().code(ADMIN).await?,
    );
    let json = json!({ "url": url, "login": login, "token": token });
    let mut text = format!("Tenon is serving on {url}\nLog in, once and within an hour: {login}");
    if let Some(token) = token {
        text += &format!("\nThe admin's token, which is shown only now: {token}");
    }
    common.print(&json, &text)
}
