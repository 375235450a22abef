//! `tenon serve`.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use serde_json::json;
use tenon_agent::{serving::ADMIN, setup::SetupError};
use tenon_server::Service;
use tokio::net::{TcpListener, TcpSocket};

use super::ext::ConfigEditor;
use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Signals,
    launch, log, terminal,
};

pub const USUAL_ADDRESS: &str = "127.0.0.1:8420";
const SHORTEST_TOKEN: usize = 16;
/// Connections that may wait to be accepted.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. A port alone is on loopback, and port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = USUAL_ADDRESS)]
    listen: String,
    /// The model for messages that name none
    #[arg(long, value_name = "PRESET|PROVIDER/NAME")]
    model: Option<String>,
    /// Serve the agent that this file describes
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
    /// Serve the console from this folder, instead of the built-in one
    #[arg(long, value_name = "DIR")]
    console: Option<PathBuf>,
}

pub async fn run(common: &Common, args: Args) -> Result<Exit, Failure> {
    let logs = log::also_for_the_console();
    let mut signals = Signals::new()?;
    if let Some(folder) = (args.console.as_ref()).filter(|folder| !folder.is_dir()) {
        return Err(Failure::usage(format!(
            "--console: {} is not a folder",
            folder.display()
        )));
    }
    let wanted = resolve(&args.listen).await?;
    let token = admin_token(wanted)?;
    #[cfg(unix)]
    allow_many_files();
    let listener = bind(wanted).map_err(|error| {
        Failure::failed(format!(
            "cannot listen on {wanted}: {error}. Choose another address with --listen"
        ))
    })?;
    let address = listener.local_addr().map_err(Failure::failed)?;

    let mut setup = launch::plain_setup(common)?.model(args.model);
    if let Some(file) = args.agent {
        setup = setup.agent_file(file);
    }
    launch::name_the_model(&setup.read()?, &setup);
    let builder = Service::builder(setup.clone())
        .admin_token(token)
        .logs(logs);
    let builder = builder.console(args.console).editor(ConfigEditor(setup));
    let started = tokio::select! {
        started = builder.start() => started,
        () = signals.next() => return Err(Failure::interrupted()),
    };
    let service = started.map_err(|error| match error.downcast::<SetupError>() {
        Ok(error) => Failure::from(*error),
        Err(error) => Failure::usage(error),
    })?;
    if let Err(failure) = announce(common, &service, address).await {
        service.abandon().await;
        return Err(failure);
    }
    let stop = async move {
        signals.next().await;
        terminal::note("Stopping once the runs have ended. A second signal stops at once.");
        tokio::spawn(async move {
            signals.next().await;
            std::process::exit(Exit::Interrupted as i32);
        });
    };
    service.run(listener, stop).await.map_err(Failure::failed)?;
    Ok(Exit::Done)
}

async fn resolve(given: &str) -> Result<SocketAddr, Failure> {
    if let Ok(port) = given.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = tokio::net::lookup_host(given).await.ok();
    let found = found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        Failure::usage(format!(
            "--listen: `{given}` is not an address such as {USUAL_ADDRESS}"
        ))
    })
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // A restart must not wait for the last connections to time out. On Windows it would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn admin_token(address: SocketAddr) -> Result<Option<String>, Failure> {
    let token = std::env::var_os("TENON_TOKEN").unwrap_or_default();
    let token = token.to_string_lossy().trim().to_owned();
    if !token
        .bytes()
        .all(|byte| byte.is_ascii_graphic() || byte == b' ')
    {
        return Err(Failure::usage(
            "TENON_TOKEN goes in a header, so it can have only ASCII characters",
        ));
    }
    if (1..SHORTEST_TOKEN).contains(&token.len()) {
        let why =
            format!("TENON_TOKEN has under {SHORTEST_TOKEN} characters, and could be guessed");
        match address.ip().is_loopback() {
            true => terminal::warn(why),
            false => {
                return Err(Failure::usage(format!(
                    "{why}: set a longer one to listen on {address}"
                )));
            }
        }
    }
    Ok(Some(token).filter(|token| !token.is_empty()))
}

/// A streaming run takes three: its client's connection, its model's, and its lease.
#[cfg(unix)]
fn allow_many_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(1 << 16);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::debug!("cannot raise the limit on open files: {error}");
        }
    }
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
    if common.json {
        return terminal::print_json(&json!({ "url": url, "login": login, "token": token }));
    }
    let mut text = format!("Tenon is serving on {url}\nLog in, once and within an hour: {login}");
    if let Some(token) = token {
        text += &format!("\nThe admin's token, which is shown only now: {token}");
    }
    terminal::print_text(&text)
}
