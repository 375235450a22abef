//! A server that is short of open files, or of room on its disk.

use std::net::TcpStream;

use rustix::process::{Pid, prlimit};

use super::*;
use crate::serve::rig::*;

fn allow_files(command: &mut Command, most: u64) -> &mut Command {
    // SAFETY: only a system call is made.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, exactly(most))?)) }
}

fn serve_with_few_files(sandbox: &Sandbox) -> Served<'_> {
    Served::start_with(sandbox, |command| {
        allow_files(command, 256).env("TENON_TOKEN", ADMIN_TOKEN);
    })
}

#[test]
fn a_server_says_how_many_runs_fit_and_finishes_all_that_it_accepts() {
    let gate = Gate::default();
    let held = gate.clone();
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        held.wait();
        echo(body)
    }));
    let served = serve_with_few_files(&sandbox);
    assert!(
        served
            .log()
            .contains("256 open files leaves room for 8 runs")
    );
    let admin = served.admin().streaming();
    assert_eq!(admin.get("/api/me").is(200)["limits"]["max_runs"], 8);
    let answers: Vec<_> = std::thread::scope(|scope| {
        let admin = &admin;
        let send = |n| scope.spawn(move || admin.say(&format!("s{n}"), "tea"));
        let clients = Vec::from_iter((0..300).map(send));
        clients.into_iter().map(|it| it.join().unwrap()).collect()
    });
    gate.open();
    let (accepted, refused): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|it| it.status == 200);
    assert_eq!(accepted.len(), 8);
    for answer in accepted {
        assert_eq!(shown(&answer.events()), "re: tea");
    }
    for answer in refused {
        answer.refuses(429, "limit on open files");
    }

    let mut command = sandbox.command(&["serve", "--listen", "127.0.0.1:0"]);
    ran(allow_files(&mut command, 100)).refuses(&["at least 256", "ulimit -n"]);
}

#[test]
fn one_users_streams_leave_connections_for_the_others() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = serve_with_few_files(&sandbox);
    let ann = served.user("ann");
    ann.say("s", "tea").is(200);
    let follow = || ann.get("/api/sessions/s/events");
    let streams = Vec::from_iter((0..40).map(|_| follow()));
    assert_eq!(streams.iter().filter(|it| it.status == 200).count(), 16);
    follow().refuses(429, "16 requests or streams open");
    served.user("bob").say("b", "tea").is(200);
    drop(streams);
    wait_until("her streams have closed", || follow().status == 200);
}

#[test]
fn streams_leave_connections_for_messages_and_health_checks() {
    let sandbox = Sandbox::with(MockServer::answering(echo));
    let served = serve_with_few_files(&sandbox);
    let admin = served.admin();
    admin.say("s", "tea").is(200);
    let follow = || admin.get("/api/sessions/s/events");
    let streams = Vec::from_iter((0..40).map(|_| follow()));
    assert_eq!(streams.iter().filter(|it| it.status == 200).count(), 20);
    follow().refuses(429, "streams and sockets");
    admin.get("/healthz").is(200);
    admin.say("s", "more tea").is(200);
    let stored = admin.get("/api/sessions/s/events?follow=false");
    assert_eq!(stored.status, 200);
    drop(streams);
    wait_until("the streams have closed", || follow().status == 200);
}

#[test]
fn commands_wait_for_files_and_do_not_fail() {
    let sandbox = Sandbox::with(MockServer::answering(|body| {
        match conversation(body).pop().unwrap() {
            (role, result) if role == "tool" => Reply::text(result),
            _ => bash("sleep 1; echo slept"),
        }
    }));
    sandbox.configure("[ext.permissions]\nallow = ['bash']");
    let served = Served::start_with(&sandbox, |command| {
        allow_files(command, 400).env("TENON_TOKEN", ADMIN_TOKEN);
    });
    let admin = served.admin().streaming();
    let answers = Vec::from_iter((0..40).map(|n| admin.say(&format!("s{n}"), "Go.")));
    for answer in answers {
        assert_eq!(shown(&answer.events()).trim(), "slept");
    }
}

#[test]
fn silent_connections_make_room_for_a_client_that_waits() {
    let sandbox = answering();
    sandbox.configure("[ext.server]\nidle_timeout = '1day'");
    let served = serve_with_few_files(&sandbox);
    let _silent = Vec::from_iter((0..30).map(|_| TcpStream::connect(&served.address).unwrap()));
    assert_eq!(served.admin().say("s", "Hi").is(200)["outcome"], "done");
}

#[test]
fn a_server_is_not_ready_while_its_store_takes_no_writes() {
    let sandbox = answering();
    let served = Served::start(&sandbox);
    let allow_bytes = |current| {
        let limit = Rlimit {
            current,
            maximum: None,
        };
        prlimit(Some(Pid::from_child(&served.child)), Resource::Fsize, limit).unwrap();
    };
    served.nobody().get("/healthz?ready").is(200);
    let log = sandbox.home.join("sessions.db-wal").metadata().unwrap();
    // Room for a small write, and none for a message.
    allow_bytes(Some(log.len() + 10_000));
    served.nobody().get("/healthz?ready").is(503);
    served.nobody().get("/healthz").is(200);
    allow_bytes(None);
    served.nobody().get("/healthz?ready").is(200);
}
