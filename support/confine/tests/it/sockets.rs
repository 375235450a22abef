use std::{
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram, UnixListener},
    },
};

use tenon_confine::Policy;

use crate::{PATIENCE, Ran, python, run, writing};

async fn with(policy: Policy, code: &str) -> Ran {
    run(python(&format!("from socket import *\n{code}")).confine(policy)).await
}

#[tokio::test]
async fn tcp_needs_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let code = format!("create_connection(('127.0.0.1', {port}))");
    with(Policy::new(), &code).await.was_refused();
    with(Policy::new().unix_sockets(true), &code)
        .await
        .was_refused();
    assert!(server.accept().is_err());
    with(Policy::new().network(true), &code).await.printed("");
    assert!(server.accept().is_ok());
}

#[tokio::test]
async fn udp_needs_the_network() {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    let port = server.local_addr().unwrap().port();
    let send =
        |text| format!("socket(AF_INET, SOCK_DGRAM).sendto(b'{text}', ('127.0.0.1', {port}))");
    with(Policy::new(), &send("n")).await.was_refused();
    with(Policy::new().network(true), &send("y"))
        .await
        .printed("");
    let mut first = [0];
    server.recv(&mut first).unwrap();
    assert_eq!(&first, b"y");
}

#[tokio::test]
async fn unix_sockets_need_their_own_permission() {
    let folder = tempfile::tempdir().unwrap();
    let stream = folder.path().join("s");
    let datagram = folder.path().join("d");
    let name = format!("confine-test-{}", std::process::id());
    let _servers = (
        UnixListener::bind(&stream).unwrap(),
        UnixDatagram::bind(&datagram).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    );
    for code in [
        format!("socket(AF_UNIX).connect({stream:?})"),
        format!("socket(AF_UNIX).connect('\\0{name}')"),
        format!("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
    ] {
        let policy = || writing(folder.path());
        with(policy(), &code).await.was_refused();
        with(policy().network(true), &code).await.was_refused();
        with(policy().unix_sockets(true), &code).await.printed("");
    }
}

#[tokio::test]
async fn a_connected_pair_works_as_a_pipe() {
    let code = "a, b = socketpair(); a.send(b'hi'); print(b.recv(2).decode())";
    with(Policy::new(), code).await.printed("hi");
}

#[tokio::test]
async fn io_uring_is_absent_even_with_the_network() {
    let code = "import ctypes, errno
c = ctypes.CDLL(None, use_errno=True)
print(c.syscall(425, 1, ctypes.create_string_buffer(120)), errno.errorcode[ctypes.get_errno()])";
    with(Policy::new().network(true), code)
        .await
        .printed("-1 ENOSYS");
}
