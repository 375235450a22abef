//! The socket of a server or a worker, and the token that guards it.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket};

use super::serve::USUAL_ADDRESS;
use crate::{exit::Failure, terminal};

const SHORTEST_TOKEN: usize = 16;
/// Connections that may wait to be accepted.
const BACKLOG: u32 = 4096;

/// Also gives `TENON_TOKEN`.
pub async fn open(given: &str) -> Result<(TcpListener, Option<String>), Failure> {
    let wanted = resolve(given).await?;
    let token = admin_token(wanted)?;
    let listener = bind(wanted).map_err(|error| {
        Failure::failed(format!(
            "cannot listen on {wanted}: {error}. Choose another address with --listen"
        ))
    })?;
    Ok((listener, token))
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
        if address.ip().is_loopback() {
            terminal::warn(why)
        } else {
            return Err(Failure::usage(format!(
                "{why}: set a longer one to listen on {address}"
            )));
        }
    }
    Ok(Some(token).filter(|token| !token.is_empty()))
}
