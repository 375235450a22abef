//! Another project's client, which scripts/services/acp.sh installs.

use std::process::Command;

use crate::{permissions::asking, support::*};

fn acpx(sandbox: &Sandbox, args: &[&str]) -> Command {
    let variable = |name| std::env::var(name).expect("run this through scripts/test-services");
    let tenon = sandbox.command(&[]);
    let mut command = Command::new(variable("TENON_TEST_NODE"));
    command
        .arg(variable("TENON_TEST_ACPX"))
        .current_dir(&sandbox.work)
        .env_clear();
    command.envs(
        tenon
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command.args(["--agent", &format!("{:?} acp", tenon.get_program())]);
    // Its background process ends this many seconds after the last prompt.
    command
        .args(["--ttl", "2", "--timeout", "120", "--format", "json"])
        .args(args);
    command.stdout(std::process::Stdio::piped());
    command
}

#[test]
#[ignore = "needs acpx"]
fn acpx_completes_a_turn_with_an_approval_and_cancels_another() {
    let sandbox = asking([
        bash("touch made"),
        Reply::text("Made it."),
        Reply::text("Half").and_hang(),
    ]);
    ran(&mut acpx(&sandbox, &["sessions", "new"])).exits(0);

    let turn = ran(&mut acpx(
        &sandbox,
        &["--approve-all", "prompt", "Make it."],
    ))
    .exits(0);
    for expected in [
        "session/request_permission",
        "Made it.",
        r#""stopReason":"end_turn""#,
    ] {
        assert!(turn.stdout.contains(expected), "{turn:?}");
    }
    assert!(sandbox.work.join("made").exists());

    let hanging = acpx(&sandbox, &["prompt", "Go on."]).spawn().unwrap();
    assert!(sandbox.server.wait_for_requests(3, PATIENCE));
    ran(&mut acpx(&sandbox, &["cancel"])).exits(0);
    let cancelled = finish(hanging);
    assert!(
        cancelled.stdout.contains(r#""stopReason":"cancelled""#),
        "{cancelled:?}"
    );
    assert_eq!(sandbox.conversation()[0].1, "Make it.");
    ran(&mut acpx(&sandbox, &["sessions", "close"])).exits(0);
}
