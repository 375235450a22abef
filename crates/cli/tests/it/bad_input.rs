use crate::support::*;

#[test]
fn a_wrong_flag_or_session_gets_one_line() {
    let sandbox = Sandbox::new([]);
    let cases: [(&[&str], &[&str]); 14] = [
        (&["run", "--sesion", "s"], &["--sesion", "--session"]),
        (&["run", "--max-steps", "0", "Go."], &["--max-steps"]),
        (&["run", "--approve", "yes", "Go."], &["ask, all, none"]),
        (&["run", "--continue", "--session", "s"], &["--continue"]),
        (&["run", "--session", "../x", "Go."], &["not a session id"]),
        (&["run", "--session", "a\nb", "Go."], &["not a session id"]),
        (&["run", "--session", "nobody"], &["no session `nobody`"]),
        (&["run", "--continue"], &["no session in this folder"]),
        (
            &["run", "--model", "mian", "Go."],
            &["did you mean `main`?"],
        ),
        (&["run"], &["give a prompt"]),
        (&["run", " "], &["empty"]),
        (&["approve", "ap_1"], &["no approval `ap_1`"]),
        (&["tool", "call", "bash", "[1]"], &["not a JSON object"]),
        (&["sesions"], &["sessions"]),
    ];
    for (args, texts) in cases {
        sandbox.tenon(args).refuses(texts);
    }
    sandbox
        .piping(&["run", "Go."], b"\x89PNG\r\n\x1a\n\0\0\xff")
        .refuses(&["piped input"]);
    assert_eq!(sandbox.tenon(&["sessions", "--json"]).json(), json!([]));
    assert_eq!(sandbox.server.request_count(), 0);
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let sandbox = Sandbox::new([]);
    let path = sandbox.home.join("sessions.db");
    let junk = "not a database ".repeat(100);
    put(&path, &junk);
    sandbox.tenon(&["run", "Go."]).exits(1).says("sessions.db");
    assert_eq!(std::fs::read_to_string(path).unwrap(), junk);
}
