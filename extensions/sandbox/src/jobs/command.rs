//! `/jobs`.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use tenon_core::{BoxError, Installer, Run};
use tenon_text::printable;

use crate::network::{Session, Sessions};

const USAGE: &str = "use /jobs, /jobs NUMBER, /jobs stop NUMBER or /jobs open [PORT] [localhost]";
const SHOWN_LINES: usize = 20;
/// A browser sends a host's cookies to all of its ports. At the usual loopback address, a job would
/// get the user's logins to Tenon's console and to every other local site.
const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 77);

pub(super) fn install(ext: &mut Installer, sessions: Arc<Sessions>) {
    ext.contribute(tenon_kit::serving::CommandAudience::Admins);
    ext.command(
        "jobs",
        "List background jobs; stop NUMBER; open PORT, for your browser",
        move |line: String, run: Run| async move { execute(&sessions.get(&run), &line).await },
    );
}

async fn execute(session: &Session, line: &str) -> Result<String, BoxError> {
    let job = |number: &str| session.jobs.get(number.parse().map_err(|_| USAGE)?);
    let words: Vec<_> = line.split_whitespace().collect();
    match words[..] {
        [] => Ok(list(session).await),
        ["open", ref port @ .., "localhost"] => open(session, port, Ipv4Addr::LOCALHOST).await,
        ["open", ref port @ ..] => open(session, port, OWN_ADDRESS).await,
        ["stop", number] => {
            let job = job(number)?;
            job.stop();
            job.wait(Duration::from_secs(30), None).await;
            Ok(job.summary())
        }
        [number] => {
            let job = job(number)?;
            let output = job.last_lines(SHOWN_LINES);
            Ok(format!(
                "{}\n{}",
                job.summary(),
                printable(output.trim_end())
            ))
        }
        _ => Err(USAGE.into()),
    }
}

async fn ports(session: &Session) -> BTreeMap<u16, Option<SocketAddr>> {
    match session.gateway() {
        Some(gateway) => gateway.ports().await,
        None => BTreeMap::new(),
    }
}

async fn list(session: &Session) -> String {
    let mut text = session.jobs.list();
    for (port, published) in ports(session).await {
        text += &match published {
            Some(address) => format!("\nPort {port} is open at http://{address}/"),
            None => format!("\nPort {port} is inside the sandbox: /jobs open {port}"),
        };
    }
    text
}

async fn open(session: &Session, port: &[&str], at: Ipv4Addr) -> Result<String, BoxError> {
    let wanted: Option<u16> = match port {
        [] => None,
        [port] => Some(port.parse().map_err(|_| USAGE)?),
        _ => return Err(USAGE.into()),
    };
    let ports: Vec<_> = ports(session).await.into_keys().collect();
    let port = match (wanted, ports.as_slice()) {
        (_, []) => {
            let why =
                "no job listens on a port inside the sandbox; an unconfined one needs no opening";
            return Err(why.into());
        }
        (Some(port), _) if ports.contains(&port) => port,
        (None, &[only]) => only,
        _ => return Err(format!("name one of the ports that jobs listen on: {ports:?}").into()),
    };
    let gateway = session.gateway().ok_or("the session has no network")?;
    let address = gateway.publish(port, at.into()).await;
    let address = address.map_err(|error| format!("cannot open port {port}: {error}"))?;
    Ok(format!(
        "Port {port} is open at http://{address}/ until the last job ends."
    ))
}
