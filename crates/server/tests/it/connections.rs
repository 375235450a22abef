//! Connections that send nothing.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::rig::*;

#[test]
fn a_connection_is_closed_while_it_owes_a_request_and_never_while_it_is_answered() {
    let gate = Gate::default();
    let held = gate.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        held.wait();
        echo(body)
    }));
    sandbox.configure("[ext.server]\nidle_timeout = '2s'");
    let served = Served::start(&sandbox);
    let answer = served.admin().streaming().say("s", "tea");
    let bearer = format!("Bearer {ADMIN_TOKEN}");
    let mut socket = served.socket("/ws", &[("authorization", &bearer)]).unwrap();
    let idle = [
        "",
        "GET /healthz HTTP/1.1\r\nho",
        "GET /healthz HTTP/1.1\r\n\r\n",
    ]
    .map(|sent| {
        let mut stream = TcpStream::connect(&served.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    });
    for mut stream in idle {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
    gate.open();
    assert_eq!(shown(&answer.events()), "re: tea");
    socket.send(json!({ "type": "ping" }));
    assert_eq!(socket.recv().unwrap()["type"], "pong");
}
