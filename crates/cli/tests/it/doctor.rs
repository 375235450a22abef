//! `tenon doctor` and `tenon completions`.

use std::process::Command;

use crate::support::*;

#[track_caller]
fn finding(ran: &Ran, name: &str) -> (String, String) {
    let all = ran.json();
    let found = all.as_array().unwrap().iter().find(|f| f["name"] == name);
    let found = found.unwrap_or_else(|| panic!("no {name} in {all:#}"));
    assert!(found["status"] != "error" || found["fix"].is_string());
    let text = |key: &str| found[key].as_str().unwrap().to_owned();
    (text("status"), text("message"))
}

#[test]
fn a_sound_setup_costs_one_small_request_and_none_offline() {
    let sandbox = Sandbox::new([Reply::text("ok")]);
    let ran = sandbox.tenon(&["doctor", "--offline", "--json"]).exits(0);
    assert_eq!(finding(&ran, "model main").0, "skipped");
    assert!(sandbox.server.requests().is_empty());
    let text = sandbox.tenon(&["doctor"]).exits(0).stdout;
    assert!(
        text.contains("`mock` answered") && text.ends_with("Nothing is wrong.\n"),
        "{text}"
    );
    let body = &sandbox.server.requests()[0].body;
    assert_eq!(
        (&body["max_tokens"], &body["tools"]),
        (&json!(16), &Value::Null)
    );
    assert_eq!(sandbox.tenon(&["sessions", "--json"]).json(), json!([]));
}

#[test]
fn every_fault_is_reported_with_a_fix_and_no_key() {
    let key = "corp-0123456789abcdef";
    let sandbox = Sandbox::with(MockServer::answering(move |body| {
        match body["model"].as_str() {
            Some("mock") => Reply::error(401, &format!("bad key {key}")),
            _ => Reply::error(404, "no such model"),
        }
    }));
    let url = sandbox.server.base_url();
    sandbox.configure(&format!(
        "api_key_env = 'CORP_KEY'\n[models.typo]\nbase_url = '{url}'\nname = 'mokc'\n\
         [models.keyless]\nbase_url = '{url}'\nname = 'x'\napi_key_env = 'UNSET_KEY'"
    ));
    sandbox.extension("a.rhai", "\n(");
    sandbox.extension("b.rhai", &format!("throw \"{key}\";"));
    sandbox.write(".tenon/config.toml", "");
    sandbox.tenon(&["trust"]).exits(0);
    sandbox.write(".tenon/config.toml", "# changed");
    put(
        &sandbox.home.join("sessions.db"),
        "not a database ".repeat(100),
    );
    let mut doctor = sandbox.command(&["doctor", "--json"]);
    let ran = ran(doctor.env("CORP_KEY", key).env("PATH", &sandbox.work)).exits(1);
    for (name, says) in [
        ("project", ".tenon/config.toml"),
        ("model main", "401"),
        ("model typo", "404"),
        ("model keyless", "UNSET_KEY"),
        ("extension a", "a.rhai:2"),
        ("extension b", "b.rhai:1"),
        ("store", "sessions.db"),
        ("shell", "bash"),
    ] {
        let (status, message) = finding(&ran, name);
        assert!(
            status == "error" && message.contains(says),
            "{name}: {status} {message}"
        );
    }
    assert_eq!(finding(&ran, "keys").1, "set: CORP_KEY");
    assert!(!ran.stdout.contains(key) && !ran.stderr.contains(key));
}

#[test]
fn it_goes_on_after_a_broken_config_and_runs_nothing_untrusted() {
    let sandbox = Sandbox::new([]);
    sandbox.write(".tenon/extensions/theirs.rhai", "(");
    let ran = sandbox.tenon(&["doctor", "--offline", "--json"]).exits(0);
    assert_eq!(finding(&ran, "project").0, "warning");
    sandbox.configure("nmae = 1");
    let ran = sandbox.tenon(&["doctor", "--json"]).exits(1);
    assert!(finding(&ran, "config").1.contains("config.toml:6"));
    assert_eq!(finding(&ran, "store").0, "skipped");
    assert_eq!(finding(&ran, "shell").0, "ok");
    sandbox.configure("[ext.redakt]");
    let ran = sandbox.tenon(&["doctor", "--offline", "--json"]).exits(1);
    assert!(
        finding(&ran, "extensions")
            .1
            .contains("did you mean `redact`")
    );
}

#[test]
fn the_built_in_model_is_not_downloaded() {
    let sandbox = Sandbox::new([]);
    put(&sandbox.home.join("config.toml"), "");
    let ran = sandbox.tenon(&["doctor", "--json"]);
    let status = if cfg!(feature = "local") {
        "warning"
    } else {
        "error"
    };
    assert_eq!(finding(&ran, "model local").0, status);
    assert!(!sandbox.home.join("cache/models").exists());
}

#[test]
fn bash_completes_a_subcommand() {
    let sandbox = Sandbox::new([]);
    let script = sandbox.tenon(&["completions", "bash"]).exits(0).stdout;
    sandbox.write("tenon.bash", script);
    let complete = r#". ./tenon.bash; COMP_WORDS=(tenon ext di); COMP_CWORD=2
        _tenon tenon di ext; echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    let completed = bash
        .args(["--norc", "-c", complete])
        .current_dir(&sandbox.work)
        .output();
    assert_eq!(completed.unwrap().stdout, b"disable\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        let ran = sandbox.tenon(&["completions", shell, "--json"]).exits(0);
        assert!(ran.json()["script"].as_str().unwrap().contains("doctor"));
    }
    sandbox.tenon(&["completions", "dos"]).refuses(&["zsh"]);
}
