use super::*;

const ADMIN: &str = "[ext.chat]\nadmins = ['qq:10002']";

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn offered(sandbox: &Sandbox) -> Vec<String> {
    let request = sandbox.server.requests().pop().unwrap();
    let tools = request.body["tools"].as_array().into_iter().flatten();
    let names = tools.filter_map(|tool| tool["function"]["name"].as_str());
    names.map(String::from).collect()
}

/// Has Ann ask for a command in the group, and gives the approval's code.
fn waiting(bot: &mut Peer) -> String {
    bot.post(mention(ANN, "make it"));
    let mut told = [bot.sent(), bot.sent()];
    told.sort();
    let [(BOB, details), (GROUP, brief)] = told else {
        panic!("{told:?}")
    };
    assert!(details.contains("made.txt") && !brief.contains("made.txt"));
    brief.rsplit_once("code ").unwrap().1[..6].to_owned()
}

fn with_a_shell(sandbox: &Sandbox) -> Served {
    let grants = "[ext.server.grants]\nchat = ['bash']\n[ext.permissions]\nask = ['bash']";
    serve(sandbox, &format!("{ADMIN}\n{grants}"))
}

#[test]
fn not_even_a_chats_admin_gets_files_or_a_shell_unless_granted() {
    let replies = [read_file("notes.txt"), Reply::text("Ok.")];
    let sandbox = Sandbox::new([replies.clone(), replies].concat());
    sandbox.write("notes.txt", format!("the notes, and {TOKEN}"));
    let server = serve(&sandbox, ADMIN);
    let mut bot = server.bot(BOT);
    bot.post(private(BOB, "read it"));
    bot.said();
    for tool in [
        "read_file",
        "write_file",
        "bash",
        "grep",
        "code_interpreter",
    ] {
        assert!(!offered(&sandbox).contains(&tool.into()), "{tool}");
    }
    assert!(!sandbox.results()[0].contains("the notes"));

    let grant = "[ext.server.grants]\nchat-admin = ['read_file']";
    configure(&sandbox, &format!("{ADMIN}\n{grant}"));
    bot.post(private(BOB, "and now"));
    bot.said();
    let result = sandbox.results().pop().unwrap();
    assert!(
        result.contains("the notes") && !result.contains(TOKEN),
        "{result}"
    );
}

#[test]
fn an_admin_approves_in_chat_and_the_queue_moves_on() {
    let replies = ["Made.", "Your turn."].map(Reply::text);
    let sandbox = Sandbox::new([bash("echo yes > made.txt")].into_iter().chain(replies));
    let server = with_a_shell(&sandbox);
    let mut bot = server.bot(BOT);
    let approve = format!("/approve {}", waiting(&mut bot));
    bot.post(group(ANN, approve.as_str()));
    assert_eq!(bot.said(), "Only the bot's admins can do that.");
    bot.post(mention(10003, "me too"));
    assert!(bot.said().starts_with("I will answer once"));
    assert_eq!(sandbox.read("made.txt"), "");

    bot.post(private(BOB, approve));
    let mut told = [bot.sent(), bot.sent(), bot.sent()];
    told.sort_by_key(|(to, _)| *to);
    assert_eq!(
        told.map(|(_, text)| text),
        ["Approved bash.", "Made.", "Your turn."]
    );
    assert_eq!(sandbox.read("made.txt"), "yes\n");
    let explained = explain(&sandbox, "onebot:20001:group:30001:1");
    assert!(explained.contains("qq:10002"), "{explained}");
}

#[test]
fn an_answer_reaches_the_chat_when_the_command_line_approves() {
    let sandbox = Sandbox::new([bash("echo yes > made.txt"), Reply::text("Made.")]);
    let server = with_a_shell(&sandbox);
    let mut bot = server.bot(BOT);
    waiting(&mut bot);
    let approval = server.admin().get("/api/approvals").is(200)[0]["id"].take();
    // As `tenon approve` does: in an agent of its own, which has no connection to the bot.
    sandbox.with_agent(async |agent| {
        let session = agent.session("onebot:20001:group:30001:1");
        let decision = tenon_core::Decision::approve("local");
        session
            .decide(approval.as_str().unwrap(), decision)
            .await
            .unwrap();
        session.resume().await.unwrap();
    });
    assert_eq!(bot.sent(), (GROUP, "Made.".into()));
}

#[test]
fn no_account_of_the_server_shares_a_chat_users_name_or_state() {
    let sandbox = parrot();
    let script =
        r#"on("input", |it| #{ text: `${it.run.user} ${it.run.roles} ${it.run.channel}` });"#;
    sandbox.extension("who.rhai", script);
    let server = serve(&sandbox, "");
    assert_eq!(server.token("qq:10001", &[]), None);
    let posing = json!({ "sender": { "user_id": 1, "nickname": "admin", "role": "admin" } });
    let mut bot = server.bot(BOT);
    bot.post(with(private(ANN, "hi"), posing));
    assert_eq!(bot.said(), r#"re: qq:10001 ["chat"] onebot"#);
}

#[test]
fn a_chats_session_is_for_the_servers_admins_to_read_and_for_no_user() {
    let sandbox = parrot();
    let server = serve(&sandbox, "");
    server.bot(BOT).ask("between us");
    let namesake = server.user("10001");
    let id = "onebot:20001:private:10001:";
    assert_eq!(namesake.get("/api/sessions").is(200), json!([]));
    namesake.get(&format!("/api/sessions/{id}1")).is(404);
    for number in [1, 2] {
        let status = namesake.say(&format!("{id}{number}"), "mine").status;
        assert!((400..500).contains(&status), "{status}");
    }
    let session = server.admin().get(&format!("/api/sessions/{id}1")).is(200);
    assert_eq!(session["user"], "qq:10001");
}
