//! What extensions ask and tell the user.

use super::*;

const SHIP: &str = r#"command("ship", "Ships it.", || {
    let place = choose("发到哪里？\nbash needs approval", ["测试", "生产"]);
    let note = ask_text("A note?");
    if !confirm("Sure?") { return "Kept."; }
    notify("已发布");
    set_status(`on ${place}`);
    `Shipped to ${place}: ${note}.`
});"#;

fn shipping() -> Sandbox {
    let sandbox = Sandbox::new([]);
    sandbox.extension("shipper.rhai", SHIP);
    sandbox
}

#[test]
fn a_commands_questions_outlive_leaving_and_its_notice_and_status_are_named() {
    let sandbox = shipping();
    let mut pty = talk(&sandbox, &["--session", "s"]);
    pty.press("/shi").shows("▸ /ship  Ships it.").enter("");
    pty.shows("Extension `shipper` asks\n  │ 发到哪里？\n  │ bash needs approval\n  1  测试");
    pty.shows("Which one?").enter("3").shows("takes one of");
    pty.press(UP).shows("Which one? 生产").enter("");
    pty.shows("Your answer:").leaves();

    let mut pty = talk(&sandbox, &["--session", "s"]);
    pty.shows("Your answer:").enter("快点");
    pty.shows("[y/n]")
        .enter("是")
        .settles_on("Shipped to 生产: 快点.");
    pty.shows("[shipper] 已发布")
        .shows("[shipper] on 生产")
        .leaves();

    let mut pty = talk(&sandbox, &["--session", "s"]);
    pty.shows("[shipper] on 生产").enter("/new");
    pty.until("no part", |screen| !screen.contains("on 生产"));
}

#[test]
fn tenon_run_asks_at_a_terminal_and_otherwise_says_how_to_answer() {
    let sandbox = shipping();
    let mut pty = Pty::spawn(sandbox.command(&["run", "/ship"]));
    pty.expect("Which one?")
        .enter("maybe")
        .expect("Which one?")
        .enter("1");
    pty.expect("Your answer:")
        .enter("now")
        .expect("[y/n]")
        .enter("y");
    let output = pty.exits(0);
    assert!(
        output.contains("已发布") && output.contains("Shipped to 测试: now."),
        "{output}"
    );

    sandbox
        .tenon(&["run", "/ship"])
        .exits(3)
        .says("2  生产")
        .says("tenon answer ");
    let events = sandbox.tenon(&["run", "--json", "/ship"]).exits(3).events();
    assert_eq!(events[0]["approvals"][0]["question"]["kind"], "choose");
}
