//! What the proxy sends on, and what it refuses.

use super::*;

async fn allowing(server: &Server) -> Inside {
    Inside::new(List::of(server.address, Verdict::Allow)).await
}

#[tokio::test]
async fn a_request_names_the_host_that_was_judged_and_nothing_of_the_proxy() {
    let server = Server::new(&[OK]).await;
    let inside = allowing(&server).await;
    let address = server.address;
    let headers = "Host: other.test\r\nProxy-Authorization: x\r\nConnection: x-hop\r\nX-Hop: 1";
    let request = format!("GET http://{address}/a?b HTTP/1.1\r\n{headers}\r\nX-Kept: 1\r\n\r\n");
    assert!(inside.send(&request).await.ends_with("hello"));
    let head = server.heads().remove(0);
    let mut lines: Vec<_> = head.trim().lines().collect();
    lines.sort();
    assert_eq!(
        lines,
        [
            "get /a?b http/1.1",
            &format!("host: {address}"),
            "x-kept: 1"
        ]
    );
    assert!(inside.client.has_connected());
    assert_eq!(inside.gateway.connections(), 1);
}

#[tokio::test]
async fn a_connection_that_is_kept_alive_cannot_change_its_host() {
    let allowed = Server::new(&[OK]).await;
    let other = Server::new(&[OK]).await;
    let inside = allowing(&allowed).await;
    let hosts = [allowed.address, other.address, allowed.address];
    let requests = hosts.map(|host| format!("GET http://{host}/ HTTP/1.1\r\n\r\n"));
    let answers = inside.send(&requests.concat()).await;
    let statuses: Vec<_> = answers
        .split("HTTP/1.1 ")
        .skip(1)
        .map(|it| &it[..3])
        .collect();
    assert_eq!(statuses, ["200", "403", "200"]);
    assert_eq!((allowed.heads().len(), other.heads().len()), (2, 0));
    assert_eq!(inside.missing_hosts(), [other.address.to_string()]);
}

#[tokio::test]
async fn a_tunnel_is_opened_only_to_an_allowed_host() {
    let allowed = Server::new(&["pong"]).await;
    let other = Server::new(&["pong"]).await;
    let inside = allowing(&allowed).await;
    let tunnel = |to: SocketAddr| format!("CONNECT {to} HTTP/1.1\r\n\r\nping\r\n\r\n");
    assert_has(&inside.send(&tunnel(other.address)).await, " 403 ");
    assert!(other.heads().is_empty() && !inside.client.has_connected());
    assert!(
        inside
            .send(&tunnel(allowed.address))
            .await
            .ends_with("pong")
    );
    assert_eq!(allowed.heads(), ["ping\r\n\r\n"]);
}

#[tokio::test]
async fn a_name_is_looked_up_only_once_it_is_allowed() {
    let rules = Arc::<List>::default();
    let inside = Inside::new(rules.clone()).await;
    assert_has(
        &inside.get("LocalHost.:9").await,
        "localhost:9 is not an allowed host",
    );
    assert_eq!(*rules.asked.lock(), [("localhost:9".into(), None)]);
}

#[tokio::test]
async fn a_private_address_needs_an_entry_of_its_own_in_any_spelling() {
    let server = Server::new(&[OK]).await;
    let port = server.address.port();
    let inside = Inside::new(List::of(server.address, Verdict::AllowPublic)).await;
    for host in ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"] {
        assert_has(&inside.get(format!("{host}:{port}")).await, " 403 ");
        assert_eq!(inside.missing_hosts(), [server.address.to_string()]);
    }
    let name = format!("localhost:{port}");
    let inside = Inside::new(List::of(&name, Verdict::AllowPublic)).await;
    assert_has(&inside.get(name).await, "is at the private address");
    assert!(server.heads().is_empty());
}

#[tokio::test]
async fn what_is_no_request_for_a_host_reaches_none() {
    let server = Server::new(&[OK]).await;
    let inside = allowing(&server).await;
    let address = server.address;
    for line in [
        "GET /".to_owned(),
        "CONNECT 127.0.0.1".to_owned(),
        "GET http://127.0.0.1:99999/".to_owned(),
        "GET http://2130706433:2130706433/".to_owned(),
        "GET http://localhost:localhost/".to_owned(),
        format!("GET https://{address}/"),
        format!("GET ftp://{address}/"),
        "\u{1}\u{2}".to_owned(),
    ] {
        let request = format!("{line} HTTP/1.1\r\nHost: {address}\r\n\r\n");
        assert_has(&inside.send(&request).await, " 400 ");
    }
    assert!(server.heads().is_empty());
}

#[tokio::test]
async fn a_client_with_a_password_serves_only_those_who_know_it() {
    let server = Server::new(&[OK]).await;
    let mut inside = Inside::new(Arc::default()).await;
    let rules = List::of(server.address, Verdict::Allow);
    inside.client = inside.gateway.client(rules, Some("abc123".into()));
    assert_has(&inside.get(server.address).await, " 407 ");
    assert!(server.heads().is_empty());
    let url = format!("http://{}/", server.address);
    assert_eq!(
        inside.run("curl", &["-s", "--noproxy", "", &url]).await,
        "hello"
    );
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn the_fetch_of_node_takes_the_proxy() {
    let inside = Inside::new(Arc::default()).await;
    let script = "fetch('https://unlisted.test/').catch(() => console.log('failed'))";
    assert_eq!(inside.run("node", &["-e", script]).await, "failed\n");
    assert_eq!(inside.missing_hosts(), ["unlisted.test"]);
}
