//! `[ext.temporal]`.

use super::DevServer;
use crate::support::*;

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    let sandbox = Sandbox::new([]);
    for (line, why) in [
        ("adress = \"a:1\"", "`address`"),
        ("address = \"localhost\"", "HOST:PORT"),
        ("address = \"grpc://a:1\"", "HOST:PORT"),
        (
            "address = \"http://a:1\"\napi_key_env = \"KEY\"",
            "needs TLS",
        ),
        ("max_runs = 0", "above zero"),
        ("heartbeat_timeout = \"10ms\"", "from 1s"),
        ("cert_file = \"a.pem\"", "`key_file`"),
        ("enabled = 1", "true or false"),
    ] {
        sandbox.configure(&format!("[ext.temporal]\n{line}"));
        for command in [&["worker"][..], &["run", "Hi"]] {
            sandbox.tenon(command).refuses(&["config.toml:7", why]);
        }
    }
}

#[test]
fn an_oversized_certificate_is_refused() {
    let sandbox = Sandbox::new([]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(5 << 20).unwrap();
    let path = file.path();
    sandbox.configure(&format!(
        "[ext.temporal]\naddress = \"{address}\"\nca_file = {path:?}"
    ));
    sandbox.tenon(&["worker"]).refuses(&["larger than 4 MB"]);
}

#[test]
fn a_worker_needs_the_table_and_a_run_on_the_command_line_needs_no_temporal() {
    let sandbox = Sandbox::new([bash("echo \"[$QUEUE_KEY]\""), Reply::text("Hello.")]);
    for config in ["", "[ext.temporal]\nenabled = false"] {
        sandbox.configure(config);
        sandbox
            .tenon(&["worker"])
            .refuses(&["add `[ext.temporal]`"]);
    }
    sandbox.configure("[ext.temporal]\napi_key_env = \"QUEUE_KEY\"");
    let mut command = sandbox.command(&["run", "--approve", "all", "Hi"]);
    assert_eq!(
        ran(command.env("QUEUE_KEY", "a-long-secret"))
            .exits(0)
            .stdout,
        "Hello.\n"
    );
    assert!(sandbox.results()[0].starts_with("[]"));
}

#[test]
#[ignore = "needs Temporal: scripts/test-services"]
fn a_missing_namespace_or_server_is_named_at_the_start() {
    let sandbox = Sandbox::new([]);
    let mut temporal = DevServer::start();
    let table = format!("[ext.temporal]\naddress = {:?}\n", temporal.address);
    let finding = || {
        let all = sandbox.tenon(&["doctor", "--json"]).json();
        all.as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == "temporal")
            .unwrap()["status"]
            .clone()
    };
    sandbox.configure(&format!("{table}namespace = \"nowhere\""));
    sandbox.tenon(&["worker"]).exits(1).says("nowhere");
    sandbox.configure(&format!("{table}api_key_env = \"QUEUE_KEY\""));
    sandbox
        .tenon(&["worker"])
        .refuses(&["QUEUE_KEY", "is not set"]);
    sandbox.configure(&table);
    assert_eq!(finding(), "ok");
    temporal.stop();
    assert_eq!(finding(), "error");
    let ran = sandbox.tenon(&["serve", "--listen", "0"]).exits(1);
    ran.says(&temporal.address).says("refused");
}
